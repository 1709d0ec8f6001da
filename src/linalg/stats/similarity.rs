//! The cosines between columns, exact or sampled.

use std::sync::Arc;

use crate::engine::random::Key;
use crate::linalg::distributed::{Fill, Rows};
use crate::linalg::{CoordinateMatrix, Csr, MatrixEntry, RowBlock, RowMatrix};
use crate::{Error, Result};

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
        let rows = self.layout()?;
        rows.finite_magnitude("column_similarities")?;
        let units = rows.unit_columns(threshold, Key::new(seed, "similarities"))?;
        let shape = (rows.width as u64, rows.width as u64);
        if rows.width <= FEW_COLUMNS {
            let cosines = units.gramian()?;
            let pairs = cosines.indexed_iter().filter(|&((i, j), &cosine)| i < j && cosine != 0.0);
            let entries = Vec::from_iter(
                pairs.map(|((i, j), &cosine)| MatrixEntry::new(i as u64, j as u64, cosine)),
            );
            let count = entries.len() as u64;
            return Ok(CoordinateMatrix::from_checked(
                rows.context().parallelize(entries),
                shape,
                count,
            ));
        }
        let blocks = RowMatrix::of(units).to_block_matrix();
        Ok(blocks
            .transpose()
            .multiply(&blocks)?
            .to_coordinate_matrix()
            .filter(|entry| entry.row < entry.col))
    }
}

impl Rows {
    /// The columns at length 1. Values are kept by chance, and scaled up to make good the rest.
    fn unit_columns(&self, threshold: f64, key: Key) -> Result<Self> {
        if self.height == 0 {
            return Ok(self.clone());
        }
        let stats = self.column_stats()?;
        let oversampling = (10.0 * (self.width.max(2) as f64).ln() / threshold).sqrt();
        let columns = Vec::from_iter((0..self.width).map(|j| {
            // The paper assumes values of at most 1, so each column is measured by its greatest.
            let (length, greatest) = (stats.norm_l2[j], stats.max[j].max(-stats.min[j]));
            let chance = (oversampling * (greatest / length)).min(1.0);
            (chance, if length > 0.0 { length * chance } else { 1.0 })
        }));
        let is_exact = columns.iter().all(|&(chance, _)| chance == 1.0);
        let kept =
            stats.num_nonzeros.iter().zip(&columns).map(|(&count, column)| count as f64 * column.0);
        let fill = if is_exact { self.fill } else { Fill::sparse(kept.sum::<f64>() as u64) };
        let divisors = ndarray::Array1::from_iter(columns.iter().map(|column| column.1));

        Ok(self.map("scale columns", (self.width, fill), move |strip| {
            if let (RowBlock::Dense(array), true) = (&strip.block, is_exact) {
                return Ok(RowBlock::Dense((array / &divisors).into_shared()));
            }
            let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
            for (index, row) in strip.rows() {
                let draws = key.child(index);
                for (col, value) in row.nonzeros() {
                    if is_exact || draws.child(col as u64).unit() < columns[col].0 {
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
