//! Data in every layout, and other helpers.

use std::path::PathBuf;
use std::sync::Arc;

use firesteel::prelude::*;
use firesteel::table::arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use ndarray::{Array2, ArrayView1};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

pub fn context() -> Context {
    Context::builder().threads(2).build().unwrap()
}

pub fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub fn normal(rng: &mut Xoshiro256PlusPlus) -> f64 {
    rng.sample(StandardNormal)
}

pub fn normal_matrix(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = rng(seed);
    Array2::from_shape_simple_fn((rows, columns), || normal(&mut rng))
}

pub fn column(values: &[f64]) -> Array2<f64> {
    Array2::from_shape_fn((values.len(), 1), |(row, _)| values[row])
}

pub fn sparse(row: ArrayView1<'_, f64>) -> Vector {
    Vector::sparse(row.len(), row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0))
        .unwrap()
}

/// The same rows in 1, 2 and 7 partitions, each dense, sparse and mixed.
pub fn layouts(x: &Array2<f64>, y: &[f64]) -> Vec<TrainingSet> {
    let ctx = context();
    let layout = |partitions, sparse_every: usize| {
        let points = x.outer_iter().zip(y).zip(1..).map(|((row, &label), number): (_, usize)| {
            LabeledPoint::new(
                label,
                if number % sparse_every == 0 { sparse(row) } else { row.to_vec().into() },
            )
        });
        TrainingSet::from(&ctx.parallelize_with(points, partitions))
    };
    [1, 2, 7].into_iter().flat_map(|p| [usize::MAX, 1, 2].map(|every| layout(p, every))).collect()
}

/// Trains on every layout, checks that all give the same file, and returns the model.
pub fn on_layouts(
    x: &Array2<f64>,
    y: &[f64],
    fit: impl Fn(TrainingSet) -> firesteel::Result<ForestModel>,
) -> ForestModel {
    let mut models: Vec<_> = layouts(x, y).into_iter().map(|data| fit(data).unwrap()).collect();
    let model = models.pop().unwrap();
    let bytes = saved(&model);
    for (index, other) in models.iter().enumerate() {
        assert!(saved(other) == bytes, "layout {index} gave another model");
    }
    model
}

pub fn classifier(x: &Array2<f64>, y: &[f64]) -> ForestModel {
    on_layouts(x, y, |data| DecisionTreeClassifier::new().fit(data))
}

pub fn regressor(x: &Array2<f64>, y: &[f64]) -> ForestModel {
    on_layouts(x, y, |data| DecisionTreeRegressor::new().fit(data))
}

pub fn matrix(x: &Array2<f64>, y: &[f64]) -> TrainingSet {
    TrainingSet::from_matrix(&context(), x, y).unwrap()
}

pub fn predict(model: &ForestModel, x: &Array2<f64>) -> Vec<f64> {
    model.predict_matrix(&context(), x).unwrap().values.to_vec()
}

pub fn probabilities(model: &ForestModel, row: &[f64]) -> Vec<f64> {
    model.predict_probabilities(&Vector::dense(row)).unwrap()
}

pub fn saved(model: &ForestModel) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("m")).unwrap();
    std::fs::read(folder.path().join("m")).unwrap()
}

pub fn loaded(bytes: &[u8]) -> firesteel::Result<ForestModel> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("some.model"), bytes).unwrap();
    ForestModel::load(folder.path().join("some.model"))
}

pub fn text(model: &ForestModel) -> String {
    model.tree(0).unwrap().to_string()
}

pub fn numbers(values: impl IntoIterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(values))
}

pub fn texts(values: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

pub fn table<const N: usize>(ctx: &Context, columns: [(&str, ArrayRef); N]) -> Table {
    Table::from_batches(ctx, vec![RecordBatch::try_from_iter(columns).unwrap()]).unwrap()
}

/// A data set from the `shared` folder beside the repository.
pub fn shared_data(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../shared/data", name].iter().collect()
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64]) {
    approx::assert_relative_eq!(actual, expected, max_relative = 1e-9, epsilon = 1e-12);
}

#[track_caller]
pub fn assert_fails<T>(result: firesteel::Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
