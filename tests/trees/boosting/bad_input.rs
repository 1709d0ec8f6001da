//! Settings and data that boosting refuses.

use super::*;

#[test]
fn settings_out_of_range_name_the_rule_and_the_value() {
    let ((x, y), new) = (noisy(50, 0.1, 1), GradientBoostingRegressor::new);
    for (booster, parts) in [
        (new().learning_rate(0.0), ["learning_rate", "above 0"]),
        (new().learning_rate(f64::NAN), ["learning_rate", "NaN"]),
        (new().learning_rate(1.5), ["at most 1", "1.5"]),
        (new().trees(0), ["trees", "between 1 and"]),
        (new().max_leaves(1), ["max_leaves", "at least 2"]),
        (new().l2(-1.0), ["l2", "-1"]),
        (new().subsample(0.0), ["subsample", "above 0"]),
        (new().features_per_tree(MaxFeatures::Count(0)), ["features_per_tree", "at least 1"]),
        (new().early_stopping(0), ["early_stopping", "at least 1"]),
        (new().validation_fraction(1.0), ["validation_fraction", "below 1"]),
        (new().huber_quantile(0.0), ["huber_quantile", "above 0"]),
        (new().early_stopping(3).validation_fraction(0.001), ["0.001", "none of the 50 rows"]),
    ] {
        assert_fails(booster.fit(matrix(&x, &y)), &parts);
    }
}

#[test]
fn extreme_settings_give_a_finite_model() {
    let ((x, y), new) = (noisy(50, 0.1, 1), GradientBoostingRegressor::new);
    for booster in [
        new().l2(f64::MAX),
        new().min_leaf(usize::MAX),
        new().max_leaves(usize::MAX).max_depth(usize::MAX),
        new().subsample(1e-300).loss(Loss::Huber),
        new().early_stopping(usize::MAX).validation_fraction(0.999),
    ] {
        assert!(
            outputs(&booster.fit(matrix(&x, &y)).unwrap(), &x)
                .iter()
                .all(|value| value.is_finite())
        );
    }
}

#[test]
fn the_poisson_loss_needs_counts() {
    let (x, booster) =
        (column(&[1.0, 2.0, 3.0]), GradientBoostingRegressor::new().loss(Loss::Poisson));
    let (good, bad) = (matrix(&x, &[1.0, 0.0, 2.0]), matrix(&x, &[1.0, -2.5, 0.0]));
    assert_fails(booster.fit(&bad), &["row 1 ", "-2.5", "0 or more"]);
    assert_fails(booster.fit_with_validation(good, &bad), &["row 1 ", "-2.5"]);
    assert_fails(booster.fit(matrix(&x, &[0.0; 3])), &["Poisson", "0 in every row"]);
}

#[test]
fn validation_rows_must_suit_the_training_rows() {
    let ((x, y), booster) = (noisy(50, 0.1, 1), GradientBoostingClassifier::new());
    let data = matrix(&x, &classes(&y, 2));
    let narrow = matrix(&column(&[1.0]), &[1.0]);
    assert_fails(booster.fit_with_validation(&data, narrow), &["takes 4 features", "has 1"]);
    assert_fails(
        booster.fit_with_validation(&data, matrix(&x, &[5.0; 50])),
        &["no validation row"],
    );
}

#[test]
fn too_many_classes_are_refused_at_once() {
    let ids = Vec::from_iter((0..20_000).map(f64::from));
    let model = GradientBoostingClassifier::new().fit(matrix(&column(&ids), &ids));
    assert_fails(model, &["20000 classes", "100 rounds", "at most 1000000 trees"]);
}
