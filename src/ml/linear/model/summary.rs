//! The statistics of a fit, and the tests of its coefficients.

use std::f64::consts::FRAC_1_SQRT_2;
use std::fmt;

use statrs::function::beta::{beta_reg, inv_beta_reg};
use statrs::function::erf::erfc;

/// The 97.5% quantile of the normal distribution.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// How a fit went, and how good it is.
///
/// What is an `Option` here needs a fit without a penalty, by a method that forms a Hessian.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RegressionSummary {
    /// The number of training rows with any weight.
    pub rows: u64,
    /// λ, the strength of the penalty.
    pub reg_param: f64,
    /// α, the share of the penalty that is L1.
    pub elastic_net: f64,
    /// How the optimum was found.
    pub method: Method,
    /// The steps over all rows, sweeps of coordinate descent, or passes of refinement.
    pub iterations: usize,
    /// Whether the optimum was reached. If not, the model is the last that was found.
    pub converged: bool,
    /// The mean loss plus the penalty.
    pub objective: f64,
    /// For linear regression, this is the weighted sum of squared residuals.
    pub deviance: f64,
    /// The deviance with only the intercept and the offset.
    pub null_deviance: f64,
    /// The number of independent coefficients, with the intercept.
    pub rank: Option<usize>,
    /// The degrees of freedom of the deviance.
    pub residual_freedom: Option<u64>,
    /// Those of the null deviance.
    pub null_freedom: u64,
    /// 1 for classes and the binomial and Poisson families. Otherwise, Pearson's χ² over its degrees
    /// of freedom, which for least squares is the variance of the errors.
    pub dispersion: Option<f64>,
    /// Akaike's information criterion. The Tweedie family has none.
    pub aic: Option<f64>,
    /// For any linear regression on a label that varies. Without an intercept, it is about zero.
    pub r2: Option<f64>,
    /// R², less what the coefficients would explain by chance.
    pub adjusted_r2: Option<f64>,
    /// With Huber's loss, the fitted scale of the errors.
    pub scale: Option<f64>,
    /// The terms that are combinations of each other.
    pub collinear: Vec<String>,
    /// The terms whose coefficients have no finite optimum, as they predict some rows perfectly.
    pub separated: Vec<String>,
    /// What was dropped, filled or found wanting, one sentence each.
    pub notices: Vec<String>,
}

/// How the optimum of a regression was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The Cholesky factor of the centred Gramian.
    Gramian,
    /// A QR decomposition, refined in extended precision.
    Qr,
    /// Coordinate descent on the Gramian.
    CoordinateDescent,
    /// Newton's method, or Fisher scoring.
    Newton,
    /// Limited-memory BFGS.
    Lbfgs,
    /// The form of L-BFGS for an L1 penalty.
    OwlQn,
    /// Mini-batch stochastic gradient descent.
    Sgd,
}

/// In the order of their tags in a model file.
pub(super) const METHODS: [(Method, &str); 7] = [
    (Method::Gramian, "Cholesky"),
    (Method::Qr, "QR"),
    (Method::CoordinateDescent, "coordinate descent"),
    (Method::Newton, "Newton"),
    (Method::Lbfgs, "L-BFGS"),
    (Method::OwlQn, "OWL-QN"),
    (Method::Sgd, "SGD"),
];

/// One coefficient of a regression.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// The column's name, `column=category`, `column=(missing)` or `(Intercept)`.
    pub name: String,
    /// The class whose margin it adds to, if there are more than two.
    pub class: Option<String>,
    /// The coefficient, in the original units.
    pub estimate: f64,
    /// `None` under a penalty, and for a term that is constant, collinear or separated.
    pub inference: Option<Inference>,
}

/// How sure a coefficient is, by Wald's test.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// The standard error.
    pub std_error: f64,
    /// The estimate over its error: Student's t if the dispersion was estimated, and otherwise z.
    pub statistic: f64,
    /// The two-sided p-value for the coefficient being zero.
    pub p_value: f64,
    /// The 95% confidence interval.
    pub interval: (f64, f64),
}

impl RegressionSummary {
    /// For least squares, the F statistic against the model without features, and its p-value.
    pub fn f_test(&self) -> Option<(f64, f64)> {
        let residual = self.adjusted_r2.and(self.residual_freedom)?;
        let explained = self.null_freedom.checked_sub(residual).filter(|&terms| terms > 0)? as f64;
        let unexplained =
            Some((self.deviance / self.null_deviance).min(1.0)).filter(|&share| share >= 0.0)?;
        let statistic = (1.0 - unexplained) / explained / (unexplained / residual as f64);
        (residual > 0)
            .then(|| (statistic, beta_reg(0.5 * residual as f64, 0.5 * explained, unexplained)))
    }
}

/// The distribution of a test statistic.
#[derive(Clone, Copy)]
pub(super) struct Tests {
    /// Those of Student's t. `None` for the normal distribution.
    pub freedom: Option<f64>,
    quantile: f64,
}

impl Tests {
    pub fn new(freedom: Option<u64>) -> Self {
        let (freedom, z) = (freedom.map(|freedom| freedom.max(1) as f64), NORMAL_QUANTILE);
        let quantile = match freedom {
            None => z,
            // Where the inverse beta function loses digits, two terms of Fisher's series lose none.
            Some(n @ 1e4..) => {
                z + (z.powi(3) + z) / (4.0 * n)
                    + (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * n * n)
            }
            Some(n) => (n * (inv_beta_reg(0.5 * n, 0.5, 0.05).recip() - 1.0)).sqrt(),
        };
        Self { freedom, quantile }
    }

    pub fn infer(self, estimate: f64, std_error: f64) -> Inference {
        let statistic = estimate / std_error;
        let p_value = match self.freedom {
            _ if statistic.is_nan() => f64::NAN,
            Some(n @ ..1e7) => beta_reg(0.5 * n, 0.5, n / (n + statistic * statistic)),
            _ => erfc(statistic.abs() * FRAC_1_SQRT_2),
        };
        let reach = self.quantile * std_error;
        Inference { std_error, statistic, p_value, interval: (estimate - reach, estimate + reach) }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        METHODS
            .iter()
            .filter(|(method, _)| method == self)
            .try_for_each(|(_, name)| f.write_str(name))
    }
}
