//! A matrix of rows in order.

use ndarray::Array2;

use super::lazy::Lazy;
use super::{BlockMatrix, CoordinateMatrix, IndexedRowMatrix, Rows};
use crate::engine::StorageLevel;
use crate::linalg::{Matrix, RowBlock, Vector};
use crate::{Context, Rdd, Result};

/// A matrix with any number of rows, each of which fits in one process. Statistics and
/// decompositions are its methods.
///
/// Making or converting a matrix computes nothing. The first method that returns a `Result` scans
/// the source, and a row of another length than the rest is then an error. Cloning copies a handle.
///
/// ```
/// use firesteel::prelude::*;
/// use ndarray::array;
///
/// let ctx = Context::new()?;
/// let matrix = RowMatrix::new(&ctx.range(0..3).map(|i| Vector::dense([1.0, i as f64])));
/// assert_eq!(matrix.shape()?, (3, 2));
/// assert_eq!(matrix.gramian()?, array![[3.0, 3.0], [3.0, 5.0]]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RowMatrix(pub(super) Lazy<Rows>);

impl RowMatrix {
    /// A matrix of `rows`. They are packed into blocks, which are cached while memory allows.
    #[track_caller]
    pub fn new(rows: &Rdd<Vector>) -> Self {
        let blocks = pack(rows);
        Self(Lazy::new(move || Rows::of_blocks(&blocks, (None, None))))
    }

    /// Like [`new`](Self::new), with a declared shape. Rows that are missing at the end are zeros.
    #[track_caller]
    pub fn with_shape(rows: &Rdd<Vector>, num_rows: u64, num_cols: usize) -> Self {
        let blocks = pack(rows);
        Self(Lazy::new(move || Rows::of_blocks(&blocks, (Some(num_rows), Some(num_cols)))))
    }

    /// The rows of an array or a local [`Matrix`]. An owned or shared row-major array is not copied.
    pub fn from_array(context: &Context, array: impl Into<Matrix>) -> Self {
        let (context, matrix) = (context.clone(), array.into());
        Self(Lazy::new(move || Rows::of_matrix(&context, &matrix)))
    }

    /// The rows of `blocks`, which each pass computes anew unless they are cached.
    pub(crate) fn from_blocks(blocks: Rdd<RowBlock>, width: usize) -> Self {
        Self(Lazy::new(move || Rows::of_blocks(&blocks, (None, Some(width)))))
    }

    /// Every row, in blocks, each with the index of its first row.
    pub(crate) fn blocks(&self) -> Result<Rdd<(u64, RowBlock)>> {
        Ok(self.layout()?.without_gaps()?.strips.map(|strip| (strip.index(0), strip.block)))
    }

    pub(in crate::linalg) fn of(rows: Rows) -> Self {
        Self(Lazy::ready(rows))
    }

    pub(in crate::linalg) fn layout(&self) -> Result<&Rows> {
        self.0.get()
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> Result<(u64, usize)> {
        self.layout().map(|rows| (rows.height, rows.width))
    }

    /// The number of rows.
    pub fn num_rows(&self) -> Result<u64> {
        Ok(self.shape()?.0)
    }

    /// The number of columns.
    pub fn num_cols(&self) -> Result<usize> {
        Ok(self.shape()?.1)
    }

    /// Every row, in order, those of zeros included.
    pub fn rows(&self) -> Result<Rdd<Vector>> {
        Ok(self.layout()?.without_gaps()?.indexed_rows().map(|row| row.vector))
    }

    /// The same matrix, kept in memory once it has been computed. See [`Rdd::cache`].
    pub fn cache(&self) -> Self {
        self.persist(StorageLevel::Memory)
    }

    /// The same matrix, kept as `level` says once it has been computed. See [`Rdd::persist`].
    pub fn persist(&self, level: StorageLevel) -> Self {
        Self(self.0.then(move |rows| Ok(Rows { strips: rows.strips.persist(level), ..*rows })))
    }

    /// The product with a local matrix. It is lazy, and sparse where both sides are.
    pub fn multiply(&self, right: &Matrix) -> Result<Self> {
        self.layout()?.multiply(right).map(Self::of)
    }

    /// A·x
    pub fn multiply_vector(&self, x: &Vector) -> Result<Vector> {
        self.layout()?.multiply_vector(x)
    }

    /// Aᵀ·y
    pub fn transpose_multiply_vector(&self, y: &Vector) -> Result<Vector> {
        self.layout()?.transpose_multiply_vector(y)
    }

    /// All values in this process, unless they are too many to hold.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        self.layout()?.to_array()
    }

    /// Like [`to_array`](Self::to_array), but a sparse matrix stays sparse.
    pub fn to_matrix(&self) -> Result<Matrix> {
        self.layout()?.to_matrix()
    }

    /// The rows with their indices.
    pub fn to_indexed_row_matrix(&self) -> IndexedRowMatrix {
        IndexedRowMatrix(self.clone())
    }

    /// The stored values as entries.
    pub fn to_coordinate_matrix(&self) -> CoordinateMatrix {
        CoordinateMatrix::of_rows(&self.0)
    }

    /// The same matrix in blocks of 1024 × 1024.
    pub fn to_block_matrix(&self) -> BlockMatrix {
        self.to_block_matrix_with(BlockMatrix::SIDE, BlockMatrix::SIDE)
    }

    /// The same matrix in blocks of the given size.
    pub fn to_block_matrix_with(
        &self,
        rows_per_block: usize,
        cols_per_block: usize,
    ) -> BlockMatrix {
        BlockMatrix::of_rows(&self.0, (rows_per_block, cols_per_block))
    }
}

#[track_caller]
fn pack(rows: &Rdd<Vector>) -> Rdd<RowBlock> {
    rows.map_batches("pack rows", |rows| Ok(RowBlock::pack_vectors(rows))).cache()
}
