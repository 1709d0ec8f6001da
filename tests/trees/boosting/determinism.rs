//! One seed gives one model.

use super::*;

#[test]
fn threads_and_partitions_change_nothing() {
    // The larger set has its counting and dividing shared out among threads.
    for (count, rounds) in [(300, 10), (50_000, 2)] {
        let (mut x, y) = noisy(count, 0.5, 1);
        x.column_mut(1).mapv_inplace(|value| if value > 1.5 { f64::NAN } else { value });
        x.column_mut(3).mapv_inplace(|value| (4.0 * value).round());
        let files = |threads, partitions| {
            let ctx = Context::builder().threads(threads).partitions(partitions).build().unwrap();
            let data = |y: &[f64]| TrainingSet::from_matrix(&ctx, &x, y).unwrap().categorical([3]);
            let weighted =
                |y: &[f64]| data(y).weights((0..count).map(|row| (row % 5) as f64 / 3.0));
            let classifier = GradientBoostingClassifier::new().trees(rounds).seed(1);
            let regressor = GradientBoostingRegressor::new().trees(rounds).seed(1);
            let sampled = regressor.clone().subsample(0.6).features_per_tree(MaxFeatures::Count(3));
            [
                classifier.clone().max_depth(5).fit(data(&classes(&y, 2))),
                classifier.early_stopping(1).fit(weighted(&classes(&y, 3))),
                regressor.clone().fit_with_validation(data(&y), weighted(&y)),
                regressor.loss(Loss::Huber).fit(weighted(&y)),
                sampled.max_features(MaxFeatures::Count(2)).fit(data(&y)),
            ]
            .map(|model| {
                let summary = model.as_ref().unwrap().summary().unwrap().clone();
                (file(model), summary.training_loss, summary.validation_loss)
            })
        };
        let expected = files(1, 1);
        for (threads, partitions) in [(2, 4), (8, 7), (3, 100)] {
            assert!(
                files(threads, partitions) == expected,
                "{threads} threads, {partitions} partitions"
            );
        }
    }
}

#[test]
fn wide_sparse_rows_give_one_model_in_any_layout_and_on_any_threads() {
    let x = normal_matrix(1500, 900, 2).mapv(|value| if value.abs() < 2.0 { 0.0 } else { value });
    let y: Vec<_> = x.outer_iter().map(|row| row[5] - row[450] + row[890]).collect();
    let booster = GradientBoostingRegressor::new().trees(2).max_leaves(8).min_leaf(2);
    let files = [1, 2, 5].map(|threads| {
        let ctx = Context::builder().threads(threads).build().unwrap();
        let points = x.outer_iter().zip(&y).map(|(row, &label)| {
            LabeledPoint::new(label, if threads == 1 { row.to_vec().into() } else { sparse(row) })
        });
        file(booster.fit(&ctx.parallelize_with(points, threads)))
    });
    assert!(files[1] == files[0] && files[2] == files[0]);
}

#[test]
fn each_kind_of_sampling_follows_the_seed() {
    let (x, y) = noisy(300, 0.5, 1);
    let (booster, half) = (GradientBoostingRegressor::new().trees(5), MaxFeatures::Fraction(0.5));
    for sampled in [
        booster.clone().subsample(0.5),
        booster.clone().max_features(half),
        booster.clone().features_per_tree(half),
    ] {
        let [first, second] =
            [1, 2].map(|seed| file(sampled.clone().seed(seed).fit(matrix(&x, &y))));
        assert!(first != second);
    }
}
