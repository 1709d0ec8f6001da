//! Turns a fit into a model: its standard errors, its statistics, and what to warn of.

use ndarray::{Array2, ShapeBuilder};

use super::{Fitted, MOST_DIRECT, Problem};
use crate::ml::counted;
use crate::ml::data::Columns;
use crate::ml::linear::data::Frame;
use crate::ml::linear::loss::Loss;
use crate::ml::linear::model::{Estimates, Formula};
use crate::ml::linear::solve::{Ending, Factor};
use crate::ml::linear::{Family, LinearModel, Method, RegressionSummary, Solver};

/// How many terms a notice names, and how many a summary does.
const NAMED_IN_NOTICE: usize = 8;
const NAMED_IN_SUMMARY: usize = MOST_DIRECT;

impl Problem<'_> {
    pub(super) fn model(&self, mut fitted: Fitted) -> LinearModel {
        let (outputs, width) = (self.scaling.outputs, self.rows.width);
        let separated = self.separated_terms(&fitted);
        let mut summary = self.summary(&fitted);
        let mut errors = Vec::new();
        if let Some(factor) = &fitted.factor {
            errors = self.variances(factor);
            let is_collinear =
                |&term: &usize| self.scaling.factors[term] > 0.0 && errors[term * outputs].is_nan();
            summary.collinear = self
                .names((0..width).filter(is_collinear).filter(|term| !separated.contains(term)));
            let factor =
                summary.dispersion.map_or(f64::NAN, |dispersion| dispersion / self.moments.weight);
            errors.iter_mut().for_each(|variance| *variance = (*variance * factor).sqrt());
            separated.iter().for_each(|term| errors[term * outputs..][..outputs].fill(f64::NAN));
        }
        summary.separated = self.names(separated.into_iter().filter(|&term| term < width));
        let hidden = self.settle_missing_categories(&mut fitted.coefficients);
        summary.notices =
            self.notices.iter().cloned().chain(self.warnings(&fitted, &summary, &hidden)).collect();

        let is_table = matches!(self.terms.schema.columns, Columns::Named(_));
        let formula = Formula {
            terms: self.terms.clone(),
            loss: self.loss,
            has_intercept: self.settings.intercept,
            offset: self.scaling.offset,
            coefficients: fitted.coefficients,
            means: (0..if is_table { width } else { 0 })
                .map(|term| self.moments.mean(term))
                .collect(),
        };
        LinearModel::new(formula, Estimates { hidden, errors, summary })
    }

    fn summary(&self, fitted: &Fitted) -> RegressionSummary {
        let &Fitted { deviance, null_deviance, .. } = fitted;
        let (rows, rank) = (self.labels.rows, fitted.factor.as_ref().map(Factor::rank));
        // The margins of several classes are only known up to a constant, and each class is an outcome.
        let free_outputs = (self.scaling.outputs as u64 - 1).max(1);
        let null_freedom = (rows - u64::from(self.settings.intercept)) * free_outputs;
        let residual_freedom = rank.map(|rank| (rows * free_outputs).saturating_sub(rank as u64));
        let freedom = residual_freedom.filter(|&freedom| freedom > 0).map(|freedom| freedom as f64);
        let family = if let Loss::Glm(family, _) = self.loss { family } else { Family::Binomial };
        let is_linear = self.loss == Loss::SQUARED || self.loss.has_scale();
        let r2 = (is_linear && null_deviance > 0.0).then(|| 1.0 - deviance / null_deviance);
        RegressionSummary {
            rows,
            reg_param: fitted.reg_param,
            elastic_net: self.settings.elastic_net,
            method: fitted.method,
            iterations: fitted.iterations,
            converged: fitted.ending == Ending::Converged,
            objective: fitted.objective,
            deviance,
            null_deviance,
            rank,
            residual_freedom,
            null_freedom,
            dispersion: match family.has_unit_dispersion() {
                true => rank.map(|_| 1.0),
                false => freedom.map(|freedom| fitted.misfit / freedom),
            },
            aic: rank.and_then(|rank| {
                family.aic(
                    deviance,
                    self.labels.likelihood_terms,
                    rows as f64,
                    self.moments.weight,
                    rank,
                )
            }),
            r2,
            adjusted_r2: r2
                .zip(freedom)
                .map(|(r2, freedom)| 1.0 - (1.0 - r2) * null_freedom as f64 / freedom),
            scale: fitted.scale,
            collinear: Vec::new(),
            separated: Vec::new(),
            notices: Vec::new(),
        }
    }

    /// Of each coefficient, for a unit of dispersion and of total weight.
    fn variances(&self, factor: &Factor) -> Vec<f64> {
        let (size, outputs) = (self.scaling.len(), self.scaling.outputs);
        let mut contrasts = Array2::zeros((size, size).f());
        for (index, contrast) in contrasts.columns_mut().into_iter().enumerate() {
            let contrast = contrast.into_slice().expect("the contrasts are column-major");
            // With several classes, a coefficient is relative to the mean of its term's.
            contrast[index / outputs * outputs..][..outputs].fill(if outputs > 1 {
                -1.0 / outputs as f64
            } else {
                0.0
            });
            contrast[index] += 1.0;
            self.scaling.pull_back(contrast, Frame::Original);
        }
        factor.variances(contrasts.view())
    }

    /// The terms whose coefficients run off, with the intercept as the last.
    fn separated_terms(&self, fitted: &Fitted) -> Vec<usize> {
        let Ending::Separated(step) = &fitted.ending else { return Vec::new() };
        // The shortest step would spread the blame over all that is collinear with the cause.
        let step =
            &fitted.factor.as_ref().map_or_else(|| step.clone(), |factor| factor.sparsest(step));
        let largest = |values: &[f64]| values.iter().fold(0.0, |most: f64, by| most.max(by.abs()));
        let (width, outputs) = (self.rows.width, self.scaling.outputs);
        let least = 1e-3 * largest(&step[..width * outputs]);
        let mut terms = Vec::from_iter(
            (0..width).filter(|term| largest(&step[term * outputs..][..outputs]) > least),
        );
        terms.extend(
            (largest(&self.scaling.change(step, Frame::Original)[width * outputs..]) > 1e-3)
                .then_some(width),
        );
        terms
    }

    /// Where training saw no missing category, gives one the mean effect of its column. Returns the
    /// terms that are not to be listed: those, the references and the offset.
    fn settle_missing_categories(&self, coefficients: &mut [f64]) -> Vec<u32> {
        let (outputs, mut hidden) = (self.scaling.outputs, Vec::new());
        for factor in &self.terms.factors {
            hidden.extend(factor.has_reference.then_some(factor.first));
            if self.moments.mean(factor.missing) == 0.0 {
                hidden.push(factor.missing);
                for output in 0..outputs {
                    let effect = |term: usize| {
                        self.moments.mean(term) * coefficients[term * outputs + output]
                    };
                    coefficients[factor.missing * outputs + output] =
                        (factor.first..factor.missing).map(effect).sum();
                }
            }
        }
        hidden.into_iter().chain(self.scaling.offset).map(|term| term as u32).collect()
    }

    fn names(&self, terms: impl Iterator<Item = usize>) -> Vec<String> {
        terms.take(NAMED_IN_SUMMARY).map(|term| self.terms.name(term)).collect()
    }

    fn warnings(
        &self,
        fitted: &Fitted,
        summary: &RegressionSummary,
        hidden: &[u32],
    ) -> Vec<String> {
        let list = |names: &[String], count: usize| {
            let shown = Vec::from_iter(
                names.iter().take(NAMED_IN_NOTICE).map(|name| format!("\"{name}\"")),
            );
            let more = if count > shown.len() {
                format!(" and {} more", count - shown.len())
            } else {
                String::new()
            };
            shown.join(", ") + &more
        };
        let is_constant = |&term: &usize| {
            self.scaling.factors[term] == 0.0 && hidden.binary_search(&(term as u32)).is_err()
        };
        let constants = (0..self.rows.width).filter(is_constant);
        let mut warnings = Vec::new();
        if let count @ 1.. = constants.clone().count() {
            let names = list(&self.names(constants.take(NAMED_IN_NOTICE)), count);
            warnings.push(format!("constant, and so given the coefficient 0: {names}"));
        }
        if let count @ 1.. = summary.collinear.len() {
            let names = list(&summary.collinear, count);
            warnings.push(format!(
                "collinear, and so sharing their effect without standard errors: {names}"
            ));
        }
        let steps = counted(fitted.iterations as u64, "iteration");
        warnings.extend(match fitted.ending {
            Ending::Converged => None,
            Ending::OutOfIterations if fitted.method == Method::Sgd => {
                Some(format!("stopped after {steps}, without converging; SGD only approaches the optimum"))
            }
            Ending::OutOfIterations => Some(format!("did not converge in {steps}; allow more, or add a penalty")),
            Ending::Stuck => Some(format!("did not converge: after {steps}, no step improved the fit; the optimum may be at the edge of the link's range")),
            Ending::Separated(_) => Some(format!(
                "separation: some rows are predicted perfectly, so these coefficients have no finite optimum, unless a penalty is added: {}",
                list(&summary.separated, summary.separated.len())
            )),
        });
        let is_too_wide = self.settings.solver == Solver::Auto && fitted.method == Method::Lbfgs;
        if is_too_wide && fitted.reg_param == 0.0 && !self.loss.has_scale() {
            warnings.push(format!("with over {MOST_DIRECT} coefficients, there are no standard errors and no check for collinearity"));
        }
        warnings
    }
}
