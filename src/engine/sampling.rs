//! Random subsets that depend on the seed and the order of the elements, not on the partitions.

use std::ops::Range;

use super::random::Key;
use super::rdd::Lengths;
use super::{Data, Rdd};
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
        self.positioned_step("random_split", Lengths::Changed, move |batch, mut position| {
            batch.filter(|_| {
                position += 1;
                share.holds(position - 1)
            })
        })
    }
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
