//! Turns histograms into the best split.

use super::categories::{Rearranged, credibility};
use super::histogram::Histogram;
use super::tally::{Criterion, Cut};
use crate::ml::trees::binning::{Feature, MISSING};
use crate::ml::trees::tree::{NodeView, Rule};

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

impl Split {
    /// Whether a bin goes right, if the feature is numeric.
    #[inline(always)]
    pub(super) fn is_right(self) -> impl Fn(u16) -> bool + Copy {
        // Subtracting one turns the missing bin into the largest.
        let shift = u32::from(self.missing_right);
        let last_left = u32::from(self.last_left) - shift;
        move |bin| u32::from(bin).wrapping_sub(shift) > last_left
    }

    /// The split as a node of a tree. A categorical one lists its `right_bins` in `codes`.
    #[inline(always)]
    pub(super) fn node<'a>(
        self,
        feature: &Feature,
        right_bins: &[u16],
        codes: &'a mut Vec<u16>,
    ) -> NodeView<'a> {
        let rule = if feature.categorical {
            codes.clear();
            codes.extend(right_bins.iter().filter(|&&bin| bin != MISSING).map(|bin| bin - 1));
            Rule::Among(codes.as_slice().into())
        } else {
            Rule::Above(feature.cuts[usize::from(self.last_left)])
        };
        NodeView::Split { feature: self.feature, rule, missing_right: self.missing_right }
    }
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
    pub min_leaf: u64,
    pub best: Option<Split>,
    /// The best split's gain after any discount, and its feature's place in the draw.
    pub merit: f64,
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

    /// `noise` gives the gain that chance alone brings a category. See [`credibility`].
    #[inline(always)]
    pub fn consider<T: Criterion>(
        &mut self,
        candidate: &Candidate<'_>,
        criterion: &T,
        noise: impl FnOnce() -> f64,
    ) {
        let Histogram { cells, bins } = candidate.histogram;
        if bins.len() < 2 {
            return;
        }
        if candidate.feature.categorical {
            return self.consider_categories(candidate, criterion, noise);
        }
        if bins[0] == MISSING {
            self.consider_missing_right(candidate, criterion);
        }
        if let Some(cut) = criterion.best_cut(cells, self.min_leaf, &mut self.scratch) {
            // A missing value that training never met here goes to the heavier child.
            let missing_right = bins[0] != MISSING && cut.right_is_heavier;
            self.offer_threshold(
                candidate,
                candidate.histogram.neighbours(cut, criterion.lanes()),
                cut,
                missing_right,
            );
        }
    }

    #[inline(never)]
    fn consider_missing_right(&mut self, candidate: &Candidate<'_>, criterion: &impl Criterion) {
        let order = (1..candidate.histogram.bins.len()).chain([0]);
        if let Some(cut) = self.rearranged.cut(criterion, candidate.histogram, order, self.min_leaf)
        {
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
    fn consider_categories<T: Criterion>(
        &mut self,
        candidate: &Candidate<'_>,
        criterion: &T,
        noise: impl FnOnce() -> f64,
    ) {
        let &Candidate { histogram, rank, .. } = candidate;
        let Some(cut) = self.rearranged.group(criterion, histogram, self.min_leaf) else { return };
        let mut merit = cut.gain;
        if candidate.feature.bins() > TRUSTED_BINS
            && histogram.bins.len() > 2
            && self.beaten_by(merit, rank)
        {
            merit *= credibility(criterion, histogram, *self.noise.get_or_insert_with(noise));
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
