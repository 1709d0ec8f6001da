//! The pass over the labels and weights alone.

use serde::{Deserialize, Serialize};

use crate::linalg::kernel::dense::axpy;
use crate::ml::Family;
use crate::ml::data::Encoded;
use crate::ml::linear::data::{Block, Rows};
use crate::ml::linear::loss::Loss;
use crate::{Error, Result};

/// Counts below this have their likelihood terms looked up.
const SMALL_COUNTS: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Labels {
    /// The number of rows with any weight.
    pub rows: u64,
    pub class_weights: Vec<f64>,
    /// See [`Family::likelihood_term`].
    pub likelihood_terms: f64,
    is_out_of_range: bool,
}

impl Labels {
    pub fn survey(rows: &Rows, data: &Encoded, loss: Loss) -> Result<Self> {
        let classes = data.schema.class_names().unwrap_or_default();
        let family = if let Loss::Glm(family, _) = loss { family } else { Family::Gaussian };
        let (range, rule) = family.labels();
        if loss == Loss::SQUARED && !data.has_weights {
            return Ok(Self { rows: data.rows(), ..Self::default() });
        }
        let tabled = if family == Family::Poisson { SMALL_COUNTS } else { 0 };
        let table =
            Vec::from_iter((0..tabled).map(|count| family.likelihood_term(count as f64, 1.0)));
        let add = |all: &mut Self, block: &Block| {
            for (row, &label) in block.labels.iter().enumerate() {
                let weight = block.weight(row);
                all.is_out_of_range |= !range.contains(&label);
                all.rows += u64::from(weight > 0.0);
                if !classes.is_empty() {
                    all.class_weights[label as usize] += weight;
                } else if let Some(term) =
                    table.get(label as usize).filter(|_| label as usize as f64 == label)
                {
                    all.likelihood_terms += weight * term;
                } else if weight > 0.0 {
                    all.likelihood_terms += family.likelihood_term(label, weight);
                }
            }
        };
        let start = || Self { class_weights: vec![0.0; classes.len()], ..Self::default() };
        let labels = rows.fold("survey labels", (classes.len(), 0.0), start, add, Self::merge)?;
        if labels.is_out_of_range {
            let rule = format!("the {family} family needs labels {rule}");
            return Err(data.first_faulty_label(|label| range.contains(&label), &rule));
        }
        match labels.class_weights.iter().position(|&weight| weight == 0.0) {
            Some(class) => Err(Error::data(format!(
                "every row of the class \"{}\" has the weight zero",
                classes[class]
            ))),
            None => Ok(labels),
        }
    }

    fn merge(mut self, other: Self) -> Self {
        axpy(1.0, &other.class_weights, &mut self.class_weights);
        self.rows += other.rows;
        self.likelihood_terms += other.likelihood_terms;
        self.is_out_of_range |= other.is_out_of_range;
        self
    }
}
