//! Scoring one row at a time.

use firesteel::ml::Unseen;
use firesteel::prelude::*;

use crate::support::*;

#[test]
fn single_rows_score_as_a_matrix_of_them_does() {
    // Plain numbers; categories and missing values; more inputs than the stack holds keys for.
    for (width, is_mixed) in [(5, false), (5, true), (400, false), (400, true)] {
        let mut x = normal_matrix(400, width, 1);
        let y: Vec<_> =
            x.outer_iter().map(|row| (row[0] + row[1]).round().clamp(-1.0, 1.0)).collect();
        let two: Vec<_> = y.iter().map(|y| y.abs()).collect();
        if is_mixed {
            x.column_mut(0).mapv_inplace(|value| (12.0 * value).round());
            x.column_mut(1).mapv_inplace(|value| if value > 1.0 { f64::NAN } else { value });
        }
        let data = |y: &[f64]| matrix(&x, y).categorical(is_mixed.then_some(0));
        let (forest, booster) =
            (RandomForestClassifier::new().trees(37), GradientBoostingClassifier::new().trees(7));
        for model in [
            Model::Forest(forest.fit(data(&y)).unwrap()),
            Model::Forest(forest.fit(data(&two)).unwrap()),
            Model::Boosted(booster.fit(data(&y)).unwrap()),
            Model::Boosted(booster.fit(data(&two)).unwrap()),
            Model::Boosted(GradientBoostingRegressor::new().trees(20).fit(data(&y)).unwrap()),
        ] {
            let (all, mut scorer) =
                (model.predict_matrix(&context(), &x).unwrap(), model.row_scorer());
            for (index, row) in x.outer_iter().enumerate() {
                let value = scorer.predict(row.as_slice().unwrap()).unwrap();
                assert_eq!([value, model.predict(&sparse(row)).unwrap()], [all.values[index]; 2]);
                let expected = all.probabilities.as_ref().map(|all| all.row(index).to_vec());
                assert_eq!(scorer.probabilities(), expected.unwrap_or_default());
            }
        }
    }
}

#[test]
fn categories_are_looked_up_by_name_and_bad_rows_are_errors() {
    let ctx = context();
    let rows = table(&ctx, [("shop", texts(["a", "b", "b"])), ("y", numbers([1.0, 5.0, 5.0]))]);
    let model = DecisionTreeRegressor::new().fit((&rows, "y")).unwrap();
    let [a, b, unseen] = ["a", "b", "z"].map(|name| [model.category_value(0, name)]);
    let mut scorer = model.row_scorer();
    assert_eq!(
        [a, b, unseen, [f64::NAN]].map(|row| scorer.predict(&row).unwrap()),
        [1.0, 5.0, 5.0, 5.0]
    );
    assert_fails(scorer.predict(&[0.0, 0.0]), &["takes 1 features", "has 2"]);
    let mut strict = model.on_unseen(Unseen::Error).row_scorer();
    assert_fails(strict.predict(&unseen), &["\"shop\"", "never saw"]);
    assert_eq!(strict.predict(&[f64::NAN]).unwrap(), 5.0);
}

#[test]
fn a_regression_scores_single_rows_too() {
    let model = LinearRegression::new().fit(matrix(&column(&[1.0, 2.0, 3.0]), &[3.0, 5.0, 7.0]));
    assert_close(&[model.unwrap().row_scorer().predict(&[10.0]).unwrap()], &[21.0]);
}
