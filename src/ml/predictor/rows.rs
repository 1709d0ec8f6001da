//! Predictions of a model, for every form that rows come in.

use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use ndarray::Array2;
use rayon::prelude::*;

use super::Predictor;
use crate::engine::Batches;
use crate::linalg::{RowBlock, Vector};
use crate::ml::data::{Examples, Features, UnseenCounts};
use crate::ml::{Evaluation, FeatureMatrix, Metrics, Predictions, TrainingSet, counted};
use crate::table::{Table, TableBatch, arrow_error};
use crate::{Context, Error, Rdd, Result};

impl Predictor {
    /// The predicted number or class. A class that is text is given by its position in
    /// [`classes`](Self::classes). Of equally likely classes, the first is chosen.
    pub fn predict(&self, features: &Vector) -> Result<f64> {
        Ok(self.schema.decide(&self.outputs_of_vector(features)?))
    }

    /// The probability of each of the [`classes`](Self::classes).
    pub fn predict_probabilities(&self, features: &Vector) -> Result<Vec<f64>> {
        if self.schema.classes.is_none() {
            return Err(Error::data("a regression model has no class probabilities"));
        }
        self.outputs_of_vector(features)
    }

    /// Predicts each row of an ndarray or sprs matrix, on the threads of `context`.
    pub fn predict_matrix<'a>(
        &self,
        context: &Context,
        features: impl Into<FeatureMatrix<'a>>,
    ) -> Result<Predictions> {
        let matrix = features.into();
        let ((height, width), outputs) = (matrix.shape()?, self.schema.outputs());
        self.schema.check_width(width)?;
        let step = 16 * matrix.block_height();
        let (mut all, mut values) = (vec![0.0; height * outputs], vec![0.0; height]);
        let predict = |(index, (all, values)): (usize, (&mut [f64], &mut [f64]))| {
            let block = matrix.block(index * step..index * step + values.len());
            let mut unseen = UnseenCounts::default();
            all.copy_from_slice(&self.outputs_of_rows(context, &block, &mut unseen)?);
            values
                .iter_mut()
                .zip(all.chunks_exact(outputs))
                .for_each(|(v, row)| *v = self.schema.decide(row));
            Ok(unseen)
        };
        let blocks = all.par_chunks_mut(step * outputs).zip(values.par_chunks_mut(step));
        let found: Result<Vec<_>> = context.install(|| blocks.enumerate().map(predict).collect());
        let notices = UnseenCounts::sum(found?).notices(&self.schema).collect();
        let probabilities = self
            .schema
            .classes
            .as_ref()
            .and_then(|_| Array2::from_shape_vec((height, outputs), all).ok());
        Ok(Predictions { values: values.into(), probabilities, notices })
    }

    /// Lazily [`predict`](Self::predict)s each vector.
    #[track_caller]
    pub fn predict_rdd(&self, vectors: &Rdd<Vector>) -> Rdd<f64> {
        let (model, context) = (self.clone(), vectors.context().clone());
        vectors.map_batches("predict", move |vectors| {
            let mut values = Vec::with_capacity(vectors.len());
            for block in RowBlock::pack_vectors(vectors) {
                let outputs =
                    model.outputs_of_rows(&context, &block, &mut UnseenCounts::default())?;
                values.extend(
                    outputs
                        .chunks_exact(model.schema.outputs())
                        .map(|row| model.schema.decide(row)),
                );
            }
            Ok(values)
        })
    }

    /// `table` with more columns, computed lazily: `prediction`, and for a classifier
    /// `probability_<class>`. Features are found by name, so their order does not matter.
    #[track_caller]
    pub fn predict_table(&self, table: &Table) -> Result<Table> {
        let (model, bound) = (self.clone(), self.schema.bind(table)?);
        let (context, origin) = (table.context().clone(), table.origin().map(Path::to_owned));
        let added = self.schema.prediction_fields().into_iter().map(Arc::new);
        let fields: Vec<_> = table.schema().fields().iter().cloned().chain(added).collect();
        let schema = Arc::new(arrow_schema::Schema::new(fields));
        let wider = Arc::clone(&schema);
        let batches = table.batches().try_map_ref("predict", move |TableBatch(batch)| {
            let outputs =
                model.outputs_of_batch(&context, &bound, batch, &mut UnseenCounts::default());
            let outputs = outputs.map_err(|error| error.in_file(origin.as_deref()))?;
            let columns = [batch.columns(), &model.schema.prediction_columns(&outputs)].concat();
            RecordBatch::try_new(Arc::clone(&wider), columns).map(TableBatch).map_err(arrow_error)
        });
        Table::new(schema, batches, table.origin())
    }

    /// Each column of `table` that has categories which training never saw, and in how many rows.
    /// Predictions treat those as missing.
    pub fn count_unseen(&self, table: &Table) -> Result<Vec<(String, u64)>> {
        let bound = self.schema.bind(table)?;
        let count = |_, batches: Batches<TableBatch>| {
            let mut unseen = UnseenCounts::default();
            batches.visit(|batch| {
                Features::of_batch(&self.schema, &bound, &batch.0, &mut unseen).map(drop)
            })?;
            Ok(unseen)
        };
        Ok(UnseenCounts::sum(table.batches().run("count_unseen", count)?)
            .named(&self.schema)
            .collect())
    }

    /// Compares predictions with labels. Takes whatever `fit` takes.
    pub fn evaluate(&self, data: impl Into<TrainingSet>) -> Result<Evaluation> {
        let (data, mut notices) = data.into().encode_for_scoring(&self.schema)?;
        let start = |_| (Metrics::empty(self.schema.class_names()), UnseenCounts::default(), 0);
        let add = |(metrics, unseen, strangers): &mut (Metrics, UnseenCounts, u64),
                   block: Examples| {
            let outputs =
                self.scorer.score(data.context(), &block.features, block.labels.len(), unseen)?;
            for (row, outputs) in outputs.chunks_exact(self.schema.outputs()).enumerate() {
                metrics.add(
                    block.labels[row],
                    outputs,
                    block.weights.as_ref().map_or(1.0, |w| w[row]),
                );
                *strangers += u64::from(block.labels[row].is_nan());
            }
            unseen.merge(block.unseen);
            Ok(())
        };
        let (metrics, unseen, strangers) = data.try_fold("evaluate", start, add, |mut a, b| {
            a.1.merge(b.1);
            (a.0.merge(b.0), a.1, a.2 + b.2)
        })?;
        unseen.check(&self.schema, self.unseen).map_err(|error| data.locate(error))?;
        notices.extend(unseen.notices(&self.schema));
        if strangers > 0 {
            let classes =
                self.schema.classes.as_ref().map(|classes| classes.preview()).unwrap_or_default();
            if strangers == data.rows() {
                return Err(data.locate(Error::data(format!(
                    "no row's label is among the model's classes ({classes})"
                ))));
            }
            notices.push(format!("counted {} as wrong, for a label that is not among the model's classes ({classes})", counted(strangers, "row")));
        }
        Ok(Evaluation { metrics, notices })
    }

    fn outputs_of_vector(&self, vector: &Vector) -> Result<Vec<f64>> {
        self.schema.check_width(vector.size())?;
        let mut outputs = vec![0.0; self.schema.outputs()];
        if self.schema.categories.is_empty() {
            return self.scorer.score_one(vector.view(), &mut outputs).map(|()| outputs);
        }
        let mut unseen = UnseenCounts::default();
        let row = RowBlock::pack(vector.size(), std::iter::once(vector.view()));
        let row = self.schema.encode_rows(&row, &mut unseen);
        unseen.check(&self.schema, self.unseen)?;
        self.scorer.score_one(row.row(0), &mut outputs).map(|()| outputs)
    }

    pub(super) fn outputs_of_rows(
        &self,
        context: &Context,
        rows: &RowBlock,
        unseen: &mut UnseenCounts,
    ) -> Result<Vec<f64>> {
        let features = Features::of_rows(&self.schema, rows, unseen)?;
        unseen.check(&self.schema, self.unseen)?;
        self.scorer.score(context, &features, rows.height(), unseen)
    }

    pub(super) fn outputs_of_batch(
        &self,
        context: &Context,
        bound: &[usize],
        batch: &RecordBatch,
        unseen: &mut UnseenCounts,
    ) -> Result<Vec<f64>> {
        let features = Features::of_batch(&self.schema, bound, batch, unseen)?;
        unseen.check(&self.schema, self.unseen)?;
        self.scorer.score(context, &features, batch.num_rows(), unseen)
    }
}
