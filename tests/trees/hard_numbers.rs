//! Values on which trees are known to go wrong.

use firesteel::ml::metrics::RegressionMetrics;
use firesteel::prelude::*;
use ndarray::{Array2, array};

use crate::support::*;

const NAN: f64 = f64::NAN;

fn root_threshold(model: &ForestModel) -> f64 {
    text(model).split_whitespace().nth(3).unwrap().parse().unwrap()
}

#[test]
fn f2_f3_any_two_distinct_values_are_told_apart() {
    let ulp = f64::EPSILON;
    for [low, high] in [
        [1.7e9, 1.7e9 + 1.0],
        [0.0, 1e-9],
        [1.0 + ulp, 1.0 + 2.0 * ulp],
        [1e308, 1.7e308],
        [-1.7e308, 1.7e308],
        [-5e-324, 0.0],
    ] {
        let x = column(&[low, high]);
        let model = classifier(&x, &[0.0, 1.0]);
        assert_eq!(predict(&model, &x), [0.0, 1.0]);
        assert!((low..high).contains(&root_threshold(&model)));
    }
}

#[test]
fn f4_a_large_target_does_not_hide_the_gain() {
    let (x, y) = (column(&[1.0, 2.0, 3.0, 4.0]), [1e9, 1e9, 1e9 + 1.0, 1e9 + 1.0]);
    let model = regressor(&x, &y);
    assert_eq!((root_threshold(&model), model.num_nodes()), (2.5, 3));
    assert_eq!(predict(&model, &x), y);
}

#[test]
fn f5_missing_values_go_where_they_fit_best() {
    let missing = column(&[NAN]);
    let model = classifier(&column(&[5.0, 5.0, NAN, NAN]), &[0.0, 0.0, 1.0, 1.0]);
    assert_eq!(predict(&model, &column(&[NAN, 5.0, -NAN, 1e300])), [1.0, 0.0, 1.0, 0.0]);
    let x = column(&[1.0, 2.0, 8.0, 9.0, NAN, NAN]);
    for label in [0.0, 1.0] {
        let model = classifier(&x, &[0.0, 0.0, 1.0, 1.0, label, label]);
        assert_eq!((predict(&model, &missing), model.num_nodes()), (vec![label], 3));
    }
}

#[test]
fn f5_a_missing_value_first_met_at_prediction_goes_to_the_larger_child() {
    let x = column(&[1.0, 2.0, 3.0]);
    assert_eq!(predict(&classifier(&x, &[0.0, 0.0, 1.0]), &column(&[NAN])), [0.0]);
    assert_eq!(predict(&classifier(&x, &[0.0, 1.0, 1.0]), &column(&[NAN])), [1.0]);
}

#[test]
fn f6_an_absent_entry_is_zero_not_missing() {
    let (x, y) = (column(&[-1.0, 0.0, 1.0, NAN]), [0.0, 1.0, 0.0, 0.0]);
    let model = classifier(&x, &y);
    assert_eq!(predict(&model, &x), y);
    assert_eq!(model.predict(&Vector::sparse(1, []).unwrap()).unwrap(), 1.0);
}

#[test]
fn f7_rare_values_get_bins_even_if_the_sample_misses_them() {
    let values: Vec<_> = (0..100_000).map(|i| f64::from(i - 99_989).max(0.0)).collect();
    let x = column(&values);
    let is_positive: Vec<_> = values.iter().map(|&v| f64::from(v > 0.0)).collect();
    assert!(predict(&classifier(&x, &is_positive), &x) == is_positive);
    assert!(predict(&regressor(&x, &values), &x) == values);
}

#[test]
fn f8_an_outlier_does_not_stretch_the_bins() {
    let values: Vec<_> = (1..=1000).map(f64::from).chain([1e12]).collect();
    let y: Vec<_> = values.iter().map(|&v| f64::from(v > 500.0)).collect();
    for (bins, least) in [(32, 0.96), (255, 0.995)] {
        let model = on_layouts(&column(&values), &y, |data| {
            DecisionTreeClassifier::new().max_bins(bins).fit(data)
        });
        assert!(model.evaluate(matrix(&column(&values), &y)).unwrap().metrics.score() >= least);
    }
}

#[test]
fn f13_leaves_with_the_same_class_keep_their_own_probabilities() {
    let x = column(&Vec::from_iter((0..20).map(|i| f64::from(i / 10))));
    let y: Vec<_> = (0..20).map(|i| f64::from(i == 0 || i >= 16)).collect();
    let model = classifier(&x, &y);
    assert_close(&probabilities(&model, &[0.0]), &[0.9, 0.1]);
    assert_close(&probabilities(&model, &[1.0]), &[0.6, 0.4]);
}

#[test]
fn f15_a_constant_target_gives_one_leaf_and_no_importances() {
    let model = regressor(&normal_matrix(9, 2, 1), &[0.1; 9]);
    assert_eq!((model.num_nodes(), model.importances()), (1, vec![0.0, 0.0]));
    assert_eq!(predict(&model, &array![[3.0, 4.0]]), [0.1]);
}

#[test]
fn f15_xor_is_learnt_though_the_root_gains_nothing() {
    let (x, y) = (array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [0.0, 1.0, 1.0, 0.0]);
    for model in [classifier(&x, &y), regressor(&x, &y)] {
        assert_eq!((predict(&model, &x), model.depth()), (y.to_vec(), 2));
    }
}

#[test]
fn f16_labels_are_names_not_indexes() {
    for y in [[1.0, -1.0], [0.0, 1e6], [0.25, 0.5]] {
        let model = classifier(&column(&[1.0, 2.0]), &y);
        assert_eq!((predict(&model, &column(&[1.0, 2.0])), model.classes().len()), (y.to_vec(), 2));
    }
}

/// `rows` of a lognormal x, with y = x + noise.
fn heavy_tail(rows: usize, noise: f64, seed: u64) -> (Array2<f64>, Vec<f64>) {
    let draws = normal_matrix(rows, 2, seed);
    let x: Vec<_> = draws.column(0).iter().map(|z| (1.5 * z).exp()).collect();
    (column(&x), x.iter().zip(draws.column(1)).map(|(x, z)| x + noise * z).collect())
}

#[test]
fn f19_a_heavy_tail_is_fitted_as_well_as_by_exact_splits() {
    for (noise, seed) in [(1.0, 1), (1.0, 2), (1.0, 3), (0.01, 4)] {
        let (x, y) = heavy_tail(50_000, noise, seed);
        let (test_x, test_y) = heavy_tail(20_000, noise, seed + 100);
        let rmse = |forest: RandomForestRegressor| {
            let model = forest.trees(10).fit(matrix(&x, &y)).unwrap();
            RegressionMetrics::of(&test_y, &predict(&model, &test_x)).unwrap().rmse()
        };
        let (binned, exact) = (
            rmse(RandomForestRegressor::new()),
            rmse(RandomForestRegressor::new().max_bins(65_535)),
        );
        assert!(binned <= 1.05 * exact, "{binned} against {exact} with seed {seed}");
    }
}

#[test]
fn a_precise_label_gets_finer_bins() {
    let x = column(&Vec::from_iter((0..20_000).map(|i| f64::from(i * 7919 % 20_000))));
    let model = DecisionTreeRegressor::new().fit(matrix(&x, x.as_slice().unwrap())).unwrap();
    // 255 bins of 78 values would leave an error of 78 / √12 = 22.6.
    assert!(model.evaluate(matrix(&x, x.as_slice().unwrap())).unwrap().metrics.score() < 3.0);
}

#[test]
fn f20_a_huge_target_or_weight_does_not_drown_a_small_step() {
    let mut values: Vec<_> = (0..100_000).map(|i| f64::from(i % 200) - 99.5).collect();
    let mut y: Vec<_> = values.iter().map(|&x| if x > 0.0 { 0.001 } else { 0.0 }).collect();
    values.push(1e6);
    y.push(1e12);
    let weights: Vec<_> = (0..=100_000).map(|i| 10_f64.powi(i % 19 - 9)).collect();
    let weighted =
        |data: TrainingSet| DecisionTreeRegressor::new().fit(data.weights(weights.clone()));
    for model in [regressor(&column(&values), &y), on_layouts(&column(&values), &y, weighted)] {
        assert_eq!(predict(&model, &column(&[-0.01, 0.01, 1e6])), [0.0, 0.001, 1e12]);
        assert_eq!(model.num_nodes(), 5);
    }
}

#[test]
fn a_column_of_numeric_codes_gets_a_bin_for_each() {
    let codes: Vec<_> = (0..30_000).map(|row| f64::from(row * 7 % 1000)).collect();
    let y: Vec<_> = codes.iter().map(|code| f64::from((code * code * 0.618).sin() > 0.0)).collect();
    assert!(predict(&classifier(&column(&codes), &y), &column(&codes)) == y);
}

#[test]
fn a_regression_with_few_features_tries_them_all_by_default() {
    let x = normal_matrix(500, 3, 1);
    let model =
        RandomForestRegressor::new().trees(20).max_depth(1).fit(matrix(&x, &x.column(0).to_vec()));
    assert_eq!(model.unwrap().importances(), [1.0, 0.0, 0.0]);
}
