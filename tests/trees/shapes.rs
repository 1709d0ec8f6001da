//! Trees that are very deep, and data that is very wide.

use firesteel::prelude::*;

use crate::support::*;

#[test]
fn f12_a_chain_of_5000_nodes_needs_no_stack() {
    let chain = || {
        let x = column(&Vec::from_iter((0..5000).map(f64::from)));
        let y: Vec<_> = (0..5000).map(|row| f64::from(row % 2)).collect();
        let model = DecisionTreeClassifier::new().max_bins(5000).fit(matrix(&x, &y)).unwrap();
        let model = loaded(&saved(&model)).unwrap();
        assert_eq!(model.depth(), 4999);
        assert!(predict(&model, &x) == y);
        assert_eq!(model.predict(&Vector::dense([4999.0])).unwrap(), 1.0);
        let text = text(&model);
        assert_eq!(text.lines().count(), 3 * 4999 + 1);
        assert!(text.len() < 2_000_000);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(chain).unwrap().join().unwrap();
}

#[test]
fn two_billion_sparse_columns_cost_only_what_they_store() {
    const WIDTH: usize = 2_000_000_000;
    let point = |row: usize| {
        let entries = [(row * 999_983, 1.0), (WIDTH - 1 - row % 2, 1.0)];
        LabeledPoint::new((row % 2) as f64, Vector::sparse(WIDTH, entries).unwrap())
    };
    let points = context().parallelize((0..2000).map(point));
    let model = RandomForestClassifier::new()
        .trees(10)
        .max_features(MaxFeatures::Fraction(0.3))
        .fit(&points)
        .unwrap();
    let model = loaded(&saved(&model)).unwrap();
    assert_eq!(model.evaluate(&points).unwrap().metrics.score(), 1.0);
    assert!(model.out_of_bag_score().unwrap() > 0.99);
    assert!(model.ranked_importances()[0].0.starts_with("x199999999"));
}

#[test]
fn a_node_keeps_drawing_until_a_feature_can_split_it() {
    // Each column singles out one row, so in most nodes nearly all columns are constant.
    let (x, y) = (ndarray::Array2::eye(40), Vec::from_iter((0..40).map(f64::from)));
    let model = on_layouts(&x, &y, |data| {
        DecisionTreeRegressor::new().max_features(MaxFeatures::Count(1)).fit(data)
    });
    assert_eq!(predict(&model, &x), y);
}

#[test]
fn a_thousand_classes_fit() {
    let x = normal_matrix(2000, 3, 1);
    let y: Vec<_> = (0..2000).map(|row| f64::from(row % 1000)).collect();
    assert!(predict(&DecisionTreeClassifier::new().fit(matrix(&x, &y)).unwrap(), &x) == y);
}

#[test]
fn a_holdout_of_wide_data_may_empty_some_blocks() {
    let point = |row: usize| {
        LabeledPoint::new((row % 2) as f64, Vector::sparse(1 << 30, [(row % 2, 1.0)]).unwrap())
    };
    let (rest, held) =
        TrainingSet::from(&context().parallelize((0..40).map(point))).holdout(0.3, 1).unwrap();
    assert_eq!(
        DecisionTreeClassifier::new().fit(rest).unwrap().evaluate(held).unwrap().metrics.score(),
        1.0
    );
}
