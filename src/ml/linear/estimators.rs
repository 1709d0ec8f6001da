//! The three builders that fit regressions.

use super::fit::fit;
use super::settings::{Kind, Settings, Strengths};
use super::{Family, LinearModel, Link, Solver};
use crate::Result;
use crate::ml::{TrainingSet, setters};

/// Fits least squares, ridge, lasso, elastic net or Huber regression.
///
/// It minimizes half the weighted mean squared error, plus λ·(α·|β|₁ + (1 − α)/2·|β|²) over the
/// coefficients β of the scaled features.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let points = ctx.range(0..10).map(|i| LabeledPoint::new(2.0 * i as f64 + 1.0, [i as f64]));
/// let model = LinearRegression::new().fit(&points)?;
/// assert_eq!(model.coefficients(), [2.0]);
/// assert_eq!(model.intercepts(), [1.0]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LinearRegression(Settings);

/// Fits binomial logistic regression to two classes, and multinomial to more.
///
/// It minimizes the weighted mean log loss, plus the penalty of [`LinearRegression`].
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let penguins = ctx.read_csv("examples/data/penguins.csv")?;
/// let model = LogisticRegression::new().reg_param(0.01).fit((&penguins, "species"))?;
/// assert!(model.evaluate((&penguins, "species"))?.metrics.score() > 0.98);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LogisticRegression(Settings);

/// Fits a generalized linear model.
///
/// It minimizes half the weighted mean deviance, plus the penalty of [`LinearRegression`].
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let counts = ctx.range(0..5).map(|i| LabeledPoint::new((1 << i) as f64, [i as f64]));
/// let model = GeneralizedLinearRegression::new().family(Family::Poisson).fit(&counts)?;
/// assert!((model.coefficients()[0] - 2_f64.ln()).abs() < 1e-12);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GeneralizedLinearRegression(Settings);

macro_rules! estimator {
    ($builder:ident, $kind:expr) => {
        impl $builder {
            /// The default settings: an intercept, and no penalty.
            pub fn new() -> Self {
                Self(Settings::new($kind))
            }

            /// Checks the settings and the data, and fits a model.
            ///
            /// The data is an `&Rdd<LabeledPoint>`, a `(&Table, "label")`, a `&LibsvmFile` or a
            /// [`TrainingSet`]. A fit that does not converge is no error: see its
            /// [`summary`](LinearModel::summary).
            pub fn fit(&self, data: impl Into<TrainingSet>) -> Result<LinearModel> {
                Ok(self.fit_each(data, &[self.0.reg_param])?.remove(0))
            }

            /// Fits a model for each of `reg_params`, sharing the work. Falling values are fastest.
            pub fn fit_each(
                &self,
                data: impl Into<TrainingSet>,
                reg_params: &[f64],
            ) -> Result<Vec<LinearModel>> {
                fit(&self.0, data.into(), &Strengths::Given(reg_params.into()))
            }

            /// [`fit_each`](Self::fit_each) for `count` values, in equal ratios from the least at
            /// which a lasso has only zeros down to 1e-4 of it, or 1e-2 with more terms than rows.
            pub fn fit_path(
                &self,
                data: impl Into<TrainingSet>,
                count: usize,
            ) -> Result<Vec<LinearModel>> {
                fit(&self.0, data.into(), &Strengths::Path(count))
            }
        }

        impl Default for $builder {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}

estimator!(LinearRegression, Kind::Linear);
estimator!(LogisticRegression, Kind::Logistic);
estimator!(GeneralizedLinearRegression, Kind::Glm);

setters!([LinearRegression, LogisticRegression, GeneralizedLinearRegression] {
    /// λ, the strength of the penalty. Default: 0.
    reg_param(f64);
    /// α, the share of the penalty that is L1: 0 for ridge, 1 for the lasso. Default: 0.
    elastic_net(f64);
    /// Whether to fit an intercept, which is never penalized. Default: true.
    intercept(bool);
    /// Whether the penalty is on features divided by their population deviation. Coefficients are
    /// in the original units either way. Default: true.
    standardize(bool);
    /// The most steps. Default: 200 for Newton's method and SGD, 2,000 for L-BFGS, and 10,000
    /// sweeps of coordinate descent.
    max_iterations(usize);
    /// Stop when a step would lower the objective by less than the square of this, as a share of
    /// the objective without features. Default: 1e-8 for Newton's method, 1e-6 for L-BFGS and SGD,
    /// 1e-13 for coordinate descent.
    tolerance(f64);
    /// How to find the optimum. Default: chosen by the data.
    solver(Solver);
});

setters!([LinearRegression] {
    /// Uses Huber's loss, under which errors beyond this many times a fitted scale count linearly.
    /// 1.35 is usual.
    huber(f64);
});

setters!([GeneralizedLinearRegression] {
    /// How the label varies about its mean. Default: Gaussian.
    family(Family);
    /// Default: that of the family.
    link(Link);
});

impl GeneralizedLinearRegression {
    /// Fixes the coefficient of this feature at 1, as for the logarithm of an exposure. The columns
    /// of vectors are named `x0`, `x1`, ….
    pub fn offset(mut self, feature: impl ToString) -> Self {
        self.0.offset = Some(feature.to_string());
        self
    }
}
