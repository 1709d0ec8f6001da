//! Every way to predict gives the same numbers.

use firesteel::ml::Metrics;
use firesteel::prelude::*;
use firesteel::table::arrow_array::cast::AsArray;
use firesteel::table::arrow_array::types::Float64Type;

use crate::support::*;

#[test]
fn vectors_matrices_collections_and_tables_agree_to_the_bit() {
    let ctx = context();
    let rows = |seed| {
        let mut x = normal_matrix(3000, 3, seed);
        x.column_mut(1).mapv_inplace(|value| if value > 1.0 { f64::NAN } else { value.max(0.0) });
        x.column_mut(2).mapv_inplace(|value| (40.0 * value).round());
        x
    };
    let (x, test) = (rows(1), rows(2));
    let y: Vec<_> = x
        .outer_iter()
        .zip(0..)
        .map(|(row, i)| (row[0].round() + row[2] + f64::from(i % 5 / 4)).abs() % 3.0)
        .collect();
    let halves: Vec<_> = y.iter().map(|label| label.min(1.0)).collect();
    let models = [
        RandomForestClassifier::new().trees(7).min_leaf(3).fit(matrix(&x, &y).categorical([2])),
        RandomForestClassifier::new().trees(7).max_depth(5).fit(matrix(&x, &halves)),
        RandomForestRegressor::new().trees(7).fit(matrix(&x, &y)),
    ];
    let columns =
        [2, 0, 1].map(|index| (["x0", "x1", "x2"][index], numbers(test.column(index).to_vec())));
    let table = table(&ctx, columns);
    let vectors: Vec<_> = test.outer_iter().map(sparse).collect();

    for model in models.map(Result::unwrap) {
        let expected: Vec<_> = vectors.iter().map(|row| model.predict(row).unwrap()).collect();
        let from_matrix = model.predict_matrix(&ctx, &test).unwrap();
        assert!(from_matrix.values.to_vec() == expected);
        assert!(
            model.predict_rdd(&ctx.parallelize(vectors.clone())).collect().unwrap() == expected
        );

        let scored = model.predict_table(&table).unwrap();
        let values = |name: &str| {
            let batches = scored.select([name]).unwrap().collect().unwrap();
            Vec::from_iter(
                batches
                    .iter()
                    .flat_map(|b| b.column(0).as_primitive::<Float64Type>().values().to_vec()),
            )
        };
        assert!(values("prediction") == expected);
        for (index, class) in model.classes().iter().enumerate() {
            let shares = from_matrix.probabilities.as_ref().unwrap().column(index).to_vec();
            assert!(values(&format!("probability_{class}")) == shares);
            assert!(
                vectors
                    .iter()
                    .map(|row| model.predict_probabilities(row).unwrap()[index])
                    .eq(shares)
            );
        }
    }
}

#[test]
fn the_out_of_bag_score_estimates_the_score_on_new_rows() {
    let rows = |seed| {
        let draws = normal_matrix(6000, 5, seed);
        let y: Vec<_> = draws
            .outer_iter()
            .map(|row| f64::from(row[0] + row[1] * row[2] + row[4] > 0.0))
            .collect();
        matrix(&draws.slice(ndarray::s![.., ..4]).to_owned(), &y)
    };
    let model = RandomForestClassifier::new().fit(rows(1)).unwrap();
    let on = |seed| model.evaluate(rows(seed)).unwrap().metrics.score();
    // The standard error of the difference is 0.008.
    assert!((model.out_of_bag_score().unwrap() - on(2)).abs() < 0.025);
    assert!(on(1) > 0.99 && on(2) < 0.8);
}

#[test]
fn only_rows_that_a_tree_missed_are_scored_out_of_bag() {
    // A tree that saw a row gets it right, and one that did not cannot: every label is unique.
    let data = matrix(&normal_matrix(250, 1, 1), &Vec::from_iter((0..250).map(f64::from)));
    let model = RandomForestClassifier::new().trees(2).fit(&data).unwrap();
    let Some(Metrics::Classification(metrics)) = &model.summary().unwrap().out_of_bag else {
        panic!()
    };
    assert_eq!(metrics.accuracy(), 0.0);
    // 250 · (1 − (1 − 1/e)²) = 150, give or take 8.
    assert!((120..180).contains(&metrics.count()));
    assert_eq!(
        RandomForestClassifier::new()
            .trees(2)
            .bootstrap(false)
            .fit(&data)
            .unwrap()
            .out_of_bag_score(),
        None
    );
}

#[test]
fn a_tree_prints_with_names() {
    let data = table(
        &context(),
        [
            ("mass", numbers([1.0, 2.0, 2.0, 2.0, 2.0, 8.0, 9.0, 9.0])),
            ("isle", texts(["a", "a", "b", "b", "b", "b", "a", "a"])),
            ("kind", texts(["p", "p", "q", "q", "p", "r", "r", "r"])),
        ],
    );
    let model = DecisionTreeClassifier::new().fit((&data, "kind")).unwrap();
    let tree = model.tree(0).unwrap();
    let expected = "\
if mass <= 5.0 (or missing)
  if isle not in {a} (or missing)
    predict q (p 0.33, q 0.67)
  else
    predict p
else
  predict r
";
    assert_eq!(format!("{tree:.2}"), expected);
    assert_eq!(
        tree.max_depth(1).to_string(),
        "if mass <= 5.0 (or missing)\n  …\nelse\n  predict r\n"
    );
}
