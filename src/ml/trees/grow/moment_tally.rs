//! The tally for variance: row count, weight, and weighted sum of the targets.
//!
//! Gini impurity over two classes is twice the variance of a 0/1 target, so it uses this too.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use super::fixed::{Fixed, float};
use super::tally::{Cut, Sample, Tally};

/// With three lanes, a cell is the three sums. With one, rows have no weights, and the count and
/// the sum share a word: the count has the low `count_bits`. That makes a row one addition.
pub(super) struct MomentTally<S, E, const LANES: usize> {
    encode: E,
    count_bits: u32,
    total: [u64; LANES],
    mean: f64,
    units: Units,
    sample: PhantomData<S>,
}

/// What a weight of 1 and a gain of 1 are in the data's own units.
pub(super) struct Units {
    pub weight: f64,
    pub gain: f64,
}

struct Moments {
    count: u64,
    weight: u64,
    sum: u64,
}

impl<S, E: Fn(&S) -> [u64; LANES], const LANES: usize> MomentTally<S, E, LANES> {
    /// `encode` gives a sample's cell. `total` is the sum of those of the node.
    #[inline(always)]
    pub fn new(total: [u64; LANES], count_bits: u32, units: Units, encode: E) -> Self {
        let mut tally = Self { encode, count_bits, total, mean: 0.0, units, sample: PhantomData };
        let Moments { weight, sum, .. } = tally.moments(&total);
        tally.mean = float(sum) / float(weight);
        tally
    }

    #[inline(always)]
    fn moments(&self, cell: &[u64]) -> Moments {
        if LANES == 1 {
            let count = cell[0] & ((1 << self.count_bits) - 1);
            Moments { count, weight: count, sum: cell[0] >> self.count_bits }
        } else {
            Moments { count: cell[0], weight: cell[1], sum: cell[2] }
        }
    }

    /// How far a sum is from what the node's mean would give. Gains are built from this, because
    /// the textbook difference of squared sums cancels.
    #[inline(always)]
    fn surplus(&self, part: &Moments) -> f64 {
        float(part.sum) - self.mean * float(part.weight)
    }
}

/// The cell of all `samples`.
#[inline(always)]
pub(super) fn add_up<S, const LANES: usize>(
    samples: &[S],
    encode: impl Fn(&S) -> [u64; LANES],
) -> [u64; LANES] {
    samples.iter().map(encode).fold([0; LANES], plus)
}

#[inline(always)]
fn plus<const LANES: usize>(a: [u64; LANES], b: [u64; LANES]) -> [u64; LANES] {
    std::array::from_fn(|lane| a[lane] + b[lane])
}

impl<S: Sample, E: Fn(&S) -> [u64; LANES], const LANES: usize> Tally for MomentTally<S, E, LANES> {
    type Sample = S;
    type Entry = [u64; LANES];

    #[inline(always)]
    fn lanes(&self) -> usize {
        LANES
    }

    #[inline(always)]
    fn entry(&self, sample: &S) -> [u64; LANES] {
        (self.encode)(sample)
    }

    #[inline(always)]
    fn add(&self, cell: &mut [u64], entry: [u64; LANES]) {
        cell.iter_mut().zip(entry).for_each(|(sum, more)| *sum += more);
    }

    fn total(&self) -> &[u64] {
        &self.total
    }

    #[inline(always)]
    fn best_cut(&self, histogram: &[u64], bins: &[u16], min_leaf: u64) -> Option<Cut> {
        let (cells, _) = histogram.as_chunks::<LANES>();
        let whole = self.moments(&self.total);
        let slack = whole.count.checked_sub(2 * min_leaf)?;
        // Scores are not negative, so their bits compare as they do, and integers select faster.
        let (mut best_score, mut left_bins, mut left_weight) = (-1, 0, 0);
        let mut running = [0; LANES];
        for (taken, &bin) in (1..).zip(&bins[..bins.len() - 1]) {
            running = plus(running, cells[usize::from(bin)]);
            let left = self.moments(&running);
            let spread = float(left.weight) * float(whole.weight - left.weight);
            let score = (self.surplus(&left).powi(2) / spread).to_bits() as i64;
            let allowed = left.count.wrapping_sub(min_leaf) <= slack;
            let score = select_unpredictable(allowed, score, -1);
            let better = score > best_score;
            best_score = select_unpredictable(better, score, best_score);
            left_bins = select_unpredictable(better, taken, left_bins);
            left_weight = select_unpredictable(better, left.weight, left_weight);
        }
        (best_score >= 0).then(|| Cut {
            left_bins,
            gain: f64::from_bits(best_score as u64) * float(whole.weight),
            right_is_heavier: whole.weight - left_weight > left_weight,
        })
    }

    fn category_keys(&self, histogram: &[u64], bins: &[u16], keys: &mut Vec<f64>) -> bool {
        let parts = bins.iter().map(|&bin| self.moments(self.cell(histogram, bin)));
        keys.extend(parts.map(|part| float(part.sum) / float(part.weight)));
        true
    }

    fn purity(&self, cell: &[u64]) -> f64 {
        let part = self.moments(cell);
        self.surplus(&part).powi(2) / float(part.weight)
    }

    fn impurity(&self, samples: &[S]) -> f64 {
        let terms = samples.iter().map(|sample| self.purity(&self.entry(sample)));
        let fixed = Fixed::for_sum(terms.clone().fold(0.0, f64::max), samples.len() as u64);
        float(terms.map(|term| fixed.encode(term)).sum()) * fixed.unit()
    }

    fn gain_unit(&self) -> f64 {
        self.units.gain
    }

    fn weight(&self) -> f64 {
        float(self.moments(&self.total).weight) * self.units.weight
    }
}
