//! A matrix of rows that carry their own indices.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::lazy::Lazy;
use super::{BlockMatrix, CoordinateMatrix, RowMatrix, Rows};
use crate::engine::StorageLevel;
use crate::linalg::{Matrix, Svd, Vector};
use crate::{Rdd, Result};

/// One row of an [`IndexedRowMatrix`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexedRow {
    /// Its place in the matrix, from 0.
    pub index: u64,
    /// Its values.
    pub vector: Vector,
}

impl IndexedRow {
    /// Pairs an index with its row.
    pub fn new(index: u64, vector: impl Into<Vector>) -> Self {
        Self { index, vector: vector.into() }
    }
}

/// A matrix of rows that come in any order. Rows with one index add, and missing rows are zeros,
/// which take neither time nor memory.
///
/// It is a [`RowMatrix`] that shows its indices, so converting either way costs nothing, and
/// [`to_row_matrix`](Self::to_row_matrix) leads to the remaining statistics.
///
/// ```
/// use firesteel::prelude::*;
/// use ndarray::array;
///
/// let ctx = Context::new()?;
/// let rows = [IndexedRow::new(2, [5.0]), IndexedRow::new(0, [1.0]), IndexedRow::new(0, [2.0])];
/// let matrix = IndexedRowMatrix::new(&ctx.parallelize(rows));
/// assert_eq!(matrix.to_array()?, array![[3.0], [0.0], [5.0]]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct IndexedRowMatrix(pub(super) RowMatrix);

/// Methods that are those of the [`RowMatrix`] inside.
macro_rules! as_for_rows {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $output:ty;)+) => {
        $(#[doc = concat!("See [`RowMatrix::", stringify!($name), "`].")]
        pub fn $name(&self, $($argument: $kind),*) -> $output {
            self.0.$name($($argument),*)
        })+
    };
}

impl IndexedRowMatrix {
    /// A matrix of `rows`, which ends with the greatest index. Rows that are not in order already
    /// are sorted by a shuffle.
    pub fn new(rows: &Rdd<IndexedRow>) -> Self {
        let rows = rows.clone();
        Self(RowMatrix(Lazy::new(move || Rows::of_indexed(&rows, (None, None)))))
    }

    /// Like [`new`](Self::new), with a declared shape. A row that does not fit it is an error.
    pub fn with_shape(rows: &Rdd<IndexedRow>, num_rows: u64, num_cols: usize) -> Self {
        let rows = rows.clone();
        Self(RowMatrix(Lazy::new(move || {
            Rows::of_indexed(&rows, (Some(num_rows), Some(num_cols)))
        })))
    }

    /// The rows that are stored, in order, each index once.
    pub fn rows(&self) -> Result<Rdd<IndexedRow>> {
        Ok(self.0.layout()?.indexed_rows())
    }

    /// See [`RowMatrix::cache`].
    pub fn cache(&self) -> Self {
        Self(self.0.cache())
    }

    /// See [`RowMatrix::persist`].
    pub fn persist(&self, level: StorageLevel) -> Self {
        Self(self.0.persist(level))
    }

    /// The product with a local matrix. It is lazy, and keeps the indices.
    pub fn multiply(&self, right: &Matrix) -> Result<Self> {
        self.0.multiply(right).map(Self)
    }

    /// The same matrix. Unlike in Spark, missing rows still count, as zeros.
    pub fn to_row_matrix(&self) -> RowMatrix {
        self.0.clone()
    }

    as_for_rows! {
        shape() -> Result<(u64, usize)>;
        num_rows() -> Result<u64>;
        num_cols() -> Result<usize>;
        multiply_vector(x: &Vector) -> Result<Vector>;
        transpose_multiply_vector(y: &Vector) -> Result<Vector>;
        gramian() -> Result<Array2<f64>>;
        svd(k: usize) -> Result<Svd>;
        svd_with(k: usize, rcond: f64) -> Result<Svd>;
        column_similarities() -> Result<CoordinateMatrix>;
        to_array() -> Result<Array2<f64>>;
        to_matrix() -> Result<Matrix>;
        to_coordinate_matrix() -> CoordinateMatrix;
        to_block_matrix() -> BlockMatrix;
        to_block_matrix_with(rows_per_block: usize, cols_per_block: usize) -> BlockMatrix;
    }
}
