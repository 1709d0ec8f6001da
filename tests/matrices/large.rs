//! Matrices large enough for many strips, coarse tiles, split sums and spilling.

use firesteel::prelude::*;

use crate::distributed::{check_blocks, check_pca, check_qr, check_rows, check_statistics};
use crate::plain::{self, Dense, Values, assert_close, assert_same};
use crate::samples::{Form, Layout, context, csc, integers, local_forms, reals};

const MIXED: Layout = Layout { form: Form::Mixed, partitions: 7 };
const SPARSE: Layout = Layout { form: Form::Sparse, partitions: 2 };

#[test]
fn many_strips_with_long_and_short_gaps() {
    for density in [0.05, 1.0] {
        let mut a = integers(20_000, 9, density, 1);
        let is_missing =
            |i| !(1500..17_000).contains(&i) || (4000..7000).contains(&i) || i % 5 == 0;
        (0..20_000).filter(|&i| is_missing(i)).for_each(|i| a.row_mut(i).fill(0.0));
        let local = [a.clone().into(), csc(&a)].map(|a| RowMatrix::from_array(context(), a));
        for rows in MIXED.all_rows(&a, (700, 4)).into_iter().chain(local) {
            check_rows(&rows, &a);
            check_statistics(&rows, &a);
            check_qr(&rows, &a);
            check_pca(&rows, &a, 3);
            assert_same(rows.to_block_matrix_with(333, 5), &a);
        }
    }
}

#[test]
fn wide_rows_take_several_groups_of_reflections() {
    for (a, layout) in [(reals(2500, 70, 1.0, 1), MIXED), (reals(700, 270, 0.01, 2), SPARSE)] {
        check_qr(&layout.rows(&a), &a);
        assert_close(layout.rows(&a).covariance(), plain::covariance(&a), 1e-13);
    }
}

#[test]
fn quantiles_stay_within_their_error() {
    let a = reals(60_000, 3, 0.7, 1);
    let (sorted, shares) = (plain::sorted_columns(&a), [0.1, 0.3, 0.5, 0.9]);
    for rows in [MIXED.rows(&a), RowMatrix::from_array(context(), csc(&a))] {
        for ((i, j), found) in rows.approx_quantiles(&shares, 0.01).unwrap().indexed_iter() {
            let at = (shares[i] * 60_000.0) as usize;
            assert!(sorted[j][at - 601..at + 601].contains(found));
        }
    }
}

#[test]
fn sparse_tiles_span_many_blocks() {
    let (a, b) = (integers(900, 1100, 0.004, 1), integers(1100, 700, 0.004, 2));
    let (product, thin) = (&a * &b, integers(1100, 5, 1.0, 3));
    for left in SPARSE.all_blocks(&a, (32, 50)) {
        check_blocks(&left, &a);
        let result = left.multiply(&SPARSE.blocks(&b, (70, 30))).unwrap();
        assert!(result.to_matrix().unwrap().is_sparse());
        check_blocks(&result, &product);
        let turned = SPARSE.blocks(&a.transpose(), (9, 11)).transpose();
        check_blocks(&left.add(&turned).unwrap(), &(&a * 2.0));
        let dense = BlockMatrix::from_array_with(context(), thin.clone(), 100, 2);
        assert_same(left.multiply(&dense), &a * &thin);
        assert_same(dense.transpose().multiply(&left.transpose()), (&a * &thin).transpose());
    }
}

#[test]
fn entries_that_are_mostly_repeats_add_up() {
    let entries = context().range(0..300_000).map(|i| MatrixEntry::new(i % 3, i % 2, 1.0));
    assert_same(CoordinateMatrix::new(&entries), Dense::repeat(3, 2, 50_000.0));
}

#[test]
fn long_sums_are_split_among_tasks() {
    for (density, layout) in [(1.0, MIXED), (0.3, SPARSE)] {
        let a = integers(20_000, 12, density, 1);
        let (left, right) = (layout.blocks(&a, (256, 8)).transpose(), layout.blocks(&a, (300, 12)));
        check_blocks(&left.multiply(&right).unwrap(), &a.tr_mul(&a));
    }
}

#[test]
fn large_local_products_are_cut_into_pieces() {
    for (m, k, n, density) in [(1100, 40, 600, 0.2), (700, 300, 700, 0.08), (9000, 90, 1, 0.2)] {
        let (a, b) = (integers(m, k, density, 1), integers(k, n, density, 2));
        let ([_, left, _, _, _, csr], [_, _, right, _, csc, _]) =
            (local_forms(&a), local_forms(&b));
        let product = &a * &b;
        for (left, right) in [(&left, &right), (&left, &csc), (&csr, &right), (&csr, &csc)] {
            assert_same(left * right, &product);
        }
    }
}

#[test]
fn a_very_wide_sparse_product_sorts_short_rows_and_marks_long_ones() {
    const SPACING: usize = 10_007;
    let (mut a, b) = (integers(60, 50, 0.04, 1), integers(50, 100, 0.1, 2));
    a.row_mut(3).fill(1.0);
    let widen = |narrow: &Dense| {
        let entries = crate::samples::nonzeros(narrow).map(|(i, j, x)| (j * SPACING, i, x));
        Matrix::from_entries(100 * SPACING, narrow.nrows(), entries).unwrap().transpose()
    };
    assert!(csc(&a) * widen(&b) == widen(&(a * b)));
}

#[test]
fn similarities_of_many_columns_come_from_a_sparse_product() {
    let a = integers(150, 2100, 0.01, 1);
    assert_close(SPARSE.indexed(&a).column_similarities(), plain::cosines(&a), 1e-14);
}

#[test]
fn strips_are_cut_before_they_widen() {
    let (a, b) = (integers(4000, 2, 0.6, 1), integers(2, 300, 1.0, 2));
    let rows = Layout { partitions: 1, ..SPARSE }.indexed(&a);
    assert_same(rows.multiply(&b.clone().into()), a * b);
}

/// Results of each kind. The rows come from a filtered cache, whose batches vary with the memory.
fn results(context: &Context) -> Vec<Dense> {
    let row = |i: u64| Vector::dense(reals(1, 12, 0.9, i).as_slice());
    let source = context.range_with(0..30_000, 5).filter(|i| i % 3 > 0).map(row).cache();
    let rows = RowMatrix::new(&source);
    let (qr, blocks) = (rows.tall_skinny_qr().unwrap(), rows.to_block_matrix_with(500, 8));
    assert_close(qr.q.values() * qr.r.values(), &rows, 1e-12);

    let entry = |i: u64| MatrixEntry::new(i * 7919 % 2003, i * i % 1499, (i as f64).sin());
    let entries = CoordinateMatrix::new(&context.range(0..80_000).map(entry));
    let (sparse, tiles) = (entries.to_row_matrix(), entries.to_block_matrix_with(100, 100));
    let ones = Vector::dense([1.0; 2003]);
    vec![
        qr.q.values(),
        rows.covariance().values(),
        rows.column_stats().unwrap().variance.values(),
        rows.correlation(Correlation::Spearman).values(),
        rows.approx_quantiles(&[0.3], 0.01).values(),
        blocks.transpose().multiply(&blocks).values(),
        blocks.add(&blocks).unwrap().to_row_matrix().gramian().values(),
        sparse.svd(2).unwrap().v().values(),
        tiles.multiply(&tiles.transpose()).unwrap().multiply_vector(&ones).values(),
        entries.transpose_multiply_vector(&ones).values(),
    ]
}

#[test]
fn the_bits_are_the_same_for_any_threads_and_memory() {
    let expected = results(context());
    for (threads, limit) in [(1, 1 << 30), (2, 64 << 10), (2, 3 << 20)] {
        let context = Context::builder().threads(threads).memory_limit(limit).build().unwrap();
        for (index, (actual, expected)) in results(&context).iter().zip(&expected).enumerate() {
            assert!(actual == expected, "result {index} with {threads} threads and {limit} bytes");
        }
    }
}
