//! Sets up each tree, gives its leaves their values, and adds them to the scores.

use rayon::prelude::*;

use super::band::Band;
use super::grower::{Branch, Grower, Leaf};
use super::packed::{Tile, WORDS};
use super::rows::Rows;
use super::search::{Choice, Draw, Searcher};
use super::{Spares, Workspace, minus};
use crate::Result;
use crate::engine::random::Key;
use crate::ml::trees::binning::Binned;
use crate::ml::trees::grow::Limits;
use crate::ml::trees::tree::{NodeView, Tree, TreeBuilder};

/// How many rows of scores one task updates.
const SCORE_ROWS: usize = 16 << 10;

/// How large a tree may grow, and how its leaves are held back.
#[derive(Clone, Copy)]
pub(in crate::ml::trees) struct Shape {
    pub limits: Limits,
    pub max_leaves: usize,
    pub features_per_tree: usize,
    pub l2: f64,
    /// The least sum of hessians in a leaf.
    pub min_hessian: f64,
}

pub(in crate::ml::trees) struct Fitted {
    pub tree: Tree,
    /// The feature of each split, and the fall in the loss that it was expected to bring.
    pub gains: Vec<(u32, f64)>,
}

/// What all trees of a model share.
pub(in crate::ml::trees) struct Nursery<'a> {
    pub(super) data: &'a Binned,
    pub(super) shape: Shape,
    pub(super) bands: Vec<Band<'a>>,
    pub(super) tiles: Spares<Tile>,
    pub(super) searchers: Spares<Searcher>,
}

impl<'a> Nursery<'a> {
    pub fn new(data: &'a Binned, shape: Shape) -> Self {
        let (tiles, searchers) = Default::default();
        Self { data, shape, bands: Band::all(data, shape.limits.min_leaf), tiles, searchers }
    }

    /// Whether features with these numbers of `bins` fill more than one band. Every node counts every
    /// feature, so sparse storage pays in much narrower data than in a forest.
    pub fn is_wide(bins: &[usize]) -> bool {
        let bits = bins.iter().map(|bins| (bins - 1).next_power_of_two().ilog2() as usize);
        bits.sum::<usize>() > 64 * WORDS
    }

    /// Fits a tree to the workspace's derivatives, on about `threads` threads, and adds its leaves
    /// to `scores`.
    ///
    /// It learns from the first of the two `lists`, which hold all rows between them. A leaf's value
    /// is `value(its Newton step, the rows that it learnt from, scores)`.
    pub fn grow(
        &self,
        Workspace { derivatives, rows, spare }: &mut Workspace,
        lists: [&[u32]; 2],
        (key, threads): (Key, usize),
        scores: &mut [f64],
        value: impl Fn(f64, &[u32], &[f64]) -> f64 + Sync,
    ) -> Result<Fitted> {
        rows.clear();
        lists.iter().for_each(|list| rows.extend_from_slice(list));
        spare.resize(rows.len(), 0);
        let unused = lists[1].iter().map(|&row| derivatives.cells[row as usize]);
        let total = unused.fold(derivatives.total, minus);
        let root = Leaf::new(Rows { rows, spare }.split_at(lists[0].len()), total, 0, key.child(0));

        let all = 0..self.data.features.len() as u32;
        let draw = Draw::new(key.child(1), self.shape.features_per_tree, all.clone());
        let features = all.filter(|&feature| draw.has(feature)).collect();
        let grower = Grower { nursery: self, derivatives, draw, features };
        let (splits, leaves) = grower.grow(root, threads);

        let value = |(_, leaf): &(usize, Leaf<'_>)| {
            value(derivatives.step(leaf.total, &self.shape), leaf.lists[0].rows, scores)
        };
        let values: Vec<_> = leaves.par_iter().map(value).collect();
        add_to_scores(&leaves, &values, scores);
        let gain = |split: &Branch| {
            (split.choice.split.feature, derivatives.fall_in_loss(split.choice.split.gain))
        };
        let values = leaves.iter().map(|&(node, _)| node).zip(values);
        Ok(Fitted { tree: self.build(&splits, values)?, gains: splits.iter().map(gain).collect() })
    }

    fn build(&self, splits: &[Branch], values: impl Iterator<Item = (usize, f64)>) -> Result<Tree> {
        // For each node, its value or else its place among the splits.
        let mut nodes = vec![Err(0); 2 * splits.len() + 1];
        values.for_each(|(node, value)| nodes[node] = Ok(value));
        splits.iter().enumerate().for_each(|(place, split)| nodes[split.node] = Err(place));
        let (mut builder, mut pending, mut codes) = (TreeBuilder::new(), vec![0], Vec::new());
        while let Some(node) = pending.pop() {
            builder.push(match nodes[node] {
                Ok(value) => NodeView::Value(value),
                Err(place) => {
                    let Choice { split, right_bins, .. } = &splits[place].choice;
                    pending.extend([2 * place + 2, 2 * place + 1]);
                    split.node(&self.data.features[split.feature as usize], right_bins, &mut codes)
                }
            });
        }
        builder.finish()
    }
}

/// Each task takes a stretch of the scores, and finds its rows in every leaf.
fn add_to_scores(leaves: &[(usize, Leaf<'_>)], values: &[f64], scores: &mut [f64]) {
    let stretch = SCORE_ROWS.max(64 * leaves.len());
    scores.par_chunks_mut(stretch).enumerate().for_each(|(index, scores)| {
        let first = index * stretch;
        for ((_, leaf), value) in leaves.iter().zip(values) {
            for Rows { rows, .. } in &leaf.lists {
                let place = |end: usize| rows.partition_point(|&row| (row as usize) < end);
                for &row in &rows[place(first)..place(first + scores.len())] {
                    scores[row as usize - first] += value;
                }
            }
        }
    });
}
