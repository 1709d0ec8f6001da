//! Small inputs on which other libraries have failed, in every layout.

use firesteel::prelude::*;
use ndarray::array;

use crate::plain::{Dense, assert_close, assert_digits, assert_orthonormal, assert_same};
use crate::samples::{by_rows, context, layouts};
use crate::support::assert_error;

/// The same matrix by way of each type, in each layout.
fn every_way(a: &Dense) -> impl Iterator<Item = RowMatrix> {
    layouts().flat_map(|layout| layout.all_rows(a, (2, 2)))
}

fn entries(list: &[(u64, u64, f64)]) -> Vec<MatrixEntry> {
    list.iter().map(|&(i, j, value)| MatrixEntry::new(i, j, value)).collect()
}

#[track_caller]
fn assert_conversions(matrix: &CoordinateMatrix, expected: &Dense) {
    let (rows, blocks) = (matrix.to_indexed_row_matrix(), matrix.to_block_matrix_with(2, 2));
    assert_same(matrix, expected);
    assert_same(matrix.to_matrix(), expected);
    assert_same(matrix.transpose(), expected.transpose());
    assert_same(matrix.to_row_matrix(), expected);
    assert_same(rows.to_coordinate_matrix(), expected);
    assert_same(rows.to_block_matrix(), expected);
    assert_same(blocks.transpose(), expected.transpose());
    assert_same(blocks.to_coordinate_matrix(), expected);
    assert_same(blocks.to_indexed_row_matrix(), expected);
}

#[test]
fn a_large_mean_does_not_cancel_the_variance() {
    let a = by_rows(&[[4.0, 1.0], [7.0, 2.0], [13.0, 4.0], [16.0, 3.0]]).add_scalar(1e9);
    for rows in every_way(&a) {
        assert_close(rows.covariance(), array![[30.0, 6.0], [6.0, 5.0 / 3.0]], 1e-14);
        assert_digits(&rows.column_stats().unwrap().variance, &[30.0, 5.0 / 3.0], 1e-14);
        let expected = array![[1.0, 0.848528137], [0.848528137, 1.0]];
        assert_close(rows.correlation(Correlation::Pearson), expected, 1e-9);
    }
}

#[test]
fn a_constant_column_has_no_variance_and_no_correlation() {
    for rows in every_way(&by_rows(&[[0.1, 1.0], [0.1, 2.0], [0.1, 3.0]])) {
        assert_eq!(rows.column_stats().unwrap().variance[0], 0.0);
        assert_same(rows.covariance(), array![[0.0, 0.0], [0.0, 1.0]]);
        for method in [Correlation::Pearson, Correlation::Spearman] {
            assert_same(rows.correlation(method), array![[1.0, f64::NAN], [f64::NAN, 1.0]]);
        }
    }
}

#[test]
fn a_value_that_the_gramian_loses_is_found_even_with_empty_partitions() {
    for rows in every_way(&by_rows(&[[1.0, 1.0], [1e-9, 0.0], [0.0, 1e-9]])) {
        let root = std::f64::consts::SQRT_2;
        assert_digits(rows.svd(2).unwrap().singular_values(), &[root, 1e-9], 1e-6);
        let r = rows.tall_skinny_qr().unwrap().r;
        assert_digits(&r.flatten().to_owned(), &[1.0, 1.0, 0.0, root * 1e-9], 1e-6);
    }
}

#[test]
fn q_is_orthonormal_when_the_columns_are_nearly_parallel() {
    let (near, scales) = (1.0 + 1e-12, [0.3, 0.7, 1.1]);
    let a = by_rows(&[[1.0; 3], [1.0, near, 1.0], [1.0, 1.0, near], [1.0; 3]]);
    for rows in every_way(&a.map_with_location(|_, j, value| value * scales[j])) {
        assert_orthonormal(rows.tall_skinny_qr().unwrap().q, 1e-14);
    }
}

#[test]
fn squares_neither_overflow_nor_vanish() {
    let a = by_rows(&[[3.0, 4.0], [4.0, -3.0], [0.0, 0.0]]);
    for scale in [1e200, 1e-200] {
        for rows in every_way(&(&a * scale)) {
            let lengths = [5.0 * scale; 2];
            assert_digits(&rows.column_stats().unwrap().norm_l2, &lengths, 1e-14);
            assert_digits(rows.svd(2).unwrap().singular_values(), &lengths, 1e-14);
            assert_digits(&rows.r_factor().unwrap().into_diag(), &lengths, 1e-14);
            assert_digits(&rows.pca(1).unwrap().explained_variance_ratio(), &[0.75], 1e-14);
            assert_close(
                rows.correlation(Correlation::Pearson),
                crate::plain::correlation(&a),
                1e-14,
            );
        }
    }
}

#[test]
fn duplicate_entries_add_through_every_conversion() {
    for layout in layouts() {
        let entries = layout.spread(entries(&[(0, 0, 1.0), (0, 0, 2.0), (2, 1, 5.0)]));
        let expected = by_rows(&[[3.0, 0.0], [0.0, 0.0], [0.0, 5.0]]);
        assert_conversions(&CoordinateMatrix::new(&entries), &expected);
    }
}

#[test]
fn missing_rows_are_zeros() {
    let a = by_rows(&[[3.0, 0.0], [0.0, 0.0], [0.0, 6.0]]);
    for rows in every_way(&a) {
        let listed = rows.rows().unwrap().map(|row| row.to_vec()).collect().unwrap();
        assert_eq!(listed, [[3.0, 0.0], [0.0, 0.0], [0.0, 6.0]]);
        assert_close(rows.column_stats().unwrap().mean, array![1.0, 2.0], 1e-15);
        assert_close(rows.covariance(), array![[3.0, -3.0], [-3.0, 12.0]], 1e-15);
    }
}

#[test]
fn empty_edges_do_not_shrink_a_declared_shape() {
    for layout in layouts() {
        for (list, rows, cols) in [(&[(0, 0, 1.0)][..], 4, 5), (&[], 3, 3)] {
            let matrix = CoordinateMatrix::with_shape(&layout.spread(entries(list)), rows, cols);
            let mut expected = Dense::zeros(rows as usize, cols as usize);
            expected[(0, 0)] = list.len() as f64;
            assert_conversions(&matrix, &expected);
            let local = matrix.to_matrix().unwrap().to_sparse().unwrap();
            assert_eq!(local.as_sprs().unwrap().indptr().len() as u64, cols + 1);
        }
    }
}

#[test]
fn ragged_rows_are_an_error() {
    let message = "row 2 (counting from 0) has 3 values, but row 0 has 2";
    for layout in layouts() {
        let rows = [vec![1.0, 2.0], vec![3.0, 4.0], vec![5.0, 6.0, 7.0]].into_iter().enumerate();
        let rows = layout.spread(rows.map(|(i, row)| layout.vector(i, row)));
        assert_error(RowMatrix::new(&rows).gramian(), message);
        assert_error(RowMatrix::new(&rows).to_block_matrix().to_array(), message);
        let indexed = rows.zip_with_index().map(|(row, index)| IndexedRow::new(index, row));
        assert_error(IndexedRowMatrix::new(&indexed).shape(), message);
        assert_error(RowMatrix::with_shape(&rows, 3, 3).shape(), "is declared to have 3");
    }
}

#[test]
fn a_matrix_without_rows_has_no_statistics() {
    for rows in every_way(&Dense::zeros(0, 2)) {
        assert_error(rows.column_stats(), "a mean needs at least 1 row, but the matrix is 0 × 2");
        assert_error(rows.covariance(), "a covariance needs at least 2 rows");
        assert_error(rows.correlation(Correlation::Spearman), "needs at least 2 rows");
        assert_error(rows.approx_quantiles(&[0.5], 0.0), "needs at least 1 row");
        assert_error(rows.svd(1), "an SVD needs at least 1 row");
        assert_error(rows.pca(1), "a PCA needs at least 2 rows");
        assert_same(rows.gramian(), Dense::zeros(2, 2));
    }
}

#[test]
fn edge_blocks_are_cut_to_fit_and_grids_need_not_agree() {
    let a = Dense::from_fn(5, 3, |i, j| (3 * i + j + 1) as f64);
    let gramian = by_rows(&[[335.0, 370.0, 405.0], [370.0, 410.0, 450.0], [405.0, 450.0, 495.0]]);
    for layout in layouts() {
        for blocks in layout.all_blocks(&a, (2, 2)) {
            assert_same(blocks.to_row_matrix(), &a);
            assert_same(blocks.transpose().multiply(&blocks), &gramian);
            assert_same(blocks.add(&layout.blocks(&a, (3, 3))), &a * 2.0);
        }
    }
}

#[test]
fn a_row_index_has_64_bits() {
    for far in [5_000_000_000, u64::MAX - 1] {
        let entry = entries(&[(far, 0, 1.0)]);
        for layout in layouts() {
            let matrix = CoordinateMatrix::new(&layout.spread(entry.clone()));
            let (rows, blocks) = (matrix.to_indexed_row_matrix(), matrix.to_block_matrix());
            assert_eq!(rows.rows().unwrap().collect().unwrap(), [IndexedRow::new(far, [1.0])]);
            for back in [
                blocks.to_row_matrix().to_coordinate_matrix(),
                rows.to_block_matrix().to_coordinate_matrix(),
                matrix.transpose().to_block_matrix().transpose().to_coordinate_matrix(),
            ] {
                assert_eq!(back.shape().unwrap(), (far + 1, 1));
                assert_eq!(back.entries().unwrap().collect().unwrap(), entry);
            }
            assert_same(rows.gramian(), array![[1.0]]);
            assert_same(blocks.transpose().multiply(&blocks), array![[1.0]]);
        }
    }
    let beyond = CoordinateMatrix::new(&context().parallelize(entries(&[(u64::MAX, 0, 1.0)])));
    assert_error(beyond.shape(), "index 18446744073709551615 is too large");
}

#[test]
fn a_vast_identity_stays_sparse() {
    const SIZE: u64 = 1_000_000;
    let diagonal = context().range_with(0..SIZE, 7).map(|i| MatrixEntry::new(i, i, 1.0));
    let (matrix, identity) =
        (CoordinateMatrix::new(&diagonal), Matrix::speye(SIZE as usize).unwrap());
    let blocks = matrix.to_block_matrix();
    assert_eq!(blocks.blocks().unwrap().count().unwrap(), SIZE.div_ceil(1024));
    for same in [
        blocks.to_row_matrix().to_matrix(),
        blocks.multiply(&blocks).unwrap().to_matrix(),
        matrix.to_row_matrix().multiply(&identity).unwrap().to_matrix(),
        identity.multiply(&identity),
    ] {
        let same = same.unwrap();
        assert!(same.num_actives() as u64 == SIZE && same == identity);
    }
}
