//! Cuts a histogram in another order than that of its bins: for categories, and missing values.

use super::histogram::Histogram;
use super::tally::{Criterion, Cut};
use crate::linalg::float::ordered_bits;

/// With many classes no single order is sure to hold the best grouping. Up to this many
/// categories, every grouping is tried instead.
const EXHAUSTIVE: usize = 5;

/// A histogram, rearranged.
#[derive(Default)]
pub(super) struct Rearranged {
    /// The bins, in the order that the last cut refers to.
    pub bins: Vec<u16>,
    cells: Vec<u64>,
    scratch: Vec<u64>,
    keys: Vec<f64>,
    packed: Vec<u64>,
}

impl Rearranged {
    /// The best cut once the bins are in `order`, which lists their places in `histogram`.
    #[inline(always)]
    pub fn cut(
        &mut self,
        criterion: &impl Criterion,
        histogram: Histogram<'_>,
        order: impl Iterator<Item = usize>,
        min_leaf: u64,
    ) -> Option<Cut> {
        let lanes = criterion.lanes();
        self.bins.resize(histogram.bins.len(), 0);
        self.cells.resize(histogram.cells.len(), 0);
        for ((bin, cell), place) in
            self.bins.iter_mut().zip(self.cells.chunks_exact_mut(lanes)).zip(order)
        {
            *bin = histogram.bins[place];
            cell.copy_from_slice(&histogram.cells[place * lanes..][..lanes]);
        }
        criterion.best_cut(&self.cells, min_leaf, &mut self.scratch)
    }

    /// The best way found to divide the categories in two.
    #[inline(always)]
    pub fn group(
        &mut self,
        criterion: &impl Criterion,
        histogram: Histogram<'_>,
        min_leaf: u64,
    ) -> Option<Cut> {
        let count = histogram.bins.len();
        let mut packed = std::mem::take(&mut self.packed);
        packed.clear();
        self.keys.clear();
        if count == 2 {
            packed.extend([0, 1]);
        } else if criterion.category_keys(histogram.cells, &mut self.keys) || count > EXHAUSTIVE {
            // The place replaces the key's last digits, which makes ties definite and the sort fast.
            packed.extend(
                (0..).zip(&self.keys).map(|(place, &key)| ordered_bits(key) & !0xffff | place),
            );
            packed.sort_unstable();
        } else {
            packed.extend(
                self.best_of_all_groups(criterion, histogram, min_leaf).map(|place| place as u64),
            );
        }
        let cut = self.cut(
            criterion,
            histogram,
            packed.iter().map(|&packed| usize::from(packed as u16)),
            min_leaf,
        );
        self.packed = packed;
        cut
    }

    /// An order of the places in which the best grouping of all comes first.
    #[inline(never)]
    fn best_of_all_groups<T: Criterion>(
        &mut self,
        criterion: &T,
        histogram: Histogram<'_>,
        min_leaf: u64,
    ) -> impl Iterator<Item = usize> + use<T> {
        let count = histogram.bins.len();
        let order = move |group: usize| {
            let side = move |bit| (0..count).filter(move |place| group >> place & 1 == bit);
            side(1).chain(side(0))
        };
        let mut best = (f64::NEG_INFINITY, 0);
        for group in 1..1 << (count - 1) {
            let gain =
                self.cut(criterion, histogram, order(group), min_leaf).map_or(-1.0, |cut| cut.gain);
            best = if gain > best.0 { (gain, group) } else { best };
        }
        order(best.1)
    }
}

/// The share of a grouping's gain that is likely to hold on new rows.
///
/// Many categories can be sorted to fit noise, and would win every node from features that matter.
/// Noise alone gives each category past the second a gain of about `noise`, the node's impurity per
/// row. What the categories explain beyond that is credible, as in James-Stein shrinkage.
pub(super) fn credibility(criterion: &impl Criterion, histogram: Histogram<'_>, noise: f64) -> f64 {
    let parts: f64 =
        histogram.cells.chunks_exact(criterion.lanes()).map(|cell| criterion.purity(cell)).sum();
    let explained = parts - criterion.purity(criterion.total());
    let by_chance = (histogram.bins.len() - 2) as f64 * noise;
    if explained > by_chance { 1.0 - by_chance / explained } else { 0.0 }
}
