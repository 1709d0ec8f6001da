//! A matrix of blocks on a grid.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::lazy::Lazy;
use super::tiles::{Grid, scan_blocks};
use super::{CoordinateMatrix, IndexedRowMatrix, RowMatrix, Rows, Tile, Tiles};
use crate::engine::{StorageLevel, check_count};
use crate::linalg::shape::{check_vector, mismatch};
use crate::linalg::{MAX_SIZE, Matrix, Vector};
use crate::{Context, Rdd, Result};

/// One block of a [`BlockMatrix`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatrixBlock {
    /// Its row in the grid of blocks, from 0.
    pub row: u64,
    /// Its column in the grid of blocks, from 0.
    pub col: u64,
    /// Its values.
    pub matrix: Matrix,
}

impl MatrixBlock {
    /// The block at a row and column of the grid.
    pub fn new(row: u64, col: u64, matrix: impl Into<Matrix>) -> Self {
        Self { row, col, matrix: matrix.into() }
    }
}

/// A matrix that is large in both directions, in dense or sparse blocks. It is the one to add to
/// and multiply by another distributed matrix.
///
/// Blocks at the bottom and the right are cut to fit. Missing blocks are zeros, and blocks in one
/// place add. Results are lazy: [`cache`](Self::cache) one that is used more than once.
///
/// ```
/// use firesteel::prelude::*;
/// use ndarray::array;
///
/// let ctx = Context::new()?;
/// let a = BlockMatrix::from_array(&ctx, array![[1.0, 2.0], [3.0, 4.0]]);
/// let symmetric = a.transpose().multiply(&a)?;
/// assert_eq!(symmetric.to_array()?, array![[10.0, 14.0], [14.0, 20.0]]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct BlockMatrix {
    tiles: Lazy<Tiles>,
    block: (usize, usize),
}

impl BlockMatrix {
    /// The default number of rows and of columns in a block.
    pub(super) const SIDE: usize = 1024;

    /// A matrix of `blocks`, which ends where the furthest of them does. A block of another size
    /// than the given one is an error, except for smaller ones at the bottom and the right.
    pub fn new(blocks: &Rdd<MatrixBlock>, rows_per_block: usize, cols_per_block: usize) -> Self {
        let (blocks, block) = (blocks.cache(), (rows_per_block, cols_per_block));
        Self::lazy(block, move || scan_blocks(&blocks, block, None))
    }

    /// Like [`new`](Self::new), with a declared shape. A block outside it is an error.
    pub fn with_shape(
        blocks: &Rdd<MatrixBlock>,
        block_size: (usize, usize),
        shape: (u64, u64),
    ) -> Self {
        let blocks = blocks.cache();
        Self::lazy(block_size, move || scan_blocks(&blocks, block_size, Some(shape)))
    }

    /// An array or a local [`Matrix`] in blocks of 1024 × 1024. Dense storage is not copied.
    pub fn from_array(context: &Context, array: impl Into<Matrix>) -> Self {
        Self::from_array_with(context, array, Self::SIDE, Self::SIDE)
    }

    /// Like [`from_array`](Self::from_array), in blocks of the given size.
    pub fn from_array_with(
        context: &Context,
        array: impl Into<Matrix>,
        rows_per_block: usize,
        cols_per_block: usize,
    ) -> Self {
        let (context, matrix, block) =
            (context.clone(), array.into(), (rows_per_block, cols_per_block));
        Self::lazy(block, move || Tiles::of_matrix(&context, &matrix, block))
    }

    pub(super) fn of_rows(rows: &Lazy<Rows>, block: (usize, usize)) -> Self {
        let rows = rows.clone();
        Self::lazy(block, move || {
            let rows = rows.get()?;
            Ok(Tiles::of_rows(rows, Grid::suiting(rows.shape(), rows.fill, block).size))
        })
    }

    /// `make` runs only if the size of the blocks is valid.
    pub(super) fn lazy(
        block: (usize, usize),
        make: impl Fn() -> Result<Tiles> + Send + Sync + 'static,
    ) -> Self {
        Self { tiles: Lazy::new(move || check_block(block).and_then(|()| make())), block }
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> Result<(u64, u64)> {
        Ok(self.tiles.get()?.shape())
    }

    /// The number of rows.
    pub fn num_rows(&self) -> Result<u64> {
        Ok(self.shape()?.0)
    }

    /// The number of columns.
    pub fn num_cols(&self) -> Result<u64> {
        Ok(self.shape()?.1)
    }

    /// The rows of a whole block.
    pub fn rows_per_block(&self) -> usize {
        self.block.0
    }

    /// The columns of a whole block.
    pub fn cols_per_block(&self) -> usize {
        self.block.1
    }

    /// The number of blocks down the matrix, missing ones included.
    pub fn num_row_blocks(&self) -> Result<u64> {
        Ok(self.num_rows()?.div_ceil(self.block.0 as u64))
    }

    /// The number of blocks across the matrix, missing ones included.
    pub fn num_col_blocks(&self) -> Result<u64> {
        Ok(self.num_cols()?.div_ceil(self.block.1 as u64))
    }

    /// The blocks that store any value, each place once.
    pub fn blocks(&self) -> Result<Rdd<MatrixBlock>> {
        let blocks = self.tiles.get()?.blocks(self.block);
        Ok(blocks.map(|Tile { key, matrix }| MatrixBlock::new(key.0, key.1, matrix)))
    }

    /// Checks now that the blocks fit the grid and the shape, as any other method would.
    pub fn validate(&self) -> Result<()> {
        self.tiles.get().map(drop)
    }

    /// The same matrix, kept in memory once it has been computed. See [`Rdd::cache`].
    pub fn cache(&self) -> Self {
        self.persist(StorageLevel::Memory)
    }

    /// The same matrix, kept as `level` says once it has been computed. See [`Rdd::persist`].
    pub fn persist(&self, level: StorageLevel) -> Self {
        let keep = move |all: &Tiles| Ok(Tiles { tiles: all.tiles.persist(level), ..*all });
        Self { tiles: self.tiles.then(keep), ..*self }
    }

    /// The transpose. No data moves or is copied.
    pub fn transpose(&self) -> Self {
        Self {
            tiles: self.tiles.then(|tiles| Ok(tiles.transpose())),
            block: (self.block.1, self.block.0),
        }
    }

    /// The sum, in this matrix's blocks, whatever the size of the other's.
    pub fn add(&self, other: &Self) -> Result<Self> {
        self.plus("add", other.tiles.get()?.clone())
    }

    /// The difference, in this matrix's blocks, whatever the size of the other's.
    pub fn subtract(&self, other: &Self) -> Result<Self> {
        self.plus("subtract", other.tiles.get()?.map(|tile| Tile { matrix: -tile.matrix, ..tile }))
    }

    fn plus(&self, operation: &str, other: Tiles) -> Result<Self> {
        let own = self.tiles.get()?.clone();
        if own.shape() != other.shape() {
            return Err(mismatch(operation, own.shape(), other.shape()));
        }
        let fill = own.fill.plus(other.fill).at_most(own.shape());
        let grid = Grid::suiting(own.shape(), fill, self.block);
        Ok(Self { tiles: Lazy::ready(Tiles::sum(&[own, other], grid, fill)), ..*self })
    }

    /// The product, in blocks as high as this matrix's and as wide as the other's. They are sparse
    /// where both sides are. A block is sent only to the tasks that have a partner for it.
    pub fn multiply(&self, right: &Self) -> Result<Self> {
        let (a, b, block) = (self.tiles.get()?, right.tiles.get()?, (self.block.0, right.block.1));
        if a.shape().1 != b.shape().0 {
            return Err(mismatch("multiply", a.shape(), b.shape()));
        }
        Ok(Self { tiles: Lazy::ready(a.multiply(b, block)), block })
    }

    /// A·x
    pub fn multiply_vector(&self, x: &Vector) -> Result<Vector> {
        self.tiles.get()?.multiply_vector(x)
    }

    /// Aᵀ·y
    pub fn transpose_multiply_vector(&self, y: &Vector) -> Result<Vector> {
        check_vector(self.shape()?, true, y.size())?;
        self.transpose().multiply_vector(y)
    }

    /// All values in this process, unless they are too many to hold.
    pub fn to_array(&self) -> Result<Array2<f64>> {
        self.tiles.get()?.to_array()
    }

    /// Like [`to_array`](Self::to_array), but a sparse matrix stays sparse.
    pub fn to_matrix(&self) -> Result<Matrix> {
        self.tiles.get()?.to_matrix()
    }

    /// The values that are not zero, as entries.
    pub fn to_coordinate_matrix(&self) -> CoordinateMatrix {
        CoordinateMatrix::of_tiles(&self.tiles)
    }

    /// The same matrix by rows, after a shuffle.
    pub fn to_row_matrix(&self) -> RowMatrix {
        RowMatrix(self.tiles.then(Tiles::to_rows))
    }

    /// The same matrix by rows with their indices, after a shuffle.
    pub fn to_indexed_row_matrix(&self) -> IndexedRowMatrix {
        self.to_row_matrix().to_indexed_row_matrix()
    }
}

fn check_block((rows, cols): (usize, usize)) -> Result<()> {
    check_count("rows_per_block", rows, MAX_SIZE)?;
    check_count("cols_per_block", cols, MAX_SIZE).map(drop)
}
