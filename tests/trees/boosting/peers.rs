//! Recorded predictions of LightGBM, XGBoost and scikit-learn, on data with a bin for every value.

use std::collections::HashMap;

use ndarray::s;
use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
struct Reference {
    x: Vec<f64>,
    weights: Vec<f64>,
    cases: Vec<Case>,
    #[serde(flatten)]
    labels: HashMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Case {
    by: String,
    label: String,
    loss: String,
    weighted: bool,
    missing: bool,
    max_depth: Option<usize>,
    max_leaves: Option<usize>,
    min_leaf: usize,
    l2: f64,
    outputs: Vec<f64>,
}

#[test]
fn every_loss_gives_the_predictions_of_a_peer() {
    let all: Reference =
        serde_json::from_str(include_str!("../../reference/boosting.json")).unwrap();
    assert_eq!(all.cases.len(), 9);
    for case in &all.cases {
        let mut x = Array2::from_shape_vec((all.weights.len(), 3), all.x.clone()).unwrap();
        if case.missing {
            x.slice_mut(s![..;7, 1]).fill(f64::NAN);
        }
        let data = matrix(&x, &Vec::deserialize(&all.labels[&case.label]).unwrap());
        let data = if case.weighted { data.weights(all.weights.clone()) } else { data };
        macro_rules! fit {
            ($booster:expr) => {{
                let booster = $booster.trees(10).min_leaf(case.min_leaf).l2(case.l2);
                match case.max_depth {
                    Some(depth) => booster.max_depth(depth).fit(data),
                    None => booster.max_leaves(case.max_leaves.unwrap()).fit(data),
                }
            }};
        }
        let regressor = GradientBoostingRegressor::new();
        let model = match (&case.label[..], &case.loss[..]) {
            ("two" | "three", _) => fit!(GradientBoostingClassifier::new()),
            (_, "absolute") => fit!(regressor.loss(Loss::Absolute)),
            (_, "huber") => fit!(regressor.loss(Loss::Huber)),
            (_, "poisson") => fit!(regressor.loss(Loss::Poisson)),
            _ => fit!(regressor),
        };
        let ours = outputs(&model.unwrap(), &x.slice(s![..;12, ..]).to_owned());
        // The peers keep gradients as 32-bit floats.
        let agrees = approx::abs_diff_eq!(ours[..], case.outputs[..], epsilon = 1e-6);
        assert!(agrees, "{}, {}: {ours:?} against {:?}", case.by, case.loss, case.outputs);
    }
}
