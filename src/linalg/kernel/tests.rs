//! Holds the tuned kernels to plain loops, on every instruction set that this processor has.
//!
//! The values are small whole numbers, so the sums are exact in any order.

use ndarray::{Array1, Array2, aview1};
use proptest::prelude::*;
use pulp::{Simd, WithSimd};

use super::Sweep;
use super::compressed::{Dots, add_weighted_rows};
use super::syrk::{PADDING, Syrk};
use crate::engine::random::Key;
use crate::linalg::{Matrix, RowBlock};

/// Row i stores about one value in `1 + i % spacing`, so rows have very different lengths.
fn whole_numbers(shape: (usize, usize), spacing: usize, seed: u64) -> Array2<f64> {
    Array2::from_shape_fn(shape, |(i, j)| {
        let key = Key::new(seed, "test").child(i as u64).child(j as u64);
        if key.below(1 + i % spacing) == 0 { key.child(0).below(9) as f64 - 4.0 } else { 0.0 }
    })
}

/// Runs `kernel` with the instruction set of this number, or with none if the processor lacks it.
fn run_with(level: usize, kernel: impl WithSimd<Output = ()>) {
    #[cfg(target_arch = "x86_64")]
    if let (1, Some(avx2)) = (level, pulp::x86::V3::try_new()) {
        return Simd::vectorize(avx2, kernel);
    }
    if level == 0 {
        pulp::Scalar::new().vectorize(kernel)
    } else {
        pulp::Arch::new().dispatch(kernel)
    }
}

proptest! {
    #![proptest_config(crate::testing::config(40))]

    #[test]
    fn a_panel_adds_its_products(height in 1..40_usize, width in 1..70_usize, seed: u64) {
        let (panel, side) = (whole_numbers((height, width), 1, seed), width.next_multiple_of(PADDING));
        for level in 0..3 {
            let (mut sums, scratch) = (vec![1.0; side * side], &mut vec![f64::NAN; 50]);
            run_with(level, Syrk { sums: &mut sums, panel: panel.view(), upcoming: &[], scratch });
            for (i, j) in (0..width).flat_map(|i| (i..width).map(move |j| (i, j))) {
                prop_assert_eq!(sums[i * side + j], 1.0 + panel.column(i).dot(&panel.column(j)));
            }
        }
    }

    #[test]
    fn sparse_rows_multiply_vectors(height in 1..200_usize, width in 1..2500_usize, seed: u64) {
        let array = whole_numbers((height, width), 170, seed);
        let [x, y] = [width, height].map(|size| whole_numbers((1, size), 1, !seed).row(0).to_vec());
        let (dots, sum) = (array.dot(&aview1(&x)), array.t().dot(&aview1(&y)));
        let sparse = Matrix::from(array).transpose().to_sparse().unwrap().transpose();
        let RowBlock::Sparse(matrix) = sparse.row_block(0..height) else { unreachable!() };

        for level in 0..3 {
            let (rows, mut sums) = (height / 3..height, vec![0.0; height - height / 3]);
            run_with(level, Dots { matrix: &matrix, rows: rows.clone(), x: &x, sums: &mut sums });
            prop_assert_eq!(&sums[..], &dots.to_vec()[rows]);
        }
        let mut by_rows = vec![0.0; width];
        add_weighted_rows(&matrix, &y, &mut by_rows);
        prop_assert_eq!(aview1(&by_rows), &sum);

        let halves = [0..height / 2, height / 2..height].map(|rows| sparse.row_block(rows));
        let (sweep, mut swept) = (Sweep::of(&halves, width), vec![0.0; width]);
        sweep.add_weighted_rows(&y, &mut swept);
        prop_assert_eq!((Array1::from(sweep.dots(&x)), Array1::from(swept)), (dots, sum));
    }
}
