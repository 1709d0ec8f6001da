//! The R of a QR decomposition, for any number of rows in constant memory.

use ndarray::{Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::design::Panel;
use super::{Design, Householder};

/// The upper triangular R with RᵀR = AᵀA, for the rows A that have been added.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Triangle {
    /// It has fewer rows than columns while A does.
    r: Array2<f64>,
    waiting: Panel,
}

impl Triangle {
    pub fn new(columns: usize) -> Self {
        let waiting = Panel::new(columns, Self::panel_rows(columns));
        Self { r: Array2::zeros((0, columns)), waiting }
    }

    /// How many rows to factor at a time. R is factored again with them, so they must outweigh it.
    pub fn panel_rows(columns: usize) -> usize {
        (4 * columns).max(512)
    }

    pub fn add(&mut self, design: &Design<'_>) {
        self.waiting.add(design, |panel, _| absorb(&mut self.r, &[panel]));
    }

    pub fn merge(mut self, mut other: Self) -> Self {
        absorb(&mut self.r, &[other.r.view(), other.waiting.drain()]);
        self
    }

    /// R as a square. The signs of its rows are arbitrary.
    pub fn into_array(mut self) -> Array2<f64> {
        absorb(&mut self.r, &[self.waiting.drain()]);
        let mut square = Array2::zeros((self.r.ncols(), self.r.ncols()));
        square.slice_mut(s![..self.r.nrows(), ..]).assign(&self.r);
        square
    }
}

fn absorb(r: &mut Array2<f64>, rows: &[ArrayView2<'_, f64>]) {
    if rows.iter().any(|rows| !rows.is_empty()) {
        let parts =
            Vec::from_iter([r.view()].into_iter().chain(rows.iter().map(|rows| rows.view())));
        *r = Householder::factor(&parts).1;
    }
}
