//! The coordinates in which solvers work: each term centred, and divided by its deviation.

use std::sync::Arc;

use ndarray::Array2;

use super::{Moments, Shift};
use crate::linalg::kernel::dense::{axpy_inline, dot};

/// The rows that a set of coefficients or sums refers to.
#[derive(Clone, Copy)]
pub(in crate::ml::linear) enum Frame {
    Original,
    /// Less the survey's shift.
    Shifted,
}

/// Parameters and coefficients alike go term by term, with `outputs` each, and the intercepts last.
/// Anything after those is left as it is.
pub(in crate::ml::linear) struct Scaling {
    pub outputs: usize,
    pub shift: Arc<Shift>,
    /// The term whose coefficient is fixed at 1.
    pub offset: Option<usize>,
    /// What each term is multiplied by, and then the intercept. Zero for those that are not fitted.
    pub factors: Vec<f64>,
    /// What each parameter is multiplied by in the penalty, likewise.
    pub penalized: Vec<f64>,
    /// The most deviations by which a term's centre is away from zero.
    pub eccentricity: f64,
    centres: Vec<f64>,
    shifted_centres: Vec<f64>,
}

impl Scaling {
    /// Without an `intercept`, terms are not centred, and a constant one is fitted like any other.
    pub fn new(
        moments: &Moments,
        outputs: usize,
        offset: Option<usize>,
        intercept: bool,
        standardize: bool,
    ) -> Self {
        let width = moments.rests.len() - 1;
        let zeros = || vec![0.0; width];
        let (mut factors, mut penalized) = (vec![0.0; width + 1], vec![0.0; width + 1]);
        let (mut centres, mut shifted_centres) = (zeros(), zeros());
        for term in 0..width {
            let (mean, deviation) = (moments.mean(term), moments.deviations[term]);
            let is_fitted = Some(term) != offset;
            (centres[term], shifted_centres[term]) = match intercept && is_fitted {
                true => (mean, moments.rests[term]),
                false => (0.0, -moments.shift.values[term]),
            };
            let spread = if intercept { deviation } else { deviation.hypot(mean) };
            if is_fitted && spread > 0.0 {
                factors[term] = spread.recip();
                penalized[term] = if standardize { deviation } else { 1.0 } / spread;
            }
        }
        factors[width] = intercept.into();
        let eccentricity = centres
            .iter()
            .zip(&factors)
            .map(|(at, factor)| (at * factor).abs())
            .fold(0.0, f64::max);
        let shift = Arc::clone(&moments.shift);
        Self { outputs, shift, offset, factors, penalized, eccentricity, centres, shifted_centres }
    }

    /// The number of terms.
    pub fn width(&self) -> usize {
        self.centres.len()
    }

    /// The number of coefficients, with the intercepts.
    pub fn len(&self) -> usize {
        self.factors.len() * self.outputs
    }

    /// The share of a term that may be its own by the rounding of its values alone.
    pub fn rank_tolerance(&self) -> f64 {
        (4.0 * f64::EPSILON * self.eccentricity).clamp(1e-12, 1e-7)
    }

    fn centres(&self, frame: Frame) -> &[f64] {
        match frame {
            Frame::Original => &self.centres,
            Frame::Shifted => &self.shifted_centres,
        }
    }

    /// The coefficients that `parameters` stand for.
    pub fn coefficients(&self, parameters: &[f64], frame: Frame) -> Vec<f64> {
        let mut coefficients = self.change(parameters, frame);
        if let Some(offset) = self.offset {
            coefficients[offset] = 1.0;
            coefficients[self.width()] -= self.centres(frame)[offset];
        }
        coefficients
    }

    /// How the coefficients change with a `step` in the parameters.
    pub fn change(&self, step: &[f64], frame: Frame) -> Vec<f64> {
        let (mut change, centres) = (step[..self.len()].to_vec(), self.centres(frame));
        self.scale(&mut change);
        match change.split_at_mut(self.width() * self.outputs) {
            (terms, [intercept]) => *intercept -= dot(terms, centres),
            (terms, intercepts) => {
                for (term, centre) in terms.chunks_exact(self.outputs).zip(centres) {
                    axpy_inline(-centre, term, intercepts);
                }
            }
        }
        change
    }

    /// Turns derivatives by the coefficients into those by the parameters.
    pub fn pull_back(&self, sums: &mut [f64], frame: Frame) {
        let centres = self.centres(frame);
        match sums[..self.len()].split_at_mut(self.width() * self.outputs) {
            (terms, [intercept]) => axpy_inline(-*intercept, centres, terms),
            (terms, intercepts) => {
                for (term, centre) in terms.chunks_exact_mut(self.outputs).zip(centres) {
                    axpy_inline(-centre, intercepts, term);
                }
            }
        }
        self.scale(sums);
    }

    /// [`pull_back`](Self::pull_back) for each row of a matrix of sums over shifted rows.
    pub fn pull_back_rows(&self, mut sums: Array2<f64>) -> Array2<f64> {
        for row in sums.rows_mut() {
            self.pull_back(row.into_slice().expect("the sums are row-major"), Frame::Shifted);
        }
        sums
    }

    /// The same for both sides of a symmetric matrix.
    pub fn pull_back_square(&self, sums: Array2<f64>) -> Array2<f64> {
        self.pull_back_rows(self.pull_back_rows(sums).t().as_standard_layout().into_owned())
    }

    fn scale(&self, values: &mut [f64]) {
        if self.outputs == 1 {
            return values
                .iter_mut()
                .zip(&self.factors)
                .for_each(|(value, factor)| *value *= factor);
        }
        for (term, factor) in values.chunks_exact_mut(self.outputs).zip(&self.factors) {
            term.iter_mut().for_each(|value| *value *= factor);
        }
    }
}
