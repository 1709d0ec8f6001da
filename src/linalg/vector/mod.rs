//! Local vectors, dense or sparse.

mod arithmetic;
mod compare;
mod convert;
mod operators;
mod text;

use std::borrow::Cow;

use ndarray::Array1;
use rayon::iter::Either;
use serde::{Deserialize, Deserializer, Serialize, de};
use sprs::CsVecI;

pub(super) use compare::identity;

use super::Csr;
use crate::{Error, Result};

/// The largest size of a sparse vector, whose indices take 32 bits.
pub(crate) const MAX_SIZE: usize = i32::MAX as usize;

/// A vector of `f64`, stored dense or sparse. The two forms of the same values are equal.
///
/// A NaN equals a NaN here, so vectors can be keys. `+` and `-` panic if the sizes differ, where
/// [`checked_add`](Self::checked_add) and [`checked_sub`](Self::checked_sub) return an error. As in
/// BLAS, a zero that is not stored stays zero even when multiplied by infinity or NaN.
///
/// ```
/// use firesteel::prelude::*;
///
/// let sparse = Vector::sparse(3, [(2, 3.0), (0, 1.0)])?;
/// assert_eq!(sparse, Vector::dense([1.0, 0.0, 3.0]));
/// assert_eq!(sparse.get(1), Some(0.0));
/// assert_eq!((2.0 * &sparse).to_string(), "(3,[0,2],[2.0,6.0])");
/// assert_eq!(sparse.dot(&"[1, 1, 2]".parse()?)?, 7.0);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vector(Storage);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Storage {
    Dense(Vec<f64>),
    // Boxed, so that a dense vector is no larger than its `Vec`.
    Sparse(#[serde(deserialize_with = "within_the_limit")] Box<CsVecI<f64, u32>>),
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

    /// A dense vector of zeros.
    pub fn zeros(size: usize) -> Self {
        Self::dense(vec![0.0; size])
    }

    /// A vector of `size` zeros, except for the given (index, value) pairs, in any order.
    ///
    /// An index that is repeated or not below `size` is an error, as is a size of 2³¹ or more.
    pub fn sparse(size: usize, entries: impl IntoIterator<Item = (usize, f64)>) -> Result<Self> {
        check_sparse_size(size)?;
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
        Ok(Self::from_sorted(size, entries.into_iter()))
    }

    /// A copy of a row of a block, in the same form.
    pub(crate) fn from_view(size: usize, view: VectorView<'_>) -> Self {
        match view {
            VectorView::Dense(values) => Self::dense(values),
            VectorView::Sparse { indices, values } => {
                Self(Storage::Sparse(Box::new(CsVecI::new(size, indices.into(), values.into()))))
            }
        }
    }

    fn from_sorted(size: usize, entries: impl Iterator<Item = (usize, f64)>) -> Self {
        let (indices, values) = entries.map(|(index, value)| (index as u32, value)).unzip();
        Self(Storage::Sparse(Box::new(CsVecI::new(size, indices, values))))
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

    /// The number of stored values, zeros included.
    pub fn num_actives(&self) -> usize {
        self.values().len()
    }

    /// The number of values that are not zero.
    pub fn num_nonzeros(&self) -> usize {
        self.values().iter().filter(|&&value| value != 0.0).count()
    }

    /// The values of a dense vector.
    pub fn as_slice(&self) -> Option<&[f64]> {
        (!self.is_sparse()).then(|| self.values())
    }

    /// A copy of all values, zeros included.
    pub fn to_vec(&self) -> Vec<f64> {
        self.view().to_dense(self.size()).into_owned()
    }

    /// [`to_vec`](Self::to_vec), as an array.
    pub fn to_array(&self) -> Array1<f64> {
        self.to_vec().into()
    }

    /// The same values, stored dense.
    #[must_use]
    pub fn to_dense(&self) -> Self {
        Self::dense(self.to_vec())
    }

    /// The values that are not zero, stored sparse. A size of 2³¹ or more is an error.
    pub fn to_sparse(&self) -> Result<Self> {
        check_sparse_size(self.size())?;
        Ok(Self::from_sorted(self.size(), self.view().nonzeros()))
    }

    /// The same values, in whichever form takes less memory.
    #[must_use]
    pub fn compressed(&self) -> Self {
        // Spark's rule: an entry takes 12 bytes rather than 8, and the form itself one entry more.
        let is_smaller = 3 * (self.num_nonzeros() as u64 + 1) < 2 * self.size() as u64;
        is_smaller.then(|| self.to_sparse().ok()).flatten().unwrap_or_else(|| self.to_dense())
    }

    /// The stored values.
    fn values(&self) -> &[f64] {
        let (VectorView::Dense(values) | VectorView::Sparse { values, .. }) = self.view();
        values
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        match &mut self.0 {
            Storage::Dense(values) => Either::Left(values.iter_mut()),
            Storage::Sparse(sparse) => Either::Right(sparse.iter_mut().map(|(_, value)| value)),
        }
    }

    pub(crate) fn view(&self) -> VectorView<'_> {
        match &self.0 {
            Storage::Dense(values) => VectorView::Dense(values),
            Storage::Sparse(v) => VectorView::Sparse { indices: v.indices(), values: v.data() },
        }
    }
}

impl<'a> VectorView<'a> {
    #[inline(always)]
    pub(crate) fn of_row(matrix: &'a Csr, row: usize) -> Self {
        let stored = matrix.indptr().outer_inds_sz(row);
        Self::Sparse { indices: &matrix.indices()[stored.clone()], values: &matrix.data()[stored] }
    }

    /// All `size` values, zeros included.
    pub(crate) fn to_dense(self, size: usize) -> Cow<'a, [f64]> {
        if let Self::Dense(values) = self {
            return values.into();
        }
        let mut values = vec![0.0; size];
        self.actives().for_each(|(index, value)| values[index] = value);
        values.into()
    }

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

    /// Each index that either side stores, in order, with what each stores there.
    fn union(self, other: Self) -> impl Iterator<Item = (usize, Option<f64>, Option<f64>)> + 'a {
        let mut sides = [self, other].map(|side| side.actives().peekable());
        std::iter::from_fn(move || {
            let index = sides.iter_mut().filter_map(|side| Some(side.peek()?.0)).min()?;
            let [a, b] = sides.each_mut().map(|side| Some(side.next_if(|x| x.0 == index)?.1));
            Some((index, a, b))
        })
    }
}

fn check_sparse_size(size: usize) -> Result<()> {
    if size > MAX_SIZE {
        let message = format!("a sparse vector's size is {size}; the limit is {MAX_SIZE}");
        return Err(Error::data(message));
    }
    Ok(())
}

/// sprs checks the rest of the structure.
fn within_the_limit<'de, D: Deserializer<'de>>(from: D) -> Result<Box<CsVecI<f64, u32>>, D::Error> {
    let sparse = CsVecI::deserialize(from)?;
    check_sparse_size(sparse.dim()).map_err(de::Error::custom)?;
    Ok(Box::new(sparse))
}
