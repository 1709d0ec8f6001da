//! The product of two sparse matrices, row by row (Gustavson, 1978).
//!
//! Each row's terms are summed in a dense array. A two-level bitmap marks the columns in use, and
//! gives them back in order, so nothing is sorted. Pieces of rows are written straight into the
//! result, at offsets from an upper bound on their sizes, and the gaps are closed at the end.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::build::add_repeats;
use crate::Result;
use crate::cpu::{self, prefetch, set_bits};
use crate::linalg::shape::check_sparse;
use crate::linalg::workers::{Workers, cut_by_cost, cut_slice};
use crate::linalg::{Csr, VectorView};

/// The terms of one piece of the work.
const GRAIN: usize = 1 << 17;
/// The columns that one word of the upper bitmap covers.
const SPAN: usize = 64 * 64;

pub(super) fn sparse_product(a: &Csr, b: &Csr, workers: Workers<'_>) -> Result<Csr> {
    let shape = (a.rows(), b.cols());
    let check = |stored| check_sparse((shape.0 as u64, shape.1 as u64), shape.0 as u64, stored);
    let terms = count_terms(a, b, workers);
    let ranges = cut_by_cost(a.rows(), GRAIN, |row| terms[row] + row);
    let bound = |rows: &Range<usize>| -> usize {
        rows.clone().map(|row| (terms[row + 1] - terms[row]).min(shape.1)).sum()
    };
    let mut sizes = Vec::from_iter(ranges.iter().map(bound));
    if check(sizes.iter().sum::<usize>() as u64).is_err() {
        // The bound may be far too high, so count, but only until the count is too high as well.
        let total = AtomicU64::new(0);
        let count = |summer: &mut Summer, rows: &Range<usize>| {
            let mut size = 0;
            rows.clone().for_each(|row| summer.row(a, b, row, &terms, |_, _| size += 1));
            check(total.fetch_add(size as u64, Relaxed) + size as u64).map(|()| size)
        };
        let unless_refused = |summer: &mut Summer, rows| {
            check(total.load(Relaxed)).and_then(|()| count(summer, rows))
        };
        let counts = workers.map_with(&ranges, Summer::default, unless_refused);
        sizes = counts.into_iter().collect::<Result<_>>()?;
    }

    let room = sizes.iter().sum();
    let (mut indices, mut values) = (cpu::zeros::<u32>(room), cpu::zeros::<f64>(room));
    let places = cut_slice(&mut indices, sizes.clone()).zip(cut_slice(&mut values, sizes.clone()));
    let fill =
        |summer: &mut Summer,
         (rows, (indices, values)): (Range<usize>, (&mut [u32], &mut [f64]))| {
            let mut len = 0;
            Vec::from_iter(rows.map(|row| {
                summer.row(a, b, row, &terms, |col, value| {
                    (indices[len], values[len]) = (col, value);
                    len += 1;
                });
                len
            }))
        };
    let ends = workers.map_with(ranges.into_iter().zip(places), Summer::default, fill);

    let mut starts = Vec::with_capacity(shape.0 + 1);
    starts.push(0);
    let (mut from, mut to) = (0, 0);
    for (ends, size) in ends.into_iter().zip(sizes) {
        let len = *ends.last().expect("a piece has rows");
        starts.extend(ends.into_iter().map(|end| to + end));
        if from != to {
            indices.copy_within(from..from + len, to);
            values.copy_within(from..from + len, to);
        }
        (from, to) = (from + size, to + len);
    }
    indices.truncate(to);
    values.truncate(to);
    indices.shrink_to_fit();
    values.shrink_to_fit();
    Ok(Csr::new(shape, starts, indices, values))
}

/// How many multiplications come before each row of the product, and then their total.
fn count_terms(a: &Csr, b: &Csr, workers: Workers<'_>) -> Vec<usize> {
    let (a_starts, b_starts) = (a.indptr(), b.indptr());
    let ranges = cut_by_cost(a.rows(), GRAIN, |row| a_starts.index(row) + row);
    let mut terms = vec![0; a.rows() + 1];
    let counts = cut_slice(&mut terms[1..], ranges.iter().map(Range::len));
    workers.map(ranges.iter().cloned().zip(counts), |(rows, counts)| {
        for (row, count) in rows.zip(counts) {
            let inner = &a.indices()[a_starts.outer_inds_sz(row)];
            *count = inner.iter().map(|&k| b_starts.nnz_in_outer_sz(k as usize)).sum();
        }
    });
    (0..a.rows()).for_each(|row| terms[row + 1] += terms[row]);
    terms
}

/// The scratch space for summing one row at a time. Between rows, it is all zeros.
#[derive(Default)]
struct Summer {
    sums: Vec<f64>,
    /// A bit for each column in use.
    columns: Vec<u64>,
    /// A bit for each word of `columns` in use.
    words: Vec<u64>,
    few: Vec<(u32, f64)>,
}

impl Summer {
    /// Calls `emit` with the columns and values of one row of the product, in order.
    #[inline(always)]
    fn row(
        &mut self,
        a: &Csr,
        b: &Csr,
        row: usize,
        terms: &[usize],
        mut emit: impl FnMut(u32, f64),
    ) {
        let factors = VectorView::of_row(a, row).actives();
        // Scanning the bitmap would cost more than sorting so few terms.
        if (terms[row + 1] - terms[row]) * 4 * SPAN < b.cols() {
            self.few.clear();
            for (k, factor) in factors {
                let scaled = |(col, value): (usize, f64)| (col as u32, factor * value);
                self.few.extend(VectorView::of_row(b, k).actives().map(scaled));
            }
            return add_repeats(&mut self.few).for_each(|(col, value)| emit(col, value));
        }

        if self.sums.is_empty() {
            self.sums = cpu::zeros(b.cols());
            self.columns = vec![0; b.cols().div_ceil(64)];
            self.words = vec![0; b.cols().div_ceil(SPAN)];
        }
        let (sums, columns, words) =
            (&mut self.sums[..], &mut self.columns[..], &mut self.words[..]);
        if row + 1 < a.rows() {
            for (k, _) in VectorView::of_row(a, row + 1).actives() {
                let start = b.indptr().index(k);
                prefetch(b.indices(), start);
                prefetch(b.data(), start);
                prefetch(b.data(), start + 8);
            }
        }
        for (k, factor) in factors {
            for (col, value) in VectorView::of_row(b, k).actives() {
                sums[col] += factor * value;
                columns[col / 64] |= 1 << (col % 64);
                words[col / SPAN] |= 1 << (col / 64 % 64);
            }
        }
        for (span, used) in words.iter_mut().enumerate() {
            for word in set_bits(std::mem::take(used)).map(|bit| span * 64 + bit as usize) {
                for col in
                    set_bits(std::mem::take(&mut columns[word])).map(|bit| word * 64 + bit as usize)
                {
                    emit(col as u32, std::mem::take(&mut sums[col]));
                }
            }
        }
    }
}
