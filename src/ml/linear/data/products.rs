//! Products of a run of rows with coefficients, and with slopes: the two halves of a pass.
//!
//! With several outputs, coefficients go term by term and margins row by row.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, CowArray, Ix2, aview1, s};

use super::Inputs;
use super::lines::Lines;
use crate::cpu::{prefetch, vectorized};
use crate::linalg::kernel::compressed::add_dots;
use crate::linalg::kernel::dense::{axpy, axpy_inline, gemm};
use crate::linalg::{Csr, RowBlock, VectorView};

/// The values of a tile should stay in the L1 cache between the two halves of a pass.
const TILE_VALUES: usize = 4 << 10;
/// More coefficients than this do not stay in the L2 cache, and are fetched this many entries ahead.
/// That makes a pass over a million sparse columns 2.4 times as fast.
const CACHED_COEFFICIENTS: usize = 32 << 10;
const ENTRIES_AHEAD: usize = 64;

impl Inputs {
    /// The runs of rows in which to make a pass.
    pub fn tiles(&self, outputs: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (height, step) = (self.height(), self.tile_height(outputs));
        (0..height).step_by(step).map(move |first| first..height.min(first + step))
    }

    fn tile_height(&self, outputs: usize) -> usize {
        let is_by_row = self.columns.is_empty() && matches!(self.rows, RowBlock::Dense(_));
        let least = if is_by_row && outputs == 1 { 8 } else { 128 };
        let per_row = self.stored() / self.height().max(1) + outputs;
        (TILE_VALUES / per_row).clamp(least, 512) / 8 * 8
    }

    /// The margins of `rows`. The last `outputs` of the `coefficients` are the intercepts.
    /// `sums` are those that [`accumulate`](Self::accumulate) will add to next, if any.
    pub fn margins(
        &self,
        rows: Range<usize>,
        coefficients: &[f64],
        outputs: usize,
        sums: &[f64],
        margins: &mut Vec<f64>,
    ) {
        let (of_rows, rest) = coefficients.split_at(self.rows.width() * outputs);
        let (of_columns, intercepts) = rest.split_at(self.columns.len() * outputs);
        margins.clear();
        match intercepts {
            &[intercept] => margins.resize(rows.len(), intercept),
            _ => rows.clone().for_each(|_| margins.extend_from_slice(intercepts)),
        }
        if outputs > 1 {
            for (first, dense) in self.dense_parts(rows.clone()) {
                let coefficients = &coefficients[first * outputs..][..dense.ncols() * outputs];
                gemm(
                    1.0,
                    dense.view(),
                    matrix(coefficients, outputs),
                    matrix_mut(margins, outputs),
                );
            }
        } else if !self.columns.is_empty() {
            self.column_lines(rows.clone()).combine(of_columns, margins);
        }
        match &self.rows {
            RowBlock::Sparse(matrix) if outputs == 1 => {
                sparse_dots(matrix, rows, of_rows, sums, margins)
            }
            RowBlock::Sparse(_) => self.for_each_entry(
                rows,
                #[inline(always)]
                |row, term, value| {
                    let margins = &mut margins[row * outputs..][..outputs];
                    axpy_inline(value, &of_rows[term * outputs..][..outputs], margins);
                },
            ),
            RowBlock::Dense(_) if outputs > 1 || of_rows.is_empty() => {}
            RowBlock::Dense(array) => row_lines(array.view(), rows).dot_each(of_rows, margins),
        }
    }

    /// Adds each of `rows`, with a 1 for the intercept, times its `slopes` to `sums`.
    pub fn accumulate(&self, rows: Range<usize>, slopes: &[f64], outputs: usize, sums: &mut [f64]) {
        if outputs > 1 {
            for (first, dense) in self.dense_parts(rows.clone()) {
                let sums = &mut sums[first * outputs..][..dense.ncols() * outputs];
                gemm(1.0, dense.t(), matrix(slopes, outputs), matrix_mut(sums, outputs));
            }
        }
        let (of_rows, rest) = sums.split_at_mut(self.rows.width() * outputs);
        let (of_columns, intercepts) = rest.split_at_mut(self.columns.len() * outputs);
        if let [intercept] = intercepts {
            *intercept += aview1(slopes).sum();
            self.column_lines(rows.clone()).dot_each(slopes, of_columns);
        } else {
            slopes.chunks_exact(outputs).for_each(|slopes| axpy(1.0, slopes, intercepts));
        }
        match &self.rows {
            RowBlock::Sparse(_) if outputs == 1 => {
                rows.zip(slopes)
                    .for_each(|(row, &slope)| self.rows.row(row).add_scaled_to(slope, of_rows));
            }
            RowBlock::Sparse(_) => self.for_each_entry(
                rows,
                #[inline(always)]
                |row, term, value| {
                    let sums = &mut of_rows[term * outputs..][..outputs];
                    axpy_inline(value, &slopes[row * outputs..][..outputs], sums);
                },
            ),
            RowBlock::Dense(_) if outputs > 1 || of_rows.is_empty() => {}
            RowBlock::Dense(array) => row_lines(array.view(), rows).combine(slopes, of_rows),
        }
    }

    /// Visits the entries of sparse `rows`, which it counts from the first of them.
    #[inline(always)]
    fn for_each_entry(&self, rows: Range<usize>, mut visit: impl FnMut(usize, usize, f64)) {
        vectorized(
            #[inline(always)]
            || {
                for (index, row) in rows.enumerate() {
                    let VectorView::Sparse { indices, values } = self.rows.row(row) else {
                        continue;
                    };
                    for (&term, &value) in indices.iter().zip(values) {
                        visit(index, term as usize, value);
                    }
                }
            },
        );
    }

    fn column_lines<'a>(&'a self, rows: Range<usize>) -> Lines<impl Fn(usize) -> &'a [f64]> {
        Lines {
            ahead: rows.len().max(128),
            line: move |column: usize| &self.columns[column][rows.clone()],
        }
    }

    /// The dense terms of `rows` as matrices, each with its first term.
    fn dense_parts(
        &self,
        rows: Range<usize>,
    ) -> impl Iterator<Item = (usize, CowArray<'_, f64, Ix2>)> {
        let of_rows = match &self.rows {
            RowBlock::Dense(array) => Some((0, array.slice(s![rows.clone(), ..]).into())),
            RowBlock::Sparse(_) => None,
        };
        let columns =
            Vec::from_iter(self.columns.iter().map(|column| &column[rows.clone()])).concat();
        let columns = Array2::from_shape_vec((self.columns.len(), rows.len()), columns);
        let of_columns =
            (self.rows.width(), columns.expect("the runs are equally long").reversed_axes().into());
        of_rows
            .into_iter()
            .chain([of_columns])
            .filter(|(_, part): &(_, CowArray<_, _>)| !part.is_empty())
    }
}

/// Adds the products of `rows` with `coefficients` to `margins`.
fn sparse_dots(
    matrix: &Csr,
    rows: Range<usize>,
    coefficients: &[f64],
    sums: &[f64],
    margins: &mut [f64],
) {
    if coefficients.len() <= CACHED_COEFFICIENTS {
        return add_dots(matrix, rows, coefficients, margins);
    }
    let sums = if sums.is_empty() { coefficients } else { sums };
    for (row, margin) in rows.zip(margins) {
        let stored = matrix.indptr().outer_inds_sz(row);
        let ahead = matrix.indices().get(stored.start + ENTRIES_AHEAD..stored.end + ENTRIES_AHEAD);
        for &term in ahead.unwrap_or_default() {
            prefetch(coefficients, term as usize);
            prefetch(sums, term as usize);
        }
        *margin += VectorView::of_row(matrix, row).dot(coefficients);
    }
}

fn row_lines<'a>(
    array: ArrayView2<'a, f64>,
    rows: Range<usize>,
) -> Lines<impl Fn(usize) -> &'a [f64]> {
    let (width, all) = (array.ncols(), array.to_slice().expect("dense blocks are row-major"));
    let tile = &all[rows.start * width..rows.end * width];
    Lines {
        ahead: TILE_VALUES.max(4 * width),
        line: move |row: usize| &tile[row * width..][..width],
    }
}

fn matrix(values: &[f64], width: usize) -> ArrayView2<'_, f64> {
    ArrayView2::from_shape((values.len() / width, width), values).expect("the rows are whole")
}

fn matrix_mut(values: &mut [f64], width: usize) -> ArrayViewMut2<'_, f64> {
    ArrayViewMut2::from_shape((values.len() / width, width), values).expect("the rows are whole")
}
