//! The cosines between columns, exact or sampled.

use std::sync::Arc;

use ndarray::{Array1, Array2};

use crate::engine::random::Key;
use crate::linalg::distributed::{Fill, Rows};
use crate::linalg::{CoordinateMatrix, Csr, MatrixEntry, RowBlock, RowMatrix};
use crate::{Context, Error, Result};

/// Up to this many columns, all pairs are held at once, as a Gramian. It takes 32 MB.
const FEW_COLUMNS: usize = 2048;

impl RowMatrix {
    /// The cosine between columns i and j, for i < j, as entries. Those that are zero are left out,
    /// so for a wide sparse matrix the work follows the pairs of columns that share a row.
    pub fn column_similarities(&self) -> Result<CoordinateMatrix> {
        self.sampled_column_similarities(0.0, 0)
    }

    /// Unbiased estimates of [`column_similarities`](Self::column_similarities), from a sample that
    /// thins out the fullest columns (DIMSUM: Zadeh and Carlsson, 2013).
    ///
    /// For values that are not negative, cosines above `threshold` are likely to be within about a
    /// fifth of the truth. A threshold of 0 samples nothing. Columns of few values are always exact.
    pub fn sampled_column_similarities(
        &self,
        threshold: f64,
        seed: u64,
    ) -> Result<CoordinateMatrix> {
        if !(0.0..=1.0).contains(&threshold) {
            return Err(Error::parameter("threshold", "between 0 and 1", threshold));
        }
        let (what, rows) = ("column_similarities", self.layout()?);
        if rows.width <= FEW_COLUMNS && threshold == 0.0 {
            let gramian = |rows: &Rows| {
                let gramian = rows.gramian()?;
                rows.check_outcome(what, gramian.view()).map(|()| gramian)
            };
            return Ok(above_diagonal(rows.context(), &rows.cosines(gramian)?));
        }
        rows.finite_magnitude(what)?;
        let units = rows.unit_columns(threshold, Key::new(seed, "similarities"))?;
        if rows.width <= FEW_COLUMNS {
            return Ok(above_diagonal(rows.context(), &units.gramian()?));
        }
        let blocks = RowMatrix::of(units.stored_rows()?).to_block_matrix();
        let cosines = blocks.transpose().multiply(&blocks)?.to_coordinate_matrix();
        Ok(cosines.filter(|entry| entry.row < entry.col))
    }
}

/// The values that are neither zero nor NaN.
fn above_diagonal(context: &Context, cosines: &Array2<f64>) -> CoordinateMatrix {
    let pairs = cosines.indexed_iter().filter(|&((i, j), cosine)| i < j && cosine.abs() > 0.0);
    let entries = pairs.map(|((i, j), &cosine)| MatrixEntry::new(i as u64, j as u64, cosine));
    let (entries, side) = (Vec::from_iter(entries), cosines.nrows() as u64);
    let count = entries.len() as u64;
    CoordinateMatrix::from_checked(context.parallelize(entries), (side, side), count)
}

impl Rows {
    /// The columns at length 1. Values are kept by chance, and scaled up to make good the rest.
    fn unit_columns(&self, threshold: f64, key: Key) -> Result<Self> {
        if self.height == 0 {
            return Ok(self.clone());
        }
        let stats = self.column_stats()?;
        let oversampling = (10.0 * (self.width.max(2) as f64).ln() / threshold).sqrt();
        let lengths = stats.norm_l2.mapv(|length| if length > 0.0 { length } else { 1.0 });
        // The paper assumes values of at most 1, so each column is measured by its greatest.
        let chances = Array1::from_shape_fn(self.width, |j| {
            let greatest = stats.max[j].max(-stats.min[j]);
            (oversampling * (greatest / stats.norm_l2[j])).min(1.0)
        });
        if chances.iter().all(|&chance| chance == 1.0) {
            return Ok(self.divide_columns(lengths));
        }

        let kept = stats.num_nonzeros.iter().zip(&chances).map(|(&count, p)| count as f64 * p);
        let (fill, divisors) = (Fill::sparse(kept.sum::<f64>() as u64), lengths * &chances);
        Ok(self.map("sample columns", (self.width, fill), move |strip| {
            let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
            for (index, row) in strip.rows() {
                let draws = key.child(index);
                for (col, value) in row.nonzeros() {
                    if draws.child(col as u64).unit() < chances[col] {
                        indices.push(col as u32);
                        values.push(value / divisors[col]);
                    }
                }
                starts.push(indices.len());
            }
            let shape = (strip.block.height(), strip.block.width());
            Ok(RowBlock::Sparse(Arc::new(Csr::new(shape, starts, indices, values))))
        }))
    }
}
