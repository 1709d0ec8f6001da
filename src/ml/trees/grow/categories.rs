//! Divides the categories of a node in two.

use super::tally::{Cut, Tally};
use crate::ml::trees::tree::ordered_bits;

/// With many classes no single order is sure to hold the best grouping. Up to this many
/// categories, every grouping is tried instead.
const EXHAUSTIVE: usize = 5;

/// Orders categories so that the best grouping found is a prefix.
#[derive(Default)]
pub(super) struct CategorySorter {
    /// The bins, in the order that the last cut refers to.
    pub order: Vec<u16>,
    keys: Vec<f64>,
    packed: Vec<i64>,
}

impl CategorySorter {
    pub fn best_cut(
        &mut self,
        tally: &impl Tally,
        cells: &[u64],
        bins: &[u16],
        min_leaf: u64,
    ) -> Option<Cut> {
        self.keys.clear();
        self.order.clear();
        if bins.len() == 2 {
            self.order.extend(bins);
        } else if tally.category_keys(cells, bins, &mut self.keys) || bins.len() > EXHAUSTIVE {
            // The bin replaces the key's last digits, which makes ties definite and the sort fast.
            let pack = |(&key, &bin): (&f64, &u16)| ordered_bits(key) & !0xffff | i64::from(bin);
            self.packed.clear();
            self.packed.extend(self.keys.iter().zip(bins).map(pack));
            self.packed.sort_unstable();
            self.order.extend(self.packed.iter().map(|&packed| packed as u16));
        } else {
            let gain = |cut: Option<Cut>| cut.map_or(-1.0, |cut| cut.gain);
            let mut best = (f64::NEG_INFINITY, 0);
            for group in 1..1 << (bins.len() - 1) {
                self.put_first(group, bins);
                let gain = gain(tally.best_cut(cells, &self.order, min_leaf));
                best = if gain > best.0 { (gain, group) } else { best };
            }
            self.put_first(best.1, bins);
        }
        tally.best_cut(cells, &self.order, min_leaf)
    }

    /// Orders `bins` with those first whose bit is set in `group`.
    fn put_first(&mut self, group: usize, bins: &[u16]) {
        let side = |bit| (0..bins.len()).filter(move |i| group >> i & 1 == bit).map(|i| bins[i]);
        self.order.clear();
        self.order.extend(side(1).chain(side(0)));
    }
}

/// The share of a grouping's gain that is likely to hold on new rows.
///
/// Many categories can be sorted to fit noise, and would win every node from features that matter.
/// Noise alone gives each category past the second a gain of about `noise`, the node's impurity per
/// row. What the categories explain beyond that is credible, as in James-Stein shrinkage.
pub(super) fn credibility(tally: &impl Tally, cells: &[u64], bins: &[u16], noise: f64) -> f64 {
    let parts: f64 = bins.iter().map(|&bin| tally.purity(tally.cell(cells, bin))).sum();
    let explained = parts - tally.purity(tally.total());
    (1.0 - (bins.len() - 2) as f64 * noise / explained).max(0.0).min(1.0)
}
