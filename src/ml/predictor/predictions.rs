//! What a model says about a run of rows, and the forms that it is handed out in.

use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, StringArray};
use arrow_schema::{DataType, Field};
use ndarray::{Array1, Array2};

use crate::io::csv_field;
use crate::ml::data::Schema;
use crate::ml::metrics::first_maximum;
use crate::table::column::Texts;
use crate::{Error, Result};

/// Predictions for the rows of a matrix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// For each row, the predicted number or class. A class that is text is given by its position.
    pub values: Array1<f64>,
    /// For a classifier, a row of class probabilities for each row.
    pub probabilities: Option<Array2<f64>>,
    /// What was treated as missing, one sentence each.
    pub notices: Vec<String>,
}

/// The outcome of writing predictions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The number of rows.
    pub rows: u64,
    /// What was ignored or treated as missing, one sentence each.
    pub notices: Vec<String>,
}

impl Schema {
    /// How many numbers a model gives for a row: a probability per class, or one value.
    pub(in crate::ml) fn outputs(&self) -> usize {
        self.classes.as_ref().map_or(1, |classes| classes.len())
    }

    /// The prediction that one row's outputs amount to.
    #[inline]
    pub(super) fn decide(&self, outputs: &[f64]) -> f64 {
        self.classes.as_ref().map_or(outputs[0], |classes| classes.value(first_maximum(outputs)))
    }

    /// `prediction`, then `probability_<class>` for each class.
    pub(super) fn prediction_fields(&self) -> Vec<Field> {
        let text = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
        let is_text = self.classes.as_ref().is_some_and(|classes| classes.numbers().is_none());
        let prediction =
            Field::new("prediction", if is_text { text } else { DataType::Float64 }, false);
        let probability =
            |class| Field::new(format!("probability_{class}"), DataType::Float64, false);
        std::iter::once(prediction)
            .chain(self.class_names().unwrap_or_default().iter().map(probability))
            .collect()
    }

    /// The columns of [`prediction_fields`](Self::prediction_fields).
    pub(super) fn prediction_columns(&self, outputs: &[f64]) -> Vec<ArrayRef> {
        let rows = || outputs.chunks_exact(self.outputs());
        let prediction: ArrayRef = match &self.classes {
            Some(classes) if classes.numbers().is_none() => {
                let keys =
                    Int32Array::from_iter_values(rows().map(|row| first_maximum(row) as i32));
                Arc::new(DictionaryArray::new(
                    keys,
                    Arc::new(StringArray::from_iter_values(classes.names())),
                ))
            }
            _ => Arc::new(Float64Array::from_iter_values(rows().map(|row| self.decide(row)))),
        };
        let probability = |class: usize| -> ArrayRef {
            Arc::new(Float64Array::from_iter_values(rows().map(|row| row[class])))
        };
        let classes = self.class_names().unwrap_or_default().len();
        std::iter::once(prediction).chain((0..classes).map(probability)).collect()
    }

    /// The header for [`csv_lines`](Self::csv_lines).
    pub(super) fn csv_header(&self, keep: &[String]) -> Result<Vec<u8>> {
        let fields = self.prediction_fields();
        let names: Vec<_> = keep.iter().chain(fields.iter().map(Field::name)).collect();
        if let Some((_, name)) =
            keep.iter().enumerate().find(|(at, name)| names[at + 1..].contains(name))
        {
            return Err(Error::data(format!("the output would have two columns named \"{name}\"")));
        }
        let mut line =
            names.into_iter().map(|name| csv_field(name)).collect::<Vec<_>>().join(&b',');
        line.push(b'\n');
        Ok(line)
    }

    /// One line per row: the `kept` columns, then the predictions, with floats in full.
    pub(super) fn csv_lines(&self, kept: &[Texts], outputs: &[f64]) -> Vec<u8> {
        let classes: Vec<_> =
            self.class_names().unwrap_or_default().iter().map(|name| csv_field(name)).collect();
        let fields = |column: &Texts| Vec::from_iter(column.values().map(csv_field));
        let mut kept: Vec<_> = kept.iter().map(|column| (fields(column), column.keys())).collect();
        let (mut text, mut digits) = (Vec::with_capacity(12 * outputs.len()), zmij::Buffer::new());
        for row in outputs.chunks_exact(self.outputs()) {
            for (fields, keys) in &mut kept {
                text.extend(keys.next().flatten().map_or(&[][..], |key| &fields[key]));
                text.push(b',');
            }
            if !classes.is_empty() {
                text.extend(&classes[first_maximum(row)]);
                text.push(b',');
            }
            for &value in row {
                text.extend(digits.format(value).as_bytes());
                text.push(b',');
            }
            text.pop();
            text.push(b'\n');
        }
        text
    }
}
