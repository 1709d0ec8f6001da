//! The product of two sparse matrices, row by row (Gustavson, 1978).
//!
//! A row of few terms is put in order by counting, for each, the terms left of it, which takes no
//! branch. A longer one is summed in a dense array, and a two-level bitmap gives its columns back in
//! order. Pieces of rows are written straight into the
//! result, at offsets from an upper bound on their sizes, and the gaps are closed at the end.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::build::add_repeats;
use crate::Result;
use crate::cpu::{self, prefetch, set_bits, vectorized};
use crate::linalg::shape::check_sparse;
use crate::linalg::workers::{Workers, cut_by_cost, cut_slice};
use crate::linalg::{Csr, VectorView};

/// The terms of one piece of the work.
const GRAIN: usize = 1 << 17;
/// Up to this many terms, comparing all pairs is faster than the bitmap.
const FEW: usize = 192;
/// Terms that are ranked side by side.
const LANES: usize = 32;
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

/// The scratch space for summing one row at a time.
#[derive(Default)]
struct Summer {
    /// All zeros between rows, as are the two bitmaps.
    sums: Vec<f64>,
    /// A bit for each column in use.
    columns: Vec<u64>,
    /// A bit for each word of `columns` in use.
    words: Vec<u64>,
}

impl Summer {
    /// Writes the columns and values of `rows` of the product. Returns where each row ends.
    fn write(
        &mut self,
        (a, b): (&Csr, &Csr),
        rows: Range<usize>,
        terms: &[usize],
        indices: &mut [u32],
        values: &mut [f64],
    ) -> Vec<usize> {
        let (mut few, mut ends, mut len) = (Few::new(), Vec::with_capacity(rows.len()), 0);
        vectorized(
            #[inline(always)]
            || {
                for row in rows {
                    fetch_ahead(a, b, row);
                    let (factors, count) =
                        (VectorView::of_row(a, row), terms[row + 1] - terms[row]);
                    let (indices, values) = (&mut indices[len..], &mut values[len..]);
                    len += match count {
                        ..=FEW => few.sum(factors, b, indices, values),
                        // Scanning the bitmap of so wide a row would cost more than sorting.
                        _ if count * 4 * SPAN < b.cols() => {
                            sum_by_sorting(factors, b, indices, values)
                        }
                        _ => self.sum(factors, b, indices, values),
                    };
                    ends.push(len);
                }
            },
        );
        ends
    }

    #[inline(always)]
    fn sum(
        &mut self,
        factors: VectorView<'_>,
        b: &Csr,
        indices: &mut [u32],
        values: &mut [f64],
    ) -> usize {
        if self.sums.is_empty() {
            self.sums = cpu::zeros(b.cols());
            self.columns = vec![0; b.cols().div_ceil(64)];
            self.words = vec![0; b.cols().div_ceil(SPAN)];
        }
        let (sums, columns, words) =
            (&mut self.sums[..], &mut self.columns[..], &mut self.words[..]);
        for (k, factor) in factors.actives() {
            for (col, value) in VectorView::of_row(b, k).actives() {
                sums[col] += factor * value;
                // Storing a bit that is set already would make neighbours wait for each other.
                if columns[col / 64] & 1 << (col % 64) == 0 {
                    columns[col / 64] |= 1 << (col % 64);
                    words[col / SPAN] |= 1 << (col / 64 % 64);
                }
            }
        }
        let mut len = 0;
        for (span, used) in words.iter_mut().enumerate() {
            for word in set_bits(std::mem::take(used)).map(|bit| span * 64 + bit as usize) {
                for bit in set_bits(std::mem::take(&mut columns[word])) {
                    indices[len] = word as u32 * 64 + bit;
                    len += 1;
                }
            }
        }
        for (value, &col) in values.iter_mut().zip(&indices[..len]) {
            *value = std::mem::take(&mut sums[col as usize]);
        }
        len
    }
}

/// Starts loading the rows of `b` that the next row needs, and the places of those after them.
#[inline(always)]
fn fetch_ahead(a: &Csr, b: &Csr, row: usize) {
    let starts = b.indptr().into_raw_storage();
    if row + 2 < a.rows() {
        VectorView::of_row(a, row + 2).actives().for_each(|(k, _)| prefetch(starts, k));
        for (k, _) in VectorView::of_row(a, row + 1).actives() {
            [0, 15].into_iter().for_each(|ahead| prefetch(b.indices(), starts[k] + ahead));
            [0, 8, 15].into_iter().for_each(|ahead| prefetch(b.data(), starts[k] + ahead));
        }
    }
}

fn sum_by_sorting(
    factors: VectorView<'_>,
    b: &Csr,
    indices: &mut [u32],
    values: &mut [f64],
) -> usize {
    let mut terms = Vec::new();
    for (k, factor) in factors.actives() {
        terms.extend(
            VectorView::of_row(b, k).actives().map(|(col, value)| (col as u32, factor * value)),
        );
    }
    add_repeats(&mut terms).enumerate().map(|(at, sum)| (indices[at], values[at]) = sum).count()
}

/// The terms of a row that has at most [`FEW`].
struct Few {
    cols: [u32; FEW + LANES],
    terms: [f64; FEW + LANES],
    ranks: [u32; FEW],
}

impl Few {
    fn new() -> Self {
        Self { cols: [0; _], terms: [0.0; _], ranks: [0; _] }
    }

    #[inline(always)]
    fn sum(
        &mut self,
        factors: VectorView<'_>,
        b: &Csr,
        indices: &mut [u32],
        values: &mut [f64],
    ) -> usize {
        let count = self.gather(factors, b);
        let groups =
            self.cols.as_chunks::<LANES>().0.iter().zip(self.ranks.as_chunks_mut::<LANES>().0);
        for (cols, ranks) in groups.take(count.div_ceil(LANES)) {
            let mut lower = [0; LANES];
            for &other in &self.cols[..count] {
                // Columns are below 2³¹, so the difference is negative just where `other` is lower.
                for lane in 0..LANES {
                    lower[lane] += other.wrapping_sub(cols[lane]) >> 31;
                }
            }
            *ranks = lower;
        }
        // Terms of one column have one rank, and leave the places after it unused.
        const UNUSED: u32 = u32::MAX;
        let (mut cols, mut sums) = ([UNUSED; 256], [0.0; 256]);
        let eights = self
            .ranks
            .as_chunks::<8>()
            .0
            .iter()
            .zip(self.cols.as_chunks::<8>().0)
            .zip(self.terms.as_chunks::<8>().0);
        for (first, ((&ranks, own), terms)) in (0..count).step_by(8).zip(eights) {
            for at in 0..8 {
                let place = if first + at < count { ranks[at] as u8 } else { u8::MAX } as usize;
                cols[place] = own[at];
                sums[place] += terms[at];
            }
        }
        if !cols[..count].iter().fold(false, |any, &col| any | (col == UNUSED)) {
            indices[..count].copy_from_slice(&cols[..count]);
            values[..count].copy_from_slice(&sums[..count]);
            return count;
        }
        let mut len = 0;
        for at in 0..count {
            (self.cols[len], self.terms[len]) = (cols[at], sums[at]);
            len += usize::from(cols[at] != UNUSED);
        }
        indices[..len].copy_from_slice(&self.cols[..len]);
        values[..len].copy_from_slice(&self.terms[..len]);
        len
    }

    /// Lists the terms, and returns their number.
    #[inline(always)]
    fn gather(&mut self, factors: VectorView<'_>, b: &Csr) -> usize {
        let mut count = 0;
        for (k, factor) in factors.actives() {
            let stored = b.indptr().outer_inds_sz(k);
            let (indices, values) = (&b.indices()[stored.start..], &b.data()[stored.start..]);
            // A fixed length takes no loop, and the next row overwrites what is too much.
            if stored.len() <= 16 && indices.len().min(values.len()) >= 16 {
                self.put(count, factor, &indices[..16], &values[..16]);
            } else {
                self.put(count, factor, &indices[..stored.len()], &values[..stored.len()]);
            }
            count += stored.len();
        }
        count
    }

    #[inline(always)]
    fn put(&mut self, at: usize, factor: f64, cols: &[u32], values: &[f64]) {
        self.cols[at..][..cols.len()].copy_from_slice(cols);
        for (term, value) in self.terms[at..][..values.len()].iter_mut().zip(values) {
            *term = factor * value;
        }
    }
}
