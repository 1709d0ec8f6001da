//! Scores rows with coefficients.

use crate::linalg::{RowBlock, VectorView};
use crate::ml::data::{Features, UnseenCounts};
use crate::ml::linear::data::{Inputs, Terms};
use crate::ml::linear::loss::Loss;
use crate::ml::predictor::Scorer;
use crate::{Context, Error, Result};

pub(in crate::ml::linear) struct Formula {
    pub terms: Terms,
    pub loss: Loss,
    pub has_intercept: bool,
    pub offset: Option<usize>,
    /// Term by term, with one for each output, and then the intercepts.
    pub coefficients: Vec<f64>,
    /// What stands in for a missing value of each term. Empty unless it was trained on a table.
    pub means: Vec<f64>,
}

impl Formula {
    fn outputs(
        &self,
        features: &Features,
        height: usize,
        counts: &mut UnseenCounts,
    ) -> Result<Vec<f64>> {
        let inputs = self.terms.encode(features, height);
        if let Some(margins) = self.margins(&inputs) {
            return Ok(self.predict(margins));
        }
        let inputs = inputs.filled(|term| {
            counts.count_filled(self.terms.column(term));
            self.means.get(term).copied().filter(|_| Some(term) != self.offset).unwrap_or(f64::NAN)
        });
        self.margins(&inputs)
            .map(|margins| self.predict(margins))
            .ok_or_else(|| self.fault(&inputs))
    }

    fn predict(&self, margins: Vec<f64>) -> Vec<f64> {
        let predicted = self.loss.predict(margins);
        if matches!(self.loss, Loss::Glm(..)) && self.terms.schema.classes.is_some() {
            return predicted.into_iter().flat_map(|share| [1.0 - share, share]).collect();
        }
        predicted
    }

    /// `None` if any is not finite.
    fn margins(&self, inputs: &Inputs) -> Option<Vec<f64>> {
        let outputs = self.loss.outputs();
        let (mut all, mut margins) = (Vec::with_capacity(inputs.height() * outputs), Vec::new());
        for rows in inputs.tiles(outputs) {
            inputs.margins(rows, &self.coefficients, outputs, &[], &mut margins);
            all.extend_from_slice(&margins);
        }
        all.iter().fold(true, |all, margin| all & margin.is_finite()).then_some(all)
    }

    fn fault(&self, inputs: &Inputs) -> Error {
        let mut values = (0..inputs.height()).flat_map(|row| inputs.actives(row));
        let Some((term, value)) = values.find(|(_, value)| !value.is_finite()) else {
            return Error::data("a row's values are so large that its prediction overflows");
        };
        let problem = match value.is_nan() {
            true if Some(term) == self.offset => "a missing value, but is the offset",
            true => "a missing value, which only a model that was trained on a table can fill",
            false => "an infinite value",
        };
        Error::data(format!("column \"{}\" has {problem}", self.terms.name(term)))
    }
}

impl Scorer for Formula {
    fn score(
        &self,
        _: &Context,
        features: &Features,
        height: usize,
        counts: &mut UnseenCounts,
    ) -> Result<Vec<f64>> {
        self.outputs(features, height, counts)
    }

    fn score_one(&self, row: VectorView<'_>, outputs: &mut [f64]) -> Result<()> {
        let rows = RowBlock::pack(self.terms.schema.columns.width(), std::iter::once(row));
        let found = self.outputs(&Features::Rows(rows), 1, &mut UnseenCounts::default())?;
        outputs.copy_from_slice(&found);
        Ok(())
    }
}
