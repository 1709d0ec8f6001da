//! A run of training rows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::inputs::Values;
use super::{Inputs, Shift};
use crate::cpu::prefetch;
use crate::linalg::RowBlock;
use crate::linalg::kernel::Design;

/// How many of a table's rows are laid out at a time, within the L2 cache.
const TRANSPOSED_ROWS: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::ml::linear) struct Block {
    /// The position of the first row in the whole set.
    pub first_row: u64,
    pub inputs: Inputs,
    /// Targets, or class codes.
    pub labels: Values,
    pub weights: Option<Values>,
}

impl Block {
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Lends `visit` the shifted terms, a column of ones and the `last` columns, under `weights`,
    /// in one or more runs of rows.
    pub fn with_design(
        &self,
        shift: &Shift,
        last: &[&[f64]],
        weights: Option<&[f64]>,
        mut visit: impl FnMut(&Design<'_>),
    ) {
        let (rows, height) = (&self.inputs.rows, self.labels.len());
        if rows.width() == 0 {
            for run in (0..height)
                .step_by(TRANSPOSED_ROWS)
                .map(|first| first..height.min(first + TRANSPOSED_ROWS))
            {
                let rows = &transposed(&self.inputs.columns, run.clone());
                let extra = &Vec::from_iter(last.iter().map(|column| &column[run.clone()]));
                let weights = weights.map(|weights| &weights[run]);
                visit(&Design { rows, shift: shift.of(rows), ones: true, extra, weights });
            }
            return;
        }
        let columns = self.inputs.shifted_columns(shift);
        let ones = vec![1.0; height];
        let extra = columns.iter().map(|column| &column[..]).chain([&ones[..]]);
        let extra = Vec::from_iter(extra.chain(last.iter().copied()));
        visit(&Design { rows, shift: shift.of(rows), ones: false, extra: &extra, weights });
    }

    /// The same rows with only the given term, if any.
    pub fn with_only(&self, term: Option<usize>) -> Self {
        let rows = RowBlock::dense(self.labels.len(), 0, Vec::new());
        let columns = Vec::from_iter(term.map(|term| self.inputs.column(term)));
        let (labels, weights) = (self.labels.clone(), self.weights.clone());
        Self { first_row: self.first_row, inputs: Inputs { rows, columns }, labels, weights }
    }

    /// One block of the chosen rows of several, of which there must be at least one.
    pub fn gather(parts: &[(Self, Vec<usize>)]) -> Self {
        let first = &parts[0].0;
        let height = parts.iter().map(|(_, rows)| rows.len()).sum();
        let pick = |of: &dyn Fn(&Self) -> &[f64]| {
            let mut picked = Vec::with_capacity(height);
            for (block, rows) in parts {
                let values = of(block);
                picked.extend(rows.iter().map(|&row| values[row]));
            }
            Values(picked.into())
        };
        let rows = parts
            .iter()
            .flat_map(|(block, rows)| rows.iter().map(|&row| block.inputs.rows.row(row)));
        let column = |column: usize| pick(&|block| &block.inputs.columns[column]);
        Self {
            first_row: first.first_row,
            inputs: Inputs {
                rows: RowBlock::pack(first.inputs.rows.width(), rows),
                columns: (0..first.inputs.columns.len()).map(column).collect(),
            },
            labels: pick(&|block| &block.labels),
            weights: first
                .weights
                .as_ref()
                .map(|_| pick(&|block| block.weights.as_deref().unwrap_or_default())),
        }
    }
}

/// A `run` of `columns` as rows. Reading a row across all of them at once would wait on memory.
fn transposed(columns: &[Values], run: Range<usize>) -> RowBlock {
    const BAND: usize = 4;
    let (height, width) = (run.len(), columns.len());
    let mut values = vec![0.0; height * width];
    let (bands, rest) = columns.as_chunks::<BAND>();
    for (index, band) in bands.iter().enumerate() {
        let band = band.each_ref().map(|column| &column[run.clone()]);
        for (row, out) in (0..height).zip(values.chunks_exact_mut(width)) {
            out[index * BAND..][..BAND].copy_from_slice(&band.map(|column| column[row]));
            // A line of the next band, or of the next run's first, on every other row.
            let (next, start) = match (index + 1) * BAND + row / 2 % BAND {
                next if next < width => (next, run.start),
                next => ((next - width).min(width - 1), run.end),
            };
            prefetch(&columns[next], start + row / 8 * 8);
        }
    }
    for (at, column) in (width - rest.len()..).zip(rest) {
        values[at..]
            .iter_mut()
            .step_by(width)
            .zip(&column[run.clone()])
            .for_each(|(out, value)| *out = *value);
    }
    RowBlock::dense(height, width, values)
}
