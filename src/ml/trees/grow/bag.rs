//! How many times each row appears in a tree's sample.

use std::ops::Range;

use crate::cpu::{cells, low_bits, pick, vectorized};
use crate::engine::random::Key;

/// Counts are cut off here. A Poisson(1) count is larger once in a million rows.
const MAX_COUNT: usize = 8;
const DRAW_BITS: u32 = 30;

/// A tree's sample of the rows. Counts are looked up by row, so they need not be stored.
#[derive(Clone)]
pub(in crate::ml::trees) struct Bag {
    salts: [u32; 2],
    /// A row's count is the number of these that its draw reaches.
    steps: [i32; MAX_COUNT],
    /// A row that is always in, so that no sample is empty.
    anchor: u32,
}

impl Bag {
    /// Poisson(`rate`) counts if `bootstrap`; otherwise each row once, with probability `rate`.
    /// `usable` says whether a row has weight; one of the `rows` must.
    pub fn new(
        key: Key,
        bootstrap: bool,
        rate: f64,
        rows: u32,
        usable: impl Fn(u32) -> bool,
    ) -> Self {
        let mut chance = if bootstrap { (-rate).exp() } else { 1.0 - rate };
        let mut at_most = 0.0;
        let steps = std::array::from_fn(|count| {
            at_most += chance;
            chance = if bootstrap { chance * rate / (count + 1) as f64 } else { 1.0 };
            (at_most.min(1.0) * f64::from(1 << DRAW_BITS)) as i32
        });
        let start = key.child(0).below(rows as usize) as u32;
        let anchor = (start..rows).chain(0..start).find(|&row| usable(row)).unwrap_or(start);
        let bits = key.child(1).bits();
        Self { salts: [bits as u32, (bits >> 32) as u32], steps, anchor }
    }

    /// A number of distinct rows that the sample is unlikely to exceed.
    pub fn likely_most(&self, rows: u32) -> usize {
        let share = 1.0 - f64::from(self.steps[0]) / f64::from(1 << DRAW_BITS);
        (share * f64::from(rows) + 4.0 * f64::from(rows).sqrt()) as usize
    }

    /// Appends `item(row, count)` to `out` for each of `rows` that is in the sample, if `inside`,
    /// or else for each that is not.
    pub fn select<T: Copy + Default>(
        &self,
        rows: Range<u32>,
        inside: bool,
        item: impl Fn(u32, u32) -> T,
        out: &mut Vec<T>,
    ) {
        vectorized(
            #[inline(always)]
            || {
                let mut picked = [T::default(); 64];
                for first in rows.clone().step_by(64) {
                    let counts = self.counts(first);
                    let mut kept = 0;
                    for (at, &count) in counts.iter().enumerate() {
                        kept |= u64::from((count > 0) == inside) << at;
                    }
                    kept &= low_bits(64.min((rows.end - first) as usize));
                    let len = pick(kept, cells(&mut picked), |at| {
                        item(first + at as u32, counts[at % 64])
                    });
                    out.extend_from_slice(&picked[..len]);
                }
            },
        );
    }

    /// The counts of 64 rows.
    #[inline(always)]
    fn counts(&self, first: u32) -> [u32; 64] {
        let mut counts = [0; 64];
        for (offset, count) in counts.iter_mut().enumerate() {
            let row = first + offset as u32;
            let draw = (mix(mix(row ^ self.salts[0]) ^ self.salts[1]) >> (32 - DRAW_BITS)) as i32;
            let drawn: u32 = self.steps.iter().map(|&step| u32::from(draw >= step)).sum();
            *count = drawn.max(u32::from(row == self.anchor));
        }
        counts
    }
}

/// MurmurHash3's finalizer. Unlike a 64-bit hash, it runs eight rows to an AVX2 instruction.
#[inline(always)]
fn mix(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    x ^ (x >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: u32 = 200_000;

    fn counts(tree: u64, bootstrap: bool, rate: f64) -> Vec<u32> {
        let bag = Bag::new(Key::new(1, "test").child(tree), bootstrap, rate, ROWS, |_| true);
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        bag.select(0..ROWS, true, |row, count| (row, count), &mut inside);
        bag.select(0..ROWS, false, |row, count| (row, count), &mut outside);
        inside.append(&mut outside);
        inside.sort_unstable();
        assert!(inside.iter().map(|entry| entry.0).eq(0..ROWS));
        inside.into_iter().map(|entry| entry.1).collect()
    }

    fn share(hits: impl Iterator<Item = bool>) -> f64 {
        hits.filter(|&hit| hit).count() as f64 / f64::from(ROWS)
    }

    /// Four standard errors of a share of `ROWS`.
    const NOISE: f64 = 0.0045;

    #[test]
    fn bootstrap_counts_are_poisson_and_independent_between_trees() {
        let (first, second) = (counts(0, true, 1.0), counts(1, true, 1.0));
        // scipy.stats.poisson.pmf(range(4), 1)
        for (count, expected) in (0..).zip([0.367879, 0.367879, 0.183940, 0.061313]) {
            assert!((share(first.iter().map(|&c| c == count)) - expected).abs() < NOISE);
        }
        let both_out = share(first.iter().zip(&second).map(|(&a, &b)| a + b == 0));
        assert!((both_out - (-2.0_f64).exp()).abs() < NOISE);
    }

    #[test]
    fn subsampling_takes_a_row_at_most_once_and_never_takes_none() {
        let half = counts(0, false, 0.5);
        assert_eq!(half.iter().max(), Some(&1));
        assert!((share(half.iter().map(|&c| c == 1)) - 0.5).abs() < NOISE);
        assert!(counts(0, false, 1.0).iter().all(|&count| count == 1));
        assert_eq!(counts(0, true, 1e-12).iter().sum::<u32>(), 1);
    }
}
