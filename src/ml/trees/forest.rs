//! A trained forest.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::TreeEnsemble;
use crate::ml::{Metrics, Unseen};

/// A trained random forest, or a decision tree, which is a forest of one.
///
/// It holds the names and types of its columns, their categories and its classes, so it can score
/// raw data. It dereferences to [`TreeEnsemble`] for its trees, and on to
/// [`Predictor`](crate::ml::Predictor) for that. Cloning it copies a handle.
#[derive(Clone)]
pub struct ForestModel {
    pub(super) trees: TreeEnsemble,
    pub(super) out_of_bag_score: Option<f64>,
    pub(super) summary: Option<Arc<TrainingSummary>>,
}

/// Details of the training run that made a model. They are not saved with it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainingSummary {
    /// Each row scored by the trees that did not sample it: an estimate of how the model does on
    /// new rows. `None` if every tree saw every row, or if it was turned off.
    pub out_of_bag: Option<Metrics>,
    /// Which rows and columns were left out, one sentence each.
    pub notices: Vec<String>,
}

impl ForestModel {
    /// The same model, with this rule for categories that training never saw.
    #[must_use]
    pub fn on_unseen(mut self, unseen: Unseen) -> Self {
        self.trees.predictor.unseen = unseen;
        self
    }

    /// The [`score`](Metrics::score) of [`TrainingSummary::out_of_bag`]. This much is saved.
    pub fn out_of_bag_score(&self) -> Option<f64> {
        self.out_of_bag_score
    }

    /// Details of the training run. `None` for a model that was loaded from a file.
    pub fn summary(&self) -> Option<&TrainingSummary> {
        self.summary.as_deref()
    }
}

impl Deref for ForestModel {
    type Target = TreeEnsemble;

    fn deref(&self) -> &TreeEnsemble {
        &self.trees
    }
}

impl fmt::Debug for ForestModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ForestModel").field(&self.trees).finish_non_exhaustive()
    }
}
