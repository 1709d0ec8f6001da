//! What each row costs, as a function of its margins.

mod glm;
mod softmax;

use serde::{Deserialize, Serialize};

use self::glm::Means;
use super::{Family, Link};
use crate::cpu::vectorized;
use crate::linalg::float::larger;
use crate::linalg::kernel::dense::dot;
use crate::ml::elementary::{exp, ln};

/// The share of its usual curvature that a row beyond Huber's threshold keeps. It has none, but a
/// Hessian of the few other rows could be singular.
const OUTLIER_CURVATURE: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loss {
    Glm(Family, Link),
    /// Two classes, with one margin.
    Logistic,
    /// This many classes, with a margin each.
    Softmax(usize),
    /// With this threshold, in units of a scale that is fitted too.
    Huber(f64),
}

/// Weighted sums over rows.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub weight: f64,
    pub loss: f64,
    pub curvature: f64,
    /// Pearson's χ², or for Huber's loss the squared residuals.
    pub misfit: f64,
    /// The derivative by Huber's scale.
    pub scale_slope: f64,
}

/// Room for the work on a run of rows.
#[derive(Clone, Default)]
pub(super) struct Tile {
    /// The input. With several classes, they are replaced with the probabilities.
    pub margins: Vec<f64>,
    pub rows: PerRow,
    means: Means,
}

#[derive(Clone, Default)]
pub(super) struct PerRow {
    /// The loss's derivative by each margin.
    pub slopes: Vec<f64>,
    /// Its expected second derivative, if there is one margin.
    pub curvatures: Vec<f64>,
    losses: Vec<f64>,
    misfits: Vec<f64>,
}

struct Row {
    loss: f64,
    slope: f64,
    curvature: f64,
    misfit: f64,
}

impl Loss {
    pub const SQUARED: Self = Self::Glm(Family::Gaussian, Link::Identity);

    /// The number of margins of a row.
    pub fn outputs(self) -> usize {
        if let Self::Softmax(classes) = self { classes } else { 1 }
    }

    pub fn has_scale(self) -> bool {
        matches!(self, Self::Huber(_))
    }

    /// Whether its curvatures are the second derivatives themselves.
    pub fn has_exact_curvature(self) -> bool {
        match self {
            Self::Glm(family, link) => link == family.canonical_link(),
            other => !other.has_scale(),
        }
    }

    pub fn is_for_classes(self) -> bool {
        matches!(self, Self::Logistic | Self::Softmax(_) | Self::Glm(Family::Binomial, _))
    }

    /// Whether a row's loss may fall for ever as its margin grows.
    pub fn may_separate(self) -> bool {
        match self {
            Self::Glm(family, _) => family.power().is_none_or(|power| (1.0..2.0).contains(&power)),
            other => !other.has_scale(),
        }
    }

    /// Fills `tile` from its margins. Slopes and curvatures are weighted.
    pub fn evaluate(
        self,
        labels: &[f64],
        weights: Option<&[f64]>,
        scale: f64,
        tile: &mut Tile,
    ) -> Totals {
        let (len, margins) = (labels.len(), &tile.margins[..labels.len()]);
        match self {
            Self::Softmax(classes) => return softmax::evaluate(classes, labels, weights, tile),
            Self::Glm(family, link) => glm::evaluate(family, link, labels, tile),
            Self::Logistic => tile.rows.fill(
                len,
                #[inline(always)]
                |row| {
                    // The margin by which the row is wrong.
                    let sign = 1.0 - 2.0 * labels[row];
                    let margin = sign * margins[row];
                    let odds = exp(-margin.abs());
                    let (wrong, right) = sigmoid(margin, odds);
                    // The second term restores what rounding 1 + odds lost.
                    let tail =
                        ln(1.0 + odds) + (odds - ((1.0 + odds) - 1.0)) * larger(wrong, right);
                    Row {
                        loss: larger(margin, 0.0) + tail,
                        slope: sign * wrong,
                        curvature: wrong * right,
                        misfit: 0.0,
                    }
                },
            ),
            Self::Huber(threshold) => tile.rows.fill(
                len,
                #[inline(always)]
                |row| {
                    let error = margins[row] - labels[row];
                    let size = error.abs() / scale;
                    let held = size.min(threshold);
                    let share =
                        if size > threshold { OUTLIER_CURVATURE * threshold / size } else { 1.0 };
                    let loss = scale * (0.5 + held * (size - 0.5 * held));
                    Row {
                        loss,
                        slope: held.copysign(error),
                        curvature: share / scale,
                        misfit: error * error,
                    }
                },
            ),
        }
        tile.rows.weigh(weights, self.has_scale())
    }

    /// What a model predicts from `margins`: a value for each row, or its class probabilities.
    pub fn predict(self, mut margins: Vec<f64>) -> Vec<f64> {
        match self {
            Self::Glm(_, Link::Identity) | Self::Huber(_) => margins,
            Self::Glm(_, link) => {
                // Below zero, where these links have no mean, they give the nearest that they can.
                if matches!(link, Link::Sqrt | Link::Power(_)) {
                    margins.iter_mut().for_each(|margin| *margin = margin.max(f64::MIN_POSITIVE));
                }
                let mut means = Means::default();
                means.compute(link, &margins);
                means.values
            }
            Self::Logistic => {
                let both = |&margin: &f64| <[f64; 2]>::from(sigmoid(-margin, exp(-margin.abs())));
                margins.iter().flat_map(both).collect()
            }
            Self::Softmax(classes) => {
                softmax::probabilities(classes, &mut margins, |_, _| {}, &mut Vec::new());
                margins
            }
        }
    }
}

impl Totals {
    pub fn add(&mut self, other: Self) {
        self.weight += other.weight;
        self.loss += other.loss;
        self.curvature += other.curvature;
        self.misfit += other.misfit;
        self.scale_slope += other.scale_slope;
    }
}

impl PerRow {
    #[inline(always)]
    fn fill(&mut self, len: usize, row: impl Fn(usize) -> Row) {
        let Self { slopes, curvatures, losses, misfits } = self;
        let [slopes, curvatures, losses, misfits] =
            [slopes, curvatures, losses, misfits].map(|all| resized(all, len));
        vectorized(
            #[inline(always)]
            || fill_slices(slopes, curvatures, losses, misfits, row),
        );
    }

    fn weigh(&mut self, weights: Option<&[f64]>, has_scale: bool) -> Totals {
        let unweighted = has_scale.then(|| self.slopes.clone());
        if let Some(weights) = weights {
            for values in
                [&mut self.slopes, &mut self.curvatures, &mut self.losses, &mut self.misfits]
            {
                // A row without weight must not spoil the sums, even if its loss is not finite.
                let weigh = |(value, &weight): (&mut f64, &f64)| {
                    *value = if weight > 0.0 { *value * weight } else { 0.0 }
                };
                vectorized(
                    #[inline(always)]
                    || values.iter_mut().zip(weights).for_each(weigh),
                );
            }
        }
        let weight = weights.map_or(self.losses.len() as f64, sum);
        Totals {
            weight,
            loss: sum(&self.losses),
            curvature: sum(&self.curvatures),
            misfit: sum(&self.misfits),
            scale_slope: unweighted
                .map_or(0.0, |slopes| 0.5 * (weight - dot(&slopes, &self.slopes))),
        }
    }
}

/// As arguments, the slices are known not to overlap.
#[inline(always)]
fn fill_slices(
    slopes: &mut [f64],
    curvatures: &mut [f64],
    losses: &mut [f64],
    misfits: &mut [f64],
    row: impl Fn(usize) -> Row,
) {
    for (index, (((slope, curvature), loss), misfit)) in
        slopes.iter_mut().zip(curvatures).zip(losses).zip(misfits).enumerate()
    {
        Row { slope: *slope, curvature: *curvature, loss: *loss, misfit: *misfit } = row(index);
    }
}

/// 1/(1 + e⁻ˣ) and its complement, given `odds`, which is e^−|x|.
#[inline(always)]
fn sigmoid(margin: f64, odds: f64) -> (f64, f64) {
    let likelier = (1.0 + odds).recip();
    if margin > 0.0 { (likelier, odds * likelier) } else { (odds * likelier, likelier) }
}

fn sum(values: &[f64]) -> f64 {
    ndarray::aview1(values).sum()
}

fn resized(values: &mut Vec<f64>, len: usize) -> &mut [f64] {
    values.resize(len, 0.0);
    values
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    fn loss(loss: Loss, margins: &[f64], label: f64) -> f64 {
        let mut tile = Tile { margins: margins.into(), ..Tile::default() };
        loss.evaluate(&[label], None, 1.0, &mut tile).loss
    }

    #[test]
    fn huge_margins_do_not_overflow() {
        assert_eq!(Loss::Logistic.predict(vec![1000.0, -1000.0]), [0.0, 1.0, 1.0, 0.0]);
        assert_eq!([1.0, 0.0].map(|label| loss(Loss::Logistic, &[1000.0], label)), [0.0, 1000.0]);
        let probabilities = Loss::Softmax(3).predict(vec![1000.0, 1001.0, 1002.0]);
        assert_abs_diff_eq!(probabilities[..], [0.0900306, 0.2447285, 0.6652410], epsilon = 1e-7);
        assert_eq!(loss(Loss::Softmax(3), &[1000.0, 0.0, 0.0], 2.0), 1000.0);
    }
}
