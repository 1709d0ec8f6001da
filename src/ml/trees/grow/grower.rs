//! Grows a tree depth first, without recursion.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::judge::Split;
use super::splitter::{Search, Splitter};
use super::tally::Sample;
use super::target::Outcome;
use super::{Bag, Target};
use crate::Result;
use crate::engine::random::Key;
use crate::ml::trees::binning::{Binned, Home, MISSING};
use crate::ml::trees::tree::{NodeView, Rule, Tree, TreeBuilder};

/// How many levels of a tree may be shared out among threads, and the fewest rows worth sharing.
const FORK_LEVELS: usize = 8;
const FORK_ROWS: usize = 4096;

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
    let mut samples = Vec::new();
    let sample = |row, count| target.sample(row, count);
    match target.weights() {
        Some(weights) => {
            let counts = |row: u32, count| (count > 0) & (weights[row as usize] > 0.0);
            bag.select(0..data.rows(), counts, sample, &mut samples);
        }
        None => bag.select(0..data.rows(), |_, count| count > 0, sample, &mut samples),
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
        if depth >= self.fork_depth || samples.len() < FORK_ROWS {
            pulp::Arch::new().dispatch(Descent {
                grower: &mut grower,
                samples,
                key,
                depth,
                nodes: usize::MAX,
            });
            return Ok((grower.builder.finish()?, grower.gains));
        }

        let root = Descent { grower: &mut grower, samples: &mut *samples, key, depth, nodes: 1 };
        let children = pulp::Arch::new().dispatch(root);
        let Grower { mut builder, mut gains, .. } = { grower };
        if let [right, left] = &children[..] {
            let (low, high) = samples.split_at_mut(right.rows.start);
            let grow = |samples, node: &Pending| self.subtree(samples, node.key, node.depth);
            let (left, right) = rayon::join(|| grow(low, left), || grow(high, right));
            for (tree, more) in [left?, right?] {
                tree.preorder().for_each(|(_, node)| builder.push(node));
                gains.extend(more);
            }
        }
        Ok((builder.finish()?, gains))
    }
}

/// A node that has yet to be grown.
struct Pending {
    rows: Range<usize>,
    key: Key,
    depth: usize,
}

/// Grows up to `nodes` nodes, compiled for the best instructions that the processor has.
/// Yields the nodes left over, the next one last.
struct Descent<'g, 'a, T: Target> {
    grower: &'g mut Grower<'a, T>,
    samples: &'g mut [T::Sample],
    key: Key,
    depth: usize,
    nodes: usize,
}

impl<T: Target> pulp::WithSimd for Descent<'_, '_, T> {
    type Output = Vec<Pending>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Vec<Pending> {
        let Self { grower, samples, key, depth, nodes } = self;
        let mut pending = vec![Pending { rows: 0..samples.len(), key, depth }];
        for _ in 0..nodes {
            let Some(Pending { rows, key, depth }) = pending.pop() else { break };
            if let Some(left) = grower.node(&mut samples[rows.clone()], key.child(0), depth) {
                let (middle, depth) = (rows.start + left, depth + 1);
                pending.push(Pending { rows: middle..rows.end, key: key.child(2), depth });
                pending.push(Pending { rows: rows.start..middle, key: key.child(1), depth });
            }
        }
        pending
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
    /// Adds a node to the tree. If it splits, returns how many `samples` now come first, and go left.
    #[inline(always)]
    fn node(&mut self, samples: &mut [T::Sample], key: Key, depth: usize) -> Option<usize> {
        let search = Search { splitter: &mut self.splitter, key, depth };
        let split = match self.job.target.decide(samples, search, &mut self.scratch) {
            Outcome::Split(split) => split,
            Outcome::Leaf(leaf) => {
                self.builder.push(leaf);
                return None;
            }
        };
        let feature = &self.job.data.features[split.feature as usize];
        let rule = if feature.categorical {
            let bins = self.splitter.right_bins().iter().filter(|&&bin| bin != MISSING);
            self.codes.clear();
            self.codes.extend(bins.map(|bin| bin - 1));
            Rule::Among(self.codes.as_slice().into())
        } else {
            Rule::Above(feature.cuts[usize::from(split.last_left)])
        };
        let Split { feature, missing_right, .. } = split;
        self.builder.push(NodeView::Split { feature, rule, missing_right });
        self.gains.push((feature, split.gain));
        Some(self.divide(samples, split))
    }

    #[inline(always)]
    fn divide(&mut self, samples: &mut [T::Sample], split: Split) -> usize {
        let Self { job: Job { data, .. }, splitter, spare, goes_right, .. } = self;
        let feature = &data.features[split.feature as usize];
        if feature.categorical {
            goes_right.resize(goes_right.len().max(feature.bins()), false);
            splitter.right_bins().iter().for_each(|&bin| goes_right[usize::from(bin)] = true);
            let left = divide_dense(data, feature.home, samples, spare, |bin| {
                goes_right[usize::from(bin)]
            });
            splitter.right_bins().iter().for_each(|&bin| goes_right[usize::from(bin)] = false);
            return left;
        }
        // Subtracting one turns the missing bin into the largest.
        let shift = u16::from(split.missing_right);
        let is_right = move |bin: u16| bin.wrapping_sub(shift) > split.last_left - shift;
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

#[inline(always)]
fn divide_dense<S: Sample>(
    data: &Binned,
    home: Home,
    samples: &mut [S],
    spare: &mut Vec<S>,
    is_right: impl Fn(u16) -> bool,
) -> usize {
    match home {
        Home::Narrow(at) => {
            let (bins, width) = (&data.narrow.bins[at as usize..], data.narrow.width());
            partition(samples, spare, |_, row| is_right(bins[row as usize * width].into()))
        }
        Home::Wide(at) => {
            let (bins, width) = (&data.wide.bins[at as usize..], data.wide.width());
            partition(samples, spare, |_, row| is_right(bins[row as usize * width]))
        }
        Home::Sparse(_) => unreachable!("categorical features are stored dense"),
    }
}

/// Moves the samples that go left to the front, keeping both sides in row order, and returns how
/// many they are. Each sample is written to both sides and one side advances, so nothing branches.
#[inline(never)]
fn partition<S: Sample>(
    samples: &mut [S],
    spare: &mut Vec<S>,
    mut is_right: impl FnMut(usize, u32) -> bool,
) -> usize {
    if spare.len() < samples.len() {
        spare.resize(samples.len(), S::default());
    }
    let spare = &mut spare[..samples.len()];
    let mut right = 0;
    for place in 0..samples.len() {
        let sample = samples[place];
        samples[place - right] = sample;
        spare[right] = sample;
        right += usize::from(is_right(place, sample.row()));
    }
    let left = samples.len() - right;
    samples[left..].copy_from_slice(&spare[..right]);
    left
}
