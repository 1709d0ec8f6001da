//! Principal component analysis.

use ndarray::{Array1, Array2};

use super::SvdMethod;
use super::centred::Centred;
use crate::Result;
use crate::linalg::distributed::Rows;
use crate::linalg::kernel::small::Spectrum;
use crate::linalg::shape::{check_vector, mismatch};
use crate::linalg::stats::{Scatter, shifts_for, unit_for};
use crate::linalg::{RowMatrix, Vector};

/// The directions in which the rows of a matrix vary most, from [`RowMatrix::pca`].
#[derive(Clone, Debug)]
pub struct Pca {
    components: Array2<f64>,
    mean: Array1<f64>,
    /// The means that are large enough to be subtracted before a product, and otherwise zeros.
    shift: Vec<f64>,
    singular_values: Array1<f64>,
    /// The length of all deviations from the means together.
    spread: f64,
    rows: u64,
    method: SvdMethod,
}

impl RowMatrix {
    /// The first `k` principal components. Columns are centred, but not scaled, and sparse rows stay
    /// sparse. The [method](SvdMethod) is chosen as for [`svd`](Self::svd).
    ///
    /// ```
    /// use firesteel::prelude::*;
    /// use ndarray::array;
    ///
    /// let ctx = Context::new()?;
    /// let points = RowMatrix::from_array(&ctx, array![[9.0, 5.0], [10.0, 5.0], [11.0, 5.0]]);
    /// let pca = points.pca(1)?;
    /// assert_eq!(pca.components(), array![[1.0], [0.0]]);
    /// assert_eq!(pca.transform(&points)?.to_array()?, array![[-1.0], [0.0], [1.0]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn pca(&self, k: usize) -> Result<Pca> {
        let (what, rows) = ("a PCA", self.layout()?);
        rows.check_rank(k)?;
        rows.check_height(what, 2)?;
        if rows.prefers_lanczos(k) { Pca::wide(what, rows, k) } else { Pca::direct(what, rows, k) }
    }
}

impl Pca {
    fn direct(what: &str, rows: &Rows, k: usize) -> Result<Self> {
        let Scatter { mean, sums } = rows.scatter(what)?;
        let (spectrum, method) = rows.direct_spectrum(what, k, &sums, &mean)?;
        // QR gives all values, and is the method wherever the Gramian's sums are out of range.
        let parts = if method == SvdMethod::Qr {
            spectrum.values.clone()
        } else {
            sums.diag().sqrt().to_vec()
        };
        let spread = parts.iter().fold(0.0, |sum, part| part.hypot(sum));
        let shift = shifts_for(&mean, &sums.diag() / rows.height as f64);
        Ok(Self::of(rows, spectrum.leading(k), method, (mean, shift), spread))
    }

    fn wide(what: &str, rows: &Rows, k: usize) -> Result<Self> {
        // The statistics are in this unit, so that their squares are in range.
        let unit = unit_for(rows.finite_magnitude(what)?);
        let in_units = || rows.divide_columns(Array1::from_elem(rows.width, unit));
        let stats = if unit == 1.0 { rows.column_stats() } else { in_units().column_stats() }?;
        let range = (&stats.max - &stats.min).fold(0.0, |most, range| range.max(most)) * unit;
        let spread = (stats.variance.sum() * (rows.height - 1) as f64).sqrt() * unit;
        let mean = stats.mean.to_vec();
        let [shift, mean] = [shifts_for(&mean, stats.variance), mean]
            .map(|values| Vec::from_iter(values.iter().map(|value| value * unit)));

        let mut centred = Centred::new(rows, &mean, &shift)?;
        if shift.iter().any(|&shift| shift != 0.0) {
            centred.rows = centred.rows.cache();
        }
        let (spectrum, method) = centred.wide_spectrum(what, k, range)?;
        Ok(Self::of(rows, spectrum.leading(k), method, (mean, shift), spread))
    }

    fn of(
        rows: &Rows,
        Spectrum { values, vectors: components }: Spectrum,
        method: SvdMethod,
        (mean, shift): (Vec<f64>, Vec<f64>),
        spread: f64,
    ) -> Self {
        let (mean, singular_values) = (mean.into(), values.into());
        Self { components, mean, shift, singular_values, spread, rows: rows.height, method }
    }

    /// One column for each component, of length 1. The largest value in each is positive.
    pub fn components(&self) -> &Array2<f64> {
        &self.components
    }

    /// The means of the columns.
    pub fn mean(&self) -> &Array1<f64> {
        &self.mean
    }

    /// The singular values of the centred matrix, in falling order.
    pub fn singular_values(&self) -> &Array1<f64> {
        &self.singular_values
    }

    /// The variance along each component, dividing by n − 1.
    pub fn explained_variance(&self) -> Array1<f64> {
        self.singular_values.powi(2) / (self.rows - 1) as f64
    }

    /// Each component's share of the variance of all columns. If nothing varies, they are 0.
    pub fn explained_variance_ratio(&self) -> Array1<f64> {
        self.singular_values
            .mapv(|value| if value > 0.0 { (value / self.spread).powi(2).min(1.0) } else { 0.0 })
    }

    /// How the components were found.
    pub fn method(&self) -> SvdMethod {
        self.method
    }

    /// The scores of each row: its distance from the mean along each component. They are lazy.
    /// Unlike in Spark, the rows are centred.
    pub fn transform(&self, matrix: &RowMatrix) -> Result<RowMatrix> {
        let rows = matrix.layout()?;
        if rows.width != self.mean.len() {
            return Err(mismatch("project with", rows.shape(), self.components.dim()));
        }
        let centred = Centred::new(
            &rows.without_gaps()?,
            self.mean.as_slice().expect("it is a vector"),
            &self.shift,
        )?;
        centred.multiply(self.components.view())?.into_rows().map(RowMatrix::of)
    }

    /// The scores of one row.
    pub fn transform_vector(&self, row: &Vector) -> Result<Vector> {
        let (width, count) = self.components.dim();
        check_vector((width as u64, count as u64), true, row.size())?;
        Ok((row.to_array() - &self.mean).dot(&self.components).into())
    }
}
