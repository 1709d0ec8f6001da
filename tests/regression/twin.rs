//! The objective, written as plainly as the manual states it, and random problems to try it on.

use firesteel::ml::Solver;
use firesteel::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Poisson, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::rows::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Squared,
    Huber,
    Classes(usize),
    Glm(Family, Link),
}

#[derive(Clone, Copy, Debug)]
pub struct Twin {
    pub loss: Loss,
    pub reg_param: f64,
    pub elastic_net: f64,
    pub intercept: bool,
    pub standardize: bool,
}

const THRESHOLD: f64 = 1.35;

impl Twin {
    pub fn plain(loss: Loss) -> Self {
        Self { loss, reg_param: 0.0, elastic_net: 0.0, intercept: true, standardize: true }
    }

    pub fn fit(&self, set: TrainingSet, solver: Solver) -> LinearModel {
        macro_rules! fit {
            ($builder:expr) => {{
                let builder = $builder.reg_param(self.reg_param).elastic_net(self.elastic_net);
                builder
                    .intercept(self.intercept)
                    .standardize(self.standardize)
                    .solver(solver)
                    .fit(set)
                    .unwrap()
            }};
        }
        match self.loss {
            Loss::Squared => fit!(LinearRegression::new()),
            Loss::Huber => fit!(LinearRegression::new().huber(THRESHOLD)),
            Loss::Classes(_) => fit!(LogisticRegression::new()),
            Loss::Glm(family, link) => {
                fit!(GeneralizedLinearRegression::new().family(family).link(link))
            }
        }
    }

    /// The derivative of a row's loss by each of its margins.
    pub fn slopes(&self, margins: &[f64], y: f64, scale: f64) -> Vec<f64> {
        match self.loss {
            Loss::Squared => vec![margins[0] - y],
            Loss::Huber => vec![((margins[0] - y) / scale).clamp(-THRESHOLD, THRESHOLD)],
            Loss::Classes(2) => vec![mean(Link::Logit, margins[0]) - y],
            Loss::Classes(_) => {
                let probability =
                    |own: f64| margins.iter().map(|other| (other - own).exp()).sum::<f64>().recip();
                margins
                    .iter()
                    .enumerate()
                    .map(|(class, &own)| probability(own) - f64::from(class as f64 == y))
                    .collect()
            }
            Loss::Glm(family, link) => {
                let mu = mean(link, margins[0]);
                let rate = match link {
                    Link::Log => mu,
                    Link::Inverse => -mu * mu,
                    Link::Sqrt => 2.0 * margins[0],
                    Link::Cloglog => (1.0 - mu) * margins[0].exp(),
                    Link::Power(power) => mu / (power * margins[0]),
                    _ => 1.0,
                };
                let variance = match family {
                    Family::Binomial => mu * (1.0 - mu),
                    Family::Poisson => mu,
                    Family::Gamma => mu * mu,
                    Family::Tweedie(power) => mu.powf(power),
                    _ => 1.0,
                };
                vec![if mu == y { 0.0 } else { (mu - y) * rate / variance }]
            }
        }
    }

    /// The largest slope of the objective along which it could still fall, for scaled features.
    pub fn violation(&self, rows: &Rows, model: &LinearModel) -> f64 {
        let (coefficients, width) = (model.coefficients(), rows.x[0].len());
        let scale = model.summary().scale.unwrap_or(1.0);
        let slopes_of = |(row, &y): (&Vec<f64>, &f64)| {
            self.slopes(&margins(&coefficients, model.intercepts(), row), y, scale)
        };
        let slopes = Vec::from_iter(rows.x.iter().zip(&rows.y).map(slopes_of));
        let mut violations = Vec::new();
        for (index, &value) in coefficients.iter().enumerate() {
            let column = |row: usize| rows.x[row][index % width];
            let (deviation, slope) =
                (rows.deviation(column), rows.mean(|row| slopes[row][index / width] * column(row)));
            let factor = if self.standardize { deviation } else { 1.0 };
            let l1 = self.reg_param * self.elastic_net * factor;
            let slope = slope + self.reg_param * (1.0 - self.elastic_net) * factor * factor * value;
            let left =
                if value == 0.0 { slope.abs() - l1 } else { (slope + l1.copysign(value)).abs() };
            violations.push(left / deviation.hypot(rows.mean(column)).max(1e-300));
        }
        let fitted = if self.intercept { slopes[0].len() } else { 0 };
        violations.extend((0..fitted).map(|output| rows.mean(|row| slopes[row][output]).abs()));
        if self.loss == Loss::Huber {
            violations.push((rows.mean(|row| slopes[row][0].powi(2)) - 1.0).abs());
        }
        assert!(violations.iter().all(|violation| violation.is_finite()));
        violations.into_iter().fold(0.0, f64::max)
    }

    /// Rows with correlated columns of many sizes, half of whose values are zero if `sparse`.
    pub fn draw(&self, seed: u64, height: usize, width: usize, sparse: bool) -> Rows {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let normal = |random: &mut Xoshiro256PlusPlus| -> f64 { StandardNormal.sample(random) };
        let units = Vec::from_iter((0..width).map(|_| 10_f64.powi(random.random_range(-2..3))));
        let effects = Vec::from_iter((0..width).map(|_| normal(random) / (width as f64).sqrt()));
        let mut rows = Rows { x: Vec::new(), y: Vec::new(), weights: None };
        for _ in 0..height {
            let shared = normal(random);
            let value = |_| {
                if sparse && random.random_bool(0.5) { 0.0 } else { normal(random) + shared + 1.0 }
            };
            let row = Vec::from_iter((0..width).map(value));
            let signal: f64 = row.iter().zip(&effects).map(|(x, effect)| x * effect).sum();
            let (noise, amount) = (normal(random), 4.0 + signal.tanh());
            rows.y.push(match self.loss {
                Loss::Squared | Loss::Huber => signal + noise.powi(3),
                Loss::Classes(count) => {
                    (count as f64 * mean(Link::Logit, 0.5 * signal + 2.0 * noise)).floor()
                }
                Loss::Glm(Family::Binomial, _) => f64::from(0.3 * signal + noise > 0.0),
                Loss::Glm(Family::Poisson | Family::Tweedie(..2.0), _) => {
                    Poisson::new(3.0 * amount).unwrap().sample(random)
                }
                Loss::Glm(..) => amount * (0.2 * noise).exp(),
            });
            rows.x.push(row.iter().zip(&units).map(|(x, unit)| x * unit).collect());
        }
        rows
    }
}

pub fn margins(coefficients: &[f64], intercepts: &[f64], row: &[f64]) -> Vec<f64> {
    let margin = |(run, intercept): (&[f64], &f64)| {
        intercept + run.iter().zip(row).map(|(a, b)| a * b).sum::<f64>()
    };
    coefficients.chunks(row.len()).zip(intercepts).map(margin).collect()
}

fn mean(link: Link, margin: f64) -> f64 {
    match link {
        Link::Log => margin.exp(),
        Link::Inverse => margin.recip(),
        Link::Sqrt => margin * margin,
        Link::Logit => (1.0 + (-margin).exp()).recip(),
        Link::Cloglog => 1.0 - (-margin.exp()).exp(),
        Link::Power(power) => margin.powf(power.recip()),
        _ => margin,
    }
}
