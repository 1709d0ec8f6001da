//! Products of many compressed rows with a dense vector.
//!
//! A loop for each short row mispredicts its end, and that empties the queue of cache misses on
//! the vector. So the stored values go through one flat loop, and rows are told apart in another,
//! which has no branch unless a row is long.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use crate::cpu::prefetch;
use crate::linalg::{Csr, VectorView};

/// Rows of up to this many values take no branch.
const SHORT: usize = 16;
/// The values that are handled at a time, so that their buffer stays in the L1 cache.
const BATCH: usize = 1024;

/// `sums[i] += row i · x`, for `rows` of `matrix`.
pub(crate) fn add_dots(matrix: &Csr, rows: Range<usize>, x: &[f64], sums: &mut [f64]) {
    pulp::Arch::new().dispatch(Dots { matrix, rows, x, sums });
}

/// `sum += weights[i] · row i`, for all rows of `matrix`.
pub(crate) fn add_weighted_rows(matrix: &Csr, weights: &[f64], sum: &mut [f64]) {
    let mut spread = [0.0; BATCH + SHORT];
    for (rows, starts) in batches(matrix, 0..matrix.rows()) {
        let stored = starts[0]..starts[rows.len()];
        if stored.len() > BATCH {
            VectorView::of_row(matrix, rows.start).add_scaled_to(weights[rows.start], sum);
            continue;
        }
        for ([start, end], &weight) in starts.array_windows().zip(&weights[rows]) {
            // The next row overwrites what is too much.
            let place = &mut spread[start - stored.start..];
            place[..SHORT].fill(weight);
            if end - start > SHORT {
                place[SHORT..end - start].fill(weight);
            }
        }
        let (indices, values) = (&matrix.indices()[stored.clone()], &matrix.data()[stored]);
        let (eights, rest) = indices.as_chunks::<8>();
        // Indices are read ahead of the stores, which some virtual machines let no load overtake.
        for ((&indices, values), weights) in
            eights.iter().zip(values.as_chunks::<8>().0).zip(spread.as_chunks::<8>().0)
        {
            (0..8).for_each(|at| sum[indices[at] as usize] += values[at] * weights[at]);
        }
        for at in indices.len() - rest.len()..indices.len() {
            sum[indices[at] as usize] += values[at] * spread[at];
        }
    }
}

/// Runs of rows with up to [`BATCH`] values, or of one longer row, and where each starts and ends.
#[inline(always)]
fn batches(matrix: &Csr, mut rows: Range<usize>) -> impl Iterator<Item = (Range<usize>, &[usize])> {
    let all = matrix.indptr().into_raw_storage();
    std::iter::from_fn(move || {
        let (first, starts) = (rows.next()?, &all[..=rows.end.min(rows.start + BATCH)]);
        rows.start +=
            starts[rows.start + 1..].iter().take_while(|&end| end - all[first] <= BATCH).count();
        Some((first..rows.start, &all[first..=rows.start]))
    })
}

pub(super) struct Dots<'a> {
    pub matrix: &'a Csr,
    pub rows: Range<usize>,
    pub x: &'a [f64],
    pub sums: &'a mut [f64],
}

impl WithSimd for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { matrix, rows: all, x, sums } = self;
        let mut products = [0.0; BATCH + SHORT];
        let places: [f64; SHORT] = std::array::from_fn(|place| place as f64);
        for (rows, starts) in batches(matrix, all.clone()) {
            let (stored, sums) =
                (starts[0]..starts[rows.len()], &mut sums[rows.start - all.start..]);
            if stored.len() > BATCH {
                sums[0] += VectorView::of_row(matrix, rows.start).dot(x);
                continue;
            }
            let entries =
                matrix.indices()[stored.clone()].iter().zip(&matrix.data()[stored.clone()]);
            for (at, (product, (&index, value))) in products.iter_mut().zip(entries).enumerate() {
                prefetch(matrix.data(), stored.end + at);
                *product = value * x[index as usize];
            }
            for (sum, [start, end]) in sums.iter_mut().zip(starts.array_windows()) {
                let (zero, mut at) = (simd.splat_f64s(0.0), start - stored.start);
                let mut total = zero;
                loop {
                    let left = end - stored.start - at;
                    let (window, limit) = (
                        S::as_simd_f64s(&products[at..at + SHORT]).0,
                        simd.splat_f64s(left as i32 as f64),
                    );
                    for (&some, &places) in window.iter().zip(S::as_simd_f64s(&places).0) {
                        let own = simd.select_f64s(simd.less_than_f64s(places, limit), some, zero);
                        total = simd.add_f64s(total, own);
                    }
                    if left <= SHORT {
                        break;
                    }
                    at += SHORT;
                }
                *sum += simd.reduce_sum_f64s(total);
            }
        }
    }
}
