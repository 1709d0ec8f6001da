//! How well a model of either task does on labelled rows.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::metrics::{ClassificationMetrics, RegressionMetrics};

/// The metrics that suit a model's task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Metrics {
    /// Those of a classifier.
    Classification(ClassificationMetrics),
    /// Those of a regressor.
    Regression(RegressionMetrics),
}

/// The outcome of [`Predictor::evaluate`](super::Predictor::evaluate).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The metrics over all rows that have a label.
    pub metrics: Metrics,
    /// What was dropped or treated as missing, one sentence each.
    pub notices: Vec<String>,
}

impl Metrics {
    /// The headline figure: accuracy for a classifier, RMSE for a regressor.
    pub fn score(&self) -> f64 {
        match self {
            Self::Classification(metrics) => metrics.accuracy(),
            Self::Regression(metrics) => metrics.rmse(),
        }
    }

    /// The number of rows that were scored.
    pub fn count(&self) -> u64 {
        match self {
            Self::Classification(metrics) => metrics.count(),
            Self::Regression(metrics) => metrics.count(),
        }
    }

    pub(super) fn empty(classes: Option<&[String]>) -> Self {
        match classes {
            Some(names) => Self::Classification(ClassificationMetrics::new(names.to_vec())),
            None => Self::Regression(RegressionMetrics::new()),
        }
    }

    /// `label` is a target or a class code, and NaN for a class that the model does not know.
    #[inline]
    pub(super) fn add(&mut self, label: f64, outputs: &[f64], weight: f64) {
        match self {
            Self::Classification(metrics) if label.is_nan() => metrics.add_unseen(outputs, weight),
            Self::Classification(metrics) => metrics.add(label as usize, outputs, weight),
            Self::Regression(metrics) => metrics.add(label, outputs[0], weight),
        }
    }

    pub(super) fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::Classification(a), Self::Classification(b)) => Self::Classification(a.merge(b)),
            (Self::Regression(a), Self::Regression(b)) => Self::Regression(a.merge(b)),
            _ => unreachable!("one model has one task"),
        }
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Classification(metrics) => metrics.fmt(f),
            Self::Regression(metrics) => metrics.fmt(f),
        }
    }
}
