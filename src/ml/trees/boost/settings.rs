//! The settings that boosting has beyond those of all trees.

use crate::Result;
use crate::ml::trees::MaxFeatures;
use crate::ml::trees::grow::{Limits, Shape};
use crate::ml::trees::settings::{Settings, require, require_amount, require_share};

const DEFAULT_LEAVES: usize = 31;
/// The least rows in a leaf by default, and the fewest leaves that this must leave room for.
const DEFAULT_MIN_LEAF: usize = 20;

/// What a boosted regression minimizes. A classifier minimizes the log loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// The squared error. The model predicts the mean.
    #[default]
    Squared,
    /// The absolute error. The model predicts the median, and ignores the size of outliers.
    Absolute,
    /// The squared error for the smaller errors of each round, and the absolute error for the rest.
    Huber,
    /// The Poisson deviance, for counts and rates. The model predicts a mean that is above zero.
    Poisson,
}

#[derive(Clone, Debug)]
pub(in crate::ml::trees) struct Boosting {
    pub loss: Loss,
    pub huber_quantile: f64,
    pub learning_rate: f64,
    pub max_leaves: Option<usize>,
    pub l2: f64,
    pub features_per_tree: MaxFeatures,
    pub early_stopping: Option<usize>,
    pub validation_fraction: f64,
}

impl Default for Boosting {
    fn default() -> Self {
        Self {
            loss: Loss::Squared,
            huber_quantile: 0.9,
            learning_rate: 0.1,
            max_leaves: None,
            l2: 0.0,
            features_per_tree: MaxFeatures::All,
            early_stopping: None,
            validation_fraction: 0.1,
        }
    }
}

impl Boosting {
    pub(super) fn check(&self) -> Result<()> {
        require_share("learning_rate", self.learning_rate)?;
        require_share("huber_quantile", self.huber_quantile)?;
        require_amount("l2", self.l2)?;
        self.features_per_tree.check("features_per_tree")?;
        if let Some(leaves) = self.max_leaves {
            require(leaves >= 2, "max_leaves", "at least 2", leaves)?;
        }
        if let Some(rounds) = self.early_stopping {
            require(rounds >= 1, "early_stopping", "at least 1", rounds)?;
        }
        let fraction = self.validation_fraction;
        let rule = "above 0 and below 1";
        require(fraction > 0.0 && fraction < 1.0, "validation_fraction", rule, fraction)
    }

    /// The shape of trees on this many `rows`, with this many `features` that are not constant.
    /// The weights have been divided by `weight_unit`.
    pub(super) fn shape(
        &self,
        trees: &Settings,
        (rows, features): (usize, usize),
        weight_unit: f64,
        min_hessian: f64,
    ) -> Shape {
        let features_per_tree = self.features_per_tree.of(features).min(features);
        let by_default = (rows / DEFAULT_MIN_LEAF).clamp(1, DEFAULT_MIN_LEAF);
        let limits = Limits {
            min_leaf: trees.min_leaf.unwrap_or(by_default) as u64,
            min_gain: trees.min_gain / weight_unit,
            ..trees.limits(features_per_tree)
        };
        let leaves = self.max_leaves.or(trees.max_depth.is_none().then_some(DEFAULT_LEAVES));
        // A limit that the depth cannot reach would only keep leaves from being split side by side.
        let can_bind = |&leaves: &usize| (leaves.ilog2() as usize) < limits.max_depth;
        let max_leaves = leaves.filter(can_bind).unwrap_or(usize::MAX);
        Shape { limits, max_leaves, features_per_tree, l2: self.l2 / weight_unit, min_hessian }
    }
}
