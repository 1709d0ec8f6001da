//! A block of a training set as its source has it, whichever source that is.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, RecordBatch};
use arrow_buffer::ScalarBuffer;
use arrow_select::filter::{filter, filter_record_batch};

use super::{Features, Schema, UnseenCounts};
use crate::linalg::{LabeledBlock, RowBlock};
use crate::table::ColumnKind;
use crate::table::column::{numbers, texts};
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Raw {
    pub features: RawFeatures,
    pub labels: ArrayRef,
    pub weights: Option<ScalarBuffer<f64>>,
}

#[derive(Clone)]
pub(super) enum RawFeatures {
    Rows(RowBlock),
    Batch(RecordBatch),
}

impl Raw {
    pub fn of_block(block: &LabeledBlock) -> Self {
        let labels = Arc::new(Float64Array::from(block.labels.clone()));
        Self { features: RawFeatures::Rows(block.rows.clone()), labels, weights: None }
    }

    pub fn of_batch(batch: &RecordBatch, label: usize, weight: Option<usize>) -> Result<Self> {
        Ok(Self {
            labels: Arc::clone(batch.column(label)),
            weights: weight.map(|weight| numbers(batch.column(weight))).transpose()?,
            features: RawFeatures::Batch(batch.clone()),
        })
    }

    pub fn height(&self) -> usize {
        self.labels.len()
    }

    /// Which rows have a label, or `None` if all do. Only a table's may lack one.
    pub fn labelled(&self) -> Result<Option<Vec<bool>>> {
        if matches!(self.features, RawFeatures::Rows(_)) {
            return Ok(None);
        }
        let present: Vec<_> = match ColumnKind::of(self.labels.data_type()) {
            Some(ColumnKind::Text) => {
                texts(&self.labels)?.keys().map(|key| key.is_some()).collect()
            }
            _ => numbers(&self.labels)?.iter().map(|label| !label.is_nan()).collect(),
        };
        Ok(present.contains(&false).then_some(present))
    }

    pub fn without_unlabelled(self) -> Result<Self> {
        let (RawFeatures::Batch(batch), Some(keep)) = (&self.features, self.labelled()?) else {
            return Ok(self);
        };
        let kept = |weights: &ScalarBuffer<f64>| {
            weights
                .iter()
                .zip(&keep)
                .filter_map(|(&weight, &keep)| keep.then_some(weight))
                .collect()
        };
        let weights = self.weights.as_ref().map(kept);
        let keep = BooleanArray::from(keep);
        let failed =
            |cause| Error::data(format!("rows without a label cannot be dropped: {cause}"));
        Ok(Self {
            features: RawFeatures::Batch(filter_record_batch(batch, &keep).map_err(failed)?),
            labels: filter(&self.labels, &keep).map_err(failed)?,
            weights,
        })
    }

    /// `bound` is where a table has the features of `schema`.
    pub fn encode_features(
        &self,
        schema: &Schema,
        bound: &[usize],
        unseen: &mut UnseenCounts,
    ) -> Result<Features> {
        match &self.features {
            RawFeatures::Rows(rows) => Features::of_rows(schema, rows, unseen),
            RawFeatures::Batch(batch) => Features::of_batch(schema, bound, batch, unseen),
        }
    }

    /// Targets, or class codes with NaN for a class that `schema` lacks.
    pub fn encode_labels(&self, schema: &Schema) -> Result<ScalarBuffer<f64>> {
        match (&schema.classes, &self.features) {
            (None, _) => numbers(&self.labels),
            (Some(classes), RawFeatures::Batch(_)) => {
                Ok(classes.encode(&self.labels, &mut 0)?.into())
            }
            (Some(classes), RawFeatures::Rows(_)) => {
                Ok(classes.encode_values(&numbers(&self.labels)?, &mut 0).into())
            }
        }
    }
}
