//! A row of training data.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use approx::{AbsDiffEq, RelativeEq};
use serde::{Deserialize, Serialize};

use super::Vector;
use super::text::{Spelled, between, parse, unexpected};
use super::vector::identity;
use crate::{Error, Result};

/// Features with the label that a model should predict for them.
///
/// It is compared as a [`Vector`] is, and has Spark's text form.
///
/// ```
/// # use firesteel::prelude::*;
/// let point: LabeledPoint = "(1.0,(3,[2],[5.0]))".parse()?;
/// assert_eq!(point, LabeledPoint::new(1.0, [0.0, 0.0, 5.0]));
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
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

impl fmt::Display for LabeledPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        Spelled(self.label).fmt(f)?;
        f.write_str(",")?;
        self.features.fmt(f)?;
        f.write_str(")")
    }
}

impl FromStr for LabeledPoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (label, features) =
            between('(', text, ')')
                .and_then(|inside| inside.split_once(','))
                .ok_or_else(|| unexpected(text, "a labelled point like (1.0,[2.0,3.0])"))?;
        Ok(Self { label: parse(label, "a label")?, features: features.parse()? })
    }
}

impl PartialEq for LabeledPoint {
    fn eq(&self, other: &Self) -> bool {
        identity(self.label) == identity(other.label) && self.features == other.features
    }
}

impl Eq for LabeledPoint {}

impl Hash for LabeledPoint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (identity(self.label), &self.features).hash(state);
    }
}

impl AbsDiffEq for LabeledPoint {
    type Epsilon = f64;

    fn default_epsilon() -> f64 {
        f64::default_epsilon()
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: f64) -> bool {
        self.label.abs_diff_eq(&other.label, epsilon)
            && self.features.abs_diff_eq(&other.features, epsilon)
    }
}

impl RelativeEq for LabeledPoint {
    fn default_max_relative() -> f64 {
        f64::default_max_relative()
    }

    fn relative_eq(&self, other: &Self, epsilon: f64, max_relative: f64) -> bool {
        self.label.relative_eq(&other.label, epsilon, max_relative)
            && self.features.relative_eq(&other.features, epsilon, max_relative)
    }
}
