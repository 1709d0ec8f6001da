//! Random subsets that depend on the seed and the order of the elements, not on the partitions.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use crate::engine::batch::Batch;
use crate::engine::random::Key;
use crate::engine::rdd::Keeps;
use crate::engine::settings::check_count;
use crate::engine::{Data, Portable, Rdd};
use crate::{Error, Result};

impl<T: Data> Rdd<T> {
    /// Deals each element to one of several collections, with chances in proportion to `weights`.
    ///
    /// The parts are disjoint and complete, and the same for any number of threads or partitions.
    /// Weights must be finite and not negative, with a positive sum; otherwise actions on the parts
    /// are errors.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let parts = ctx.range(0..1000).random_split(&[0.8, 0.2], 7);
    /// assert_eq!(parts[0].count()? + parts[1].count()?, 1000);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn random_split(&self, weights: &[f64], seed: u64) -> Vec<Self> {
        let shares = match self.shares(weights, seed) {
            Ok(shares) => shares,
            Err(failing) => return failing,
        };
        // A loop, because a closure would hide the caller's location.
        let mut parts = Vec::new();
        for share in shares {
            parts.push(self.keep_share(share));
        }
        parts
    }

    /// Like [`random_split`](Self::random_split) on the rows inside the elements. `height` counts
    /// an element's rows, and `filter` keeps those that are marked.
    #[track_caller]
    pub(crate) fn random_split_rows(
        &self,
        weights: &[f64],
        seed: u64,
        height: fn(&T) -> usize,
        filter: fn(&T, Vec<bool>) -> Result<T>,
    ) -> Vec<Self> {
        let placed = self.zip_with_first_row(height);
        let keep = |share: Share| {
            placed.try_map_ref("random_split", move |(rows, first)| {
                let positions = *first..first + height(rows) as u64;
                filter(rows, positions.map(|position| share.holds(position)).collect())
            })
        };
        match self.shares(weights, seed) {
            Ok(shares) => shares.into_iter().map(keep).collect(),
            Err(failing) => failing,
        }
    }

    /// One share per weight or, if the weights break their rule, one collection that says so.
    #[track_caller]
    fn shares(&self, weights: &[f64], seed: u64) -> Result<Vec<Share>, Vec<Self>> {
        let total: f64 = weights.iter().sum();
        if !(total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0)) {
            let given = format!("{weights:?}");
            let rule = "finite and not negative, with a positive sum";
            let error = move || Error::parameter("weights", rule, &given);
            return Err(vec![self.context.failing("random_split", error); weights.len()]);
        }
        let key = Key::new(seed, "split");
        let mut dealt = 0.0;
        let deal = |weight| {
            let start = dealt / total;
            dealt += weight;
            Share { key, draws: start..dealt / total }
        };
        Ok(weights.iter().map(deal).collect())
    }

    #[track_caller]
    fn keep_share(&self, share: Share) -> Self {
        self.positioned_step("random_split", Keeps::KEYS, move |batch, mut position| {
            batch.filter(|_| {
                position += 1;
                share.holds(position - 1)
            })
        })
    }
}

impl<T: Data> Rdd<T> {
    /// A random subset. Without replacement, each element is kept with probability `fraction`. With
    /// it, each is repeated a Poisson number of times, on average `fraction`, which may be up to 1000.
    #[track_caller]
    pub fn sample(&self, with_replacement: bool, fraction: f64, seed: u64) -> Self {
        let check = move || check_fraction(with_replacement, fraction);
        self.context.if_invalid("sample", check).unwrap_or(self.sample_as(
            "sample",
            with_replacement,
            seed,
            move |_| fraction,
        ))
    }

    #[track_caller]
    fn sample_as(
        &self,
        name: &'static str,
        with_replacement: bool,
        seed: u64,
        fraction: impl Fn(&T) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let key = Key::new(seed, "sample");
        self.positioned_step(name, Keeps::KEYS, move |batch, first| {
            let mut draws = (first..).map(|position| key.child(position));
            if !with_replacement {
                return batch
                    .filter(|item| draws.next().is_some_and(|draw| draw.unit() < fraction(item)));
            }
            Batch::Owned(
                batch
                    .iter()
                    .zip(draws)
                    .flat_map(|(item, draw)| {
                        std::iter::repeat_n(item, draw.poisson(fraction(item)))
                    })
                    .cloned()
                    .collect(),
            )
        })
    }

    /// Exactly `count` random elements, in a random order. Without replacement, no more than there are.
    #[track_caller]
    pub fn take_sample(&self, with_replacement: bool, count: usize, seed: u64) -> Result<Vec<T>>
    where
        T: Portable,
    {
        let (len, key) = (self.count()? as usize, Key::new(seed, "take_sample"));
        let count = if with_replacement && len > 0 { count } else { count.min(len) };
        check_count("count", count.max(1), u32::MAX as usize)?;
        // A Fisher-Yates shuffle of the positions, which stores only those that have moved.
        let mut moved = foldhash::HashMap::default();
        let draw = |turn: usize| {
            let draw = key.child(turn as u64);
            if with_replacement {
                return draw.below(len) as u64;
            }
            let (other, own) = (turn + draw.below(len - turn), moved.remove(&turn).unwrap_or(turn));
            (if other == turn { own } else { moved.insert(other, own).unwrap_or(other) }) as u64
        };
        let drawn: Vec<u64> = (0..count).map(draw).collect();
        let mut wanted = drawn.clone();
        wanted.sort_unstable();
        wanted.dedup();

        let positions = wanted.clone();
        let found = self.positioned_step("take_sample", Keeps::KEYS, move |batch, first| {
            let mut next = positions[positions.partition_point(|&p| p < first)..].iter().peekable();
            let mut position = first..;
            batch.filter(|_| {
                position.next().is_some_and(|position| next.next_if_eq(&&position).is_some())
            })
        });
        let found = found.collect()?;
        Ok(drawn
            .iter()
            .filter_map(|position| found.get(wanted.binary_search(position).ok()?).cloned())
            .collect())
    }
}

impl<K: Data + Hash + Eq, V: Data> Rdd<(K, V)> {
    /// Like [`sample`](Self::sample), with a fraction for each key. Other keys are dropped.
    #[track_caller]
    pub fn sample_by_key(
        &self,
        with_replacement: bool,
        fractions: impl IntoIterator<Item = (K, f64)>,
        seed: u64,
    ) -> Self {
        let fractions = HashMap::<K, f64>::from_iter(fractions);
        let all: Vec<_> = fractions.values().copied().collect();
        let check =
            move || all.iter().try_for_each(|&fraction| check_fraction(with_replacement, fraction));
        let fraction = move |(key, _): &(K, V)| fractions.get(key).copied().unwrap_or(0.0);
        self.context.if_invalid("sample_by_key", check).unwrap_or(self.sample_as(
            "sample_by_key",
            with_replacement,
            seed,
            fraction,
        ))
    }
}

fn check_fraction(with_replacement: bool, fraction: f64) -> Result<()> {
    let most = if with_replacement { 1000.0 } else { 1.0 };
    if !(0.0..=most).contains(&fraction) {
        return Err(Error::parameter("fraction", format!("between 0 and {most}"), fraction));
    }
    Ok(())
}

/// One part of a split: the positions that draw a number in `draws`.
struct Share {
    key: Key,
    draws: Range<f64>,
}

impl Share {
    #[inline]
    fn holds(&self, position: u64) -> bool {
        self.draws.contains(&self.key.child(position).unit())
    }
}
