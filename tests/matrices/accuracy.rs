//! Decompositions and statistics keep their digits on hard input, with no setting.

use firesteel::linalg::SvdMethod;
use firesteel::prelude::*;
use ndarray::{array, s};

use crate::distributed::{check_pca, check_statistics, check_svd};
use crate::plain::{self, Dense, Values, assert_close, assert_digits};
use crate::samples::{Form, Layout, context, csc, layouts, reals, shuffled, with_singular_values};
use crate::support::files::shared_data;

const SPARSE: Layout = Layout { form: Form::Sparse, partitions: 3 };

fn dense_rows(a: &Dense) -> RowMatrix {
    RowMatrix::from_array(context(), a.clone())
}

/// A sparse matrix with these singular values: rotated pairs of them, scattered over its shape.
fn sparse_with_singular_values(rows: usize, cols: usize, values: &[f64]) -> Dense {
    let (mut a, down, across) = (Dense::zeros(rows, cols), shuffled(0..rows), shuffled(0..cols));
    for (at, pair) in shuffled(values.iter().copied()).chunks(2).enumerate() {
        let small = with_singular_values(2, 2, pair);
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            a[(down[2 * at + i], across[2 * at + j])] = small[(i, j)];
        }
    }
    a
}

#[test]
fn singular_values_down_to_1e_minus_11_keep_three_digits() {
    let values = Vec::from_iter((0..12).map(|power| 10_f64.powi(-power)));
    for (a, method) in [
        (with_singular_values(9000, 12, &values), SvdMethod::Qr),
        (with_singular_values(12, 40, &values), SvdMethod::Qr),
        (with_singular_values(12, 3000, &values), SvdMethod::Lanczos),
        (with_singular_values(200, 1500, &values), SvdMethod::Lanczos),
        (sparse_with_singular_values(1000, 2000, &values), SvdMethod::Lanczos),
    ] {
        for rows in [dense_rows(&a), SPARSE.indexed(&a).to_row_matrix()] {
            let svd = check_svd(&rows, &a, 12, &values);
            assert_digits(svd.singular_values(), &values, 1e-3);
            assert_eq!(svd.method(), method, "{:?}", a.shape());
        }
    }
}

#[test]
fn the_gramian_is_used_while_it_keeps_ten_digits() {
    for (least, method) in [(2e-3, SvdMethod::Gramian), (5e-4, SvdMethod::Qr)] {
        let values = [1.0, 0.1, least];
        let svd = dense_rows(&with_singular_values(5000, 8, &values)).svd(3).unwrap();
        assert_eq!(svd.method(), method);
        assert_digits(svd.singular_values(), &values, 1e-9);
    }
}

#[test]
fn lanczos_finds_repeated_clustered_and_zero_values() {
    let tail = || (0..600).map(|i| 1.0 - f64::from(i) / 600.0);
    let spectra: [Vec<f64>; 7] = [
        [5.0, 5.0, 5.0, 5.0, 3.0, 3.0, 2.0, 2.0].into_iter().chain(tail()).collect(),
        [1.001; 7].into_iter().chain(tail()).collect(),
        (0..8).map(|i| 2.0 - 1e-9 * f64::from(i)).chain(tail()).collect(),
        [1e6].into_iter().chain(tail()).collect(),
        vec![1.0; 600],
        vec![3.0, 3.0, 1.0],
        vec![0.0],
    ];
    for values in spectra {
        let a = sparse_with_singular_values(700, 1200, &values);
        for k in [1, 6, 10] {
            let svd = check_svd(&RowMatrix::from_array(context(), csc(&a)), &a, k, &values);
            assert_eq!(svd.method(), SvdMethod::Lanczos);
        }
    }
}

#[test]
fn lanczos_agrees_with_a_dense_svd_at_any_scale() {
    let a = reals(80, 1200, 0.05, 1);
    let exact = plain::singular_values(&a);
    for k in [1, 20, 80] {
        assert_eq!(check_svd(&SPARSE.rows(&a), &a, k, &exact).method(), SvdMethod::Lanczos);
    }
    let shares = check_pca(&SPARSE.rows(&a), &a, 3).explained_variance_ratio();
    for scale in [1e200, 1e-200] {
        let rows = SPARSE.rows(&(&a * scale));
        assert_digits(&(rows.svd(3).unwrap().singular_values() / scale), &exact[..3], 1e-12);
        assert_close(rows.pca(3).unwrap().explained_variance_ratio(), &shares, 1e-12);
    }
}

#[test]
fn a_sparse_pca_is_not_spoiled_by_a_large_offset() {
    let mut a = reals(90, 1200, 0.03, 1);
    a.column_mut(7).copy_from(&(reals(90, 1, 1.0, 2) * 3.0).add_scalar(1e9));
    a.column_mut(8).fill(-1e9);
    for k in [1, 5] {
        assert_eq!(check_pca(&SPARSE.rows(&a), &a, k).method(), SvdMethod::Lanczos);
    }
    let (with_gaps, few) = (reals(90, 1200, 0.001, 3), reals(3, 1200, 0.1, 4));
    check_pca(&SPARSE.coordinate(&with_gaps).to_row_matrix(), &with_gaps, 4);
    check_pca(&SPARSE.rows(&few), &few, 6);
}

#[test]
fn signs_do_not_depend_on_the_layout_or_the_method() {
    let a = reals(30, 6, 0.7, 1);
    let (svd, pca) = (dense_rows(&a).svd(4).unwrap(), dense_rows(&a).pca(4).unwrap());
    assert!(svd.v().values().column_iter().all(|column| column.max() == column.amax()));
    for layout in layouts() {
        assert_close(layout.rows(&-&a).svd(4).unwrap().v(), svd.v(), 1e-12);
        assert_close(layout.rows(&a).pca(4).unwrap().components(), pca.components(), 1e-12);
    }
    let padded = SPARSE.rows(&a.resize_horizontally(2000, 0.0)).svd(4).unwrap();
    assert_eq!(padded.method(), SvdMethod::Lanczos);
    assert_close(padded.v().values().rows(0, 6).into_owned(), svd.v(), 1e-12);
}

#[test]
fn offsets_of_1e9_cost_no_digits_whatever_the_order_of_the_rows() {
    const ROWS: usize = 6000;
    let mut a = reals(ROWS, 40, 0.02, 1);
    let noise = reals(ROWS, 1, 1.0, 2);
    for i in 0..ROWS {
        a[(i, 0)] = 1e9 + noise[i];
        a[(i, 1)] = 1e9 + i as f64 / 1000.0;
        a[(i, 2)] = if i < 1100 { 1e9 } else { 1e9 + 100.0 + noise[i] };
        a[(i, 3)] = if i == 0 { 0.0 } else { -1e9 + noise[i] };
        a[(i, 4)] = if i < 1100 { 1e9 } else { 0.0 };
    }
    let exact = plain::covariance(&a);
    // Each value is judged against its own columns, not the largest.
    let judged = |sums: Dense| {
        sums.map_with_location(|i, j, sum| sum / (exact[(i, i)] * exact[(j, j)]).sqrt())
    };
    for rows in layouts().map(|layout| layout.rows(&a)).chain([dense_rows(&a)]) {
        assert_close(judged(rows.covariance().values()), judged(exact.clone()), 1e-11);
        assert_digits(&rows.column_stats().unwrap().variance, exact.diagonal().as_slice(), 1e-11);
    }
    let offset = reals(ROWS, 5, 1.0, 3).add_scalar(1e9);
    check_statistics(&dense_rows(&offset), &offset);
    check_pca(&dense_rows(&offset), &offset, 5);
}

#[test]
fn sampled_similarities_are_unbiased() {
    const SEEDS: u64 = 100;
    let a = reals(1500, 4, 0.7, 1).abs();
    let (rows, exact) = (SPARSE.rows(&a), plain::cosines(&a));
    let sample = |rows: &RowMatrix, seed| rows.sampled_column_similarities(0.5, seed).values();
    let errors = Vec::from_iter((0..SEEDS).map(|seed| sample(&rows, seed) - &exact));
    let bias = errors.iter().sum::<Dense>() / SEEDS as f64;
    let spread = errors.iter().map(|error| error[(0, 1)].powi(2)).sum::<f64>() / SEEDS as f64;
    assert!(spread.sqrt() > 1e-3, "nothing was sampled");
    assert!(bias.amax() < 4.0 * (spread / SEEDS as f64).sqrt(), "{bias}");
    assert_close(sample(&dense_rows(&a), 0), &errors[0] + exact, 1e-13);
}

#[test]
#[ignore = "needs the shared data sets"]
fn fidap007_has_its_known_singular_values() {
    let rows = context().read_matrix_market(shared_data("fidap007.mtx")).unwrap().to_row_matrix();
    let largest = [1853687879.17662, 1853687748.56092, 1853687748.53803];
    let (few, all) = (rows.svd(3).unwrap(), rows.svd(1633).unwrap());
    assert_eq!((few.method(), all.method()), (SvdMethod::Lanczos, SvdMethod::Qr));
    assert_digits(few.singular_values(), &largest, 1e-13);
    let values = all.singular_values();
    assert_digits(&values.slice(s![..3]).to_owned(), &largest, 1e-13);
    assert_digits(&array![values[1632]], &[0.02244], 1e-3);
    assert_digits(&array![values.dot(values).sqrt()], &[11317461867.9308], 1e-13);
}

#[test]
fn a_large_flat_matrix_is_decomposed_by_its_transpose() {
    for (step, method) in [(0.5_f64, SvdMethod::Gramian), (0.1, SvdMethod::Qr)] {
        let values = Vec::from_iter((0..10).map(|power| step.powi(power)));
        let a = with_singular_values(12, 90_000, &values);
        let svd = check_svd(&dense_rows(&a), &a, 10, &values);
        assert_digits(svd.singular_values(), &values, 1e-5);
        assert_eq!(svd.method(), method);
    }
    let a = reals(12, 90_000, 1.0, 3).add_scalar(1e3);
    assert_eq!(check_pca(&dense_rows(&a), &a, 12).method(), SvdMethod::Qr);
}

#[test]
fn a_very_wide_sparse_matrix_has_the_lengths_of_its_disjoint_rows_as_singular_values() {
    const ROWS: u64 = 150_000;
    let length = |row: u64| if row.is_multiple_of(30_000) { 10.0 + row as f64 / 1e4 } else { 1.0 };
    let ctx = Context::builder().partitions(1).build().unwrap();
    let entries = ctx.range(0..ROWS).flat_map(move |row| {
        [(row, 0.6), (2 * ROWS - row, -0.8)]
            .map(|(col, share)| MatrixEntry::new(row, col, share * length(row)))
    });
    let svd = CoordinateMatrix::new(&entries).to_row_matrix().svd(3).unwrap();
    assert_digits(svd.singular_values(), &[22.0, 19.0, 16.0], 1e-13);
    assert!((svd.v()[[120_000, 0]] + 0.6).abs() < 1e-12);
}

#[test]
fn a_few_components_of_many_dense_columns_are_those_of_a_full_decomposition() {
    let a = reals(400, 330, 1.0, 5);
    assert_eq!(check_pca(&dense_rows(&a), &a, 3).method(), SvdMethod::Gramian);
    let low_rank = with_singular_values(400, 330, &[2.0, 2.0]);
    let svd = check_svd(&dense_rows(&low_rank), &low_rank, 3, &[2.0, 2.0]);
    assert_eq!(svd.method(), SvdMethod::Qr);
}
