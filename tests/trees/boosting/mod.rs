//! Gradient-boosted trees.

mod bad_input;
mod behaviour;
mod determinism;
mod early_stopping;
mod model_file;
mod peers;
mod plain_twin;

use firesteel::prelude::*;
use ndarray::Array2;

use crate::support::*;

/// Rows whose label depends on the first two of four columns, with `noise` added.
fn noisy(rows: usize, noise: f64, seed: u64) -> (Array2<f64>, Vec<f64>) {
    let (x, mut rng) = (normal_matrix(rows, 4, seed), rng(seed + 100));
    let y = x.outer_iter().map(|row| row[0].sin() + row[1] + noise * normal(&mut rng)).collect();
    (x, y)
}

fn classes(labels: &[f64], count: u8) -> Vec<f64> {
    labels.iter().map(|label| (label + 1.0).floor().clamp(0.0, f64::from(count - 1))).collect()
}

/// Each row's prediction, the probability of the second of two classes, or all probabilities.
fn outputs(model: &BoostedModel, x: &Array2<f64>) -> Vec<f64> {
    let predictions = model.predict_matrix(&context(), x).unwrap();
    match predictions.probabilities {
        None => predictions.values.to_vec(),
        Some(all) if all.ncols() == 2 => all.column(1).to_vec(),
        Some(all) => all.into_iter().collect(),
    }
}

fn file(model: firesteel::Result<BoostedModel>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    model.unwrap().save(folder.path().join("m")).unwrap();
    std::fs::read(folder.path().join("m")).unwrap()
}

#[track_caller]
fn assert_within(actual: &[f64], expected: &[f64], distance: f64) {
    approx::assert_abs_diff_eq!(actual, expected, epsilon = distance);
}
