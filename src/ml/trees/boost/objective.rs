//! The losses: where scores start, their derivatives, the values of leaves, and the loss itself.

use std::ops::Range;

use rayon::prelude::*;

use super::Loss;
use super::quantile::quantile;
use super::targets::{CHUNK, ONES, Scores, Targets};
use crate::cpu::vectorized;
use crate::linalg::float::{larger, smaller};
use crate::linalg::kernel::dense::dot;
use crate::ml::elementary::{exp, ln};
use crate::ml::trees::link::{ScoreLink, chances};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Objective {
    Squared,
    Absolute,
    /// With the error from which the loss is linear.
    Huber(f64),
    Poisson,
    Logistic,
    /// With the number of classes.
    Softmax(usize),
}

impl Objective {
    pub fn new(loss: Loss, classes: Option<usize>) -> Self {
        match (classes, loss) {
            (Some(2), _) => Self::Logistic,
            (Some(classes), _) => Self::Softmax(classes),
            (None, Loss::Squared) => Self::Squared,
            (None, Loss::Absolute) => Self::Absolute,
            (None, Loss::Huber) => Self::Huber(0.0),
            (None, Loss::Poisson) => Self::Poisson,
        }
    }

    pub fn link(self) -> ScoreLink {
        match self {
            Self::Squared | Self::Absolute | Self::Huber(_) => ScoreLink::Identity,
            Self::Poisson => ScoreLink::Log,
            Self::Logistic => ScoreLink::Logit,
            Self::Softmax(_) => ScoreLink::Softmax,
        }
    }

    /// The scores of the best constant model.
    pub fn base_scores(self, targets: Targets<'_>) -> Vec<f64> {
        let label = |row| targets.labels[row];
        let log_shares = |classes| {
            let mut weights = vec![0.0; classes];
            targets.rows().for_each(|row| weights[label(row) as usize] += targets.weight(row));
            let total: f64 = weights.iter().sum();
            Vec::from_iter(weights.iter().map(|weight| (weight / total).max(f64::EPSILON).ln()))
        };
        match self {
            Self::Squared => {
                // A second pass over the errors wins back what a large offset cost the first.
                let rough = targets.mean(label);
                vec![rough + targets.mean(|row| label(row) - rough)]
            }
            Self::Absolute | Self::Huber(_) => {
                vec![quantile(&mut targets.weighted(targets.rows(), label), 0.5)]
            }
            Self::Poisson => vec![targets.mean(label).ln()],
            Self::Logistic => log_shares(2).array_windows().map(|[a, b]| b - a).collect(),
            Self::Softmax(classes) => log_shares(classes),
        }
    }

    /// The objective of a round that starts from `scores`. Huber's turns linear where `share` of the
    /// errors are smaller, as in Friedman's "Greedy function approximation".
    pub fn for_round(self, targets: Targets<'_>, scores: &Scores, share: f64) -> Self {
        let Self::Huber(_) = self else { return self };
        let error = |row: usize| (targets.labels[row] - scores.columns[0][row]).abs();
        let mut errors = targets.weighted(targets.rows(), error);
        let mut threshold = quantile(&mut errors, share);
        if threshold == 0.0 {
            // Nearly all rows are met exactly, and the others should still have a gradient.
            errors.retain(|&(error, _)| error > 0.0);
            threshold = quantile(&mut errors, share);
        }
        Self::Huber(threshold)
    }

    /// Writes the gradient and hessian of each of a chunk of `rows`, for the `scores` of `class`.
    pub fn derive(
        self,
        targets: Targets<'_>,
        (class, scores, normalizers): (usize, &[f64], &[f64]),
        rows: Range<usize>,
        pairs: &mut [[f64; 2]],
    ) {
        let (labels, weights) = targets.chunk(rows.clone());
        let (scores, normalizers) = (&scores[rows.clone()], &normalizers[rows]);
        macro_rules! each {
            (|$label:ident, $score:ident, $normalizer:pat_param| $pair:expr) => {
                vectorized(
                    #[inline(always)]
                    move || {
                        let inputs = labels.iter().zip(scores).zip(normalizers.iter().zip(weights));
                        for (pair, ((&$label, &$score), (&$normalizer, weight))) in
                            pairs.iter_mut().zip(inputs)
                        {
                            let [gradient, hessian] = $pair;
                            *pair = [gradient * weight, hessian * weight];
                        }
                    },
                )
            };
        }
        match self {
            Self::Squared => each!(|label, score, _| [score - label, 1.0]),
            Self::Absolute => {
                each!(|label, score, _| [f64::from(score > label) - f64::from(score < label), 1.0])
            }
            Self::Huber(limit) => each!(|label, score, _| [clip(score - label, limit), 1.0]),
            Self::Poisson => each!(|label, score, _| {
                let mean = exp(score);
                [mean - label, mean]
            }),
            Self::Logistic => each!(|label, score, _| {
                let [first, second] = chances(score);
                [if label > 0.0 { -first } else { second }, first * second]
            }),
            Self::Softmax(classes) => {
                // All classes move at once, and K scores have only K − 1 degrees of freedom.
                let (factor, class) = (classes as f64 / (classes - 1) as f64, class as f64);
                each!(|label, score, normalizer| {
                    let chance = exp(score - normalizer);
                    [chance - f64::from(label == class), factor * chance * (1.0 - chance)]
                })
            }
        }
    }

    /// What a leaf adds to the `scores` of its `rows`, given its Newton `step`.
    pub fn leaf(
        self,
        targets: Targets<'_>,
        rate: f64,
        step: f64,
        rows: &[u32],
        scores: &[f64],
    ) -> f64 {
        let errors = || {
            let rows = rows.iter().map(|&row| row as usize);
            targets.weighted(rows, |row| targets.labels[row] - scores[row])
        };
        match self {
            Self::Squared => rate * step,
            Self::Absolute => rate * quantile(&mut errors(), 0.5),
            Self::Huber(limit) => {
                let mut errors = errors();
                let median = quantile(&mut errors, 0.5);
                let pull: f64 =
                    errors.iter().map(|(error, w)| w * clip(error - median, limit)).sum();
                rate * (median + pull / errors.iter().map(|pair| pair.1).sum::<f64>())
            }
            // Where the hessian is tiny, Newton's step can be far too long. But these hessians grow
            // by at most eᵗ over a distance t, so the loss is sure to fall as far as ln(1 + step).
            Self::Poisson | Self::Logistic | Self::Softmax(_) => {
                clip(rate * step, step.abs().ln_1p())
            }
        }
    }

    /// The weighted mean of the loss. It brings the scores' normalizers up to date.
    pub fn measure(
        self,
        targets: Targets<'_>,
        Scores { columns, normalizers }: &mut Scores,
    ) -> f64 {
        let measure = |(index, normalizers): (usize, &mut [f64])| {
            let rows = index * CHUNK..index * CHUNK + normalizers.len();
            let ((labels, weights), mut losses) = (targets.chunk(rows.clone()), [0.0; CHUNK]);
            let losses = &mut losses[..labels.len()];
            vectorized(
                #[inline(always)]
                || self.write_losses(labels, columns, rows, normalizers, losses),
            );
            [dot(losses, weights), dot(&ONES[..weights.len()], weights)]
        };
        let parts: Vec<_> = normalizers.par_chunks_mut(CHUNK).enumerate().map(measure).collect();
        let [loss, weight] = [0, 1].map(|side| parts.iter().map(|part| part[side]).sum::<f64>());
        loss / weight
    }

    #[inline(always)]
    fn write_losses(
        self,
        labels: &[f64],
        columns: &[Vec<f64>],
        rows: Range<usize>,
        normalizers: &mut [f64],
        losses: &mut [f64],
    ) {
        macro_rules! each {
            (|$label:ident, $score:ident| $loss:expr) => {
                for (loss, (&$label, &$score)) in
                    losses.iter_mut().zip(labels.iter().zip(&columns[0][rows]))
                {
                    *loss = $loss;
                }
            };
        }
        match self {
            Self::Squared => each!(|label, score| (score - label).powi(2)),
            Self::Absolute => each!(|label, score| (score - label).abs()),
            Self::Huber(limit) => each!(|label, score| {
                let clipped = clip(score - label, limit);
                clipped * (score - label - clipped / 2.0)
            }),
            Self::Poisson => each!(|label, score| {
                let log_ratio = ln(larger(label, f64::MIN_POSITIVE)) - score;
                2.0 * (label * log_ratio - label + exp(score))
            }),
            Self::Logistic => each!(|label, score| {
                larger(if label > 0.0 { -score } else { score }, 0.0) + ln(1.0 + exp(-score.abs()))
            }),
            Self::Softmax(_) => {
                // Until the end, `normalizers` are the largest scores and `losses` the sums of odds.
                normalizers.fill(f64::NEG_INFINITY);
                for column in columns {
                    for (largest, &score) in normalizers.iter_mut().zip(&column[rows.clone()]) {
                        *largest = larger(score, *largest);
                    }
                }
                for column in columns {
                    for ((sum, largest), score) in
                        losses.iter_mut().zip(&*normalizers).zip(&column[rows.clone()])
                    {
                        *sum += exp(score - largest);
                    }
                }
                for (normalizer, &sum) in normalizers.iter_mut().zip(&*losses) {
                    *normalizer += ln(sum);
                }
                for (at, row) in rows.enumerate() {
                    losses[at] = normalizers[at] - columns[labels[at] as usize][row];
                }
            }
        }
    }
}

#[inline(always)]
fn clip(value: f64, limit: f64) -> f64 {
    smaller(larger(value, -limit), limit)
}
