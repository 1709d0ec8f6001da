//! The sizes and places of tiles.

use super::Key;
use crate::Context;
use crate::linalg::distributed::Fill;

/// The values that a sparse tile aims for in each row, and in all.
const ROW_VALUES: f64 = 32.0;
const TILE_VALUES: f64 = (1 << 17) as f64;
/// With fewer values than this in a row, the row pointers far outweigh the values.
pub(super) const FEW_ROW_VALUES: f64 = 0.01;
/// A sparse tile grows to no more rows and columns than these.
const MOST: (usize, usize) = (1 << 16, 1 << 24);

/// A matrix's shape, and the size of its tiles. Those at the bottom and the right are cut to fit.
#[derive(Clone, Copy, Debug)]
pub(in crate::linalg) struct Grid {
    pub shape: (u64, u64),
    pub size: (usize, usize),
}

impl Grid {
    /// Tiles for a matrix with blocks of the size `block`, each a whole number of them.
    pub fn suiting(shape: (u64, u64), fill: Fill, block: (usize, usize)) -> Self {
        let mut grid = Self { shape, size: block };
        if fill.is_dense() {
            return grid;
        }
        let density = grid.density(fill);
        let per_row = |grid: Self| density * grid.extent((0, 0)).1 as f64;
        while grid.counts().1 > 1 && grid.size.1 < MOST.1 && per_row(grid) < ROW_VALUES {
            grid.size.1 *= 2;
        }
        // Where nearly all rows are empty, taller tiles would only hold more pointers.
        let is_thin = |grid: Self| {
            per_row(grid) * (grid.size.0 as f64) < TILE_VALUES && per_row(grid) > FEW_ROW_VALUES
        };
        while grid.counts().0 > 1 && grid.size.0 < MOST.0 && is_thin(grid) {
            grid.size.0 *= 2;
        }
        grid
    }

    pub fn density(self, fill: Fill) -> f64 {
        fill.stored() as f64 / (self.shape.0 as f64 * self.shape.1 as f64).max(1.0)
    }

    /// How many tiles there are down and across.
    pub fn counts(self) -> (u64, u64) {
        (self.shape.0.div_ceil(self.size.0 as u64), self.shape.1.div_ceil(self.size.1 as u64))
    }

    pub fn corner(self, (i, j): Key) -> (u64, u64) {
        (i * self.size.0 as u64, j * self.size.1 as u64)
    }

    /// The shape of one tile.
    pub fn extent(self, key: Key) -> (usize, usize) {
        let (row, col) = self.corner(key);
        let side = |left: u64, size: usize| left.min(size as u64) as usize;
        (side(self.shape.0 - row, self.size.0), side(self.shape.1 - col, self.size.1))
    }

    pub fn transpose(self) -> Self {
        Self { shape: (self.shape.1, self.shape.0), size: (self.size.1, self.size.0) }
    }

    pub(super) fn partitions(self, context: &Context, fill: Fill) -> usize {
        let tiles = self.counts().0.saturating_mul(self.counts().1).max(1);
        let stored = fill.stored().min(1 << 40);
        (context.partitions_for(stored, 1 << 15, 4 << 20) as u64).min(tiles) as usize
    }

    /// Partitions take equal stretches of the tiles, row by row.
    pub(super) fn partition_of(self, (i, j): Key, partitions: usize) -> usize {
        let (down, across) = (u128::from(self.counts().0), u128::from(self.counts().1));
        let (position, tiles) = (u128::from(i) * across + u128::from(j), down * across);
        let excess = (tiles.ilog2() + 1).saturating_sub(64);
        let share = (position >> excess) * partitions as u128 / (tiles >> excess);
        (share as usize).min(partitions - 1)
    }

    /// The tile that holds a position, and the position within it.
    pub(super) fn locate(self, (row, col): (u64, u64)) -> (Key, (usize, usize)) {
        let (height, width) = (self.size.0 as u64, self.size.1 as u64);
        ((row / height, col / width), ((row % height) as usize, (col % width) as usize))
    }
}
