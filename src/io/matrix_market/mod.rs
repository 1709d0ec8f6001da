//! Matrix Market text: a banner, the size, and then a line for each entry.

mod header;
mod lines;
mod read;
mod write;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use ndarray::Array2;

pub use write::SaveMatrix;

pub(super) use header::resembles;
pub(super) use read::read;
pub(crate) use write::save_as_array;

use crate::engine::{StorageLevel, check_fits};
use crate::linalg::{CoordinateMatrix, Matrix, MatrixEntry, RowMatrix};
use crate::{Rdd, Result};
use header::{Header, Layout, Symmetry};
use lines::Lines;

/// A Matrix Market file that has been checked. Cloning copies a handle, not the data.
///
/// In each form, indices count from 0, a symmetric matrix is whole, and repeated entries add.
///
/// ```
/// use firesteel::prelude::*;
///
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("eye.mtx");
/// Matrix::speye(3)?.save_as_matrix_market(&path)?;
/// let file = Context::new()?.read_matrix_market(&path)?;
/// assert_eq!(file.to_matrix()?, Matrix::eye(3)?);
/// assert_eq!(file.to_row_matrix().shape()?, (3, 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct MatrixMarketFile {
    header: Header,
    lines: Rdd<Lines>,
    origin: Arc<Path>,
    is_finite: bool,
    is_streamed: bool,
}

impl MatrixMarketFile {
    /// The numbers of rows and columns.
    pub fn shape(&self) -> (u64, u64) {
        self.header.shape
    }

    /// Whether the file lists entries with their places, rather than an array of all values.
    pub fn is_sparse(&self) -> bool {
        self.header.layout != Layout::Array
    }

    /// The entries, in the order of the file, each followed by any that symmetry implies.
    #[track_caller]
    pub fn to_coordinate_matrix(&self) -> CoordinateMatrix {
        let header = self.header;
        let entries = self.lines.map_batches("entries", move |all| {
            let mut entries = Vec::new();
            for lines in all {
                entries.reserve(lines.values.len());
                lines.entries(header).for_each(|entry| entries.push(entry));
            }
            Ok(entries)
        });
        let sides = if header.symmetry == Symmetry::General { 1 } else { 2 };
        CoordinateMatrix::from_checked(entries, header.shape, sides * header.count)
    }

    /// The rows, after a shuffle. A streamed file's rows are kept, on disk if need be.
    #[track_caller]
    pub fn to_row_matrix(&self) -> RowMatrix {
        let rows = self.to_coordinate_matrix().to_row_matrix();
        if self.is_streamed { rows.persist(StorageLevel::MemoryAndDisk) } else { rows }
    }

    /// The matrix in this process, sparse if the file is, unless it is too large to hold.
    #[track_caller]
    pub fn to_matrix(&self) -> Result<Matrix> {
        match self.is_sparse() {
            true => self.to_coordinate_matrix().to_matrix(),
            false => self.to_array().map(Matrix::from),
        }
        .map_err(|error| error.in_file(Some(&self.origin)))
    }

    /// Whether no value is NaN or infinite.
    pub(crate) fn is_finite(&self) -> bool {
        self.is_finite
    }

    /// Column-major, as the file is.
    #[track_caller]
    fn to_array(&self) -> Result<Array2<f64>> {
        let (rows, cols) = self.shape();
        let bytes = u128::from(rows.max(1)) * u128::from(cols.max(1));
        check_fits(format_args!("a dense {rows} × {cols} matrix"), bytes.saturating_mul(8))?;
        let mut columns = Array2::zeros((cols as usize, rows as usize));
        for lines in self.lines.to_local_iterator() {
            lines?.entries(self.header).for_each(|MatrixEntry { row, col, value }| {
                columns[[col as usize, row as usize]] = value;
            });
        }
        Ok(columns.reversed_axes())
    }
}

impl fmt::Debug for MatrixMarketFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatrixMarketFile")
            .field("path", &self.origin)
            .field("shape", &self.shape())
            .field("is_sparse", &self.is_sparse())
            .field("partitions", &self.lines.num_partitions())
            .finish()
    }
}
