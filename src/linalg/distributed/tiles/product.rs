//! The product of two grids of tiles.
//!
//! C(i, j) is the sum over k of A(i, k) · B(k, j). Each task owns some (i, j), and if those are
//! few, a stretch of k. The keys of both sides show which tasks have a use for each tile, and only
//! those are sent it, as a handle on the one stored copy. A task gets its tiles in the order of k,
//! so it holds only its sums and the tiles of one k.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::grid::FEW_ROW_VALUES;
use super::{Grid, Key, Tile, Tiles};
use crate::Result;
use crate::engine::Items;
use crate::linalg::Matrix;
use crate::linalg::distributed::{BlockMatrix, Fill};
use crate::linalg::workers::Workers;

/// The most values that a tile of the right side should have.
const MOST_VALUES: f64 = (8 << 20) as f64;
/// The most tasks along each side of the product.
const MOST_TASKS: u64 = 256;
/// With fewer tasks than this, the sums over k are split, into stretches of at least `LEAST_TERMS`.
const FEW_TASKS: u64 = 64;
const LEAST_TERMS: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Side {
    Left,
    Right,
}

/// A tile's k, its side, and its i or j.
type Role = (u64, Side, u64);

/// How many tasks there are along i, j and k.
#[derive(Clone, Copy)]
struct Plan {
    down: u64,
    across: u64,
    splits: u64,
    terms: u64,
}

impl Tiles {
    /// `block` is the size of the product's blocks.
    pub fn multiply(&self, right: &Self, block: (usize, usize)) -> Self {
        let shape = (self.shape().0, right.shape().1);
        let is_dense = self.fill.is_dense() || right.fill.is_dense();
        let (size, inner) = self.sizes_for(right, block, is_dense);
        let (left, right) = (self.retile((size.0, inner)), right.retile((inner, size.1)));

        let (grid, cells) = (Grid { shape, size }, shape.0.saturating_mul(shape.1));
        let terms =
            left.fill.stored() as f64 * right.fill.stored() as f64 / left.shape().1.max(1) as f64;
        let count = cells.min(terms.ceil() as u64);
        let fill = if is_dense { Fill::dense(count) } else { Fill::sparse(count) };

        let plan = Plan::new(&left, &right);
        let lefts = left.tiles.map(|tile| ((tile.key.1, Side::Left, tile.key.0), tile.matrix));
        let rights = right.tiles.map(|tile| ((tile.key.0, Side::Right, tile.key.1), tile.matrix));
        let route = move |roles: &[Role]| plan.destinations(roles);
        let operands = lefts.union(&rights).deliver("multiply", plan.tasks(), |tile| tile.0, route);
        let context = self.context().clone();
        let tiles = operands.stream("multiply", move |_, operands| {
            let sums = sum_products(operands, Workers::Of(&context))?;
            Ok(sums.into_iter().map(|(key, matrix)| Ok(Tile { key, matrix })))
        });
        let product = Self { tiles, grid, fill };
        if plan.splits > 1 { Self::sum(&[product], grid, fill) } else { product }
    }

    /// The size of the product's tiles, and the side that the operands' tiles share.
    fn sizes_for(
        &self,
        right: &Self,
        block: (usize, usize),
        is_dense: bool,
    ) -> ((usize, usize), usize) {
        let suiting = |tiles: &Self, block| Grid::suiting(tiles.shape(), tiles.fill, block);
        let left_block = if self.fill.is_dense() { self.grid.size.1 } else { BlockMatrix::SIDE };
        let (a, b) = (suiting(self, (block.0, left_block)), suiting(right, (1, block.1)));
        let size = if is_dense { block } else { (a.size.0, b.size.1) };
        let per_row = b.density(right.fill) * size.1.min(b.shape.1 as usize) as f64;
        // A right tile has a pointer for each of its rows, however few of them hold a value.
        let mut inner = if per_row > FEW_ROW_VALUES { a.size.1 } else { left_block };
        while inner > left_block
            && per_row.max(1.0) * inner.min(b.shape.0 as usize) as f64 > MOST_VALUES
        {
            inner /= 2;
        }
        (size, inner)
    }
}

impl Plan {
    fn new(left: &Tiles, right: &Tiles) -> Self {
        // However vast a sparse matrix, it cannot use more tasks than it has thousands of values.
        let along =
            |tiles: u64, side: &Tiles| tiles.min(side.fill.stored() >> 10).clamp(1, MOST_TASKS);
        let (down, across) =
            (along(left.grid.counts().0, left), along(right.grid.counts().1, right));
        let terms = left.grid.counts().1.max(1);
        let splits = along((FEW_TASKS / (down * across)).min(terms / LEAST_TERMS), left);
        Self { down, across, splits, terms }
    }

    fn tasks(self) -> usize {
        (self.down * self.across * self.splits) as usize
    }

    fn destinations(self, roles: &[Role]) -> Vec<Vec<usize>> {
        let for_one_k = |roles: &[Role]| {
            let split = roles[0].0 / self.terms.div_ceil(self.splits);
            let task = |i: u64, j: u64| ((i * self.across + j) * self.splits + split) as usize;
            let (lefts, rights) =
                roles.split_at(roles.partition_point(|role| role.1 == Side::Left));
            let rows = BTreeSet::from_iter(lefts.iter().map(|role| role.2 % self.down));
            let cols = BTreeSet::from_iter(rights.iter().map(|role| role.2 % self.across));
            let of_left = |role: &Role| cols.iter().map(|&j| task(role.2 % self.down, j)).collect();
            let of_right =
                |role: &Role| rows.iter().map(|&i| task(i, role.2 % self.across)).collect();
            Vec::from_iter(lefts.iter().map(of_left).chain(rights.iter().map(of_right)))
        };
        roles.chunk_by(|a, b| a.0 == b.0).flat_map(for_one_k).collect()
    }
}

/// Multiplies each right tile by the left ones of its k, which come just before it.
fn sum_products(
    operands: Items<(Role, Matrix)>,
    workers: Workers<'_>,
) -> Result<BTreeMap<Key, Matrix>> {
    let (mut sums, mut lefts) = (BTreeMap::new(), Vec::<(Role, Matrix)>::new());
    for operand in operands {
        let (role @ (k, side, j), matrix) = operand?;
        lefts.retain(|((of, ..), _)| *of == k);
        if side == Side::Left {
            lefts.push((role, matrix));
            continue;
        }
        for ((_, _, i), left) in &lefts {
            match sums.entry((*i, j)) {
                Entry::Vacant(place) => drop(place.insert(left.times(&matrix, workers)?)),
                Entry::Occupied(sum) => sum.into_mut().add_product(left, &matrix, workers)?,
            }
        }
    }
    Ok(sums)
}
