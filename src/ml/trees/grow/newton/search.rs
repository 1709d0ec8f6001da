//! Finds a node's best split among the histograms of a band.

use super::band::Band;
use super::derivatives::Newton;
use super::{Cell, plus};
use crate::cpu::vectorized;
use crate::engine::random::Key;
use crate::ml::trees::binning::{Binned, Home, MISSING};
use crate::ml::trees::grow::histogram::{ALL_BINS, Histogram};
use crate::ml::trees::grow::judge::{Candidate, Judge, Split};

/// A split that a leaf could make.
pub(super) struct Choice {
    pub split: Split,
    /// The gain, after any discount for its many categories.
    pub merit: f64,
    /// For a categorical feature, the bins that go right, in order.
    pub right_bins: Vec<u16>,
    /// The cell of the right child.
    pub right: Cell,
}

impl Choice {
    /// Of equal splits, that of the earlier feature is better, however the bands are laid out.
    pub fn better(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let rank = |choice: &Self| (choice.merit.to_bits(), !choice.split.feature);
        first.into_iter().chain(second).max_by_key(rank)
    }
}

/// A random subset of the features: those whose keys are up to a limit.
#[derive(Clone, Copy)]
pub(super) struct Draw(Option<(Key, u64)>);

impl Draw {
    /// Draws `count` of the features, which are `among` that many.
    pub fn new(key: Key, count: usize, among: impl ExactSizeIterator<Item = u32>) -> Self {
        Self((count < among.len()).then(|| {
            let mut keys: Vec<_> = among.map(|feature| key.child(feature.into()).bits()).collect();
            (key, *keys.select_nth_unstable(count - 1).1)
        }))
    }

    #[inline(always)]
    pub fn has(self, feature: u32) -> bool {
        self.0.is_none_or(|(key, limit)| key.child(feature.into()).bits() <= limit)
    }
}

/// What is asked of one node.
pub(super) struct Question {
    pub criterion: Newton,
    pub min_leaf: u64,
    pub noise: f64,
    /// The features of the tree, and those of them for this node.
    pub draws: [Draw; 2],
}

/// The buffers for searching, reused from one node to the next.
#[derive(Default)]
pub(super) struct Searcher {
    judge: Judge,
    bins: Vec<u16>,
    cells: Vec<Cell>,
}

impl Searcher {
    pub fn search(
        &mut self,
        data: &Binned,
        band: &Band<'_>,
        histograms: &[Cell],
        question: &Question,
    ) -> Option<Choice> {
        let Self { judge, bins, cells } = self;
        judge.reset();
        judge.min_leaf = question.min_leaf;
        let best_place = vectorized(
            #[inline(always)]
            || {
                let mut best_place = 0;
                for (place, &index) in band.features.iter().enumerate() {
                    if !question.draws.iter().all(|draw| draw.has(index)) {
                        continue;
                    }
                    let (feature, all) =
                        (&data.features[index as usize], band.histogram(place, histograms));
                    if let Home::Sparse(column) = feature.home {
                        // One side of any split has only values that are not zero.
                        let zeros = all[usize::from(data.sparse.zero_bin(column))];
                        if question.criterion.count_without(zeros) < question.min_leaf {
                            continue;
                        }
                    }
                    let histogram = if feature.categorical || all[usize::from(MISSING)] != [0; 2] {
                        without_empty_bins(all, bins, cells)
                    } else {
                        Histogram { bins: &ALL_BINS[1..all.len()], cells: all[1..].as_flattened() }
                    };
                    let candidate = Candidate { index, rank: index as usize, feature, histogram };
                    judge.consider(&candidate, &question.criterion, || question.noise);
                    if judge.best.is_some_and(|split| split.feature == index) {
                        best_place = place;
                    }
                }
                best_place
            },
        );

        let split = judge.best.filter(|_| judge.merit > 0.0)?;
        let all = band.histogram(best_place, histograms);
        let (right_bins, right) = if data.features[split.feature as usize].categorical {
            judge.right_bins.sort_unstable();
            let right = judge.right_bins.iter().map(|&bin| all[usize::from(bin)]);
            (judge.right_bins.clone(), right.fold([0; 2], plus))
        } else {
            let missing = if split.missing_right { all[usize::from(MISSING)] } else { [0; 2] };
            (Vec::new(), plus(missing, super::sum(&all[usize::from(split.last_left) + 1..])))
        };
        Some(Choice { split, merit: judge.merit, right_bins, right })
    }
}

#[inline(always)]
fn without_empty_bins<'a>(
    all: &[Cell],
    bins: &'a mut Vec<u16>,
    cells: &'a mut Vec<Cell>,
) -> Histogram<'a> {
    bins.resize(bins.len().max(all.len()), 0);
    cells.resize(bins.len(), [0; 2]);
    let mut len = 0;
    for (bin, &cell) in all.iter().enumerate() {
        (bins[len], cells[len]) = (bin as u16, cell);
        len += usize::from(cell[1] != 0);
    }
    Histogram { bins: &bins[..len], cells: cells[..len].as_flattened() }
}
