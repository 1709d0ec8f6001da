//! Statistics of a collection of numbers.

use num_traits::AsPrimitive;
use serde::{Deserialize, Serialize};

use crate::engine::pipeline::Batches;
use crate::engine::settings::check_count;
use crate::engine::{Data, Moments, QuantileSketch, Rdd};
use crate::{Error, Result};

const MAX_BUCKETS: usize = 1 << 24;

/// The count, extremes and moments of some numbers. Of none, the mean and variances are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    moments: Moments,
    sum: f64,
}

impl Stats {
    const EMPTY: Self = Self { moments: Moments::EMPTY, sum: 0.0 };

    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        Self { moments: Moments::of(values.clone()), sum: values.sum() }
    }

    fn merge(self, other: Self) -> Self {
        Self { moments: self.moments.merge(other.moments), sum: self.sum + other.sum }
    }

    /// How many numbers there are.
    pub fn count(&self) -> u64 {
        self.moments.count
    }

    /// Their sum.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.moments.average()
    }

    /// The least, leaving NaN aside.
    pub fn min(&self) -> f64 {
        self.moments.min
    }

    /// The greatest, leaving NaN aside.
    pub fn max(&self) -> f64 {
        self.moments.max
    }

    /// The variance, dividing by n.
    pub fn variance(&self) -> f64 {
        self.moments.squares / self.count() as f64
    }

    /// The variance, dividing by n − 1.
    pub fn sample_variance(&self) -> f64 {
        self.moments.sample_variance()
    }

    /// The root of [`variance`](Self::variance).
    pub fn stdev(&self) -> f64 {
        self.variance().sqrt()
    }

    /// The root of [`sample_variance`](Self::sample_variance).
    pub fn sample_stdev(&self) -> f64 {
        self.sample_variance().sqrt()
    }
}

/// Counts by bucket. A bucket holds its lower edge, and the last one its upper edge too.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// One more than there are buckets.
    pub edges: Vec<f64>,
    /// How many numbers each bucket holds.
    pub counts: Vec<u64>,
}

macro_rules! statistics {
    ($($name:ident),+) => {
        $(#[doc = concat!("See [`Stats::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name(&self) -> Result<f64> {
            Ok(self.stats()?.$name())
        })+
    };
}

impl<T: Data + AsPrimitive<f64>> Rdd<T> {
    /// The count, mean, variance and extremes, in one pass.
    #[track_caller]
    pub fn stats(&self) -> Result<Stats> {
        let summarize = |_, mut batches: Batches<T>| {
            batches.try_fold(Stats::EMPTY, |stats, batch| {
                Ok(stats.merge(Stats::of(batch?.iter().map(|x| x.as_()))))
            })
        };
        Ok(self.run_and_merge("stats", summarize, Stats::merge)?.unwrap_or(Stats::EMPTY))
    }

    statistics!(mean, variance, stdev, sample_variance, sample_stdev);

    /// For each probability p, a number whose rank among the n is within `relative_error`·n of
    /// ⌈p·n⌉, in one pass. NaN is skipped, and is the answer if no numbers are left.
    ///
    /// The least and the greatest are exact, and so is everything for a few thousand numbers. An
    /// error of 0 is exact for any number, but holds every distinct value in memory.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let quartiles = ctx.range(1..101).approx_quantiles(&[0.25, 0.5, 0.75], 0.001)?;
    /// assert_eq!(quartiles, [25.0, 50.0, 75.0]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn approx_quantiles(&self, probabilities: &[f64], relative_error: f64) -> Result<Vec<f64>> {
        QuantileSketch::check(probabilities, relative_error)?;
        let empty = || QuantileSketch::new(relative_error);
        let summarize = |_, batches: Batches<T>| {
            let mut sketch = empty();
            for batch in batches {
                batch?.iter().for_each(|x| sketch.add(x.as_()));
            }
            sketch.compact();
            Ok(sketch)
        };
        let sketch = self.run_and_merge("approx_quantiles", summarize, QuantileSketch::merge)?;
        Ok(sketch.unwrap_or_else(empty).quantiles(probabilities))
    }

    /// Counts the numbers in equal buckets from the least to the greatest, or in one bucket if
    /// those are equal. There must be some numbers, and all must be finite.
    #[track_caller]
    pub fn histogram(&self, buckets: usize) -> Result<Histogram> {
        check_count("buckets", buckets, MAX_BUCKETS)?;
        let Moments { min, max, mean, .. } = self.stats()?.moments;
        if !(min.is_finite() && max.is_finite()) || mean.is_nan() {
            return Err(Error::data("a histogram of equal buckets needs some numbers, all finite"));
        }
        let buckets = if min < max { buckets } else { 1 };
        // Multiplying first keeps round edges exact; halves keep the widest span finite.
        let edge = |index: usize| match (max - min) * index as f64 / buckets as f64 {
            offset if offset.is_finite() => min + offset,
            _ => 2.0 * (min / 2.0 + (max / 2.0 - min / 2.0) * (index as f64 / buckets as f64)),
        };
        let edges: Vec<_> = (0..buckets).map(|index| edge(index).min(max)).chain([max]).collect();
        Ok(Histogram { counts: self.histogram_with(&edges)?, edges })
    }

    /// Counts the numbers between each of the ascending `edges` and the next, as in [`Histogram`].
    /// Numbers outside them, and NaN, are not counted.
    #[track_caller]
    pub fn histogram_with(&self, edges: &[f64]) -> Result<Vec<u64>> {
        let ([first, inner @ .., last], true) = (edges, edges.is_sorted()) else {
            return Err(Error::parameter(
                "edges",
                "two or more numbers, ascending",
                format!("{edges:?}"),
            ));
        };
        let add = |mut counts: Vec<u64>, x: &T| {
            if (first..=last).contains(&&x.as_()) {
                counts[inner.partition_point(|&edge| edge <= x.as_())] += 1;
            }
            counts
        };
        self.tree_aggregate(vec![0; inner.len() + 1], add, |a, b| {
            a.iter().zip(b).map(|(a, b)| a + b).collect()
        })
    }
}
