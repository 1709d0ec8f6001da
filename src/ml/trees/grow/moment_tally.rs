//! The tally for variance: row count, weight, and weighted sum of the targets.
//!
//! Gini impurity over two classes is twice the variance of a 0/1 target, so it uses this too.

use std::cell::OnceCell;

use super::fixed::Fixed;
use super::tally::{Criterion, Cut, Sample, Tally};
use crate::linalg::float::{float, larger, small_float};

/// How many cuts are scored at once.
const WIDTH: usize = 4;
/// The bits of a score that hold its cut's number, counting down.
const TAG: u64 = u16::MAX as u64;

/// With three lanes, a cell is the three sums. With one, rows have no weights, and the count and
/// the sum share a word: the count has the low `count_bits`. That makes a row one addition.
/// The sum must then be below 2⁵².
pub(super) struct MomentTally<'a, S, E, const LANES: usize> {
    samples: &'a [S],
    encode: E,
    count_bits: u32,
    /// Cutting a histogram finds it anyway, so most nodes never need the pass that gives this.
    total: OnceCell<[u64; LANES]>,
    units: Units,
}

pub(super) struct Units {
    /// What a weight of 1 and a gain of 1 are in the data's own units.
    pub weight: f64,
    pub gain: f64,
    /// The range of the targets, in the tally's units.
    pub range: f64,
}

struct Moments {
    count: u64,
    weight: u64,
    sum: u64,
}

impl<'a, S, E: Fn(&S) -> [u64; LANES], const LANES: usize> MomentTally<'a, S, E, LANES> {
    /// `encode` gives a sample's cell. The cells of all `samples` must add up without overflow.
    #[inline(always)]
    pub fn new(samples: &'a [S], count_bits: u32, units: Units, encode: E) -> Self {
        Self { samples, encode, count_bits, total: OnceCell::new(), units }
    }

    #[inline(always)]
    fn whole(&self) -> &[u64; LANES] {
        self.total.get_or_init(|| add_up(self.samples, &self.encode))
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

    /// How far a sum is from what the mean of `whole` would give, times its weight. Gains are built from this, because
    /// the textbook difference of squared sums cancels.
    #[inline(always)]
    fn surplus(part: &Moments, whole: &Moments) -> f64 {
        Self::float(part.sum) * float(whole.weight) - float(whole.sum) * Self::float(part.weight)
    }

    #[inline(always)]
    fn float(sum: u64) -> f64 {
        if LANES == 1 { small_float(sum) } else { float(sum) }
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

impl<S, E: Fn(&S) -> [u64; LANES], const LANES: usize> Criterion for MomentTally<'_, S, E, LANES> {
    #[inline(always)]
    fn lanes(&self) -> usize {
        LANES
    }

    fn total(&self) -> &[u64] {
        self.whole()
    }

    #[inline(always)]
    fn best_cut(&self, cells: &[u64], min_leaf: u64, scratch: &mut Vec<u64>) -> Option<Cut> {
        let (cells, _) = cells.as_chunks::<LANES>();

        // Running sums first, so that all cuts can then be scored side by side. The last cut has
        // nothing on its right, and pads the list to whole vectors.
        let padded = (cells.len() - 1).next_multiple_of(WIDTH);
        if scratch.len() < (padded + WIDTH) * LANES {
            scratch.resize((padded + WIDTH) * LANES, 0);
        }
        let (lefts, _) = scratch.as_chunks_mut::<LANES>();
        let mut running = [0; LANES];
        for (left, &cell) in lefts.iter_mut().zip(cells) {
            running = plus(running, cell);
            *left = running;
        }
        lefts[cells.len()..cells.len() + WIDTH - 1].fill(running);
        self.total.get_or_init(|| running);
        let whole = self.moments(&running);
        let (fewest, most) = (float(min_leaf), float(whole.count) - float(min_leaf));
        let whole_weight = float(whole.weight);

        // A cut's number replaces its score's last digits, so that a plain maximum finds both.
        let mut best = [-1.0; WIDTH];
        let mut tags: [u64; WIDTH] = std::array::from_fn(|lane| TAG - lane as u64);
        for lefts in lefts[..padded].as_chunks::<WIDTH>().0 {
            for lane in 0..WIDTH {
                let left = self.moments(&lefts[lane]);
                let on_left = Self::float(left.weight);
                // Only counts are small enough to subtract as floats without losing the right side.
                let on_right = if LANES == 1 {
                    whole_weight - on_left
                } else {
                    float(whole.weight - left.weight)
                };
                let spread = on_left * on_right;
                let score = Self::surplus(&left, &whole).powi(2) / spread;
                let count = Self::float(left.count);
                let allowed = (count >= fewest) & (count <= most);
                let tagged = f64::from_bits(score.to_bits() & !TAG | tags[lane]);
                best[lane] = larger(if allowed { tagged } else { -1.0 }, best[lane]);
                tags[lane] = tags[lane].wrapping_sub(WIDTH as u64);
            }
        }
        let best = best.into_iter().fold(-1.0, larger);
        (best >= 0.0).then(|| {
            let last_left = (!best.to_bits() & TAG) as usize;
            let left_weight = self.moments(&lefts[last_left]).weight;
            Cut {
                left_bins: last_left + 1,
                gain: f64::from_bits(best.to_bits() & !TAG) / whole_weight,
                right_is_heavier: whole.weight - left_weight > left_weight,
            }
        })
    }

    fn category_keys(&self, cells: &[u64], keys: &mut Vec<f64>) -> bool {
        let parts = cells.chunks_exact(LANES).map(|cell| self.moments(cell));
        keys.extend(parts.map(|part| Self::float(part.sum) / Self::float(part.weight)));
        true
    }

    fn purity(&self, cell: &[u64]) -> f64 {
        let (part, whole) = (self.moments(cell), self.moments(self.whole()));
        Self::surplus(&part, &whole).powi(2) / (float(part.weight) * float(whole.weight).powi(2))
    }
}

impl<S: Sample, E: Fn(&S) -> [u64; LANES], const LANES: usize> Tally
    for MomentTally<'_, S, E, LANES>
{
    type Sample = S;
    type Entry = [u64; LANES];

    #[inline(always)]
    fn entry(&self, sample: &S) -> [u64; LANES] {
        (self.encode)(sample)
    }

    #[inline(always)]
    fn add(&self, cell: &mut [u64], entry: [u64; LANES]) {
        cell.iter_mut().zip(entry).for_each(|(sum, more)| *sum += more);
    }

    fn impurity(&self, samples: &[S]) -> f64 {
        let fixed =
            Fixed::new(float(self.moments(self.whole()).weight) * self.units.range.powi(2), 62);
        let terms = samples.iter().map(|sample| fixed.encode(self.purity(&self.entry(sample))));
        float(terms.sum()) * fixed.unit()
    }

    fn gain_unit(&self) -> f64 {
        self.units.gain
    }

    fn weight(&self) -> f64 {
        float(self.moments(self.whole()).weight) * self.units.weight
    }
}
