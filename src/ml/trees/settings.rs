//! The settings of trees, forests and boosting, and their checks.

use std::fmt::Display;
use std::str::FromStr;

use super::binning::MAX_BINS;
use super::grow::Limits;
use crate::ml::data::Task;
use crate::{Error, Result};

pub(super) const MAX_TREES: usize = 1_000_000;
const SHARE: &str = "above 0 and at most 1";

/// How a classifier measures the mixing of classes in a node. Regression uses the variance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Impurity {
    /// The chance that two rows differ in class.
    #[default]
    Gini,
    /// The entropy of the classes, in bits.
    Entropy,
}

/// How many features a node chooses its split from. If none of them can split it, it tries more.
///
/// Parses from `sqrt`, `log2`, `all`, a whole number, or a fraction with a decimal point.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MaxFeatures {
    /// The square root of their number, rounded down.
    Sqrt,
    /// The base-2 logarithm of their number, rounded down.
    Log2,
    /// All of them.
    All,
    /// This many, or all if there are fewer.
    Count(usize),
    /// This share of them, rounded down.
    Fraction(f64),
}

impl MaxFeatures {
    pub(super) fn check(self, name: &'static str) -> Result<()> {
        match self {
            Self::Count(count) => require(count >= 1, name, "at least 1", count),
            Self::Fraction(fraction) => require(
                is_share(fraction),
                name,
                &format!("a count, or a fraction {SHARE}"),
                fraction,
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn of(self, features: usize) -> usize {
        let count = match self {
            Self::Sqrt => features.isqrt(),
            Self::Log2 => features.max(1).ilog2() as usize,
            Self::All => features,
            Self::Count(count) => count,
            // The nudge keeps 0.29 of 100 from being 28.
            Self::Fraction(fraction) => (fraction * features as f64 + 1e-9) as usize,
        };
        count.max(1)
    }
}

impl FromStr for MaxFeatures {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "sqrt" => Ok(Self::Sqrt),
            "log2" => Ok(Self::Log2),
            "all" => Ok(Self::All),
            number => number.parse().map(Self::Count).or_else(|_| {
                let rule = "sqrt, log2, all, a count or a fraction";
                number
                    .parse()
                    .map(Self::Fraction)
                    .map_err(|_| Error::parameter("max_features", rule, text))
            }),
        }
    }
}

/// What each class's rows are weighted by, on top of any row weights.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClassWeights {
    /// Every class gets the same total weight.
    Balanced,
    /// Weights by class name. Classes that are not named get 1.
    Given(Vec<(String, f64)>),
}

impl ClassWeights {
    /// Weights by class, such as `[("fraud", 10.0)]` or `[(1, 10.0)]`.
    pub fn given(weights: impl IntoIterator<Item = (impl ToString, f64)>) -> Self {
        Self::Given(
            weights.into_iter().map(|(class, weight)| (class.to_string(), weight)).collect(),
        )
    }
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub task: Task,
    pub trees: usize,
    pub bootstrap: bool,
    pub subsample: f64,
    pub out_of_bag: bool,
    pub max_depth: Option<usize>,
    /// `None` for the default of boosting.
    pub min_leaf: Option<usize>,
    pub min_gain: f64,
    /// `None` for the default of a regression forest.
    pub max_features: Option<MaxFeatures>,
    pub max_bins: Option<usize>,
    pub impurity: Impurity,
    pub class_weights: Option<ClassWeights>,
    pub seed: u64,
}

impl Settings {
    pub fn tree(task: Task) -> Self {
        Self {
            task,
            trees: 1,
            bootstrap: false,
            subsample: 1.0,
            out_of_bag: true,
            max_depth: None,
            min_leaf: Some(1),
            min_gain: 0.0,
            max_features: Some(MaxFeatures::All),
            max_bins: None,
            impurity: Impurity::Gini,
            class_weights: None,
            seed: 0,
        }
    }

    pub fn forest(task: Task) -> Self {
        let (max_features, min_leaf) = match task {
            Task::Classification => (Some(MaxFeatures::Sqrt), 1),
            Task::Regression => (None, 2),
        };
        Self {
            trees: 100,
            bootstrap: true,
            max_features,
            min_leaf: Some(min_leaf),
            ..Self::tree(task)
        }
    }

    pub fn boosting(task: Task) -> Self {
        Self { trees: 100, min_leaf: None, ..Self::tree(task) }
    }

    pub fn check(&self) -> Result<()> {
        let rule = format!("between 1 and {MAX_TREES}");
        require((1..=MAX_TREES).contains(&self.trees), "trees", &rule, self.trees)?;
        require_share("subsample", self.subsample)?;
        require(self.min_leaf != Some(0), "min_leaf", "at least 1", 0)?;
        require_amount("min_gain", self.min_gain)?;
        let rule = "at least 1 (leave it unset for no limit)";
        require(self.max_depth != Some(0), "max_depth", rule, 0)?;
        if let Some(bins) = self.max_bins {
            let rule = format!("between 2 and {MAX_BINS}");
            require((2..=MAX_BINS).contains(&bins), "max_bins", &rule, bins)?;
        }
        if let Some(ClassWeights::Given(weights)) = &self.class_weights {
            for &(_, weight) in weights {
                let rule = "between 1e-30 and 1e30";
                require((1e-30..=1e30).contains(&weight), "class_weights", rule, weight)?;
            }
        }
        self.max_features.unwrap_or(MaxFeatures::All).check("max_features")
    }

    /// The limits for data with `features` columns that are not constant.
    pub fn limits(&self, features: usize) -> Limits {
        // With one or two features a node, many nodes would miss the only one that matters.
        let by_default = ((6 * features + 5) / 10).max(3);
        Limits {
            features: self.max_features.map_or(by_default, |rule| rule.of(features)),
            max_depth: self.max_depth.unwrap_or(usize::MAX),
            min_leaf: self.min_leaf.unwrap_or(1) as u64,
            min_gain: self.min_gain,
        }
    }
}

pub(super) fn require(
    holds: bool,
    name: &'static str,
    rule: &str,
    given: impl Display,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::parameter(name, rule, given)) }
}

pub(super) fn require_share(name: &'static str, given: f64) -> Result<()> {
    require(is_share(given), name, SHARE, given)
}

pub(super) fn require_amount(name: &'static str, given: f64) -> Result<()> {
    require(given >= 0.0 && given.is_finite(), name, "finite and not negative", given)
}

fn is_share(value: f64) -> bool {
    value > 0.0 && value <= 1.0
}
