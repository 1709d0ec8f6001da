//! What every kind of model shares: its schema, and the scoring of rows, tables and files.

mod files;
mod predictions;
mod rows;
mod single;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use predictions::{Predictions, Written};
pub use single::RowScorer;

use super::data::{Features, Schema, UnseenCounts};
use super::{Task, Unseen};
use crate::linalg::VectorView;
use crate::{Context, Result};

/// The arithmetic of one kind of model. A row's outputs are a probability per class, or one value.
pub(super) trait Scorer: Send + Sync {
    /// The outputs of `height` rows, row by row. Values that are filled in are added to `counts`.
    fn score(
        &self,
        context: &Context,
        features: &Features,
        height: usize,
        counts: &mut UnseenCounts,
    ) -> Result<Vec<f64>>;

    fn score_one(&self, row: VectorView<'_>, outputs: &mut [f64]) -> Result<()>;
}

/// The methods that all models have. Every model dereferences to this, so call them on the model.
#[derive(Clone)]
pub struct Predictor {
    pub(super) schema: Arc<Schema>,
    scorer: Arc<dyn Scorer>,
    pub(super) unseen: Unseen,
}

impl Predictor {
    pub(super) fn new(schema: Arc<Schema>, scorer: Arc<dyn Scorer>) -> Self {
        Self { schema, scorer, unseen: Unseen::default() }
    }

    /// Whether it predicts classes or numbers.
    pub fn task(&self) -> Task {
        self.schema.task()
    }

    /// The classes in ascending order, which is the order of probabilities. Empty for regression.
    pub fn classes(&self) -> &[String] {
        self.schema.class_names().unwrap_or_default()
    }

    /// The name of the label column, if it was trained on a table.
    pub fn label(&self) -> Option<&str> {
        self.schema.label.as_ref().map(|label| label.name.as_str())
    }

    /// The length of the vectors that it takes.
    pub fn num_features(&self) -> usize {
        self.schema.columns.width()
    }

    /// The names of the features, in the order of a vector.
    pub fn feature_names(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        (0..self.num_features()).map(|column| self.schema.columns.name(column))
    }

    /// The categories of a feature, or `None` if it is numeric. In a vector, a category that is
    /// text is given by its position in this list, and one that is a number by itself.
    pub fn categories(&self, feature: usize) -> Option<&[String]> {
        self.schema.categories.get(&feature).map(|levels| levels.names())
    }
}

impl fmt::Debug for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Predictor")
            .field("task", &self.task())
            .field("features", &self.num_features())
            .finish_non_exhaustive()
    }
}
