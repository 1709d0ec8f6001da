//! L-BFGS, and under an L1 penalty OWL-QN (Andrew and Gao, 2007), for any number of parameters.

use super::history::History;
use super::lasso::shrink;
use super::search::{Progress, search};
use super::{Ending, Goal, Objective, Point, Solution};
use crate::Result;
use crate::linalg::kernel::dense::dot;

const MEMORY: usize = 10;
/// Without a penalty, a loss below this share of the scale means that every row is certain.
const VANISHED: f64 = 1e-8;

pub(in crate::ml::linear) fn lbfgs(
    objective: &Objective<'_>,
    mut point: Point,
    goal: Goal,
) -> Result<Solution> {
    let (penalty, has_l1) = (objective.penalty, objective.penalty.has_l1());
    let may_separate = penalty.is_zero() && objective.loss.is_for_classes();
    let (mut history, mut progress) = (History::new(MEMORY), Progress::new(goal));
    // Scaled terms have much the same curvature, but their penalties may differ widely.
    let curvature = point.totals.curvature / point.totals.weight;
    let guess = Vec::from_iter(penalty.l2.iter().map(|l2| (curvature + l2).recip()));
    let mut iterations = 0;
    let ending = loop {
        let one_sided = has_l1.then(|| one_sided_gradient(&point, &penalty.l1));
        let gradient = one_sided.as_ref().unwrap_or(&point.gradient);
        let mut step = history.step(gradient, |step| {
            let size = history.last().map_or(1.0, |last| {
                last.curvature
                    / last
                        .change
                        .iter()
                        .zip(&guess)
                        .map(|(change, guess)| change * change * guess)
                        .sum::<f64>()
            });
            step.iter_mut().zip(&guess).for_each(|(step, guess)| *step *= size * guess);
        });
        if has_l1 {
            for (((step, slope), &at), &l1) in
                step.iter_mut().zip(gradient).zip(&point.parameters).zip(&penalty.l1)
            {
                // A parameter may leave zero only downhill.
                if at == 0.0 && l1 > 0.0 && *step * slope >= 0.0 {
                    *step = 0.0;
                }
            }
        }
        let decrement = -dot(&step, gradient);
        if may_separate && point.value < VANISHED * goal.scale {
            break Ending::Separated(point.parameters.clone());
        } else if progress.is_done(decrement.abs()) {
            break Ending::Converged;
        } else if iterations == goal.max_iterations {
            break Ending::OutOfIterations;
        }
        match search(objective, &point, &step, &goal, has_l1)? {
            Some((next, _)) => drop(history.record(std::mem::replace(&mut point, next), &point)),
            None if history.last().is_some() => history.clear(),
            None => break goal.give_up(decrement),
        }
        iterations += 1;
    };
    Ok(Solution { point, last_step: Vec::new(), iterations, ending, factor: None })
}

/// The slope of the whole objective in the direction in which it falls, if it does.
fn one_sided_gradient(point: &Point, l1: &[f64]) -> Vec<f64> {
    let slope = |((&slope, &at), &l1): ((&f64, &f64), &f64)| {
        if at == 0.0 { shrink(slope, l1) } else { slope + l1.copysign(at) }
    };
    point.gradient.iter().zip(&point.parameters).zip(l1).map(slope).collect()
}
