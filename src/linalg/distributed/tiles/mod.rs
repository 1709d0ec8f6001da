//! The layout of a block matrix: a grid of tiles.
//!
//! Dense tiles are the program's blocks. A sparse tile is many blocks, as many as it takes to
//! outweigh its row pointers and its task. Tiles of any size are made in one way: the source is cut
//! into `pieces` along the grid, and those of each tile meet in a shuffle.

mod assemble;
mod blocks;
mod grid;
mod pieces;
mod product;

use foldhash::HashMap;
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

pub(super) use assemble::gather_sparse;
pub(super) use blocks::scan_blocks;
pub(super) use grid::Grid;
pub(super) use pieces::Piece;

use super::rows::check_width;
use super::{Fill, MatrixEntry, Rows, Strip, sum_shares};
use crate::linalg::shape::{check_vector, zeros};
use crate::linalg::workers::Workers;
use crate::linalg::{Matrix, RowBlock, Vector, VectorView};
use crate::{Context, Rdd, Result};

/// A row and a column of a grid.
pub(super) type Key = (u64, u64);

/// Tiles that are absent are zeros. None is there twice.
#[derive(Clone, Debug)]
pub(in crate::linalg) struct Tiles {
    pub tiles: Rdd<Tile>,
    pub(super) grid: Grid,
    pub fill: Fill,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::linalg) struct Tile {
    pub key: Key,
    pub matrix: Matrix,
}

impl Tiles {
    /// Dense storage is shared, not copied.
    pub fn of_matrix(context: &Context, matrix: &Matrix, block: (usize, usize)) -> Result<Self> {
        let (fill, workers) = (Fill::of(matrix), Workers::Of(context));
        let grid = Grid::suiting(matrix.wide_shape(), fill, block);
        let pieces = grid.cut((0, 0), &matrix.by_rows()?);
        let tiles = workers.map(pieces, |(key, piece)| grid.assemble(key, vec![piece]));
        let mut partitions = vec![Vec::new(); grid.partitions(context, fill)];
        for tile in tiles {
            let (tile, count) = (tile?, partitions.len());
            partitions[grid.partition_of(tile.key, count)].push(tile);
        }
        Ok(Self { tiles: context.hold("tiles", partitions), grid, fill })
    }

    pub fn of_rows(rows: &Rows, size: (usize, usize)) -> Self {
        let grid = Grid { shape: rows.shape(), size };
        let cut = move |strip: Strip| grid.cut_strip(&strip);
        Self::assemble(&rows.strips.flat_map(cut), grid, rows.fill)
    }

    pub fn of_entries(entries: &Rdd<MatrixEntry>, grid: Grid, count: u64) -> Self {
        let pieces = entries.map_batches("cut", move |entries| {
            Ok(grid.sort_out(entries.iter().map(|&&entry| entry)))
        });
        Self::assemble(&pieces, grid, Fill::sparse(count))
    }

    /// The sum of all `sources` on `grid`. Their tiles may be repeated, or smaller than their places.
    pub fn sum(sources: &[Self], grid: Grid, fill: Fill) -> Self {
        let cut = |source: &Self| {
            let from = source.grid;
            source.tiles.stream("cut", move |_, tiles| {
                Ok(tiles.flat_map(move |tile| match tile {
                    Ok(tile) => {
                        grid.cut(from.corner(tile.key), &tile.matrix).into_iter().map(Ok).collect()
                    }
                    Err(error) => vec![Err(error)],
                }))
            })
        };
        let pieces = sources.iter().map(cut).reduce(|all, more| all.union(&more));
        Self::assemble(&pieces.expect("there is a source"), grid, fill)
    }

    /// The result is in the order of its keys, across partitions too.
    fn assemble(pieces: &Rdd<(Key, Piece)>, grid: Grid, fill: Fill) -> Self {
        let partitions = grid.partitions(pieces.context(), fill);
        let placed =
            pieces.map(move |(key, piece)| ((grid.partition_of(key, partitions), key), piece));
        let sorted = placed.sort_into_partitions("assemble", partitions);
        let tiles = sorted.stream("assemble", move |_, pieces| {
            let mut pieces = pieces.peekable();
            Ok(std::iter::from_fn(move || {
                Some(pieces.next()?.and_then(|(place, first)| {
                    let is_own =
                        |next: &Result<_>| !matches!(next, Ok((other, _)) if *other != place);
                    let rest =
                        std::iter::from_fn(|| Some(pieces.next_if(is_own)?.map(|next| next.1)));
                    grid.assemble_many(place.1, first, rest)
                }))
            }))
        });
        Self { tiles, grid, fill }
    }

    pub fn context(&self) -> &Context {
        self.tiles.context()
    }

    pub fn shape(&self) -> (u64, u64) {
        self.grid.shape
    }

    /// The same matrix in tiles of another size.
    pub fn retile(&self, size: (usize, usize)) -> Self {
        let grid = Grid { size, ..self.grid };
        if grid.extent((0, 0)) == self.grid.extent((0, 0)) {
            return Self { grid, ..self.clone() };
        }
        Self::sum(std::slice::from_ref(self), grid, self.fill)
    }

    pub fn map(&self, f: impl Fn(Tile) -> Tile + Send + Sync + 'static) -> Self {
        Self { tiles: self.tiles.map(f), ..*self }
    }

    pub fn transpose(&self) -> Self {
        let turn = |Tile { key, matrix }| Tile { key: (key.1, key.0), matrix: matrix.transpose() };
        Self { grid: self.grid.transpose(), ..self.map(turn) }
    }

    /// The tiles cut into blocks of `size`, which divides theirs.
    pub fn blocks(&self, size: (usize, usize)) -> Rdd<Tile> {
        let (tiles, blocks) = (self.grid, Grid { size, ..self.grid });
        let pieces =
            self.tiles.flat_map(move |tile| blocks.cut(tiles.corner(tile.key), &tile.matrix));
        pieces.stream("blocks", move |_, pieces| {
            Ok(pieces
                .map(move |piece| piece.and_then(|(key, piece)| blocks.assemble(key, vec![piece]))))
        })
    }

    /// The values that are not zero.
    pub fn entries(&self) -> Rdd<MatrixEntry> {
        let grid = self.grid;
        self.tiles.flat_map(move |tile| {
            let entries = pieces::entries_at(grid.corner(tile.key), &tile.matrix);
            Vec::from_iter(entries.filter(|entry| entry.value != 0.0))
        })
    }

    pub fn to_rows(&self) -> Result<Rows> {
        let (height, width) = (self.shape().0, check_width(self.shape().1)?);
        // Strips of a tile's height would hold a pointer for each of their empty rows.
        if self.fill.stored() < height {
            return Rows::of_entries(&self.entries(), self.shape(), self.fill.stored());
        }
        let rows = RowBlock::height_for((self.fill.stored() / height.max(1)) as usize);
        let grid = Grid { size: (rows.min(self.grid.size.0), width.max(1)), ..self.grid };
        let strip = move |Tile { key, matrix }| {
            Strip::starting_at(grid.corner(key).0, matrix.row_block(0..matrix.num_rows()))
        };
        let strips = Self::sum(std::slice::from_ref(self), grid, self.fill).tiles.map(strip);
        Ok(Rows { strips: strips.cache(), height, width, fill: self.fill, has_gaps: true })
    }

    pub fn multiply_vector(&self, x: &Vector) -> Result<Vector> {
        check_vector(self.shape(), false, x.size())?;
        let x = x.view().to_dense(x.size());
        sum_shares(&self.tiles, self.fill, self.shape().0, |sum, Tile { key, matrix }| {
            let ((row, col), (rows, cols)) = (self.grid.corner(*key), matrix.shape());
            let (x, sum) = (&x[col as usize..][..cols], &mut sum[row as usize..][..rows]);
            matrix.add_times_vector(VectorView::Dense(x), sum, Workers::Of(self.context()));
        })
    }

    pub fn to_array(&self) -> Result<Array2<f64>> {
        let mut array = zeros(self.shape().0, self.shape().1)?;
        let tiles = self.tiles.collect()?.into_iter().map(|tile| (tile.key, tile.matrix));
        let mut tiles = HashMap::from_iter(tiles);
        let mut bands = Vec::from_iter(array.axis_chunks_iter_mut(Axis(0), self.grid.size.0));
        let places = bands.iter_mut().zip(0..).flat_map(|(band, i)| {
            band.axis_chunks_iter_mut(Axis(1), self.grid.size.1)
                .zip(0..)
                .map(move |(place, j)| ((i, j), place))
        });
        let filled = places.filter_map(|(key, place)| Some((tiles.remove(&key)?, place)));
        Workers::Of(self.context()).map(filled, |(matrix, place)| matrix.write_to(place));
        Ok(array)
    }

    pub fn to_matrix(&self) -> Result<Matrix> {
        if self.fill.suits_array(self.shape()) {
            return self.to_array().map(Matrix::from);
        }
        let grid = self.grid;
        let piece = move |Tile { key, matrix }| {
            let (row, col) = grid.corner(key);
            Piece::Part { corner: (row as usize, col as usize), matrix }
        };
        gather_sparse(&self.tiles.map(piece), grid.shape)
    }
}
