//! Turns histograms into the best split.

use super::categories::{Rearranged, credibility};
use super::histogram::Histogram;
use super::tally::{Cut, Tally};
use crate::ml::trees::binning::{Feature, MISSING};

/// A categorical feature with more bins than this has its gains discounted. See [`credibility`].
const TRUSTED_BINS: usize = 9;

/// How a node's rows are divided.
#[derive(Clone, Copy)]
pub(in crate::ml::trees) struct Split {
    pub feature: u32,
    /// For a numeric feature, the last bin that goes left. For a categorical one it is unused, and
    /// the splitter lists the bins that go right.
    pub last_left: u16,
    pub missing_right: bool,
    /// The fall in weight times impurity.
    pub gain: f64,
}

/// One feature's histogram in one node.
pub(super) struct Candidate<'a> {
    pub index: u32,
    pub rank: usize,
    pub feature: &'a Feature,
    pub histogram: Histogram<'a>,
}

/// Keeps the best split of a node, from its histograms alone.
#[derive(Default)]
pub(super) struct Judge {
    min_leaf: u64,
    pub best: Option<Split>,
    /// The best split's gain after any discount, and its feature's place in the draw.
    merit: f64,
    rank: usize,
    pub right_bins: Vec<u16>,
    /// The node's impurity per row, once it has been needed.
    noise: Option<f64>,
    rearranged: Rearranged,
    scratch: Vec<u64>,
}

impl Judge {
    pub fn new(min_leaf: u64) -> Self {
        Self { min_leaf, ..Self::default() }
    }

    #[inline(always)]
    pub fn reset(&mut self) {
        (self.best, self.merit, self.noise) = (None, -1.0, None);
        self.right_bins.clear();
    }

    #[inline(always)]
    fn beaten_by(&self, merit: f64, rank: usize) -> bool {
        merit > self.merit || (merit == self.merit && rank < self.rank)
    }

    #[inline(always)]
    pub fn consider<T: Tally>(
        &mut self,
        candidate: &Candidate<'_>,
        tally: &T,
        samples: &[T::Sample],
    ) {
        let Histogram { cells, bins } = candidate.histogram;
        if bins.len() < 2 {
            return;
        }
        if candidate.feature.categorical {
            return self.consider_categories(candidate, tally, samples);
        }
        if bins[0] == MISSING {
            self.consider_missing_right(candidate, tally);
        }
        if let Some(cut) = tally.best_cut(cells, self.min_leaf, &mut self.scratch) {
            // A missing value that training never met here goes to the heavier child.
            let missing_right = bins[0] != MISSING && cut.right_is_heavier;
            self.offer_threshold(
                candidate,
                candidate.histogram.neighbours(cut, tally.lanes()),
                cut,
                missing_right,
            );
        }
    }

    #[inline(never)]
    fn consider_missing_right(&mut self, candidate: &Candidate<'_>, tally: &impl Tally) {
        let order = (1..candidate.histogram.bins.len()).chain([0]);
        if let Some(cut) = self.rearranged.cut(tally, candidate.histogram, order, self.min_leaf) {
            let bins = &self.rearranged.bins;
            self.offer_threshold(
                candidate,
                (bins[cut.left_bins - 1], bins[cut.left_bins]),
                cut,
                true,
            );
        }
    }

    #[inline(always)]
    fn offer_threshold(
        &mut self,
        candidate: &Candidate<'_>,
        neighbours: (u16, u16),
        cut: Cut,
        missing_right: bool,
    ) {
        if self.beaten_by(cut.gain, candidate.rank) {
            let last_left = match neighbours {
                (MISSING, _) => MISSING,
                (_, MISSING) => (candidate.feature.bins() - 1) as u16,
                // Any edge between the two bins fits these rows; the middle one fits new rows best.
                (left, right) => left.midpoint(right - 1),
            };
            self.accept(
                candidate,
                cut.gain,
                Split { feature: candidate.index, last_left, missing_right, gain: cut.gain },
            );
        }
    }

    #[inline(always)]
    fn consider_categories<T: Tally>(
        &mut self,
        candidate: &Candidate<'_>,
        tally: &T,
        samples: &[T::Sample],
    ) {
        let &Candidate { histogram, rank, .. } = candidate;
        let Some(cut) = self.rearranged.group(tally, histogram, self.min_leaf) else { return };
        let mut merit = cut.gain;
        if candidate.feature.bins() > TRUSTED_BINS
            && histogram.bins.len() > 2
            && self.beaten_by(merit, rank)
        {
            let per_row = || tally.impurity(samples) / (samples.len() - 1) as f64;
            merit *= credibility(tally, histogram, *self.noise.get_or_insert_with(per_row));
        }
        if self.beaten_by(merit, rank) {
            // The lighter group goes right, so that categories absent here follow the heavier.
            let (first, second) = self.rearranged.bins.split_at(cut.left_bins);
            self.right_bins.clear();
            self.right_bins.extend(if cut.right_is_heavier { first } else { second });
            let missing_right = self.right_bins.contains(&MISSING);
            self.accept(
                candidate,
                merit,
                Split { feature: candidate.index, last_left: 0, missing_right, gain: cut.gain },
            );
        }
    }

    #[inline(always)]
    fn accept(&mut self, candidate: &Candidate<'_>, merit: f64, split: Split) {
        (self.best, self.merit, self.rank) = (Some(split), merit, candidate.rank);
    }
}
