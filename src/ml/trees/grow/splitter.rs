//! Draws the features of one node, and has their histograms filled and judged.

use super::Limits;
use super::few_rows::FewRows;
use super::histogram::{Bin, Counters};
use super::judge::{Candidate, Judge, Split};
use super::sparse_node::SparseNode;
use super::tally::{Sample, Tally};
use crate::cpu::vectorized;
use crate::engine::random::Key;
use crate::ml::trees::binning::{BinMatrix, Binned, Home};

/// A chance to split one node.
pub(in crate::ml::trees) struct Search<'s, 'a> {
    pub(super) splitter: &'s mut Splitter<'a>,
    pub(super) key: Key,
    pub(super) depth: usize,
}

impl Search<'_, '_> {
    /// Whether the limits let a node of `count` rows split.
    #[inline(always)]
    pub(super) fn is_open(&self, count: u64) -> bool {
        let limits = self.splitter.limits;
        self.depth < limits.max_depth && count / 2 >= limits.min_leaf
    }

    #[inline(always)]
    pub(super) fn run<T: Tally>(self, tally: &T, samples: &[T::Sample]) -> Option<Split> {
        self.splitter.best_split(tally, samples, self.key)
    }
}

/// The buffers for searching nodes, reused from one to the next.
pub(super) struct Splitter<'a> {
    data: &'a Binned,
    limits: Limits,
    /// All features. A draw shuffles the front, and is undone afterwards.
    deck: Vec<u32>,
    /// The features being tried. On equal gains the earlier wins.
    drawn: Vec<u32>,
    counters: Counters,
    few_rows: FewRows,
    /// 0, 1, 2 and so on.
    ranks: Vec<usize>,
    pub sparse: SparseNode<'a>,
    narrow: Columns,
    wide: Columns,
    judge: Judge,
}

/// The drawn features that live in one dense store.
#[derive(Default)]
struct Columns {
    columns: Vec<u32>,
    /// Their places in the draw.
    ranks: Vec<usize>,
    most_bins: usize,
}

impl Columns {
    #[inline(always)]
    fn push(&mut self, column: u32, rank: usize, bins: usize) {
        self.columns.push(column);
        self.ranks.push(rank);
        self.most_bins = self.most_bins.max(bins);
    }

    fn clear(&mut self) {
        self.columns.clear();
        self.ranks.clear();
        self.most_bins = 0;
    }
}

impl<'a> Splitter<'a> {
    pub fn new(data: &'a Binned, limits: Limits) -> Self {
        Self {
            data,
            limits,
            deck: (0..data.features.len() as u32).collect(),
            drawn: Vec::new(),
            counters: Counters::default(),
            few_rows: FewRows::default(),
            ranks: (0..limits.features.min(data.features.len())).collect(),
            sparse: SparseNode::new(&data.sparse, data.rows()),
            narrow: Columns::default(),
            wide: Columns::default(),
            judge: Judge::new(limits.min_leaf),
        }
    }

    /// The bins, in order, that the last categorical split sends right.
    pub fn right_bins(&self) -> &[u16] {
        &self.judge.right_bins
    }

    #[inline(always)]
    fn best_split<T: Tally>(
        &mut self,
        tally: &T,
        samples: &[T::Sample],
        key: Key,
    ) -> Option<Split> {
        self.judge.reset();
        if self.sparse.enter(samples, self.limits.features.min(self.deck.len())) {
            self.draw_among_present(samples, key);
        } else {
            self.draw(key);
        }
        // If no drawn feature can split, the others get a turn, one at a time in a random order.
        let mut others = None;
        loop {
            self.try_drawn(tally, samples);
            if self.judge.best.is_some() || self.limits.features >= self.deck.len() {
                break;
            }
            let next = others.get_or_insert_with(|| self.varying_features(samples, key)).pop()?;
            self.drawn.clear();
            self.drawn.push(next);
        }
        let mut split = self.judge.best?;
        split.gain *= tally.gain_unit();
        self.judge.right_bins.sort_unstable();
        (split.gain >= self.limits.min_gain * tally.weight()).then_some(split)
    }

    /// A partial Fisher-Yates shuffle of a deck that is always in order beforehand.
    #[inline(always)]
    fn draw(&mut self, key: Key) {
        let (count, size) = (self.limits.features, self.deck.len());
        self.drawn.clear();
        if count >= size {
            return self.drawn.extend(&self.deck);
        }
        for place in 0..count {
            let other = place + key.child(place as u64).below(size - place);
            self.drawn.push(self.deck[other]);
            self.deck[other] = self.deck[place];
        }
        // The first card taken from any place is the place's own, so this reaches all that changed.
        (0..count as u32).for_each(|place| self.deck[place as usize] = place);
        self.drawn.iter().for_each(|&card| self.deck[card as usize] = card);
    }

    /// A small node of wide data has values in few of the columns, and the rest cannot split it.
    /// So each of those few is drawn or not by itself, with the same chance as in a full draw.
    fn draw_among_present(&mut self, samples: &[impl Sample], key: Key) {
        let Binned { narrow, wide, sparse, .. } = self.data;
        let present = self.sparse.columns(samples).iter().map(|&column| sparse.feature(column));
        let features = narrow.features.iter().chain(&wide.features).copied().chain(present);
        let is_drawn = |&feature: &u32| {
            key.child(feature.into()).below(self.deck.len()) < self.limits.features
        };
        self.drawn.clear();
        self.drawn.extend(features.filter(is_drawn));
    }

    /// The features that may differ within the node, shuffled.
    fn varying_features(&mut self, samples: &[impl Sample], key: Key) -> Vec<u32> {
        let sparse = self.sparse.columns(samples).iter().map(|&c| self.data.sparse.feature(c));
        let mut features: Vec<_> = sparse.collect();
        add_varying(&self.data.narrow, samples, &mut features);
        add_varying(&self.data.wide, samples, &mut features);
        let key = key.child(u64::MAX);
        features.sort_by_cached_key(|&feature| key.child(feature.into()).bits());
        features
    }

    #[inline(always)]
    fn try_drawn<T: Tally>(&mut self, tally: &T, samples: &[T::Sample]) {
        let Self { data, drawn, counters, few_rows, ranks, narrow, wide, judge, sparse, .. } = self;
        let lanes = tally.lanes();
        let is_small = few_rows.enter(data, tally, samples);
        let mut judge_slots = |counters: &mut Counters, ranks: &[usize]| {
            vectorized(
                #[inline(always)]
                || {
                    for (slot, &rank) in ranks.iter().enumerate() {
                        let (index, feature) = (drawn[rank], &data.features[drawn[rank] as usize]);
                        let histogram = match is_small {
                            true => few_rows.histogram(data, feature),
                            false => counters.take(slot, feature, lanes),
                        };
                        judge.consider(
                            &Candidate { index, rank, feature, histogram },
                            tally,
                            || tally.impurity(samples) / (samples.len() - 1) as f64,
                        );
                    }
                },
            );
        };
        if is_small {
            return judge_slots(counters, &ranks[..drawn.len()]);
        }

        narrow.clear();
        wide.clear();
        for (rank, &index) in drawn.iter().enumerate() {
            let feature = &data.features[index as usize];
            match feature.home {
                Home::Narrow(column) => narrow.push(column, rank, feature.bins()),
                Home::Wide(column) => wide.push(column, rank, feature.bins()),
                Home::Sparse(column) => {
                    let entries = sparse.entries(column, samples);
                    if !entries.is_empty() {
                        let bins = (feature.bins(), data.sparse.zero_bin(column));
                        counters.fill_sparse(entries, bins, tally, samples);
                        judge_slots(counters, &[rank]);
                    }
                }
            }
        }
        for (is_wide, store) in [(false, &*narrow), (true, &*wide)] {
            if store.columns.is_empty() {
                continue;
            }
            let pass = Counters::capacity(store.most_bins, lanes);
            for (columns, ranks) in store.columns.chunks(pass).zip(store.ranks.chunks(pass)) {
                if is_wide {
                    counters.fill(&data.wide, columns, store.most_bins, tally, samples);
                } else {
                    counters.fill(&data.narrow, columns, store.most_bins, tally, samples);
                }
                judge_slots(counters, ranks);
            }
        }
    }
}

fn add_varying<B: Bin>(matrix: &BinMatrix<B>, samples: &[impl Sample], features: &mut Vec<u32>) {
    let first = matrix.row(samples[0].row());
    let mut varies = vec![false; matrix.width()];
    for sample in &samples[1..] {
        let pairs = matrix.row(sample.row()).iter().zip(first);
        varies.iter_mut().zip(pairs).for_each(|(varies, (a, b))| *varies |= a != b);
    }
    features.extend(matrix.features.iter().zip(varies).filter(|pair| pair.1).map(|pair| pair.0));
}
