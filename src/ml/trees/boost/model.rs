//! A trained boosted model.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::ml::Unseen;
use crate::ml::trees::TreeEnsemble;
use crate::ml::trees::ensemble::Total;
use crate::ml::trees::link::ScoreLink;

/// Trained gradient-boosted trees.
///
/// A row's score is a [base score](Self::base_scores) plus its leaf in every tree, and the
/// [`link`](Self::link) turns scores into predictions. The model dereferences to [`TreeEnsemble`]
/// for its trees, and on to [`Predictor`](crate::ml::Predictor) to score data. Cloning it copies a
/// handle.
#[derive(Clone)]
pub struct BoostedModel {
    pub(in crate::ml::trees) trees: TreeEnsemble,
    pub(in crate::ml::trees) summary: Option<Arc<BoostingSummary>>,
}

/// Details of the training run that made a boosted model. They are not saved with it.
///
/// A loss is a weighted mean over rows: of the log loss, the squared or absolute error, the Poisson
/// deviance, or Huber's loss with the threshold of the first round.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BoostingSummary {
    /// The loss on the training rows after each round, those that early stopping dropped included.
    pub training_loss: Vec<f64>,
    /// The same on the validation rows. Empty if there were none.
    pub validation_loss: Vec<f64>,
    /// Which rows and columns were left out, one sentence each.
    pub notices: Vec<String>,
}

impl BoostedModel {
    /// The same model, with this rule for categories that training never saw.
    #[must_use]
    pub fn on_unseen(mut self, unseen: Unseen) -> Self {
        self.trees.predictor.unseen = unseen;
        self
    }

    /// The number of rounds. Each has a tree for each of the [`base_scores`](Self::base_scores).
    pub fn rounds(&self) -> usize {
        self.num_trees() / self.base_scores().len()
    }

    /// The scores before any tree: one, or one for each of more than two classes. With `n` of them,
    /// tree `i` adds to score `i % n`.
    pub fn base_scores(&self) -> &[f64] {
        self.parts().0
    }

    /// What a score is of the prediction: its `identity`, its `log`, the `logit` of the second class's
    /// probability, or one input of a `softmax`.
    pub fn link(&self) -> &'static str {
        self.parts().1.name()
    }

    /// Details of the training run. `None` for a model that was loaded from a file.
    pub fn summary(&self) -> Option<&BoostingSummary> {
        self.summary.as_deref()
    }

    pub(in crate::ml::trees) fn parts(&self) -> (&[f64], ScoreLink) {
        match self.ensemble.total() {
            Total::Sum { base, link } => (base, *link),
            Total::Mean => unreachable!("boosted trees are summed"),
        }
    }
}

impl Deref for BoostedModel {
    type Target = TreeEnsemble;

    fn deref(&self) -> &TreeEnsemble {
        &self.trees
    }
}

impl fmt::Debug for BoostedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BoostedModel").field(&self.trees).finish_non_exhaustive()
    }
}
