//! The second derivatives of the mean loss, as a Gramian of rows weighted by their curvature.

use std::sync::Arc;

use ndarray::Array2;

use super::{Factor, Objective};
use crate::Result;
use crate::engine::Portable;
use crate::linalg::kernel::{Design, Gram, Triangle};
use crate::linalg::{Csr, RowBlock};
use crate::ml::linear::data::{Block, Inputs};
use crate::ml::linear::loss::Tile;

/// The values in the rows that are expanded at a time for several classes.
const EXPANDED_VALUES: usize = 32 << 10;

impl Objective<'_> {
    /// Without the penalty.
    pub fn hessian(&self, parameters: &[f64]) -> Result<Array2<f64>> {
        let size = parameters.len();
        let (gram, weight) =
            self.sum_rows(parameters, || Gram::new(size), Gram::add, Gram::merge)?;
        let mut sums = gram.into_array() / weight;
        if self.scaling.outputs > 1 {
            softmax_from_products(&mut sums, self.scaling.outputs);
        } else if self.loss.has_scale() {
            sums[[size - 1, size - 1]] += self.least_scale.powi(2) / self.scale(parameters).powi(3);
        }
        Ok(self.scaling.pull_back_square(sums))
    }

    /// A factor of the Hessian that resolves twice the digits, for one output.
    pub fn factor_by_qr(&self, parameters: &[f64]) -> Result<Factor> {
        let start = || Triangle::new(parameters.len());
        let (triangle, weight) =
            self.sum_rows(parameters, start, Triangle::add, Triangle::merge)?;
        let root = self.scaling.pull_back_rows(triangle.into_array() / weight.sqrt());
        Ok(Factor::of_root(root.view(), &self.penalty.l2, self.scaling.rank_tolerance()))
    }

    /// Roughly the nanoseconds that a row adds to finding and factoring a Hessian.
    pub fn hessian_cost(&self) -> f64 {
        let (size, outputs) = (self.scaling.len() as f64, self.scaling.outputs as f64);
        let (dense, sparse) =
            (size * (size / 90.0 + 0.5), ((self.rows.stored + 1.0) * outputs).powi(2) * 0.6);
        self.pass_cost() + dense.min(sparse) + size * size * (size / 30.0 + 20.0) / self.rows.count
    }

    /// Hands `add` the rows whose Gramian gives the Hessian. Also returns the total weight.
    fn sum_rows<A: Portable>(
        &self,
        parameters: &[f64],
        start: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, &Design<'_>) + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<(A, f64)> {
        let (frame, outputs, scale) = (self.frame(), self.scaling.outputs, self.scale(parameters));
        let (coefficients, shift) =
            (self.scaling.coefficients(parameters, frame), &self.scaling.shift);
        let add_block = |(sums, weight): &mut (A, f64), block: &Block| {
            let (inputs, mut tile) = (self.inputs(block, frame), Tile::default());
            let shifted = (outputs > 1).then(|| block.inputs.shifted(shift));
            let (mut curvatures, mut residuals) = (Vec::new(), Vec::new());
            for rows in inputs.tiles(outputs) {
                inputs.margins(rows.clone(), &coefficients, outputs, &[], &mut tile.margins);
                let weights = block.weights.as_ref().map(|weights| &weights[rows.clone()]);
                let labels = &block.labels[rows.clone()];
                *weight += self.loss.evaluate(labels, weights, scale, &mut tile).weight;
                if let Some(shifted) = &shifted {
                    let step =
                        (EXPANDED_VALUES / (outputs * (1 + self.rows.stored as usize))).max(1);
                    for (index, probabilities) in tile.margins.chunks(step * outputs).enumerate() {
                        let expanded =
                            expand(shifted, rows.start + index * step, probabilities, outputs);
                        let weights = weights.map(|all| &all[index * step..][..expanded.height()]);
                        add(sums, &Design { weights, ..Design::plain(&expanded) });
                    }
                    continue;
                }
                curvatures.extend_from_slice(&tile.rows.curvatures);
                if self.loss.has_scale() {
                    residuals.extend(
                        labels.iter().zip(&tile.margins).map(|(y, margin)| (y - margin) / scale),
                    );
                }
            }
            if outputs == 1 {
                let last = Vec::from_iter(self.loss.has_scale().then_some(&residuals[..]));
                block.with_design(shift, &last, Some(&curvatures), |design| add(sums, design));
            }
        };
        let cost = (parameters.len().pow(2), self.hessian_cost());
        self.rows.fold(
            "find Hessian",
            cost,
            || (start(), 0.0),
            add_block,
            |a, b| (merge(a.0, b.0), a.1 + b.1),
        )
    }
}

/// The rows from `first` on, each value and a 1 multiplied by each of its row's `probabilities`.
fn expand(inputs: &Inputs, first: usize, probabilities: &[f64], classes: usize) -> RowBlock {
    let (height, width) = (probabilities.len() / classes, (inputs.width() + 1) * classes);
    let is_dense = matches!(inputs.rows, RowBlock::Dense(_));
    let (mut starts, mut indices) = (vec![0], Vec::new());
    let mut values = Vec::with_capacity(if is_dense { height * width } else { 0 });
    for (row, probabilities) in (first..).zip(probabilities.chunks_exact(classes)) {
        inputs.actives(row).chain([(inputs.width(), 1.0)]).for_each(|(term, value)| {
            values.extend(probabilities.iter().map(|probability| probability * value));
            if !is_dense {
                indices.extend((term * classes) as u32..((term + 1) * classes) as u32);
            }
        });
        starts.push(indices.len());
    }
    if is_dense {
        return RowBlock::dense(height, width, values);
    }
    RowBlock::Sparse(Arc::new(Csr::new((height, width), starts, indices, values)))
}

/// Turns sums of pₖ·pₗ into sums of pₖ·(δₖₗ − pₗ). As probabilities add up to 1, pₖ·(1 − pₖ) is the
/// sum of pₖ·pₗ over the other classes, which does not cancel.
fn softmax_from_products(sums: &mut Array2<f64>, classes: usize) {
    for (index, row) in sums.rows_mut().into_iter().enumerate() {
        for term in row.into_slice().expect("the sums are row-major").chunks_exact_mut(classes) {
            term[index % classes] = 0.0;
            let others: f64 = term.iter().sum();
            term.iter_mut().for_each(|sum| *sum = -*sum);
            term[index % classes] = others;
        }
    }
}
