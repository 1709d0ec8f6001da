//! The count, extremes, mean and spread of numbers, in a form that merges.

use serde::{Deserialize, Serialize};

/// Statistics that are kept relative to an origin among the numbers, so that a large common offset
/// costs no accuracy and a constant has no spread. A NaN spoils `mean` and `squares` only.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub(crate) count: u64,
    pub(crate) min: f64,
    pub(crate) max: f64,
    /// Always finite.
    pub(crate) origin: f64,
    /// The mean's distance from `origin`.
    pub(crate) mean: f64,
    /// The sum of squared distances from the mean.
    pub(crate) squares: f64,
}

impl Moments {
    pub(crate) const EMPTY: Self = Self {
        count: 0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        origin: 0.0,
        mean: f64::NAN,
        squares: f64::NAN,
    };

    /// By the corrected two-pass method: a rough mean is the origin.
    pub(crate) fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let extend = |(count, sum, min, max): (u64, f64, f64, f64), x: f64| {
            (count + 1, sum + x, if x < min { x } else { min }, if x > max { x } else { max })
        };
        let (count, sum, min, max) =
            values.clone().fold((0, 0.0, Self::EMPTY.min, Self::EMPTY.max), extend);
        let rough = Self::rough(count, sum, min, max);
        let add = |(sum, squares), distance: f64| (sum + distance, squares + distance * distance);
        let (sum, squares) = values.map(|x| x - rough.origin).fold((0.0, 0.0), add);
        rough.corrected(sum, squares)
    }

    /// What the first pass finds, which is all but `mean` and `squares`.
    #[inline]
    pub(crate) fn rough(count: u64, sum: f64, min: f64, max: f64) -> Self {
        let mean = (sum / count as f64).max(min).min(max);
        Self { count, min, max, origin: if mean.is_finite() { mean } else { 0.0 }, ..Self::EMPTY }
    }

    /// Adds what the second pass finds: the `sum` of the distances from the origin, and of their
    /// `squares`.
    #[inline]
    pub(crate) fn corrected(self, sum: f64, squares: f64) -> Self {
        let mean = sum / self.count as f64;
        let squares = if squares == f64::INFINITY && mean.is_finite() {
            squares
        } else {
            (squares - sum * mean).abs()
        };
        Self { mean, squares, ..self }
    }

    /// By the update of Chan, Golub and LeVeque.
    #[inline]
    pub(crate) fn merge(self, other: Self) -> Self {
        if self.count == 0 || other.count == 0 {
            return if self.count == 0 { other } else { self };
        }
        let count = self.count + other.count;
        let share = other.count as f64 / count as f64;
        let shift = self.distance_to(&other);
        let (origin, mean) = if shift.is_finite() {
            (self.origin, self.mean + shift * share)
        } else {
            (0.0, self.average() * (1.0 - share) + other.average() * share)
        };
        Self {
            count,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            origin,
            mean,
            squares: self.squares + other.squares + shift * shift * self.count as f64 * share,
        }
    }

    /// How far the mean of `other` lies above this one.
    pub(crate) fn distance_to(&self, other: &Self) -> f64 {
        (other.origin - self.origin) + (other.mean - self.mean)
    }

    /// The mean itself.
    pub(crate) fn average(&self) -> f64 {
        self.origin + self.mean
    }

    /// The variance, dividing by n − 1.
    pub(crate) fn sample_variance(&self) -> f64 {
        self.squares / (self.count as f64 - 1.0)
    }
}

impl Default for Moments {
    fn default() -> Self {
        Self::EMPTY
    }
}
