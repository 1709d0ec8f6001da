//! Ways in which regression software has failed its users.

use firesteel::ml::{Method, Metrics};
use firesteel::prelude::*;

use crate::rows::*;
use crate::support::files::{TempFile, partitioned};

const X: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
const Y: [f64; 4] = [3.0, 5.0, 7.0, 10.0];

#[track_caller]
fn least_squares(rows: &Rows, expected: &[f64]) -> Vec<LinearModel> {
    let models =
        Vec::from_iter(rows.layouts().map(|set| LinearRegression::new().fit(set).unwrap()));
    for model in &models {
        assert_close(&solution(model), expected, 1e-9);
    }
    models
}

fn two_groups(low: f64, high: f64) -> Rows {
    let x = [low, low, low, low, high, high, high, high];
    Rows::of_columns(&[&x], &[1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0])
}

#[test]
fn the_base_fit_has_the_tests_that_r_gives() {
    for model in least_squares(&Rows::of_columns(&[&X], &Y), &[2.3, 0.5]) {
        assert_close(
            &tested(&model, |test| test.std_error),
            &[0.03_f64.sqrt(), 0.225_f64.sqrt()],
            1e-12,
        );
        // With two degrees of freedom, Student's t has a closed form.
        let (t, quantile) = (2.3 / 0.03_f64.sqrt(), 0.95 * (2.0 / (1.0 - 0.95 * 0.95_f64)).sqrt());
        let (slope, p) =
            (model.terms().next().unwrap().inference.unwrap(), 1.0 - t / (2.0 + t * t).sqrt());
        assert_close(
            &[slope.p_value, slope.interval.1],
            &[p, 2.3 + quantile * 0.03_f64.sqrt()],
            1e-9,
        );
        assert_close(&<[f64; 2]>::from(model.summary().f_test().unwrap()), &[t * t, p], 1e-9);
    }
}

#[test]
fn l1_collinear_columns_share_their_effect() {
    let rows = Rows::of_columns(&[&X, &X], &Y);
    for model in least_squares(&rows, &[1.15, 1.15, 0.5]) {
        assert_close(&rows.predictions(&model), &[2.8, 5.1, 7.4, 9.7], 1e-9);
        assert_eq!(
            (model.summary().rank, &model.summary().collinear[..]),
            (Some(2), &["x0", "x1"].map(String::from)[..])
        );
        assert!(model.terms().all(|term| term.inference.is_none()));
        assert_close(
            &[model.intercept_terms().next().unwrap().inference.unwrap().std_error],
            &[0.474341649],
            1e-9,
        );
    }
}

#[test]
fn l2_a_constant_column_gets_zero() {
    for model in least_squares(&Rows::of_columns(&[&X, &[0.1; 4]], &Y), &[2.3, 0.0, 0.5]) {
        assert_eq!(model.coefficients()[1], 0.0);
        assert_eq!(model.summary().notices, ["constant, and so given the coefficient 0: \"x1\""]);
    }
}

#[test]
fn without_an_intercept_a_constant_column_takes_its_place() {
    for set in Rows::of_columns(&[&X, &[0.1; 4]], &Y).layouts() {
        let model = LinearRegression::new().intercept(false).fit(set).unwrap();
        assert_close(&solution(&model), &[2.3, 5.0, 0.0], 1e-12);
    }
}

#[test]
fn l3_a_tiny_column_is_kept() {
    let rows = Rows::of_columns(&[&X.map(|x| 1e6 * x), &[1e-6, 0.0, 0.0, 1e-6]], &Y);
    least_squares(&rows, &[2.3e-6, 5e5, 0.25]);
}

#[test]
fn l4_a_timestamp_is_a_feature() {
    for model in
        least_squares(&Rows::of_columns(&[&X.map(|x| x + 1.7e9)], &Y), &[2.3, -3909999999.5])
    {
        assert_eq!(model.intercepts(), [-3909999999.5]);
        assert_close(&tested(&model, |test| test.std_error)[..1], &[0.03_f64.sqrt()], 1e-12);
    }
}

#[test]
fn l5_a_constant_label_is_the_intercept() {
    for set in Rows::of_columns(&[&X], &[5.0; 4]).layouts() {
        for (reg_param, elastic_net) in [(0.0, 0.0), (0.3, 0.0), (0.3, 1.0)] {
            let linear = LinearRegression::new().reg_param(reg_param).elastic_net(elastic_net);
            assert_eq!(solution(&linear.fit(&set).unwrap()), [0.0, 5.0]);
            assert_eq!(solution(&linear.huber(1.35).fit(&set).unwrap()), [0.0, 5.0]);
        }
        let model = GeneralizedLinearRegression::new().family(Family::Poisson).fit(set).unwrap();
        assert_close(&solution(&model), &[0.0, 5_f64.ln()], 1e-12);
        assert!(model.summary().converged);
    }
}

#[test]
fn l6_more_columns_than_rows() {
    let rows = Rows::of_columns(&[&[1.0, 0.0], &[0.0, 1.0], &[0.0, 0.0]], &[1.0, 3.0]);
    for model in least_squares(&rows, &[-1.0, 1.0, 0.0, 2.0]) {
        assert!(model.terms().chain(model.intercept_terms()).all(|term| term.inference.is_none()));
    }
}

#[test]
fn l7_weights_count_like_repeats() {
    least_squares(
        &Rows::of_columns(&[&X], &Y).weighted(&[1.0, 2.0, 0.0, 1.0]),
        &[45.0 / 19.0, 8.0 / 19.0],
    );
}

#[test]
fn l9_logistic_regression_needs_no_scaling() {
    for (low, high) in [(0.0, 1.0), (0.0, 1e8), (0.0, 1e-8), (1e6, 1e6 + 1.0), (1.7e9, 1.7e9 + 1.0)]
    {
        for set in two_groups(low, high).layouts() {
            let model = LogisticRegression::new().fit(set).unwrap();
            let slope = 9_f64.ln() / (high - low);
            assert_close(&solution(&model), &[slope, -3_f64.ln() - slope * low], 1e-9);
            let probabilities =
                [low, high].map(|x| model.predict_probabilities(&[x].into()).unwrap()[1]);
            assert_close(&probabilities, &[0.25, 0.75], 1e-6);
            assert!(model.summary().converged);
        }
    }
}

#[test]
fn l10_separation_is_named() {
    let rows = Rows::of_columns(&[&[-2.0, -1.0, 1.0, 2.0]], &[0.0, 0.0, 1.0, 1.0]);
    for set in rows.layouts() {
        for solver in [firesteel::ml::Solver::Auto, firesteel::ml::Solver::Lbfgs] {
            let model = LogisticRegression::new().solver(solver).fit(&set).unwrap();
            assert!(model.coefficients()[0].is_finite() && !model.summary().converged);
            assert_eq!(
                (rows.predictions(&model), &model.summary().separated),
                (rows.y.clone(), &vec!["x0".into()])
            );
        }
        let penalized =
            LogisticRegression::new().reg_param(0.1).standardize(false).fit(set).unwrap();
        assert_close(&solution(&penalized), &[1.4578357, 0.0], 1e-7);
    }
}

#[test]
fn one_separated_term_leaves_the_others_their_tests() {
    let mut rows = two_groups(0.0, 1.0);
    rows.x.iter_mut().for_each(|row| row.push(0.0));
    rows.x.push(vec![0.0, 1.0]);
    rows.y.push(0.0);
    let logistic = LogisticRegression::new().fit(rows.dense()).unwrap();
    let poisson =
        GeneralizedLinearRegression::new().family(Family::Poisson).fit(rows.dense()).unwrap();
    for (model, slope, variance) in [(logistic, 9_f64, 8.0 / 3.0), (poisson, 3.0, 4.0 / 3.0_f64)] {
        assert_eq!(model.summary().separated, ["x1"]);
        let first = model.terms().next().unwrap();
        assert_close(
            &[first.estimate, first.inference.unwrap().std_error],
            &[slope.ln(), variance.sqrt()],
            1e-7,
        );
        assert!(model.terms().nth(1).unwrap().inference.is_none());
    }
}

#[test]
fn separation_is_not_blamed_on_what_is_collinear_with_its_cause() {
    // An indicator for each of four groups, of which only the last is all zeros.
    let indicators = |row: usize| Vec::from_iter((0..4).map(|group| f64::from(row / 4 == group)));
    let y = (0..14).map(|row| f64::from(row < 12 && row % 4 <= row / 4));
    let rows = Rows { x: (0..14).map(indicators).collect(), y: y.collect(), weights: None };
    let model = LogisticRegression::new().fit(rows.dense()).unwrap();
    assert_eq!(model.summary().separated, ["x3"]);
    assert_eq!(model.summary().collinear, ["x0", "x1", "x2"]);
}

#[test]
fn a_far_outlier_is_not_separation() {
    let mut rows = two_groups(0.0, 1.0);
    rows.x.push(vec![1e6]);
    rows.y.push(1.0);
    let model = LogisticRegression::new().fit(rows.dense()).unwrap();
    assert_close(&solution(&model), &[9_f64.ln(), -3_f64.ln()], 1e-6);
    assert!(model.summary().converged);
}

#[test]
fn l11_huge_margins_give_certainty() {
    let model = LogisticRegression::new().fit(two_groups(0.0, 1.0).dense()).unwrap();
    assert_eq!(model.predict_probabilities(&[500.0].into()).unwrap(), [0.0, 1.0]);
    assert_eq!(model.predict_probabilities(&[-500.0].into()).unwrap(), [1.0, 0.0]);
}

#[test]
fn l12_running_out_of_steps_is_visible() {
    for set in two_groups(0.0, 1.0).layouts() {
        let model = LogisticRegression::new().max_iterations(1).fit(set).unwrap();
        let summary = model.summary();
        assert_eq!(
            (summary.converged, summary.iterations, summary.method),
            (false, 1, Method::Newton)
        );
        assert_close(&solution(&model), &[2.0, -1.0], 1e-12);
        assert!(summary.notices[0].starts_with("did not converge in 1 iteration"));
    }
}

#[test]
fn l13_classes_are_sorted() {
    for (text, yes) in [("x,y\n0,yes\n0,no\n0,no\n", 1.0), ("x,y\n0,no\n0,yes\n0,yes\n", 2.0)] {
        for ctx in [1, 2, 7].map(partitioned) {
            let table = ctx.read_csv(TempFile::new("a.csv", text)).unwrap();
            let model = LogisticRegression::new().fit((&table, "y")).unwrap();
            assert_eq!(model.classes(), ["no", "yes"]);
            assert_close(
                &model.predict_probabilities(&[0.0].into()).unwrap(),
                &[1.0 - yes / 3.0, yes / 3.0],
                1e-12,
            );
            let Metrics::Classification(metrics) = model.evaluate((&table, "y")).unwrap().metrics
            else {
                panic!()
            };
            assert_eq!(metrics.confusion().class(1).support(), yes);
        }
    }
}

#[test]
fn huber_ignores_gross_outliers_and_fits_a_perfect_line() {
    let x = Vec::from_iter((0..40).map(f64::from));
    for outlier in [15.0, 1e3, 1e9] {
        let mut y = Vec::from_iter(x.iter().map(|x| 2.0 * x + 1.0));
        y[7] = outlier;
        let model =
            LinearRegression::new().huber(1.35).fit(Rows::of_columns(&[&x], &y).dense()).unwrap();
        assert_close(&solution(&model), &[2.0, 1.0], 1e-5);
        assert!(model.summary().converged, "{model}");
    }
}
