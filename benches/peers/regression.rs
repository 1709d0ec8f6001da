//! Fitting a regression to arrays that the harness wrote as plain bytes.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use firesteel::prelude::*;
use firesteel::table::arrow_array::{ArrayRef, Float64Array, RecordBatch};
use ndarray::{Array2, ArrayView1};
use serde::Deserialize;
use serde_json::{Value, json};
use sprs::CsMatI;

use crate::timing::best_of;

#[derive(Deserialize)]
pub struct Regression {
    folder: PathBuf,
    features: usize,
    layout: Layout,
    loss: Loss,
    reg_param: f64,
    elastic_net: f64,
    intercept: bool,
    /// Fit this many penalties instead, and report the last.
    path: Option<usize>,
    /// Where to write the coefficients, and then the intercepts.
    solution: PathBuf,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Layout {
    Rows,
    Table,
    Sparse,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Loss {
    Squared,
    Logistic,
    Poisson,
}

impl Regression {
    pub fn run(&self, ctx: &Context, repeats: usize) -> Result<Value, Box<dyn Error>> {
        let file = |name| self.folder.join(name);
        let (values, labels) = (read::<f64>(&file("values"))?, read::<f64>(&file("labels"))?);
        let shape = (labels.len(), self.features);
        let (seconds, model) = if self.layout == Layout::Sparse {
            let (starts, indices) = (read::<u32>(&file("starts"))?, read::<u32>(&file("indices"))?);
            let x = CsMatI::new(shape, starts, indices, values);
            best_of(repeats, || self.fit(TrainingSet::from_matrix(ctx, &x, &labels)?))?
        } else if self.layout == Layout::Rows {
            let x = Array2::from_shape_vec(shape, values)?.into_shared();
            best_of(repeats, || self.fit(TrainingSet::from_matrix(ctx, x.clone(), &labels)?))?
        } else {
            let x = Array2::from_shape_vec(shape, values)?;
            let array = |column: ArrayView1<'_, f64>| {
                Arc::new(Float64Array::from(column.to_vec())) as ArrayRef
            };
            let columns = x.columns().into_iter().chain([ArrayView1::from(&labels)]).map(array);
            let batch =
                RecordBatch::try_from_iter((0..).map(|index| index.to_string()).zip(columns))?;
            let table = Table::from_batches(ctx, vec![batch])?;
            best_of(repeats, || self.fit(TrainingSet::from_table(&table, shape.1.to_string())))?
        };
        let solution = [&model.coefficients(), model.intercepts()].concat();
        std::fs::write(&self.solution, bytemuck::cast_slice(&solution))?;
        Ok(json!({"seconds": seconds, "iterations": model.summary().iterations}))
    }

    fn fit(&self, data: TrainingSet) -> firesteel::Result<LinearModel> {
        macro_rules! fit {
            ($builder:expr) => {{
                let builder = $builder
                    .elastic_net(self.elastic_net)
                    .intercept(self.intercept)
                    .standardize(false);
                match self.path {
                    Some(count) => Ok(builder.fit_path(data, count)?.remove(count - 1)),
                    None => builder.reg_param(self.reg_param).fit(data),
                }
            }};
        }
        match self.loss {
            Loss::Squared => fit!(LinearRegression::new()),
            Loss::Logistic => fit!(LogisticRegression::new()),
            Loss::Poisson => fit!(GeneralizedLinearRegression::new().family(Family::Poisson)),
        }
    }
}

fn read<T: Pod>(path: &Path) -> std::io::Result<Vec<T>> {
    std::fs::read(path).map(|bytes| bytemuck::pod_collect_to_vec(&bytes))
}
