//! Fits by Newton's method, L-BFGS or SGD, starting from the model without features.

use super::{Fitted, MOST_DIRECT, Problem};
use crate::linalg::kernel::dense::axpy;
use crate::ml::linear::data::{Block, Frame, Rows, Scaling};
use crate::ml::linear::loss::Loss;
use crate::ml::linear::settings::Strengths;
use crate::ml::linear::solve::{Goal, Newton, Objective, Penalty, Point, Solution, lbfgs, sgd};
use crate::ml::linear::{LinearModel, Link, Method, Solver};
use crate::{Error, Result};

/// Unless standard errors need a Hessian, L-BFGS is chosen where one costs more passes than this.
const DEAREST_HESSIAN: f64 = 100.0;
/// Huber's scale stays above about this share of the label's deviation.
const LEAST_SCALE: f64 = 1e-14;

impl Problem<'_> {
    pub(super) fn fit_iteratively(&self, strengths: &Strengths) -> Result<Vec<LinearModel>> {
        let null = self.fit_without_features()?;
        let (start, scale) = self.start(&null)?;
        let reg_params = self.reg_params(strengths, || {
            Ok(self.objective(&self.penalty(0.0)).evaluate(start.clone())?.gradient)
        })?;
        let (mut newton, mut last) = (Newton::default(), None);
        let fit_one = |&reg_param: &f64| {
            let penalty = self.penalty(reg_param);
            let objective = self.objective(&penalty);
            let has_errors = reg_param == 0.0 && !self.loss.has_scale();
            let method = self.choose_method(&objective, has_errors);
            let (tolerance, max_iterations) = match method {
                Method::Newton => (1e-8, 200),
                Method::Sgd => (1e-6, 200),
                _ => (1e-6, 2000),
            };
            let goal = Goal {
                scale,
                tolerance: self.settings.tolerance.unwrap_or(tolerance),
                max_iterations: self.settings.max_iterations.unwrap_or(max_iterations),
            };
            let first = match last.take() {
                None if method == Method::Newton => {
                    newton.warm_up(&objective, start.clone(), goal)?
                }
                None => objective.evaluate(start.clone())?,
                Some((point, penalty)) => objective.carry_over(point, &penalty),
            };
            let solution = match (method, self.settings.solver) {
                (Method::Newton, _) => newton.minimize(&objective, first, goal, has_errors),
                (_, Solver::Sgd { step_size, batch_fraction, seed }) => {
                    sgd(&objective, first, goal, (step_size, batch_fraction, seed))
                }
                _ => lbfgs(&objective, first, goal),
            }?;
            last =
                (reg_params.len() > 1).then(|| (solution.point.clone(), self.penalty(reg_param)));
            Ok(self.model(self.describe(solution, &null, method, reg_param)))
        };
        reg_params.iter().map(fit_one).collect()
    }

    fn penalty(&self, reg_param: f64) -> Penalty {
        Penalty::new(&self.scaling, self.loss, reg_param, self.settings.elastic_net)
    }

    fn objective<'a>(&'a self, penalty: &'a Penalty) -> Objective<'a> {
        let least_scale = LEAST_SCALE * self.label_spread();
        Objective {
            rows: &self.rows,
            scaling: &self.scaling,
            loss: self.loss,
            penalty,
            least_scale,
        }
    }

    /// The label's deviation, or failing that something of its size.
    fn label_spread(&self) -> f64 {
        let (mean, deviation) =
            (self.moments.mean(self.rows.width), self.moments.deviations[self.rows.width]);
        let spread = if self.settings.intercept { deviation } else { deviation.hypot(mean) };
        [spread, 1e-3 * mean.abs()].into_iter().find(|&spread| spread > 0.0).unwrap_or(1.0)
    }

    fn choose_method(&self, objective: &Objective<'_>, has_errors: bool) -> Method {
        let is_worthwhile = || {
            has_errors
                || objective.hessian_cost()
                    < DEAREST_HESSIAN * objective.pass_cost().max(1e5 / self.rows.count)
        };
        match self.settings.solver {
            Solver::Sgd { .. } => Method::Sgd,
            Solver::Auto if self.scaling.len() <= MOST_DIRECT + 1 && is_worthwhile() => {
                Method::Newton
            }
            _ if objective.penalty.has_l1() => Method::OwlQn,
            _ => Method::Lbfgs,
        }
    }

    /// The intercepts that suit the labels if there is no offset.
    fn intercepts(&self) -> Result<Vec<f64>> {
        let (mean, weights) = (self.moments.mean(self.rows.width), &self.labels.class_weights);
        Ok(match self.loss {
            Loss::Logistic => vec![(weights[1] / weights[0]).ln()],
            Loss::Softmax(classes) => {
                let centre = weights.iter().map(|weight| weight.ln()).sum::<f64>() / classes as f64;
                weights.iter().map(|weight| weight.ln() - centre).collect()
            }
            Loss::Huber(_) | Loss::Glm(_, Link::Identity) => vec![mean],
            Loss::Glm(_, link) if link.margin(mean).is_finite() => vec![link.margin(mean)],
            Loss::Glm(_, link) => {
                return Err(Error::data(format!(
                    "the labels have the mean {mean}, which the {link} link cannot give"
                )));
            }
        })
    }

    /// Its parameters are the intercepts and Huber's scale. Its value may not be finite.
    fn fit_without_features(&self) -> Result<Point> {
        let (offset, outputs, intercept) =
            (self.scaling.offset, self.scaling.outputs, self.settings.intercept);
        let rows = self.rows.with_only(offset);
        let scaling = Scaling::new(
            &self.moments.with_only(offset),
            outputs,
            offset.map(|_| 0),
            intercept,
            true,
        );
        let penalty = Penalty::new(&scaling, self.loss, 0.0, 0.0);
        let objective = Objective { rows: &rows, scaling: &scaling, ..self.objective(&penalty) };

        let mut start = vec![0.0; rows.width * outputs];
        let mean_offset = offset.map_or(0.0, |term| self.moments.mean(term));
        match intercept {
            true => start.extend(self.intercepts()?.iter().map(|margin| margin - mean_offset)),
            false => start.resize(scaling.len(), 0.0),
        }
        start.extend(self.loss.has_scale().then(|| self.label_spread()));
        let mut point = objective.evaluate(start)?;
        if point.value.is_finite() && (offset.is_some() || self.loss.has_scale()) {
            let goal = Goal { scale: point.value, tolerance: 1e-8, max_iterations: 200 };
            point = Newton::default().minimize(&objective, point, goal, false)?.point;
        }
        point.parameters.drain(..rows.width * outputs);
        Ok(point)
    }

    /// Parameters with a finite objective, and its scale.
    fn start(&self, null: &Point) -> Result<(Vec<f64>, f64)> {
        let mut parameters = vec![0.0; self.rows.width * self.scaling.outputs];
        parameters.extend(&null.parameters);
        if null.value.is_finite() {
            // Outliers may make Huber's objective any size, but not its scale.
            let size = null
                .parameters
                .get(self.scaling.outputs)
                .map_or(null.value, |scale| scale.max(1e-6 * null.value));
            // Labels that are all the same leave nothing but rounding.
            let least = 1e-24
                * if self.loss.has_scale() {
                    0.0
                } else {
                    null.totals.curvature / null.totals.weight
                };
            return Ok((parameters, size.max(least)));
        }
        // The link cannot take the null model's margins. Aim the features at one that it can take.
        let margin = self.intercepts()?[0];
        let aim = move |block: &Block| Block {
            labels: block.labels.iter().map(|_| margin).collect(),
            ..block.clone()
        };
        let (rows, penalty): (Rows, _) = (self.rows.map("aim margins", aim), self.penalty(0.0));
        let aiming = Objective { rows: &rows, loss: Loss::SQUARED, ..self.objective(&penalty) };
        let first = aiming.evaluate(parameters)?;
        let goal = Goal { scale: first.value, tolerance: 1e-4, max_iterations: 200 };
        let start =
            self.objective(&penalty).evaluate(lbfgs(&aiming, first, goal)?.point.parameters)?;
        if !start.value.is_finite() {
            return Err(Error::data(
                "no coefficients were found that give every row a mean within the family's range; use the log link, or an intercept",
            ));
        }
        Ok((start.parameters, start.value))
    }

    fn describe(&self, solution: Solution, null: &Point, method: Method, reg_param: f64) -> Fitted {
        let Solution { mut point, last_step, iterations, ending, factor } = solution;
        let scale = point.parameters.get(self.scaling.len()).copied();
        axpy(1.0, &last_step, &mut point.parameters);
        let (deviance, null_deviance) = match scale {
            Some(_) => {
                let (label, weight) = (self.rows.width, self.moments.weight);
                let about = if self.settings.intercept { 0.0 } else { self.moments.mean(label) };
                (point.totals.misfit, weight * self.moments.deviations[label].hypot(about).powi(2))
            }
            None => (2.0 * point.totals.loss, 2.0 * null.totals.loss),
        };
        let mut coefficients = self.scaling.coefficients(&point.parameters, Frame::Original);
        if let intercepts @ [_, _, ..] = &mut coefficients[self.rows.width * self.scaling.outputs..]
        {
            // Only their differences matter.
            let mean = intercepts.iter().sum::<f64>() / intercepts.len() as f64;
            intercepts.iter_mut().for_each(|intercept| *intercept -= mean);
        }
        Fitted {
            reg_param,
            coefficients,
            scale,
            method,
            iterations,
            ending,
            objective: point.value,
            deviance: deviance.max(0.0),
            null_deviance: if null_deviance.is_finite() {
                null_deviance.max(0.0)
            } else {
                f64::INFINITY
            },
            misfit: point.totals.misfit,
            factor,
        }
    }
}
