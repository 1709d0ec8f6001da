//! Errors of numeric predictions.

use serde::{Deserialize, Serialize};

use super::checks;
use crate::Result;

/// RMSE, MAE, R² and their kin, in constant memory.
///
/// ```
/// use firesteel::ml::metrics::RegressionMetrics;
///
/// let metrics = RegressionMetrics::of(&[1.0, 2.0, 6.0], &[1.0, 2.0, 3.0])?;
/// assert_eq!((metrics.mse(), metrics.mae()), (3.0, 1.0));
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RegressionMetrics {
    count: u64,
    squared_error: f64,
    absolute_error: f64,
    labels: Moments,
    predictions: Moments,
}

impl RegressionMetrics {
    /// An accumulator without rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scores one prediction per label. All must be finite.
    pub fn of(labels: &[f64], predictions: &[f64]) -> Result<Self> {
        Self::of_weighted(labels, predictions, &vec![1.0; labels.len()])
    }

    /// Like [`of`](Self::of), with a weight for each row.
    pub fn of_weighted(labels: &[f64], predictions: &[f64], weights: &[f64]) -> Result<Self> {
        checks::one_per_label(labels.len(), "predictions", predictions.len())?;
        checks::weights(labels.len(), weights)?;
        checks::each_row("label", "finite", labels, |label| label.is_finite())?;
        checks::each_row("prediction", "finite", predictions, |value| value.is_finite())?;
        let mut metrics = Self::new();
        for ((&label, &prediction), &weight) in labels.iter().zip(predictions).zip(weights) {
            metrics.add(label, prediction, weight);
        }
        Ok(metrics)
    }

    /// Counts one row. A NaN makes the scores NaN.
    #[inline]
    pub fn add(&mut self, label: f64, prediction: f64, weight: f64) {
        let error = label - prediction;
        self.count += 1;
        self.squared_error += weight * error * error;
        self.absolute_error += weight * error.abs();
        self.labels = self.labels.merge(Moments::single(label, weight));
        self.predictions = self.predictions.merge(Moments::single(prediction, weight));
    }

    /// The scores of the rows of both.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            squared_error: self.squared_error + other.squared_error,
            absolute_error: self.absolute_error + other.absolute_error,
            labels: self.labels.merge(other.labels),
            predictions: self.predictions.merge(other.predictions),
        }
    }

    /// The number of rows, whatever their weights.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The mean squared error.
    pub fn mse(&self) -> f64 {
        self.squared_error / self.labels.weight
    }

    /// The root of the mean squared error.
    pub fn rmse(&self) -> f64 {
        self.mse().sqrt()
    }

    /// The mean absolute error.
    pub fn mae(&self) -> f64 {
        self.absolute_error / self.labels.weight
    }

    /// The coefficient of determination, 1 − Σw(y − ŷ)² / Σw(y − ȳ)².
    ///
    /// For constant labels it is 1 if every prediction is exact, and otherwise 0. With weights it
    /// matches scikit-learn, not Spark, whose value changes when all weights are scaled.
    pub fn r2(&self) -> f64 {
        self.share_explained(self.labels.squares)
    }

    /// R² for a model without an intercept: 1 − Σw(y − ŷ)² / Σwy².
    pub fn r2_through_origin(&self) -> f64 {
        self.share_explained(self.labels.squares_about(Moments::default()))
    }

    /// The mean of (ŷ − ȳ)², which Spark calls `var`. It is not scikit-learn's ratio of this name.
    pub fn explained_variance(&self) -> f64 {
        self.predictions.squares_about(self.labels) / self.labels.weight
    }

    fn share_explained(&self, total_squares: f64) -> f64 {
        if total_squares == 0.0 && !self.mse().is_nan() {
            return f64::from(self.squared_error == 0.0);
        }
        1.0 - self.squared_error / total_squares
    }
}

/// A weighted mean and spread, merged by the update of Chan, Golub and LeVeque.
///
/// The mean is kept as an offset from the first value, so that a large common part costs no digits
/// and constant values have a spread of exactly zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moments {
    weight: f64,
    first: f64,
    offset: f64,
    /// The weighted sum of squared distances from the mean.
    squares: f64,
}

impl Moments {
    fn single(value: f64, weight: f64) -> Self {
        Self { weight, first: value, offset: 0.0, squares: 0.0 }
    }

    #[inline]
    fn merge(self, other: Self) -> Self {
        if self.weight == 0.0 {
            return other;
        }
        let weight = self.weight + other.weight;
        let gap = self.gap_to(other);
        let shift = gap * (other.weight / weight);
        let squares = self.squares + other.squares + self.weight * gap * shift;
        Self { weight, first: self.first, offset: self.offset + shift, squares }
    }

    /// The weighted sum of squared distances from the mean of `centre`.
    fn squares_about(self, centre: Self) -> f64 {
        self.squares + self.weight * self.gap_to(centre).powi(2)
    }

    /// The mean of `other` less this mean.
    fn gap_to(self, other: Self) -> f64 {
        (other.first - self.first) + (other.offset - self.offset)
    }
}
