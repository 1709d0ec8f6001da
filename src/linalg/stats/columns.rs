//! Statistics of single columns.

use std::ops::Range;

use ndarray::{Array1, Array2, Zip, aview1};
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use crate::engine::{Moments, QuantileSketch};
use crate::linalg::RowMatrix;
use crate::linalg::distributed::{Rows, Strip};
use crate::linalg::kernel::dense::sum_of;
use crate::linalg::kernel::small::unit_scale;
use crate::linalg::shape::zeros;
use crate::{Error, Result};

/// Squares of these, and of their differences, can be summed.
pub(super) const SAFE_MAGNITUDES: Range<f64> = 1e-120..1e120;
/// The values that a quantile sketch holds before it first thins them out.
const SKETCH_VALUES: u64 = 8192;

/// What [`RowMatrix::column_stats`] found, with one value per column.
///
/// A NaN makes the mean, the variance and the norms NaN, but the extremes skip it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnStats {
    /// The number of rows.
    pub count: u64,
    /// The means.
    pub mean: Array1<f64>,
    /// The variances, dividing by n − 1. That of a constant, or of one row, is exactly 0.
    pub variance: Array1<f64>,
    /// How many values are not zero.
    pub num_nonzeros: Array1<u64>,
    /// The least values.
    pub min: Array1<f64>,
    /// The greatest values.
    pub max: Array1<f64>,
    /// The sums of the magnitudes.
    pub norm_l1: Array1<f64>,
    /// The Euclidean lengths.
    pub norm_l2: Array1<f64>,
}

impl ColumnStats {
    /// The [unit](unit_for) of each column, unless all are 1.
    pub(super) fn units(&self) -> Option<Array1<f64>> {
        let units =
            Zip::from(&self.min).and(&self.max).map_collect(|min, max| unit_for(max.max(-min)));
        units.iter().any(|&unit| unit != 1.0).then_some(units)
    }
}

/// What to divide values of up to this `magnitude` by, lest their squares overflow or vanish.
pub(in crate::linalg) fn unit_for(magnitude: f64) -> f64 {
    if SAFE_MAGNITUDES.contains(&magnitude) { 1.0 } else { unit_scale(magnitude).recip() }
}

impl RowMatrix {
    /// Summarizes each column, in one pass. A matrix without rows is an error.
    pub fn column_stats(&self) -> Result<ColumnStats> {
        self.layout()?.column_stats()
    }

    /// The quantiles of each column, with a row for each of `probabilities`. NaN is skipped.
    ///
    /// Each is a value of its column, whose rank is off by at most `relative_error` times the number
    /// of rows. An error of 0 gives exact quantiles, and holds every stored value in memory.
    pub fn approx_quantiles(
        &self,
        probabilities: &[f64],
        relative_error: f64,
    ) -> Result<Array2<f64>> {
        QuantileSketch::check(probabilities, relative_error)?;
        let rows = self.layout()?;
        rows.check_height("a quantile", 1)?;
        let mut quantiles = zeros(probabilities.len() as u64, rows.width as u64)?;
        let held = rows.fill.stored().min(rows.width as u64 * SKETCH_VALUES) as usize;
        let len = rows.width * size_of::<(QuantileSketch, u64)>() / 8 + held;
        rows.check_room("the quantiles", len as u64)?;
        let start = || vec![(QuantileSketch::new(relative_error), 0_u64); rows.width];
        let add = |sketches: &mut Vec<(QuantileSketch, u64)>, strip: &Strip| {
            for (col, value) in strip.block.rows().flat_map(|row| row.nonzeros()) {
                sketches[col].0.add(value);
                sketches[col].1 += 1;
            }
        };
        let merge = |a: Vec<(QuantileSketch, u64)>, b: Vec<(QuantileSketch, u64)>| {
            a.into_iter().zip(b).map(|(a, b)| (a.0.merge(b.0), a.1 + b.1)).collect()
        };
        let (sketches, _) = rows.fold("approx_quantiles", len, start, add, merge)?;
        for ((mut sketch, seen), mut column) in sketches.into_iter().zip(quantiles.columns_mut()) {
            sketch.add_repeated(0.0, rows.height - seen);
            column.assign(&aview1(&sketch.quantiles(probabilities)));
        }
        Ok(quantiles)
    }
}

impl Rows {
    pub fn check_height(&self, what: &str, least: u64) -> Result<()> {
        if self.height < least {
            let (rows, cols, plural) = (self.height, self.width, if least == 1 { "" } else { "s" });
            return Err(Error::data(format!(
                "{what} needs at least {least} row{plural}, but the matrix is {rows} × {cols}"
            )));
        }
        Ok(())
    }

    pub fn column_stats(&self) -> Result<ColumnStats> {
        self.check_height("a mean", 1)?;
        let len = self.width * size_of::<Tally>() / 8;
        self.check_room("the column statistics", 2 * len as u64)?;
        let merge = |mut all: Vec<Tally>, more: Vec<Tally>| {
            all.iter_mut().zip(more).for_each(|(tally, more)| tally.merge(more));
            all
        };
        let start = || vec![Tally::default(); self.width];
        let add = |tallies: &mut Vec<Tally>, strip: &Strip| Tally::add_block(tallies, &strip.block);
        let (tallies, _) = self.fold("column_stats", len, start, add, merge)?;

        let moments = Vec::from_iter(tallies.iter().map(|tally| tally.with_zeros(self.height)));
        let each = |f: &dyn Fn(&Moments) -> f64| Array1::from_iter(moments.iter().map(f));
        let count = self.height as f64;
        let extreme = |value: f64, m: &Moments| if m.min <= m.max { value } else { f64::NAN };
        let mut stats = ColumnStats {
            count: self.height,
            mean: each(&Moments::average),
            variance: each(&|m| m.squares / (count - 1.0).max(1.0)),
            num_nonzeros: tallies.iter().map(|tally| tally.nonzeros).collect(),
            min: each(&|m| extreme(m.min, m)),
            max: each(&|m| extreme(m.max, m)),
            norm_l1: tallies.iter().map(|tally| tally.magnitudes).collect(),
            norm_l2: each(&|m| (m.squares + count * m.average().powi(2)).sqrt()),
        };
        if let Some(units) = stats.units() {
            stats.norm_l2 = self.norms_in(&units)?;
        }
        Ok(stats)
    }

    /// The lengths of columns whose squares would overflow or vanish unless scaled.
    fn norms_in(&self, units: &Array1<f64>) -> Result<Array1<f64>> {
        let add = |sums: &mut Vec<f64>, strip: &Strip| {
            let values = strip.block.rows().flat_map(|row| row.actives());
            values.for_each(|(col, value)| sums[col] += (value / units[col]).powi(2));
        };
        let (sums, _) =
            self.fold("column norms", self.width, || vec![0.0; self.width], add, sum_of)?;
        Ok(Array1::from(sums).sqrt() * units)
    }
}
