//! The product of two sparse matrices, row by row (Gustavson, 1978).
//!
//! Pieces of rows are written straight into the result, at offsets from an upper bound on their
//! sizes, and the gaps are closed at the end.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::row_sums::Summer;
use crate::linalg::Csr;
use crate::linalg::shape::check_sparse;
use crate::linalg::workers::{Workers, cut_by_cost, cut_slice};
use crate::{Result, cpu};

/// The terms of one piece of the work.
const GRAIN: usize = 1 << 17;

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
            let (mut indices, mut values) = (vec![0; bound(rows)], vec![0.0; bound(rows)]);
            let ends = summer.write((a, b), rows.clone(), &terms, &mut indices, &mut values);
            let size = ends[ends.len() - 1];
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
    let fill = |summer: &mut Summer, (rows, (indices, values))| {
        summer.write((a, b), rows, &terms, indices, values)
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
