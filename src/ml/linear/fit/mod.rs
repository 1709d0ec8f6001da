//! From settings and a training set to models: chooses the loss and the method.

mod iterative;
mod labels;
mod least_squares;
mod refine;
mod report;

use std::sync::Arc;

use self::labels::Labels;
use super::data::{Moments, Rows, Scaling, Sums, Terms, survey};
use super::loss::Loss;
use super::settings::{Kind, Settings, Strengths};
use super::solve::{Ending, Factor};
use super::{Family, LinearModel, Method, Solver};
use crate::engine::check_fits;
use crate::ml::{Task, TrainingSet};
use crate::{Error, Result};

/// The most parameters for which a Gramian or Hessian is formed. It then takes 128 MiB.
const MOST_DIRECT: usize = 4096;
/// How many vectors of parameters L-BFGS and its passes hold.
const VECTORS_HELD: u128 = 40;

/// A training set that has been checked and surveyed.
struct Problem<'a> {
    settings: &'a Settings,
    loss: Loss,
    terms: Terms,
    rows: Rows,
    labels: Labels,
    moments: Moments,
    scaling: Scaling,
    notices: Vec<String>,
}

/// The outcome for one strength of the penalty.
struct Fitted {
    reg_param: f64,
    /// In the original units, term by term, and then the intercepts.
    coefficients: Vec<f64>,
    scale: Option<f64>,
    method: Method,
    iterations: usize,
    ending: Ending,
    objective: f64,
    deviance: f64,
    null_deviance: f64,
    /// Pearson's χ².
    misfit: f64,
    /// Of the Hessian of the mean loss, if there are to be standard errors.
    factor: Option<Factor>,
}

pub(super) fn fit(
    settings: &Settings,
    data: TrainingSet,
    strengths: &Strengths,
) -> Result<Vec<LinearModel>> {
    settings.check(strengths)?;
    let is_binomial = settings.family == Family::Binomial;
    let has_classes = settings.kind == Kind::Logistic || is_binomial && data.has_text_label()?;
    let task = if has_classes { Task::Classification } else { Task::Regression };
    let (data, mut notices) = data.encode_for_training(task)?;
    let loss = match (settings.kind, data.schema.outputs(), settings.huber) {
        (Kind::Logistic, 2, _) => Loss::Logistic,
        (Kind::Logistic, classes, _) => Loss::Softmax(classes),
        (_, classes @ 3.., _) => {
            let message = format!(
                "the label has {classes} classes, but the binomial family takes two; use logistic regression"
            );
            return Err(data.locate(Error::data(message)));
        }
        (_, _, Some(threshold)) => Loss::Huber(threshold),
        (_, _, None) => Loss::Glm(settings.family, settings.family.choose_link(settings.link)?),
    };
    let terms = Terms::new(Arc::clone(&data.schema), settings.intercept);
    let size = (terms.len() + 1) * loss.outputs();
    let fit_all = || {
        check_fits(format_args!("fitting {size} coefficients"), 8 * VECTORS_HELD * size as u128)?;
        let offset = settings.offset.as_deref().map(|name| terms.offset(name)).transpose()?;
        let is_direct =
            loss == Loss::SQUARED && settings.solver == Solver::Auto && size <= MOST_DIRECT + 1;
        let mut rows = Rows::new(&data, &terms);
        if !is_direct && !data.is_ready {
            rows = rows.kept();
        }
        let labels = Labels::survey(&rows, &data, loss)?;

        let source = (&data, &terms, offset);
        let (moments, gram) = if is_direct {
            survey(&mut rows, source, &mut notices, |rows, shift| {
                least_squares::gramian(rows, shift).map(|(sums, gram)| (sums, Some(gram)))
            })?
        } else {
            survey(&mut rows, source, &mut notices, |rows, shift| {
                Ok((Sums::of(rows, shift)?, None))
            })?
        };
        let scaling = Scaling::new(
            &moments,
            loss.outputs(),
            offset,
            settings.intercept,
            settings.standardize,
        );
        let problem = Problem { settings, loss, terms, rows, labels, moments, scaling, notices };
        match gram {
            Some(gram) => problem.fit_least_squares(gram, strengths),
            None => problem.fit_iteratively(strengths),
        }
    };
    fit_all().map_err(|error| data.locate(error))
}

impl Problem<'_> {
    /// `gradient` gives that of the loss at the model without features.
    fn reg_params(
        &self,
        strengths: &Strengths,
        gradient: impl FnOnce() -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let is_wide = self.rows.width as u64 > self.labels.rows;
        strengths.resolve(self.settings.elastic_net, is_wide, || {
            let gradient = gradient()?;
            let terms = gradient.chunks(self.scaling.outputs).zip(&self.scaling.penalized);
            let penalized = terms.filter(|&(_, &factor)| factor > 0.0);
            Ok(penalized
                .flat_map(|(slopes, factor)| slopes.iter().map(move |slope| slope.abs() / factor))
                .fold(0.0, f64::max))
        })
    }
}
