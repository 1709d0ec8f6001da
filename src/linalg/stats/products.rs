//! Sums of the products of columns: the Gramian, covariance and correlation.

use ndarray::{Array2, s};

use super::columns::SAFE_MAGNITUDES;
use super::tally::Tally;
use crate::Result;
use crate::engine::Portable;
use crate::linalg::distributed::{Rows, Strip};
use crate::linalg::kernel::{Design, Gram};
use crate::linalg::{RowBlock, RowMatrix};

/// How [`RowMatrix::correlation`] compares two columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Correlation {
    /// By their values.
    Pearson,
    /// By their ranks, with the average rank for ties. That takes a shuffle, and a task holds a
    /// whole column.
    Spearman,
}

/// The means of the columns, and the sums of the products of their deviations.
pub(in crate::linalg) struct Scatter {
    pub mean: Vec<f64>,
    pub sums: Array2<f64>,
}

impl RowMatrix {
    /// AᵀA, in one pass.
    pub fn gramian(&self) -> Result<Array2<f64>> {
        self.layout()?.gramian()
    }

    /// The covariance of the columns, dividing by n − 1. It needs two rows.
    ///
    /// A large mean costs no digits, and sparse rows stay sparse. It takes one pass, or two if the
    /// first rows are far from typical.
    pub fn covariance(&self) -> Result<Array2<f64>> {
        let rows = self.layout()?;
        Ok(rows.scatter("a covariance")?.sums / (rows.height - 1) as f64)
    }

    /// The correlations of the columns. Those with a constant column are NaN, off the diagonal.
    pub fn correlation(&self, method: Correlation) -> Result<Array2<f64>> {
        let rows = self.layout()?;
        let rows = if method == Correlation::Spearman { &rows.ranks()? } else { rows };
        rows.cosines(|rows| Ok(rows.scatter("a correlation")?.sums))
    }
}

/// What to subtract from each column before its products are summed.
///
/// A mean within one deviation of zero cancels next to nothing, and is left in. A column with a
/// larger one is more than half nonzero, so shifting it costs a sparse matrix little.
pub(in crate::linalg) fn shifts_for(
    means: &[f64],
    variances: impl IntoIterator<Item = f64>,
) -> Vec<f64> {
    let shift = |(&mean, variance): (&f64, f64)| {
        let is_slight = mean.abs() <= variance.sqrt() && variance.is_finite();
        if is_slight || !mean.is_finite() { 0.0 } else { mean }
    };
    means.iter().zip(variances).map(shift).collect()
}

impl Rows {
    pub fn gramian(&self) -> Result<Array2<f64>> {
        self.gram("the Gramian", &[], false)
    }

    /// The `sums` of the products of the columns, divided by their lengths. Off the diagonal, those
    /// with a column of no length are NaN.
    pub fn cosines(&self, sums: impl Fn(&Self) -> Result<Array2<f64>>) -> Result<Array2<f64>> {
        let mut cosines = sums(self)?;
        if !cosines.diag().iter().all(|square| SAFE_MAGNITUDES.contains(&square.sqrt()))
            && self.height > 0
            && let Some(units) = self.column_stats()?.units()
        {
            cosines = sums(&self.divide_columns(units))?;
        }
        let lengths = cosines.diag().sqrt();
        for ((i, j), sum) in cosines.indexed_iter_mut() {
            *sum = if i == j { 1.0 } else { (*sum / (lengths[i] * lengths[j])).clamp(-1.0, 1.0) };
        }
        Ok(cosines)
    }

    fn gram(&self, what: &str, shift: &[f64], ones: bool) -> Result<Array2<f64>> {
        let kernel = (Gram::new, Gram::add, Gram::merge);
        self.fold_design(what, shift, ones, kernel).map(Gram::into_array)
    }

    /// Feeds `[row − shift, 1 if ones]` for every row to a kernel that makes a square result.
    pub fn fold_design<K: Portable>(
        &self,
        what: &str,
        shift: &[f64],
        ones: bool,
        (new, add, merge): (
            impl Fn(usize) -> K + Sync,
            impl Fn(&mut K, &Design<'_>) + Sync,
            impl Fn(K, K) -> K + Sync,
        ),
    ) -> Result<K> {
        let columns = self.width + usize::from(ones);
        self.check_room(what, (columns as u64).pow(2))?;
        let add_strip = |kernel: &mut K, strip: &Strip| {
            add(kernel, &Design { shift, ones, ..Design::plain(&strip.block) });
        };
        let (mut kernel, missing) =
            self.fold("sum products", columns.pow(2), || new(columns), add_strip, merge)?;
        if missing > 0 {
            let (zeros, weight) = (RowBlock::zeros(1, self.width), [missing as f64]);
            add(
                &mut kernel,
                &Design { shift, ones, weights: Some(&weight), ..Design::plain(&zeros) },
            );
        }
        Ok(kernel)
    }

    /// Sums the products about a guess of the means, and corrects them for its error.
    pub fn scatter(&self, what: &str) -> Result<Scatter> {
        self.check_height(what, 2)?;
        self.check_room(what, (self.width as u64 + 1).pow(2))?;
        let (scatter, is_accurate) = self.scatter_about(what, &self.guess_shift()?)?;
        if is_accurate {
            return Ok(scatter);
        }
        let variances = scatter.sums.diag().mapv(|sum| sum / self.height as f64);
        Ok(self.scatter_about(what, &shifts_for(&scatter.mean, variances))?.0)
    }

    /// From the first strip. A constant column gets its very value, and so a variance of exactly 0.
    fn guess_shift(&self) -> Result<Vec<f64>> {
        let Some(Strip { block, .. }) = self.strips.first()? else {
            return Ok(vec![0.0; self.width]);
        };
        let mut tallies = vec![Tally::default(); self.width];
        Tally::add_block(&mut tallies, &block);
        let moments = tallies.iter().map(|tally| tally.with_zeros(block.height() as u64));
        let means = Vec::from_iter(moments.clone().map(|m| m.average()));
        Ok(shifts_for(&means, moments.map(|m| m.squares / m.count as f64)))
    }

    /// Also tells whether the correction cost less than a digit in every column.
    fn scatter_about(&self, what: &str, shift: &[f64]) -> Result<(Scatter, bool)> {
        let (width, count) = (self.width, self.height as f64);
        let gram = self.gram(what, shift, true)?;
        let totals = gram.slice(s![width, ..width]);
        let correction = |i: usize, j: usize| totals[i] * totals[j] / count;
        let is_accurate = !(0..width).any(|j| correction(j, j) > 0.9 * gram[[j, j]]);
        let mean = shift.iter().zip(totals).map(|(shift, total)| shift + total / count).collect();
        let sums = Array2::from_shape_fn((width, width), |(i, j)| gram[[i, j]] - correction(i, j));
        Ok((Scatter { mean, sums }, is_accurate))
    }
}
