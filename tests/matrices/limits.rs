//! Shapes that do not match, results too large to hold, vast empty spaces, and values that are
//! not finite.

use firesteel::prelude::*;
use ndarray::{Array2, array};

use crate::plain::{self, Dense, Values, assert_close, assert_same};
use crate::samples::{context, integers, layouts, local_forms, nonzeros, reals};
use crate::support::assert_error;

fn one_entry(rows: u64, cols: u64) -> CoordinateMatrix {
    CoordinateMatrix::new(&context().parallelize([MatrixEntry::new(rows - 1, cols - 1, 1.0)]))
}

#[test]
fn a_mismatch_names_the_operation_and_both_shapes() {
    let (a, b) = (Matrix::ones(2, 3).unwrap(), Matrix::speye(4).unwrap());
    let of = |operation| format!("cannot {operation} matrices of shapes 2 × 3 and 4 × 4");
    assert_error(a.multiply(&b), &of("multiply"));
    assert_error(a.checked_add(&b), &of("add"));
    assert_error(a.checked_sub(&b), &of("subtract"));
    assert_error(Matrix::horzcat(&[a.clone(), b.clone()]), &of("horzcat"));
    assert_error(Matrix::vertcat(&[a.clone(), b.clone()]), &of("vertcat"));

    let rows = RowMatrix::from_array(context(), a.clone());
    let (blocks, other) = (rows.to_block_matrix(), BlockMatrix::from_array(context(), b.clone()));
    assert_error(rows.multiply(&b), &of("multiply"));
    assert_error(blocks.multiply(&other), &of("multiply"));
    assert_error(blocks.add(&other), &of("add"));
    assert_error(blocks.subtract(&other), &of("subtract"));
    let pca = other.to_row_matrix().pca(4).unwrap();
    assert_error(pca.transform(&rows), "2 × 3 and 4 × 4");

    let (x, entries) = (Vector::zeros(5), rows.to_coordinate_matrix());
    let products =
        [rows.multiply_vector(&x), blocks.multiply_vector(&x), entries.multiply_vector(&x)];
    for product in products.into_iter().chain([a.multiply_vector(&x)]) {
        assert_error(product, "cannot multiply a 2 × 3 matrix by a vector of size 5");
    }
    for product in [
        rows.transpose_multiply_vector(&x),
        blocks.transpose_multiply_vector(&x),
        entries.transpose_multiply_vector(&x),
    ] {
        assert_error(product, "the transpose of a 2 × 3 matrix by a vector of size 5");
    }
}

#[test]
fn a_bad_setting_is_named() {
    let rows = RowMatrix::from_array(context(), Array2::eye(3));
    assert_error(rows.svd(0), "k must be between 1 and the number of columns of this 3 × 3 matrix");
    assert_error(rows.pca(4), "k must be between 1");
    assert_error(rows.svd_with(1, f64::NAN), "rcond must be");
    assert_error(rows.approx_quantiles(&[1.5], 0.0), "probabilities must be");
    assert_error(rows.sampled_column_similarities(-1.0, 0), "threshold must be");
    assert_error(rows.to_block_matrix_with(0, 1).num_row_blocks(), "rows_per_block must be");
    assert_error(rows.to_block_matrix_with(1, usize::MAX).to_array(), "cols_per_block must be");
}

#[test]
fn a_result_too_large_to_hold_is_refused() {
    assert_error(Matrix::zeros(1 << 32, 1 << 33), "a dense 4294967296 × 8589934592 matrix needs");
    assert_error(Matrix::rand(usize::MAX, 2, 0), "of memory");
    assert_error(Matrix::eye(300_000_000), "a dense 300000000 × 300000000 matrix needs");
    assert_error(Matrix::speye(1 << 31), "the limit is 2147483647");
    assert_error(Matrix::sprand(1 << 30, 1 << 20, 0.5, 0), "of memory");
    let column = Matrix::ones(1 << 20, 1).unwrap();
    assert_error(column.multiply(&column.transpose()), "of memory");

    let wide = one_entry(5, 1_000_000).to_row_matrix();
    assert_error(wide.gramian(), "the Gramian of a 5 × 1000000 matrix needs");
    assert_error(wide.covariance(), "of memory");
    assert_error(wide.correlation(Correlation::Spearman), "of memory");
    assert_error(wide.tall_skinny_qr(), "of memory");
    assert_error(wide.pca(900_000), "of memory");

    let (vast, tall) = (one_entry(1 << 32, 1 << 32), one_entry(1 << 50, 1));
    assert_error(vast.to_array(), "a dense 4294967296 × 4294967296 matrix needs");
    assert_error(vast.to_block_matrix().to_array(), "of memory");
    assert_error(vast.to_matrix(), "the limit is 2147483647");
    assert_error(vast.to_row_matrix().shape(), "cannot have 4294967296 columns");
    let x = Vector::dense([1.0]);
    assert_error(tall.multiply_vector(&x), "of memory");
    assert_error(tall.to_row_matrix().multiply_vector(&x), "of memory");
    assert_error(tall.to_block_matrix().multiply_vector(&x), "of memory");
    let empty = CoordinateMatrix::with_shape(&context().parallelize([]), 1 << 60, 0);
    assert_error(empty.to_array(), "a dense 1152921504606846976 × 0 matrix");
}

#[test]
fn missing_rows_take_neither_time_nor_memory() {
    const FAR: u64 = 1 << 40;
    let a = reals(50, 3, 1.0, 1);
    let entries =
        nonzeros(&a).map(|(i, j, value)| MatrixEntry::new(i as u64 * FAR, j as u64, value));
    let entries = context().parallelize(entries);
    let rows = CoordinateMatrix::new(&entries).to_row_matrix();
    let (gramian, count) = (a.tr_mul(&a), (49 * FAR + 1) as f64);
    assert_close(rows.covariance(), &gramian / count, 1e-9);
    assert_close(
        rows.column_stats().unwrap().variance * count,
        gramian.diagonal().as_slice().to_vec(),
        1e-9,
    );
    assert_same(rows.approx_quantiles(&[0.5], 0.0), array![[0.0, 0.0, 0.0]]);
    assert_close(rows.pca(3).unwrap().singular_values(), plain::singular_values(&a), 1e-9);
    assert_close(rows.svd(3).unwrap().u().unwrap().gramian(), Dense::identity(3, 3), 1e-12);
    assert_close(rows.tall_skinny_qr().unwrap().q.gramian(), Dense::identity(3, 3), 1e-12);
    // Among so many zeros, only the signs of the ranks matter.
    let signs = plain::cosines(&a.map(f64::signum));
    let spearman = rows.correlation(Correlation::Spearman).values();
    assert_close(spearman, &signs + signs.transpose() + Dense::identity(3, 3), 1e-9);
    let wide = CoordinateMatrix::with_shape(&entries, 50 * FAR, 5000).to_row_matrix();
    let cosines = wide.column_similarities().unwrap().entries().unwrap();
    assert_close(CoordinateMatrix::with_shape(&cosines, 3, 3), plain::cosines(&a), 1e-14);
}

#[test]
fn a_product_of_vast_and_nearly_empty_matrices_follows_their_entries() {
    const FAR: u64 = 33_333_331;
    let a = integers(60, 60, 0.3, 1);
    let spread = |a: &Dense| {
        let entry = |(i, j, value)| MatrixEntry::new(i as u64 * FAR, j as u64 * FAR, value);
        let entries = context().parallelize(nonzeros(a).map(entry));
        CoordinateMatrix::with_shape(&entries, 60 * FAR, 60 * FAR).to_block_matrix()
    };
    let gather = |blocks: firesteel::Result<BlockMatrix>| {
        let entries = blocks.unwrap().to_coordinate_matrix().entries().unwrap();
        let near =
            entries.map(|entry| MatrixEntry::new(entry.row / FAR, entry.col / FAR, entry.value));
        CoordinateMatrix::with_shape(&near, 60, 60)
    };
    let blocks = spread(&a);
    assert_same(gather(blocks.multiply(&blocks)), &a * &a);
    assert_same(gather(blocks.transpose().multiply(&blocks)), a.tr_mul(&a));
    assert_same(gather(blocks.add(&blocks.transpose())), &a + a.transpose());
}

#[test]
fn a_wide_product_of_narrow_rows_comes_a_strip_at_a_time() {
    let column = RowMatrix::from_array(context(), Array2::ones((30_000, 1)));
    let product = column.multiply(&Matrix::ones(1, 1_000_000).unwrap()).unwrap();
    let first = product.to_coordinate_matrix().entries().unwrap().first().unwrap();
    assert_eq!(first, Some(MatrixEntry::new(0, 0, 1.0)));
}

#[test]
fn decompositions_name_a_value_that_is_not_finite() {
    for (bad, width) in
        [(f64::NAN, 3), (f64::INFINITY, 3), (f64::NAN, 1200), (f64::NEG_INFINITY, 1200)]
    {
        let mut a = reals(5, width, 0.5, 1);
        a[(3, 1)] = bad;
        let message =
            format!("needs finite values, but row 3, column 1 (counting from 0) is {bad}");
        for rows in layouts().step_by(4).map(|layout| layout.rows(&a)) {
            assert_error(rows.svd(2), &message);
            assert_error(rows.pca(2), &message);
            assert_error(rows.tall_skinny_qr(), &message);
            assert_error(rows.r_factor(), &message);
            assert_error(rows.column_similarities(), &message);
        }
    }
    let largest = RowMatrix::from_array(context(), Array2::from_elem((9, 2), f64::MAX));
    assert_error(largest.svd(1), "too large");
    assert_error(largest.tall_skinny_qr(), "too large");
    assert_error(largest.r_factor(), "too large");
}

#[test]
fn a_value_that_is_not_finite_spoils_only_its_own_column() {
    let clean = reals(6, 3, 1.0, 1);
    for bad in [f64::NAN, f64::INFINITY] {
        let mut a = clean.clone();
        a[(0, 2)] = bad;
        let corner = |square: Dense| square.view((0, 0), (2, 2)).into_owned();
        for rows in layouts().map(|layout| layout.rows(&a)) {
            let (stats, covariance) = (rows.column_stats().unwrap(), rows.covariance().values());
            assert_same(vec![stats.mean[2], stats.norm_l2[2]], vec![bad, bad]);
            assert!(stats.variance[2].is_nan() && covariance[(0, 2)].is_nan());
            assert_close(corner(covariance), corner(plain::covariance(&clean)), 1e-14);
            let spearman = rows.correlation(Correlation::Spearman).values();
            assert_eq!(spearman[(0, 2)].is_nan(), bad.is_nan());
            assert!(rows.correlation(Correlation::Pearson).unwrap()[[0, 2]].is_nan());
            assert!(rows.approx_quantiles(&[0.5], 0.0).unwrap()[[0, 2]].is_finite());
            assert_same(rows.to_block_matrix_with(2, 2).to_coordinate_matrix(), &a);
        }
        local_forms(&a)
            .iter()
            .for_each(|local| assert_same(local.to_string().parse::<Matrix>(), &a));
    }
}
