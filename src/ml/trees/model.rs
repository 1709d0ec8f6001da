//! What can be asked of any model that is made of trees, besides predictions.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::TreeText;
use super::ensemble::Ensemble;
use super::tree::Tree;
use crate::ml::Predictor;
use crate::ml::data::Schema;

/// The trees of a [`ForestModel`](super::ForestModel) or a [`BoostedModel`](super::BoostedModel).
/// Both dereference to this, so call its methods on the model.
#[derive(Clone)]
pub struct TreeEnsemble {
    pub(super) predictor: Predictor,
    pub(super) ensemble: Arc<Ensemble>,
    pub(super) facts: Arc<Facts>,
}

/// What a model remembers of its training.
pub(super) struct Facts {
    pub rows: u64,
    /// The columns with any importance, in order.
    pub importances: Vec<(u32, f64)>,
}

impl TreeEnsemble {
    pub(super) fn new(schema: Arc<Schema>, ensemble: Ensemble, facts: Facts) -> Self {
        let ensemble = Arc::new(ensemble);
        let predictor = Predictor::new(schema, ensemble.clone());
        Self { predictor, ensemble, facts: facts.into() }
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

    /// Each feature's share of the fall in impurity or loss, in the order of a vector. The shares add up to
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
        Some(TreeText::new(tree, index, &self.ensemble, &self.schema))
    }
}

impl Deref for TreeEnsemble {
    type Target = Predictor;

    fn deref(&self) -> &Predictor {
        &self.predictor
    }
}

impl fmt::Debug for TreeEnsemble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TreeEnsemble")
            .field("task", &self.task())
            .field("features", &self.num_features())
            .field("trees", &self.num_trees())
            .field("nodes", &self.num_nodes())
            .finish_non_exhaustive()
    }
}
