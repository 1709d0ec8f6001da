//! Local matrices in every mix of storage, against nalgebra.

use approx::{assert_abs_diff_eq, assert_abs_diff_ne, assert_relative_eq};
use firesteel::prelude::*;
use ndarray::{Array2, array};
use proptest::prelude::*;
use serde_json::json;
use sprs::{CsMat, CsMatI};

use crate::plain::{Dense, Values, assert_same, diagonal};
use crate::samples::{csc, integers, local_forms, nonzeros};
use crate::support::{assert_error, seeded};

fn density() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), Just(0.1), Just(0.4), Just(1.0)]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn products(m in 0..9_usize, k in 0..9_usize, n in 0..9_usize, density in density(), seed: u32) {
        let (a, b) = (integers(m, k, density, seed.into()), integers(k, n, density, 1));
        let x = integers(k, 1, 0.6, 2);
        let dense_x = Vector::dense(x.as_slice());
        for left in local_forms(&a) {
            for right in local_forms(&b) {
                let product = &left * &right;
                prop_assert_eq!(product.is_sparse(), left.is_sparse() && right.is_sparse());
                assert_same(product, &a * &b);
            }
            assert_same(&left * &dense_x, &a * &x);
            assert_same(&left * dense_x.to_sparse().unwrap(), &a * &x);
        }
    }

    #[test]
    fn sums_and_joins(m in 0..7_usize, n in 0..7_usize, density in density(), seed: u32) {
        let (a, b) = (integers(m, n, density, seed.into()), integers(m, n, density, 1));
        let beside = Dense::from_fn(m, 2 * n, |i, j| if j < n { a[(i, j)] } else { b[(i, j - n)] });
        let above = Dense::from_fn(2 * m, n, |i, j| if i < m { a[(i, j)] } else { b[(i - m, j)] });
        for left in local_forms(&a) {
            for right in local_forms(&b) {
                prop_assert_eq!((&left + &right).is_sparse(), left.is_sparse() && right.is_sparse());
                prop_assert_eq!(left == right, a == b);
                assert_same(&left + &right, &a + &b);
                assert_same(&left - &right, &a - &b);
                let mut sum = left.clone();
                sum.axpy(3.0, &right).unwrap();
                assert_same(sum, &a + 3.0 * &b);
                let parts = [left.clone(), right];
                assert_same(Matrix::horzcat(&parts), &beside);
                assert_same(Matrix::vertcat(&parts), &above);
            }
            assert_same(-(2.0 * &left * 3.0) / 4.0, &a * -1.5);
            assert_same(left, &a);
        }
    }

    #[test]
    fn access_and_round_trips(m in 0..7_usize, n in 0..7_usize, density in density(), seed: u32) {
        let a = integers(m, n, density, seed.into());
        for matrix in local_forms(&a) {
            prop_assert_eq!(matrix.num_nonzeros(), nonzeros(&a).count());
            prop_assert_eq!((matrix.get(m, 0), matrix.get(0, n)), (None, None));
            assert_same(Dense::from_fn(m, n, |i, j| matrix[(i, j)]), &a);
            assert_same(Matrix::from_entries(m, n, matrix.actives()), &a);
            let values = |line: Vector| line.to_vec();
            assert_same(Dense::from_row_iterator(m, n, matrix.rows().flat_map(values)), &a);
            assert_same(Dense::from_iterator(m, n, matrix.columns().flat_map(values)), &a);
            assert_same(matrix.transpose(), a.transpose());

            assert_same(matrix.to_dense(), &a);
            assert_same(matrix.to_sparse(), &a);
            prop_assert_eq!(matrix.to_sparse().unwrap().num_actives(), matrix.num_nonzeros());
            assert_same(Dense::try_from(matrix.clone()), &a);
            assert_same(Array2::try_from(matrix.clone()), &a);
            let foreign = CsMat::<f64>::try_from(matrix.clone()).unwrap();
            assert_same(Dense::from_fn(m, n, |i, j| *foreign.get(i, j).unwrap_or(&0.0)), &a);
            assert_same(Matrix::try_from(foreign), &a);

            assert_same(matrix.to_string().parse::<Matrix>(), &a);
            assert_same(format!("{matrix:#.1}").parse::<Matrix>(), &a);
            assert_same(serde_json::from_value::<Matrix>(json!(matrix)).unwrap(), &a);
            let bytes = postcard::to_stdvec(&matrix).unwrap();
            assert_same(postcard::from_bytes::<Matrix>(&bytes).unwrap(), &a);
        }
    }

    #[test]
    fn damaged_input_is_refused_or_gives_a_sound_matrix(
        form in 0..6_usize,
        at: prop::sample::Index,
        byte in prop_oneof![any::<u8>(), 0..6_u8, prop::sample::select(&b"09-,[]()e "[..])],
    ) {
        let matrix = &local_forms(&integers(3, 4, 0.5, 1))[form];
        let damage = |mut bytes: Vec<u8>| {
            let cut = bytes[..at.index(bytes.len())].to_vec();
            *at.get_mut(&mut bytes) = byte;
            [bytes, cut]
        };
        let text = damage(matrix.to_string().into()).map(|b| String::from_utf8_lossy(&b).parse().ok());
        let json = damage(json!(matrix).to_string().into()).map(|b| serde_json::from_slice(&b).ok());
        let binary = damage(postcard::to_stdvec(matrix).unwrap()).map(|b| postcard::from_bytes(&b).ok());
        prop_assert!(text[1].is_none() && json[1].is_none() && binary[1].is_none());
        for read in [text, json, binary].into_iter().flatten().flatten() {
            let read: Matrix = read;
            assert_same(read.transpose().to_sparse(), read.values().transpose());
        }
    }
}

#[test]
fn constructors() {
    assert_same(Matrix::zeros(2, 3), Dense::zeros(2, 3));
    assert_same(Matrix::ones(2, 3), Dense::repeat(2, 3, 1.0));
    assert_same(Matrix::eye(3), Dense::identity(3, 3));
    assert_same(Matrix::speye(3), Dense::identity(3, 3));
    let dense = Vector::dense([2.0, 0.0, 3.0]);
    for vector in [dense.to_sparse().unwrap(), dense] {
        assert_eq!(Matrix::diag(&vector).unwrap().is_sparse(), vector.is_sparse());
        assert_same(Matrix::diag(&vector), diagonal(&[2.0, 0.0, 3.0]));
    }
    assert_same(Matrix::from_entries(1, 2, [(0, 1, 1.0), (0, 1, 2.0)]), array![[0.0, 3.0]]);
    assert_same(Matrix::horzcat(&[]), Dense::zeros(0, 0));
}

#[test]
fn random_matrices_follow_their_seeds_and_distributions() {
    type Make = fn(u64) -> firesteel::Result<Matrix>;
    let kinds: [(Make, f64, f64); 4] = [
        (|seed| Matrix::rand(300, 200, seed), 0.5, 1.0 / 3.0),
        (|seed| Matrix::randn(300, 200, seed), 0.0, 1.0),
        (|seed| Matrix::sprand(300, 200, 0.3, seed), 0.15, 0.1),
        (|seed| Matrix::sprandn(300, 200, 0.3, seed), 0.0, 0.3),
    ];
    for (make, mean, mean_square) in kinds {
        let a = make(1).values();
        assert!(a == make(1).values() && a != make(2).values());
        // Four standard errors of the widest of them.
        assert_abs_diff_eq!(a.mean(), mean, epsilon = 0.017);
        assert_abs_diff_eq!(a.norm_squared() / 60_000.0, mean_square, epsilon = 0.024);
    }
    let stored = |density| Matrix::sprand(5, 4, density, 1).unwrap().num_actives();
    assert_eq!((stored(0.0), stored(1.0)), (0, 20));
}

#[test]
fn owned_values_move_without_a_copy() {
    let array = Array2::<f64>::ones((3, 4));
    let address = array.as_ptr();
    let transposed = Matrix::from(array).transpose();
    let columns = Dense::try_from(transposed).unwrap();
    assert_eq!(columns.as_ptr(), address);
    let mut matrix = Matrix::from(columns);
    matrix.axpy(1.0, &Matrix::ones(4, 3).unwrap()).unwrap();
    assert_eq!(Array2::try_from(matrix).unwrap().as_ptr(), address);

    let sparse = CsMatI::<f64, u32, usize>::eye_csc(4);
    let addresses = (sparse.data().as_ptr(), sparse.indices().as_ptr());
    let back: CsMatI<f64, u32, usize> = Matrix::try_from(sparse).unwrap().try_into().unwrap();
    assert_eq!((back.data().as_ptr(), back.indices().as_ptr()), addresses);
    assert!(back.is_csc());
}

#[test]
fn text_forms() {
    let a = Matrix::from(array![[1.0, 0.0], [f64::NEG_INFINITY, 1e-7]]);
    assert_eq!(a.to_string(), "[[1.0,0.0],[-Infinity,1.0E-7]]");
    assert_eq!(a.to_sparse().unwrap().to_string(), "(2,2,[0,2,3],[0,1,1],[1.0,-Infinity,1.0E-7])");
    assert_eq!(" [ [1, 0] , [-Infinity, 1e-7] ] ".parse::<Matrix>().unwrap(), a);
    assert_error("[[1,2],[3]]".parse::<Matrix>(), "row 1 (counting from 0) has 1 values");
    assert_error("[[1,x]]".parse::<Matrix>(), "expected a number, but found \"x\"");
    assert_error("1 2".parse::<Matrix>(), "expected a matrix like");
}

#[test]
fn approximate_equality_sees_values_that_only_one_side_stores() {
    let (zeros, near) = (csc(&Dense::zeros(1, 2)), Matrix::from(array![[0.0, 1e-9]]));
    assert_abs_diff_eq!(zeros, near, epsilon = 1e-8);
    assert_abs_diff_ne!(zeros, near, epsilon = 1e-10);
    assert_abs_diff_ne!(zeros, zeros.transpose());
    assert_relative_eq!(near, &near * 1.001, max_relative = 0.01);
}

#[test]
fn bad_structure_is_an_error() {
    assert_error(Matrix::dense(2, 2, [1.0]), "1 values do not make a dense 2 × 2 matrix");
    assert_error(Matrix::sparse(2, 2, &[0, 1], &[0], &[1.0]), "one column start more");
    assert_error(Matrix::sparse(2, 1, &[0, 1], &[], &[1.0]), "a row index for each");
    assert_error(Matrix::sparse(2, 2, &[0, 2, 1], &[0], &[1.0]), "column starts that rise");
    assert_error(Matrix::sparse(2, 1, &[0, 1], &[2], &[1.0]), "entry (2, 0) is outside a 2 × 1");
    assert_error(Matrix::sprand(2, 2, f64::NAN, 1), "density must be between 0 and 1");
    let narrow = CsMatI::<f64, u16>::try_from(Matrix::speye(70_000).unwrap());
    assert_error(narrow, "needs wider index types");
}
