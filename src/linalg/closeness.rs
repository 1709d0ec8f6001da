//! Approximate equality, for the macros of the `approx` crate.

use approx::{AbsDiffEq, RelativeEq};

use super::Vector;

impl AbsDiffEq for Vector {
    type Epsilon = f64;

    fn default_epsilon() -> f64 {
        f64::default_epsilon()
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: f64) -> bool {
        all_pairs(self, other, |a, b| a.abs_diff_eq(&b, epsilon))
    }
}

impl RelativeEq for Vector {
    fn default_max_relative() -> f64 {
        f64::default_max_relative()
    }

    fn relative_eq(&self, other: &Self, epsilon: f64, max_relative: f64) -> bool {
        all_pairs(self, other, |a, b| a.relative_eq(&b, epsilon, max_relative))
    }
}

/// Whether the sizes agree, and the values are `close` wherever either vector stores one.
fn all_pairs(a: &Vector, b: &Vector, close: impl Fn(f64, f64) -> bool) -> bool {
    let covers = |a: &Vector, b: &Vector| a.actives().all(|(i, x)| close(x, b.view().get(i)));
    a.size() == b.size() && covers(a, b) && covers(b, a)
}
