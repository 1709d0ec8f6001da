//! What the iterative solvers share: how far to go along a step, and when to stop.

use super::{Factor, Objective, Point};
use crate::Result;

/// Changes in the objective below this share of its scale may be rounding.
const NOISE: f64 = 1e-10;
/// How many iterations within the noise may pass without progress.
const PATIENCE: usize = 10;
const MOST_TRIALS: usize = 40;

#[derive(Clone, Copy)]
pub(in crate::ml::linear) struct Goal {
    /// The objective of the model without features.
    pub scale: f64,
    /// Stop when a step would lower the objective by less than its square, times the scale.
    pub tolerance: f64,
    pub max_iterations: usize,
}

pub(in crate::ml::linear) struct Solution {
    pub point: Point,
    /// A step from there that is too short to be worth a pass, but adds digits. It may be empty.
    pub last_step: Vec<f64>,
    pub iterations: usize,
    pub ending: Ending,
    /// Of the Hessian at the optimum, if standard errors are to follow.
    pub factor: Option<Factor>,
}

#[derive(Clone, PartialEq)]
pub(in crate::ml::linear) enum Ending {
    Converged,
    OutOfIterations,
    /// No step lowered the objective.
    Stuck,
    /// The objective falls for ever along this step.
    Separated(Vec<f64>),
}

/// Watches the decrement, which is twice the fall in the objective that the next step promises.
pub(super) struct Progress {
    goal: Goal,
    least: f64,
    idle: usize,
}

impl Progress {
    pub fn new(goal: Goal) -> Self {
        Self { goal, least: f64::INFINITY, idle: 0 }
    }

    /// Whether the goal is reached, or rounding keeps it out of reach.
    pub fn is_done(&mut self, decrement: f64) -> bool {
        self.idle = if decrement < self.least { 0 } else { self.idle + 1 };
        self.least = self.least.min(decrement);
        decrement <= self.goal.decrement()
            || (self.idle >= PATIENCE && self.goal.is_noise(decrement))
    }
}

impl Goal {
    pub fn decrement(&self) -> f64 {
        self.tolerance.powi(2) * self.scale
    }

    pub(super) fn is_noise(&self, change: f64) -> bool {
        change <= NOISE * self.scale
    }

    /// The ending for a step along which the objective would not fall.
    pub(super) fn give_up(&self, decrement: f64) -> Ending {
        if self.is_noise(decrement) { Ending::Converged } else { Ending::Stuck }
    }
}

/// Backtracks along `step` until the objective falls enough. Returns the point and the share of the
/// step that led there. If it `keeps_signs`, a parameter under an L1 penalty stops at zero.
pub(super) fn search(
    objective: &Objective<'_>,
    from: &Point,
    step: &[f64],
    goal: &Goal,
    keeps_signs: bool,
) -> Result<Option<(Point, f64)>> {
    let l1 = &objective.penalty.l1;
    let mut share = objective.longest_share(&from.parameters, step);
    for _ in 0..MOST_TRIALS {
        let mut parameters =
            Vec::from_iter(from.parameters.iter().zip(step).map(|(at, by)| at + share * by));
        if keeps_signs {
            let crossed = parameters.iter_mut().zip(&from.parameters).zip(l1);
            crossed
                .filter(|((to, from), l1)| **to * *from < 0.0 && **l1 > 0.0)
                .for_each(|((to, _), _)| *to = 0.0);
        }
        let trial = objective.evaluate(parameters)?;
        let slope = |gradient: &[f64]| {
            let moves = from.parameters.iter().zip(&trial.parameters).zip(gradient).zip(l1);
            moves
                .map(|(((from, to), slope), l1)| slope * (to - from) + l1 * (to.abs() - from.abs()))
                .sum::<f64>()
        };
        let (promised, change) = (slope(&from.gradient), trial.value - from.value);
        // Near the optimum the values are all rounding, but slopes still tell (Hager and Zhang, 2005).
        let is_enough = || {
            change <= 1e-4 * promised
                || (goal.is_noise(change - 1e-14 * from.value)
                    && slope(&trial.gradient) <= -0.8 * promised)
        };
        if promised < 0.0 && change.is_finite() && is_enough() {
            return Ok(Some((trial, share)));
        }
        if trial.parameters == from.parameters {
            break;
        }
        let parabola = 0.5 * promised / (promised - change);
        share *= if parabola.is_nan() { 0.3 } else { parabola.clamp(0.1, 0.5) };
    }
    Ok(None)
}
