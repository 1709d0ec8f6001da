//! Quantiles from a small summary that merges, after Greenwald and Khanna (2001).
//!
//! The summary is a sorted list of *marks*: values of the data, each with bounds on its rank. If at
//! most 2e numbers can lie between any two neighbours, every rank is within e of some mark. Merging
//! two lists adds their gaps, so the guarantee holds for any order of merges. Marks are dropped as
//! far as the allowed gap permits. That gap grows a little faster than the count, so that even a
//! merge of two full summaries leaves room to drop some.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Fewer numbers than this are kept exactly. It is also the least that are sorted at a time.
const EXACT: usize = 8192;

/// Answers are values of the data, whose ranks are off by at most `relative_error` times the count.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct QuantileSketch {
    relative_error: f64,
    marks: Vec<Mark>,
    /// The keys of the numbers that the marks do not cover yet.
    pending: Vec<i64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Mark {
    key: i64,
    /// No more numbers than this are less than the mark.
    below: u64,
    /// No fewer numbers than this are less than or equal to it.
    through: u64,
}

impl QuantileSketch {
    /// Refuses arguments that are out of range, before any work is done.
    pub(crate) fn check(probabilities: &[f64], relative_error: f64) -> Result<()> {
        let named = probabilities.iter().map(|&probability| ("probabilities", probability));
        match named
            .chain([("relative_error", relative_error)])
            .find(|x| !(0.0..=1.0).contains(&x.1))
        {
            Some((name, given)) => Err(Error::parameter(name, "between 0 and 1", given)),
            None => Ok(()),
        }
    }

    /// With an error of 0, every distinct value is kept.
    pub(crate) fn new(relative_error: f64) -> Self {
        Self { relative_error, marks: Vec::new(), pending: Vec::new() }
    }

    /// NaN is skipped, here and in the other ways to add.
    #[inline]
    pub(crate) fn add(&mut self, value: f64) {
        if !value.is_nan() {
            self.pending.push(key(value));
            // In step with the marks, so that merging costs a constant per number.
            if self.pending.len() >= EXACT.max(self.marks.len()) {
                self.compact();
            }
        }
    }

    pub(crate) fn extend(&mut self, values: &[f64]) {
        values.iter().for_each(|&value| self.add(value));
    }

    /// Takes the same time for any `count`.
    pub(crate) fn add_repeated(&mut self, value: f64, count: u64) {
        if count > 0 && !value.is_nan() {
            self.absorb(&[Mark { key: key(value), below: 0, through: count }]);
        }
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.absorb(&other.marks);
        other.pending.into_iter().for_each(|key| self.add(value(key)));
        self
    }

    /// For each p, the number of rank ⌈p·n⌉, or the least for 0. NaN if there are no numbers.
    pub(crate) fn quantiles(&self, probabilities: &[f64]) -> Vec<f64> {
        let marks = self.all_marks();
        let count = count(&marks);
        let quantile = |probability: &f64| {
            let rank = ((probability * count as f64).ceil() as u64).min(count).max(1);
            let short = |mark: &Mark| rank.saturating_sub(mark.through);
            let over = |mark: &Mark| (mark.below + 1).saturating_sub(rank);
            let next = marks.partition_point(|mark| short(mark) > over(mark));
            let around = marks.iter().skip(next.saturating_sub(1)).take(2);
            let nearest = around.min_by_key(|mark| short(mark).max(over(mark)));
            nearest.map_or(f64::NAN, |mark| value(mark.key))
        };
        probabilities.iter().map(quantile).collect()
    }

    /// For each rank, from 1 to the count, two numbers that the number of that rank lies between.
    pub(crate) fn bounds<const N: usize>(&self, ranks: [u64; N]) -> [[f64; 2]; N] {
        let marks = self.all_marks();
        ranks.map(|rank| {
            let lower = marks.partition_point(|mark| mark.below < rank) - 1;
            let upper = marks.partition_point(|mark| mark.through < rank);
            [lower, upper].map(|at| value(marks[at].key))
        })
    }

    fn all_marks(&self) -> Vec<Mark> {
        let mut whole = self.clone();
        whole.compact();
        whole.marks
    }

    /// Turns the pending numbers into marks. Worth doing before a sketch is put aside.
    pub(crate) fn compact(&mut self) {
        let mut keys = std::mem::take(&mut self.pending);
        keys.sort_unstable();
        let mut through = 0;
        let mark = |run: &[i64]| {
            let below = through;
            through += run.len() as u64;
            Mark { key: run[0], below, through }
        };
        let mut exact = Vec::with_capacity(keys.len());
        exact.extend(keys.chunk_by(|a, b| a == b).map(mark));
        self.absorb(&exact);
    }

    fn absorb(&mut self, others: &[Mark]) {
        if others.is_empty() {
            return;
        }
        let gap = self.allowed_gap(count(&self.marks) + count(others));
        let mut merged = merged(&self.marks, others);
        let mut last = merged.next().expect("there are some marks");
        let (mut kept, mut covered) = (Vec::new(), 0);
        for mark in merged {
            if kept.is_empty() || mark.below > covered + gap {
                covered = last.through;
                kept.push(last);
            }
            last = mark;
        }
        kept.push(last);
        kept.shrink_to_fit();
        self.marks = kept;
    }

    /// The share of the error that may be used rises from nothing towards all, as the count doubles.
    fn allowed_gap(&self, count: u64) -> u64 {
        let doublings = f64::from((count / EXACT as u64).checked_ilog2().map_or(0, |log| log + 1));
        2 * (self.relative_error * count as f64 * doublings / (doublings + 3.0)) as u64
    }
}

/// The marks of both lists, in order, with their ranks among the numbers of both.
fn merged<'a>(mut a: &'a [Mark], mut b: &'a [Mark]) -> impl Iterator<Item = Mark> + 'a {
    let (counts, mut through) = ([count(a), count(b)], [0, 0]);
    std::iter::from_fn(move || {
        let key = a.first().into_iter().chain(b.first()).map(|mark| mark.key).min()?;
        let mut below = 0;
        for (side, rest) in [&mut a, &mut b].into_iter().enumerate() {
            below += rest.first().map_or(counts[side], |next| next.below);
            if let Some((next, after)) = rest.split_first().filter(|(next, _)| next.key == key) {
                (through[side], *rest) = (next.through, after);
            }
        }
        Some(Mark { key, below, through: through[0] + through[1] })
    })
}

/// The greatest number is never dropped, so its mark tells the count.
fn count(marks: &[Mark]) -> u64 {
    marks.last().map_or(0, |mark| mark.through)
}

/// An integer that orders as `value` does, and sorts faster. The two zeros give the same.
fn key(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    if value < 0.0 { -magnitude } else { magnitude }
}

fn value(key: i64) -> f64 {
    f64::from_bits(key.unsigned_abs()).copysign(key as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Scattered, ascending or descending numbers, of about `distinct` values.
    fn numbers(count: u64, distinct: u64, order: u8) -> Vec<f64> {
        let number = |i: u64| match order {
            0 => (i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) % distinct,
            1 => i * distinct / count,
            _ => (count - i) * distinct / count,
        };
        (0..count).map(|i| number(i) as f64 - (distinct / 2) as f64).collect()
    }

    fn in_a_tree(values: &[f64], leaf: usize, error: f64) -> QuantileSketch {
        if values.len() > leaf {
            let (left, right) = values.split_at(values.len() / 2);
            return in_a_tree(left, leaf, error).merge(in_a_tree(right, leaf, error));
        }
        let mut sketch = QuantileSketch::new(error);
        sketch.extend(values);
        sketch
    }

    proptest! {
        #![proptest_config(crate::testing::config(40))]

        #[test]
        fn ranks_are_within_the_error(
            count in prop_oneof![1..50_u64, 1..200_000_u64],
            distinct in prop_oneof![1..40_u64, Just(1 << 30)],
            order in 0..3_u8,
            leaf in 1..60_000_usize,
            zeros in prop_oneof![Just(0), 0..99_000_usize],
            error in prop_oneof![Just(0.0), Just(1.0), 0.0..0.05],
        ) {
            let mut values = numbers(count, distinct, order);
            let mut sketch = in_a_tree(&values, leaf, error);
            sketch.add_repeated(-0.0, zeros as u64);
            sketch.add(f64::NAN);
            values.resize(values.len() + zeros, 0.0);
            values.sort_by(f64::total_cmp);

            let len = values.len();
            let probabilities = Vec::from_iter((0..=200).map(|i| f64::from(i) / 200.0));
            for (&p, answer) in probabilities.iter().zip(sketch.quantiles(&probabilities)) {
                let exact = len < EXACT || p == 0.0 || p == 1.0;
                let slack = if exact { 0 } else { (error * len as f64) as usize };
                let at = ((p * len as f64).ceil() as usize).max(1) - 1;
                let allowed = &values[at.saturating_sub(slack)..len.min(at + slack + 1)];
                prop_assert!(allowed.binary_search_by(|x| x.total_cmp(&answer)).is_ok(), "{p}");
            }
        }
    }

    #[test]
    fn the_summary_stays_small_however_it_is_merged() {
        for (order, leaf) in [(0, usize::MAX), (0, 10_000), (1, usize::MAX), (2, 10_000)] {
            let marks = in_a_tree(&numbers(2_000_000, 1 << 30, order), leaf, 0.01).marks.len();
            assert!(marks < 1500, "{marks} marks");
        }
    }

    #[test]
    fn a_vast_run_of_zeros_is_one_mark() {
        let mut sketch = QuantileSketch::new(0.0);
        sketch.extend(&[f64::NEG_INFINITY, 2.0]);
        sketch.add_repeated(0.0, 1 << 50);
        assert_eq!(sketch.quantiles(&[0.0, 0.5, 1.0]), [f64::NEG_INFINITY, 0.0, 2.0]);
    }
}
