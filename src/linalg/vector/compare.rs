//! Equality and hashing by value, and approximate equality for the macros of the `approx` crate.

use std::hash::{Hash, Hasher};

use approx::{AbsDiffEq, RelativeEq};

use super::Vector;

/// Bits that are the same for equal numbers, and for every NaN.
pub(in crate::linalg) fn identity(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

impl Vector {
    fn identities(&self) -> impl Iterator<Item = (u64, u64)> {
        self.view().nonzeros().map(|(index, value)| (index as u64, identity(value)))
    }
}

impl PartialEq for Vector {
    fn eq(&self, other: &Self) -> bool {
        self.size() == other.size() && self.identities().eq(other.identities())
    }
}

impl Eq for Vector {}

impl Hash for Vector {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.size() as u64, self.num_nonzeros() as u64).hash(state);
        self.identities().for_each(|entry| entry.hash(state));
    }
}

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
    let is_close =
        |(_, a, b): (_, Option<f64>, Option<f64>)| close(a.unwrap_or(0.0), b.unwrap_or(0.0));
    a.size() == b.size() && a.view().union(b.view()).all(is_close)
}
