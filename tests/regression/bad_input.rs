//! Data and settings that cannot be fitted or scored.

use firesteel::ml::Solver;
use firesteel::prelude::*;
use ndarray::{Array2, array};

use crate::rows::*;
use crate::support::assert_error;
use crate::support::files::{TempFile, partitioned};

const X: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
const Y: [f64; 4] = [0.0, 1.0, 0.0, 1.0];

#[track_caller]
fn none_can_fit(set: &TrainingSet, message: &str) {
    assert_error(LinearRegression::new().fit(set), message);
    assert_error(LogisticRegression::new().fit(set), message);
    assert_error(GeneralizedLinearRegression::new().family(Family::Poisson).fit(set), message);
}

#[test]
fn l14_unusable_rows_are_named() {
    let faults = [
        (f64::NAN, "NaN"),
        (f64::NEG_INFINITY, "an infinite value"),
        (1e200, "a value beyond the limit of ±1e100"),
    ];
    for ctx in [1, 2, 7].map(partitioned) {
        for (value, phrase) in faults {
            // In a table, NaN is a missing value.
            for form in FORMS.into_iter().filter(|&form| form != Form::Table || !value.is_nan()) {
                let set = Rows::of_columns(&[&X, &[1.0, 0.0, value, 0.0]], &Y).set(&ctx, form);
                none_can_fit(
                    &set,
                    &format!("row 2 (counting from 0) has {phrase} in column \"x1\""),
                );
                none_can_fit(
                    &Rows::of_columns(&[&X], &[0.0, 1.0, value, 1.0]).set(&ctx, form),
                    "row 2 (counting from 0) has the label",
                );
            }
        }
        none_can_fit(
            &TrainingSet::from_matrix(&ctx, Array2::zeros((0, 2)), &[]).unwrap(),
            "there are no rows",
        );
        assert_error(
            TrainingSet::from_matrix(&ctx, Array2::zeros((4, 2)), &Y[..3]),
            "4 rows, but there are 3 labels",
        );
    }
}

#[test]
fn l7_weights_are_checked() {
    let weighted = |weights: [f64; 4]| Rows::of_columns(&[&X], &Y).weighted(&weights).dense();
    none_can_fit(&weighted([1.0, -2.0, 1.0, 1.0]), "row 1 (counting from 0) has the weight -2");
    none_can_fit(&weighted([0.0; 4]), "every row's weight is zero");
    assert_error(
        LogisticRegression::new().fit(weighted([1.0, 0.0, 1.0, 0.0])),
        "every row of the class \"1\" has the weight zero",
    );
}

#[test]
fn labels_must_suit_the_family() {
    let file = TempFile::new("a.csv", "x,y\n1,0.5\n2,\n3,0\n4,2\n5,-1\n");
    let table = partitioned(2).read_csv(&file).unwrap();
    let fit = |family| GeneralizedLinearRegression::new().family(family).fit((&table, "y"));
    assert_error(fit(Family::Gamma), "a.csv: row 2 (counting from 0) has the label 0; the gamma");
    assert_error(
        fit(Family::Binomial),
        "row 3 (counting from 0) has the label 2; the binomial family needs labels from 0 to 1",
    );
    assert_error(fit(Family::Poisson), "row 4 (counting from 0) has the label -1");
    assert_error(fit(Family::Tweedie(1.5)), "row 4 ");
    assert_error(fit(Family::Tweedie(2.5)), "row 2 ");
    let zeros = Rows::of_columns(&[&X], &[0.0; 4]).dense();
    assert_error(
        GeneralizedLinearRegression::new().family(Family::Poisson).fit(zeros),
        "the labels have the mean 0, which the log link cannot give",
    );
}

#[test]
fn settings_are_checked() {
    let set = &Rows::of_columns(&[&X], &Y).dense();
    let (linear, glm) = (LinearRegression::new, GeneralizedLinearRegression::new);
    assert_error(
        linear().reg_param(f64::NAN).fit(set),
        "reg_param must be finite and at least 0, but is NaN",
    );
    assert_error(linear().fit_each(set, &[1.0, -1.0]), "reg_param must be");
    assert_error(linear().fit_path(set, 0), "count must be from 1");
    assert_error(linear().elastic_net(1.5).fit(set), "elastic_net must be from 0 to 1");
    assert_error(linear().huber(1.0).fit(set), "huber must be finite and above 1");
    assert_error(linear().max_iterations(0).fit(set), "max_iterations must be");
    assert_error(
        linear().solver(Solver::Sgd { step_size: 1.0, batch_fraction: 0.0, seed: 0 }).fit(set),
        "batch_fraction must be",
    );
    assert_error(
        glm().family(Family::Tweedie(0.5)).fit(set),
        "variance_power must be 0, or at least 1",
    );
    assert_error(glm().link(Link::Logit).fit(set), "for the gaussian family, but is logit");
    assert_error(glm().offset("x1").fit(set), "the offset \"x1\" is not among the features");
}

#[test]
fn too_many_coefficients_are_refused_at_once() {
    let point = |row: u64| {
        LabeledPoint::new(row as f64, Vector::sparse(2_000_000_000, [(5, 1.0)]).unwrap())
    };
    assert_error(
        LogisticRegression::new().fit(&partitioned(2).range(0..1000).map(point)),
        "fitting 2000000001000 coefficients needs",
    );
}

#[test]
fn rows_that_cannot_be_scored_are_errors() {
    let model = LinearRegression::new().fit(Rows::of_columns(&[&X], &Y).dense()).unwrap();
    assert_error(model.predict(&[f64::NAN].into()), "column \"x0\" has a missing value");
    assert_error(
        model.predict_matrix(&partitioned(1), array![[1.0], [f64::INFINITY]]),
        "column \"x0\" has an infinite value",
    );
    assert_error(model.predict(&[1.0, 2.0].into()), "the model takes 1 features");
}
