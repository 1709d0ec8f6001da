//! The loss of each round, and stopping by it.

use firesteel::engine::CancelToken;

use super::*;

fn mean(terms: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = terms.len() as f64;
    terms.sum::<f64>() / count
}

#[test]
fn recorded_losses_are_those_of_the_models_predictions() {
    let ((x, y), (other_x, other_y)) = (noisy(400, 0.5, 1), noisy(150, 0.5, 2));
    type Rule = fn(f64, f64) -> f64;
    let rules: [(Loss, Rule); 3] = [
        (Loss::Squared, |y, f| (y - f).powi(2)),
        (Loss::Absolute, |y, f| (y - f).abs()),
        (Loss::Poisson, |y, f| 2.0 * (if y > 0.0 { y * (y / f).ln() } else { 0.0 } - y + f)),
    ];
    for (loss, rule) in rules {
        let (y, other_y) = (classes(&y, 5), classes(&other_y, 5));
        // Rows that a round did not sample must follow its tree too.
        let booster = GradientBoostingRegressor::new().trees(7).subsample(0.5).loss(loss);
        let model =
            booster.fit_with_validation(matrix(&x, &y), matrix(&other_x, &other_y)).unwrap();
        let loss_of =
            |x, y: &[f64]| mean(y.iter().zip(outputs(&model, x)).map(|(&y, f)| rule(y, f)));
        let summary = model.summary().unwrap();
        assert_close(&summary.training_loss[6..], &[loss_of(&x, &y)]);
        assert_close(&summary.validation_loss[6..], &[loss_of(&other_x, &other_y)]);
    }
    for count in [2, 4] {
        let (y, other_y) = (classes(&y, count), classes(&other_y, count));
        let booster = GradientBoostingClassifier::new().trees(7);
        let model =
            booster.fit_with_validation(matrix(&x, &y), matrix(&other_x, &other_y)).unwrap();
        let loss_of = |x: &Array2<f64>, y: &[f64]| {
            let all = model.predict_matrix(&context(), x).unwrap().probabilities.unwrap();
            mean(y.iter().enumerate().map(|(row, &class)| -all[[row, class as usize]].ln()))
        };
        let summary = model.summary().unwrap();
        assert_close(&summary.training_loss[6..], &[loss_of(&x, &y)]);
        assert_close(&summary.validation_loss[6..], &[loss_of(&other_x, &other_y)]);
    }
}

#[test]
fn it_keeps_the_rounds_up_to_the_best() {
    let ((x, y), (other_x, other_y)) = (noisy(500, 1.5, 1), noisy(500, 1.5, 2));
    let (data, other) = (matrix(&x, &classes(&y, 3)), matrix(&other_x, &classes(&other_y, 3)));
    let booster = GradientBoostingClassifier::new().trees(300);
    let model = booster.clone().early_stopping(5).fit_with_validation(&data, other).unwrap();
    let (losses, rounds) = (&model.summary().unwrap().validation_loss, model.rounds());
    assert_eq!((losses.len(), model.num_trees()), (rounds + 5, 3 * rounds));
    assert!(rounds > 1 && losses.iter().all(|&loss| loss >= losses[rounds - 1]));
    assert!(file(booster.trees(rounds).fit(&data)) == file(Ok(model)));
}

#[test]
fn no_tree_learns_from_the_rows_set_aside() {
    // The labels are noise, which the trees learn by heart.
    let (x, y) = (normal_matrix(400, 4, 1), normal_matrix(400, 1, 2).into_raw_vec_and_offset().0);
    let booster = GradientBoostingRegressor::new().min_leaf(1).learning_rate(0.5).trees(40);
    let model = booster.early_stopping(40).validation_fraction(0.25).fit(matrix(&x, &y)).unwrap();
    let summary = model.summary().unwrap();
    assert_eq!(model.training_rows(), 300);
    assert!(summary.training_loss[39] < 0.01 && summary.validation_loss[39] > 1.0, "{summary:?}");
}

#[test]
fn a_rare_class_stays_in_training_and_an_unknown_one_is_left_out() {
    let (x, y) = noisy(200, 0.1, 1);
    let mut y = classes(&y, 2);
    let known = matrix(&x, &y);
    y[0] = 7.0;
    let booster = GradientBoostingClassifier::new().trees(3).early_stopping(2);
    let model = booster.clone().validation_fraction(0.9).fit(matrix(&x, &y)).unwrap();
    assert!(model.base_scores()[2].exp() > 0.04, "{:?}", model.base_scores());

    let model = booster.fit_with_validation(known, matrix(&x, &y)).unwrap();
    let notices = &model.summary().unwrap().notices;
    assert_eq!(notices, &["left out 1 validation row, for a class that training never saw"]);
}

#[test]
fn it_can_be_cancelled_between_rounds() {
    let ((x, y), token) = (noisy(2000, 1.0, 1), CancelToken::new());
    let remote = token.clone();
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        remote.cancel();
    });
    let endless = GradientBoostingRegressor::new().trees(1_000_000);
    assert!(matches!(
        token.scope(|| endless.fit(matrix(&x, &y))),
        Err(firesteel::Error::Cancelled)
    ));
}
