//! How well scores rank one class above another.

use serde::{Deserialize, Serialize};

use super::checks;
use crate::linalg::float::ordered_bits;
use crate::{Error, Result};

/// The exact areas under the ROC and precision-recall curves.
///
/// It keeps every score, and sorts them when an area is asked for. Tied scores make one point of a
/// curve, so the order of the rows never matters.
///
/// ```
/// use firesteel::ml::metrics::BinaryMetrics;
///
/// let metrics = BinaryMetrics::of(&[false, true, false, true], &[0.2, 0.5, 0.5, 0.9])?;
/// assert_eq!(metrics.roc_auc()?, 0.875);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BinaryMetrics {
    rows: Vec<Scored>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Scored {
    score: f64,
    /// Negated for a negative row, which saves a third of the memory.
    signed_weight: f64,
}

/// The weight of the rows that score at least some threshold.
#[derive(Clone, Copy, Default)]
struct Flagged {
    positives: f64,
    negatives: f64,
}

impl BinaryMetrics {
    /// An accumulator without rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes one score per label. A higher score stands for `true`; only NaN is refused.
    pub fn of(labels: &[bool], scores: &[f64]) -> Result<Self> {
        Self::of_weighted(labels, scores, &vec![1.0; labels.len()])
    }

    /// Like [`of`](Self::of), with a weight for each row.
    pub fn of_weighted(labels: &[bool], scores: &[f64], weights: &[f64]) -> Result<Self> {
        checks::one_per_label(labels.len(), "scores", scores.len())?;
        checks::weights(labels.len(), weights)?;
        checks::each_row("score", "a number", scores, |score| !score.is_nan())?;
        let mut metrics = Self::new();
        for ((&label, &score), &weight) in labels.iter().zip(scores).zip(weights) {
            metrics.add(label, score, weight);
        }
        Ok(metrics)
    }

    /// Counts one row, if its weight is positive. A NaN score makes the areas errors.
    #[inline]
    pub fn add(&mut self, positive: bool, score: f64, weight: f64) {
        if weight > 0.0 {
            self.rows
                .push(Scored { score, signed_weight: if positive { weight } else { -weight } });
        }
    }

    /// The scores of the rows of both.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.rows.extend(other.rows);
        self
    }

    /// The area under the ROC curve: the chance that a positive row outscores a negative one, with
    /// ties counting half. It is an error unless both classes occur.
    pub fn roc_auc(&self) -> Result<f64> {
        Ok(self.areas()?.0)
    }

    /// The area under the precision-recall curve. It is an error unless both classes occur.
    ///
    /// As in Spark, it is a sum of trapezoids that starts at the precision of the highest score.
    /// That is not scikit-learn's average precision.
    pub fn pr_auc(&self) -> Result<f64> {
        Ok(self.areas()?.1)
    }

    /// [`roc_auc`](Self::roc_auc) and [`pr_auc`](Self::pr_auc), for the price of one sort.
    pub fn areas(&self) -> Result<(f64, f64)> {
        if self.rows.iter().any(|row| row.score.is_nan()) {
            return Err(Error::data("the area under a curve is undefined, since a score is NaN"));
        }
        let mut rows = self.rows.clone();
        // Ordering ties by weight makes even the rounding independent of the order of the rows.
        let key = |row: &Scored| {
            u128::from(!ordered_bits(row.score)) << 64 | u128::from(row.signed_weight.to_bits())
        };
        rows.sort_unstable_by_key(key);

        // One point per distinct score, from the highest down.
        let curve = || {
            rows.chunk_by(|a, b| a.score == b.score).scan(Flagged::default(), |flagged, tie| {
                for row in tie {
                    flagged.positives += row.signed_weight.max(0.0);
                    flagged.negatives -= row.signed_weight.min(0.0);
                }
                Some(*flagged)
            })
        };
        let (first, all) = (curve().next().unwrap_or_default(), curve().last().unwrap_or_default());
        if all.positives == 0.0 || all.negatives == 0.0 {
            let absent = if all.positives == 0.0 { "positive" } else { "negative" };
            return Err(Error::data(format!(
                "the area under a curve needs both classes, but no row is {absent}"
            )));
        }
        let recall = |at: Flagged| at.positives / all.positives;
        let precision = |at: Flagged| at.positives / (at.positives + at.negatives);
        Ok((
            trapezoids((0.0, 0.0), curve().map(|at| (at.negatives / all.negatives, recall(at)))),
            trapezoids((0.0, precision(first)), curve().map(|at| (recall(at), precision(at)))),
        ))
    }
}

/// The area under the line from `start` through `points`.
fn trapezoids(start: (f64, f64), points: impl Iterator<Item = (f64, f64)>) -> f64 {
    let areas = points.scan(start, |last, (x, y)| {
        let (last_x, last_y) = std::mem::replace(last, (x, y));
        Some((x - last_x) * (y + last_y) / 2.0)
    });
    areas.sum()
}
