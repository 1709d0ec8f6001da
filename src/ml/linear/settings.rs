//! The settings of a regression, and their rules.

use super::{Family, Link};
use crate::{Error, Result};

/// How to find the optimum. All solvers minimize the same objective.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Solver {
    /// The fastest method that is accurate for this data.
    #[default]
    Auto,
    /// L-BFGS, or OWL-QN under an L1 penalty. It gives no standard errors.
    Lbfgs,
    /// Mini-batch stochastic gradient descent, which only approaches the optimum.
    Sgd {
        /// The length of the first step, of which 1 is the usual. Later ones fall as 1/√t.
        step_size: f64,
        /// The share of the rows in each batch.
        batch_fraction: f64,
        /// The seed of the batches.
        seed: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Linear,
    Logistic,
    Glm,
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub kind: Kind,
    pub reg_param: f64,
    pub elastic_net: f64,
    pub intercept: bool,
    pub standardize: bool,
    pub max_iterations: Option<usize>,
    pub tolerance: Option<f64>,
    pub solver: Solver,
    pub huber: Option<f64>,
    pub family: Family,
    pub link: Option<Link>,
    pub offset: Option<String>,
}

/// The strengths of the penalty to fit a model for.
pub(super) enum Strengths {
    Given(Vec<f64>),
    /// This many, falling from where the first coefficient leaves zero.
    Path(usize),
}

impl Settings {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            reg_param: 0.0,
            elastic_net: 0.0,
            intercept: true,
            standardize: true,
            max_iterations: None,
            tolerance: None,
            solver: Solver::Auto,
            huber: None,
            family: Family::Gaussian,
            link: None,
            offset: None,
        }
    }

    pub fn check(&self, strengths: &Strengths) -> Result<()> {
        let rule = |name, value: f64, holds: fn(f64) -> bool, rule: &str| match holds(value)
            && value.is_finite()
        {
            true => Ok(()),
            false => Err(Error::parameter(name, rule, value)),
        };
        match strengths {
            Strengths::Given(all) => all.iter().try_for_each(|&value| {
                rule("reg_param", value, |v| v >= 0.0, "finite and at least 0")
            })?,
            &Strengths::Path(count) => {
                rule("count", count as f64, |v| (1.0..=1e4).contains(&v), "from 1 to 10000")?
            }
        }
        rule("elastic_net", self.elastic_net, |v| (0.0..=1.0).contains(&v), "from 0 to 1")?;
        rule(
            "max_iterations",
            self.max_iterations.unwrap_or(1) as f64,
            |v| v >= 1.0,
            "at least 1",
        )?;
        rule(
            "tolerance",
            self.tolerance.unwrap_or(0.0),
            |v| (0.0..1.0).contains(&v),
            "at least 0 and below 1",
        )?;
        rule("huber", self.huber.unwrap_or(2.0), |v| v > 1.0, "finite and above 1")?;
        if let Solver::Sgd { step_size, batch_fraction, .. } = self.solver {
            rule("step_size", step_size, |v| v > 0.0, "finite and above 0")?;
            rule(
                "batch_fraction",
                batch_fraction,
                |v| v > 0.0 && v <= 1.0,
                "above 0 and at most 1",
            )?;
        }
        self.family.choose_link(self.link).map(drop)
    }
}

impl Strengths {
    /// `largest_slope` gives the L1 penalty that holds every coefficient at zero.
    pub fn resolve(
        &self,
        elastic_net: f64,
        is_wide: bool,
        largest_slope: impl FnOnce() -> Result<f64>,
    ) -> Result<Vec<f64>> {
        let count = match self {
            Self::Given(all) => return Ok(all.clone()),
            &Self::Path(count) => count,
        };
        // As in glmnet. No ridge penalty gives zeros, so it starts where one part in 1000 of lasso would.
        let first = largest_slope()? / elastic_net.max(1e-3) * (1.0 + 1e-9);
        let fall: f64 = if is_wide { 1e-2 } else { 1e-4 };
        Ok((0..count)
            .map(|index| first * fall.powf(index as f64 / (count - 1).max(1) as f64))
            .collect())
    }
}
