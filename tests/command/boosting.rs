//! `train boosting`, and the other commands on its models.

use serde_json::json;

use super::{Folder, assert_has};

#[test]
fn a_boosted_model_is_trained_inspected_evaluated_and_used() {
    let folder = Folder::new();
    let trained = folder.json("train boosting penguins.csv --label species --trees 20 -o m");
    assert_eq!((&trained["rounds"], &trained["trees"]), (&json!(20), &json!(60)));
    assert_eq!(trained["training_loss"].as_array().unwrap().len(), 20);
    let inspected = folder.json("inspect m");
    for field in ["link", "base_scores", "importances", "nodes", "classes"] {
        assert!(!trained[field].is_null() && inspected[field] == trained[field], "{field}");
    }
    let parts = ["60 trees, 20 for each class", "Link: softmax", "to Chinstrap"];
    assert_has(&folder.ok("inspect m --tree 1").out, &parts);
    assert!(folder.json("evaluate m penguins.csv")["metrics"]["accuracy"].as_f64() > Some(0.98));
    assert_has(
        &folder.ok("predict m penguins.csv").out,
        &["prediction,probability_Adelie", "\nAdelie,0.9"],
    );
}

#[test]
fn options_reach_the_trainer() {
    let folder = Folder::new().with("a.csv", "x,y\n1,1\n2,1\n3,7\n4,3\n");
    // The loss says that the few whole numbers are amounts.
    folder.ok("train boosting a.csv --label y --loss squared --trees 1 --max-leaves 2 --learning-rate 0.5 --l2 2 -o m");
    assert_eq!(folder.ok("predict m a.csv").out, "prediction\n2.5\n2.5\n3.5\n3.5\n");
    assert_eq!(folder.json("train boosting a.csv --label y --loss poisson")["link"], "log");

    let line = "train boosting penguins.csv --label body_mass_g --trees 900 --early-stopping 4";
    let stopped = folder.json(line);
    let rounds_run = stopped["validation_loss"].as_array().unwrap().len();
    assert_eq!((&stopped["rounds"], &stopped["rows"]), (&json!(rounds_run - 4), &json!(308)));
    assert_has(&folder.ok(line).out, &["on the rows set aside", "the later ones were dropped"]);
}

#[test]
fn options_that_do_not_apply_are_usage_errors() {
    for (options, part) in [
        ("forest --learning-rate 0.1", "only to train boosting"),
        ("logistic --max-leaves 4", "options for trees"),
        ("boosting --impurity gini", "do not apply to boosting"),
        ("boosting --loss huber --task classify", "only to regression"),
        ("boosting --huber-quantile 0.5", "needs --loss huber"),
        ("boosting --validation-fraction 0.5", "--early-stopping"),
        ("boosting --learning-rate -1", "above 0"),
    ] {
        Folder::new().fails(&format!("train {options} penguins.csv --label sex"), 2, &[part]);
    }
}
