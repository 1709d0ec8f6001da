//! Scores of predicted class probabilities.

use ndarray::ArrayRef2;
use serde::{Deserialize, Serialize};

use super::{BinaryMetrics, ConfusionMatrix, checks};
use crate::{Error, Result};

/// Spark's bound on how near a probability comes to 0 or 1, which keeps the log loss finite.
const CLIP: f64 = 1e-15;

/// Accuracy, log loss, the confusion matrix and, for two classes, the areas under the curves.
///
/// A row's prediction is its first most probable class. `Display` prints a report.
///
/// ```
/// use firesteel::ml::metrics::ClassificationMetrics;
///
/// let probabilities = ndarray::array![[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.7, 0.3]];
/// let classes = vec!["no".into(), "yes".into()];
/// let metrics = ClassificationMetrics::of(classes, &[0, 1, 1, 0], &probabilities)?;
/// assert_eq!((metrics.accuracy(), metrics.roc_auc()?), (0.75, 1.0));
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassificationMetrics {
    count: u64,
    weight: f64,
    loss: f64,
    confusion: ConfusionMatrix,
    /// Present for two classes.
    ranking: Option<BinaryMetrics>,
}

impl ClassificationMetrics {
    /// An accumulator without rows.
    pub fn new(class_names: Vec<String>) -> Self {
        let ranking = (class_names.len() == 2).then(BinaryMetrics::new);
        let confusion = ConfusionMatrix::new(class_names);
        Self { count: 0, weight: 0.0, loss: 0.0, confusion, ranking }
    }

    /// Scores probabilities that have a row per label and a column per class.
    pub fn of(
        class_names: Vec<String>,
        labels: &[usize],
        probabilities: &ArrayRef2<f64>,
    ) -> Result<Self> {
        Self::of_weighted(class_names, labels, probabilities, &vec![1.0; labels.len()])
    }

    /// Like [`of`](Self::of), with a weight for each row.
    pub fn of_weighted(
        class_names: Vec<String>,
        labels: &[usize],
        probabilities: &ArrayRef2<f64>,
        weights: &[f64],
    ) -> Result<Self> {
        let (classes, columns) = (class_names.len(), probabilities.ncols());
        checks::one_per_label(labels.len(), "rows of probabilities", probabilities.nrows())?;
        checks::weights(labels.len(), weights)?;
        if columns != classes {
            return Err(Error::data(format!(
                "there are {classes} classes but {columns} columns of probabilities"
            )));
        }
        let mut metrics = Self::new(class_names);
        metrics.confusion.check_classes("label", labels)?;
        let probabilities = probabilities.as_standard_layout();
        for (row, values) in probabilities.outer_iter().enumerate() {
            let values = values.to_slice().expect("the layout is row-major");
            // A model's sum of shares may pass 1 by a rounding error.
            if let Some(bad) = values.iter().find(|p| !(0.0..=1.0 + 1e-9).contains(*p)) {
                return Err(checks::bad_row(row, "probability", "between 0 and 1", bad));
            }
            metrics.add(labels[row], values, weights[row]);
        }
        Ok(metrics)
    }

    /// Counts one row, given a probability per class. A label past the last class is
    /// [unseen](Self::add_unseen).
    #[inline]
    pub fn add(&mut self, label: usize, probabilities: &[f64], weight: f64) {
        let probability = |class: usize| probabilities.get(class).copied().unwrap_or(0.0);
        self.count += 1;
        self.weight += weight;
        self.loss -= weight * probability(label).clamp(CLIP, 1.0 - CLIP).ln();
        self.confusion.add(label, first_maximum(probabilities), weight);
        if let Some(ranking) = &mut self.ranking
            && label < 2
        {
            ranking.add(label == 1, probability(1), weight);
        }
    }

    /// Counts a row whose label is a class that the model never saw. It is wrong, its label has
    /// probability 0, and it stays out of the curves.
    pub fn add_unseen(&mut self, probabilities: &[f64], weight: f64) {
        self.add(usize::MAX, probabilities, weight);
    }

    /// The scores of the rows of both. If their classes differ, the areas become errors; see also
    /// [`ConfusionMatrix::merge`].
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        let same_classes = self.confusion.class_names() == other.confusion.class_names();
        let rankings = self.ranking.zip(other.ranking).filter(|_| same_classes);
        Self {
            count: self.count + other.count,
            weight: self.weight + other.weight,
            loss: self.loss + other.loss,
            confusion: self.confusion.merge(other.confusion),
            ranking: rankings.map(|(ours, theirs)| ours.merge(theirs)),
        }
    }

    /// The number of rows, whatever their weights.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The share of the rows that were predicted right.
    pub fn accuracy(&self) -> f64 {
        self.confusion.accuracy()
    }

    /// The mean of −ln p, where p is the label's probability, kept 1e-15 away from 0 and 1.
    pub fn log_loss(&self) -> f64 {
        self.loss / self.weight
    }

    /// The confusion matrix, which has the scores of each class.
    pub fn confusion(&self) -> &ConfusionMatrix {
        &self.confusion
    }

    /// [`BinaryMetrics::roc_auc`] with class 1 as positive. An error unless there are two classes.
    pub fn roc_auc(&self) -> Result<f64> {
        self.ranking()?.roc_auc()
    }

    /// [`BinaryMetrics::pr_auc`] with class 1 as positive. An error unless there are two classes.
    pub fn pr_auc(&self) -> Result<f64> {
        self.ranking()?.pr_auc()
    }

    /// Both areas, for the price of one. See [`BinaryMetrics::areas`].
    pub fn areas(&self) -> Result<(f64, f64)> {
        self.ranking()?.areas()
    }

    fn ranking(&self) -> Result<&BinaryMetrics> {
        self.ranking.as_ref().ok_or_else(|| {
            let classes = self.confusion.class_names().len();
            Error::data(format!(
                "the area under a curve needs the same two classes in every row; there are {classes}"
            ))
        })
    }
}

pub(crate) fn first_maximum(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}
