//! Single trees, held to Spark's recorded answers.

use firesteel::ml::Impurity;
use firesteel::prelude::*;
use ndarray::{Array2, array};
use serde_json::Value;

use crate::support::*;

fn reference() -> Value {
    serde_json::from_str(include_str!("../reference/trees.json")).unwrap()
}

fn case(name: &str) -> Value {
    reference()["cases"]
        .as_array()
        .unwrap()
        .iter()
        .find(|case| case["name"] == name)
        .unwrap()
        .clone()
}

fn floats(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).collect()
}

fn rows(list: &Value) -> Array2<f64> {
    let rows: Vec<_> = list.as_array().unwrap().iter().map(floats).collect();
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

/// The leaf of Spark's tree that `row` reaches.
fn spark_leaf<'a>(nodes: &'a Value, row: &[f64]) -> &'a Value {
    let mut node = &nodes[0];
    while let Some(feature) = node["split"]["featureIndex"].as_u64() {
        let (value, test) =
            (row[feature as usize], floats(&node["split"]["leftCategoriesOrThreshold"]));
        let left = if node["split"]["numCategories"] == -1 {
            value <= test[0]
        } else {
            test.contains(&value)
        };
        node =
            &nodes[node[if left { "leftChild" } else { "rightChild" }].as_u64().unwrap() as usize];
    }
    node
}

fn fit(input: &Value) -> (ForestModel, Array2<f64>) {
    let (data, params) = (&reference()["data"], &input["params"]);
    let (x, y) = (rows(&data["X"]), floats(&data[params["labelCol"].as_str().unwrap()]));
    let categorical: Vec<_> = (0..4).filter(|&column| input["arities"][column] != 0).collect();
    let weights = params["weightCol"].as_str().map_or(Vec::new(), |name| floats(&data[name]));
    let count = |name: &str| params[name].as_u64().unwrap_or(1) as usize;
    let (depth, leaf, gain) = (
        count("maxDepth"),
        count("minInstancesPerNode"),
        params["minInfoGain"].as_f64().unwrap_or(0.0),
    );
    let impurity = if params["impurity"] == "entropy" { Impurity::Entropy } else { Impurity::Gini };
    let model = on_layouts(&x, &y, |data| {
        let data = data.categorical(&categorical);
        let data = if weights.is_empty() { data } else { data.weights(weights.clone()) };
        match input["estimator"].as_str().unwrap() {
            "DecisionTreeClassifier" => DecisionTreeClassifier::new()
                .max_depth(depth)
                .min_leaf(leaf)
                .impurity(impurity)
                .fit(data),
            "DecisionTreeRegressor" => DecisionTreeRegressor::new()
                .max_depth(depth)
                .min_leaf(leaf)
                .min_gain(gain)
                .fit(data),
            _ => RandomForestRegressor::new()
                .trees(1)
                .bootstrap(false)
                .max_features(MaxFeatures::All)
                .min_leaf(leaf)
                .max_depth(depth)
                .fit(data),
        }
    });
    (model, x)
}

#[test]
fn unpruned_trees_match_in_every_leaf_and_importance() {
    let names = [
        "regression",
        "regression_categorical",
        "regression_weights",
        "regression_min_instances",
        "regression_min_gain",
        "forest_one_tree_no_bootstrap",
        "binary_gini_unpruned",
    ];
    for case in names.map(case) {
        let ((model, x), output) = (fit(&case["input"]), &case["output"]);
        let nodes = output.get("nodes").unwrap_or(&output["trees"][0]);
        assert_eq!(model.num_nodes(), nodes.as_array().unwrap().len(), "{}", case["name"]);
        assert_close(&model.importances(), &floats(&output["importances"]));
        let spark = |row: ndarray::ArrayView1<'_, f64>| {
            spark_leaf(nodes, &row.to_vec())["prediction"].as_f64().unwrap()
        };
        assert_close(&predict(&model, &x), &Vec::from_iter(x.outer_iter().map(spark)));
    }
}

/// Spark merges sibling leaves that predict the same class, and we do not. So each of its leaves is
/// a union of ours: the same class, and on average the same probabilities.
#[test]
fn classifiers_match_once_their_leaves_are_pooled_as_spark_prunes() {
    for case in [
        "binary_gini",
        "binary_gini_unpruned",
        "binary_categorical",
        "multiclass_entropy",
        "multiclass_categorical",
    ]
    .map(case)
    {
        let ((model, x), nodes) = (fit(&case["input"]), &case["output"]["nodes"]);
        for leaf in nodes.as_array().unwrap().iter().filter(|node| node["split"].is_null()) {
            let mut counts = vec![0.0; model.classes().len()];
            for row in
                x.outer_iter().map(|row| row.to_vec()).filter(|row| spark_leaf(nodes, row) == leaf)
            {
                counts
                    .iter_mut()
                    .zip(probabilities(&model, &row))
                    .for_each(|(count, share)| *count += share);
                assert_eq!(
                    leaf["prediction"],
                    model.predict(&row.into()).unwrap(),
                    "{}",
                    case["name"]
                );
            }
            assert_close(&counts, &floats(&leaf["impurityStats"]));
        }
    }
}

fn thresholds(name: &str) -> (Vec<f64>, Vec<f64>) {
    let case = case(name);
    let (x, bins) =
        (floats(&case["input"]["x"]), case["input"]["maxBins"].as_u64().unwrap() as usize);
    let text = text(&on_layouts(&column(&x), &x, |data| {
        DecisionTreeRegressor::new().max_bins(bins).fit(data)
    }));
    let threshold = |line: &str| line.split_once("<= ")?.1.split(' ').next()?.parse().ok();
    let mut ours: Vec<f64> = text.lines().filter_map(threshold).collect();
    ours.sort_by(f64::total_cmp);
    (ours, floats(&case["output"]))
}

#[test]
fn thresholds_match() {
    for (ours, spark) in ["thresholds_uniform", "thresholds_few"].map(thresholds) {
        assert_eq!(ours, spark);
    }
}

/// Ten zeros fill two of Spark's four quantiles, which leaves its last bins with 2 and 5 rows.
#[test]
fn bins_are_rebalanced_after_a_tie_unlike_sparks() {
    let (ours, spark) = thresholds("thresholds_skewed");
    assert_eq!(ours[..2], spark[..2]);
    assert_eq!((ours[2], spark[2]), (5.5, 3.5));
}

#[test]
fn ties_go_to_the_first_feature_and_the_lowest_threshold() {
    let x = rows(&case("tied_splits")["input"]["X"]);
    let model = on_layouts(&x, &[0.0, 1.0, 2.0], |data| {
        DecisionTreeRegressor::new().max_depth(1).fit(data)
    });
    assert_eq!(text(&model), "if x0 <= 0.5\n  predict 0.0\nelse (or missing)\n  predict 1.5\n");
}

/// Spark orders categories by the count of a class rather than its share, and misses this split.
#[test]
fn categories_are_ordered_by_proportion() {
    let counts = rows(&case("binary_category_order")["input"]["class_counts_by_category"]);
    let cells = counts
        .indexed_iter()
        .flat_map(|((code, class), &count)| vec![(code as f64, class as f64); count as usize]);
    let (x, y): (Vec<_>, Vec<_>) = cells.unzip();
    let model = on_layouts(&column(&x), &y, |data| {
        DecisionTreeClassifier::new().max_depth(1).fit(data.categorical([0]))
    });
    let shares = model.predict_matrix(&context(), column(&[0.0, 1.0, 2.0])).unwrap().probabilities;
    assert_eq!(shares.unwrap(), array![[0.8, 0.2], [0.0, 1.0], [0.0, 1.0]]);
}
