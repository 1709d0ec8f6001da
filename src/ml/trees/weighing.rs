//! Applies class weights to rows.

use super::ClassWeights;
use super::binning::Binned;
use crate::ml::data::Levels;
use crate::{Error, Result};

/// For each class, what its rows' weights are divided by, and then multiplied by. As one factor,
/// the two could overflow.
pub(super) struct Weighing(Vec<(f64, f64)>);

impl Weighing {
    pub fn new(rule: &ClassWeights, binned: &Binned, classes: &Levels) -> Result<Self> {
        let mut factors = vec![(1.0, 1.0); classes.len()];
        match rule {
            ClassWeights::Balanced => {
                let mut totals = vec![0.0; classes.len()];
                rows(binned).for_each(|(class, weight)| totals[class as usize] += weight);
                let even = totals.iter().sum::<f64>() / classes.len() as f64;
                let factor = |total| if total > 0.0 { (total, even) } else { (1.0, 0.0) };
                factors = totals.into_iter().map(factor).collect();
            }
            ClassWeights::Given(given) => {
                for (name, weight) in given {
                    let rule = || format!("keyed by classes of the label ({})", classes.preview());
                    let unknown = || {
                        Error::parameter("class_weights", rule(), format!("keyed by \"{name}\""))
                    };
                    factors[classes.code_of_text(name).ok_or_else(unknown)?].1 = *weight;
                }
            }
        }
        Ok(Self(factors))
    }

    pub fn weigh(&self, class: f64, weight: f64) -> f64 {
        let (divisor, factor) = self.0[class as usize];
        weight / divisor * factor
    }

    pub fn weigh_all(&self, binned: &Binned) -> Vec<f64> {
        rows(binned).map(|(class, weight)| self.weigh(class, weight)).collect()
    }
}

/// Each row's class and its own weight.
fn rows(binned: &Binned) -> impl Iterator<Item = (f64, f64)> {
    let own = |row: usize| binned.weights.as_ref().map_or(1.0, |weights| weights[row]);
    binned.labels.iter().enumerate().map(move |(row, &class)| (class, own(row)))
}
