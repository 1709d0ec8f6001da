//! Cuts matrices into pieces along a grid.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::s;
use rayon::iter::Either;
use serde::{Deserialize, Serialize};

use super::{Grid, Key};
use crate::linalg::Matrix;
use crate::linalg::distributed::{MatrixEntry, Strip};
use crate::linalg::matrix::{Entry, Storage};

/// Some values of one tile, placed relative to its corner.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::linalg) enum Piece {
    Part { corner: (usize, usize), matrix: Matrix },
    Entries(Vec<Entry>),
}

impl Grid {
    /// Cuts a `matrix` whose corner is at `at`. Dense pieces share its storage.
    pub(super) fn cut(self, at: (u64, u64), matrix: &Matrix) -> Vec<(Key, Piece)> {
        let down = || stretches(at.0, matrix.num_rows(), self.size.0);
        let across = || stretches(at.1, matrix.num_cols(), self.size.1);
        let part = |row: usize, col: usize, matrix| {
            let (key, corner) = self.locate((at.0 + row as u64, at.1 + col as u64));
            (key, Piece::Part { corner, matrix })
        };
        match &matrix.0 {
            Storage::Dense(array) => {
                let cells = down().flat_map(|rows| across().map(move |cols| (rows.clone(), cols)));
                let piece = |(rows, cols): (Range<usize>, Range<usize>)| {
                    part(rows.start, cols.start, array.clone().slice_move(s![rows, cols]).into())
                };
                cells.map(piece).collect()
            }
            _ if matrix.num_actives() == 0 => Vec::new(),
            _ if down().nth(1).is_none() && across().nth(1).is_none() => {
                vec![part(0, 0, matrix.clone())]
            }
            Storage::Sparse { transposed: false, .. } if across().nth(1).is_none() => {
                let bands = down().map(|rows| (rows.start, matrix.row_block(rows)));
                let filled = bands.filter(|(_, band)| band.stored() > 0);
                filled.map(|(row, band)| part(row, 0, band.into())).collect()
            }
            Storage::Sparse { .. } => self.sort_out(entries_at(at, matrix)),
        }
    }

    pub(super) fn cut_strip(self, strip: &Strip) -> Vec<(Key, Piece)> {
        let matrix = Matrix::from(strip.block.clone());
        if matrix.is_sparse() && strip.has_gaps() {
            return self.sort_out(strip.entries());
        }
        let rows = Vec::from_iter(0..matrix.num_rows());
        let runs = rows.chunk_by(|&a, &b| strip.index(a) + 1 == strip.index(b));
        runs.flat_map(|run| {
            self.cut((strip.index(run[0]), 0), &matrix.row_block(run[0]..run[0] + run.len()).into())
        })
        .collect()
    }

    pub(super) fn sort_out(self, entries: impl Iterator<Item = MatrixEntry>) -> Vec<(Key, Piece)> {
        let mut tiles = BTreeMap::<Key, Vec<Entry>>::new();
        entries.for_each(|entry| {
            let (key, (row, col)) = self.locate((entry.row, entry.col));
            tiles.entry(key).or_default().push((row as u32, col as u32, entry.value));
        });
        tiles.into_iter().map(|(key, entries)| (key, Piece::Entries(entries))).collect()
    }
}

impl Piece {
    /// The `entries` of a matrix that is small enough to be one tile.
    pub fn of(entries: impl Iterator<Item = MatrixEntry>) -> Self {
        Self::Entries(entries.map(|e| (e.row as u32, e.col as u32, e.value)).collect())
    }

    pub(super) fn part(&self) -> Option<((usize, usize), &Matrix)> {
        if let Self::Part { corner, matrix } = self { Some((*corner, matrix)) } else { None }
    }

    pub(super) fn stored(&self) -> usize {
        match self {
            Self::Part { matrix, .. } => matrix.num_actives(),
            Self::Entries(entries) => entries.len(),
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        match self {
            Self::Part { corner: (row, col), matrix } => Either::Left(
                matrix
                    .actives()
                    .map(move |(i, j, value)| ((row + i) as u32, (col + j) as u32, value)),
            ),
            Self::Entries(entries) => Either::Right(entries.iter().copied()),
        }
    }
}

/// Cuts `0..len`, which lies at `start`, wherever a tile of `size` ends.
fn stretches(start: u64, len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let first = len.min(size - (start % size as u64) as usize);
    let ends = (first..len).step_by(size).chain([len]).filter(|&end| end > 0);
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

/// The stored values of a `matrix` whose corner is at `at`.
pub(super) fn entries_at(at: (u64, u64), matrix: &Matrix) -> impl Iterator<Item = MatrixEntry> {
    matrix
        .actives()
        .map(move |(i, j, value)| MatrixEntry::new(at.0 + i as u64, at.1 + j as u64, value))
}
