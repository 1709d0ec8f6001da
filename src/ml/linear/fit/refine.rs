//! Iterative refinement of least squares, by the corrected semi-normal equations (Björck, 1987).
//!
//! Each pass finds the residuals and their products with the original terms in twice the usual
//! precision. So the coefficients converge to the exact solution of the data as it is stored, and
//! the factor's own errors only slow them down.

use serde::{Deserialize, Serialize};

use super::{Fitted, Problem};
use crate::Result;
use crate::cpu::vectorized;
use crate::linalg::VectorView;
use crate::linalg::kernel::dense::{axpy, dot};
use crate::ml::linear::data::{Block, Frame};
use crate::ml::linear::solve::{Factor, Penalty};

const MOST_PASSES: usize = 12;
/// An error of this share of the parameters is lost even in an intercept that nearly cancels.
const NEGLIGIBLE: f64 = 1e-22;
const LANES: usize = 16;

/// Improves `fitted`, which is at `parameters`.
pub(super) fn refine(
    problem: &Problem<'_>,
    factor: &Factor,
    penalty: &Penalty,
    mut parameters: Vec<f64>,
    fitted: &mut Fitted,
) -> Result<()> {
    let Problem { rows, scaling, moments, .. } = problem;
    let contraction = (f64::EPSILON * parameters.len() as f64 / factor.least_pivot()).min(1.0);
    let mut last_length = f64::INFINITY;
    while fitted.iterations < MOST_PASSES {
        let add = |sums: &mut Residuals, block: &Block| {
            vectorized(
                #[inline(always)]
                || sums.add(block, &fitted.coefficients),
            );
        };
        let (start, cost) = (|| Residuals::new(rows.width), (2 * rows.width, rows.stored));
        let sums = rows.fold("refine", cost, start, add, Residuals::merge)?;
        let mut gradient = sums.shifted_products(&scaling.shift.values);
        gradient.iter_mut().for_each(|slope| *slope /= moments.weight);
        scaling.pull_back(&mut gradient, Frame::Shifted);
        let penalized = penalty.apply(&parameters, &mut gradient);

        let mut step = Vec::from_iter(gradient.iter().map(|slope| -slope));
        factor.solve(&mut step);
        axpy(1.0, &step, &mut parameters);
        axpy(1.0, &scaling.change(&step, Frame::Original), &mut fitted.coefficients);
        // Rounding the coefficients adds to the squares, by as much as the step would take off.
        fitted.deviance = (sums.squares + moments.weight * dot(&step, &gradient)).max(0.0);
        fitted.misfit = fitted.deviance;
        fitted.objective = 0.5 * fitted.deviance / moments.weight + penalized;
        fitted.iterations += 1;

        let length = dot(&step, &step).sqrt();
        let has_stalled = fitted.iterations > 2 && length > 0.5 * last_length;
        if has_stalled || length * contraction <= NEGLIGIBLE * dot(&parameters, &parameters).sqrt()
        {
            break;
        }
        last_length = length;
    }
    Ok(())
}

/// Adds `a · b` to the unevaluated sum `high + low` (Ogita, Rump and Oishi, 2005).
#[inline(always)]
fn add_product(high: &mut f64, low: &mut f64, a: f64, b: f64) {
    let product = a * b;
    let sum = *high + product;
    let taken = sum - *high;
    *low += ((*high - (sum - taken)) + (product - taken)) + a.mul_add(b, -product);
    *high = sum;
}

#[inline(always)]
fn add_dot(high: &mut f64, low: &mut f64, a: &[f64], b: &[f64]) {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    if !a.is_empty() {
        let (mut highs, mut lows) = ([0.0; LANES], [0.0; LANES]);
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                add_product(&mut highs[lane], &mut lows[lane], a[lane], b[lane]);
            }
        }
        for lane in 0..LANES {
            *low += lows[lane];
            add_product(high, low, highs[lane], 1.0);
        }
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        add_product(high, low, a, b);
    }
}

/// Adds `values` times a factor that has a high and a low part.
#[inline(always)]
fn add_scaled(highs: &mut [f64], lows: &mut [f64], factor: (f64, f64), values: &[f64]) {
    for ((high, low), &value) in highs.iter_mut().zip(lows).zip(values) {
        add_product(high, low, factor.0, value);
        *low += factor.1 * value;
    }
}

/// Weighted sums of each error times each term, and times 1.
#[derive(Clone, Serialize, Deserialize)]
struct Residuals {
    highs: Vec<f64>,
    lows: Vec<f64>,
    squares: f64,
}

impl Residuals {
    fn new(width: usize) -> Self {
        Self { highs: vec![0.0; width + 1], lows: vec![0.0; width + 1], squares: 0.0 }
    }

    #[inline(always)]
    fn add(&mut self, block: &Block, coefficients: &[f64]) {
        let (rows, ones) = (&block.inputs.rows, vec![1.0; block.labels.len()]);
        let columns = block.inputs.columns.iter().map(|column| &column[..]).chain([&ones[..]]);
        let mut highs = Vec::from_iter(block.labels.iter().map(|label| -label));
        let mut lows = vec![0.0; highs.len()];
        for (column, &coefficient) in columns.clone().zip(&coefficients[rows.width()..]) {
            add_scaled(&mut highs, &mut lows, (coefficient, 0.0), column);
        }
        for (index, (high, low)) in highs.iter_mut().zip(&mut lows).enumerate() {
            let (row, weight) = (rows.row(index), block.weight(index));
            match row {
                VectorView::Dense(values) => {
                    add_dot(high, low, values, &coefficients[..values.len()])
                }
                VectorView::Sparse { indices, values } => {
                    for (&term, &value) in indices.iter().zip(values) {
                        add_product(high, low, value, coefficients[term as usize]);
                    }
                }
            }
            self.squares += weight * (*high + *low).powi(2);
            let parts = [std::mem::take(high), std::mem::take(low)];
            add_product(high, low, parts[0], weight);
            add_product(high, low, parts[1], weight);
            match row {
                VectorView::Dense(values) => {
                    add_scaled(&mut self.highs, &mut self.lows, (*high, *low), values)
                }
                VectorView::Sparse { indices, values } => {
                    for (&term, &value) in indices.iter().zip(values) {
                        let at = term as usize;
                        add_scaled(
                            &mut self.highs[at..],
                            &mut self.lows[at..],
                            (*high, *low),
                            &[value],
                        );
                    }
                }
            }
        }
        for (term, column) in (rows.width()..).zip(columns) {
            add_dot(&mut self.highs[term], &mut self.lows[term], column, &highs);
            self.lows[term] += dot(column, &lows);
        }
    }

    fn merge(mut self, other: Self) -> Self {
        add_scaled(&mut self.highs, &mut self.lows, (1.0, 0.0), &other.highs);
        axpy(1.0, &other.lows, &mut self.lows);
        Self { squares: self.squares + other.squares, ..self }
    }

    /// The sums that the terms less `shift` would have given.
    fn shifted_products(&self, shift: &[f64]) -> Vec<f64> {
        let (mut highs, mut lows, ones) =
            (self.highs.clone(), self.lows.clone(), self.highs.len() - 1);
        add_scaled(&mut highs, &mut lows, (-self.highs[ones], -self.lows[ones]), &shift[..ones]);
        highs.iter().zip(lows).map(|(high, low)| high + low).collect()
    }
}
