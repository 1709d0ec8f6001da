//! Coordinate descent on a quadratic with an L1 penalty (Friedman, Hastie and Tibshirani, 2010).
//!
//! It crawls where columns are correlated. So whenever the sweeps have cost as much as solving for
//! the coordinates that are not zero, that is done too, as far as their signs hold.

use ndarray::{Array2, ArrayView2};

use super::{Factor, Penalty};
use crate::linalg::kernel::dense::axpy;

/// Added to a unit diagonal, so that a solve can move along directions without curvature.
const DAMPING: f64 = 1e-9;

pub(in crate::ml::linear) struct Lasso<'a> {
    /// The second derivatives, apart from those of the penalty.
    pub hessian: ArrayView2<'a, f64>,
    pub penalty: &'a Penalty,
    pub position: Vec<f64>,
    /// The gradient at `position`, with the L2 penalty but not the L1.
    pub gradient: Vec<f64>,
}

impl Lasso<'_> {
    pub const MOST_SWEEPS: usize = 10_000;

    /// Sweeps until no move is worth over `precision`. Returns how often, or `None` at the `limit`.
    pub fn minimize(&mut self, precision: f64, limit: usize) -> Option<usize> {
        let mut work = 0;
        for sweep in 1..=limit {
            let (mut largest, mut active) = (0_f64, Vec::new());
            for at in 0..self.position.len() {
                let curvature = self.curvature(at);
                if curvature > 0.0 {
                    let free = self.position[at] - self.gradient[at] / curvature;
                    let step = self.move_to(at, shrink(free, self.penalty.l1[at] / curvature));
                    largest = largest.max(curvature * step * step);
                    active.extend((self.position[at] != 0.0).then_some(at));
                }
            }
            if largest <= precision {
                return Some(sweep);
            }
            work += self.position.len();
            if 16 * work > active.len().pow(2) + 48 * self.position.len() {
                self.solve_for(&active);
                work = 0;
            }
        }
        None
    }

    fn curvature(&self, at: usize) -> f64 {
        self.hessian[[at, at]] + self.penalty.l2[at]
    }

    /// Returns the step.
    fn move_to(&mut self, at: usize, value: f64) -> f64 {
        let step = value - std::mem::replace(&mut self.position[at], value);
        if step != 0.0 {
            let row = self.hessian.row(at).to_slice().expect("the Hessian is row-major");
            axpy(step, row, &mut self.gradient);
            self.gradient[at] += step * self.penalty.l2[at];
        }
        step
    }

    /// Moves towards the optimum for the present signs, until one of them would change.
    fn solve_for(&mut self, active: &[usize]) {
        let Penalty { l1, l2 } = self.penalty;
        let matrix = Array2::from_shape_fn((active.len(), active.len()), |(i, j)| {
            self.hessian[[active[i], active[j]]]
        });
        let ridge = Vec::from_iter(active.iter().map(|&at| l2[at] + DAMPING * self.curvature(at)));
        let slope = |&at: &usize| -self.gradient[at] - l1[at].copysign(self.position[at]);
        let mut steps = Vec::from_iter(active.iter().map(slope));
        Factor::of_matrix(matrix.view(), &ridge).solve(&mut steps);

        let crossing = |(&at, step): (&usize, &f64)| match -self.position[at] / step {
            share if share > 0.0 && l1[at] > 0.0 => share,
            _ => f64::INFINITY,
        };
        let crossings = Vec::from_iter(active.iter().zip(&steps).map(crossing));
        let share = crossings.iter().copied().fold(1.0, f64::min);
        for ((&at, step), crossing) in active.iter().zip(steps).zip(crossings) {
            self.move_to(
                at,
                if crossing == share { 0.0 } else { self.position[at] + share * step },
            );
        }
    }
}

/// Moves `value` towards zero by `amount`, but not past it.
pub(super) fn shrink(value: f64, amount: f64) -> f64 {
    value - value.clamp(-amount, amount)
}
