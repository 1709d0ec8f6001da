//! A matrix of single entries.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::lazy::Lazy;
use super::rows::{end_of, source_changed};
use super::tiles::Grid;
use super::{BlockMatrix, Fill, IndexedRowMatrix, RowMatrix, Rows, Tiles, sum_shares};
use crate::engine::StorageLevel;
use crate::linalg::shape::{check_dense, check_vector};
use crate::linalg::{Matrix, Vector};
use crate::{Error, Rdd, Result};

/// One value of a [`CoordinateMatrix`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatrixEntry {
    /// Its row, from 0.
    pub row: u64,
    /// Its column, from 0.
    pub col: u64,
    /// The value.
    pub value: f64,
}

impl MatrixEntry {
    /// The value at a row and column.
    pub fn new(row: u64, col: u64, value: f64) -> Self {
        Self { row, col, value }
    }
}

/// A sparse matrix of entries that come in any order. Entries in one place add.
///
/// It is the easiest form to build and to save. For repeated work, convert it once.
///
/// ```
/// use firesteel::prelude::*;
/// use ndarray::array;
///
/// let ctx = Context::new()?;
/// let entries = ctx.range(0..3).map(|i| MatrixEntry::new(i / 2, i / 2, 1.0));
/// let matrix = CoordinateMatrix::with_shape(&entries, 3, 2);
/// assert_eq!(matrix.to_array()?, array![[2.0, 0.0], [0.0, 1.0], [0.0, 0.0]]);
/// assert_eq!(matrix.to_row_matrix().column_stats()?.count, 3);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct CoordinateMatrix(Lazy<Entries>);

/// All of them lie within the shape.
#[derive(Clone, Debug)]
struct Entries {
    entries: Rdd<MatrixEntry>,
    shape: (u64, u64),
    /// It may be an estimate.
    count: u64,
}

impl Entries {
    fn scan(entries: &Rdd<MatrixEntry>, declared: Option<(u64, u64)>) -> Result<Self> {
        let add = |(count, rows, cols): &mut (u64, u64, u64), entry: &MatrixEntry| {
            let MatrixEntry { row, col, .. } = *entry;
            if let Some((rows, cols)) = declared.filter(|&(rows, cols)| row >= rows || col >= cols)
            {
                return Err(Error::data(format!(
                    "entry ({row}, {col}) is outside a matrix declared as {rows} × {cols}"
                )));
            }
            (*count, *rows, *cols) = (*count + 1, end_of(row)?.max(*rows), end_of(col)?.max(*cols));
            Ok(())
        };
        let merge =
            |a: (u64, u64, u64), b: (u64, u64, u64)| (a.0 + b.0, a.1.max(b.1), a.2.max(b.2));
        let (count, rows, cols) =
            entries.fold_in_groups("scan entries", usize::MAX, Default::default, add, merge)?;
        let shape = declared.unwrap_or((rows, cols));
        let entries = entries.try_map_ref("check entries", move |&entry| {
            (entry.row < shape.0 && entry.col < shape.1).then_some(entry).ok_or_else(source_changed)
        });
        Ok(Self { entries, shape, count })
    }
}

impl CoordinateMatrix {
    /// A matrix of `entries`, which ends with their greatest row and column. They are computed once
    /// to find those, and again by each later use, unless they are cached.
    pub fn new(entries: &Rdd<MatrixEntry>) -> Self {
        let entries = entries.clone();
        Self(Lazy::new(move || Entries::scan(&entries, None)))
    }

    /// Like [`new`](Self::new), with a declared shape. An entry outside it is an error.
    pub fn with_shape(entries: &Rdd<MatrixEntry>, num_rows: u64, num_cols: u64) -> Self {
        let entries = entries.clone();
        Self(Lazy::new(move || Entries::scan(&entries, Some((num_rows, num_cols)))))
    }

    /// A matrix of about `count` entries that are known to lie within `shape`, so need no scan.
    pub(crate) fn from_checked(entries: Rdd<MatrixEntry>, shape: (u64, u64), count: u64) -> Self {
        Self(Lazy::ready(Entries { entries, shape, count }))
    }

    pub(super) fn of_rows(rows: &Lazy<Rows>) -> Self {
        Self(rows.then(|rows| {
            Ok(Entries { entries: rows.entries(), shape: rows.shape(), count: rows.fill.stored() })
        }))
    }

    pub(super) fn of_tiles(tiles: &Lazy<Tiles>) -> Self {
        Self(tiles.then(|tiles| {
            Ok(Entries {
                entries: tiles.entries(),
                shape: tiles.shape(),
                count: tiles.fill.stored(),
            })
        }))
    }

    pub(in crate::linalg) fn filter(&self, keep: fn(&MatrixEntry) -> bool) -> Self {
        Self(self.0.then(move |all| Ok(Entries { entries: all.entries.filter(keep), ..*all })))
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> Result<(u64, u64)> {
        Ok(self.0.get()?.shape)
    }

    /// The number of rows.
    pub fn num_rows(&self) -> Result<u64> {
        Ok(self.shape()?.0)
    }

    /// The number of columns.
    pub fn num_cols(&self) -> Result<u64> {
        Ok(self.shape()?.1)
    }

    /// The entries as they were given, so a place may have several.
    pub fn entries(&self) -> Result<Rdd<MatrixEntry>> {
        Ok(self.0.get()?.entries.clone())
    }

    /// The same matrix, kept in memory once it has been computed. See [`Rdd::cache`].
    pub fn cache(&self) -> Self {
        self.persist(StorageLevel::Memory)
    }

    /// The same matrix, kept as `level` says once it has been computed. See [`Rdd::persist`].
    pub fn persist(&self, level: StorageLevel) -> Self {
        Self(self.0.then(move |all| Ok(Entries { entries: all.entries.persist(level), ..*all })))
    }

    /// The transpose. No data moves.
    pub fn transpose(&self) -> Self {
        Self(self.0.then(|Entries { entries, shape, count }| {
            let entries = entries.map(|entry| MatrixEntry::new(entry.col, entry.row, entry.value));
            Ok(Entries { entries, shape: (shape.1, shape.0), count: *count })
        }))
    }

    /// A·x
    pub fn multiply_vector(&self, x: &Vector) -> Result<Vector> {
        let Entries { entries, shape, count } = self.0.get()?;
        check_vector(*shape, false, x.size())?;
        let x = x.view();
        sum_shares(entries, Fill::sparse(*count), shape.0, |sum, entry| {
            sum[entry.row as usize] += entry.value * x.get(entry.col as usize);
        })
    }

    /// Aᵀ·y
    pub fn transpose_multiply_vector(&self, y: &Vector) -> Result<Vector> {
        check_vector(self.shape()?, true, y.size())?;
        self.transpose().multiply_vector(y)
    }

    /// All values in this process, unless they are too many to hold.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        let (rows, cols) = self.shape()?;
        check_dense(rows, cols)?;
        self.to_block_matrix().to_array()
    }

    /// The entries as a sparse matrix in this process, unless they are too many to hold.
    pub fn to_matrix(&self) -> Result<Matrix> {
        self.to_block_matrix().to_matrix()
    }

    /// The same matrix by rows, after a shuffle. Rows without an entry count as zeros.
    pub fn to_row_matrix(&self) -> RowMatrix {
        RowMatrix(self.0.then(|all| Rows::of_entries(&all.entries, all.shape, all.count)))
    }

    /// The rows that have an entry, with their indices.
    pub fn to_indexed_row_matrix(&self) -> IndexedRowMatrix {
        self.to_row_matrix().to_indexed_row_matrix()
    }

    /// The same matrix in sparse blocks of 1024 × 1024.
    pub fn to_block_matrix(&self) -> BlockMatrix {
        self.to_block_matrix_with(BlockMatrix::SIDE, BlockMatrix::SIDE)
    }

    /// The same matrix in sparse blocks of the given size.
    pub fn to_block_matrix_with(
        &self,
        rows_per_block: usize,
        cols_per_block: usize,
    ) -> BlockMatrix {
        let (source, block) = (self.0.clone(), (rows_per_block, cols_per_block));
        BlockMatrix::lazy(block, move || {
            let Entries { entries, shape, count } = source.get()?;
            Ok(Tiles::of_entries(
                entries,
                Grid::suiting(*shape, Fill::sparse(*count), block),
                *count,
            ))
        })
    }
}
