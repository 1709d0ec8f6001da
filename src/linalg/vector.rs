//! Local vectors, dense or sparse.

use ndarray::Array1;
use rayon::iter::Either;
use serde::{Deserialize, Serialize};
use sprs::{CsVecI, SpIndex};

use crate::{Error, Result};

/// The largest size of a sparse vector, whose indices take 32 bits.
pub(crate) const MAX_SIZE: usize = i32::MAX as usize;

/// A vector of `f64`, stored dense or sparse. The two forms of the same values are equal.
///
/// ```
/// use firesteel::prelude::*;
///
/// let sparse = Vector::sparse(3, [(2, 3.0), (0, 1.0)])?;
/// assert_eq!(sparse, Vector::dense([1.0, 0.0, 3.0]));
/// assert_eq!(sparse.get(1), Some(0.0));
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vector(Storage);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Storage {
    Dense(Vec<f64>),
    // Boxed, so that a dense vector is no larger than its `Vec`.
    Sparse(Box<CsVecI<f64, u32>>),
}

/// A borrowed vector, or a row of a block.
#[derive(Clone, Copy)]
pub(crate) enum VectorView<'a> {
    Dense(&'a [f64]),
    Sparse { indices: &'a [u32], values: &'a [f64] },
}

impl Vector {
    /// A vector that stores every value.
    pub fn dense(values: impl Into<Vec<f64>>) -> Self {
        Self(Storage::Dense(values.into()))
    }

    /// A vector of `size` zeros, except for the given (index, value) pairs, in any order.
    ///
    /// An index that is repeated or not below `size` is an error, as is a size of 2³¹ or more.
    pub fn sparse(size: usize, entries: impl IntoIterator<Item = (usize, f64)>) -> Result<Self> {
        if size > MAX_SIZE {
            return Err(Error::data(format!(
                "a sparse vector's size is {size}; the limit is {MAX_SIZE}"
            )));
        }
        let mut entries = Vec::from_iter(entries);
        entries.sort_unstable_by_key(|&(index, _)| index);
        if let Some((index, _)) = entries.last().filter(|(index, _)| *index >= size) {
            return Err(Error::data(format!(
                "index {index} is outside a sparse vector of size {size}"
            )));
        }
        if let Some([(index, _), _]) = entries.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(Error::data(format!("index {index} is repeated in a sparse vector")));
        }
        let (indices, values) = entries.into_iter().map(|(i, value)| (i as u32, value)).unzip();
        Ok(Self(Storage::Sparse(Box::new(CsVecI::new(size, indices, values)))))
    }

    /// The number of values, zeros included.
    pub fn size(&self) -> usize {
        match &self.0 {
            Storage::Dense(values) => values.len(),
            Storage::Sparse(sparse) => sparse.dim(),
        }
    }

    /// Whether only some values are stored.
    pub fn is_sparse(&self) -> bool {
        matches!(self.0, Storage::Sparse(_))
    }

    /// The value at `index`, or `None` past the end.
    pub fn get(&self, index: usize) -> Option<f64> {
        (index < self.size()).then(|| self.view().get(index))
    }

    /// The stored values with their indices, in order.
    pub fn actives(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.view().actives()
    }

    /// All values, zeros included.
    pub fn to_array(&self) -> Array1<f64> {
        let mut array = Array1::zeros(self.size());
        self.actives().for_each(|(index, value)| array[index] = value);
        array
    }

    pub(crate) fn view(&self) -> VectorView<'_> {
        match &self.0 {
            Storage::Dense(values) => VectorView::Dense(values),
            Storage::Sparse(v) => VectorView::Sparse { indices: v.indices(), values: v.data() },
        }
    }
}

impl<'a> VectorView<'a> {
    #[inline]
    pub(crate) fn get(self, index: usize) -> f64 {
        match self {
            Self::Dense(values) => values[index],
            Self::Sparse { indices, values } => {
                indices.binary_search(&(index as u32)).map_or(0.0, |at| values[at])
            }
        }
    }

    pub(crate) fn actives(self) -> impl ExactSizeIterator<Item = (usize, f64)> + 'a {
        match self {
            Self::Dense(values) => Either::Left(values.iter().copied().enumerate()),
            Self::Sparse { indices, values } => {
                Either::Right(indices.iter().zip(values).map(|(&i, &value)| (i as usize, value)))
            }
        }
    }

    pub(crate) fn nonzeros(self) -> impl Iterator<Item = (usize, f64)> + 'a {
        self.actives().filter(|&(_, value)| value != 0.0)
    }
}

impl PartialEq for Vector {
    fn eq(&self, other: &Self) -> bool {
        self.size() == other.size() && self.view().nonzeros().eq(other.view().nonzeros())
    }
}

impl From<Vec<f64>> for Vector {
    fn from(values: Vec<f64>) -> Self {
        Self::dense(values)
    }
}

impl<const N: usize> From<[f64; N]> for Vector {
    fn from(values: [f64; N]) -> Self {
        Self::dense(values)
    }
}

impl From<Array1<f64>> for Vector {
    fn from(values: Array1<f64>) -> Self {
        Self::dense(values.to_vec())
    }
}

impl<I: SpIndex> TryFrom<CsVecI<f64, I>> for Vector {
    type Error = Error;

    fn try_from(vector: CsVecI<f64, I>) -> Result<Self> {
        Self::sparse(vector.dim(), vector.iter().map(|(index, &value)| (index, value)))
    }
}
