//! A row of training data.

use serde::{Deserialize, Serialize};

use super::Vector;

/// Features with the label that a model should predict for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabeledPoint {
    /// The target of a regression, or any number that names a class.
    pub label: f64,
    /// The features. NaN marks a missing value.
    pub features: Vector,
}

impl LabeledPoint {
    /// Pairs a label with its features.
    pub fn new(label: f64, features: impl Into<Vector>) -> Self {
        Self { label, features: features.into() }
    }
}
