//! Which classes are taken for which.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::checks;
use crate::Result;

/// The weight of the rows for each pair of actual and predicted class.
///
/// A class is an index into the names. Every index past the last name stands for one further class,
/// "unseen", whose rows always count as wrong. Memory follows the pairs that occur.
///
/// ```
/// use firesteel::ml::metrics::ConfusionMatrix;
///
/// let matrix = ConfusionMatrix::of(vec!["no".into(), "yes".into()], &[0, 0, 1, 1], &[0, 1, 1, 1])?;
/// assert_eq!(matrix.accuracy(), 0.75);
/// assert_eq!(matrix.class(0).recall(), 0.5);
/// assert_eq!(matrix.macro_average(|class| class.recall()), 0.75);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfusionMatrix {
    names: Vec<String>,
    /// One per name, then one for the unseen class.
    tallies: Vec<Tally>,
    total: f64,
}

/// One class's part of the matrix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Tally {
    /// Rows of this class that were predicted right.
    right: f64,
    /// Rows of this class that were not, by their predicted class.
    taken_for: BTreeMap<usize, f64>,
    /// Rows of other classes that were predicted as this one.
    false_positives: f64,
}

impl ConfusionMatrix {
    /// A matrix without rows.
    pub fn new(class_names: Vec<String>) -> Self {
        let tallies = vec![Tally::default(); class_names.len() + 1];
        Self { names: class_names, tallies, total: 0.0 }
    }

    /// Counts one prediction per label. Each must be the index of a name.
    pub fn of(class_names: Vec<String>, labels: &[usize], predictions: &[usize]) -> Result<Self> {
        Self::of_weighted(class_names, labels, predictions, &vec![1.0; labels.len()])
    }

    /// Like [`of`](Self::of), with a weight for each row.
    pub fn of_weighted(
        class_names: Vec<String>,
        labels: &[usize],
        predictions: &[usize],
        weights: &[f64],
    ) -> Result<Self> {
        checks::one_per_label(labels.len(), "predictions", predictions.len())?;
        checks::weights(labels.len(), weights)?;
        let mut matrix = Self::new(class_names);
        matrix.check_classes("label", labels)?;
        matrix.check_classes("prediction", predictions)?;
        for ((&label, &prediction), &weight) in labels.iter().zip(predictions).zip(weights) {
            matrix.add(label, prediction, weight);
        }
        Ok(matrix)
    }

    pub(super) fn check_classes(&self, what: &str, classes: &[usize]) -> Result<()> {
        let rule = format!("below {}, the number of classes", self.names.len());
        checks::each_row(what, &rule, classes, |&class| class < self.names.len())
    }

    /// Counts one row.
    #[inline]
    pub fn add(&mut self, actual: usize, predicted: usize, weight: f64) {
        self.total += weight;
        if self.is_right(actual, predicted) {
            self.tallies[actual].right += weight;
        } else {
            let (actual, predicted) = (self.slot(actual), self.slot(predicted));
            *self.tallies[actual].taken_for.entry(predicted).or_default() += weight;
            self.tallies[predicted].false_positives += weight;
        }
    }

    /// The counts of the rows of both. Classes are matched by name, and those that only `other`
    /// has count as unseen.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        let ours: Vec<usize> = if self.names == other.names {
            (0..self.tallies.len()).collect()
        } else {
            let find = |name| self.names.iter().position(|ours| ours == name);
            let found = other.names.iter().map(find).chain([None]);
            found.map(|class| class.unwrap_or(self.names.len())).collect()
        };
        for (actual, predicted, weight) in other.cells() {
            self.add(ours[actual], ours[predicted], weight);
        }
        self
    }

    /// The names of the classes, by index.
    pub fn class_names(&self) -> &[String] {
        &self.names
    }

    /// The weight of the rows of class `actual` that were predicted as class `predicted`.
    pub fn get(&self, actual: usize, predicted: usize) -> f64 {
        let tally = &self.tallies[self.slot(actual)];
        if self.is_right(actual, predicted) {
            return tally.right;
        }
        tally.taken_for.get(&self.slot(predicted)).copied().unwrap_or(0.0)
    }

    /// The cells that are not zero, as (actual, predicted, weight), grouped by actual class.
    pub fn cells(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        let cells = self.tallies.iter().enumerate().flat_map(|(actual, tally)| {
            let wrong = tally.taken_for.iter().map(move |(&to, &weight)| (actual, to, weight));
            std::iter::once((actual, actual, tally.right)).chain(wrong)
        });
        cells.filter(|&(_, _, weight)| weight != 0.0)
    }

    /// The share of the rows that were predicted right.
    pub fn accuracy(&self) -> f64 {
        let right: f64 = self.tallies.iter().map(|tally| tally.right).sum();
        // Summed by class like `right`, so that a perfect score is exactly 1 for any weights.
        right / (0..self.tallies.len()).map(|class| self.class(class).support).sum::<f64>()
    }

    /// The scores of one class against all others.
    pub fn class(&self, class: usize) -> ClassScores {
        let tally = &self.tallies[self.slot(class)];
        ClassScores {
            true_positives: tally.right,
            false_positives: tally.false_positives,
            support: tally.taken_for.values().fold(tally.right, |sum, weight| sum + weight),
            total: self.total,
        }
    }

    /// The mean of a score over the classes, each weighted by its support. Spark's `f1` is
    /// `weighted_average(ClassScores::f1)`.
    pub fn weighted_average(&self, score: impl Fn(ClassScores) -> f64) -> f64 {
        self.average(score, ClassScores::support)
    }

    /// The plain mean of a score over the classes that occur as a label or as a prediction.
    pub fn macro_average(&self, score: impl Fn(ClassScores) -> f64) -> f64 {
        self.average(score, |class| f64::from(class.occurs()))
    }

    fn average(&self, score: impl Fn(ClassScores) -> f64, weight: fn(ClassScores) -> f64) -> f64 {
        let classes = (0..self.tallies.len()).map(|class| self.class(class));
        let (sum, total) = classes.fold((0.0, 0.0), |(sum, total), class| {
            (sum + weight(class) * score(class), total + weight(class))
        });
        sum / total
    }

    fn is_right(&self, actual: usize, predicted: usize) -> bool {
        actual == predicted && actual < self.names.len()
    }

    fn slot(&self, class: usize) -> usize {
        class.min(self.names.len())
    }
}

/// The scores of one class against all others. A ratio of nothing to nothing is 0, as in Spark.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassScores {
    true_positives: f64,
    false_positives: f64,
    support: f64,
    total: f64,
}

impl ClassScores {
    /// The weight of the rows that have this class as their label.
    pub fn support(self) -> f64 {
        self.support
    }

    /// The share of the predictions of this class that are right.
    pub fn precision(self) -> f64 {
        ratio(self.true_positives, self.true_positives + self.false_positives)
    }

    /// The share of the rows of this class that were found: the true positive rate.
    pub fn recall(self) -> f64 {
        ratio(self.true_positives, self.support)
    }

    /// The share of the other classes' rows that were predicted as this class.
    pub fn false_positive_rate(self) -> f64 {
        ratio(self.false_positives, self.total - self.support)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(self) -> f64 {
        self.f_beta(1.0)
    }

    /// Like [`f1`](Self::f1), with recall counting `beta` times as much as precision.
    pub fn f_beta(self, beta: f64) -> f64 {
        let predicted = self.true_positives + self.false_positives;
        ratio((1.0 + beta * beta) * self.true_positives, beta * beta * self.support + predicted)
    }

    pub(super) fn occurs(self) -> bool {
        self.support + self.false_positives > 0.0
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if part == 0.0 { 0.0 } else { part / whole }
}
