//! Chooses how to find the largest singular values, for SVD and PCA alike.

use ndarray::{Array2, s};

use super::centred::Centred;
use super::lanczos::{Search, basis_size};
use super::normal::Normal;
use crate::engine::{check_count, check_fits};
use crate::linalg::distributed::{Rows, Tiles};
use crate::linalg::kernel::dense::product;
use crate::linalg::kernel::small::{self, Spectrum, unit_scale};
use crate::linalg::workers::Workers;
use crate::linalg::{Matrix, RowBlock, VectorView};
use crate::{Error, Result};

/// A Gramian gives a singular value this many times smaller than the largest to about ten digits.
const GRAMIAN_RANGE: f64 = 1e3;
/// A dense matrix with at most so many rows, and at least so many values, is quicker to transpose
/// than to iterate on.
const FEW_ROWS: u64 = 2048;
const MANY_VALUES: u64 = 1 << 20;

/// How singular values were found. The choice is automatic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SvdMethod {
    /// From the eigenvalues of AᵀA or AAᵀ, in one pass, since all wanted values are large enough for that.
    Gramian,
    /// From the R of a QR decomposition, in a second pass, since some are too small for that.
    Qr,
    /// By Lanczos iteration, with a pass for each step, since the matrix is wide or sparse.
    Lanczos,
}

impl std::fmt::Display for SvdMethod {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Gramian => "Gramian",
            Self::Qr => "QR",
            Self::Lanczos => "Lanczos",
        })
    }
}

impl Rows {
    pub(super) fn check_rank(&self, k: usize) -> Result<()> {
        let (rows, cols) = self.shape();
        let rule = || format!("between 1 and the number of columns of this {rows} × {cols} matrix");
        check_count("k", k, self.width).map(drop).map_err(|_| Error::parameter("k", rule(), k))
    }

    /// Compares rough times in nanoseconds, from the `decompose` group of benches/matrices.rs.
    pub(super) fn prefers_lanczos(&self, k: usize) -> bool {
        let (width, stored, basis) =
            (self.width as f64, self.fill.stored() as f64, basis_size(k) as f64);
        let per_row = stored / (self.height as f64).clamp(1.0, stored.max(1.0));
        let per_value = if self.fill.is_dense() { 0.3 } else { 1.0 };
        let direct = stored * (width.powi(2) / per_row.max(1.0) * 0.01).min(per_row * 0.6)
            + 0.1 * width.powi(3);
        let step = stored * per_value + 0.2 * width * basis + 20e3;
        basis < width && (60.0 + 8.0 * k as f64) * step < direct
    }

    /// From the `gramian` of the rows less `mean` if that is safe, and otherwise from their R.
    pub(super) fn direct_spectrum(
        &self,
        what: &str,
        k: usize,
        gramian: &Array2<f64>,
        mean: &[f64],
    ) -> Result<(Spectrum, SvdMethod)> {
        self.check_outcome(what, gramian.view())?;
        check_fits(
            format_args!("{what} of {} columns", self.width),
            5 * 8 * gramian.len() as u128,
        )?;
        if let Ok(mut eigen) = self.eigenpairs(gramian, k) {
            // Below 1e-280, squares have lost digits to underflow.
            if eigen.values[k - 1] >= (eigen.values[0] / GRAMIAN_RANGE.powi(2)).max(1e-280) {
                eigen.values.iter_mut().for_each(|value| *value = value.max(0.0).sqrt());
                return Ok((eigen, SvdMethod::Gramian));
            }
        }
        Ok((small::svd(self.triangle(what, mean)?.view())?, SvdMethod::Qr))
    }

    /// At least the `k` largest. A few of many are quicker to find by iteration.
    fn eigenpairs(&self, gramian: &Array2<f64>, k: usize) -> Result<Spectrum> {
        let scale = unit_scale(gramian.diag().fold(0.0, |most, value| value.max(most)));
        if 12 * basis_size(k) < self.width && small::check_sums(gramian.view()).is_ok() {
            let (context, scaled) = (self.context(), Matrix::from(gramian * scale));
            let apply = |x: &[f64]| {
                let mut image = vec![0.0; x.len()];
                scaled.add_times_vector(VectorView::Dense(x), &mut image, Workers::Of(context));
                Ok(image)
            };
            let found = context.iterate(|| {
                let search = Search::start(context, self.width, k, &apply)?;
                (!search.lacks_small_values()).then(|| search.finish()).transpose()
            })?;
            if let Some(mut found) = found {
                found.values.iter_mut().for_each(|value| *value /= scale);
                return Ok(found);
            }
        }
        small::symmetric_eigen(gramian.view())
    }
}

impl Centred {
    /// The `k` largest singular values, without a Gramian of the columns. `magnitude` is about that
    /// of the largest value.
    pub(super) fn wide_spectrum(
        self,
        what: &str,
        k: usize,
        magnitude: f64,
    ) -> Result<(Spectrum, SvdMethod)> {
        let Rows { height, width, fill, .. } = self.rows;
        let is_flat = (k as u64..=FEW_ROWS.min(width as u64 / 4)).contains(&height);
        if is_flat && fill.dense >= MANY_VALUES {
            return self.transposed_spectrum(what, k);
        }
        Ok((self.lanczos_spectrum(what, k, magnitude)?, SvdMethod::Lanczos))
    }

    /// The right singular vectors of Aᵀ are A's left ones, U. Aᵀ·U then has the directions of V.
    fn transposed_spectrum(self, what: &str, k: usize) -> Result<(Spectrum, SvdMethod)> {
        let rows = self.into_rows()?;
        let size = (rows.height as usize, RowBlock::height_for(rows.height as usize));
        let columns = Tiles::of_rows(&rows, size).transpose().to_rows()?;
        let (left, method) = columns.direct_spectrum(what, k, &columns.gramian()?, &[])?;
        let Spectrum { values, vectors } = left.leading(k);
        Ok((
            Spectrum { values, vectors: columns.multiply(&vectors.into())?.qr()?.q.to_array()? },
            method,
        ))
    }

    fn lanczos_spectrum(&self, what: &str, k: usize, magnitude: f64) -> Result<Spectrum> {
        let (scale, rows) = (unit_scale(magnitude), &self.rows);
        let vectors = basis_size(k) + 2 * k + rows.fill.groups(rows.width as u64);
        let (height, width) = rows.shape();
        check_fits(
            format_args!("{what} of a {height} × {width} matrix"),
            vectors as u128 * u128::from(width) * 8,
        )?;
        let normal = Normal::new(self, scale);
        let search =
            || Search::start(rows.context(), rows.width, k, &|x| normal.apply(x))?.finish();
        let mut found = rows.context().iterate(search)?;
        found.values.iter_mut().for_each(|value| *value = value.max(0.0).sqrt() / scale);
        if found.values[k - 1] * 100.0 >= found.values[0] {
            return Ok(found);
        }
        // Small values are measured again within the span of the vectors, without squaring.
        let within = small::svd(self.multiply(found.vectors.view())?.triangle(what)?.view())?;
        Ok(Spectrum { vectors: product(found.vectors.view(), within.vectors.view()), ..within })
    }
}

impl Spectrum {
    /// The first `count`, each vector with its largest component positive.
    pub(super) fn leading(mut self, count: usize) -> Self {
        self.values.truncate(count);
        let mut vectors = self.vectors.slice(s![.., ..count]).as_standard_layout().into_owned();
        for mut vector in vectors.columns_mut() {
            // Of components that are as good as tied the first decides, lest rounding does.
            let largest = vector.fold(0.0, |most, value| value.abs().max(most));
            let deciding = vector.iter().find(|value| value.abs() >= largest * (1.0 - 1e-6));
            let sign = deciding.map_or(1.0, |value| value.signum());
            vector.mapv_inplace(|value| value * sign + 0.0);
        }
        Self { vectors, ..self }
    }
}
