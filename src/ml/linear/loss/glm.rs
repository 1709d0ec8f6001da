//! Half the deviance of a generalized linear model: first the link, and then the family.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use statrs::function::erf::erfc;

use super::{Row, Tile};
use crate::cpu::vectorized;
use crate::ml::elementary::{exp, ln};
use crate::ml::{Family, Link};

/// The least probability, so that a row which is certain and right costs nothing rather than 0/0.
const LEAST: f64 = 1e-300;

/// For each margin, its mean μ, the derivative of μ, and for a probability 1 − μ to full precision.
#[derive(Clone, Default)]
pub(in crate::ml::linear) struct Means {
    pub values: Vec<f64>,
    rates: Vec<f64>,
    complements: Vec<f64>,
}

impl Means {
    /// A margin that the link cannot give has the mean NaN.
    pub fn compute(&mut self, link: Link, margins: &[f64]) {
        match link {
            Link::Identity => self.each(margins, |margin| (margin, 1.0, 0.0)),
            Link::Inverse => {
                self.each(margins, |margin| (margin.recip(), -margin.recip().powi(2), 0.0))
            }
            Link::Sqrt => self.each(margins, |margin| {
                (if margin >= 0.0 { margin * margin } else { f64::NAN }, 2.0 * margin, 0.0)
            }),
            Link::Log => self.each(
                margins,
                #[inline(always)]
                |margin| (exp(margin), exp(margin), 0.0),
            ),
            Link::Power(power) => self.each(
                margins,
                #[inline(always)]
                |margin| {
                    let mean = exp(ln(margin) / power);
                    (mean, mean / (power * margin), 0.0)
                },
            ),
            Link::Logit => self.each(
                margins,
                #[inline(always)]
                |margin| {
                    let (mean, complement) = super::sigmoid(margin, exp(-margin.abs()));
                    (mean, mean * complement, complement)
                },
            ),
            Link::Probit => self.each(margins, |margin| {
                let tail = 0.5 * erfc(margin.abs() * FRAC_1_SQRT_2);
                let density = exp(-0.5 * margin * margin) / TAU.sqrt();
                if margin > 0.0 { (1.0 - tail, density, tail) } else { (tail, density, 1.0 - tail) }
            }),
            Link::Cloglog => self.each(margins, |margin| {
                let hazard = exp(margin.min(700.0));
                (-(-hazard).exp_m1(), hazard * exp(-hazard), exp(-hazard))
            }),
        }
    }

    #[inline(always)]
    fn each(&mut self, margins: &[f64], mean: impl Fn(f64) -> (f64, f64, f64)) {
        let [values, rates, complements] =
            [&mut self.values, &mut self.rates, &mut self.complements]
                .map(|all| super::resized(all, margins.len()));
        vectorized(
            #[inline(always)]
            || {
                for (((&margin, value), rate), complement) in
                    margins.iter().zip(values).zip(rates).zip(complements)
                {
                    (*value, *rate, *complement) = mean(margin);
                }
            },
        );
    }
}

/// Fills `tile` from its margins. A mean that the family cannot have gives a loss that is NaN.
pub(super) fn evaluate(family: Family, link: Link, labels: &[f64], tile: &mut Tile) {
    tile.means.compute(link, &tile.margins);
    match family.power() {
        None => each(
            labels,
            tile,
            #[inline(always)]
            |label, mean, complement| {
                let (floored, rest) = (mean.max(LEAST), complement.max(LEAST));
                let loss = divergence(label, mean) + divergence(1.0 - label, complement);
                (loss, (1.0 - label) * mean - label * complement, floored * rest)
            },
        ),
        Some(0.0) => {
            each(labels, tile, |label, mean, _| (0.5 * (mean - label).powi(2), mean - label, 1.0))
        }
        Some(1.0) => each(
            labels,
            tile,
            #[inline(always)]
            |label, mean, _| {
                let loss =
                    if mean >= 0.0 { divergence(label, mean) + (mean - label) } else { f64::NAN };
                (loss, mean - label, mean.max(LEAST))
            },
        ),
        Some(2.0) => each(
            labels,
            tile,
            #[inline(always)]
            |label, mean, _| (label / mean - 1.0 - ln(label / mean), mean - label, mean * mean),
        ),
        Some(power) => each(
            labels,
            tile,
            #[inline(always)]
            |label, mean, _| {
                let (once, twice, variance) = (1.0 - power, 2.0 - power, exp(power * ln(mean)));
                let of_label =
                    if label > 0.0 { exp(twice * ln(label)) / (once * twice) } else { 0.0 };
                (of_label + mean / variance * (mean / twice - label / once), mean - label, variance)
            },
        ),
    }
}

/// y·ln(y/μ)
#[inline(always)]
fn divergence(label: f64, mean: f64) -> f64 {
    let value = label * ln(label / mean);
    if label >= f64::MIN_POSITIVE { value } else { 0.0 }
}

/// `family(y, μ, 1 − μ)` gives the loss, μ − y and the variance.
#[inline(always)]
fn each(labels: &[f64], tile: &mut Tile, family: impl Fn(f64, f64, f64) -> (f64, f64, f64)) {
    let (Means { values, rates, complements }, len) = (&tile.means, labels.len());
    let (values, rates, complements) = (&values[..len], &rates[..len], &complements[..len]);
    tile.rows.fill(
        len,
        #[inline(always)]
        |row| {
            let (loss, error, variance) = family(labels[row], values[row], complements[row]);
            let (rate, precision) = (rates[row], variance.recip());
            let gain = rate * precision;
            Row {
                loss,
                slope: error * gain,
                curvature: rate * gain,
                misfit: error * precision * error,
            }
        },
    );
}
