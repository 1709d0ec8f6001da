//! Fitting a forest and predicting with it.

use std::path::PathBuf;

use firesteel::Result;
use firesteel::io::Format;
use firesteel::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::timing::{best_of, timed};

#[derive(Deserialize)]
pub struct Forest {
    train: PathBuf,
    test: PathBuf,
    label: String,
    task: String,
    trees: usize,
    max_depth: Option<usize>,
    max_features: Option<usize>,
    min_leaf: Option<usize>,
}

impl Forest {
    pub fn run(&self, ctx: &Context, repeats: usize) -> Result<Value> {
        let in_memory = |path| {
            let table = ctx.read_table(path)?.cache();
            table.count().map(|_| table)
        };
        let is_libsvm = Format::of(&self.train)? == Format::Libsvm;
        let train = match is_libsvm {
            true => TrainingSet::from(&ctx.read_libsvm(&self.train)?),
            false => TrainingSet::from_table(&in_memory(&self.train)?, &self.label),
        };
        let (mut fit_seconds, mut total_score) = (f64::INFINITY, 0.0);
        let mut fit_and_score = |seed: usize| -> Result<ForestModel> {
            let (seconds, model) = timed(|| self.fit(&train, seed as u64))?;
            let test = model.read_labelled(ctx, &self.test, &Default::default())?;
            total_score += model.evaluate(test)?.metrics.score();
            fit_seconds = fit_seconds.min(seconds);
            Ok(model)
        };
        (0..repeats - 1).try_for_each(|seed| fit_and_score(seed).map(drop))?;
        let model = fit_and_score(repeats - 1)?;
        let score = total_score / repeats as f64;

        let predict_seconds = if is_libsvm {
            let options = firesteel::io::LibsvmOptions::new().width(model.num_features());
            let rows =
                ctx.read_libsvm_with(&self.test, &options)?.points().map(|p| p.features).cache();
            rows.count()?;
            best_of(repeats, || model.predict_rdd(&rows).collect())?.0
        } else {
            let table = in_memory(&self.test)?;
            best_of(repeats, || model.predict_table(&table)?.collect())?.0
        };
        Ok(json!({"fit_seconds": fit_seconds, "predict_seconds": predict_seconds, "score": score}))
    }

    fn fit(&self, data: &TrainingSet, seed: u64) -> Result<ForestModel> {
        macro_rules! fit {
            ($builder:ident) => {{
                let mut forest = $builder::new().trees(self.trees).seed(seed);
                forest = self.max_depth.into_iter().fold(forest, $builder::max_depth);
                forest = self.min_leaf.into_iter().fold(forest, $builder::min_leaf);
                let max_features = self.max_features.map(MaxFeatures::Count);
                max_features.into_iter().fold(forest, $builder::max_features).fit(data)
            }};
        }
        if self.task == "classify" {
            fit!(RandomForestClassifier)
        } else {
            fit!(RandomForestRegressor)
        }
    }
}
