//! Local matrices, dense or sparse.

mod arithmetic;
mod build;
mod convert;
mod encoding;
mod operators;
mod product;
mod row_sums;
mod sparse_product;
mod text;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArcArray2, Array2, ArrayView2, ArrayViewMut2, Axis};
use rayon::iter::Either;

pub(super) use build::{Entry, compress};

use super::kernel::dense::{copy, row_major};
use super::shape::{check_sparse, zeros};
use super::{Csr, RowBlock, Vector, VectorView};
use crate::Result;

/// A matrix of `f64` in one process: dense, or sparse in compressed columns (CSC) or rows (CSR).
///
/// Cloning and transposing share the storage. The two forms of the same values are equal. Large
/// products run on rayon's current pool, with the same result for any number of threads.
///
/// ```
/// use firesteel::prelude::*;
/// use ndarray::array;
///
/// let dense = Matrix::from(array![[1.0, 2.0], [3.0, 4.0]]);
/// let swap = Matrix::from_entries(2, 2, [(0, 1, 1.0), (1, 0, 1.0)])?;
/// assert_eq!(dense.multiply(&swap)?.to_array()?, array![[2.0, 1.0], [4.0, 3.0]]);
/// assert!((&swap * &swap).is_sparse());
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Matrix(pub(super) Storage);

#[derive(Clone, Debug)]
pub(super) enum Storage {
    /// In any layout. It may be a view of a larger array.
    Dense(ArcArray2<f64>),
    /// Compressed rows, which are the matrix's columns if it is `transposed`.
    Sparse { lines: Arc<Csr>, transposed: bool },
}

impl Matrix {
    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        match &self.0 {
            Storage::Dense(array) => array.dim(),
            Storage::Sparse { lines, transposed: false } => lines.shape(),
            Storage::Sparse { lines, transposed: true } => (lines.cols(), lines.rows()),
        }
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.shape().0
    }

    /// The number of columns.
    pub fn num_cols(&self) -> usize {
        self.shape().1
    }

    /// Whether only some values are stored.
    pub fn is_sparse(&self) -> bool {
        matches!(self.0, Storage::Sparse { .. })
    }

    /// The number of stored values, zeros included.
    pub fn num_actives(&self) -> usize {
        match &self.0 {
            Storage::Dense(array) => array.len(),
            Storage::Sparse { lines, .. } => lines.nnz(),
        }
    }

    /// The number of values that are not zero.
    pub fn num_nonzeros(&self) -> usize {
        let count = |count, &value: &f64| count + usize::from(value != 0.0);
        match &self.0 {
            Storage::Dense(array) => array.fold(0, count),
            Storage::Sparse { lines, .. } => lines.data().iter().fold(0, count),
        }
    }

    /// The value in a row and column, or `None` outside the matrix.
    pub fn get(&self, row: usize, col: usize) -> Option<f64> {
        (row < self.num_rows() && col < self.num_cols()).then(|| self[(row, col)])
    }

    /// The stored values as (row, column, value), row by row or column by column.
    pub fn actives(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        match &self.0 {
            Storage::Dense(array) => {
                Either::Left(array.indexed_iter().map(|((i, j), &value)| (i, j, value)))
            }
            &Storage::Sparse { ref lines, transposed } => {
                Either::Right((0..lines.rows()).flat_map(move |outer| {
                    let place = move |(inner, value)| match transposed {
                        false => (outer, inner, value),
                        true => (inner, outer, value),
                    };
                    VectorView::of_row(lines, outer).actives().map(place)
                }))
            }
        }
    }

    /// The rows, which are sparse if the matrix is.
    pub fn rows(&self) -> impl Iterator<Item = Vector> + use<> {
        let (all, (height, width)) = (self.row_block(0..self.num_rows()), self.shape());
        (0..height).map(move |row| Vector::from_view(width, all.row(row)))
    }

    /// The columns, which are sparse if the matrix is.
    pub fn columns(&self) -> impl Iterator<Item = Vector> + use<> {
        self.transpose().rows()
    }

    /// The transpose. Nothing is copied.
    #[must_use]
    pub fn transpose(&self) -> Self {
        Self(match self.0.clone() {
            Storage::Dense(array) => Storage::Dense(array.reversed_axes()),
            Storage::Sparse { lines, transposed } => {
                Storage::Sparse { lines, transposed: !transposed }
            }
        })
    }

    /// A copy of all values, zeros included, unless they are too many to hold.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        let mut array = zeros(self.num_rows() as u64, self.num_cols() as u64)?;
        self.write_to(array.view_mut());
        Ok(array)
    }

    /// The same values, stored dense.
    pub fn to_dense(&self) -> Result<Self> {
        if self.is_sparse() { self.to_array().map(Self::from) } else { Ok(self.clone()) }
    }

    /// The values that are not zero, stored in compressed columns.
    pub fn to_sparse(&self) -> Result<Self> {
        let ((rows, cols), stored) = (self.wide_shape(), self.num_nonzeros());
        check_sparse((rows, cols), cols, stored as u64)?;
        let columns = self.transpose().row_block(0..self.num_cols());
        Ok(Self::of_rows(RowBlock::compress(self.num_rows(), stored, columns.rows())).transpose())
    }

    /// The values of a dense matrix.
    pub fn as_array(&self) -> Option<ArrayView2<'_, f64>> {
        if let Storage::Dense(array) = &self.0 { Some(array.view()) } else { None }
    }

    /// Writes the stored values over `zeros`, which has the same shape.
    pub(super) fn write_to(&self, mut zeros: ArrayViewMut2<'_, f64>) {
        match self.as_array() {
            Some(array) => copy(array, zeros),
            None => self.actives().for_each(|(i, j, value)| zeros[[i, j]] = value),
        }
    }

    pub(super) fn of_rows(rows: Csr) -> Self {
        Self(Storage::Sparse { lines: Arc::new(rows), transposed: false })
    }

    /// The compressed rows of a sparse matrix. They are a copy if it is stored by columns.
    pub(super) fn compressed_rows(&self) -> Option<Cow<'_, Csr>> {
        match &self.0 {
            Storage::Dense(_) => None,
            Storage::Sparse { lines, transposed: false } => Some(Cow::Borrowed(lines)),
            Storage::Sparse { lines, transposed: true } => {
                Some(Cow::Owned(lines.transpose_view().to_other_storage()))
            }
        }
    }

    /// The same matrix, with a sparse one stored by rows, so that its rows are quick to take.
    pub(super) fn by_rows(&self) -> Result<Self> {
        let (rows, cols) = self.wide_shape();
        if let Storage::Sparse { lines, transposed: true } = &self.0 {
            check_sparse((rows, cols), rows, lines.nnz() as u64)?;
        }
        Ok(match self.compressed_rows() {
            Some(Cow::Owned(rows)) => Self::of_rows(rows),
            _ => self.clone(),
        })
    }

    /// Some rows as a block, which shares the storage if the layout allows.
    pub(super) fn row_block(&self, rows: Range<usize>) -> RowBlock {
        match &self.0 {
            Storage::Dense(array) => {
                let part = array.clone().slice_axis_move(Axis(0), rows.into());
                if part.is_standard_layout() {
                    return RowBlock::Dense(part);
                }
                RowBlock::Dense(row_major(part.view()).into_owned().into_shared())
            }
            Storage::Sparse { lines, transposed: false } if rows.len() == lines.rows() => {
                RowBlock::Sparse(Arc::clone(lines))
            }
            Storage::Sparse { .. } => {
                let all = self.compressed_rows().expect("it is sparse");
                let part = all.slice_outer(rows);
                let starts = part.proper_indptr().into_owned();
                let (indices, values) = (part.indices().to_vec(), part.data().to_vec());
                RowBlock::Sparse(Arc::new(Csr::new(part.shape(), starts, indices, values)))
            }
        }
    }

    /// The shape, as distributed matrices count.
    pub(super) fn wide_shape(&self) -> (u64, u64) {
        (self.num_rows() as u64, self.num_cols() as u64)
    }
}

impl From<RowBlock> for Matrix {
    fn from(rows: RowBlock) -> Self {
        Self(match rows {
            RowBlock::Dense(array) => Storage::Dense(array),
            RowBlock::Sparse(lines) => Storage::Sparse { lines, transposed: false },
        })
    }
}
