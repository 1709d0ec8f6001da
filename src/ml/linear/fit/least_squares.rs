//! Least squares under any penalties, from one Gramian.

use ndarray::{Array2, aview1, s};

use super::refine::refine;
use super::{Fitted, Problem};
use crate::Result;
use crate::linalg::kernel::dense::dot;
use crate::linalg::kernel::{Gram, Triangle};
use crate::ml::linear::data::{Block, Frame, Rows, Shift, Sums};
use crate::ml::linear::settings::Strengths;
use crate::ml::linear::solve::{Ending, Factor, Lasso, Penalty};
use crate::ml::linear::{LinearModel, Method};

/// With a smaller pivot, or a smaller share of the label unexplained, a Gramian alone would give
/// fewer than about eleven digits.
const WELL_CONDITIONED: f64 = 1e-3;
const TIGHT_FIT: f64 = 1e-5;
/// Refining a fit to this many values takes under a millisecond.
const FEW_VALUES: f64 = 3e5;

/// The Gramian of the shifted terms, a column of ones and the shifted label.
pub(super) fn gramian(rows: &Rows, shift: &Shift) -> Result<(Sums, Array2<f64>)> {
    let (ones, size) = (rows.width, rows.width + 2);
    let add = |(gram, stored): &mut (Gram, u64), block: &Block| {
        let labels = block.labels.less(shift.values[ones]);
        block.with_design(shift, &[&labels], block.weights.as_deref(), |design| gram.add(design));
        *stored += block.inputs.stored() as u64;
    };
    let merge = |a: (Gram, u64), b: (Gram, u64)| (a.0.merge(b.0), a.1 + b.1);
    let cost = (size * size, rows.stored * (1.0 + rows.stored / 64.0));
    let (gram, stored) = rows.fold("find Gramian", cost, || (Gram::new(size), 0), add, merge)?;
    let gram = gram.into_array();
    let others = || (0..size).filter(|&column| column != ones);
    let values = others().map(|column| gram[[ones, column]]).collect();
    let squares = others().map(|column| gram[[column, column]]).collect();
    Ok((Sums { weight: gram[[ones, ones]], values, squares, stored }, gram))
}

/// Half the mean squared error, as a function of the parameters.
struct Quadratic {
    hessian: Array2<f64>,
    /// The model without features, and the gradient and the value there.
    origin: Vec<f64>,
    gradient: Vec<f64>,
    value: f64,
}

impl Quadratic {
    /// The gradient and the value at `parameters`.
    fn at(&self, parameters: &[f64]) -> (Vec<f64>, f64) {
        let step = &aview1(parameters) - &aview1(&self.origin);
        let gradient = self.hessian.dot(&step) + aview1(&self.gradient);
        let value = self.value + 0.5 * (step.dot(&gradient) + step.dot(&aview1(&self.gradient)));
        (gradient.to_vec(), value.max(0.0))
    }
}

impl Problem<'_> {
    pub(super) fn fit_least_squares(
        &self,
        gram: Array2<f64>,
        strengths: &Strengths,
    ) -> Result<Vec<LinearModel>> {
        let quadratic = self.quadratic(gram);
        let reg_params = self.reg_params(strengths, || Ok(quadratic.gradient.clone()))?;
        let (mut parameters, mut root) = (quadratic.origin.clone(), None);
        let fit_one = |&reg_param: &f64| {
            let penalty =
                Penalty::new(&self.scaling, self.loss, reg_param, self.settings.elastic_net);
            let mut fitted = match penalty.has_l1() {
                true => self.descend(&quadratic, &penalty, &mut parameters),
                false => self.solve(&quadratic, &penalty, &mut root, reg_params.len() == 1)?,
            };
            fitted.factor.take_if(|_| reg_param > 0.0);
            Ok(self.model(Fitted { reg_param, ..fitted }))
        };
        reg_params.iter().map(fit_one).collect()
    }

    fn quadratic(&self, gram: Array2<f64>) -> Quadratic {
        let (moments, scaling, ones) = (&self.moments, &self.scaling, self.rows.width);
        let gram = gram / moments.weight;
        let mut origin = vec![0.0; ones + 1];
        if self.settings.intercept {
            origin[ones] =
                moments.mean(ones) - scaling.offset.map_or(0.0, |term| moments.mean(term));
        }
        // The errors at the origin, as a combination of the Gramian's columns.
        let mut errors = scaling.coefficients(&origin, Frame::Shifted);
        errors[ones] -= moments.shift.values[ones];
        errors.push(-1.0);
        let mut gradient = gram.dot(&aview1(&errors)).to_vec();
        let value = 0.5 * dot(&gradient, &errors).max(0.0);
        gradient.pop();
        scaling.pull_back(&mut gradient, Frame::Shifted);
        let hessian = scaling.pull_back_square(gram.slice_move(s![..=ones, ..=ones]));
        Quadratic { hessian, origin, gradient, value }
    }

    /// Starts from `parameters`, and leaves the solution there.
    fn descend(
        &self,
        quadratic: &Quadratic,
        penalty: &Penalty,
        parameters: &mut Vec<f64>,
    ) -> Fitted {
        let (mut gradient, _) = quadratic.at(parameters);
        penalty.apply(parameters, &mut gradient);
        let position = std::mem::take(parameters);
        let mut lasso = Lasso { hessian: quadratic.hessian.view(), penalty, position, gradient };
        let limit = self.settings.max_iterations.unwrap_or(Lasso::MOST_SWEEPS);
        let tolerance = self.settings.tolerance.unwrap_or(1e-13).max(1e-14);
        let sweeps = lasso.minimize(tolerance.powi(2) * quadratic.value, limit);
        *parameters = lasso.position;
        Fitted {
            iterations: sweeps.unwrap_or(limit),
            ending: sweeps.map_or(Ending::OutOfIterations, |_| Ending::Converged),
            ..self.fitted(quadratic, penalty, parameters, Method::CoordinateDescent)
        }
    }

    /// `root` keeps the R of the QR decomposition, once that is needed. A fit that is not `alone`
    /// is refined only where that is needed too.
    fn solve(
        &self,
        quadratic: &Quadratic,
        penalty: &Penalty,
        root: &mut Option<Array2<f64>>,
        alone: bool,
    ) -> Result<Fitted> {
        let mut factor = Factor::of_matrix(quadratic.hessian.view(), &penalty.l2);
        let (mut parameters, mut method) = (quadratic.origin.clone(), Method::Gramian);
        if factor.calls_for_qr(&self.rows, false) {
            let root = match root {
                Some(root) => root,
                none => none.insert(self.root()?),
            };
            (factor, method) = (
                Factor::of_root(root.view(), &penalty.l2, self.scaling.rank_tolerance()),
                Method::Qr,
            );
        } else {
            let mut step = quadratic.gradient.clone();
            factor.solve(&mut step);
            parameters.iter_mut().zip(step).for_each(|(at, by)| *at -= by);
        }
        let mut fitted = self.fitted(quadratic, penalty, &parameters, method);
        if method == Method::Qr
            || factor.least_pivot() < WELL_CONDITIONED
            || alone
                && (fitted.deviance < TIGHT_FIT * fitted.null_deviance
                    || self.rows.count * self.rows.stored < FEW_VALUES)
        {
            refine(self, &factor, penalty, parameters, &mut fitted)?;
        }
        Ok(Fitted { factor: Some(factor), ..fitted })
    }

    fn root(&self) -> Result<Array2<f64>> {
        let (size, shift) = (self.rows.width + 1, &self.scaling.shift);
        let add = |triangle: &mut Triangle, block: &Block| {
            block.with_design(shift, &[], block.weights.as_deref(), |design| triangle.add(design));
        };
        let cost = (8 * size * size, (size * size) as f64 / 16.0);
        let triangle =
            self.rows.fold("decompose", cost, || Triangle::new(size), add, Triangle::merge)?;
        Ok(self.scaling.pull_back_rows(triangle.into_array() / self.moments.weight.sqrt()))
    }

    fn fitted(
        &self,
        quadratic: &Quadratic,
        penalty: &Penalty,
        parameters: &[f64],
        method: Method,
    ) -> Fitted {
        let (mut gradient, loss) = quadratic.at(parameters);
        let deviance = 2.0 * self.moments.weight * loss;
        Fitted {
            reg_param: 0.0,
            coefficients: self.scaling.coefficients(parameters, Frame::Original),
            scale: None,
            method,
            iterations: 0,
            ending: Ending::Converged,
            objective: loss + penalty.apply(parameters, &mut gradient),
            deviance,
            null_deviance: 2.0 * self.moments.weight * quadratic.value,
            misfit: deviance,
            factor: None,
        }
    }
}
