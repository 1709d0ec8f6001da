//! Training rows in every form, and comparisons of numbers.

use std::sync::Arc;

use firesteel::ml::Inference;
use firesteel::prelude::*;
use firesteel::table::arrow_array::{ArrayRef, Float64Array, RecordBatch};
use serde_json::Value;

use crate::support::files::partitioned;
use crate::support::parse;

#[derive(Clone, Debug)]
pub struct Rows {
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Dense,
    Sparse,
    Mixed,
    Table,
}

pub const FORMS: [Form; 4] = [Form::Dense, Form::Sparse, Form::Mixed, Form::Table];

impl Rows {
    pub fn of_columns(columns: &[&[f64]], y: &[f64]) -> Self {
        let x = (0..y.len()).map(|row| columns.iter().map(|column| column[row]).collect());
        Self { x: x.collect(), y: y.into(), weights: None }
    }

    /// The rows `X` of a reference file, with the label of this name.
    pub fn recorded(data: &Value, label: &str) -> Self {
        Self { x: parse(&data["X"]), y: parse(&data[label]), weights: None }
    }

    pub fn weighted(self, weights: &[f64]) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub fn total_weight(&self) -> f64 {
        (0..self.y.len()).map(|row| self.weight(row)).sum()
    }

    pub fn mean(&self, of: impl Fn(usize) -> f64) -> f64 {
        let used = (0..self.y.len()).filter(|&row| self.weight(row) > 0.0);
        used.map(|row| self.weight(row) * of(row)).sum::<f64>() / self.total_weight()
    }

    pub fn deviation(&self, of: impl Fn(usize) -> f64) -> f64 {
        let mean = self.mean(&of);
        self.mean(|row| (of(row) - mean).powi(2)).sqrt()
    }

    pub fn set(&self, ctx: &Context, form: Form) -> TrainingSet {
        let width = self.x[0].len();
        let set = if form == Form::Table {
            let column = |at| Vec::from_iter(self.x.iter().map(|row: &Vec<f64>| row[at]));
            let named = (0..width)
                .map(|at| (format!("x{at}"), column(at)))
                .chain([("y".into(), self.y.clone())]);
            let arrays = named
                .map(|(name, values)| (name, Arc::new(Float64Array::from(values)) as ArrayRef));
            let batch = RecordBatch::try_from_iter(arrays).unwrap();
            TrainingSet::from_table(&Table::from_batches(ctx, vec![batch]).unwrap(), "y")
        } else {
            let point = |(index, (row, &label)): (usize, (&Vec<f64>, &f64))| {
                let entries = row.iter().copied().enumerate().filter(|&(_, value)| value != 0.0);
                match form == Form::Sparse || form == Form::Mixed && index % 2 == 1 {
                    true => LabeledPoint::new(label, Vector::sparse(width, entries).unwrap()),
                    false => LabeledPoint::new(label, row.clone()),
                }
            };
            (&ctx.parallelize(self.x.iter().zip(&self.y).enumerate().map(point))).into()
        };
        self.weights.iter().fold(set, |set, weights| set.weights(weights.clone()))
    }

    pub fn dense(&self) -> TrainingSet {
        self.set(&partitioned(2), Form::Dense)
    }

    /// In 1, 2 and 7 partitions, and in each form.
    pub fn layouts(&self) -> impl Iterator<Item = TrainingSet> {
        [1, 2, 7]
            .map(partitioned)
            .into_iter()
            .flat_map(|ctx| FORMS.map(|form| self.set(&ctx, form)))
    }

    pub fn predictions(&self, model: &LinearModel) -> Vec<f64> {
        self.x.iter().map(|row| model.predict(&row.clone().into()).unwrap()).collect()
    }
}

/// The coefficients, and then the intercepts.
pub fn solution(model: &LinearModel) -> Vec<f64> {
    [&model.coefficients(), model.intercepts()].concat()
}

/// One figure from the test of each coefficient, and then of each intercept.
pub fn tested(model: &LinearModel, figure: fn(Inference) -> f64) -> Vec<f64> {
    model
        .terms()
        .chain(model.intercept_terms())
        .map(|term| figure(term.inference.unwrap()))
        .collect()
}

/// Each value is within `tolerance` of the expected one, relative to it unless that is zero.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| {
        (a - b).abs() <= tolerance * if b.abs() < 1e-15 { 1.0 } else { b.abs() }
    };
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?} is not within {tolerance:e} of {expected:?}"
    );
}
