//! Sums the terms of each row of a sparse product, in the order of their columns.
//!
//! A row of few terms is ordered by counting, for each, the terms left of it, which takes no branch.
//! A longer one is summed in a dense array, and a two-level bitmap gives its columns back in order.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::build::add_repeats;
use crate::cpu::{self, prefetch, set_bits, vectorized};
use crate::linalg::{Csr, VectorView};

/// Up to this many terms, comparing all pairs is faster than the bitmap.
const FEW: usize = 192;
/// Terms that are ranked side by side.
const LANES: usize = 32;
/// The columns that one word of the upper bitmap covers.
const SPAN: usize = 64 * 64;

/// Room for the columns and values of a row.
type Row<'a> = (&'a mut [u32], &'a mut [f64]);

/// The scratch space for summing one row at a time.
#[derive(Default)]
pub(super) struct Summer {
    /// All zeros between rows, as are the two bitmaps.
    sums: Vec<f64>,
    /// A bit for each column in use.
    columns: Vec<u64>,
    /// A bit for each word of `columns` in use.
    words: Vec<u64>,
}

impl Summer {
    /// Writes the columns and values of `rows` of the product. Returns where each row ends.
    pub fn write(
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
                        ..=FEW => few.sum(factors, b, (indices, values)),
                        // Scanning the bitmap of so wide a row would cost more than sorting.
                        _ if count * 4 * SPAN < b.cols() => {
                            sum_by_sorting(factors, b, (indices, values))
                        }
                        _ => self.sum(factors, b, (indices, values)),
                    };
                    ends.push(len);
                }
            },
        );
        ends
    }

    #[inline(always)]
    fn sum(&mut self, factors: VectorView<'_>, b: &Csr, (indices, values): Row<'_>) -> usize {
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

fn sum_by_sorting(factors: VectorView<'_>, b: &Csr, (indices, values): Row<'_>) -> usize {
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
    fn sum(&mut self, factors: VectorView<'_>, b: &Csr, (indices, values): Row<'_>) -> usize {
        let count = self.gather(factors, b);
        pulp::Arch::new().dispatch(Ranking { cols: &self.cols, count, ranks: &mut self.ranks });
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

/// Gives each of the first `count` of `cols` the number of them that are lower.
struct Ranking<'a> {
    cols: &'a [u32],
    count: usize,
    ranks: &'a mut [u32],
}

impl WithSimd for Ranking<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let padded = self.count.next_multiple_of(LANES);
        let own = S::as_simd_u32s(&self.cols[..padded]).0.as_chunks::<2>().0;
        let ranks = S::as_mut_simd_u32s(&mut self.ranks[..padded]).0.as_chunks_mut::<2>().0;
        for (own, ranks) in own.iter().zip(ranks) {
            let mut lower = [simd.splat_u32s(0); 2];
            for &other in &self.cols[..self.count] {
                for half in 0..2 {
                    // Columns are below 2³¹, so this is negative just where `other` is lower.
                    let difference = simd.sub_u32s(simd.splat_u32s(other), own[half]);
                    let sign = simd.wrapping_dyn_shr_u32s(difference, simd.splat_u32s(31));
                    lower[half] = simd.add_u32s(lower[half], sign);
                }
            }
            *ranks = lower;
        }
    }
}
