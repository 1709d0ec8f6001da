//! A regression's coefficients and statistics in a report.

use firesteel::ml::{Inference, LinearModel, Term};
use serde_json::{Map, Value, json};

use crate::report::Report;

/// A field for all terms, one for the intercept, and what they hold.
type Column = (&'static str, &'static str, fn(&Term) -> Value);

const COLUMNS: [Column; 5] = [
    ("coefficients", "intercept", |term| term.estimate.into()),
    ("standard_errors", "intercept_standard_error", |term| {
        tested(term, |test| test.std_error.into())
    }),
    ("statistics", "intercept_statistic", |term| tested(term, |test| test.statistic.into())),
    ("p_values", "intercept_p_value", |term| tested(term, |test| test.p_value.into())),
    ("intervals", "intercept_interval", |term| tested(term, |test| json!(test.interval))),
];

impl Report {
    pub fn regression(&mut self, model: &LinearModel) {
        if !self.json {
            return self.section(model);
        }
        let (terms, intercepts) =
            (Vec::from_iter(model.terms()), Vec::from_iter(model.intercept_terms()));
        let has_tests = terms.iter().chain(&intercepts).any(|term| term.inference.is_some());
        for &(name, of_intercept, value) in &COLUMNS[..if has_tests { COLUMNS.len() } else { 1 }] {
            let keyed = |terms: &[Term]| {
                terms.iter().map(|term| (term.name.clone(), value(term))).collect()
            };
            self.field(
                of_intercept,
                by_class(&intercepts, |terms| value(&terms[0])).unwrap_or_default(),
            );
            self.field(name, by_class(&terms, keyed).unwrap_or(json!({})));
        }
        let (summary, family) = (model.summary(), model.family());
        let Value::Object(statistics) = json!({
            "family": family.map(|(family, _)| family.to_string()),
            "link": family.map(|(_, link)| link.to_string()),
            "offset": model.offset(),
            "reg_param": summary.reg_param,
            "elastic_net": summary.elastic_net,
            "method": summary.method.to_string(),
            "iterations": summary.iterations,
            "converged": summary.converged,
            "objective": summary.objective,
            "deviance": summary.deviance,
            "null_deviance": summary.null_deviance,
            "rank": summary.rank,
            "residual_freedom": summary.residual_freedom,
            "dispersion": summary.dispersion,
            "aic": summary.aic,
            "r2": summary.r2,
            "adjusted_r2": summary.adjusted_r2,
            "scale": summary.scale,
            "collinear": summary.collinear,
            "separated": summary.separated,
            "notices": summary.notices,
        }) else {
            unreachable!("braces make an object")
        };
        self.fields.extend(statistics.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

fn tested(term: &Term, value: fn(Inference) -> Value) -> Value {
    term.inference.map(value).unwrap_or_default()
}

/// The `value` of the terms, or if they have classes, an object with that of each class's.
fn by_class(terms: &[Term], value: impl Fn(&[Term]) -> Value) -> Option<Value> {
    if terms.first()?.class.is_none() {
        return Some(value(terms));
    }
    let classes = terms.chunk_by(|a, b| a.class == b.class);
    Some(
        Map::from_iter(
            classes.map(|terms| (terms[0].class.clone().unwrap_or_default(), value(terms))),
        )
        .into(),
    )
}
