//! Sums of the products of columns: AᵀA.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::Design;
use super::dense::axpy;
use super::design::Panel;
use super::syrk::{PADDING, Syrk};
use crate::linalg::RowBlock;

/// Rows per product. With fewer, the time goes to reading and writing the sums.
const PANEL_ROWS: usize = 128;
/// A product of sparse values costs about as much as this many dense ones.
pub(crate) const SPARSE_COST: usize = 64;

/// The Gramian of the rows that have been added.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Gram {
    sums: Sums,
    waiting: Panel,
}

#[derive(Clone, Serialize, Deserialize)]
struct Sums {
    /// The upper triangle of a padded square, by rows.
    values: Vec<f64>,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl Sums {
    fn add(&mut self, panel: ArrayView2<'_, f64>, upcoming: &[f64]) {
        Syrk { sums: &mut self.values, panel, upcoming, scratch: &mut self.scratch }.run();
    }
}

impl Gram {
    pub fn new(columns: usize) -> Self {
        let values = crate::cpu::zeros(columns.next_multiple_of(PADDING).pow(2));
        Self {
            sums: Sums { values, scratch: Vec::new() },
            waiting: Panel::new(columns, PANEL_ROWS),
        }
    }

    pub fn add(&mut self, design: &Design<'_>) {
        let rows = design.rows;
        let per_row = rows.stored() / rows.height().max(1) + 1;
        if matches!(rows, RowBlock::Sparse(_)) && per_row.pow(2) * SPARSE_COST < rows.width().pow(2)
        {
            self.add_sparse(&Design { rows: &rows.shifted(design.shift), shift: &[], ..*design });
        } else {
            self.waiting.add(design, |panel, upcoming| self.sums.add(panel, upcoming));
        }
    }

    fn add_sparse(&mut self, design: &Design<'_>) {
        let (columns, sums) =
            (self.waiting.width().next_multiple_of(PADDING), &mut self.sums.values);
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
        self.sums.add(other.waiting.drain(), &[]);
        axpy(1.0, &other.sums.values, &mut self.sums.values);
        self
    }

    pub fn into_array(mut self) -> Array2<f64> {
        self.sums.add(self.waiting.drain(), &[]);
        let (columns, mut values) = (self.waiting.width(), self.sums.values);
        let side = columns.next_multiple_of(PADDING);
        (0..columns).for_each(|i| values.copy_within(i * side..i * side + columns, i * columns));
        values.truncate(columns * columns);
        // In squares, so that the columns which are read stay in the cache.
        for (top, left) in (0..columns)
            .step_by(32)
            .flat_map(|top| (0..=top).step_by(32).map(move |left| (top, left)))
        {
            for i in top..columns.min(top + 32) {
                (left..i.min(left + 32))
                    .for_each(|j| values[i * columns + j] = values[j * columns + i]);
            }
        }
        Array2::from_shape_vec((columns, columns), values).expect("it is square")
    }
}
