//! Loops over dense values.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};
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

/// `a · b`, row-major.
pub(crate) fn product(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> Array2<f64> {
    let mut product = Array2::zeros((a.nrows(), b.ncols()));
    gemm(1.0, a, b, product.view_mut());
    product
}
