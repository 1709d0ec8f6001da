//! Trees that vote together.

use std::ops::Range;

use super::tree::{Cursor, Input, Inputs, NodeView, Tile, Tree};
use crate::linalg::VectorView;
use crate::ml::data::Features;

#[derive(Clone)]
pub(in crate::ml) struct Ensemble {
    trees: Vec<Tree>,
    inputs: Inputs,
    /// The number of classes, or 1 for regression.
    outputs: usize,
    tile_rows: usize,
}

impl Ensemble {
    /// The trees' feature `f` is `inputs[f]`. Inputs that no tree uses are dropped.
    pub fn new(mut trees: Vec<Tree>, inputs: Vec<Input>, outputs: usize) -> Self {
        let mut is_used = vec![false; inputs.len()];
        for tree in &trees {
            tree.features().for_each(|feature| is_used[feature as usize] = true);
            if is_used.iter().all(|&used| used) {
                break;
            }
        }
        let mut used = Vec::new();
        let number = |(input, is_used)| {
            used.extend(Some(input).filter(|_| is_used));
            (used.len() as u32).saturating_sub(1)
        };
        let numbers: Vec<u32> = inputs.into_iter().zip(is_used).map(number).collect();
        if used.len() < numbers.len() {
            trees.iter_mut().for_each(|tree| tree.renumber(&numbers));
        }

        // A tile should stay in the L1 or L2 cache, and be tall enough to repay fetching each tree.
        let tile_bytes: usize = std::env::var("TILE").map_or(128, |v| v.parse().unwrap()) << 10;
        let tile_rows = (tile_bytes / (8 * (used.len() + 1))).clamp(16, 4096).next_multiple_of(8);
        Self { trees, inputs: Inputs::new(used), outputs, tile_rows }
    }

    /// The same trees, reading column `column(c)` wherever they read column `c`.
    pub(super) fn with_columns(self, column: impl Fn(u32) -> u32) -> Self {
        let moved = |input: &Input| Input { column: column(input.column), ..*input };
        Self { inputs: Inputs::new(self.inputs.list.iter().map(moved).collect()), ..self }
    }

    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    pub fn inputs(&self) -> &[Input] {
        &self.inputs.list
    }

    /// The mean of the trees' leaves for one row.
    pub(super) fn predict_one(&self, row: VectorView<'_>) -> Vec<f64> {
        let mut sums = vec![0.0; self.outputs];
        for tree in &self.trees {
            add_leaf(&mut sums, tree.leaf_of(self.inputs(), |column| row.get(column as usize)));
        }
        average(&mut sums, self.trees.len());
        sums
    }

    /// The mean of the trees' leaves for each row, `outputs` numbers a row.
    pub(super) fn predict(&self, features: &Features, height: usize) -> Vec<f64> {
        let all = |_, rows: Range<usize>, cursors: &mut Vec<Cursor>| {
            cursors.extend((0..rows.len() as u32).map(Cursor::at_root));
        };
        let mut sums = self.sum_leaves(features, height, all, |_| {});
        sums.chunks_exact_mut(self.outputs).for_each(|sums| average(sums, self.trees.len()));
        sums
    }

    /// Like [`predict`](Self::predict), but `choose(tree, rows, cursors)` says which of `rows` a
    /// tree votes on, counting from their first. Calls `emit` for each row that got a vote.
    pub(super) fn predict_chosen(
        &self,
        features: &Features,
        height: usize,
        choose: impl Fn(usize, Range<usize>, &mut Vec<Cursor>),
        mut emit: impl FnMut(usize, &[f64]),
    ) {
        let mut votes = vec![0; height];
        let mut sums = self.sum_leaves(features, height, choose, |row| votes[row] += 1);
        for (row, sums) in sums.chunks_exact_mut(self.outputs).enumerate() {
            if votes[row] > 0 {
                average(sums, votes[row]);
                emit(row, sums);
            }
        }
    }

    /// Leaves are added in the order of the trees, so a row's sum does not depend on its company.
    fn sum_leaves(
        &self,
        features: &Features,
        height: usize,
        choose: impl Fn(usize, Range<usize>, &mut Vec<Cursor>),
        mut count_vote: impl FnMut(usize),
    ) -> Vec<f64> {
        let outputs = self.outputs;
        let mut sums = vec![0.0; height * outputs];
        let tile_rows = height.div_ceil(height.div_ceil(self.tile_rows).max(1)).max(1);
        let mut tile = Tile::new(&self.inputs, tile_rows);
        let (mut cursors, mut scratch) = (Vec::new(), Vec::new());
        for (first, sums) in (0..).step_by(tile_rows).zip(sums.chunks_mut(tile_rows * outputs)) {
            let rows = first..height.min(first + tile_rows);
            tile.load(features, rows.clone());
            for (index, tree) in self.trees.iter().enumerate() {
                choose(index, rows.clone(), &mut cursors);
                tree.route(&tile, &mut cursors, &mut scratch, |row, leaf| {
                    add_leaf(&mut sums[row * outputs..], leaf);
                    count_vote(first + row);
                });
            }
        }
        sums
    }
}

#[inline(always)]
fn add_leaf(sums: &mut [f64], leaf: NodeView<'_>) {
    match leaf {
        NodeView::Value(value) => sums[0] += value,
        NodeView::Shares(shares) => {
            shares.iter().for_each(|s| sums[usize::from(s.class)] += s.share)
        }
        NodeView::Split { .. } => unreachable!("rows stop at leaves"),
    }
}

fn average(sums: &mut [f64], votes: usize) {
    let votes = votes as f64;
    match sums {
        // With two classes, leaves hold only the second's probability.
        [first, second] => (*first, *second) = ((votes - *first) / votes, *first / votes),
        _ => sums.iter_mut().for_each(|sum| *sum /= votes),
    }
}
