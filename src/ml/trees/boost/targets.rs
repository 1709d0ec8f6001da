//! What a loss compares: labels with their weights, and scores.

use std::ops::Range;

use crate::ml::trees::grow::Derivatives;

pub(super) const CHUNK: usize = Derivatives::CHUNK;
pub(super) static ONES: [f64; CHUNK] = [1.0; CHUNK];

/// Labels, with weights that are zero for rows that do not count.
#[derive(Clone, Copy)]
pub(super) struct Targets<'a> {
    pub labels: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

/// The rows' sums of leaves so far.
pub(super) struct Scores {
    /// One for each class of a softmax; otherwise just one.
    pub columns: Vec<Vec<f64>>,
    /// For a softmax, the logarithm of each row's sum of odds, as of the last measuring of the loss.
    pub normalizers: Vec<f64>,
}

impl Scores {
    pub fn new(base: &[f64], rows: usize) -> Self {
        let columns = base.iter().map(|&score| vec![score; rows]).collect();
        // A softmax starts from the logarithms of shares, so its odds add up to 1.
        Self { columns, normalizers: vec![0.0; rows] }
    }
}

impl Targets<'_> {
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The rows that count.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        (0..self.labels.len()).filter(|&row| self.weight(row) > 0.0)
    }

    pub fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        let sum: f64 = self.rows().map(|row| self.weight(row) * value(row)).sum();
        sum / self.rows().map(|row| self.weight(row)).sum::<f64>()
    }

    pub fn weighted(
        &self,
        rows: impl Iterator<Item = usize>,
        value: impl Fn(usize) -> f64,
    ) -> Vec<(f64, f64)> {
        rows.map(|row| (value(row), self.weight(row))).collect()
    }

    /// The labels and weights of at most a chunk of rows.
    pub fn chunk(&self, rows: Range<usize>) -> (&[f64], &[f64]) {
        (&self.labels[rows.clone()], self.weights.map_or(&ONES[..rows.len()], |all| &all[rows]))
    }
}
