//! Statistics of a collection of numbers.

use num_traits::AsPrimitive;
use serde::{Deserialize, Serialize};

use crate::engine::pipeline::Batches;
use crate::engine::settings::check_count;
use crate::engine::{Data, Rdd};
use crate::{Error, Result};

const MAX_BUCKETS: usize = 1 << 24;

/// The count, extremes and moments of some numbers. Of none, the mean and variances are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    count: u64,
    sum: f64,
    mean: f64,
    /// About the mean, so that a large offset cancels nothing.
    squares: f64,
    min: f64,
    max: f64,
}

impl Stats {
    const EMPTY: Self = Self {
        count: 0,
        sum: 0.0,
        mean: f64::NAN,
        squares: f64::NAN,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
    };

    fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as u64;
        let extend = |(sum, min, max): (f64, f64, f64), x: f64| (sum + x, min.min(x), max.max(x));
        let (sum, min, max) = values.clone().fold((0.0, Self::EMPTY.min, Self::EMPTY.max), extend);
        // Clamping keeps rounding from giving a constant a variance.
        let mean = if min <= max { (sum / count as f64).clamp(min, max) } else { f64::NAN };
        Self { count, sum, mean, squares: values.map(|x| (x - mean).powi(2)).sum(), min, max }
    }

    /// By the update of Chan, Golub and LeVeque.
    fn merge(self, other: Self) -> Self {
        if self.count == 0 || other.count == 0 {
            return if self.count == 0 { other } else { self };
        }
        let (count, sum, shift) =
            (self.count + other.count, self.sum + other.sum, other.mean - self.mean);
        let share = other.count as f64 / count as f64;
        Self {
            count,
            sum,
            mean: if shift.is_finite() { self.mean + shift * share } else { sum / count as f64 },
            squares: self.squares + other.squares + shift * shift * self.count as f64 * share,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    /// How many numbers there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The least, leaving NaN aside.
    pub fn min(&self) -> f64 {
        self.min
    }

    /// The greatest, leaving NaN aside.
    pub fn max(&self) -> f64 {
        self.max
    }

    /// The variance, dividing by n.
    pub fn variance(&self) -> f64 {
        self.squares / self.count as f64
    }

    /// The variance, dividing by n − 1.
    pub fn sample_variance(&self) -> f64 {
        self.squares / (self.count as f64 - 1.0)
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

    /// Counts the numbers in equal buckets from the least to the greatest, or in one bucket if
    /// those are equal. There must be some numbers, and all must be finite.
    #[track_caller]
    pub fn histogram(&self, buckets: usize) -> Result<Histogram> {
        check_count("buckets", buckets, MAX_BUCKETS)?;
        let Stats { min, max, mean, .. } = self.stats()?;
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
