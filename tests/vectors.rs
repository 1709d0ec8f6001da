//! Local vectors: the dense and sparse forms agree, and bad structure is refused.

mod support;

use std::collections::HashSet;

use approx::{assert_abs_diff_eq, assert_abs_diff_ne, assert_relative_eq, assert_relative_ne};
use firesteel::prelude::*;
use nalgebra::DVector;
use ndarray::{Array1, array, s};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};
use support::{assert_error, parse, seeded, spark_vector_cases};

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
    let too_large = serde_json::from_str::<Vector>(&text.replace(":3", ":3000000000"));
    assert!(too_large.unwrap_err().to_string().contains("the limit is"));
}

#[test]
fn a_huge_sparse_vector_is_never_made_dense() {
    let size = i32::MAX as usize;
    let vector = Vector::sparse(size, [(size - 1, 2.0)]).unwrap();
    assert_eq!([0, size - 1, size].map(|index| vector.get(index)), [Some(0.0), Some(2.0), None]);
    assert_relative_eq!(vector, vector.clone());
    assert_eq!((&vector + &vector).dot(&vector).unwrap(), 8.0);
    assert_eq!((vector.argmax(), (-&vector).argmax()), (Some(size - 1), Some(0)));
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

#[test]
fn owned_storage_is_handed_over() {
    let values = vec![1.0, 2.0, 3.0];
    let address = values.as_ptr();
    let vector = Vector::from(DVector::from(Vector::from(Array1::from(Vector::from(values)))));
    assert_eq!(vector.as_slice().unwrap().as_ptr(), address);
    assert_eq!(Vector::from(Array1::from(vector).slice_move(s![1..2])), Vector::dense([2.0]));

    let sparse = sprs::CsVecI::<f64, u32>::new(300, vec![4], vec![1.0]);
    let addresses = (sparse.indices().as_ptr(), sparse.data().as_ptr());
    let back = sprs::CsVecI::<f64, u32>::try_from(Vector::try_from(sparse).unwrap()).unwrap();
    assert_eq!((back.indices().as_ptr(), back.data().as_ptr()), addresses);
    assert_error(sprs::CsVecI::<f64, u16>::try_from(Vector::zeros(70_000)), "u16 cannot index");
}

#[test]
fn sparse_vectors_are_described_as_by_spark() {
    for case in spark_vector_cases("jvm_ml_sparse_vector") {
        let (input, output) = (&case["input"], &case["output"]);
        let indices: Vec<usize> = parse(&input["indices"]);
        let entries = indices.iter().copied().zip(parse::<Vec<f64>>(&input["values"]));
        match Vector::sparse(parse(&input["size"]), entries) {
            // Spark refuses what is only out of order.
            Ok(_) if output.is_null() => assert_eq!(indices, [2, 0]),
            Ok(v) => {
                let argmax = v.argmax().map_or(-1, |index| index as i64);
                let ours = json!({
                    "toString": v.to_string(), "numActives": v.num_actives(),
                    "numNonzeros": v.num_nonzeros(), "argmax": argmax,
                });
                assert_eq!(&ours, output);
            }
            Err(_) => assert!(output.is_null()),
        }
    }
}

#[test]
fn compression_norms_and_points_agree_with_spark() {
    let dense = |values: &Value| Vector::dense(parse::<Vec<f64>>(values));
    for case in spark_vector_cases("jvm_compressed") {
        assert_eq!(dense(&case["input"]["dense"]).compressed().to_string(), case["output"]);
    }
    for case in spark_vector_cases("jvm_norm") {
        let p = case["input"]["p"].as_f64().unwrap_or(f64::INFINITY);
        let norm = dense(&case["input"]["dense"]).norm(p);
        match case["output"].as_f64() {
            Some(expected) => assert_relative_eq!(norm.unwrap(), expected, max_relative = 1e-15),
            None => assert_error(norm, "p must be at least 1"),
        }
    }
    for case in spark_vector_cases("labeled_point_text") {
        let features = dense(&case["input"]["features"]);
        let forms = [features.to_dense(), features.to_sparse().unwrap()];
        assert_eq!(
            json!(forms.map(|form| LabeledPoint::new(1.0, form).to_string())),
            case["output"]
        );
    }
}

#[test]
fn norms_do_not_overflow_and_distances_do_not_cancel() {
    for scale in [1e200, 1e-200] {
        let vector = Vector::dense([3.0 * scale, 4.0 * scale]);
        assert_relative_eq!(vector.norm(2.0).unwrap() / scale, 5.0, max_relative = 1e-15);
        assert_relative_eq!(vector.norm(3.0).unwrap() / scale, 91_f64.cbrt(), max_relative = 1e-15);
    }
    let near = Vector::sparse(2, [(0, 1e9 + 1.0)]).unwrap();
    assert_eq!(Vector::dense([1e9, 0.0]).squared_distance(&near).unwrap(), 1.0);
    for p in [1.0, 2.0, 3.0, f64::INFINITY] {
        assert!(Vector::dense([f64::INFINITY, f64::NAN, 1.0]).norm(p).unwrap().is_nan());
        assert_eq!(Vector::zeros(0).norm(p).unwrap(), 0.0);
    }
}

#[test]
fn a_mismatch_names_the_operation_and_both_sizes() {
    let (mut a, b) = (Vector::zeros(2), Vector::sparse(3, []).unwrap());
    assert_error(a.dot(&b), "dot needs vectors of the same size, but their sizes are 2 and 3");
    assert_error(a.squared_distance(&b), "squared_distance needs");
    assert_error(a.axpy(1.0, &b), "axpy needs");
    assert_error(a.checked_add(&b), "add needs");
    assert_error(a.checked_sub(&b), "subtract needs");
    assert!(std::panic::catch_unwind(|| a + b).is_err());
}

#[test]
fn equal_vectors_are_one_key() {
    let sparse = Vector::sparse(3, [(1, -f64::NAN), (2, 0.0)]).unwrap();
    let points = [sparse, [-0.0, f64::NAN, 0.0].into(), Vector::zeros(3)];
    let points = Context::new().unwrap().parallelize(points).map(|v| LabeledPoint::new(1.0, v));
    assert_eq!(points.distinct().count().unwrap(), 2);
}

#[test]
fn numbers_are_spelled_as_in_java() {
    let vector = Vector::dense([1e-7, 0.001, 1234567.0, 1.25e7, -0.0, f64::NEG_INFINITY, f64::NAN]);
    assert_eq!(vector.to_string(), "[1.0E-7,0.001,1234567.0,1.25E7,-0.0,-Infinity,NaN]");
    let point = LabeledPoint::new(1.0, Vector::sparse(12, [(11, 0.126)]).unwrap());
    assert_eq!(format!("{point:.2}"), "(1.00,(12,[11],[0.13]))");
    assert_eq!(" ( 1 , ( 12, [ 11 ] , [.126] ) )\n".parse::<LabeledPoint>().unwrap(), point);
}

#[test]
fn bad_text_is_an_error() {
    for (text, expected) in [
        ("[1,x]", "expected a number, but found \"x\""),
        ("[1,]", "expected a number"),
        ("1,2", "expected a vector like"),
        ("(3,[0],[1]", "expected a vector like"),
        ("(-3,[],[])", "expected a size"),
        ("(3,[0.5],[1])", "expected an index"),
        ("(3,[0,1],[1])", "as many values as indices, but has 1 and 2"),
        ("(3,[3],[1])", "index 3 is outside"),
    ] {
        assert_error(text.parse::<Vector>(), expected);
    }
    assert_error("[1,2]".parse::<LabeledPoint>(), "expected a labelled point");
}

/// Two vectors of one size, each in either form. Whole values keep the arithmetic exact.
fn pairs() -> impl Strategy<Value = [(Vector, DVector<f64>); 2]> {
    let value = || prop_oneof![Just(0), -9..9].prop_map(f64::from);
    (vec([value(), value()], 1..70), any::<[bool; 2]>()).prop_map(|(values, sparse)| {
        [0, 1].map(|side| {
            let dense = Vector::from_iter(values.iter().map(|pair| pair[side]));
            (if sparse[side] { dense.to_sparse().unwrap() } else { dense.clone() }, dense.into())
        })
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn arithmetic_agrees_with_nalgebra([(a, x), (b, y)] in pairs()) {
        assert_eq!(a.dot(&b).unwrap(), x.dot(&y));
        assert_eq!(a.squared_distance(&b).unwrap(), (&x - &y).norm_squared());
        assert_eq!(a.argmax(), Some(x.argmax().0));
        for (p, norm) in [(1.0, x.lp_norm(1)), (2.0, x.norm()), (5.0, x.lp_norm(5)), (f64::INFINITY, x.amax())] {
            assert_relative_eq!(a.norm(p).unwrap(), norm, max_relative = 1e-14);
        }
        assert_eq!(-(&a + &b) * 3.0 - &b / 2.0, Vector::from(-(&x + &y) * 3.0 - &y / 2.0));
        assert_eq!(a.checked_sub(&b).unwrap(), Vector::from(&x - &y));
        let mut sum = a.clone();
        sum.axpy(0.5, &b).unwrap();
        assert_eq!(sum.is_sparse(), a.is_sparse() && b.is_sparse());
        assert!((0..x.len()).all(|i| sum[i] == x[i] + 0.5 * y[i]));
        assert_eq!(HashSet::from([a.to_dense(), a.compressed(), a.to_sparse().unwrap(), a]).len(), 1);
    }

    #[test]
    fn text_keeps_every_bit(values in vec(prop::num::f64::ANY, 0..9), sparse: bool) {
        let dense = Vector::dense(values);
        let vector = if sparse { dense.to_sparse().unwrap() } else { dense };
        let back: Vector = vector.to_string().parse().unwrap();
        assert_eq!((back.is_sparse(), back), (sparse, vector));
    }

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
