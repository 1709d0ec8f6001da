//! Finds the places of many values in a sorted list.

use std::hint::select_unpredictable;

use crate::linalg::float::{larger, small_integer, smaller};

/// One search waits on each load in turn; this many side by side keep the core busy.
const LANES: usize = 8;
const MOST_BUCKETS: usize = 4096;

/// A binary search with a head start. The range of the list is cut into equal buckets, and a table
/// says where each begins. Unless the list is very uneven, a step or two then remain.
#[derive(Default)]
pub(super) struct Ranker {
    low: f64,
    scale: f64,
    /// Empty if there is no head start.
    starts: Box<[u16]>,
    /// How many entries from its start hold the answer, in the worst bucket.
    window: usize,
}

impl Ranker {
    /// For about `searches` searches of `sorted`, which has at most 2¹⁶ entries.
    pub fn new(sorted: &[f64], searches: u64) -> Self {
        let buckets = (searches / 32).min(MOST_BUCKETS as u64) as usize;
        let mut finite = sorted.iter().filter(|entry| entry.is_finite());
        let (Some(&low), Some(&high), true) =
            (finite.next(), finite.next_back(), buckets >= sorted.len())
        else {
            return Self::default();
        };
        let scale = buckets as f64 / (high - low);
        let mut ranker = Self { low, scale, starts: vec![0; buckets].into(), window: 0 };
        let mut sizes = vec![0; buckets];
        sorted.iter().for_each(|&entry| sizes[ranker.bucket(entry)] += 1);
        ranker.window = sizes.iter().copied().max().unwrap_or(0);
        let mut below = 0;
        for (start, size) in ranker.starts.iter_mut().zip(sizes) {
            *start = below.min(sorted.len() - ranker.window) as u16;
            below += size;
        }
        ranker
    }

    /// Never falls as `value` rises, whatever the rounding. So the entries of earlier buckets are
    /// below `value`, and those of later ones above. NaN is in the first.
    #[inline(always)]
    fn bucket(&self, value: f64) -> usize {
        let (place, last) = ((value - self.low) * self.scale, (self.starts.len() - 1) as f64);
        small_integer(smaller(larger(place, 0.0), last)) as usize
    }

    /// Calls `emit` with the index of each value and the number of `sorted` entries below it.
    #[inline(always)]
    pub fn rank_all(&self, sorted: &[f64], values: &[f64], mut emit: impl FnMut(usize, usize)) {
        let (groups, rest) =
            if sorted.is_empty() { (&[][..], values) } else { values.as_chunks::<LANES>() };
        for (number, group) in groups.iter().enumerate() {
            let (mut bases, mut len) = ([0; LANES], sorted.len());
            if !self.starts.is_empty() {
                len = self.window;
                for (base, &value) in bases.iter_mut().zip(group) {
                    *base = self.starts[self.bucket(value)].into();
                }
            }
            while len > 1 {
                let half = len / 2;
                for (base, &value) in bases.iter_mut().zip(group) {
                    *base = select_unpredictable(sorted[*base + half] < value, *base + half, *base);
                }
                len -= half;
            }
            for (lane, (&base, &value)) in bases.iter().zip(group).enumerate() {
                emit(number * LANES + lane, base + usize::from(sorted[base] < value));
            }
        }
        for (index, &value) in rest.iter().enumerate() {
            emit(groups.len() * LANES + index, sorted.partition_point(|&entry| entry < value));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::config(200))]

        #[test]
        fn ranks_match_a_plain_count(
            mut sorted in prop_oneof![
                prop::collection::vec(-9.0..9.0_f64, 0..60),
                prop::collection::vec(prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL | prop::num::f64::INFINITE, 0..9),
            ],
            mut values in prop::collection::vec(-10.0..10.0_f64, 0..40),
            searches in 0..20_000_u64,
        ) {
            sorted.sort_by(f64::total_cmp);
            values.splice(..0, [f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
            values.extend(sorted.iter().flat_map(|&entry| [entry.next_down(), entry, entry.next_up()]));
            let mut ranks = Vec::new();
            Ranker::new(&sorted, searches).rank_all(&sorted, &values, |index, rank| ranks.push((index, rank)));
            let plain = values.iter().map(|value| sorted.iter().filter(|entry| *entry < value).count());
            prop_assert_eq!(ranks, plain.enumerate().collect::<Vec<_>>());
        }
    }
}
