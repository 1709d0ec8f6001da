//! What the settings do, and data that is hard to fit.

use firesteel::ml::ClassWeights;
use rand::RngExt;

use super::*;

const LOSSES: [Loss; 4] = [Loss::Squared, Loss::Absolute, Loss::Huber, Loss::Poisson];

fn rmse(a: &[f64], b: &[f64]) -> f64 {
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

#[test]
fn limits_shape_the_trees() {
    let (x, y) = noisy(3000, 0.5, 1);
    let one = GradientBoostingRegressor::new().trees(1);
    let fit = |booster: GradientBoostingRegressor| booster.fit(matrix(&x, &y)).unwrap();
    assert_eq!(fit(one.clone()).num_nodes(), 61);
    assert_eq!(fit(one.clone().max_leaves(5)).num_nodes(), 9);
    let by_depth = fit(one.clone().max_depth(6).min_leaf(1));
    assert!(by_depth.depth() == 6 && by_depth.num_nodes() > 100);
    assert!((3..30).contains(&fit(one.clone().min_gain(30.0)).num_nodes()));
    assert_eq!(fit(one.features_per_tree(MaxFeatures::Count(1))).ranked_importances().len(), 1);
    let importances = fit(GradientBoostingRegressor::new().trees(20)).importances();
    assert!(importances[1] > importances[0] && importances[0] + importances[1] > 0.95);
}

#[test]
fn a_weight_acts_as_repeats() {
    let (x, y) = noisy(200, 0.5, 3);
    let (x, y) = (x.mapv(|value| (4.0 * value).round()), Vec::from_iter(y.iter().map(|y| y.exp())));
    let rows: Vec<_> = (0..200).flat_map(|row| vec![row; row % 4]).collect();
    let repeated = x.select(ndarray::Axis(0), &rows);
    for loss in LOSSES {
        let booster =
            GradientBoostingRegressor::new().loss(loss).trees(4).max_depth(2).min_leaf(1).l2(1.0);
        let weighted = booster.fit(matrix(&x, &y).weights((0..200).map(|row| f64::from(row % 4))));
        let plain = booster.fit(matrix(&repeated, &Vec::from_iter(rows.iter().map(|&row| y[row]))));
        assert_within(
            &outputs(&weighted.unwrap(), &repeated),
            &outputs(&plain.unwrap(), &repeated),
            1e-9,
        );
    }
}

#[test]
fn the_units_of_labels_and_weights_do_not_matter() {
    let (x, y) = noisy(300, 0.5, 4);
    for loss in LOSSES {
        let fit = |unit: f64, weight: f64| {
            let y: Vec<_> = y.iter().map(|y| y.exp() * unit).collect();
            let data = matrix(&x, &y).weights((0..300).map(|row| weight * f64::from(row).sqrt()));
            let model =
                GradientBoostingRegressor::new().loss(loss).trees(5).max_leaves(4).fit(data);
            Vec::from_iter(outputs(&model.unwrap(), &x).iter().map(|value| value / unit))
        };
        for (unit, weight) in [(1e90, 1e90), (1e-90, 1e-90), (1e-9, 1e9)] {
            assert_within(&fit(unit, weight), &fit(1.0, 1.0), 1e-9);
        }
    }
}

#[test]
fn a_large_offset_or_a_heavy_row_hides_no_step() {
    let x = column(&Vec::from_iter((0..200).map(f64::from)));
    let step: Vec<_> = (0..200).map(|row| f64::from(row >= 120)).collect();
    let raised: Vec<_> = step.iter().map(|y| y + 1e9).collect();
    let booster = GradientBoostingRegressor::new();
    assert_within(&outputs(&booster.fit(matrix(&x, &raised)).unwrap(), &x), &raised, 1e-4);
    // The weight of one row is that of a million others.
    let heavy = matrix(&x, &step).weights((0..200).map(|row| if row == 0 { 1e6 } else { 1.0 }));
    assert_within(&outputs(&booster.fit(heavy).unwrap(), &x), &step, 1e-4);
    let heavier = matrix(&x, &step).weights((0..200).map(|row| if row == 0 { 1e9 } else { 1.0 }));
    assert_within(&outputs(&booster.fit(heavier).unwrap(), &x), &step, 1e-4);
}

#[test]
fn robust_losses_ignore_outliers() {
    let (x, clean) = noisy(2000, 0.0, 5);
    let spoilt: Vec<_> =
        (0..).zip(&clean).map(|(row, y)| y + 1e4 * f64::from(row % 50 == 0)).collect();
    let error = |loss| {
        let model = GradientBoostingRegressor::new().loss(loss).fit(matrix(&x, &spoilt));
        rmse(&outputs(&model.unwrap(), &x), &clean)
    };
    assert!(
        error(Loss::Squared) > 100.0 && error(Loss::Absolute) < 0.2 && error(Loss::Huber) < 0.2
    );
}

#[test]
fn mostly_zero_labels_still_teach_the_huber_loss() {
    let x = column(&Vec::from_iter((0..1000).map(f64::from)));
    let y: Vec<_> = (0..1000).map(|row| f64::from(row >= 950)).collect();
    let booster = GradientBoostingRegressor::new().loss(Loss::Huber).max_bins(1000);
    assert_within(&outputs(&booster.fit(matrix(&x, &y)).unwrap(), &x), &y, 1e-3);
}

#[test]
fn full_steps_do_not_overshoot_on_rare_classes_and_counts() {
    let (x, _) = noisy(2000, 0.0, 6);
    let rare: Vec<_> = x.outer_iter().map(|row| f64::from(row[0] > 2.7)).collect();
    let counts: Vec<_> = rare.iter().map(|rare| 1e6 * rare).collect();
    let classifier = GradientBoostingClassifier::new().learning_rate(1.0).min_leaf(1).trees(30);
    let regressor = GradientBoostingRegressor::new().learning_rate(1.0).min_leaf(1).trees(30);
    for model in
        [classifier.fit(matrix(&x, &rare)), regressor.loss(Loss::Poisson).fit(matrix(&x, &counts))]
    {
        let losses = model.unwrap().summary().unwrap().training_loss.clone();
        assert!(
            losses.is_sorted_by(|a, b| *b <= a * (1.0 + 1e-9)) && losses[29] < losses[0] / 100.0,
            "{losses:?}"
        );
    }
}

#[test]
fn many_categories_are_fitted_if_they_matter_and_passed_over_if_not() {
    let mut rng = rng(7);
    let x = Array2::from_shape_fn((6000, 2), |(row, column)| {
        [(row % 1000) as f64, rng.random()][column]
    });
    let parity: Vec<_> = x.column(0).iter().map(|code| code % 2.0).collect();
    let model =
        GradientBoostingClassifier::new().trees(5).fit(matrix(&x, &parity).categorical([0]));
    assert_eq!(model.unwrap().predict_matrix(&context(), &x).unwrap().values.to_vec(), parity);

    let y: Vec<_> = x.column(1).iter().map(|value| value + normal(&mut rng)).collect();
    let model = GradientBoostingRegressor::new()
        .trees(10)
        .max_leaves(2)
        .fit(matrix(&x, &y).categorical([0]));
    assert!(model.unwrap().importances()[1] > 0.9);
}

#[test]
fn data_without_a_split_gives_a_constant_and_says_so() {
    let y: Vec<_> = (0..100).map(|row| f64::from(row == 0)).collect();
    let (x, booster) = (column(&[1.0; 100]), GradientBoostingClassifier::new());
    let model = booster.fit(matrix(&x, &y)).unwrap();
    assert_close(&outputs(&model, &x), &[0.01; 100]);
    assert!(model.summary().unwrap().notices[0].contains("the model is a constant"));
    let balanced = booster.class_weights(ClassWeights::Balanced).fit(matrix(&x, &y)).unwrap();
    assert_close(&outputs(&balanced, &x), &[0.5; 100]);
    for loss in LOSSES {
        let model =
            GradientBoostingRegressor::new().loss(loss).fit(matrix(&column(&[1.0]), &[3.0]));
        assert_close(&outputs(&model.unwrap(), &column(&[2.0])), &[3.0]);
    }
}

#[test]
fn a_few_rows_are_enough_by_default() {
    let (x, y) = (column(&[1.0, 2.0, f64::NAN, f64::NAN]), [5.0, 5.0, 9.0, 9.0]);
    assert_within(
        &outputs(&GradientBoostingRegressor::new().fit(matrix(&x, &y)).unwrap(), &x),
        &y,
        1e-3,
    );
}
