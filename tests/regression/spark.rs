//! Spark's recorded answers, after the conversions that docs/regression.md gives.

use firesteel::ml::Solver;
use firesteel::prelude::*;
use serde_json::Value;

use crate::rows::*;
use crate::support::{assert_error, parse};

const TOLERANCE: f64 = 1e-6;

struct Case {
    name: String,
    input: Value,
    output: Value,
}

/// The data, and the cases.
fn reference(file: &str) -> (Value, Vec<Case>) {
    let file: Value = serde_json::from_str(file).unwrap();
    let case = |case: &Value| Case {
        name: parse(&case["name"]),
        input: case["input"].clone(),
        output: case["output"].clone(),
    };
    (file["data"].clone(), file["cases"].as_array().unwrap().iter().map(case).collect())
}

impl Case {
    fn text(&self, name: &str) -> Option<&str> {
        self.input["params"][name].as_str()
    }

    fn number(&self, name: &str) -> f64 {
        self.input["params"][name].as_f64().unwrap_or(0.0)
    }

    fn flag(&self, name: &str) -> bool {
        self.input["params"][name] != false
    }

    fn rows(&self, data: &Value) -> Rows {
        println!("{}", self.name);
        let weights = self.text("weightCol").map(|name| parse(&data[name]));
        Rows { weights, ..Rows::recorded(data, self.text("labelCol").unwrap_or("y")) }
    }

    /// Our λ and α, given what Spark multiplies its L1 and L2 parts by.
    fn penalty(&self, l1: f64, l2: f64) -> (f64, f64) {
        let (l1, l2) =
            (l1 * self.number("elasticNetParam"), l2 * (1.0 - self.number("elasticNetParam")));
        (self.number("regParam") * (l1 + l2), l1 / (l1 + l2))
    }

    /// The ratio of the sample deviation to the population's, where features are scaled.
    fn correction(&self, rows: &Rows) -> f64 {
        let share = rows.mean(|row| rows.weight(row)) / rows.total_weight();
        if self.flag("standardization") { (1.0 - share).powf(-0.5) } else { 1.0 }
    }

    fn check_solution(&self, model: &LinearModel, rows: &Rows) {
        assert_close(
            &model.coefficients(),
            &parse::<Vec<f64>>(&self.output["coefficients"]),
            TOLERANCE,
        );
        assert_close(model.intercepts(), &[parse(&self.output["intercept"])], TOLERANCE);
        assert_close(
            &rows.predictions(model)[..3],
            &parse::<Vec<f64>>(&self.output["predictions"]),
            TOLERANCE,
        );
        assert!(model.summary().converged);
    }

    fn check_statistics(&self, model: &LinearModel, figures: &[(&str, Option<f64>)]) {
        let summary = &self.output["summary"];
        for &(name, actual) in figures {
            assert_close(actual.as_slice(), summary[name].as_f64().as_slice(), TOLERANCE);
        }
        if self.number("regParam") > 0.0 {
            return assert!(model.terms().all(|term| term.inference.is_none()));
        }
        if summary["tValues"].is_array() && model.terms().all(|term| term.inference.is_some()) {
            let expected = |name| parse::<Vec<f64>>(&summary[name]);
            assert_close(
                &tested(model, |test| test.std_error),
                &expected("coefficientStandardErrors"),
                TOLERANCE,
            );
            assert_close(&tested(model, |test| test.statistic), &expected("tValues"), TOLERANCE);
            // Spark subtracts from 1, so its small p-values have few digits.
            let mut pairs = tested(model, |test| test.p_value).into_iter().zip(expected("pValues"));
            assert!(
                pairs.all(|(ours, theirs)| (ours - theirs).abs() <= TOLERANCE * theirs + 1e-15)
            );
        }
    }
}

#[test]
fn linear_regression() {
    let (data, cases) = reference(include_str!("../reference/linear.json"));
    assert_eq!(cases.len(), 24);
    for case in cases.iter().filter(|case| case.name != "huber") {
        let rows = case.rows(&data[case.input["data"].as_str().unwrap()]);
        let (label, correction) = (rows.deviation(|row| rows.y[row]), case.correction(&rows));
        let (reg_param, elastic_net) = match case.text("solver") {
            _ if label == 0.0 => (0.0, 0.0),
            Some("l-bfgs") => case.penalty(correction, correction / label),
            _ => case.penalty(1.0, label.recip()),
        };
        let linear = LinearRegression::new()
            .reg_param(reg_param)
            .elastic_net(elastic_net)
            .intercept(case.flag("fitIntercept"))
            .standardize(case.flag("standardization"));
        // With weights, Spark's total sum of squares is off by a factor.
        let excess = (1.0 - rows.total_weight().recip())
            / (1.0 - rows.mean(|row| rows.weight(row)) / rows.total_weight());
        let as_spark = |r2: f64| 1.0 - (1.0 - r2) / excess;
        for set in rows.layouts() {
            let model = linear.fit(set).unwrap();
            let summary = model.summary();
            case.check_solution(&model, &rows);
            if label > 0.0 {
                let error = summary.deviance / rows.total_weight();
                case.check_statistics(
                    &model,
                    &[("r2", summary.r2.map(as_spark)), ("meanSquaredError", Some(error))],
                );
            }
            if case.input["data"] == "main" && reg_param == 0.0 {
                let freedom = summary.residual_freedom.map(|freedom| freedom as f64);
                case.check_statistics(
                    &model,
                    &[("r2adj", summary.adjusted_r2.map(as_spark)), ("degreesOfFreedom", freedom)],
                );
            }
        }
        case.check_solution(
            &linear.solver(Solver::Lbfgs).tolerance(1e-10).fit(rows.dense()).unwrap(),
            &rows,
        );
    }
}

/// Spark stopped where the gradient was still 1e-5. So the coefficients are held to where Newton's
/// method in NumPy goes on from there, at which the gradient is 4e-16.
#[test]
fn huber_regression() {
    let (data, cases) = reference(include_str!("../reference/linear.json"));
    let case = cases.iter().find(|case| case.name == "huber").unwrap();
    let (rows, recorded) = (case.rows(&data["main"]), parse(&case.output["final_objective"]));
    let huber = LinearRegression::new()
        .huber(1.35)
        .reg_param(case.penalty(0.0, case.correction(&rows).powi(2)).0);
    for model in rows.layouts().map(|set| huber.fit(set).unwrap()) {
        let optimum = [3.8177292543, -0.39898336243, 3.8585717927, -0.12413922783, 2.8515974611];
        assert_close(&solution(&model), &optimum, 1e-9);
        assert_close(model.summary().scale.as_slice(), &[2.1373413739], 1e-8);
        assert_close(&[model.summary().objective], &[recorded], 1e-9);
        assert!(model.summary().objective < recorded);
    }
}

#[test]
fn logistic_regression() {
    let (data, cases) = reference(include_str!("../reference/logistic.json"));
    assert_eq!(cases.len(), 16);
    // Here the number of classes decides the family, so they cannot disagree.
    for case in cases.iter().filter(|case| case.name != "binomial_three_classes") {
        let rows = case.rows(&data);
        let mut coefficients: Vec<Vec<f64>> = parse(&case.output["coefficient_matrix"]);
        let mut intercepts: Vec<f64> = parse(&case.output["intercepts"]);
        let correction = case.correction(&rows);
        let mut penalty = case.penalty(correction, correction.powi(2));
        if coefficients.len() == 2 {
            coefficients = vec![coefficients[1].iter().map(|half| 2.0 * half).collect()];
            intercepts = vec![2.0 * intercepts[1]];
            penalty = case.penalty(correction, correction.powi(2) / 2.0);
        }
        let expected = [coefficients.concat(), intercepts].concat();
        let logistic = LogisticRegression::new()
            .reg_param(penalty.0)
            .elastic_net(penalty.1)
            .intercept(case.flag("fitIntercept"))
            .standardize(case.flag("standardization"));
        let by_lbfgs = logistic.clone().solver(Solver::Lbfgs).tolerance(1e-10).fit(rows.dense());
        for model in
            rows.layouts().map(|set| logistic.fit(set)).chain([by_lbfgs]).map(Result::unwrap)
        {
            assert_close(&solution(&model), &expected, TOLERANCE);
            assert_close(
                &[model.summary().objective],
                &[parse(&case.output["final_objective"])],
                1e-10,
            );
            for (row, expected) in
                rows.x.iter().zip(parse::<Vec<Vec<f64>>>(&case.output["probability"]))
            {
                assert_close(
                    &model.predict_probabilities(&row.clone().into()).unwrap(),
                    &expected,
                    TOLERANCE,
                );
            }
            if !case.name.contains("threshold") {
                assert_close(
                    &[model.evaluate(rows.dense()).unwrap().metrics.score()],
                    &[parse(&case.output["accuracy"])],
                    1e-12,
                );
            }
        }
    }
}

#[test]
fn generalized_linear_regression() {
    let (data, cases) = reference(include_str!("../reference/glm.json"));
    assert_eq!(cases.len(), 17);
    for case in cases {
        let mut rows = case.rows(&data);
        let family = match case.text("family") {
            Some("binomial") => Family::Binomial,
            Some("poisson") => Family::Poisson,
            Some("gamma") => Family::Gamma,
            Some("tweedie") => Family::Tweedie(case.number("variancePower")),
            _ => Family::Gaussian,
        };
        let mut glm =
            GeneralizedLinearRegression::new().family(family).intercept(case.flag("fitIntercept"));
        let power = case.input["params"]["linkPower"].as_f64().map(Link::Power);
        if let Some(link) = case.text("link").map(|name| name.parse().unwrap()).or(power) {
            glm = glm.link(link);
        }
        if let Some(name) = case.text("offsetCol") {
            rows.x
                .iter_mut()
                .zip(parse::<Vec<f64>>(&data[name]))
                .for_each(|(row, offset)| row.push(offset));
            glm = glm.offset("x3");
        }
        let glm = match family {
            Family::Gaussian => {
                glm.reg_param(case.number("regParam") / rows.deviation(|row| rows.y[row]))
            }
            _ => glm
                .reg_param(case.number("regParam") * rows.mean(|row| rows.y[row]))
                .standardize(false),
        };
        for set in rows.layouts() {
            if case.output.is_null() {
                assert_error(
                    glm.fit(set),
                    "row 2 (counting from 0) has the label 0; the gamma family needs labels above 0",
                );
                continue;
            }
            let model = glm.fit(set).unwrap();
            let summary = model.summary();
            case.check_solution(&model, &rows);
            let mut figures = vec![
                ("deviance", Some(summary.deviance)),
                ("nullDeviance", Some(summary.null_deviance)),
                ("residualDegreeOfFreedomNull", Some(summary.null_freedom as f64)),
            ];
            if summary.reg_param == 0.0 {
                figures.extend([
                    ("aic", summary.aic),
                    ("dispersion", summary.dispersion),
                    ("rank", summary.rank.map(|rank| rank as f64)),
                ]);
            }
            case.check_statistics(&model, &figures);
        }
    }
}
