//! Products of local matrices and vectors, for every mix of dense, sparse and transposed.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, aview_mut1, aview1};

use super::sparse_product::sparse_product;
use super::{Matrix, Storage};
use crate::Result;
use crate::cpu::vectorized;
use crate::linalg::kernel::compressed;
use crate::linalg::kernel::dense::{axpy_inline, gemm, row_major};
use crate::linalg::shape::{check_vector, mismatch, zero_vector, zeros};
use crate::linalg::workers::{Workers, cut_by_cost, cut_slice};
use crate::linalg::{Csr, Vector, VectorView};

/// A dense product is halved while it has more multiplications than this (a tenth of a millisecond)…
const DENSE_GRAIN: usize = 1 << 23;
/// …and a side longer than this, since each piece packs its operands anew.
const DENSE_SIDE: usize = 512;
/// How many values one piece reads, where reading is what takes the time.
const STREAM_GRAIN: usize = 1 << 17;

impl Matrix {
    /// The matrix product. It is sparse if both sides are.
    pub fn multiply(&self, other: &Self) -> Result<Self> {
        if self.num_cols() != other.num_rows() {
            return Err(mismatch("multiply", self.shape(), other.shape()));
        }
        self.times(other, Workers::Ambient)
    }

    /// The product with a column vector, which is dense.
    pub fn multiply_vector(&self, x: &Vector) -> Result<Vector> {
        check_vector(self.wide_shape(), false, x.size())?;
        let mut product = zero_vector(self.num_rows() as u64)?;
        self.add_times_vector(x.view(), &mut product, Workers::Ambient);
        Ok(product.into())
    }

    /// [`multiply`](Self::multiply), for shapes that are known to fit.
    pub(in crate::linalg) fn times(&self, other: &Self, workers: Workers<'_>) -> Result<Self> {
        let (rows, cols) = (self.num_rows() as u64, other.num_cols() as u64);
        match (&self.0, &other.0) {
            // Turning both round spares a change of storage.
            (
                Storage::Sparse { transposed: true, .. },
                Storage::Sparse { transposed: true, .. },
            )
            | (Storage::Dense(_), Storage::Sparse { .. }) => {
                Ok(other.transpose().times(&self.transpose(), workers)?.transpose())
            }
            (Storage::Sparse { .. }, Storage::Sparse { .. }) => {
                if self.is_nearly_dense() && other.is_nearly_dense() {
                    let product = self.to_dense()?.times(&other.to_dense()?, workers)?;
                    return Ok(product.transpose().to_sparse()?.transpose());
                }
                let (a, b) = (self.by_rows()?, other.by_rows()?);
                let [a, b] = [&a, &b].map(|side| side.compressed_rows().expect("it is sparse"));
                sparse_product(&a, &b, workers).map(Self::of_rows)
            }
            (_, Storage::Dense(b)) => {
                let mut product = zeros(rows, cols)?;
                self.add_times_dense(b.view(), &mut product, workers);
                Ok(product.into())
            }
        }
    }

    /// Whether dense arithmetic would be faster, and give the same, which zero times infinity does not.
    fn is_nearly_dense(&self) -> bool {
        self.num_actives() > self.num_rows() * self.num_cols() / 4
            && self.actives().all(|entry| entry.2.is_finite())
    }

    /// `self += a · b`, in place where the storage allows.
    pub(in crate::linalg) fn add_product(
        &mut self,
        a: &Self,
        b: &Self,
        workers: Workers<'_>,
    ) -> Result<()> {
        match (&mut self.0, b.as_array()) {
            (Storage::Dense(sum), Some(b)) if sum.is_standard_layout() => {
                let mut owned = std::mem::take(sum).into_owned();
                a.add_times_dense(b, &mut owned, workers);
                *sum = owned.into_shared();
                Ok(())
            }
            _ => self.axpy(1.0, &a.times(b, workers)?),
        }
    }

    /// `sum += self · b`, where `sum` is row-major.
    fn add_times_dense(&self, b: ArrayView2<'_, f64>, sum: &mut Array2<f64>, workers: Workers<'_>) {
        match (self.as_array(), self.compressed_rows()) {
            (Some(a), _) => add_dense(a, b, sum.view_mut(), workers),
            (_, rows) if !sum.is_empty() => {
                let (a, b) = (rows.expect("it is sparse"), row_major(b));
                let (values, sum) =
                    (b.as_slice().expect("row-major"), sum.as_slice_mut().expect("row-major"));
                add_sparse_rows(&a, values, b.ncols(), sum, workers);
            }
            _ => {}
        }
    }

    /// `sum += self · x`
    pub(in crate::linalg) fn add_times_vector(
        &self,
        x: VectorView<'_>,
        sum: &mut [f64],
        workers: Workers<'_>,
    ) {
        match (&self.0, x) {
            (Storage::Sparse { lines, transposed: true }, VectorView::Dense(x)) => {
                compressed::add_weighted_rows(lines, x, sum);
            }
            (Storage::Sparse { lines, transposed: true }, sparse) => sparse
                .actives()
                .for_each(|(j, factor)| VectorView::of_row(lines, j).add_scaled_to(factor, sum)),
            (Storage::Dense(array), sparse @ VectorView::Sparse { .. }) => sparse
                .actives()
                .for_each(|(j, factor)| aview_mut1(sum).scaled_add(factor, &array.column(j))),
            (Storage::Dense(array), VectorView::Dense(x)) => {
                let (x, sum) =
                    (aview1(x).insert_axis(Axis(1)), aview_mut1(sum).insert_axis(Axis(1)));
                add_dense(array.view(), x, sum, workers);
            }
            (Storage::Sparse { lines, .. }, _) => {
                add_sparse_rows(lines, &x.to_dense(lines.cols()), 1, sum, workers);
            }
        }
    }
}

fn add_dense<'a>(
    a: ArrayView2<'a, f64>,
    b: ArrayView2<'_, f64>,
    sum: ArrayViewMut2<'a, f64>,
    workers: Workers<'_>,
) {
    let (mut pending, mut pieces) = (vec![(a, b, sum)], Vec::new());
    while let Some((a, b, sum)) = pending.pop() {
        let (rows, cols) = sum.dim();
        // A thin product is as slow as reading its larger operand, which 32 multiplications are.
        let work = rows.max(cols).saturating_mul(rows.min(cols).max(32)).saturating_mul(a.ncols());
        if work <= DENSE_GRAIN || rows.max(cols) <= DENSE_SIDE {
            pieces.push((a, b, sum));
        } else if rows >= cols {
            let half = (rows / 2).next_multiple_of(32);
            let ((a0, a1), (sum0, sum1)) = (a.split_at(Axis(0), half), sum.split_at(Axis(0), half));
            pending.extend([(a1, b, sum1), (a0, b, sum0)]);
        } else {
            let half = (cols / 2).next_multiple_of(32);
            let ((b0, b1), (sum0, sum1)) = (b.split_at(Axis(1), half), sum.split_at(Axis(1), half));
            pending.extend([(a, b1, sum1), (a, b0, sum0)]);
        }
    }
    workers.map(pieces, |(a, b, sum)| gemm(1.0, a, b, sum));
}

/// `sum += a · b`, where both of those are row-major, with `width` columns.
fn add_sparse_rows(a: &Csr, b: &[f64], width: usize, sum: &mut [f64], workers: Workers<'_>) {
    let starts = a.indptr();
    let cost_before = |row| (starts.index(row) + row) * width.div_ceil(8);
    let ranges = cut_by_cost(a.rows(), STREAM_GRAIN, cost_before);
    let sums = cut_slice(sum, ranges.iter().map(|rows| rows.len() * width));
    workers.map(ranges.iter().cloned().zip(sums), |(rows, sums)| {
        if width == 1 {
            return compressed::add_dots(a, rows, b, sums);
        }
        let rows = rows.map(|row| VectorView::of_row(a, row));
        vectorized(
            #[inline(always)]
            || {
                for (row, sum) in rows.zip(sums.chunks_exact_mut(width)) {
                    for (k, factor) in row.actives() {
                        axpy_inline(factor, &b[k * width..][..width], sum);
                    }
                }
            },
        );
    });
}
