//! A matrix less a row of means, without making sparse rows dense.

use ndarray::{ArrayView2, aview1};

use crate::Result;
use crate::linalg::distributed::{Rows, Strip};
use crate::linalg::{Matrix, RowBlock};

/// Stands for `rows − offset`.
///
/// Subtracting a mean after a product would cancel digits if it is large, so that part of the means
/// is already out of the rows. See [`shifts_for`](crate::linalg::stats::shifts_for).
pub(super) struct Centred {
    pub rows: Rows,
    /// Empty if nothing is subtracted.
    pub offset: Vec<f64>,
}

impl Centred {
    pub fn as_it_is(rows: &Rows) -> Self {
        Self { rows: rows.clone(), offset: Vec::new() }
    }

    pub fn new(rows: &Rows, mean: &[f64], shift: &[f64]) -> Result<Self> {
        let offset = mean.iter().zip(shift).map(|(mean, shift)| mean - shift).collect();
        if shift.iter().all(|&shift| shift == 0.0) {
            return Ok(Self { rows: rows.clone(), offset });
        }
        let shift = shift.to_vec();
        let shifted = move |strip: &Strip| Ok(strip.block.shifted(&shift));
        Ok(Self {
            rows: rows.without_gaps()?.map("shift", (rows.width, rows.fill), shifted),
            offset,
        })
    }

    /// The product with `right`, in the same form.
    pub fn multiply(&self, right: ArrayView2<'_, f64>) -> Result<Self> {
        let offset = match self.offset.is_empty() {
            true => Vec::new(),
            false => right
                .columns()
                .into_iter()
                .map(|column| column.dot(&aview1(&self.offset)))
                .collect(),
        };
        Ok(Self { rows: self.rows.multiply(&Matrix::from(right))?, offset })
    }

    pub fn triangle(&self, what: &str) -> Result<ndarray::Array2<f64>> {
        self.rows.triangle(what, &self.offset)
    }

    /// The rows themselves, which are dense if anything is subtracted.
    pub fn into_rows(self) -> Result<Rows> {
        let Self { rows, offset } = self;
        if offset.is_empty() {
            return Ok(rows);
        }
        let subtract = move |strip: &Strip| {
            let array = Matrix::from(strip.block.clone()).to_array()?;
            Ok(RowBlock::Dense((array - aview1(&offset)).into_shared()))
        };
        Ok(rows.without_gaps()?.map("centre", rows.dense_with(rows.width), subtract))
    }
}
