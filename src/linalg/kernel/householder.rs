//! Householder QR of a dense block, in the compact WY form of Schreiber and Van Loan (1989).
//!
//! faer's own QR skips a column once what is left of it is below 16·m·ε of its norm, which loses
//! singular values under about 1e-11. This one keeps every column, and uses faer for the products.

use faer::ColMut;
use faer::linalg::householder::make_householder_in_place;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, s};

use super::dense::{axpy, dot, gemm, product};
use super::{as_faer, as_faer_mut};

/// The orthogonal factor of a block, as a product of reflections.
pub(crate) struct Householder {
    /// Column-major. Column j is reflection j's vector: zeros, a one in row j, and the rest.
    vectors: Array2<f64>,
    /// The T of each group of reflections, which together are I − V·T·Vᵀ.
    groups: Vec<Array2<f64>>,
}

impl Householder {
    /// Factors the rows of `parts`, stacked. R has no more rows than they have, or than columns.
    pub fn factor(parts: &[ArrayView2<'_, f64>]) -> (Self, Array2<f64>) {
        let mut a = stack(parts);
        let (height, width) = a.dim();
        let rank = height.min(width);
        let group_size = if width < 256 { 16 } else { 32 };
        let (mut r, mut groups) = (Array2::zeros((rank, width)), Vec::new());
        for first in (0..rank).step_by(group_size) {
            let end = rank.min(first + group_size);
            let group = factor_group(&mut a, first, end, &mut r);
            let (vectors, rest) = a.slice_mut(s![first.., first..]).split_at(Axis(1), end - first);
            reflect(vectors.view(), group.t(), rest);
            r.slice_mut(s![first..end, end..]).assign(&a.slice(s![first..end, end..]));
            groups.push(group);
        }
        (Self { vectors: a, groups }, r)
    }

    /// Q · `small`, where Q is thin, so `small` has as many rows as R.
    pub fn times(&self, small: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut result = Array2::zeros((self.vectors.nrows(), small.ncols()));
        let mut end = small.nrows();
        result.slice_mut(s![..end, ..]).assign(&small);
        for group in self.groups.iter().rev() {
            let first = end - group.nrows();
            let vectors = self.vectors.slice(s![first.., first..end]);
            reflect(vectors, group.view(), result.slice_mut(s![first.., ..]));
            end = first;
        }
        result
    }
}

fn stack(parts: &[ArrayView2<'_, f64>]) -> Array2<f64> {
    let height = parts.iter().map(|part| part.nrows()).sum();
    let mut stacked = Array2::zeros((height, parts[0].ncols()).f());
    let mut rest = as_faer_mut(stacked.view_mut());
    for part in parts {
        let mut place;
        (place, rest) = rest.split_at_row_mut(part.nrows());
        place.copy_from(as_faer(part.view()));
    }
    stacked
}

/// Replaces columns `first..end` with their reflections, moves their part of R to `r`, and returns
/// the group's T.
fn factor_group(a: &mut Array2<f64>, first: usize, end: usize, r: &mut Array2<f64>) -> Array2<f64> {
    let height = a.nrows();
    let values = a.as_slice_memory_order_mut().expect("the stack is contiguous");
    let mut columns = Vec::from_iter(values.chunks_exact_mut(height).take(end).skip(first));
    let mut t = Array2::zeros((end - first, end - first));
    for (k, j) in (first..end).enumerate() {
        let (earlier, [vector, later @ ..]) = columns.split_at_mut(k) else { unreachable!() };
        let (head, tail) = vector.split_at_mut(j + 1);
        let tau = make_householder_in_place(&mut head[j], ColMut::from_slice_mut(tail)).tau.recip();
        (first..=j).for_each(|i| r[[i, j]] = std::mem::take(&mut vector[i]));
        vector[j] = 1.0;

        let vector = &vector[j..];
        for column in later {
            axpy(-tau * dot(vector, &column[j..]), vector, &mut column[j..]);
        }
        for (i, other) in earlier.iter().enumerate() {
            let overlap = -tau * dot(&other[j..], vector);
            (0..=i).for_each(|row| t[[row, k]] += t[[row, i]] * overlap);
        }
        t[[k, k]] = tau;
    }
    t
}

/// `target −= V · t · Vᵀ · target`
fn reflect(vectors: ArrayView2<'_, f64>, t: ArrayView2<'_, f64>, target: ArrayViewMut2<'_, f64>) {
    let mut overlaps = Array2::zeros((vectors.ncols(), target.ncols()).f());
    gemm(1.0, vectors.t(), target.view(), overlaps.view_mut());
    gemm(-1.0, vectors, product(t, overlaps.view()).view(), target);
}
