//! Norms, distances, products and sums, for every mix of dense and sparse.

use super::{Storage, Vector, VectorView};
use crate::cpu::vectorized;
use crate::linalg::kernel::dense;
use crate::{Error, Result};

/// A sum of squares this large has lost nothing that matters to underflow.
const LEAST_SAFE_SQUARES: f64 = f64::MIN_POSITIVE / (f64::EPSILON * f64::EPSILON);

impl Vector {
    /// The p-norm, for `p` from 1 to `f64::INFINITY`. No step on the way overflows or underflows.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// assert_eq!(Vector::dense([3.0, -4.0]).norm(1.0)?, 7.0);
    /// approx::assert_relative_eq!(Vector::dense([3e200, 4e200]).norm(2.0)?, 5e200);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn norm(&self, p: f64) -> Result<f64> {
        if p.is_nan() || p < 1.0 {
            return Err(Error::parameter("p", "at least 1", p));
        }
        let values = self.values();
        if p == 1.0 {
            return Ok(sum_over(values, values, |x, _| x.abs()));
        }
        if p == 2.0
            && let squares @ LEAST_SAFE_SQUARES..f64::INFINITY = dense::dot(values, values)
        {
            return Ok(squares.sqrt());
        }
        // The bits of magnitudes order as they do, with NaN last.
        let largest = f64::from_bits(values.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0));
        if p == f64::INFINITY || largest == 0.0 || !largest.is_finite() {
            return Ok(largest);
        }
        Ok(largest * sum_over(values, values, |x, _| (x.abs() / largest).powf(p)).powf(p.recip()))
    }

    /// The sum of squared differences from `other`, which must have the same size.
    pub fn squared_distance(&self, other: &Self) -> Result<f64> {
        self.check_size("squared_distance", other)?;
        let square = |a: f64, b: f64| (a - b) * (a - b);
        Ok(match (self.view(), other.view()) {
            (VectorView::Dense(a), VectorView::Dense(b)) => sum_over(a, b, square),
            (a, b) => a
                .union(b)
                .fold(0.0, |sum, (_, a, b)| sum + square(a.unwrap_or(0.0), b.unwrap_or(0.0))),
        })
    }

    /// The inner product with `other`, which must have the same size.
    pub fn dot(&self, other: &Self) -> Result<f64> {
        self.check_size("dot", other)?;
        Ok(match (self.view(), other.view()) {
            (any, VectorView::Dense(dense)) | (VectorView::Dense(dense), any) => any.dot(dense),
            (a, b) => a.union(b).filter_map(|(_, a, b)| Some(a? * b?)).fold(0.0, |sum, x| sum + x),
        })
    }

    /// Adds `factor` times `x`, which must have the same size. The sum is sparse if both are.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// let mut sum = Vector::zeros(3);
    /// sum.axpy(2.0, &Vector::sparse(3, [(1, 4.0)])?)?;
    /// assert_eq!(sum, Vector::dense([0.0, 8.0, 0.0]));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn axpy(&mut self, factor: f64, x: &Self) -> Result<()> {
        self.add_scaled("axpy", factor, x)
    }

    /// `self + other`, or an error if their sizes differ.
    pub fn checked_add(&self, other: &Self) -> Result<Self> {
        let mut sum = self.clone();
        sum.add_scaled("add", 1.0, other).map(|()| sum)
    }

    /// `self - other`, or an error if their sizes differ.
    pub fn checked_sub(&self, other: &Self) -> Result<Self> {
        let mut difference = self.clone();
        difference.add_scaled("subtract", -1.0, other).map(|()| difference)
    }

    /// The index of the first of the greatest values, stored or not. NaN is passed over, so this is
    /// `None` if there is nothing else.
    pub fn argmax(&self) -> Option<usize> {
        let leading = self.actives().enumerate().take_while(|&(at, (index, _))| at == index);
        let first_gap = (self.num_actives() < self.size()).then(|| (leading.count(), 0.0));
        let candidates = self.actives().filter(|(_, value)| !value.is_nan()).chain(first_gap);
        let best = candidates.reduce(|a, b| if (b.1, a.0) > (a.1, b.0) { b } else { a });
        best.map(|(index, _)| index)
    }

    pub(super) fn add_scaled(&mut self, operation: &str, factor: f64, x: &Self) -> Result<()> {
        self.check_size(operation, x)?;
        if self.is_sparse() && !x.is_sparse() {
            *self = self.to_dense();
        }
        if let Storage::Dense(sum) = &mut self.0 {
            x.view().add_scaled_to(factor, sum);
            return Ok(());
        }
        let sums = self
            .view()
            .union(x.view())
            .map(|(index, own, x)| (index, own.unwrap_or(0.0) + x.map_or(0.0, |x| factor * x)));
        *self = Self::from_sorted(x.size(), sums);
        Ok(())
    }

    fn check_size(&self, operation: &str, other: &Self) -> Result<()> {
        match (self.size(), other.size()) {
            (left, right) if left == right => Ok(()),
            (left, right) => Err(Error::data(format!(
                "{operation} needs vectors of the same size, but their sizes are {left} and {right}"
            ))),
        }
    }
}

/// The sum of `term` over the pairs of two equally long slices.
fn sum_over(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    /// Independent sums let the loop vectorize without reordering any addition.
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    vectorized(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    sums[lane] += term(a[lane], b[lane]);
                }
            }
            let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b));
            rest.chain(sums).sum()
        },
    )
}
