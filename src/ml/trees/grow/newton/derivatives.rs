//! The rows' gradients and hessians as integers, and the gain of a cut by them.

use std::ops::Range;

use rayon::prelude::*;

use super::{Cell, Shape, minus, plus};
use crate::cpu::{vectorized, zeros};
use crate::linalg::float::{larger, signed_float, small_float};
use crate::ml::trees::grow::fixed::{Fixed, bits_of};
use crate::ml::trees::grow::tally::{Criterion, Cut};

/// How many cuts are scored, or numbers summed, at once.
const WIDTH: usize = 8;
/// The bits of a gain that hold its cut's number, counting down.
const TAG: u64 = u16::MAX as u64;
/// A gain below this share of the node's purity is rounding.
const ROUNDING: f64 = 1e-13;
/// Any sum fits this many bits and a sign, with room for rounding, and so converts exactly.
const SUM_BITS: u32 = 50;
/// A category is ranked as if it had this many more rows, with no gradient. That keeps rare ones
/// from the ends of the order, where they would be split off for their noise.
const PRIOR_ROWS: f64 = 10.0;

/// The cell of every row, for one tree.
#[derive(Default)]
pub(in crate::ml::trees) struct Derivatives {
    pub(super) cells: Vec<Cell>,
    pub(super) total: Cell,
    count_bits: u32,
    /// What 1 stands for in a gradient, and in a hessian.
    units: [f64; 2],
    /// The gain that chance alone brings a category.
    pub(super) noise: f64,
}

impl Derivatives {
    /// The count and the hessian share a word. With this many rows, a row's hessian still has 8 bits.
    pub const MAX_ROWS: u64 = (1 << 27) - 1;
    /// How many rows are derived at a time. It fixes the order of float sums.
    pub const CHUNK: usize = 4096;

    /// `derive` writes the gradient and the hessian of each of a range of the `rows`.
    ///
    /// The scales are set by the sums, not by the largest values, so that one heavy row costs the
    /// others as few digits as it can.
    pub fn set(&mut self, rows: usize, derive: impl Fn(Range<usize>, &mut [[f64; 2]]) + Sync) {
        if self.cells.len() != rows {
            self.cells = zeros(rows);
        }
        let derive = |(index, cells): (usize, &mut [Cell])| {
            let (first, pairs) = (index * Self::CHUNK, bytemuck::cast_slice_mut(cells));
            derive(first..first + pairs.len(), pairs);
            vectorized(
                #[inline(always)]
                || sizes(pairs),
            )
        };
        let parts: Vec<_> =
            self.cells.par_chunks_mut(Self::CHUNK).enumerate().map(derive).collect();
        let [gradients, hessians] = sizes(&parts);

        let count_bits = bits_of(rows as u64);
        let gradient = Fixed::new(gradients, SUM_BITS);
        let hessian = Fixed::new(hessians, SUM_BITS.min(63 - count_bits));
        let encode = |cells: &mut [Cell]| {
            vectorized(
                #[inline(always)]
                move || {
                    // Squares of the upper bits alone add up exactly.
                    let (mut total, mut squares) = ([0; 2], 0_u64);
                    for cell in cells {
                        let first = gradient.encode_signed(f64::from_bits(cell[0]));
                        let second = hessian.encode_small(f64::from_bits(cell[1])).max(1);
                        *cell = [first, second << count_bits | 1];
                        total = plus(total, *cell);
                        squares += i64::from((first >> 20) as i32).pow(2) as u64;
                    }
                    [total, [squares, 0]]
                },
            )
        };
        let add = |a: [Cell; 2], b: [Cell; 2]| [plus(a[0], b[0]), plus(a[1], b[1])];
        let [total, [squares, _]] =
            self.cells.par_chunks_mut(Self::CHUNK).map(encode).reduce(Default::default, add);
        self.noise = squares as f64 * (1_u64 << 40) as f64 / (total[1] >> count_bits) as f64;
        (self.total, self.count_bits) = (total, count_bits);
        self.units = [gradient.unit(), hessian.unit()];
    }

    /// The criterion for a node whose cell is `total`.
    pub(super) fn criterion(&self, total: Cell, shape: &Shape) -> Newton {
        let [l2, min_hessian] = [shape.l2, shape.min_hessian].map(|value| value / self.units[1]);
        Newton { total, count_bits: self.count_bits, l2, min_hessian }
    }

    /// The step that minimizes the quadratic model of the loss in a leaf whose cell is `total`.
    pub(super) fn step(&self, total: Cell, shape: &Shape) -> f64 {
        let criterion = self.criterion(total, shape);
        let Sums { gradient, hessian, .. } = criterion.sums(total);
        -gradient / (hessian + criterion.l2) * (self.units[0] / self.units[1])
    }

    /// The fall in the loss that a criterion's `gain` stands for.
    pub(super) fn fall_in_loss(&self, gain: f64) -> f64 {
        gain / 2.0 * self.units[0] * (self.units[0] / self.units[1])
    }
}

/// The sums of the absolute values of the first, and of the second, of `pairs`.
#[inline(always)]
fn sizes(pairs: &[[f64; 2]]) -> [f64; 2] {
    let mut sums = [0.0; 2 * WIDTH];
    let (whole, rest) = pairs.as_flattened().as_chunks::<{ 2 * WIDTH }>();
    for values in whole {
        sums = std::array::from_fn(|lane| sums[lane] + values[lane].abs());
    }
    [0, 1].map(|side| sums.iter().chain(rest).skip(side).step_by(2).map(|sum| sum.abs()).sum())
}

/// Judges cuts by the fall in the quadratic model of the loss: a part's purity is G²/(H + λ).
pub(super) struct Newton {
    total: Cell,
    count_bits: u32,
    l2: f64,
    min_hessian: f64,
}

struct Sums {
    gradient: f64,
    hessian: f64,
    count: f64,
}

impl Newton {
    /// How many of the node's rows are not in `cell`.
    #[inline(always)]
    pub fn count_without(&self, cell: Cell) -> u64 {
        self.count(minus(self.total, cell))
    }

    #[inline(always)]
    fn count(&self, cell: Cell) -> u64 {
        cell[1] & ((1 << self.count_bits) - 1)
    }

    #[inline(always)]
    fn sums(&self, cell: Cell) -> Sums {
        Sums {
            gradient: signed_float(cell[0]),
            hessian: small_float(cell[1] >> self.count_bits),
            count: small_float(self.count(cell)),
        }
    }
}

impl Criterion for Newton {
    #[inline(always)]
    fn lanes(&self) -> usize {
        2
    }

    fn total(&self) -> &[u64] {
        &self.total
    }

    #[inline(always)]
    fn best_cut(&self, cells: &[u64], min_leaf: u64, scratch: &mut Vec<u64>) -> Option<Cut> {
        // Running sums first, so that all cuts can then be scored side by side.
        let (cells, _) = cells.as_chunks::<2>();
        let padded = cells.len().next_multiple_of(WIDTH);
        scratch.resize(scratch.len().max(2 * padded), 0);
        let (lefts, _) = scratch[..2 * padded].as_chunks_mut::<2>();
        lefts[padded - WIDTH..].fill(self.total);
        let mut running = [0; 2];
        for (left, &cell) in lefts.iter_mut().zip(cells) {
            running = plus(running, cell);
            *left = running;
        }

        let (whole, purity) = (self.sums(self.total), self.purity(&self.total));
        let (fewest, lightest, least_gain) = (min_leaf as f64, self.min_hessian, ROUNDING * purity);
        // A cut's number replaces its gain's last digits, so that a plain maximum finds both.
        let mut best = 0;
        for (number, &left) in lefts.iter().enumerate() {
            let left = self.sums(left);
            let right = Sums {
                gradient: whole.gradient - left.gradient,
                hessian: whole.hessian - left.hessian,
                count: whole.count - left.count,
            };
            let (on_left, on_right) = (left.hessian + self.l2, right.hessian + self.l2);
            let parts = left.gradient.powi(2) * on_right + right.gradient.powi(2) * on_left;
            let gain = parts / (on_left * on_right) - purity;
            let fits = |side: &Sums| (side.count >= fewest) & (side.hessian >= lightest);
            let allowed = fits(&left) & fits(&right) & (gain > least_gain);
            let tagged = (gain.to_bits() | TAG).wrapping_sub(number as u64) as i64;
            best = best.max(if allowed { tagged } else { 0 });
        }
        (best > 0).then(|| {
            let last_left = (!best as u64 & TAG) as usize;
            let left = lefts[last_left];
            Cut {
                left_bins: last_left + 1,
                gain: f64::from_bits(best as u64 & !TAG),
                right_is_heavier: self.count_without(left) > self.count(left),
            }
        })
    }

    fn category_keys(&self, cells: &[u64], keys: &mut Vec<f64>) -> bool {
        let whole = self.sums(self.total);
        let prior = larger(self.l2, PRIOR_ROWS * whole.hessian / whole.count);
        let parts = cells.as_chunks().0.iter().map(|&cell| self.sums(cell));
        let mean = whole.gradient / whole.hessian;
        keys.extend(
            parts.map(|part| (part.gradient - mean * part.hessian) / (part.hessian + prior)),
        );
        true
    }

    #[inline(always)]
    fn purity(&self, cell: &[u64]) -> f64 {
        let Sums { gradient, hessian, .. } = self.sums([cell[0], cell[1]]);
        gradient * gradient / (hessian + self.l2)
    }
}
