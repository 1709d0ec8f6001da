//! Mini-batch stochastic gradient descent, as in Spark: a job per batch, and steps that fall as 1/√t.

use super::lasso::shrink;
use super::{Ending, Goal, Objective, Point, Solution};
use crate::Result;
use crate::engine::random::Key;

/// A batch whose loss is this many times the first shows that the steps are too long.
const BLOWN_UP: f64 = 4.0;

pub(in crate::ml::linear) fn sgd(
    objective: &Objective<'_>,
    start: Point,
    goal: Goal,
    (mut step_size, batch_fraction, seed): (f64, f64, u64),
) -> Result<Solution> {
    let (key, penalty) = (Key::new(seed, "batches"), objective.penalty);
    let too_high = BLOWN_UP * start.value.max(goal.scale);
    let curvature = start.totals.curvature / start.totals.weight;
    let (mut parameters, mut sound) = (start.parameters.clone(), start.parameters);
    let (mut iterations, mut ending) = (0, Ending::OutOfIterations);
    while iterations < goal.max_iterations && ending != Ending::Converged {
        let rows = &objective.rows.sample(batch_fraction, key.child(iterations as u64));
        iterations += 1;
        let batch = Objective { rows, ..*objective }.evaluate(parameters.clone())?;
        if batch.totals.weight == 0.0 {
            continue;
        }
        if batch.value.is_nan() || (batch.value > too_high && parameters != sound) {
            (parameters, step_size) = (sound.clone(), 0.5 * step_size);
            continue;
        }
        let rate = step_size / (iterations as f64).sqrt();
        let step_of = |at: usize| {
            let rate = rate / (curvature + penalty.l2[at]);
            shrink(parameters[at] - rate * batch.gradient[at], rate * penalty.l1[at])
                - parameters[at]
        };
        let step = Vec::from_iter((0..parameters.len()).map(step_of));
        let share = objective.longest_share(&parameters, &step);
        parameters.iter_mut().zip(&step).for_each(|(at, by)| *at += share * by);
        // One batch may be fitted by chance, so only all the rows can show convergence.
        let decrement = curvature * step.iter().map(|by| (by / rate).powi(2)).sum::<f64>();
        if batch_fraction == 1.0 && decrement <= goal.decrement() {
            ending = Ending::Converged;
        }
        sound = batch.parameters;
    }
    let last = objective.evaluate(parameters)?;
    let point = if last.value <= too_high { last } else { objective.evaluate(sound)? };
    Ok(Solution { point, last_step: Vec::new(), iterations, ending, factor: None })
}
