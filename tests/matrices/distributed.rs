//! Every operation and conversion of the distributed matrices, against nalgebra.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::prelude::*;
use ndarray::Array2;
use proptest::prelude::*;

use crate::plain::{
    self, Dense, Values, assert_close, assert_orthonormal, assert_same, per_column,
};
use crate::samples::{Layout, context, integers, layouts, local_forms};
use crate::support::seeded;

/// Every way to read or convert a row matrix gives `a`.
pub fn check_rows(rows: &RowMatrix, a: &Dense) {
    assert_same(rows, a);
    assert_same(rows.to_matrix(), a);
    assert_same(rows.to_coordinate_matrix(), a);
    let listed = rows.rows().unwrap().flat_map(|row| row.to_vec()).collect().unwrap();
    assert_same(Dense::from_row_slice(a.nrows(), a.ncols(), &listed), a);
    let stored = rows.to_indexed_row_matrix().rows().unwrap();
    assert!(stored.map(|row| row.index).collect().unwrap().is_sorted_by(|a, b| a < b));
    assert_same(IndexedRowMatrix::with_shape(&stored, a.nrows() as u64, a.ncols()), a);
    check_vectors(a, |x| rows.multiply_vector(x), |y| rows.transpose_multiply_vector(y));
}

/// Every way to read or convert a block matrix gives `a`.
pub fn check_blocks(blocks: &BlockMatrix, a: &Dense) {
    assert_same(blocks, a);
    assert_same(blocks.to_matrix(), a);
    assert_same(blocks.to_coordinate_matrix().to_matrix(), a);
    assert_same(blocks.to_row_matrix(), a);
    assert_same(blocks.transpose().to_indexed_row_matrix(), a.transpose());
    check_vectors(a, |x| blocks.multiply_vector(x), |y| blocks.transpose_multiply_vector(y));

    let (height, width) = (blocks.rows_per_block(), blocks.cols_per_block());
    assert_eq!(blocks.num_row_blocks().unwrap() as usize, a.nrows().div_ceil(height));
    assert_eq!(blocks.num_col_blocks().unwrap() as usize, a.ncols().div_ceil(width));
    let mut left = a.clone();
    for MatrixBlock { row, col, matrix } in blocks.blocks().unwrap().collect().unwrap() {
        let corner = (row as usize * height, col as usize * width);
        let shape = (height.min(a.nrows() - corner.0), width.min(a.ncols() - corner.1));
        assert_same(matrix, left.view(corner, shape).into_owned());
        left.view_mut(corner, shape).fill(0.0);
    }
    assert!(left.iter().all(|&value| value == 0.0));
}

fn check_vectors(
    a: &Dense,
    times: impl Fn(&Vector) -> firesteel::Result<Vector>,
    transpose_times: impl Fn(&Vector) -> firesteel::Result<Vector>,
) {
    let (x, y) = (integers(a.ncols(), 1, 0.7, 1), integers(a.nrows(), 1, 0.7, 2));
    let forms = |x: Vector| [x.to_sparse().unwrap(), x];
    forms(Vector::dense(x.as_slice())).iter().for_each(|v| assert_same(times(v), a * &x));
    forms(Vector::dense(y.as_slice()))
        .iter()
        .for_each(|v| assert_same(transpose_times(v), a.tr_mul(&y)));
}

/// For two rows or more.
pub fn check_statistics(rows: &RowMatrix, a: &Dense) {
    let (stats, covariance) = (rows.column_stats().unwrap(), plain::covariance(a));
    assert_eq!(stats.count as usize, a.nrows());
    let means = per_column(a, |column| column.mean());
    assert!(stats.mean.iter().zip(means).all(|(x, y)| (x - y).abs() <= 1e-13 * a.amax()));
    assert_close(stats.variance, covariance.diagonal().as_slice().to_vec(), 1e-12);
    assert_same(stats.min, per_column(a, |column| column.min()));
    assert_same(stats.max, per_column(a, |column| column.max()));
    assert_close(stats.norm_l1, per_column(a, |column| column.abs().sum()), 1e-13);
    assert_close(stats.norm_l2, per_column(a, |column| column.norm()), 1e-13);
    let nonzeros = per_column(a, |column| column.iter().filter(|&&x| x != 0.0).count() as f64);
    assert_same(stats.num_nonzeros.mapv(|count| count as f64), nonzeros);

    assert_close(rows.covariance(), covariance, 1e-12);
    assert_close(rows.correlation(Correlation::Pearson), plain::correlation(a), 1e-12);
    let of_ranks = plain::correlation(&plain::ranks(a));
    assert_close(rows.correlation(Correlation::Spearman), of_ranks, 1e-12);
    let (sorted, shares) = (plain::sorted_columns(a), [0.0, 0.25, 0.5, 1.0]);
    let rank = |share: f64| ((share * a.nrows() as f64).ceil() as usize).max(1);
    let quantiles = Dense::from_fn(4, a.ncols(), |i, j| sorted[j][rank(shares[i]) - 1]);
    assert_same(rows.approx_quantiles(&shares, 0.0), quantiles);
}

pub fn check_qr(rows: &RowMatrix, a: &Dense) {
    let qr = rows.tall_skinny_qr().unwrap();
    let (q, r) = (qr.q.values(), qr.r.values());
    assert!(r == r.upper_triangle() && r.diagonal().iter().all(|&value| value >= 0.0));
    assert_close(&q * r, a, 1e-12);
    assert_orthonormal(q.columns(0, a.nrows().min(a.ncols())).into_owned(), 1e-13);
    let alone = rows.r_factor().values();
    assert_close(alone.tr_mul(&alone), a.tr_mul(a), 1e-12);
}

/// The values are those of `exact`, and each pair of vectors belongs to its value.
pub fn check_svd(rows: &RowMatrix, a: &Dense, k: usize, exact: &[f64]) -> firesteel::linalg::Svd {
    let svd = rows.svd(k).unwrap();
    let kept = Vec::from_iter(exact.iter().copied().take(k).filter(|&s| s > 1e-13 * exact[0]));
    assert_close(svd.singular_values(), &kept, 1e-12);
    let (u, s, v) = (svd.u().values(), plain::diagonal(&kept), svd.v().values());
    assert_orthonormal(&u, 1e-11);
    assert_orthonormal(&v, 1e-12);
    assert_close(a * &v, &u * &s, 1e-9);
    assert_close(a.tr_mul(&u), v * s, 1e-4);
    svd
}

pub fn check_pca(rows: &RowMatrix, a: &Dense, k: usize) -> firesteel::linalg::Pca {
    let (pca, centred) = (rows.pca(k).unwrap(), plain::centred(a));
    let mut exact = plain::singular_values(&centred);
    exact.resize(k, 0.0);
    assert_close(pca.singular_values(), &exact, 1e-9);
    let squares = plain::diagonal(&exact).map(|value| value * value);
    let shares = squares.diagonal() / centred.norm_squared().max(f64::MIN_POSITIVE);
    assert_close(pca.explained_variance_ratio(), shares.as_slice().to_vec(), 1e-9);
    let variances = squares.diagonal() / (a.nrows() - 1) as f64;
    assert_close(pca.explained_variance(), variances.as_slice().to_vec(), 1e-9);
    assert_orthonormal(pca.components(), 1e-12);

    let scores = centred * pca.components().values();
    assert_close(scores.tr_mul(&scores), squares, 1e-9);
    // The mean is rounded, and so is each score by as much.
    let rounding = 1e-14 * a.amax();
    assert!((pca.transform(rows).values() - &scores).amax() <= rounding + 1e-12 * scores.amax());
    let first = pca.transform_vector(&Vector::dense(a.row(0).transpose().as_slice())).values();
    assert!((first - scores.row(0).transpose()).amax() <= rounding + 1e-12 * scores.amax());
    pca
}

prop_compose! {
    fn sample(least: usize)(
        rows in least..14,
        cols in least / 2..7,
        density in prop::sample::select(&[0.0, 0.1, 0.3, 1.0][..]),
        seed: u64,
        layout in prop::sample::select(Vec::from_iter(layouts())),
        size in (1..6_usize, 1..6_usize),
    ) -> (Dense, Layout, (usize, usize)) {
        (integers(rows, cols, density, seed), layout, size)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..seeded() })]

    #[test]
    fn conversions((a, layout, size) in sample(0), form in 0..6_usize) {
        let local = &local_forms(&a)[form];
        layout.all_rows(&a, size).iter().for_each(|rows| check_rows(rows, &a));
        check_rows(&RowMatrix::from_array(context(), local.clone()), &a);
        layout.all_blocks(&a, size).iter().for_each(|blocks| check_blocks(blocks, &a));
        check_blocks(&BlockMatrix::from_array_with(context(), local.clone(), size.0, size.1), &a);
        let entries = layout.coordinate(&a);
        assert_same(entries.transpose(), a.transpose());
        check_vectors(&a, |x| entries.multiply_vector(x), |y| entries.transpose_multiply_vector(y));
    }

    #[test]
    fn row_products((a, layout, size) in sample(0), width in 0..5_usize) {
        let b = integers(a.ncols(), width, 0.5, 1);
        for rows in layout.all_rows(&a, size) {
            assert_same(rows.gramian(), a.tr_mul(&a));
            let (cosines, exact) = (rows.column_similarities().values(), plain::cosines(&a));
            prop_assert!(cosines.iter().zip(&exact).all(|(x, y)| (x - y).abs() < 1e-14));
            local_forms(&b).iter().for_each(|right| assert_same(rows.multiply(right), &a * &b));
            check_qr(&rows, &a);
        }
    }

    #[test]
    fn block_arithmetic((a, layout, size) in sample(0), (other, other_layout, other_size) in sample(0)) {
        let density = if other.iter().all(|&value| value != 0.0) { 1.0 } else { 0.3 };
        let b = integers(a.nrows(), a.ncols(), density, 1);
        let c = integers(a.ncols(), other.ncols(), density, 2);
        let rights = other_layout.all_blocks(&b, other_size).into_iter().zip(other_layout.all_blocks(&c, other_size));
        for (left, (same_shape, right)) in layout.all_blocks(&a, size).into_iter().rev().zip(rights) {
            check_blocks(&left.add(&same_shape).unwrap(), &(&a + &b));
            assert_same(left.transpose().subtract(&same_shape.transpose()), (&a - &b).transpose());
            check_blocks(&left.multiply(&right).unwrap(), &(&a * &c));
            assert_same(left.transpose().multiply(&same_shape), a.tr_mul(&b));
            assert_same(left.multiply(&same_shape.transpose()), &a * b.transpose());
        }
    }

    #[test]
    fn statistics_and_decompositions((a, layout, size) in sample(2), k: prop::sample::Index) {
        let k = k.index(a.ncols()) + 1;
        for rows in layout.all_rows(&a, size) {
            check_statistics(&rows, &a);
            check_svd(&rows, &a, k, &plain::singular_values(&a));
            check_pca(&rows, &a, k);
        }
    }
}

#[test]
fn nothing_is_computed_before_it_is_needed_and_rows_only_once() {
    let calls = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&calls);
    let numbers = context().range_with(0..10, 2).map(move |i| {
        counter.fetch_add(1, Relaxed);
        i
    });
    let rows = RowMatrix::new(&numbers.map(|i| Vector::dense([i as f64, 1.0])));
    let indexed = IndexedRowMatrix::new(&numbers.map(|i| IndexedRow::new(i, [1.0])));
    let entries = CoordinateMatrix::new(&numbers.map(|i| MatrixEntry::new(i, i, 1.0)));
    let blocks = BlockMatrix::new(&numbers.map(|i| MatrixBlock::new(i, 0, Array2::eye(2))), 2, 2);
    let _ = (indexed.cache().to_block_matrix().transpose(), blocks.to_coordinate_matrix());
    let converted = entries.transpose().to_row_matrix().to_block_matrix();
    let _ = rows.to_coordinate_matrix().to_indexed_row_matrix();
    assert_eq!(calls.load(Relaxed), 0);

    let square = converted.multiply(&converted).unwrap();
    assert_eq!(calls.swap(0, Relaxed), 10, "a product takes only the scan for the shape");
    assert_same(square, Dense::identity(10, 10));
    calls.store(0, Relaxed);
    rows.pca(1).unwrap().transform(&rows).unwrap().column_stats().unwrap();
    assert_eq!(calls.load(Relaxed), 10);
}

#[test]
fn an_array_becomes_blocks_and_rows_without_a_copy() {
    let array = Array2::<f64>::ones((6, 4)).into_shared();
    let blocks = BlockMatrix::from_array_with(context(), array.clone(), 2, 2).transpose();
    for block in blocks.blocks().unwrap().collect().unwrap() {
        let corner = &array[[2 * block.col as usize, 2 * block.row as usize]];
        assert!(std::ptr::eq(block.matrix.as_array().unwrap().as_ptr(), corner));
    }
    let whole = RowMatrix::from_array(context(), array.clone()).to_block_matrix();
    let block = whole.blocks().unwrap().first().unwrap().unwrap();
    assert_eq!(block.matrix.as_array().unwrap().as_ptr(), array.as_ptr());
}
