//! Matrices that are spread over partitions.
//!
//! Four public types stand on three layouts: `rows` (strips of rows, in order), `tiles` (a grid)
//! and a plain collection of entries. Each public type holds a `lazy` layout, which is worked out
//! by one scan of the source when its shape is first needed. In a layout, every position has at
//! most one value, so duplicates and ragged rows are dealt with once, at the door.

mod block;
mod coordinate;
mod indexed;
mod lazy;
mod row;
mod rows;
mod tiles;

use serde::{Deserialize, Serialize};

pub use block::{BlockMatrix, MatrixBlock};
pub use coordinate::{CoordinateMatrix, MatrixEntry};
pub use indexed::{IndexedRow, IndexedRowMatrix};
pub use row::RowMatrix;

pub(super) use rows::{Rows, Strip};
pub(super) use tiles::{Tile, Tiles};

use super::kernel::dense::sum_of;
use super::{Matrix, Vector};
use crate::engine::{Data, check_fits};
use crate::{Rdd, Result};

/// About how many values a matrix stores in dense and in sparse blocks. It guides the choice of
/// sizes and methods, so an estimate will do.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fill {
    pub dense: u64,
    pub sparse: u64,
}

impl Fill {
    pub fn dense(count: u64) -> Self {
        Self { dense: count, sparse: 0 }
    }

    pub fn sparse(count: u64) -> Self {
        Self { dense: 0, sparse: count }
    }

    pub fn of(matrix: &Matrix) -> Self {
        let count = matrix.num_actives() as u64;
        if matrix.is_sparse() { Self::sparse(count) } else { Self::dense(count) }
    }

    pub fn plus(self, other: Self) -> Self {
        let dense = self.dense.saturating_add(other.dense);
        Self { dense, sparse: self.sparse.saturating_add(other.sparse) }
    }

    /// No more than a matrix of `shape` has room for.
    pub fn at_most(self, (rows, cols): (u64, u64)) -> Self {
        let dense = self.dense.min(rows.saturating_mul(cols));
        Self { dense, sparse: self.sparse.min(rows.saturating_mul(cols) - dense) }
    }

    pub fn stored(self) -> u64 {
        self.dense.saturating_add(self.sparse)
    }

    pub fn is_dense(self) -> bool {
        self.dense > self.sparse
    }

    /// Whether a matrix of `shape` that holds this is better gathered as a dense one.
    pub fn suits_array(self, (rows, cols): (u64, u64)) -> bool {
        self.is_dense() && is_worth_dense(self.stored(), rows.saturating_mul(cols))
    }

    /// How many partial results of `len` values a pass over the matrix should make: few enough that
    /// making and merging them costs less than the pass, and that they fit in memory together.
    pub fn groups(self, len: u64) -> usize {
        const MOST_VALUES: u64 = 32 << 20;
        let worthwhile = (self.stored() / 2).min(MOST_VALUES) / len.max(1);
        1 << worthwhile.clamp(2, 64).ilog2()
    }
}

/// Spark's rule for blocks that are made of rows.
fn is_worth_dense(stored: u64, cells: u64) -> bool {
    stored >= cells.div_ceil(10)
}

/// A vector of `size`, to which each of the `parts` of a matrix adds its share.
fn sum_shares<T: Data>(
    parts: &Rdd<T>,
    fill: Fill,
    size: u64,
    add: impl Fn(&mut [f64], &T) + Sync,
) -> Result<Vector> {
    let groups = fill.groups(size).min(parts.num_partitions()).max(1);
    let bytes = groups as u128 * u128::from(size) * 8;
    check_fits(format_args!("a dense vector of size {size}"), bytes)?;
    let add = |sum: &mut Vec<f64>, part: &T| {
        add(sum, part);
        Ok(())
    };
    let start = || crate::cpu::zeros(size as usize);
    parts.fold_in_groups("multiply_vector", groups, start, add, sum_of).map(Vector::from)
}
