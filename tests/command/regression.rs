//! `train linear`, `train logistic` and `train glm`, and the other commands on their models.

use approx::assert_relative_eq;
use serde_json::{Value, json};

use super::{Folder, assert_has};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn json_has_the_coefficients_and_their_errors_by_name() {
    let folder = Folder::new().with("a.csv", "x,y\n1,3\n2,5\n3,7\n4,10\n");
    let trained = folder.json("train linear a.csv --label y -o a.model");
    assert_relative_eq!(number(&trained["coefficients"]["x"]), 2.3);
    assert_relative_eq!(number(&trained["intercept"]), 0.5);
    assert_relative_eq!(number(&trained["standard_errors"]["x"]), 0.03_f64.sqrt());
    assert_eq!((&trained["rows"], &trained["converged"]), (&json!(4), &json!(true)));
    assert!(trained["seconds"]["read"].is_number() && trained["seconds"]["fit"].is_number());
    let inspected = folder.json("inspect a.model");
    for field in ["coefficients", "intercept_standard_error", "p_values", "intervals", "r2", "aic"]
    {
        assert!(!trained[field].is_null() && inspected[field] == trained[field], "{field}");
    }
    let ridge = folder.json("train linear a.csv --label y --reg-param 1");
    assert_relative_eq!(number(&ridge["coefficients"]["x"]), 1.15);
    assert!(ridge.get("p_values").is_none() && ridge.get("standard_errors").is_none());
}

#[test]
fn a_real_table_needs_no_preparation() {
    let folder = Folder::new();
    let run = folder.ok(
        "train logistic penguins.csv --label species --reg-param 0.01 --holdout 0.2 -o a.model",
    );
    assert_has(&run.err, &["column \"bill_length_mm\": filled", "with the training mean"]);
    assert_has(
        &run.out,
        &[
            "A multinomial logistic regression",
            "Gentoo: island=Dream",
            "sex=(missing)",
            "Reference levels: island=Biscoe",
        ],
    );
    let predicted = folder.ok("predict a.model penguins.csv").out;
    assert!(predicted.starts_with(
        "prediction,probability_Adelie,probability_Chinstrap,probability_Gentoo\nAdelie,"
    ));
    assert_eq!(predicted.lines().count(), 345);
    assert!(number(&folder.json("evaluate a.model penguins.csv")["metrics"]["accuracy"]) > 0.98);
    assert!(
        number(&folder.json("inspect a.model")["coefficients"]["Chinstrap"]["bill_length_mm"])
            > 0.0
    );
    assert_has(&folder.ok("train logistic penguins.csv --label species").err, &["separation"]);
}

#[test]
fn a_rate_is_fitted_with_an_offset() {
    let text = format!("kind,exposure,claims,other\na,0,2,1\na,{},4,2\nb,0,6,4\n", 2_f64.ln());
    let folder = Folder::new().with("a.csv", &text);
    let trained = folder.json("train glm a.csv --label claims --family poisson --offset exposure --features kind -o a.model");
    assert_eq!(trained["coefficients"].as_object().unwrap().len(), 1);
    assert_relative_eq!(number(&trained["coefficients"]["kind=b"]), 3_f64.ln(), epsilon = 1e-12);
    assert!(number(&folder.json("evaluate a.model a.csv")["metrics"]["rmse"]) < 1e-9);
}

#[test]
fn options_for_another_kind_are_refused() {
    let folder = Folder::new();
    let refuses = |line: &str, message| {
        folder.fails(&format!("train {line} penguins.csv --label year"), 2, &[message])
    };
    refuses("forest --reg-param 1", "do not apply to trees");
    refuses("linear --trees 5", "do not apply to a regression");
    refuses("linear --family poisson", "apply only to glm");
    refuses("linear --task classify", "use logistic");
    refuses("glm --family tweedie", "--variance-power");
    refuses("glm --family poisson --link logit", "--link must be identity, log");
    refuses("logistic --reg-param -1", "--reg-param must be finite and at least 0");
    folder.fails("train logistic penguins.csv --label bill_depth_mm", 2, &["looks like an amount"]);
    folder.fails("train linear penguins.csv --label species", 1, &["holds text"]);
}

#[test]
fn a_file_beyond_the_memory_limit_gives_the_same_model() {
    let line = |row: u32| {
        format!(
            "{},{},{}\n",
            row % 97,
            ["a", "b", "c"][row as usize % 3],
            (row % 97 + row % 41) / 70
        )
    };
    let folder = Folder::new()
        .with("a.csv", &format!("x,g,y\n{}", String::from_iter((0..400_000).map(line))));
    for kind in ["linear", "logistic"] {
        let train =
            |limit| folder.json(&format!("train {kind} a.csv --label y --memory-limit {limit}"));
        assert_eq!(train("1GiB")["coefficients"], train("1MiB")["coefficients"]);
    }
}
