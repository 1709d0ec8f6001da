//! A trained forest, and what can be asked of it besides predictions.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::TreeText;
use super::ensemble::Ensemble;
use super::tree::Tree;
use crate::ml::data::Schema;
use crate::ml::{Metrics, Predictor, Unseen};

/// A trained random forest, or a decision tree, which is a forest of one.
///
/// It holds the names and types of its columns, their categories and its classes, so it can score
/// raw data, with the methods of [`Predictor`]. Cloning it copies a handle.
#[derive(Clone)]
pub struct ForestModel {
    pub(super) predictor: Predictor,
    pub(super) ensemble: Arc<Ensemble>,
    pub(super) facts: Arc<Facts>,
    pub(super) summary: Option<Arc<TrainingSummary>>,
}

/// What a model remembers of its training.
pub(super) struct Facts {
    pub rows: u64,
    pub out_of_bag_score: Option<f64>,
    /// The columns with any importance, in order.
    pub importances: Vec<(u32, f64)>,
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
    pub(super) fn new(schema: Arc<Schema>, ensemble: Ensemble, facts: Facts) -> Self {
        let ensemble = Arc::new(ensemble);
        let predictor = Predictor::new(schema, ensemble.clone());
        Self { predictor, ensemble, facts: facts.into(), summary: None }
    }

    /// The same model, with this rule for categories that training never saw.
    #[must_use]
    pub fn on_unseen(mut self, unseen: Unseen) -> Self {
        self.predictor.unseen = unseen;
        self
    }

    /// The number of trees.
    pub fn num_trees(&self) -> usize {
        self.ensemble.trees().len()
    }

    /// The number of splits and leaves in all trees.
    pub fn num_nodes(&self) -> usize {
        self.ensemble.trees().iter().map(Tree::len).sum()
    }

    /// The most splits between a root and a leaf.
    pub fn depth(&self) -> usize {
        self.ensemble.trees().iter().map(Tree::depth).max().unwrap_or(0)
    }

    /// The number of rows that it was trained on.
    pub fn training_rows(&self) -> u64 {
        self.facts.rows
    }

    /// The [`score`](Metrics::score) of [`TrainingSummary::out_of_bag`]. This much is saved.
    pub fn out_of_bag_score(&self) -> Option<f64> {
        self.facts.out_of_bag_score
    }

    /// Details of the training run. `None` for a model that was loaded from a file.
    pub fn summary(&self) -> Option<&TrainingSummary> {
        self.summary.as_deref()
    }

    /// Each feature's share of the fall in impurity, in the order of a vector. The shares add up to
    /// 1, or are all 0 if no split gained anything.
    pub fn importances(&self) -> Vec<f64> {
        let mut all = vec![0.0; self.num_features()];
        self.facts.importances.iter().for_each(|&(column, share)| all[column as usize] = share);
        all
    }

    /// The names and [`importances`](Self::importances) of the features that have any, largest first.
    pub fn ranked_importances(&self) -> Vec<(String, f64)> {
        let mut ranked = self.facts.importances.clone();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let named =
            |(column, share)| (self.schema.columns.name(column as usize).into_owned(), share);
        ranked.into_iter().map(named).collect()
    }

    /// A tree as text for people to read, or `None` if there is no tree with this index.
    pub fn tree(&self, index: usize) -> Option<TreeText<'_>> {
        let tree = self.ensemble.trees().get(index)?;
        Some(TreeText::new(tree, self.ensemble.inputs(), &self.schema))
    }
}

impl Deref for ForestModel {
    type Target = Predictor;

    fn deref(&self) -> &Predictor {
        &self.predictor
    }
}

impl fmt::Debug for ForestModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ForestModel")
            .field("task", &self.task())
            .field("features", &self.num_features())
            .field("trees", &self.num_trees())
            .field("nodes", &self.num_nodes())
            .finish_non_exhaustive()
    }
}
