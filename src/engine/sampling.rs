//! Random subsets that depend on the seed and the order of the elements, not on the partitions.

use std::ops::Range;

use super::random::Key;
use super::rdd::Lengths;
use super::{Data, Rdd};
use crate::Error;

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
        let total: f64 = weights.iter().sum();
        if !(total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0)) {
            let given = format!("{weights:?}");
            let rule = "finite and not negative, with a positive sum";
            let error = move || Error::parameter("weights", rule, &given);
            return vec![self.context.failing("random_split", error); weights.len()];
        }
        let key = Key::new(seed, "split");
        let mut parts = Vec::new();
        let mut dealt = 0.0;
        for weight in weights {
            parts.push(self.keep_draws(dealt / total..(dealt + weight) / total, key));
            dealt += weight;
        }
        parts
    }

    /// Keeps the elements whose position draws a number in `draws`.
    #[track_caller]
    fn keep_draws(&self, draws: Range<f64>, key: Key) -> Self {
        self.positioned_step("random_split", Lengths::Changed, move |batch, mut position| {
            batch.filter(|_| {
                position += 1;
                draws.contains(&key.child(position - 1).unit())
            })
        })
    }
}
