//! Sparse rows, laid out for many products with vectors that are too long for the cache.
//!
//! Row by row, each value of such a vector is a cache miss. Here the values of many rows are in the
//! order of their columns, so a product sweeps the long vector once, and jumps about only in the
//! short one that has a value for each row.

use serde::{Deserialize, Serialize};

use crate::cpu::prefetch;
use crate::linalg::RowBlock;

/// Columns are ordered no finer than into this many bands, which are a few pages of the vector.
const BANDS: usize = 1024;
/// How many values ahead of their use they are fetched.
const AHEAD: usize = 512;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sweep {
    height: usize,
    /// The column and row of each value.
    cols: Vec<u32>,
    rows: Vec<u16>,
    values: Vec<f64>,
}

impl Sweep {
    /// The most rows. A vector of this many values fits the L2 cache, so with fewer columns than
    /// this, a sweep is no gain.
    pub const SIDE: usize = 1 << 16;

    /// The rows of `blocks`, one after another.
    pub fn of(blocks: &[RowBlock], width: usize) -> Self {
        let shift = width.div_ceil(BANDS).next_power_of_two().ilog2();
        let rows = || blocks.iter().flat_map(RowBlock::rows);
        let mut cursors = vec![0; BANDS + 1];
        rows().for_each(|row| row.actives().for_each(|(col, _)| cursors[(col >> shift) + 1] += 1));
        (0..BANDS).for_each(|band| cursors[band + 1] += cursors[band]);

        let (height, len) = (blocks.iter().map(RowBlock::height).sum(), cursors[BANDS]);
        let mut sweep =
            Self { height, cols: vec![0; len], rows: vec![0; len], values: vec![0.0; len] };
        for (index, row) in rows().enumerate() {
            let index = u16::try_from(index).expect("a sweep has at most SIDE rows");
            row.actives().for_each(|(col, value)| {
                let at = &mut cursors[col >> shift];
                (sweep.cols[*at], sweep.rows[*at], sweep.values[*at]) = (col as u32, index, value);
                *at += 1;
            });
        }
        sweep
    }

    /// The product of each row with `x`.
    pub fn dots(&self, x: &[f64]) -> Vec<f64> {
        let mut dots = vec![0.0; self.height];
        scatter(&self.values, (&self.cols, x), (&self.rows, &mut dots));
        dots
    }

    /// Adds each row to `sum`, times its weight.
    pub fn add_weighted_rows(&self, weights: &[f64], sum: &mut [f64]) {
        scatter(&self.values, (&self.rows, weights), (&self.cols, sum));
    }
}

/// `sums[to[i]] += values[i] · factors[from[i]]`
fn scatter<F: Copy + Into<u32>, T: Copy + Into<u32>>(
    values: &[f64],
    (from, factors): (&[F], &[f64]),
    (to, sums): (&[T], &mut [f64]),
) {
    let term =
        |value: f64, from: F, to: T| (to.into() as usize, value * factors[from.into() as usize]);
    let eights =
        values.as_chunks::<8>().0.iter().zip(from.as_chunks::<8>().0).zip(to.as_chunks::<8>().0);
    // Some virtual machines let no load overtake a store, so whatever can be is read ahead.
    for ((values, from), to) in eights {
        prefetch(values, AHEAD);
        prefetch(from, AHEAD);
        prefetch(to, AHEAD);
        let terms: [_; 8] = std::array::from_fn(|at| term(values[at], from[at], to[at]));
        for (place, term) in terms {
            sums[place] += term;
        }
    }
    for at in values.len() / 8 * 8..values.len() {
        let (place, term) = term(values[at], from[at], to[at]);
        sums[place] += term;
    }
}
