//! Saving, loading and printing boosted models.

use super::*;
use crate::frames::{file_of, frames_of};

fn load(bytes: &[u8]) -> firesteel::Result<BoostedModel> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m"), bytes).unwrap();
    BoostedModel::load(folder.path().join("m"))
}

/// A model with each link, and rows for them.
fn models() -> ([BoostedModel; 4], Array2<f64>) {
    let (mut x, y) = noisy(120, 0.3, 1);
    x.column_mut(0).mapv_inplace(f64::round);
    let data = |count| matrix(&x, &classes(&y, count)).categorical([0]);
    let regressor = GradientBoostingRegressor::new().trees(2).max_leaves(3);
    let classifier = GradientBoostingClassifier::new().trees(2).max_leaves(3);
    let poisson = regressor.clone().loss(Loss::Poisson);
    let all = [
        regressor.fit(data(4)),
        poisson.fit(data(4)),
        classifier.fit(data(2)),
        classifier.fit(data(3)),
    ];
    (all.map(Result::unwrap), x)
}

#[test]
fn a_loaded_model_is_the_saved_one() {
    let (models, x) = models();
    for (model, link) in models.into_iter().zip(["identity", "log", "logit", "softmax"]) {
        let bytes = file(Ok(model.clone()));
        let again = load(&bytes).unwrap();
        assert_eq!((again.link(), again.base_scores()), (link, model.base_scores()));
        assert_eq!(outputs(&again, &x), outputs(&model, &x));
        assert!(again.summary().is_none() && file(Ok(again)) == bytes);
        assert_fails(loaded(&bytes), &["\"boosting\"", "not a forest"]);
    }
}

#[test]
fn nonsense_behind_valid_checksums_is_refused_or_harmless() {
    let (ctx, mut refused) = (context(), 0);
    for model in models().0 {
        let frames = frames_of(&file(Ok(model)));
        for (frame, place) in
            (1..3).flat_map(|frame| (0..frames[frame].len()).map(move |at| (frame, at)))
        {
            for change in [1, 2, 3] {
                let mut frames = frames.clone();
                frames[frame][place] ^= change;
                let Ok(model) = load(&file_of(&Vec::from_iter(frames.iter().map(Vec::as_slice))))
                else {
                    refused += 1;
                    continue;
                };
                // A changed width is refused here.
                _ = model.predict_matrix(&ctx, normal_matrix(9, 4, 1));
                assert!(model.tree(0).unwrap().to_string().contains("add"));
            }
        }
    }
    assert!(refused > 500);
}

#[test]
fn leaves_print_what_they_add() {
    let x = column(&[1.0, 2.0, 3.0]);
    let model = GradientBoostingRegressor::new().max_leaves(2).learning_rate(0.5);
    let model = model.fit(matrix(&x, &[1.0, 1.0, 7.0])).unwrap();
    assert_eq!(model.base_scores(), [3.0]);
    let expected = "if x0 <= 2.5 (or missing)\n  add -1.0\nelse\n  add 2.0\n";
    assert_eq!(model.tree(0).unwrap().to_string(), expected);
    let model = GradientBoostingClassifier::new().fit(matrix(&x, &[10.0, 20.0, 30.0])).unwrap();
    assert!(model.tree(4).unwrap().to_string().contains(" to 20\n"));
}
