//! A fitted regression.

mod file;
mod formula;
mod summary;
mod text;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

pub(in crate::ml) use file::read_linear;
pub(super) use formula::Formula;
pub use summary::{Inference, Method, RegressionSummary, Term};

use self::summary::Tests;
use super::loss::Loss;
use super::{Family, Link};
use crate::ml::{Predictor, Unseen};

/// A fitted linear, logistic or generalized linear regression.
///
/// It holds its columns, categories and fills for missing values, so it can score raw data, with
/// the methods of [`Predictor`]. It displays as R's `summary` does. Cloning it copies a handle.
#[derive(Clone)]
pub struct LinearModel {
    predictor: Predictor,
    formula: Arc<Formula>,
    estimates: Arc<Estimates>,
}

/// What a model holds beyond what scoring needs.
pub(super) struct Estimates {
    /// The terms that were not fitted, in order: references, unseen missing categories, the offset.
    pub hidden: Vec<u32>,
    /// The standard error of each coefficient, or NaN. Empty if there are none at all.
    pub errors: Vec<f64>,
    pub summary: RegressionSummary,
}

impl LinearModel {
    pub(super) fn new(formula: Formula, estimates: Estimates) -> Self {
        let formula = Arc::new(formula);
        let predictor = Predictor::new(Arc::clone(&formula.terms.schema), formula.clone());
        Self { predictor, formula, estimates: estimates.into() }
    }

    /// The same model, with this rule for categories that training never saw.
    #[must_use]
    pub fn on_unseen(mut self, unseen: Unseen) -> Self {
        self.predictor.unseen = unseen;
        self
    }

    /// The coefficients in the original units, in the order of [`terms`](Self::terms).
    ///
    /// With two classes they give the log odds of the second. With more, each class has a run.
    pub fn coefficients(&self) -> Vec<f64> {
        let outputs = self.formula.loss.outputs();
        let of_output = |output| {
            self.listed().map(move |term| self.formula.coefficients[term * outputs + output])
        };
        (0..outputs).flat_map(of_output).collect()
    }

    /// The intercept, or with more than two classes one for each. Zero if none was fitted.
    pub fn intercepts(&self) -> &[f64] {
        &self.formula.coefficients[self.formula.terms.len() * self.formula.loss.outputs()..]
    }

    /// Each coefficient with its name and tests: column by column, and with more than two classes
    /// class by class. A categorical column has one for each category but its commonest.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        let tests = self.tests();
        let of_output = move |output| self.listed().map(move |term| self.term(term, output, tests));
        (0..self.formula.loss.outputs()).flat_map(of_output)
    }

    /// The same for the [`intercepts`](Self::intercepts), if they were fitted.
    pub fn intercept_terms(&self) -> impl Iterator<Item = Term> {
        let (tests, count) = (
            self.tests(),
            if self.formula.has_intercept { self.formula.loss.outputs() } else { 0 },
        );
        (0..count).map(move |output| self.term(self.formula.terms.len(), output, tests))
    }

    /// How the fit went, and how good it is. It is saved with the model.
    pub fn summary(&self) -> &RegressionSummary {
        &self.estimates.summary
    }

    /// The family and link. Least squares is Gaussian, and logistic regression on two classes
    /// binomial. `None` for more classes, and for Huber's loss.
    pub fn family(&self) -> Option<(Family, Link)> {
        match self.formula.loss {
            Loss::Glm(family, link) => Some((family, link)),
            Loss::Logistic => Some((Family::Binomial, Link::Logit)),
            Loss::Softmax(_) | Loss::Huber(_) => None,
        }
    }

    /// The feature whose coefficient is fixed at 1, if any.
    pub fn offset(&self) -> Option<String> {
        self.formula.offset.map(|term| self.formula.terms.name(term))
    }

    fn listed(&self) -> impl Iterator<Item = usize> {
        let all = (0..self.num_features()).flat_map(|column| self.formula.terms.of_column(column));
        all.filter(|&term| self.estimates.hidden.binary_search(&(term as u32)).is_err())
    }

    fn tests(&self) -> Tests {
        let is_estimated = self.family().is_some_and(|(family, _)| !family.has_unit_dispersion());
        Tests::new(self.summary().residual_freedom.filter(|_| is_estimated))
    }

    fn term(&self, term: usize, output: usize, tests: Tests) -> Term {
        let Formula { terms, loss, coefficients, .. } = &*self.formula;
        let index = term * loss.outputs() + output;
        let error = self.estimates.errors.get(index).filter(|error| !error.is_nan());
        Term {
            name: if term < terms.len() { terms.name(term) } else { "(Intercept)".into() },
            class: (loss.outputs() > 1).then(|| self.classes()[output].clone()),
            estimate: coefficients[index],
            inference: error.map(|&error| tests.infer(coefficients[index], error)),
        }
    }
}

impl Deref for LinearModel {
    type Target = Predictor;

    fn deref(&self) -> &Predictor {
        &self.predictor
    }
}

impl fmt::Debug for LinearModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinearModel")
            .field("loss", &self.formula.loss)
            .field("features", &self.num_features())
            .field("converged", &self.summary().converged)
            .finish_non_exhaustive()
    }
}
