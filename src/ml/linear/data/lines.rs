//! The two halves of a dense pass, over lines that may be a block's rows or its columns.
//!
//! Four lines go together, so that the vector which they share is loaded a quarter as often. A pass
//! is bound by memory, so each half also fetches values that lie `ahead`, for the next tile.

use pulp::{Simd, WithSimd};

use crate::cpu::prefetch;

/// Equally long slices.
pub(super) struct Lines<F> {
    pub line: F,
    pub ahead: usize,
}

impl<'a, F: Fn(usize) -> &'a [f64]> Lines<F> {
    /// `sums[i] += line(i) · vector`
    pub fn dot_each(&self, vector: &[f64], sums: &mut [f64]) {
        pulp::Arch::new().dispatch(DotEach(self, vector, sums));
    }

    /// `sum += Σ factors[i] · line(i)`
    pub fn combine(&self, factors: &[f64], sum: &mut [f64]) {
        pulp::Arch::new().dispatch(Combine(self, factors, sum));
    }

    /// The lines from `first`, as vectors and a tail. The `last` one stands in for any beyond it.
    #[inline(always)]
    fn four<S: Simd>(&self, first: usize, last: usize, len: usize) -> [Split<'a, S>; 4] {
        [
            Split::new(&(self.line)(first)[..len]),
            Split::new(&(self.line)(last.min(first + 1))[..len]),
            Split::new(&(self.line)(last.min(first + 2))[..len]),
            Split::new(&(self.line)(last.min(first + 3))[..len]),
        ]
    }
}

struct Split<'a, S: Simd> {
    all: &'a [f64],
    vectors: &'a [S::f64s],
    tail: &'a [f64],
}

impl<'a, S: Simd> Split<'a, S> {
    #[inline(always)]
    fn new(all: &'a [f64]) -> Self {
        let (vectors, tail) = S::as_simd_f64s(all);
        Self { all, vectors, tail }
    }
}

struct DotEach<'s, F>(&'s Lines<F>, &'s [f64], &'s mut [f64]);

impl<'a, F: Fn(usize) -> &'a [f64]> WithSimd for DotEach<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(lines, vector, sums) = self;
        let (shared, last) = (Split::<S>::new(vector), sums.len().saturating_sub(1));
        for (group, sums) in sums.chunks_mut(4).enumerate() {
            let four = lines.four::<S>(4 * group, last, vector.len());
            let mut partial = [simd.splat_f64s(0.0); 4];
            for (at, &values) in shared.vectors.iter().enumerate() {
                for (partial, line) in partial.iter_mut().zip(&four) {
                    *partial = simd.mul_add_e_f64s(line.vectors[at], values, *partial);
                }
                prefetch(four[0].all, lines.ahead + at * S::F64_LANES);
                prefetch(four[1].all, lines.ahead + at * S::F64_LANES);
            }
            prefetch(four[0].tail, lines.ahead);
            prefetch(four[1].tail, lines.ahead);
            for ((sum, partial), line) in sums.iter_mut().zip(partial).zip(&four) {
                let tail =
                    line.tail.iter().zip(shared.tail).fold(*sum, |sum, (a, b)| a.mul_add(*b, sum));
                *sum = tail + simd.reduce_sum_f64s(partial);
            }
        }
    }
}

struct Combine<'s, F>(&'s Lines<F>, &'s [f64], &'s mut [f64]);

impl<'a, F: Fn(usize) -> &'a [f64]> WithSimd for Combine<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(lines, factors, sum) = self;
        let (len, last) = (sum.len(), factors.len().saturating_sub(1));
        let (sums, sums_tail) = S::as_mut_simd_f64s(sum);
        for (group, given) in factors.chunks(4).enumerate() {
            let four = lines.four::<S>(4 * group, last, len);
            let mut factors = [simd.splat_f64s(0.0); 4];
            for (factor, &given) in factors.iter_mut().zip(given) {
                *factor = simd.splat_f64s(given);
            }
            for (at, sum) in sums.iter_mut().enumerate() {
                let mut total = *sum;
                for (&factor, line) in factors.iter().zip(&four) {
                    total = simd.mul_add_e_f64s(factor, line.vectors[at], total);
                }
                *sum = total;
                prefetch(four[2].all, lines.ahead + at * S::F64_LANES);
                prefetch(four[3].all, lines.ahead + at * S::F64_LANES);
            }
            prefetch(four[2].tail, lines.ahead);
            prefetch(four[3].tail, lines.ahead);
            // Fused as the vectors are, so that a value's place does not change its bits.
            for (factor, line) in given.iter().zip(&four) {
                for (sum, value) in sums_tail.iter_mut().zip(line.tail) {
                    *sum = factor.mul_add(*value, *sum);
                }
            }
        }
    }
}
