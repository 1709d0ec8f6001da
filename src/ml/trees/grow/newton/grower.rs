//! Grows a tree by splitting its best leaf, or all of its leaves if their number has no limit.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::band::{Band, combine};
use super::rows::{Rows, divide};
use super::search::{Choice, Draw, Question};
use super::{Cell, Derivatives, Nursery, join_if, minus};
use crate::engine::random::Key;
use crate::ml::trees::grow::Limits;
use crate::ml::trees::grow::grower::{DRAW, LEFT, RIGHT};

/// A leaf keeps its histograms only if counting them again would take this many additions a cell.
/// So however many leaves there are, their histograms take at most 16 bytes for each value.
const KEPT_ADDITIONS: usize = 1;
/// Two searches of this many cells each are worth two threads.
const SHARED_CELLS: usize = 4096;

pub(super) struct Leaf<'a> {
    /// The rows that the tree learns from, and those that only follow its splits.
    pub lists: [Rows<'a>; 2],
    pub total: Cell,
    depth: usize,
    key: Key,
    /// For each band, unless they were not worth keeping.
    histograms: Vec<Option<Vec<Cell>>>,
    choice: Option<Choice>,
}

/// A split that was made. The children of the i-th are nodes 2i + 1 and 2i + 2.
pub(super) struct Branch {
    pub node: usize,
    pub choice: Choice,
}

impl<'a> Leaf<'a> {
    pub fn new(lists: [Rows<'a>; 2], total: Cell, depth: usize, key: Key) -> Self {
        Self { lists, total, depth, key, histograms: Vec::new(), choice: None }
    }

    fn rows(&self) -> &[u32] {
        self.lists[0].rows
    }
}

pub(super) struct Grower<'a> {
    pub nursery: &'a Nursery<'a>,
    pub derivatives: &'a Derivatives,
    /// The features that this tree may use, and a list of them.
    pub draw: Draw,
    pub features: Vec<u32>,
}

impl Grower<'_> {
    /// The splits, and the leaves with their nodes' numbers.
    pub fn grow<'r>(
        &self,
        mut root: Leaf<'r>,
        threads: usize,
    ) -> (Vec<Branch>, Vec<(usize, Leaf<'r>)>) {
        let max_leaves = self.nursery.shape.max_leaves;
        // The root is examined beside a sibling without rows.
        let mut sibling = Leaf::new(Default::default(), [0; 2], 0, root.key);
        self.examine([&mut root, &mut sibling], Vec::new(), threads);

        let (mut splits, mut leaves, mut fresh) = (Vec::new(), Vec::new(), vec![(0, root)]);
        // The leaves that can split, the best last. Of equals, the earliest is best.
        let mut open = BTreeMap::new();
        loop {
            for (node, mut leaf) in fresh {
                match leaf.choice.take() {
                    Some(choice) => {
                        _ = open.insert((choice.merit.to_bits(), !node), (leaf, choice))
                    }
                    None => leaves.push((node, Leaf { histograms: Vec::new(), ..leaf })),
                }
            }
            let room = max_leaves - 1 - splits.len();
            let count = open.len().min(if max_leaves == usize::MAX { room } else { room.min(1) });
            if count == 0 {
                leaves.extend(open.into_iter().map(|((_, node), (leaf, _))| (!node, leaf)));
                return (splits, leaves);
            }
            let chosen: Vec<_> = (0..count).filter_map(|_| open.pop_last()).collect();
            let rows: usize = chosen.iter().map(|(_, (leaf, _))| leaf.rows().len()).sum();
            let split = |((_, node), (leaf, choice)): ((u64, usize), (Leaf<'r>, Choice))| {
                let share = (threads * leaf.rows().len()).div_ceil(rows);
                (self.split(leaf, &choice, room > 1, share), Branch { node: !node, choice })
            };
            let (children, branches): (Vec<_>, Vec<_>) =
                chosen.into_par_iter().with_max_len(1).map(split).unzip();
            fresh = (2 * splits.len() + 1..).zip(children.into_iter().flatten()).collect();
            splits.extend(branches);
        }
    }

    fn split<'r>(
        &self,
        leaf: Leaf<'r>,
        choice: &Choice,
        goes_on: bool,
        threads: usize,
    ) -> [Leaf<'r>; 2] {
        let Leaf { lists, total, depth, key, histograms, .. } = leaf;
        let [[used_left, used_right], [other_left, other_right]] =
            divide(self.nursery.data, choice, lists, threads);
        let mut left = Leaf::new(
            [used_left, other_left],
            minus(total, choice.right),
            depth + 1,
            key.child(LEFT),
        );
        let mut right =
            Leaf::new([used_right, other_right], choice.right, depth + 1, key.child(RIGHT));
        if goes_on {
            self.examine([&mut left, &mut right], histograms, threads);
        }
        [left, right]
    }

    /// Gives two siblings their histograms and choices, from their parent's histograms if it has any.
    fn examine(
        &self,
        mut pair: [&mut Leaf<'_>; 2],
        mut parents: Vec<Option<Vec<Cell>>>,
        threads: usize,
    ) {
        let Nursery { data, shape, bands, tiles, searchers } = self.nursery;
        pair.sort_by_key(|leaf| leaf.rows().len());
        let questions = pair.each_ref().map(|leaf| self.question(leaf));
        if questions[1].is_none() {
            return;
        }
        let [smaller, larger] = pair.each_ref().map(|leaf| leaf.rows());
        let additions: usize = bands.iter().map(|band| band.additions(data.rows() as usize)).sum();

        let examine = |(band, parent): (&Band<'_>, Option<Vec<Cell>>)| {
            let share = (threads * band.additions(data.rows() as usize)).div_ceil(additions.max(1));
            let count = |rows| band.count(rows, &self.derivatives.cells, share, tiles);
            let first = (parent.is_some() || questions[0].is_some()).then(|| count(smaller));
            let second = || match parent.zip(first.as_ref()) {
                Some((mut parent, first)) => {
                    combine(&mut parent, first, minus);
                    parent
                }
                None => count(larger),
            };
            let search = |side: usize, histograms: &[Cell]| {
                let question = questions[side].as_ref()?;
                searchers.with(|searcher| searcher.search(data, band, histograms, question))
            };
            let ((second_choice, second), first_choice) = join_if(
                share > 1 && band.len() >= SHARED_CELLS,
                || {
                    let second = second();
                    (search(1, &second), second)
                },
                || search(0, first.as_ref()?),
            );
            let is_kept = |rows: &[u32]| band.additions(rows.len()) >= KEPT_ADDITIONS * band.len();
            [
                (first.filter(|_| is_kept(smaller)), first_choice),
                (Some(second).filter(|_| is_kept(larger)), second_choice),
            ]
        };
        parents.resize(bands.len(), None);
        let found: Vec<_> = bands.par_iter().zip(parents).map(examine).collect();

        for sides in found {
            for (leaf, (histograms, choice)) in pair.iter_mut().zip(sides) {
                let is_enough = |choice: &Choice| {
                    self.derivatives.fall_in_loss(choice.split.gain) >= shape.limits.min_gain
                };
                leaf.histograms.push(histograms);
                leaf.choice = Choice::better(leaf.choice.take(), choice.filter(is_enough));
            }
        }
    }

    /// `None` if the limits forbid `leaf` to split.
    fn question(&self, leaf: &Leaf<'_>) -> Option<Question> {
        let shape = &self.nursery.shape;
        let Limits { features, max_depth, min_leaf, .. } = shape.limits;
        (leaf.depth < max_depth && leaf.rows().len() as u64 / 2 >= min_leaf).then(|| Question {
            criterion: self.derivatives.criterion(leaf.total, shape),
            min_leaf,
            noise: self.derivatives.noise,
            draws: [
                self.draw,
                Draw::new(leaf.key.child(DRAW), features, self.features.iter().copied()),
            ],
        })
    }
}
