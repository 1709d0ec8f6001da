//! Arithmetic between a row, dense or sparse, and dense values of the same size.

use super::{compressed, dense};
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
    /// The product of each row with `x`.
    pub(crate) fn dots(&self, x: &[f64]) -> Vec<f64> {
        let mut dots = vec![0.0; self.height()];
        match self {
            Self::Sparse(matrix) => compressed::add_dots(matrix, 0..dots.len(), x, &mut dots),
            Self::Dense(array) => dense::gemv(array.view(), x, &mut dots),
        }
        dots
    }

    /// Adds each row to `sum`, times its weight.
    pub(crate) fn add_weighted_rows(&self, weights: &[f64], sum: &mut [f64]) {
        match self {
            Self::Sparse(matrix) => compressed::add_weighted_rows(matrix, weights, sum),
            Self::Dense(array) => dense::gemv(array.t(), weights, sum),
        }
    }
}
