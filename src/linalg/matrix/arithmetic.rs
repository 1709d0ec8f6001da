//! Sums and multiples of local matrices.

use std::sync::Arc;

use ndarray::{ArcArray2, ArrayView2, Zip};

use super::{Matrix, Storage};
use crate::Result;
use crate::linalg::kernel::dense::copy;
use crate::linalg::shape::{mismatch, zero_columns, zeros};

impl Matrix {
    /// The sum. It is sparse if both sides are.
    pub fn checked_add(&self, other: &Self) -> Result<Self> {
        let mut sum = self.clone();
        sum.add_multiple("add", 1.0, other).map(|()| sum)
    }

    /// The difference. It is sparse if both sides are.
    pub fn checked_sub(&self, other: &Self) -> Result<Self> {
        let mut difference = self.clone();
        difference.add_multiple("subtract", -1.0, other).map(|()| difference)
    }

    /// Adds `factor` times `other`, in place if this matrix is dense and shares no storage.
    pub fn axpy(&mut self, factor: f64, other: &Self) -> Result<()> {
        self.add_multiple("add", factor, other)
    }

    /// Each stored value times `factor`.
    #[must_use]
    pub fn scale(&self, factor: f64) -> Self {
        self.map_actives(|value| value * factor)
    }

    pub(super) fn map_actives(&self, f: impl Fn(f64) -> f64) -> Self {
        Self(match &self.0 {
            Storage::Dense(array) => Storage::Dense(array.mapv(f).into_shared()),
            &Storage::Sparse { ref lines, transposed } => {
                Storage::Sparse { lines: Arc::new(lines.map(|&value| f(value))), transposed }
            }
        })
    }

    fn add_multiple(&mut self, operation: &str, factor: f64, other: &Self) -> Result<()> {
        if self.shape() != other.shape() {
            return Err(mismatch(operation, self.shape(), other.shape()));
        }
        if !other.is_sparse() && self.is_sparse() {
            *self = self.to_dense()?;
        }
        match (&mut self.0, other.as_array()) {
            (Storage::Dense(sum), Some(other)) => add_dense(sum, factor, other)?,
            (Storage::Dense(sum), None) => {
                let mut sum = sum.view_mut();
                other.actives().for_each(|(i, j, value)| sum[[i, j]] += factor * value);
            }
            (Storage::Sparse { lines, transposed }, _) => {
                let other = if *transposed { &other.transpose() } else { other };
                let other = other.compressed_rows().expect("it is sparse");
                let sum =
                    sprs::binop::csmat_binop(lines.view(), other.view(), |a, b| a + factor * b);
                *lines = Arc::new(sum);
            }
        }
        Ok(())
    }
}

/// `sum += factor · other`, in one sweep if both run the same way.
fn add_dense(sum: &mut ArcArray2<f64>, factor: f64, other: ArrayView2<'_, f64>) -> Result<()> {
    let runs_along_rows = |strides: &[isize]| strides[1].abs() <= strides[0].abs();
    let by_rows = runs_along_rows(sum.strides());
    let are_alike = by_rows == runs_along_rows(other.strides());
    if sum.is_unique() {
        sum.scaled_add(factor, &other);
        return Ok(());
    }
    let allocate = if by_rows { zeros } else { zero_columns };
    let mut result = allocate(other.nrows() as u64, other.ncols() as u64)?;
    if are_alike {
        Zip::from(&mut result).and(sum.view()).and(other).for_each(|c, a, b| *c = a + factor * b);
    } else {
        copy(other, result.view_mut());
        Zip::from(&mut result).and(sum.view()).for_each(|b, a| *b = a + factor * *b);
    }
    *sum = result.into_shared();
    Ok(())
}
