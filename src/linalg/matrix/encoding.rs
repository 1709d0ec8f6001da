//! Serialization of matrices and blocks. What is read is checked, so it can come from anywhere.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Matrix, Storage};
use crate::engine::serialize_or_measure;
use crate::linalg::kernel::dense::row_major;
use crate::linalg::shape::{ENTRY_BYTES, check_sparse};
use crate::linalg::{Csr, RowBlock};

/// A matrix by rows, or if it is `transposed`, its transpose by rows.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Matrix")]
struct Encoded<'a> {
    shape: (usize, usize),
    transposed: bool,
    /// The start of each compressed row, and the index of each value. `None` if it is dense.
    pattern: Option<(Numbers<'a, u64>, Numbers<'a, u32>)>,
    values: Numbers<'a, f64>,
}

impl Serialize for Matrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = || match &self.0 {
            Storage::Dense(array) => array.len() * size_of::<f64>(),
            Storage::Sparse { lines, .. } => lines.nnz() * ENTRY_BYTES + lines.rows() * 8,
        };
        serialize_or_measure(serializer, bytes, |serializer| match &self.0 {
            Storage::Dense(array) => {
                let transposed = !array.is_standard_layout() && array.t().is_standard_layout();
                let rows = row_major(if transposed { array.t() } else { array.view() });
                let values = Numbers(rows.as_slice().expect("row-major").into());
                Encoded { shape: rows.dim(), transposed, pattern: None, values }
                    .serialize(serializer)
            }
            &Storage::Sparse { ref lines, transposed } => {
                let starts = lines.proper_indptr().iter().map(|&start| start as u64).collect();
                let pattern = Some((Numbers(starts), Numbers(lines.indices().into())));
                let values = Numbers(lines.data().into());
                Encoded { shape: lines.shape(), transposed, pattern, values }.serialize(serializer)
            }
        })
    }
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Encoded { shape, transposed, pattern, values } = Encoded::deserialize(deserializer)?;
        let values = values.0.into_owned();
        let Some((starts, indices)) = pattern else {
            let rows = Array2::from_shape_vec(shape, values).map_err(de::Error::custom)?;
            return Ok(if transposed { rows.reversed_axes() } else { rows }.into());
        };
        check_sparse((shape.0 as u64, shape.1 as u64), 0, 0).map_err(de::Error::custom)?;
        if starts.0.first() != Some(&0) {
            return Err(de::Error::custom("the first row of a sparse matrix must start at 0"));
        }
        let starts = starts.0.iter().map(|&start| start as usize).collect();
        let lines = Csr::try_new(shape, starts, indices.0.into_owned(), values)
            .map_err(|(.., cause)| de::Error::custom(cause))?;
        Ok(Self(Storage::Sparse { lines: Arc::new(lines), transposed }))
    }
}

impl Serialize for RowBlock {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Matrix::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RowBlock {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Matrix::deserialize(deserializer).map(|matrix| matrix.row_block(0..matrix.num_rows()))
    }
}

/// A list in a text format. In a binary one it is little-endian bytes, which is many times faster.
struct Numbers<'a, T: Clone>(Cow<'a, [T]>);

impl<T: Pod + Serialize> Serialize for Numbers<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        serializer.serialize_bytes(&swap_if_big_endian::<T>(bytemuck::cast_slice(&self.0)))
    }
}

impl<'de, T: Pod + Deserialize<'de>> Deserialize<'de> for Numbers<'_, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes<T>(PhantomData<T>);

        impl<T: Pod> de::Visitor<'_> for Bytes<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "numbers of {} bytes each", size_of::<T>())
            }

            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Vec<T>, E> {
                if !bytes.len().is_multiple_of(size_of::<T>()) {
                    return Err(E::invalid_length(bytes.len(), &self));
                }
                Ok(bytemuck::pod_collect_to_vec(&swap_if_big_endian::<T>(bytes)))
            }
        }

        let numbers = match deserializer.is_human_readable() {
            true => Vec::deserialize(deserializer)?,
            false => deserializer.deserialize_byte_buf(Bytes(PhantomData))?,
        };
        Ok(Self(numbers.into()))
    }
}

fn swap_if_big_endian<T>(bytes: &[u8]) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        return bytes.into();
    }
    bytes.chunks(size_of::<T>()).flat_map(|number| number.iter().rev().copied()).collect()
}
