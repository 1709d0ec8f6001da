//! Categories, missing values and offsets in tables.

use firesteel::prelude::*;
use firesteel::table::arrow_array::cast::AsArray;
use firesteel::table::arrow_array::types::Float64Type;

use crate::rows::*;
use crate::support::assert_error;
use crate::support::files::{TempFile, partitioned};

/// y = 2·x + 1, and 10 more for b, 20 more for c. The mean of the known x is 3.
const TEXT: &str = "g,x,y\na,1,3\nb,2,15\nb,,17\nc,3,27\nb,4,19\na,5,11\n";

fn table(text: &str, partitions: usize) -> Table {
    partitioned(partitions).read_csv(TempFile::new("a.csv", text)).unwrap()
}

fn names(model: &LinearModel) -> Vec<String> {
    model.terms().map(|term| term.name).collect()
}

fn predictions(model: &LinearModel, text: &str) -> firesteel::Result<Vec<f64>> {
    let batches = model.predict_table(&table(text, 1))?.collect()?;
    Ok(batches[0]["prediction"].as_primitive::<Float64Type>().values().to_vec())
}

#[test]
fn the_commonest_category_is_the_reference_and_gaps_take_the_mean() {
    for partitions in [1, 2, 7] {
        let model = LinearRegression::new().fit((&table(TEXT, partitions), "y")).unwrap();
        assert_eq!(names(&model), ["g=a", "g=c", "x"]);
        assert_close(&solution(&model), &[-10.0, 10.0, 2.0, 11.0], 1e-12);
        assert_eq!(
            model.summary().notices,
            ["column \"x\": filled 1 missing value with the training mean"]
        );
        // An unknown or missing category has the mean effect, (2·0 + 3·10 + 20)/6.
        let expected = [7.0, 21.0, 1.0 + 50.0 / 6.0, 1.0 + 50.0 / 6.0];
        assert_close(&predictions(&model, "x,g\n,a\n0,c\n0,new\n0,\n").unwrap(), &expected, 1e-12);
        assert_close(&[model.predict(&[2.0, f64::NAN].into()).unwrap()], &[27.0], 1e-12);
        assert_eq!(
            model.evaluate((&table(TEXT, 2), "y")).unwrap().notices,
            model.summary().notices
        );
    }
}

#[test]
fn without_an_intercept_every_category_has_a_term() {
    let model = LinearRegression::new().intercept(false).fit((&table(TEXT, 2), "y")).unwrap();
    assert_eq!(names(&model), ["g=b", "g=a", "g=c", "x"]);
    assert_close(&model.coefficients(), &[11.0, 1.0, 21.0, 2.0], 1e-12);
}

#[test]
fn missing_categories_get_a_term_of_their_own() {
    let model = LinearRegression::new().fit((&table(&format!("{TEXT},3,107\n"), 2), "y")).unwrap();
    assert_eq!(names(&model), ["g=a", "g=c", "g=(missing)", "x"]);
    assert_close(&predictions(&model, "g,x\n,0\nnew,1\n").unwrap(), &[101.0, 103.0], 1e-12);
}

#[test]
fn a_column_of_vectors_may_be_categorical() {
    let rows = Rows::of_columns(
        &[&[1.0, 2.0, 3.0, 4.0, 0.0], &[7.0, 0.0, 7.0, 0.0, 7.0], &[1.0, 0.0, 0.0, 0.0, 0.0]],
        &[8.0, 15.0, 7.0, 19.0, 1.0],
    );
    for set in rows.layouts() {
        let model = LinearRegression::new().fit(set.categorical(["x1"])).unwrap();
        assert_eq!(names(&model), ["x0", "x1=0", "x2"]);
        assert_close(&solution(&model), &[2.0, 10.0, 5.0, 1.0], 1e-12);
        assert_close(&rows.predictions(&model), &rows.y, 1e-12);
    }
}

#[test]
fn an_offset_is_used_in_scoring_and_is_never_filled() {
    let glm = GeneralizedLinearRegression::new().offset("base");
    let model = glm
        .fit((&table("x,base,y\n1,100,103\n2,300,305\n3,200,207\n4,100,110\n", 2), "y"))
        .unwrap();
    assert_close(&solution(&model), &[2.3, 0.5], 1e-12);
    assert_close(&[model.summary().deviance, model.summary().null_deviance], &[0.3, 26.75], 1e-9);
    assert_close(&predictions(&model, "x,base\n0,7\n").unwrap(), &[7.5], 1e-12);
    assert_error(
        predictions(&model, "x,base\n0,7\n1,\n"),
        "column \"base\" has a missing value, but is the offset",
    );
    assert_error(
        glm.fit((&table("x,base,y\n,1,3\n2,,5\n", 1), "y")),
        "row 1 (counting from 0) has no offset",
    );
}

#[test]
fn the_binomial_family_takes_two_classes() {
    let glm = GeneralizedLinearRegression::new().family(Family::Binomial).link(Link::Probit);
    let model = glm.fit((&table("x,y\n0,yes\n0,no\n1,no\n1,yes\n1,yes\n1,yes\n", 2), "y")).unwrap();
    // The upper quartile of the normal distribution.
    assert_close(&solution(&model), &[0.6744897501960817, 0.0], 1e-8);
    assert_close(&model.predict_probabilities(&[1.0].into()).unwrap(), &[0.25, 0.75], 1e-8);
    assert_error(
        glm.fit((&table(TEXT, 1), "g")),
        "has 3 classes, but the binomial family takes two",
    );
}

#[test]
fn the_summary_reads_as_r_prints_it() {
    let model =
        LinearRegression::new().fit((&table("x,y\n1,3\n2,5\n3,7\n4,10\n", 1), "y")).unwrap();
    let expected = "\
Coefficients:
             Estimate  Std. Error  t value  Pr(>|t|)          2.5%   97.5%
(Intercept)   0.50000     0.47434     1.05    0.4024       -1.5409  2.5409
x              2.3000     0.17321    13.28    0.0056  **    1.5548  3.0452
Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1

Residual standard error: 0.38730 on 2 degrees of freedom
R²: 0.9888, adjusted: 0.9832
F statistic: 176.33 on 1 and 2 degrees of freedom, p-value: 0.0056
AIC: 6.9904
Solved by Cholesky, and refined in extended precision";
    assert_eq!(model.to_string(), expected);
}
