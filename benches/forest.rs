//! Forests: fitting by shape of data, predicting, and saving.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use firesteel::prelude::*;
use ndarray::{ArcArray2, Array2};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Normal features, and a noisy score that depends on the first four.
fn rows(height: usize, width: usize) -> (ArcArray2<f64>, Vec<f64>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let x = Array2::<f64>::from_shape_simple_fn((height, width), || rng.sample(StandardNormal));
    let score = |x: ndarray::ArrayView1<'_, f64>| {
        (2.0 * x[0]).sin() + x[1] * x[2] + x[3] + rng.random::<f64>() - 0.5
    };
    let scores = x.outer_iter().map(score).collect();
    (x.into_shared(), scores)
}

fn classes(scores: &[f64], count: u32) -> Vec<f64> {
    scores
        .iter()
        .map(|score| {
            ((score.tanh() + 1.0) / 2.0 * f64::from(count)).floor().min(f64::from(count - 1))
        })
        .collect()
}

fn fit(criterion: &mut Criterion) {
    let ctx = Context::new().unwrap();
    let mut group = criterion.benchmark_group("fit 20 trees");
    group.sample_size(10);
    for (height, width) in [(500, 8), (100_000, 32), (5_000, 800)] {
        let (x, scores) = rows(height, width);
        let data = |labels: &[f64]| TrainingSet::from_matrix(&ctx, x.clone(), labels).unwrap();
        let (two, many, values) =
            (data(&classes(&scores, 2)), data(&classes(&scores, 20)), data(&scores));
        let classifier = RandomForestClassifier::new().trees(20);
        let (shallow, regressor) =
            (classifier.clone().max_depth(10), RandomForestRegressor::new().trees(20));
        let name = |case| format!("{height}x{width}/{case}");
        group.throughput(Throughput::Elements(height as u64));
        group
            .bench_function(name("2 classes, depth 10"), |b| b.iter(|| shallow.fit(&two).unwrap()));
        group.bench_function(name("2 classes"), |b| b.iter(|| classifier.fit(&two).unwrap()));
        group.bench_function(name("20 classes"), |b| b.iter(|| classifier.fit(&many).unwrap()));
        group.bench_function(name("regression"), |b| b.iter(|| regressor.fit(&values).unwrap()));
    }
}

fn trained(criterion: &mut Criterion) {
    let (ctx, (x, scores)) = (Context::new().unwrap(), rows(100_000, 32));
    let data = TrainingSet::from_matrix(&ctx, x.clone(), &classes(&scores, 2)).unwrap();
    let forest = RandomForestClassifier::new().trees(20);
    for (name, forest) in [("depth 10", forest.clone().max_depth(10)), ("full depth", forest)] {
        let (model, row) = (forest.fit(&data).unwrap(), Vector::dense(x.row(0).to_vec()));
        let file = tempfile::NamedTempFile::new().unwrap();
        model.save(&file).unwrap();
        let mut group = criterion.benchmark_group(format!("20 trees, {name}"));
        group.bench_function("predict one row", |b| {
            b.iter(|| model.predict(black_box(&row)).unwrap())
        });
        group.bench_function("predict 100000 rows", |b| {
            b.iter(|| model.predict_matrix(&ctx, &x).unwrap())
        });
        group.bench_function("save", |b| b.iter(|| model.save(&file).unwrap()));
        group.bench_function("load", |b| b.iter(|| ForestModel::load(&file).unwrap()));
    }
}

criterion_group!(benches, fit, trained);
criterion_main!(benches);
