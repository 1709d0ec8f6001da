//! Local vectors: the dense and sparse forms agree, and bad structure is refused.

mod support;

use approx::{assert_abs_diff_eq, assert_abs_diff_ne, assert_relative_eq, assert_relative_ne};
use firesteel::prelude::*;
use ndarray::{array, s};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;
use support::{assert_error, parse, seeded};

#[test]
fn sparse_entries_are_sorted_and_stored_zeros_are_kept() {
    let vector = Vector::sparse(3, [(2, 5.0), (0, 0.0)]).unwrap();
    assert_eq!(Vec::from_iter(vector.actives()), [(0, 0.0), (2, 5.0)]);
    assert_eq!(vector, Vector::sparse(3, [(2, 5.0)]).unwrap());
}

#[test]
fn bad_sparse_structure_is_an_error() {
    assert_error(Vector::sparse(3, [(1, 1.0), (1, 2.0)]), "index 1 is repeated");
    assert_error(Vector::sparse(3, [(3, 1.0)]), "index 3 is outside a sparse vector of size 3");
    assert_error(Vector::sparse(0, [(0, 1.0)]), "index 0 is outside");
    assert_error(Vector::sparse(1 << 31, []), "the limit is 2147483647");
}

#[test]
fn deserializing_checks_the_structure_too() {
    let text = json!(Vector::sparse(3, [(1, 0.5), (2, 0.5)]).unwrap()).to_string();
    for indices in ["[2,1]", "[1,1]", "[1,3]", "[1]"] {
        assert!(serde_json::from_str::<Vector>(&text.replace("[1,2]", indices)).is_err());
    }
}

#[test]
fn a_huge_sparse_vector_is_never_made_dense() {
    let size = i32::MAX as usize;
    let vector = Vector::sparse(size, [(size - 1, 2.0)]).unwrap();
    assert_eq!([0, size - 1, size].map(|index| vector.get(index)), [Some(0.0), Some(2.0), None]);
    assert_relative_eq!(vector, vector.clone());
}

#[test]
fn trailing_zeros_make_a_different_vector() {
    assert_ne!(Vector::dense([1.0]), Vector::dense([1.0, 0.0]));
    assert_abs_diff_ne!(Vector::dense([1.0]), Vector::dense([1.0, 0.0]), epsilon = 1.0);
}

#[test]
fn approximate_equality_sees_the_entries_of_either_side() {
    let (sparse, dense) = (Vector::sparse(2, [(0, 1e6)]).unwrap(), Vector::dense([1e6, 0.01]));
    assert_abs_diff_eq!(sparse, dense, epsilon = 0.1);
    assert_abs_diff_ne!(sparse, dense, epsilon = 0.001);
    assert_abs_diff_ne!(dense, sparse, epsilon = 0.001);
    assert_relative_eq!(sparse, Vector::dense([1e6 + 0.5, 0.0]), max_relative = 1e-6);
    assert_relative_ne!(sparse, Vector::dense([1e6 + 2.0, 0.0]), max_relative = 1e-6);
}

#[test]
fn other_libraries_vectors_convert() {
    let expected = Vector::dense([3.0, 0.0, 1.0]);
    let reversed = array![1.0, 9.0, 0.0, 9.0, 3.0].slice_move(s![..;-2]);
    assert_eq!(Vector::from(reversed), expected);
    assert_eq!(
        Vector::try_from(sprs::CsVec::new(3, vec![0, 2], vec![3.0, 1.0])).unwrap(),
        expected
    );
    assert_eq!(LabeledPoint::new(1.0, [3.0, 0.0, 1.0]).features, expected);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn both_forms_hold_the_same_values(values in vec(prop_oneof![Just(0.0), -9.0..9.0], 0..20)) {
        let nonzeros = values.iter().copied().enumerate().rev().filter(|&(_, value)| value != 0.0);
        let sparse = Vector::sparse(values.len(), nonzeros).unwrap();
        let dense = Vector::dense(values.clone());
        assert_eq!(sparse, dense);
        for (vector, is_sparse) in [(sparse, true), (dense, false)] {
            let vector: Vector = parse(&json!(vector));
            assert_eq!((vector.size(), vector.is_sparse()), (values.len(), is_sparse));
            assert_eq!(vector.to_array().to_vec(), values);
            assert!((0..=values.len()).all(|i| vector.get(i) == values.get(i).copied()));
        }
    }
}
