//! Conversions to and from the vectors of the standard library, ndarray, nalgebra and sprs.
//!
//! An owned vector hands over its storage wherever the layouts agree.

use nalgebra::DVector;
use ndarray::{Array1, ArrayView1};
use sprs::{CsVecI, SpIndex};

use super::{Storage, Vector, check_sparse_size};
use crate::{Error, Result};

impl From<Vec<f64>> for Vector {
    fn from(values: Vec<f64>) -> Self {
        Self::dense(values)
    }
}

impl From<&[f64]> for Vector {
    fn from(values: &[f64]) -> Self {
        Self::dense(values)
    }
}

impl<const N: usize> From<[f64; N]> for Vector {
    fn from(values: [f64; N]) -> Self {
        Self::dense(values)
    }
}

impl FromIterator<f64> for Vector {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self::dense(Vec::from_iter(values))
    }
}

impl From<Array1<f64>> for Vector {
    fn from(array: Array1<f64>) -> Self {
        if !array.is_standard_layout() {
            return array.view().into();
        }
        // An array that was sliced still owns what was cut off.
        let len = array.len();
        let (mut values, offset) = array.into_raw_vec_and_offset();
        values.drain(..offset.unwrap_or(0));
        values.truncate(len);
        Self::dense(values)
    }
}

impl From<ArrayView1<'_, f64>> for Vector {
    fn from(view: ArrayView1<'_, f64>) -> Self {
        Self::dense(view.to_vec())
    }
}

impl From<DVector<f64>> for Vector {
    fn from(vector: DVector<f64>) -> Self {
        Self::dense(vector.data)
    }
}

impl<I: SpIndex> TryFrom<CsVecI<f64, I>> for Vector {
    type Error = Error;

    fn try_from(vector: CsVecI<f64, I>) -> Result<Self> {
        check_sparse_size(vector.dim())?;
        Ok(Self(Storage::Sparse(Box::new(reindexed(vector)))))
    }
}

impl From<Vector> for Vec<f64> {
    fn from(vector: Vector) -> Self {
        match vector.0 {
            Storage::Dense(values) => values,
            Storage::Sparse(_) => vector.to_vec(),
        }
    }
}

impl From<Vector> for Array1<f64> {
    fn from(vector: Vector) -> Self {
        Self::from_vec(vector.into())
    }
}

impl From<Vector> for DVector<f64> {
    fn from(vector: Vector) -> Self {
        Self::from_vec(vector.into())
    }
}

/// A dense vector's zeros are left out. It is an error if `I` cannot hold the size.
impl<I: SpIndex> TryFrom<Vector> for CsVecI<f64, I> {
    type Error = Error;

    fn try_from(vector: Vector) -> Result<Self> {
        let (size, index) = (vector.size(), std::any::type_name::<I>());
        if I::try_from_usize(size).is_none() {
            return Err(Error::data(format!("{index} cannot index a vector of size {size}")));
        }
        match vector.0 {
            Storage::Sparse(sparse) => Ok(reindexed(*sparse)),
            Storage::Dense(_) => vector.to_sparse()?.try_into(),
        }
    }
}

/// The size must fit `J`.
fn reindexed<I: SpIndex, J: SpIndex>(vector: CsVecI<f64, I>) -> CsVecI<f64, J> {
    let size = vector.dim();
    let (indices, values) = vector.into_raw_storage();
    CsVecI::new(size, indices.into_iter().map(|i| J::from_usize(i.index())).collect(), values)
}
