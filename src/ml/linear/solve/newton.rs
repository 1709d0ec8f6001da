//! Newton's method, with as few Hessians as will do. Under an L1 penalty, each step is a lasso.
//!
//! A Hessian costs many gradients. So with enough rows, a sample is fitted first, and gives both a
//! start and a Hessian. Any Hessian is then corrected by the steps that follow, as in BFGS, and is
//! replaced only once slow progress has cost about as much as a new one. That a sample is typical
//! is never relied on: gradients come from all rows, and a Hessian that misleads is dropped.

use ndarray::{Array2, Axis, aview1};

use super::history::{History, Secant};
use super::search::{Progress, search};
use super::{Ending, Factor, Goal, Lasso, Objective, Point, Solution};
use crate::Result;
use crate::engine::random::Key;
use crate::linalg::kernel::dense::{axpy, dot};
use crate::ml::linear::data::Rows;

/// A sample with this many rows a parameter gives steps that gain about a digit each.
const SAMPLE_ROWS: f64 = 300.0;
const LEAST_SAMPLE: f64 = 10_000.0;
const LARGEST_SAMPLE_SHARE: f64 = 0.125;
/// Progress is slow if a step leaves more than this share of the decrement.
const SLOW: f64 = 0.05;
/// A Hessian that takes fewer nanoseconds is not worth sparing.
const TRIFLE: f64 = 1e5;
/// Steps that stay long though they promise less than this share of the scale suggest separation.
const SEPARATING: f64 = 1e-10;
const MEMORY: usize = 30;

/// Keeps its Hessian from one objective to the next, which should differ only in their penalties.
#[derive(Default)]
pub(in crate::ml::linear) struct Newton {
    hessian: Option<Hessian>,
}

struct Hessian {
    matrix: Array2<f64>,
    /// With the penalty. A lasso needs none.
    factor: Option<Factor>,
    /// The steps since it was found.
    age: usize,
    is_sampled: bool,
}

impl Newton {
    /// The better of `start` and the optimum of a sample, where one is worth drawing.
    pub fn warm_up(
        &mut self,
        objective: &Objective<'_>,
        start: Vec<f64>,
        goal: Goal,
    ) -> Result<Point> {
        let share = (SAMPLE_ROWS * start.len() as f64).max(LEAST_SAMPLE) / objective.rows.count;
        if share > LARGEST_SAMPLE_SHARE {
            return objective.evaluate(start);
        }
        let rows: Rows = objective.rows.sample(share, Key::new(0, "warm start")).kept();
        let sample = Objective { rows: &rows, ..*objective };
        let rough = Goal { tolerance: 1e-5, max_iterations: 25, ..goal };
        let first = sample.evaluate(start.clone())?;
        if first.value.is_finite()
            && let Solution { point, ending: Ending::Converged, .. } =
                self.minimize(&sample, first, rough, true)?
            && let point = objective.evaluate(point.parameters)?
            && point.value <= goal.scale
        {
            // A direction in which the sample does not vary would never be searched.
            self.hessian.take_if(|hessian| {
                Factor::of_matrix(hessian.matrix.view(), &objective.penalty.l2).rank()
                    < objective.full_rank()
            });
            self.hessian.iter_mut().for_each(|hessian| hessian.is_sampled = true);
            return Ok(point);
        }
        self.hessian = None;
        objective.evaluate(start)
    }

    /// If it is to be `confirmed`, the last step is taken with the Hessian of its own point.
    pub fn minimize(
        &mut self,
        objective: &Objective<'_>,
        mut point: Point,
        goal: Goal,
        confirmed: bool,
    ) -> Result<Solution> {
        let price = objective.hessian_cost() / objective.pass_cost();
        let is_cheap = objective.hessian_cost() * objective.rows.count < TRIFLE;
        let may_separate = objective.penalty.is_zero() && objective.loss.may_separate();
        let (mut history, mut progress) = (History::new(MEMORY), Progress::new(goal));
        if let Some(hessian) = &mut self.hessian {
            hessian.factor = (!objective.penalty.has_l1())
                .then(|| Factor::of_matrix(hessian.matrix.view(), &objective.penalty.l2));
            hessian.age = 1;
        }
        let (mut iterations, mut last_decrement, mut long_steps) = (0, f64::INFINITY, 0);
        let (mut last_length, mut last_step) = (f64::INFINITY, Vec::new());
        let ending = loop {
            let hessian = match &mut self.hessian {
                Some(hessian) => hessian,
                none => none.insert(Hessian::new(objective, &point.parameters)?),
            };
            if !hessian.matrix.diag().sum().is_finite() {
                break Ending::Stuck;
            }
            let is_fresh = hessian.age == 0;
            // An expected curvature is off for good, so what the last steps showed still helps.
            if is_fresh
                && (objective.loss.has_exact_curvature() || last_decrement > 1e-4 * goal.scale)
            {
                history.clear();
            }
            let (step, decrement) = hessian.step(objective, &point, &history, &goal);
            let length = step.iter().fold(0.0, |most: f64, by| most.max(by.abs()));
            let is_done = progress.is_done(decrement);
            let is_slow = decrement > SLOW * last_decrement;
            let is_drifting = may_separate
                && decrement < (SEPARATING * goal.scale).max(100.0 * goal.decrement())
                && length > (0.5 * last_length).max(1e-5);
            let is_due = if hessian.is_sampled { 2.0 } else { 0.5 * price } <= hessian.age as f64;
            if !is_fresh
                && (is_cheap || is_drifting || if is_done { confirmed } else { is_slow && is_due })
            {
                self.hessian = None;
                continue;
            }
            long_steps = if is_drifting { long_steps + 1 } else { 0 };
            if (long_steps >= 2 || is_drifting && is_done) && objective.largest_move(&step)? > 0.01
            {
                break Ending::Separated(step);
            } else if is_done {
                last_step = step;
                break Ending::Converged;
            } else if iterations == goal.max_iterations {
                break Ending::OutOfIterations;
            }
            let Some((next, share)) = search(objective, &point, &step, &goal, false)? else {
                if is_fresh && history.last().is_none() {
                    break goal.give_up(decrement);
                }
                history.clear();
                self.hessian.take_if(|_| !is_fresh);
                continue;
            };
            if history.record(std::mem::replace(&mut point, next), &point)
                && hessian.factor.is_none()
            {
                history
                    .last()
                    .into_iter()
                    .for_each(|secant| hessian.correct(secant, &objective.penalty.l2));
            }
            hessian.age += 1;
            self.hessian.take_if(|hessian| hessian.is_sampled && share < 1.0);
            (iterations, last_decrement, last_length) = (iterations + 1, decrement, length);
        };
        let has_optimum = matches!(ending, Ending::Converged | Ending::Separated(_));
        let factor = self
            .hessian
            .as_mut()
            .filter(|_| confirmed && has_optimum)
            .and_then(|hessian| hessian.factor.take());
        Ok(Solution { point, last_step, iterations, ending, factor })
    }
}

impl Hessian {
    fn new(objective: &Objective<'_>, parameters: &[f64]) -> Result<Self> {
        let matrix = objective.hessian(parameters)?;
        let mut factor = (!objective.penalty.has_l1())
            .then(|| Factor::of_matrix(matrix.view(), &objective.penalty.l2));
        if objective.scaling.outputs == 1
            && factor.as_ref().is_some_and(|factor| factor.calls_for_qr(objective.rows, true))
        {
            factor = Some(objective.factor_by_qr(parameters)?);
        }
        Ok(Self { matrix, factor, age: 0, is_sampled: false })
    }

    /// The step to the optimum of the quadratic model, and its decrement.
    fn step(
        &self,
        objective: &Objective<'_>,
        point: &Point,
        history: &History,
        goal: &Goal,
    ) -> (Vec<f64>, f64) {
        if let Some(factor) = &self.factor {
            let step = history.step(&point.gradient, |step| factor.solve(step));
            let decrement = dot(&step, &point.gradient).abs();
            return (step, decrement);
        }
        let (position, gradient) = (point.parameters.clone(), point.gradient.clone());
        let mut lasso =
            Lasso { hessian: self.matrix.view(), penalty: objective.penalty, position, gradient };
        lasso.minimize(1e-6 * goal.decrement().max(1e-20 * goal.scale), Lasso::MOST_SWEEPS);
        let Lasso { position: mut step, gradient: mut change, .. } = lasso;
        axpy(-1.0, &point.parameters, &mut step);
        axpy(-1.0, &point.gradient, &mut change);
        let decrement = dot(&step, &change).abs();
        (step, decrement)
    }

    /// The update of BFGS, in the matrix itself.
    fn correct(&mut self, Secant { step, change, .. }: &Secant, ridge: &[f64]) {
        let of_loss =
            change.iter().zip(step).zip(ridge).map(|((change, step), ridge)| change - ridge * step);
        let (actual, expected) =
            (ndarray::Array1::from_iter(of_loss), self.matrix.dot(&aview1(step)));
        let curvatures = [&actual, &expected].map(|change| change.dot(&aview1(step)));
        if curvatures.iter().all(|&curvature| curvature > 1e-30) {
            for (at, mut row) in self.matrix.axis_iter_mut(Axis(0)).enumerate() {
                row.scaled_add(actual[at] / curvatures[0], &actual);
                row.scaled_add(-expected[at] / curvatures[1], &expected);
            }
        }
    }
}
