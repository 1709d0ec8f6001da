//! Arithmetic between a row, dense or sparse, and dense values of the same size.

use super::dense;
use crate::linalg::{RowBlock, VectorView};

impl VectorView<'_> {
    #[inline(always)]
    pub(crate) fn dot(self, x: &[f64]) -> f64 {
        match self {
            Self::Dense(values) => dense::dot(values, x),
            Self::Sparse { indices, values } => indices
                .iter()
                .zip(values)
                .fold(0.0, |sum, (&at, value)| sum + value * x[at as usize]),
        }
    }

    /// `sum += factor · self`
    #[inline(always)]
    pub(crate) fn add_scaled_to(self, factor: f64, sum: &mut [f64]) {
        match self {
            Self::Dense(values) => dense::axpy(factor, values, sum),
            Self::Sparse { indices, values } => {
                for (&at, value) in indices.iter().zip(values) {
                    sum[at as usize] += factor * value;
                }
            }
        }
    }
}

impl RowBlock {
    /// Adds each row to `sum`, times the `weight` of its product with `x`. Returns the total weight.
    #[inline]
    pub(crate) fn add_normal_product(
        &self,
        x: &[f64],
        weight: impl Fn(f64) -> f64,
        sum: &mut [f64],
    ) -> f64 {
        let weights = Vec::from_iter(self.rows().map(|row| weight(row.dot(x))));
        self.rows().zip(&weights).for_each(|(row, &weight)| row.add_scaled_to(weight, sum));
        weights.iter().sum()
    }
}
