//! What recent steps showed of the curvature: the two-loop recursion of L-BFGS (Nocedal, 1980).

use std::collections::VecDeque;

use super::Point;
use crate::linalg::kernel::dense::{axpy, dot};

pub(super) struct History {
    capacity: usize,
    secants: VecDeque<Secant>,
}

/// A step, and how it changed the gradient.
pub(super) struct Secant {
    pub step: Vec<f64>,
    pub change: Vec<f64>,
    pub curvature: f64,
}

impl History {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, secants: VecDeque::new() }
    }

    pub fn clear(&mut self) {
        self.secants.clear();
    }

    pub fn last(&self) -> Option<&Secant> {
        self.secants.back()
    }

    /// Returns whether the step showed any curvature, without which it is not kept.
    pub fn record(&mut self, from: Point, to: &Point) -> bool {
        let difference = |mut before: Vec<f64>, after: &[f64]| {
            before.iter_mut().zip(after).for_each(|(before, after)| *before = after - *before);
            before
        };
        let step = difference(from.parameters, &to.parameters);
        let change = difference(from.gradient, &to.gradient);
        let curvature = dot(&step, &change);
        let is_useful = curvature > 0.0 && curvature.is_normal();
        if is_useful {
            if self.secants.len() == self.capacity {
                self.secants.pop_front();
            }
            self.secants.push_back(Secant { step, change, curvature });
        }
        is_useful
    }

    /// The step against `gradient`. `solve` multiplies by a first guess at the inverse Hessian.
    pub fn step(&self, gradient: &[f64], solve: impl FnOnce(&mut [f64])) -> Vec<f64> {
        let mut step = Vec::from_iter(gradient.iter().map(|slope| -slope));
        let remove = |secant: &Secant| {
            let share = dot(&secant.step, &step) / secant.curvature;
            axpy(-share, &secant.change, &mut step);
            share
        };
        let shares = Vec::from_iter(self.secants.iter().rev().map(remove));
        solve(&mut step);
        for (secant, share) in self.secants.iter().zip(shares.into_iter().rev()) {
            axpy(share - dot(&secant.change, &step) / secant.curvature, &secant.step, &mut step);
        }
        step
    }
}
