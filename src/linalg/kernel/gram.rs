//! Sums of the products of columns: AᵀA.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Par};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::design::Panel;
use super::{Design, as_faer, as_faer_mut};
use crate::linalg::RowBlock;

/// Rows per product. With fewer, the time goes to reading and writing the sums.
const PANEL_ROWS: usize = 256;
/// A product of sparse values costs about as much as this many dense ones.
pub(crate) const SPARSE_COST: usize = 64;

/// The Gramian of the rows that have been added.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Gram {
    /// Only the upper triangle is kept.
    sums: Array2<f64>,
    waiting: Panel,
}

impl Gram {
    pub fn new(columns: usize) -> Self {
        Self { sums: Array2::zeros((columns, columns)), waiting: Panel::new(columns, PANEL_ROWS) }
    }

    pub fn add(&mut self, design: &Design<'_>) {
        let rows = design.rows;
        let per_row = rows.stored() / rows.height().max(1) + 1;
        if matches!(rows, RowBlock::Sparse(_)) && per_row.pow(2) * SPARSE_COST < rows.width().pow(2)
        {
            self.add_sparse(&Design { rows: &rows.shifted(design.shift), shift: &[], ..*design });
        } else {
            self.waiting.add(design, |panel| add_dense(&mut self.sums, panel));
        }
    }

    fn add_sparse(&mut self, design: &Design<'_>) {
        let columns = self.waiting.width();
        let sums = self.sums.as_slice_mut().expect("the sums are row-major");
        let mut entries = Vec::new();
        for (index, row) in design.rows.rows().enumerate() {
            entries.clear();
            entries.extend(row.actives());
            entries.extend((design.rows.width()..).zip(design.appended(index)));
            let weight = design.weights.map_or(1.0, |weights| weights[index]);
            for (first, &(i, a)) in entries.iter().enumerate() {
                let (sums, a) = (&mut sums[i * columns..][..columns], weight * a);
                entries[first..].iter().for_each(|&(j, b)| sums[j] += a * b);
            }
        }
    }

    pub fn merge(mut self, mut other: Self) -> Self {
        add_dense(&mut self.sums, other.waiting.drain());
        self.sums += &other.sums;
        self
    }

    pub fn into_array(mut self) -> Array2<f64> {
        add_dense(&mut self.sums, self.waiting.drain());
        for i in 0..self.sums.nrows() {
            (0..i).for_each(|j| self.sums[[i, j]] = self.sums[[j, i]]);
        }
        self.sums
    }
}

fn add_dense(sums: &mut Array2<f64>, rows: ArrayView2<'_, f64>) {
    use BlockStructure::{Rectangular, TriangularLower};
    if !rows.is_empty() {
        let (sums, rows) = (as_faer_mut(sums.view_mut()).transpose_mut(), as_faer(rows));
        let columns = rows.transpose();
        matmul(
            sums,
            TriangularLower,
            Accum::Add,
            columns,
            Rectangular,
            rows,
            Rectangular,
            1.0,
            Par::Seq,
        );
    }
}
