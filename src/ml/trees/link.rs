//! How a boosted model's scores become predictions.

use crate::linalg::float::larger;
use crate::ml::elementary::exp;

/// In the order of their tags in a model file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::ml) enum ScoreLink {
    Identity,
    Log,
    /// One score, the log-odds of the second of two classes.
    Logit,
    /// A score for each class.
    Softmax,
}

impl ScoreLink {
    pub const ALL: [Self; 4] = [Self::Identity, Self::Log, Self::Logit, Self::Softmax];

    pub fn name(self) -> &'static str {
        ["identity", "log", "logit", "softmax"][self as usize]
    }

    /// How many scores a row has, or `None` if the link does not suit this many `classes`.
    pub fn scores(self, classes: Option<usize>) -> Option<usize> {
        match (self, classes) {
            (Self::Identity | Self::Log, None) | (Self::Logit, Some(2)) => Some(1),
            (Self::Softmax, classes) => classes,
            _ => None,
        }
    }

    /// Replaces the scores at the front of a row's `outputs` with the outputs themselves.
    #[inline(always)]
    pub fn invert(self, outputs: &mut [f64]) {
        match self {
            Self::Identity => {}
            Self::Log => outputs[0] = exp(outputs[0]),
            Self::Logit => [outputs[0], outputs[1]] = chances(outputs[0]),
            Self::Softmax => {
                let largest = outputs.iter().copied().fold(f64::NEG_INFINITY, larger);
                outputs.iter_mut().for_each(|score| *score = exp(*score - largest));
                let total: f64 = outputs.iter().sum();
                outputs.iter_mut().for_each(|odds| *odds /= total);
            }
        }
    }
}

/// The probabilities of two classes, from the log-odds of the second. The smaller keeps its digits.
#[inline(always)]
pub(super) fn chances(score: f64) -> [f64; 2] {
    let odds = exp(-score.abs());
    let likelier = 1.0 / (1.0 + odds);
    if score > 0.0 { [odds * likelier, likelier] } else { [likelier, odds * likelier] }
}
