//! Metrics against Spark's outputs, plain twins and hand-worked cases.

mod support;

use approx::assert_relative_eq;
use firesteel::ml::metrics::{
    BinaryMetrics, ClassScores, ClassificationMetrics, ConfusionMatrix, RegressionMetrics,
};
use ndarray::{Array2, array};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;
use support::{assert_error, parse, seeded};

fn names(count: usize) -> Vec<String> {
    (0..count).map(|class| format!("c{class}")).collect()
}

/// Calls `check` with the columns, weights and contents of each of Spark's cases on `data`.
fn for_each_spark_case(data: &str, check: impl Fn(&Value, &[f64], &Value)) {
    let reference: Value = serde_json::from_str(include_str!("reference/evaluators.json")).unwrap();
    let columns = &reference["data"][data];
    let mut cases: Vec<Value> = parse(&reference["cases"]);
    cases.retain(|case| case["input"]["data"] == data);
    assert!(!cases.is_empty());
    for case in &cases {
        let mut weights: Vec<f64> = parse(&columns["w"]);
        if case["input"]["params"]["weightCol"].is_null() {
            weights.fill(1.0);
        }
        check(columns, &weights, case);
    }
}

fn assert_outputs(case: &Value, ours: impl Fn(&str) -> f64) {
    for (metric, expected) in case["output"].as_object().unwrap() {
        let (ours, expected) = (ours(metric), expected.as_f64().unwrap());
        assert!(
            (ours - expected).abs() < 1e-12,
            "{} {metric}: {ours}, not {expected}",
            case["name"]
        );
    }
}

#[test]
fn regression_matches_spark() {
    for_each_spark_case("regression", |columns, weights, case| {
        let [labels, predictions] = ["label", "prediction"].map(|c| parse::<Vec<_>>(&columns[c]));
        let metrics = RegressionMetrics::of_weighted(&labels, &predictions, weights).unwrap();
        // Spark scales the total sum of squares by this factor, which is 1 for unit weights.
        let total: f64 = weights.iter().sum();
        let defect = (total - 1.0) / (total - weights.iter().map(|w| w * w).sum::<f64>() / total);
        assert_outputs(case, |metric| match metric {
            "rmse" => metrics.rmse(),
            "mse" => metrics.mse(),
            "mae" => metrics.mae(),
            "var" => metrics.explained_variance(),
            "r2" if case["input"]["params"]["throughOrigin"] == true => metrics.r2_through_origin(),
            "r2" => 1.0 - (1.0 - metrics.r2()) / defect,
            other => panic!("unknown metric {other}"),
        });
    });
}

#[test]
fn areas_match_spark() {
    for_each_spark_case("binary", |columns, weights, case| {
        let labels = Vec::from_iter(parse::<Vec<f64>>(&columns["label"]).iter().map(|&y| y == 1.0));
        let scores: Vec<f64> = parse(&columns["rawPrediction"]);
        let metrics = BinaryMetrics::of_weighted(&labels, &scores, weights).unwrap();
        assert_outputs(case, |metric| match metric {
            "areaUnderROC" => metrics.roc_auc().unwrap(),
            "areaUnderPR" => metrics.pr_auc().unwrap(),
            other => panic!("unknown metric {other}"),
        });
    });
}

#[test]
fn classification_matches_spark() {
    for_each_spark_case("multiclass", |columns, weights, case| {
        let labels =
            Vec::from_iter(parse::<Vec<f64>>(&columns["label"]).iter().map(|&y| y as usize));
        let probabilities = Array2::from(parse::<Vec<[f64; 4]>>(&columns["probability"]));
        let metrics =
            ClassificationMetrics::of_weighted(names(4), &labels, &probabilities, weights).unwrap();
        let param = |name: &str| case["input"]["params"][name].as_f64().unwrap();
        let matrix = metrics.confusion();
        let class = || matrix.class(param("metricLabel") as usize);
        assert_outputs(case, |metric| match metric {
            "accuracy" => metrics.accuracy(),
            "hammingLoss" => 1.0 - metrics.accuracy(),
            "logLoss" => metrics.log_loss(),
            "f1" => matrix.weighted_average(ClassScores::f1),
            "weightedPrecision" => matrix.weighted_average(ClassScores::precision),
            "weightedRecall" | "weightedTruePositiveRate" => {
                matrix.weighted_average(ClassScores::recall)
            }
            "weightedFalsePositiveRate" => {
                matrix.weighted_average(ClassScores::false_positive_rate)
            }
            "weightedFMeasure" => matrix.weighted_average(|class| class.f_beta(param("beta"))),
            "precisionByLabel" => class().precision(),
            "recallByLabel" => class().recall(),
            "fMeasureByLabel" => class().f1(),
            "falsePositiveRateByLabel" => class().false_positive_rate(),
            other => panic!("unknown metric {other}"),
        });
    });
}

#[test]
fn a_large_offset_costs_r2_no_digits() {
    let labels = [4.0, 7.0, 13.0, 16.0].map(|y| y + 1e9);
    let metrics = RegressionMetrics::of(&labels, &labels.map(|y| y + 3.0)).unwrap();
    assert_relative_eq!(metrics.r2(), 1.0 - 36.0 / 90.0, max_relative = 1e-14);
}

#[test]
fn constant_labels_have_an_r2_of_one_or_zero() {
    let r2 = |predictions: [f64; 3]| RegressionMetrics::of(&[0.1; 3], &predictions).unwrap().r2();
    assert_eq!((r2([0.1; 3]), r2([0.1, 0.1, 0.2])), (1.0, 0.0));
}

#[test]
fn empty_accumulators_score_nan() {
    let (numbers, classes) = (RegressionMetrics::new(), ClassificationMetrics::new(names(2)));
    let scores = [numbers.rmse(), numbers.r2(), classes.accuracy(), classes.log_loss()];
    assert!(scores.iter().all(|score| score.is_nan()), "{scores:?}");
}

#[test]
fn tied_scores_count_half_in_any_order() {
    let rows = [(false, 0.2), (true, 0.5), (false, 0.5), (true, 0.9)];
    let orders = (0..256).map(|code: usize| [0, 2, 4, 6].map(|shift| code >> shift & 3));
    for order in orders.filter(|order| (0..4).all(|row| order.contains(&row))) {
        let metrics = BinaryMetrics::of(&order.map(|i| rows[i].0), &order.map(|i| rows[i].1));
        assert_eq!(metrics.unwrap().roc_auc().unwrap(), 0.875);
    }
}

#[test]
fn areas_need_two_classes() {
    let positives = BinaryMetrics::of(&[true, true], &[0.2, 0.7]).unwrap();
    assert_error(positives.roc_auc(), "no row is negative");
    assert_error(positives.pr_auc(), "no row is negative");
    let weightless = BinaryMetrics::of_weighted(&[true, false], &[0.2, 0.7], &[0.0, 1.0]).unwrap();
    assert_error(weightless.roc_auc(), "no row is positive");
    assert_error(ClassificationMetrics::new(names(3)).roc_auc(), "there are 3");
}

#[test]
fn bad_input_is_named() {
    let weighted = |weights: &[f64]| RegressionMetrics::of_weighted(&[1.0; 2], &[1.0; 2], weights);
    assert_error(weighted(&[1.0, -1.0]), "row 1: the weight must be finite and not negative");
    assert_error(weighted(&[f64::NAN, 1.0]), "row 0: the weight");
    assert_error(weighted(&[0.0, 0.0]), "the sum of the weights must be positive");
    assert_error(weighted(&[1.0]), "2 labels but 1 weights");
    assert_error(RegressionMetrics::of(&[], &[]), "no rows");
    assert_error(RegressionMetrics::of(&[1.0, 2.0], &[1.0]), "row 1 is incomplete");
    assert_error(RegressionMetrics::of(&[1.0, f64::NAN], &[1.0; 2]), "row 1: the label");
    assert_error(RegressionMetrics::of(&[1.0], &[f64::INFINITY]), "row 0: the prediction");
    assert_error(BinaryMetrics::of(&[true, false], &[0.0, f64::NAN]), "row 1: the score");
    assert_error(ConfusionMatrix::of(names(2), &[0, 1], &[0, 2]), "row 1: the prediction");

    let classify = |classes, labels: &[usize], last| {
        ClassificationMetrics::of(names(classes), labels, &array![[1.0, 0.0], [0.5, last]])
    };
    assert_error(classify(3, &[0, 1], 0.5), "3 classes but 2 columns");
    assert_error(classify(2, &[0, 2], 0.5), "row 1: the label must be below 2");
    assert_error(classify(2, &[0, 1], f64::NAN), "row 1: the probability");
}

#[test]
fn the_report_counts_an_unseen_label_as_wrong() {
    let mut metrics = ClassificationMetrics::new(vec!["no".into(), "yes".into()]);
    metrics.add(0, &[0.5, 0.5], 2.0);
    metrics.add(1, &[0.0, 1.0], 1.0);
    metrics.add_unseen(&[0.0, 1.0], 1.0);
    // The log loss is (2 ln 2 + 15 ln 10) / 4.
    let expected = "\
accuracy  0.7500
log loss  8.9813
ROC area  1.0000
PR area   1.0000

class             precision  recall      F1  support
no                   1.0000  1.0000  1.0000        2
yes                  0.5000  1.0000  0.6667        1
(unseen)             0.0000  0.0000  0.0000        1
macro average        0.5000  0.6667  0.5556
weighted average     0.6250  0.7500  0.6667

actual \\ predicted  no  yes
no                   2    0
yes                  0    1
(unseen)             0    1";
    assert_eq!(metrics.to_string(), expected);
    assert_eq!(parse::<ClassificationMetrics>(&serde_json::json!(metrics)), metrics);
}

#[test]
fn regression_prints_errors_of_any_size() {
    let text = |error| RegressionMetrics::of(&[0.0], &[error]).unwrap().to_string();
    assert_eq!(text(50169.2), "RMSE  50169\nMAE   50169\nR²    0.0000");
    assert!(text(2.5e-7).starts_with("RMSE  2.5000e-7\n"));
}

#[test]
fn a_hundred_thousand_classes_print_as_their_commonest_confusions() {
    let mut matrix = ConfusionMatrix::new(names(100_000));
    (1..=100).for_each(|class| matrix.add(class, class + 1, class as f64));
    let text = matrix.to_string();
    assert!(text.starts_with("actual  predicted  rows\nc100    c101        100\n"), "{text}");
    assert!(text.ends_with("\nand 85 rarer confusions"), "{text}");
}

#[test]
fn merging_matches_classes_by_name() {
    let of = |names: [&str; 2]| {
        ClassificationMetrics::of(names.map(String::from).into(), &[0, 1], &Array2::eye(2)).unwrap()
    };
    let merged = of(["a", "b"]).merge(of(["b", "c"]));
    assert_eq!(Vec::from_iter(merged.confusion().cells()), [(0, 0, 1.0), (1, 1, 2.0), (2, 2, 1.0)]);
    assert_eq!(merged.accuracy(), 0.75);
    assert_error(merged.roc_auc(), "the same two classes");
}

/// Fills an accumulator for each run of five rows, and merges them.
fn in_parts<R, M: Clone>(rows: &[R], zero: M, add: fn(&mut M, &R), merge: fn(M, M) -> M) -> M {
    let part = |rows: &[R]| {
        let mut metrics = zero.clone();
        rows.iter().for_each(|row| add(&mut metrics, row));
        metrics
    };
    rows.chunks(5).map(part).fold(zero.clone(), merge)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn r2_matches_two_passes(rows in vec((-9.0..9_f64, -9.0..9_f64, 0.1..5_f64), 2..40)) {
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            rows.iter().map(|&(label, prediction, w)| w * term(label, prediction)).sum()
        };
        let mean = sum(&|y, _| y) / sum(&|_, _| 1.0);
        let expected = 1.0 - sum(&|y, p| (y - p).powi(2)) / sum(&|y, _| (y - mean).powi(2));
        let add = |m: &mut RegressionMetrics, &(y, p, w): &_| m.add(y, p, w);
        let metrics = in_parts(&rows, RegressionMetrics::new(), add, RegressionMetrics::merge);
        assert_relative_eq!(metrics.r2(), expected, epsilon = 1e-12, max_relative = 1e-9);
        assert_eq!(metrics.count(), rows.len() as u64);
    }

    #[test]
    fn roc_area_matches_counting_pairs(rows in vec((any::<bool>(), -3..3_i32, 0.1..5_f64), 0..40)) {
        let (mut won, mut pairs) = (0.0, 0.0);
        for (_, high, v) in rows.iter().filter(|row| row.0) {
            for (_, low, w) in rows.iter().filter(|row| !row.0) {
                won += v * w * f64::from(high.cmp(low) as i32 + 1) / 2.0;
                pairs += v * w;
            }
        }
        let add = |m: &mut BinaryMetrics, &(y, score, w): &(_, i32, _)| m.add(y, score.into(), w);
        match in_parts(&rows, BinaryMetrics::new(), add, BinaryMetrics::merge).roc_auc() {
            Ok(area) => assert_relative_eq!(area, won / pairs, epsilon = 1e-12),
            Err(_) => assert_eq!(pairs, 0.0),
        }
    }

    #[test]
    fn confusion_matches_a_dense_table(rows in vec((0..4_usize, 0..4_usize, 1..4_u8), 1..40)) {
        let mut table = Array2::<f64>::zeros((4, 4));
        rows.iter().for_each(|&(y, p, w)| table[[y, p]] += f64::from(w));
        let add = |m: &mut ConfusionMatrix, &(y, p, w): &(_, _, u8)| m.add(y, p, w.into());
        let matrix = in_parts(&rows, ConfusionMatrix::new(names(4)), add, ConfusionMatrix::merge);
        assert_eq!(Array2::from_shape_fn((4, 4), |(y, p)| matrix.get(y, p)), table);
        assert_eq!(matrix.accuracy(), table.diag().sum() / table.sum());
        // A class that never occurs has an F1 of 0/0 here, and is left out.
        let f1 = |c| 2.0 * table[[c, c]] / (table.row(c).sum() + table.column(c).sum());
        let scores = Vec::from_iter((0..4).map(f1).filter(|score| !score.is_nan()));
        let expected = scores.iter().sum::<f64>() / scores.len() as f64;
        assert_relative_eq!(matrix.macro_average(ClassScores::f1), expected, epsilon = 1e-12);
    }
}
