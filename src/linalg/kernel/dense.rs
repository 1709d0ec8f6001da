//! Loops over dense values.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, CowArray, Ix2, aview_mut1, aview1};
use pulp::{Simd, WithSimd};

use super::{as_faer, as_faer_mut};
use crate::cpu::vectorized;

/// The sum of the products of two equally long slices.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);

    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
            // Each addition waits for the last on its sum, so four sums run four times as fast.
            let mut sums = [simd.splat_f64s(0.0); 4];
            sums[0] = simd.mul_f64s(simd.partial_load_f64s(a_tail), simd.partial_load_f64s(b_tail));
            for (a, b) in a_fours.iter().zip(b_fours) {
                for lane in 0..4 {
                    sums[lane] = simd.mul_add_e_f64s(a[lane], b[lane], sums[lane]);
                }
            }
            for (&a, &b) in a_rest.iter().zip(b_rest) {
                sums[1] = simd.mul_add_e_f64s(a, b, sums[1]);
            }
            let halves = [simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3])];
            simd.reduce_sum_f64s(simd.add_f64s(halves[0], halves[1]))
        }
    }

    pulp::Arch::new().dispatch(Dot(a, b))
}

/// `sum += factor · x`
#[inline]
pub(crate) fn axpy(factor: f64, x: &[f64], sum: &mut [f64]) {
    vectorized(
        #[inline(always)]
        || axpy_inline(factor, x, sum),
    );
}

/// [`axpy`], for loops that are already [`vectorized`].
#[inline(always)]
pub(crate) fn axpy_inline(factor: f64, x: &[f64], sum: &mut [f64]) {
    for (sum, x) in sum.iter_mut().zip(x) {
        *sum += factor * x;
    }
}

/// `sum += factor · a · b`
pub(crate) fn gemm(
    factor: f64,
    a: ArrayView2<'_, f64>,
    b: ArrayView2<'_, f64>,
    sum: ArrayViewMut2<'_, f64>,
) {
    matmul(as_faer_mut(sum), Accum::Add, as_faer(a), as_faer(b), factor, Par::Seq);
}

/// `sum += a · x`
pub(crate) fn gemv(a: ArrayView2<'_, f64>, x: &[f64], sum: &mut [f64]) {
    gemm(1.0, a, aview1(x).insert_axis(Axis(1)), aview_mut1(sum).insert_axis(Axis(1)));
}

/// `a · b`, row-major.
pub(crate) fn product(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut product = Array2::zeros((a.nrows(), b.ncols()));
    gemm(1.0, a, b, product.view_mut());
    product
}

/// The sum of two equally long vectors, in the storage of the first.
pub(crate) fn sum_of(mut sum: Vec<f64>, other: Vec<f64>) -> Vec<f64> {
    axpy(1.0, &other, &mut sum);
    sum
}

/// Copies between any two layouts, in tiles that fit the cache if one is the other's transpose.
pub(crate) fn copy(from: ArrayView2<'_, f64>, mut to: ArrayViewMut2<'_, f64>) {
    const TILE: usize = 64;
    let runs_along_rows = |strides: &[isize]| strides[1].abs() <= strides[0].abs();
    if runs_along_rows(from.strides()) == runs_along_rows(to.strides()) {
        return to.assign(&from);
    }
    let bands = from.axis_chunks_iter(Axis(0), TILE).zip(to.axis_chunks_iter_mut(Axis(0), TILE));
    for (from, mut to) in bands {
        let tiles =
            from.axis_chunks_iter(Axis(1), TILE).zip(to.axis_chunks_iter_mut(Axis(1), TILE));
        tiles.for_each(|(from, to)| as_faer_mut(to).copy_from(as_faer(from)));
    }
}

/// The same values, row-major and contiguous. They are copied only if they are not that already.
pub(crate) fn row_major(array: ArrayView2<'_, f64>) -> CowArray<'_, f64, Ix2> {
    if array.is_standard_layout() {
        return array.into();
    }
    let mut rows = Array2::zeros(array.dim());
    copy(array, rows.view_mut());
    rows.into()
}
