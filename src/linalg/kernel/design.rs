//! Rows as least squares and covariances take them, and the buffer in which they are laid out.

use std::ops::Range;

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::cpu::vectorized;
use crate::linalg::{RowBlock, VectorView};

/// Stands for the rows `√weight · [x − shift, 1, extra…]`, without holding them.
#[derive(Clone, Copy)]
pub(crate) struct Design<'a> {
    pub rows: &'a RowBlock,
    /// One value per column of `rows`, or none.
    pub shift: &'a [f64],
    /// Whether there is a column of ones.
    pub ones: bool,
    /// Further columns, such as a label.
    pub extra: &'a [&'a [f64]],
    pub weights: Option<&'a [f64]>,
}

impl<'a> Design<'a> {
    pub fn plain(rows: &'a RowBlock) -> Self {
        Self { rows, shift: &[], ones: false, extra: &[], weights: None }
    }

    /// The unweighted values that follow those of `rows` in one row.
    #[inline(always)]
    pub(super) fn appended(&self, row: usize) -> impl Iterator<Item = f64> {
        self.ones.then_some(1.0).into_iter().chain(self.extra.iter().map(move |column| column[row]))
    }

    #[inline(always)]
    fn write_row(&self, row: usize, out: &mut [f64]) {
        let (features, rest) = out.split_at_mut(self.rows.width());
        match self.rows.row(row) {
            VectorView::Dense(values) if self.shift.is_empty() => features.copy_from_slice(values),
            VectorView::Dense(values) => {
                for ((out, value), shift) in features.iter_mut().zip(values).zip(self.shift) {
                    *out = value - shift;
                }
            }
            sparse => {
                features.fill(0.0);
                features.iter_mut().zip(self.shift).for_each(|(out, shift)| *out = -shift);
                sparse.add_scaled_to(1.0, features);
            }
        }
        rest.iter_mut().zip(self.appended(row)).for_each(|(out, value)| *out = value);
        if let Some(weights) = self.weights {
            let root = weights[row].sqrt();
            out.iter_mut().for_each(|value| *value *= root);
        }
    }
}

/// Collects dense rows until there are enough for a kernel to run at its best, whatever the size
/// of the blocks that they come in.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Panel {
    width: usize,
    capacity: usize,
    height: usize,
    values: Vec<f64>,
}

impl Panel {
    pub fn new(width: usize, capacity: usize) -> Self {
        Self { width, capacity, height: 0, values: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Adds the rows of `design`, and hands each full panel to `consume`, with the values that come
    /// next, which are worth fetching meanwhile.
    pub fn add(
        &mut self,
        design: &Design<'_>,
        mut consume: impl FnMut(ArrayView2<'_, f64>, &[f64]),
    ) {
        let mut left = 0..design.rows.height();
        while !left.is_empty() && self.width > 0 {
            let end = left.end.min(left.start + self.capacity - self.height);
            self.append(design, left.start..end);
            left.start = end;
            if self.height == self.capacity {
                let values = design.rows.values();
                consume(self.drain(), &values[values.len() / design.rows.height() * end..]);
            }
        }
    }

    fn append(&mut self, design: &Design<'_>, rows: Range<usize>) {
        let span = self.height * self.width..(self.height + rows.len()) * self.width;
        self.height += rows.len();
        self.values.resize(self.values.len().max(span.end), 0.0);
        let places = self.values[span].chunks_exact_mut(self.width);
        vectorized(
            #[inline(always)]
            || {
                for (row, out) in rows.zip(places) {
                    design.write_row(row, out);
                }
            },
        );
    }

    /// The rows that it held.
    pub fn drain(&mut self) -> ArrayView2<'_, f64> {
        let shape = (std::mem::take(&mut self.height), self.width);
        ArrayView2::from_shape(shape, &self.values).expect("the rows were written")
    }
}
