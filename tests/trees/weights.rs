//! Row weights, class weights and rare classes.

use firesteel::ml::ClassWeights;
use firesteel::prelude::*;
use ndarray::Axis;

use crate::support::*;

#[test]
fn a_weight_counts_like_repeats_of_the_row() {
    let x = normal_matrix(120, 3, 1).mapv(|value| (2.0 * value).round().clamp(-2.0, 2.0));
    let y: Vec<_> = x
        .outer_iter()
        .zip(0..)
        .map(|(row, i)| (row[0] + row[1] + f64::from(i % 3)).abs() % 4.0)
        .collect();
    let repeats: Vec<_> = (0..120).flat_map(|row| vec![row; row % 4]).collect();
    let weighted = matrix(&x, &y).weights((0..120).map(|row| f64::from(row % 4)));
    let repeated =
        matrix(&x.select(Axis(0), &repeats), &Vec::from_iter(repeats.iter().map(|&row| y[row])));

    let [a, b] = [&weighted, &repeated]
        .map(|data| DecisionTreeRegressor::new().max_depth(3).fit(data).unwrap());
    assert_close(&predict(&a, &x), &predict(&b, &x));
    assert_close(&a.importances(), &b.importances());
    let [a, b] = [&weighted, &repeated]
        .map(|data| DecisionTreeClassifier::new().max_depth(2).fit(data).unwrap());
    assert_eq!(text(&a), text(&b));
    assert_close(&a.importances(), &b.importances());
}

#[test]
fn scaling_all_weights_changes_nothing() {
    let x = normal_matrix(200, 3, 2);
    let y: Vec<_> = x.column(0).iter().map(|value| value.round()).collect();
    let file = |scale: f64| {
        let data = matrix(&x, &y).weights((0..200).map(|row| scale * f64::from(1 + row % 3)));
        saved(&RandomForestClassifier::new().trees(3).fit(data).unwrap())
    };
    assert!(file(1.0) == file(2_f64.powi(-200)) && file(1.0) == file(2_f64.powi(200)));
}

#[test]
fn min_leaf_counts_rows_not_weight() {
    let data = matrix(&column(&[1.0, 2.0, 3.0, 4.0]), &[0.0, 1.0, 1.0, 1.0])
        .weights([50.0, 0.1, 0.1, 0.1]);
    assert!(
        text(&DecisionTreeClassifier::new().min_leaf(2).fit(&data).unwrap())
            .starts_with("if x0 <= 2.5")
    );
    assert!(
        text(&DecisionTreeRegressor::new().min_leaf(2).fit(&data).unwrap())
            .starts_with("if x0 <= 2.5")
    );
}

#[test]
fn f14_a_rare_class_keeps_its_probability() {
    let (x, y) = (column(&[3.0; 100]), Vec::from_iter((0..100).map(|row| f64::from(row == 40))));
    let with = |weights: ClassWeights| {
        let tree = DecisionTreeClassifier::new().class_weights(weights);
        probabilities(&on_layouts(&x, &y, |data| tree.fit(data)), &[3.0])
    };
    assert_close(&probabilities(&classifier(&x, &y), &[3.0]), &[0.99, 0.01]);
    assert_close(&with(ClassWeights::Balanced), &[0.5, 0.5]);
    assert_close(&with(ClassWeights::given([(1, 33.0)])), &[0.75, 0.25]);
}

#[test]
fn f14_a_class_that_every_sample_misses_still_has_its_column() {
    let y: Vec<_> =
        (0..1000).map(|row| if row == 40 { 1.0 } else { f64::from(row % 2 * 2) }).collect();
    let forest = RandomForestClassifier::new().trees(2).subsample(0.01);
    let shares =
        probabilities(&on_layouts(&column(&[3.0; 1000]), &y, |data| forest.fit(data)), &[3.0]);
    assert_close(&[shares.len() as f64, shares[1], shares[0] + shares[2]], &[3.0, 0.0, 1.0]);
}

#[test]
fn a_sample_always_holds_a_row_with_weight() {
    let data = matrix(&column(&[1.0, 2.0, 3.0]), &[5.0, 6.0, 7.0]).weights([0.0, 1.0, 0.0]);
    assert_eq!(predict(&RandomForestRegressor::new().fit(data).unwrap(), &column(&[1.0])), [6.0]);
}

#[test]
fn a_weight_column_is_not_a_feature() {
    let data = table(
        &context(),
        [("w", numbers([1.0, 3.0])), ("x", numbers([0.0, 0.0])), ("y", numbers([0.0, 8.0]))],
    );
    let model = DecisionTreeRegressor::new()
        .fit(TrainingSet::from_table(&data, "y").weight_column("w"))
        .unwrap();
    assert_eq!(predict(&model, &column(&[0.0])), [6.0]);
}
