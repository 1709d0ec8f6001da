//! A block of rows that knows their indices.

use std::ops::Range;
use std::sync::Arc;

use rayon::iter::Either;
use serde::{Deserialize, Serialize};

use crate::linalg::{Matrix, MatrixEntry, RowBlock, VectorView};

/// One row or more, with their places in the matrix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::linalg) struct Strip {
    pub block: RowBlock,
    pub(super) places: Places,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Places {
    From(u64),
    /// Rising.
    Listed(Arc<[u64]>),
}

impl Strip {
    pub fn starting_at(first: u64, block: RowBlock) -> Self {
        Self { block, places: Places::From(first) }
    }

    pub(super) fn listed(indices: Vec<u64>, block: RowBlock) -> Self {
        let is_run = indices[indices.len() - 1] - indices[0] == indices.len() as u64 - 1;
        Self {
            block,
            places: if is_run { Places::From(indices[0]) } else { Places::Listed(indices.into()) },
        }
    }

    /// Other values for the same rows.
    pub fn with(&self, block: RowBlock) -> Self {
        Self { block, places: self.places.clone() }
    }

    /// Some of its rows. Dense ones share its storage.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let block = Matrix::from(self.block.clone()).row_block(rows.clone());
        match &self.places {
            Places::From(first) => Self::starting_at(first + rows.start as u64, block),
            Places::Listed(indices) => Self::listed(indices[rows].to_vec(), block),
        }
    }

    /// The index in the matrix of one of its rows.
    #[inline]
    pub fn index(&self, row: usize) -> u64 {
        match &self.places {
            Places::From(first) => first + row as u64,
            Places::Listed(indices) => indices[row],
        }
    }

    /// From its first row to its last, gaps included.
    pub fn span(&self) -> Range<u64> {
        self.index(0)..self.index(self.block.height() - 1) + 1
    }

    pub fn has_gaps(&self) -> bool {
        matches!(self.places, Places::Listed(_))
    }

    pub fn rows(&self) -> impl Iterator<Item = (u64, VectorView<'_>)> {
        let indices = match &self.places {
            Places::From(first) => Either::Left(*first..),
            Places::Listed(indices) => Either::Right(indices.iter().copied()),
        };
        self.block.rows().zip(indices).map(|(row, index)| (index, row))
    }

    pub fn entries(&self) -> impl Iterator<Item = MatrixEntry> {
        self.rows().flat_map(|(index, row)| {
            row.actives().map(move |(col, value)| MatrixEntry::new(index, col as u64, value))
        })
    }
}
