//! Cuts matrices along a grid, and puts tiles together from the pieces.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::s;
use rayon::iter::Either;
use serde::{Deserialize, Serialize};

use super::{Key, Tile};
use crate::engine::Batches;
use crate::linalg::distributed::{Fill, MatrixEntry, Strip};
use crate::linalg::matrix::{Entry, Storage, compress};
use crate::linalg::shape::{check_sparse, zeros};
use crate::linalg::{Csr, Matrix};
use crate::{Context, Rdd, Result};

/// The values that a sparse tile aims for in each row, and in all.
const ROW_VALUES: f64 = 32.0;
const TILE_VALUES: f64 = (1 << 17) as f64;
/// A sparse tile grows to no more rows and columns than these.
const MOST: (usize, usize) = (1 << 16, 1 << 24);

/// A matrix's shape, and the size of its tiles. Those at the bottom and the right are cut to fit.
#[derive(Clone, Copy, Debug)]
pub(in crate::linalg) struct Grid {
    pub shape: (u64, u64),
    pub size: (usize, usize),
}

/// Some values of one tile, placed relative to its corner.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Piece {
    Part { corner: (usize, usize), matrix: Matrix },
    Entries(Vec<Entry>),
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
        let is_thin =
            |grid: Self| per_row(grid) * (grid.size.0 as f64) < TILE_VALUES && per_row(grid) > 0.01;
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
    fn locate(self, (row, col): (u64, u64)) -> (Key, (usize, usize)) {
        let (height, width) = (self.size.0 as u64, self.size.1 as u64);
        ((row / height, col / width), ((row % height) as usize, (col % width) as usize))
    }

    /// Cuts a `matrix` whose corner is at `at`. Dense pieces share its storage.
    pub(super) fn cut(self, at: (u64, u64), matrix: &Matrix) -> Vec<(Key, Piece)> {
        let stretches = |start: u64, len: usize, size: usize| {
            let first = len.min(size - (start % size as u64) as usize);
            let ends = (first..len).step_by(size).chain([len]).filter(|&end| end > 0);
            Vec::from_iter(ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)))
        };
        let down = stretches(at.0, matrix.num_rows(), self.size.0);
        let across = stretches(at.1, matrix.num_cols(), self.size.1);
        let part = |row: usize, col: usize, matrix| {
            let (key, corner) = self.locate((at.0 + row as u64, at.1 + col as u64));
            (key, Piece::Part { corner, matrix })
        };
        match &matrix.0 {
            Storage::Dense(array) => {
                let cells =
                    down.iter().flat_map(|rows| across.iter().map(move |cols| (rows, cols)));
                let slice = |rows, cols| array.clone().slice_move(s![rows, cols]).into();
                cells
                    .map(|(rows, cols)| {
                        part(rows.start, cols.start, slice(rows.clone(), cols.clone()))
                    })
                    .collect()
            }
            _ if matrix.num_actives() == 0 => Vec::new(),
            _ if down.len() == 1 && across.len() == 1 => vec![part(0, 0, matrix.clone())],
            Storage::Sparse { transposed: false, .. } if across.len() == 1 => {
                let bands = down.into_iter().map(|rows| (rows.start, matrix.row_block(rows)));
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

    /// Adds up the pieces of a tile. It is dense if one of them is, and they fill enough of it.
    pub(super) fn assemble(self, key: Key, pieces: Vec<Piece>) -> Result<Tile> {
        let shape = self.extent(key);
        let stored = pieces.iter().map(|piece| piece.stored() as u64).sum();
        let has_dense =
            pieces.iter().any(|piece| piece.part().is_some_and(|(_, m)| !m.is_sparse()));
        let wholes =
            pieces.iter().map(|piece| Some(piece.part()?.1).filter(|m| m.shape() == shape));
        let matrix = match wholes.collect::<Option<Vec<_>>>().as_deref() {
            Some([only]) => (*only).clone(),
            Some([a, b]) => a.checked_add(b)?,
            _ if has_dense && is_worth_dense(stored, shape.0 as u64 * shape.1 as u64) => {
                dense_sum(shape, &pieces)?
            }
            _ => sparse_sum(shape, &pieces)?,
        };
        Ok(Tile { key, matrix })
    }
}

impl Piece {
    fn part(&self) -> Option<((usize, usize), &Matrix)> {
        if let Self::Part { corner, matrix } = self { Some((*corner, matrix)) } else { None }
    }

    fn stored(&self) -> usize {
        match self {
            Self::Part { matrix, .. } => matrix.num_actives(),
            Self::Entries(entries) => entries.len(),
        }
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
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

/// Spark's rule for blocks that are made of rows.
pub(super) fn is_worth_dense(stored: u64, cells: u64) -> bool {
    stored >= cells.div_ceil(10)
}

/// The stored values of a `matrix` whose corner is at `at`.
pub(super) fn entries_at(at: (u64, u64), matrix: &Matrix) -> impl Iterator<Item = MatrixEntry> {
    matrix
        .actives()
        .map(move |(i, j, value)| MatrixEntry::new(at.0 + i as u64, at.1 + j as u64, value))
}

/// All `tiles` as one sparse matrix. It is refused as soon as it turns out too large.
pub(super) fn gather_sparse(tiles: &Rdd<Tile>, grid: Grid) -> Result<Matrix> {
    let stored = AtomicU64::new(0);
    // The tiles and the whole are held side by side.
    let check = |more: u64| {
        check_sparse(grid.shape, grid.shape.0, 2 * (stored.fetch_add(more, Relaxed) + more))
    };
    check(0)?;
    let keep = |tile: Tile| check(tile.matrix.num_actives() as u64).map(|()| tile);
    let partitions = tiles.run("to_matrix", |_, tiles: Batches<Tile>| {
        tiles.items().map(|tile| keep(tile?)).collect::<Result<Vec<_>>>()
    })?;
    let mut tiles = partitions.concat();
    tiles.sort_by_key(|tile| tile.key);
    let piece = |Tile { key, matrix }| {
        let (row, col) = grid.corner(key);
        Piece::Part { corner: (row as usize, col as usize), matrix }
    };
    sparse_sum(
        (grid.shape.0 as usize, grid.shape.1 as usize),
        &Vec::from_iter(tiles.into_iter().map(piece)),
    )
}

fn dense_sum(shape: (usize, usize), pieces: &[Piece]) -> Result<Matrix> {
    let mut sum = zeros(shape.0 as u64, shape.1 as u64)?;
    for piece in pieces {
        match piece.part().and_then(|(corner, matrix)| Some((corner, matrix.as_array()?))) {
            Some(((row, col), part)) => {
                let mut place = sum.slice_mut(s![row..row + part.nrows(), col..col + part.ncols()]);
                place += &part;
            }
            None => {
                piece.entries().for_each(|(i, j, value)| sum[[i as usize, j as usize]] += value)
            }
        }
    }
    Ok(sum.into())
}

fn sparse_sum(shape: (usize, usize), pieces: &[Piece]) -> Result<Matrix> {
    let stored = pieces.iter().map(Piece::stored).sum::<usize>();
    check_sparse((shape.0 as u64, shape.1 as u64), shape.0 as u64, stored as u64)?;
    Ok(Matrix::of_rows(stack_bands(shape, pieces, stored).unwrap_or_else(|| {
        let mut entries = Vec::with_capacity(stored);
        pieces.iter().for_each(|piece| piece.entries().for_each(|entry| entries.push(entry)));
        compress(shape, entries.iter().copied())
    })))
}

/// Joins the pieces without sorting, if they are bands of compressed rows that follow each other.
fn stack_bands(shape: (usize, usize), pieces: &[Piece], stored: usize) -> Option<Csr> {
    let band = |piece| match Piece::part(piece)? {
        ((row, 0), Matrix(Storage::Sparse { lines, transposed: false })) => Some((row, &**lines)),
        _ => None,
    };
    let bands = pieces.iter().map(band).collect::<Option<Vec<_>>>()?;
    if !bands.is_sorted_by(|(row, band), (next, _)| row + band.rows() <= *next) {
        return None;
    }
    let mut starts = Vec::with_capacity(shape.0 + 1);
    let (mut indices, mut values) = (crate::cpu::zeros(stored), crate::cpu::zeros(stored));
    let mut len = 0;
    for (row, band) in bands {
        starts.resize(row, len);
        starts.extend((0..band.rows()).map(|row| len + band.indptr().index(row)));
        indices[len..][..band.nnz()].copy_from_slice(band.indices());
        values[len..][..band.nnz()].copy_from_slice(band.data());
        len += band.nnz();
    }
    starts.resize(shape.0 + 1, len);
    Some(Csr::new(shape, starts, indices, values))
}
