//! The options of `train linear`, `train logistic` and `train glm`.

use clap::{Args, ValueEnum};
use firesteel::ml::{Solver, Task};
use firesteel::prelude::*;

use super::Kind;
use crate::args::With;
use crate::failure::Failure;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Regressions")]
pub struct Regression {
    /// The strength of the penalty [default: 0]
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    reg_param: Option<f64>,
    /// The share of the penalty that is L1: 0 for ridge, 1 for the lasso [default: 0]
    #[arg(long, value_name = "A", allow_negative_numbers = true)]
    elastic_net: Option<f64>,
    /// Fit no intercept
    #[arg(long)]
    no_intercept: bool,
    /// Penalize the coefficients of the features as they are, not scaled by their deviations
    #[arg(long)]
    no_standardize: bool,
    /// For linear: use Huber's loss with this threshold, such as 1.35
    #[arg(long, value_name = "THRESHOLD", allow_negative_numbers = true)]
    huber: Option<f64>,
    /// For glm: how the label varies about its mean [default: gaussian]
    #[arg(long, value_name = "F")]
    family: Option<FamilyName>,
    /// For glm: identity, log, inverse, sqrt, logit, probit, cloglog, or a power [default: by the family]
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    link: Option<Link>,
    /// For the tweedie family: the power of the mean that the variance grows with
    #[arg(
        long,
        value_name = "P",
        allow_negative_numbers = true,
        required_if_eq("family", "tweedie")
    )]
    variance_power: Option<f64>,
    /// For glm: a column whose coefficient is fixed at 1, such as the logarithm of an exposure
    #[arg(long, value_name = "COL")]
    pub offset: Option<String>,
    /// How to find the optimum [default: auto]
    #[arg(long)]
    solver: Option<SolverName>,
    /// The most steps of an iterative solver
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// How near to the optimum an iterative solver must come
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// For sgd: the length of the first step [default: 1]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    step_size: Option<f64>,
    /// For sgd: the share of the rows in each batch [default: 0.1]
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    batch_fraction: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FamilyName {
    Gaussian,
    Binomial,
    Poisson,
    Gamma,
    Tweedie,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SolverName {
    Auto,
    Lbfgs,
    Sgd,
}

impl Regression {
    /// Refuses options that would have no effect.
    pub fn check(&self, kind: Kind, task: Option<Task>) -> Result<(), Failure> {
        let is_glm = self.family.is_some() || self.link.is_some() || self.offset.is_some();
        let is_sgd = self.step_size.is_some() || self.batch_fraction.is_some();
        let message = match (kind, task) {
            (Kind::Logistic, Some(Task::Regression)) => {
                "logistic predicts classes; for a number, use linear or glm"
            }
            (Kind::Linear | Kind::Glm, Some(Task::Classification))
                if self.family != Some(FamilyName::Binomial) =>
            {
                "linear and glm predict numbers; for classes, use logistic"
            }
            _ if is_glm && kind != Kind::Glm => "--family, --link and --offset apply only to glm",
            _ if self.huber.is_some() && kind != Kind::Linear => "--huber applies only to linear",
            _ if self.variance_power.is_some() && self.family != Some(FamilyName::Tweedie) => {
                "--variance-power applies only to --family tweedie"
            }
            _ if is_sgd && self.solver != Some(SolverName::Sgd) => {
                "--step-size and --batch-fraction apply only to --solver sgd"
            }
            _ => return Ok(()),
        };
        Err(Failure::Usage(message.into()))
    }

    pub fn fit(&self, kind: Kind, data: TrainingSet, seed: u64) -> firesteel::Result<LinearModel> {
        let Self { reg_param, elastic_net, huber, link, max_iterations, tolerance, .. } = *self;
        let family = self.family.map(|name| match name {
            FamilyName::Gaussian => Family::Gaussian,
            FamilyName::Binomial => Family::Binomial,
            FamilyName::Poisson => Family::Poisson,
            FamilyName::Gamma => Family::Gamma,
            FamilyName::Tweedie => Family::Tweedie(self.variance_power.unwrap_or_default()),
        });
        let solver = self.solver.map(|name| match name {
            SolverName::Auto => Solver::Auto,
            SolverName::Lbfgs => Solver::Lbfgs,
            SolverName::Sgd => Solver::Sgd {
                step_size: self.step_size.unwrap_or(1.0),
                batch_fraction: self.batch_fraction.unwrap_or(0.1),
                seed,
            },
        });
        let offset = self.offset.as_ref();

        macro_rules! fit {
            ($builder:ident $(, $more:ident)*) => {
                $builder::new()
                    .intercept(!self.no_intercept)
                    .standardize(!self.no_standardize)
                    .with(reg_param, $builder::reg_param)
                    .with(elastic_net, $builder::elastic_net)
                    .with(solver, $builder::solver)
                    .with(max_iterations, $builder::max_iterations)
                    .with(tolerance, $builder::tolerance)
                    $(.with($more, $builder::$more))*
                    .fit(data)
            };
        }
        match kind {
            Kind::Logistic => fit!(LogisticRegression),
            Kind::Glm => fit!(GeneralizedLinearRegression, family, link, offset),
            _ => fit!(LinearRegression, huber),
        }
    }
}
