//! Products of rows with local matrices and vectors.

use super::{Rows, Strip};
use crate::Result;
use crate::engine::{Batches, check_fits};
use crate::linalg::distributed::Fill;
use crate::linalg::kernel::dense::sum_of;
use crate::linalg::shape::{check_vector, mismatch, zero_vector};
use crate::linalg::workers::Workers;
use crate::linalg::{Matrix, Vector};

impl Rows {
    pub fn multiply(&self, right: &Matrix) -> Result<Self> {
        if self.width != right.num_rows() {
            return Err(mismatch("multiply", self.shape(), right.shape()));
        }
        let (width, mut fill) = self.dense_with(super::check_width(right.num_cols() as u64)?);
        // In the layout that the kernels want, so that no strip has to convert it.
        let right = match (right.is_sparse(), self.fill.is_dense()) {
            (true, true) => right.transpose().by_rows()?.transpose(),
            (true, false) => {
                let per_row = right.num_actives().div_ceil(self.width.max(1)) as u64;
                fill = Fill::sparse(self.fill.stored().saturating_mul(per_row).min(fill.dense));
                right.by_rows()?
            }
            (false, _) => right.row_block(0..self.width).into(),
        };
        let context = self.context().clone();
        Ok(self.map("multiply", (width, fill), move |strip| {
            let product = Matrix::from(strip.block.clone()).times(&right, Workers::Of(&context))?;
            Ok(product.row_block(0..product.num_rows()))
        }))
    }

    pub fn multiply_vector(&self, x: &Vector) -> Result<Vector> {
        check_vector(self.shape(), false, x.size())?;
        let (mut product, x) = (zero_vector(self.height)?, x.view().to_dense(x.size()));
        let parts = self.strips.run("multiply_vector", |_, strips: Batches<Strip>| {
            let part = |strip: Strip| (strip.places.clone(), strip.block.dots(&x));
            strips.items().map(|strip| strip.map(part)).collect::<Result<Vec<_>>>()
        })?;
        for (places, values) in parts.into_iter().flatten() {
            match places {
                super::Places::From(first) => {
                    product[first as usize..][..values.len()].copy_from_slice(&values)
                }
                super::Places::Listed(indices) => {
                    indices
                        .iter()
                        .zip(values)
                        .for_each(|(&index, value)| product[index as usize] = value);
                }
            }
        }
        Ok(product.into())
    }

    pub fn transpose_multiply_vector(&self, y: &Vector) -> Result<Vector> {
        check_vector(self.shape(), true, y.size())?;
        self.check_room("a product with the transpose", self.width as u64)?;
        let y = y.view();
        let add = |sum: &mut Vec<f64>, strip: &Strip| {
            let weights = (0..strip.block.height()).map(|row| y.get(strip.index(row) as usize));
            strip.block.add_weighted_rows(&Vec::from_iter(weights), sum);
        };
        let start = || vec![0.0; self.width];
        Ok(self.fold("transpose_multiply_vector", self.width, start, add, sum_of)?.0.into())
    }

    /// Refuses `what`, if a [`fold`](Self::fold) into `len` values could not hold its results.
    pub fn check_room(&self, what: &str, len: u64) -> Result<()> {
        let copies = self.fill.groups(len).min(self.strips.num_partitions().max(1));
        let (height, width) = self.shape();
        check_fits(
            format_args!("{what} of a {height} × {width} matrix"),
            copies as u128 * u128::from(len) * 8,
        )
    }
}
