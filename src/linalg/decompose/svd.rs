//! The singular value decomposition.

use ndarray::{Array1, Array2};

use super::SvdMethod;
use super::centred::Centred;
use crate::linalg::kernel::small::Spectrum;
use crate::linalg::{Matrix, RowMatrix};
use crate::{Error, Result};

/// Rounding alone makes singular values of a few times 1e-16 of the largest.
const DEFAULT_RCOND: f64 = 1e-13;

/// A ≈ U·diag(s)·Vᵀ, from [`RowMatrix::svd`].
#[derive(Clone, Debug)]
pub struct Svd {
    matrix: RowMatrix,
    values: Array1<f64>,
    v: Array2<f64>,
    method: SvdMethod,
}

impl RowMatrix {
    /// The `k` largest singular values and their vectors. Nothing is centred.
    ///
    /// Values under 1e-13 of the largest are taken for zeros and left out, so a matrix of lower rank
    /// gives fewer than `k`. The [method](SvdMethod) is chosen so that the others keep their digits.
    ///
    /// ```
    /// use firesteel::prelude::*;
    /// use ndarray::array;
    ///
    /// let ctx = Context::new()?;
    /// let svd = RowMatrix::from_array(&ctx, array![[1.0, 1.0], [1e-9, 0.0], [0.0, 1e-9]]).svd(2)?;
    /// assert!((svd.singular_values()[1] / 1e-9 - 1.0).abs() < 1e-6);
    /// assert_eq!(svd.u()?.shape()?, (3, 2));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn svd(&self, k: usize) -> Result<Svd> {
        self.svd_with(k, DEFAULT_RCOND)
    }

    /// Like [`svd`](Self::svd), but leaves out the values up to `rcond` times the largest.
    pub fn svd_with(&self, k: usize, rcond: f64) -> Result<Svd> {
        if !(0.0..1.0).contains(&rcond) {
            return Err(Error::parameter("rcond", "at least 0 and below 1", rcond));
        }
        let (what, rows) = ("an SVD", self.layout()?);
        rows.check_rank(k)?;
        rows.check_height(what, 1)?;
        let k = rows.height.min(k as u64) as usize;
        let (spectrum, method) = if rows.prefers_lanczos(k) {
            let magnitude = rows.finite_magnitude(what)?;
            Centred::as_it_is(rows).wide_spectrum(what, k, magnitude)?
        } else {
            rows.direct_spectrum(what, k, &rows.gramian()?, &[])?
        };
        let kept =
            spectrum.values[..k].partition_point(|&value| value > rcond * spectrum.values[0]);
        let Spectrum { values, vectors } = spectrum.leading(kept);
        Ok(Svd { matrix: self.clone(), values: values.into(), v: vectors, method })
    }
}

impl Svd {
    /// s, in falling order.
    pub fn singular_values(&self) -> &Array1<f64> {
        &self.values
    }

    /// V, with a column for each value. The largest component of each is positive.
    pub fn v(&self) -> &Array2<f64> {
        &self.v
    }

    /// U, with a column for each value and a row for each of the matrix's.
    ///
    /// It is A·V·diag(1/s), and lazy. If the values span more than a factor of 100, that would lose
    /// its orthogonality, so it is the Q of A·V instead, which takes a pass now.
    pub fn u(&self) -> Result<RowMatrix> {
        if self.values.iter().all(|value| value * 100.0 >= self.values[0]) {
            return self.matrix.multiply(&Matrix::from(&self.v / &self.values));
        }
        Ok(self.matrix.multiply(&self.v.view().into())?.tall_skinny_qr()?.q)
    }

    /// How the values were found.
    pub fn method(&self) -> SvdMethod {
        self.method
    }
}
