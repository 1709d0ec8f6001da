//! How well scores rank one class above another.

use serde::{Deserialize, Serialize};

use super::checks;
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
        let (curve, all) = self.curve()?;
        let rates = |at: &Flagged| (at.negatives / all.negatives, at.positives / all.positives);
        Ok(trapezoids((0.0, 0.0), curve.iter().map(rates)))
    }

    /// The area under the precision-recall curve. It is an error unless both classes occur.
    ///
    /// As in Spark, it is a sum of trapezoids that starts at the precision of the highest score.
    /// That is not scikit-learn's average precision.
    pub fn pr_auc(&self) -> Result<f64> {
        let (curve, all) = self.curve()?;
        let precision = |at: &Flagged| at.positives / (at.positives + at.negatives);
        let points = curve.iter().map(|at| (at.positives / all.positives, precision(at)));
        Ok(trapezoids((0.0, precision(&curve[0])), points))
    }

    /// One point per distinct score, from the highest down, and the totals.
    fn curve(&self) -> Result<(Vec<Flagged>, Flagged)> {
        if self.rows.iter().any(|row| row.score.is_nan()) {
            return Err(Error::data("the area under a curve is undefined, since a score is NaN"));
        }
        let mut rows = self.rows.clone();
        // Ordering ties by weight makes even the rounding independent of the order of the rows.
        rows.sort_unstable_by(|a, b| {
            b.score.total_cmp(&a.score).then_with(|| a.signed_weight.total_cmp(&b.signed_weight))
        });
        let mut flagged = Flagged::default();
        let mut curve = Vec::new();
        for tie in rows.chunk_by(|a, b| a.score == b.score) {
            for row in tie {
                flagged.positives += row.signed_weight.max(0.0);
                flagged.negatives -= row.signed_weight.min(0.0);
            }
            curve.push(flagged);
        }
        if flagged.positives == 0.0 || flagged.negatives == 0.0 {
            let absent = if flagged.positives == 0.0 { "positive" } else { "negative" };
            return Err(Error::data(format!(
                "the area under a curve needs both classes, but no row is {absent}"
            )));
        }
        Ok((curve, flagged))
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
