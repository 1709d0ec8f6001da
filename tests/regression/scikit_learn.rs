//! scikit-learn 1.9's answers on Spark's weighted rows, after the conversions that
//! docs/regression.md gives. Each comment has the estimator, which was run to a tolerance of 1e-12.

use firesteel::prelude::*;
use serde_json::Value;

use crate::rows::*;
use crate::support::parse;

/// The rows, and their total weight.
fn weighted(file: &str, pointer: &str, label: &str) -> (TrainingSet, f64) {
    let file: Value = serde_json::from_str(file).unwrap();
    let data = file.pointer(pointer).unwrap();
    let rows = Rows::recorded(data, label).weighted(&parse::<Vec<f64>>(&data["w"]));
    (rows.dense(), rows.total_weight())
}

#[test]
fn linear_regression() {
    let (set, weight) = weighted(include_str!("../reference/linear.json"), "/data/main", "y");
    let linear = || LinearRegression::new().standardize(false);
    // Ridge(alpha=7)
    let ridge = linear().reg_param(7.0 / weight).fit(&set).unwrap();
    assert_close(
        &solution(&ridge),
        &[4.8237518, -0.724335148, 1.29004028, -0.0907791311, 1.70799319],
        1e-7,
    );
    // ElasticNet(alpha=0.3, l1_ratio=0.6)
    let net = linear().reg_param(0.3).elastic_net(0.6).fit(&set).unwrap();
    assert_close(&solution(&net), &[4.35524985, -0.679365245, 0.0, -0.0661227618, 2.9236918], 1e-7);
    // HuberRegressor(alpha=2, epsilon=1.35), which stops on its own at about five digits.
    let huber = linear().huber(1.35).reg_param(2.0 / weight).fit(&set).unwrap();
    assert_close(
        &solution(&huber),
        &[5.08807593, -0.743217115, 1.82687118, -0.201481792, 1.0720248],
        1e-4,
    );
}

#[test]
fn logistic_regression() {
    let (set, weight) = weighted(include_str!("../reference/logistic.json"), "/data", "y2");
    // LogisticRegression(C=0.5)
    let model =
        LogisticRegression::new().standardize(false).reg_param(1.0 / (0.5 * weight)).fit(set);
    assert_close(
        &solution(&model.unwrap()),
        &[1.31634171, -0.302714335, 1.00968735, 0.121051937, -2.12473503],
        1e-7,
    );
}

#[test]
fn generalized_linear_regression() {
    let (set, _) = weighted(include_str!("../reference/glm.json"), "/data", "claims");
    // TweedieRegressor(power=1.5, link="log", alpha=0.2)
    let glm = GeneralizedLinearRegression::new().family(Family::Tweedie(1.5)).link(Link::Log);
    let model = glm.standardize(false).reg_param(0.2).fit(set).unwrap();
    assert_close(&solution(&model), &[0.130726959, -0.0441746759, 0.315681576, 0.522479232], 1e-7);
}
