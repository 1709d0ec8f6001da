//! Grows a tree depth first, without recursion.

use serde::{Deserialize, Serialize};

use super::divide::{divide_dense, partition};
use super::judge::Split;
use super::splitter::{Search, Splitter};
use super::tally::Sample;
use super::target::Outcome;
use super::{Bag, Target};
use crate::Result;
use crate::engine::random::Key;
use crate::ml::trees::binning::{Binned, Home};
use crate::ml::trees::tree::{Tree, TreeBuilder};

/// How many levels of a tree may be shared out among threads, and the fewest rows worth sharing.
const FORK_LEVELS: usize = 8;
const FORK_ROWS: usize = 4096;

/// What a node's key is used for.
pub(super) const DRAW: u64 = 0;
pub(super) const LEFT: u64 = 1;
pub(super) const RIGHT: u64 = 2;

/// When a node may split, and among how many features.
#[derive(Clone, Copy)]
pub(in crate::ml::trees) struct Limits {
    pub features: usize,
    pub max_depth: usize,
    pub min_leaf: u64,
    pub min_gain: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::ml::trees) struct Grown {
    pub tree: Tree,
    /// Each feature that the tree uses, with its share of the tree's gain.
    pub importances: Vec<(u32, f64)>,
}

/// Grows one tree. With `fork`, its upper subtrees grow in parallel; the tree is the same.
pub(in crate::ml::trees) fn grow<T: Target>(
    data: &Binned,
    target: &T,
    limits: Limits,
    bag: &Bag,
    key: Key,
    fork: bool,
) -> Result<Grown> {
    let mut samples = Vec::with_capacity(bag.likely_most(data.rows()));
    bag.select(0..data.rows(), true, |row, count| target.sample(row, count), &mut samples);
    if let Some(weights) = target.weights() {
        samples.retain(|sample| weights[sample.row() as usize] > 0.0);
    }
    let job = Job { data, target, limits, fork_depth: if fork { FORK_LEVELS } else { 0 } };
    let (tree, gains) = job.subtree(&mut samples, key, 0)?;

    let mut totals = vec![0.0; data.features.len()];
    gains.iter().for_each(|&(feature, gain)| totals[feature as usize] += gain);
    let whole: f64 = totals.iter().sum();
    let used = (0..).zip(totals).filter(|&(_, gain)| gain > 0.0);
    Ok(Grown { tree, importances: used.map(|(feature, gain)| (feature, gain / whole)).collect() })
}

struct Job<'a, T> {
    data: &'a Binned,
    target: &'a T,
    limits: Limits,
    fork_depth: usize,
}

impl<T: Target> Job<'_, T> {
    /// The tree over `samples`, and the feature and gain of each of its splits in preorder.
    fn subtree(
        &self,
        samples: &mut [T::Sample],
        key: Key,
        depth: usize,
    ) -> Result<(Tree, Vec<(u32, f64)>)> {
        let mut grower = Grower {
            job: self,
            splitter: Splitter::new(self.data, self.limits),
            scratch: T::Scratch::default(),
            spare: Vec::new(),
            goes_right: Vec::new(),
            codes: Vec::new(),
            builder: TreeBuilder::new(),
            gains: Vec::new(),
        };
        let forks = depth < self.fork_depth && samples.len() >= FORK_ROWS;
        if !forks {
            grower.descend(samples, key, depth);
        } else if let Some(left) = grower.node(samples, key, depth) {
            grower.spare = Vec::new();
            let (left, right) = samples.split_at_mut(left);
            let grow = |samples, side| self.subtree(samples, key.child(side), depth + 1);
            let (left, right) = rayon::join(|| grow(left, LEFT), || grow(right, RIGHT));
            for (tree, gains) in [left?, right?] {
                tree.preorder().for_each(|(_, node)| grower.builder.push(node));
                grower.gains.extend(gains);
            }
        }
        Ok((grower.builder.finish()?, grower.gains))
    }
}

struct Grower<'a, T: Target> {
    job: &'a Job<'a, T>,
    splitter: Splitter<'a>,
    scratch: T::Scratch,
    spare: Vec<T::Sample>,
    /// A flag per category, or per sample of a sparse split.
    goes_right: Vec<bool>,
    codes: Vec<u16>,
    builder: TreeBuilder,
    gains: Vec<(u32, f64)>,
}

impl<T: Target> Grower<'_, T> {
    /// Adds the whole subtree over `samples`.
    fn descend(&mut self, samples: &mut [T::Sample], key: Key, depth: usize) {
        let mut pending = vec![(samples, key, depth)];
        while let Some((samples, key, depth)) = pending.pop() {
            if let Some(left) = self.node(samples, key, depth) {
                let (left, right) = samples.split_at_mut(left);
                pending.push((right, key.child(RIGHT), depth + 1));
                pending.push((left, key.child(LEFT), depth + 1));
            }
        }
    }

    /// Adds a node to the tree. If it splits, returns how many `samples` now come first, and go left.
    fn node(&mut self, samples: &mut [T::Sample], key: Key, depth: usize) -> Option<usize> {
        let search = Search { splitter: &mut self.splitter, key: key.child(DRAW), depth };
        let split = match self.job.target.decide(samples, search, &mut self.scratch) {
            Outcome::Split(split) => split,
            Outcome::Leaf(leaf) => {
                self.builder.push(leaf);
                return None;
            }
        };
        let feature = &self.job.data.features[split.feature as usize];
        self.builder.push(split.node(feature, self.splitter.right_bins(), &mut self.codes));
        self.gains.push((split.feature, split.gain));
        Some(self.divide(samples, split))
    }

    #[inline(always)]
    fn divide(&mut self, samples: &mut [T::Sample], split: Split) -> usize {
        let Self { job: Job { data, .. }, splitter, spare, goes_right, .. } = self;
        let feature = &data.features[split.feature as usize];
        if spare.len() < samples.len() {
            // Fresh zeros take no memory until they are written, and only the right side is.
            *spare = bytemuck::zeroed_vec(samples.len());
        }
        if feature.categorical {
            goes_right.resize(goes_right.len().max(feature.bins()), false);
            splitter.right_bins().iter().for_each(|&bin| goes_right[usize::from(bin)] = true);
            let left = divide_dense(data, feature.home, samples, spare, |bin| {
                goes_right[usize::from(bin)]
            });
            splitter.right_bins().iter().for_each(|&bin| goes_right[usize::from(bin)] = false);
            return left;
        }
        let is_right = split.is_right();
        let Home::Sparse(column) = feature.home else {
            return divide_dense(data, feature.home, samples, spare, is_right);
        };
        let zero_is_right = is_right(data.sparse.zero_bin(column));
        let entries = splitter.sparse.entries(column, samples);
        goes_right.resize(goes_right.len().max(samples.len()), false);
        entries
            .iter()
            .for_each(|&(place, bin)| goes_right[place as usize] = is_right(bin) != zero_is_right);
        partition(samples, spare, |place, _| {
            std::mem::take(&mut goes_right[place]) != zero_is_right
        })
    }
}
