//! Unusable data and settings get an error that names the cause and the place.

use firesteel::ml::{ClassWeights, Task};
use firesteel::prelude::*;
use ndarray::{Array2, array};

use crate::support::*;

fn fails_in_every_layout(x: &Array2<f64>, y: &[f64], parts: &[&str]) {
    for data in layouts(x, y) {
        assert_fails(RandomForestClassifier::new().fit(&data), parts);
        assert_fails(DecisionTreeRegressor::new().fit(&data), parts);
    }
}

#[test]
fn l14_unusable_rows_are_named() {
    let x = array![[1.0, 1.0], [2.0, 0.0], [3.0, 0.0], [4.0, 1.0]];
    for bad in [f64::NAN, f64::INFINITY, -1e200] {
        fails_in_every_layout(&x, &[0.0, 1.0, bad, bad], &["row 2", "label"]);
    }
    let infinite = array![[1.0, 1.0], [2.0, 0.0], [3.0, f64::NEG_INFINITY], [f64::INFINITY, 1.0]];
    fails_in_every_layout(&infinite, &[0.0, 1.0, 0.0, 1.0], &["row 2", "infinite", "\"x1\""]);
    fails_in_every_layout(&Array2::zeros((0, 2)), &[], &["no rows"]);
    fails_in_every_layout(&Array2::zeros((2, 0)), &[0.0, 1.0], &["no features"]);
    assert_fails(TrainingSet::from_matrix(&context(), &x, &[0.0; 3]), &["4 rows", "3 labels"]);
}

#[test]
fn an_infinite_value_is_found_among_many_rows() {
    let mut x = normal_matrix(40_000, 2, 1);
    x[[31_234, 1]] = f64::INFINITY;
    assert_fails(
        DecisionTreeRegressor::new().fit(matrix(&x, &[0.0; 40_000])),
        &["row 31234", "\"x1\""],
    );
}

#[test]
fn a_ragged_row_is_named_with_both_lengths() {
    let rows = [vec![1.0, 2.0], vec![3.0, 4.0], vec![5.0, 6.0, 7.0], vec![8.0]];
    for partitions in [1, 2, 3, 7] {
        let points = context()
            .parallelize_with(rows.clone().map(|row| LabeledPoint::new(row[0], row)), partitions);
        assert_fails(DecisionTreeRegressor::new().fit(&points), &["row 2", "3 features", "has 2"]);
    }
}

#[test]
fn one_class_is_not_enough() {
    assert_fails(
        RandomForestClassifier::new().fit(matrix(&column(&[1.0, 2.0]), &[4.0, 4.0])),
        &["one class", "\"4\""],
    );
}

#[test]
fn bad_weights_are_named() {
    let data = || matrix(&column(&[1.0, 2.0]), &[0.0, 1.0]);
    let fit = |data| DecisionTreeRegressor::new().fit(data);
    assert_fails(fit(data().weights([1.0, -1.0])), &["row 1", "-1"]);
    assert_fails(fit(data().weights([0.0, 0.0])), &["weight is zero"]);
    assert_fails(fit(data().weights([1.0])), &["2 rows", "1 weights"]);
    let table = table(
        &context(),
        [("w", numbers([1.0, f64::NAN])), ("x", numbers([0.0, 1.0])), ("y", numbers([0.0, 8.0]))],
    );
    assert_fails(
        fit(TrainingSet::from_table(&table, "y").weight_column("w")),
        &["row 1", "no weight"],
    );
}

#[test]
fn bad_settings_state_the_rule_and_the_value() {
    let forest = RandomForestClassifier::new;
    let cases = [
        (forest().trees(0), ["trees", "0"]),
        (forest().max_depth(0), ["max_depth", "at least 1"]),
        (forest().min_leaf(0), ["min_leaf", "at least 1"]),
        (forest().min_gain(f64::NAN), ["min_gain", "NaN"]),
        (forest().subsample(1.5), ["subsample", "1.5"]),
        (forest().max_bins(1), ["max_bins", "between 2 and 65535"]),
        (forest().max_features(MaxFeatures::Fraction(0.0)), ["max_features", "above 0"]),
        (forest().class_weights(ClassWeights::given([(0, -2.0)])), ["class_weights", "-2"]),
        (forest().class_weights(ClassWeights::given([("cat", 2.0)])), ["(0, 1)", "\"cat\""]),
    ];
    for (forest, parts) in cases {
        assert_fails(forest.fit(matrix(&column(&[1.0, 2.0]), &[0.0, 1.0])), &parts);
    }
}

#[test]
fn columns_that_do_not_fit_are_named() {
    let ctx = context();
    let data = table(
        &ctx,
        [("a", numbers([1.0, 2.0])), ("b", texts(["u", "v"])), ("y", numbers([0.0, 1.0]))],
    );
    let set = |label| TrainingSet::from_table(&data, label);
    let fit = |data| DecisionTreeRegressor::new().fit(data);
    assert_fails(fit(set("z")), &["\"z\""]);
    assert_fails(fit(set("b")), &["\"b\"", "text"]);
    assert_fails(fit(set("y").ignore(["c"])), &["\"c\""]);
    assert_fails(fit(set("y").features(["a", "y"])), &["\"y\"", "also be a feature"]);
    assert_fails(fit(matrix(&column(&[1.0]), &[1.0]).categorical([3])), &["\"x3\""]);

    let model = fit(set("y")).unwrap();
    assert_fails(model.predict(&Vector::dense([1.0])), &["2 features", "has 1"]);
    assert_fails(model.predict_matrix(&ctx, Array2::zeros((0, 3))), &["2 features", "has 3"]);
    assert_fails(
        model.predict_table(&table(&ctx, [("a", texts(["1"])), ("b", texts(["u"]))])),
        &["\"a\"", "text"],
    );
    assert_fails(model.predict_probabilities(&Vector::dense([1.0, 0.0])), &["regression"]);
}

#[test]
fn the_task_is_inferred_only_where_the_label_is_clear() {
    let task =
        |labels: Vec<f64>| matrix(&Array2::zeros((labels.len(), 1)), &labels).infer_task().unwrap();
    let whole = |count: i32| (0..count).map(f64::from).collect();
    assert_eq!(task(vec![0.5, 7.0]), Some(Task::Classification));
    assert_eq!((task(whole(3)), task(whole(30))), (None, None));
    assert_eq!(
        (task(whole(31)), task(vec![1.0, 2.0, 2.5])),
        (Some(Task::Regression), Some(Task::Regression))
    );
}
