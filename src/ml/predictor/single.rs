//! Scores one row at a time, for a service.

use super::Predictor;
use crate::Result;
use crate::linalg::VectorView;
use crate::ml::Unseen;
use crate::ml::data::unseen_error;

/// A model, with the buffers to score one row at a time. Make one for each thread.
///
/// With a forest or a boosted model, a call that succeeds allocates nothing and takes no lock.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let penguins = ctx.read_csv("examples/data/penguins.csv")?;
/// let data = TrainingSet::from_table(&penguins, "species").features(["island", "bill_length_mm"]);
/// let model = GradientBoostingClassifier::new().fit(data)?;
///
/// let mut scorer = model.row_scorer();
/// let class = scorer.predict(&[model.category_value(0, "Dream"), 51.3])?;
/// assert_eq!(model.classes()[class as usize], "Chinstrap");
/// assert!(scorer.probabilities()[class as usize] > 0.9);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RowScorer {
    model: Predictor,
    /// The last row, with codes for its categories, if the model has any.
    encoded: Vec<f64>,
    outputs: Vec<f64>,
}

impl Predictor {
    /// The fastest way to score rows one at a time.
    pub fn row_scorer(&self) -> RowScorer {
        let width = if self.schema.categories.is_empty() { 0 } else { self.num_features() };
        let (encoded, outputs) = (vec![0.0; width], vec![0.0; self.schema.outputs()]);
        RowScorer { model: self.clone(), encoded, outputs }
    }

    /// The number that stands for the category `name` of a feature, in a row or a vector. If the
    /// feature has no such category, a number that predictions take for an unseen one.
    pub fn category_value(&self, feature: usize, name: &str) -> f64 {
        let levels = self.schema.categories.get(&feature);
        let value = levels.and_then(|levels| Some(levels.value(levels.code_of_text(name)?)));
        value.unwrap_or(f64::INFINITY)
    }
}

impl RowScorer {
    /// What [`Predictor::predict`] gives for a vector of these `features`. NaN is a missing value.
    pub fn predict(&mut self, features: &[f64]) -> Result<f64> {
        let Predictor { schema, scorer, unseen, .. } = &self.model;
        schema.check_width(features.len())?;
        let mut row = features;
        if !schema.categories.is_empty() {
            self.encoded.copy_from_slice(features);
            for (&column, levels) in &schema.categories {
                let mut strangers = 0;
                self.encoded[column] = levels.encode_value(features[column], &mut strangers);
                if strangers > 0 && *unseen == Unseen::Error {
                    return Err(unseen_error(&schema.columns.name(column)));
                }
            }
            row = &self.encoded;
        }
        scorer.score_one(VectorView::Dense(row), &mut self.outputs)?;
        Ok(schema.decide(&self.outputs))
    }

    /// The probability of each class, for the row that was last predicted. Empty for regression.
    pub fn probabilities(&self) -> &[f64] {
        &self.outputs[..self.model.classes().len()]
    }
}
