//! Trees that predict together.

use std::ops::Range;

use rayon::prelude::*;

use super::grow::Bag;
use super::link::ScoreLink;
use super::tree::{Cursor, Input, Inputs, NodeView, PANEL, Tile, Tree, Walk};
use crate::linalg::VectorView;
use crate::ml::data::{Features, UnseenCounts};
use crate::ml::predictor::Scorer;
use crate::{Context, Result};

/// A tile should stay in the L2 cache, and be tall enough to repay fetching each tree.
const TILE_BYTES: usize = 256 << 10;
/// The fewest rows that are worth handing to another thread.
const MIN_SHARE: usize = 256;

/// How a row's leaves become its outputs.
#[derive(Clone)]
pub(in crate::ml) enum Total {
    /// A forest's.
    Mean,
    /// A boosted model's. The trees take turns to add to the scores, which start from `base`.
    Sum { base: Vec<f64>, link: ScoreLink },
}

impl Total {
    pub fn trees_per_round(&self) -> usize {
        match self {
            Self::Mean => 1,
            Self::Sum { base, .. } => base.len(),
        }
    }
}

#[derive(Clone)]
pub(in crate::ml) struct Ensemble {
    trees: Vec<Tree>,
    inputs: Inputs,
    /// The number of classes, or 1 for regression.
    outputs: usize,
    total: Total,
    tile_rows: usize,
}

impl Ensemble {
    /// The trees' feature `f` is `inputs[f]`. Inputs that no tree uses are dropped.
    pub fn new(mut trees: Vec<Tree>, inputs: Vec<Input>, outputs: usize, total: Total) -> Self {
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

        // Wide rows may take more, up to a point, since a short tile leaves the processor idle.
        let rows_in = |bytes: usize| bytes / (size_of::<u64>() * (used.len() + 1));
        let tile_rows = rows_in(TILE_BYTES).max(rows_in(16 * TILE_BYTES).clamp(PANEL, 128));
        Self { trees, inputs: Inputs::new(used), outputs, total, tile_rows }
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

    pub fn total(&self) -> &Total {
        &self.total
    }

    /// The outputs of `height` rows, row by row.
    ///
    /// A small file is one block, yet a large forest may take long over it. So the rows are shared
    /// out here too; a row's sum does not depend on its company.
    pub(super) fn predict(
        &self,
        context: &Context,
        features: &Features,
        height: usize,
    ) -> Vec<f64> {
        let mut sums = vec![0.0; height * self.outputs];
        let share = height.div_ceil(context.threads()).max(MIN_SHARE).next_multiple_of(PANEL);
        let predict = |(index, sums): (usize, &mut [f64])| {
            let rows = index * share..index * share + sums.len() / self.outputs;
            self.for_each_tile(features, rows, sums, |tile, rows, walk, sums| {
                sums.chunks_exact_mut(self.outputs).for_each(|sums| self.start(sums));
                for (tree, place) in self.trees.iter().zip(self.places()) {
                    let sums = &mut sums[place..];
                    tree.route_all(tile, rows.len(), walk, |row, leaf| {
                        add_leaf(&mut sums[row * self.outputs..], leaf)
                    });
                }
                sums.chunks_exact_mut(self.outputs).for_each(|sums| self.finish(sums));
            });
        };
        if height <= share {
            predict((0, &mut sums));
        } else {
            context.install(|| {
                sums.par_chunks_mut(share * self.outputs).enumerate().for_each(predict)
            });
        }
        sums
    }

    /// Where each tree's leaves are added among a row's sums.
    fn places(&self) -> impl Iterator<Item = usize> {
        (0..self.total.trees_per_round()).cycle()
    }

    #[inline(always)]
    fn start(&self, sums: &mut [f64]) {
        if let Total::Sum { base, .. } = &self.total {
            sums.iter_mut().zip(base).for_each(|(sum, &score)| *sum = score);
        }
    }

    #[inline(always)]
    fn finish(&self, sums: &mut [f64]) {
        match self.total {
            Total::Mean => average(sums, self.trees.len()),
            Total::Sum { link, .. } => link.invert(sums),
        }
    }

    /// Predicts each row by the trees whose bags lack it, and calls `emit` if there are any.
    /// The rows of `features` are `rows` of the training set.
    pub(super) fn predict_out_of_bag(
        &self,
        features: &Features,
        rows: Range<u32>,
        bags: &[Bag],
        mut emit: impl FnMut(usize, &[f64]),
    ) {
        let mut sums = vec![0.0; rows.len() * self.outputs];
        self.for_each_tile(features, 0..rows.len(), &mut sums, |tile, within, walk, sums| {
            let (first, end) = (rows.start + within.start as u32, rows.start + within.end as u32);
            let mut votes = vec![0; within.len()];
            for (tree, bag) in self.trees.iter().zip(bags) {
                bag.select(
                    first..end,
                    false,
                    |row, _| Cursor::at_root(tile, row - first),
                    &mut walk.chosen,
                );
                tree.route_chosen(tile, walk, |row, leaf| {
                    add_leaf(&mut sums[row * self.outputs..], leaf);
                    votes[row] += 1;
                });
            }
            for ((row, sums), votes) in
                (first..).zip(sums.chunks_exact_mut(self.outputs)).zip(votes)
            {
                if votes > 0 {
                    average(sums, votes);
                    emit(row as usize, sums);
                }
            }
        });
    }

    /// Loads `rows` a tile at a time, and calls `visit` with the tile, its rows and their `sums`.
    fn for_each_tile(
        &self,
        features: &Features,
        rows: Range<usize>,
        sums: &mut [f64],
        mut visit: impl FnMut(&Tile<'_>, Range<usize>, &mut Walk, &mut [f64]),
    ) {
        let tiles = rows.len().div_ceil(self.tile_rows).max(1);
        let height = rows.len().div_ceil(tiles).max(1).next_multiple_of(PANEL);
        let (mut tile, mut walk) = (Tile::new(&self.inputs, height), Walk::default());
        for (first, sums) in
            rows.clone().step_by(height).zip(sums.chunks_mut(height * self.outputs))
        {
            let rows = first..rows.end.min(first + height);
            tile.load(features, rows.clone());
            visit(&tile, rows, &mut walk, sums);
        }
    }
}

impl Scorer for Ensemble {
    fn score(
        &self,
        context: &Context,
        features: &Features,
        height: usize,
        _: &mut UnseenCounts,
    ) -> Result<Vec<f64>> {
        Ok(self.predict(context, features, height))
    }

    fn score_one(&self, row: VectorView<'_>, sums: &mut [f64]) -> Result<()> {
        sums.fill(0.0);
        self.start(sums);
        let mut places = self.places();
        let arrive = |leaf: NodeView<'_>| add_leaf(&mut sums[places.next().unwrap_or(0)..], leaf);
        Tree::route_one(&self.trees, self.inputs(), row, arrive);
        self.finish(sums);
        Ok(())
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
