//! Fitting boosted trees, and scoring single rows.

use std::hint::black_box;
use std::path::PathBuf;

use firesteel::Result;
use firesteel::io::Format;
use firesteel::prelude::*;
use firesteel::table::arrow_array::cast::AsArray;
use firesteel::table::arrow_array::types::Float64Type;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::timing::best_of;

#[derive(Deserialize)]
pub struct Boosting {
    train: PathBuf,
    test: PathBuf,
    label: String,
    task: String,
    /// `None` for the defaults.
    settings: Option<Settings>,
}

#[derive(Clone, Copy, Deserialize)]
struct Settings {
    max_depth: Option<usize>,
    max_leaves: Option<usize>,
    max_bins: usize,
    min_leaf: usize,
    l2: f64,
}

/// One row at a time, through a forest of this depth or else through a default boosted model.
#[derive(Deserialize)]
pub struct SingleRows {
    #[serde(flatten)]
    data: Boosting,
    forest_depth: Option<usize>,
}

impl Boosting {
    pub fn run(&self, ctx: &Context, repeats: usize) -> Result<Value> {
        let train = self.training_set(ctx)?;
        let (fit_seconds, model) = best_of(repeats, || self.fit(&train))?;
        let test = model.read_labelled(ctx, &self.test, &Default::default())?;
        Ok(json!({"fit_seconds": fit_seconds, "score": model.evaluate(test)?.metrics.score()}))
    }

    fn training_set(&self, ctx: &Context) -> Result<TrainingSet> {
        if Format::of(&self.train)? == Format::Libsvm {
            return Ok(TrainingSet::from(&ctx.read_libsvm(&self.train)?));
        }
        let table = ctx.read_table(&self.train)?.cache();
        table.count().map(|_| TrainingSet::from_table(&table, &self.label))
    }

    fn fit(&self, data: &TrainingSet) -> Result<BoostedModel> {
        macro_rules! fit {
            ($builder:ident) => {{
                let Some(settings) = self.settings else { return $builder::new().fit(data) };
                let Settings { max_depth, max_leaves, max_bins, min_leaf, l2 } = settings;
                let booster = $builder::new().max_bins(max_bins).min_leaf(min_leaf).l2(l2);
                let booster = max_depth.into_iter().fold(booster, $builder::max_depth);
                max_leaves.into_iter().fold(booster, $builder::max_leaves).fit(data)
            }};
        }
        if self.task == "classify" {
            fit!(GradientBoostingClassifier)
        } else {
            fit!(GradientBoostingRegressor)
        }
    }
}

impl SingleRows {
    /// The mean time of a row. Every test row is scored once a repeat, so no path is learnt by heart.
    pub fn run(&self, ctx: &Context, repeats: usize) -> Result<Value> {
        let train = self.data.training_set(ctx)?;
        let model = match self.forest_depth {
            Some(depth) => {
                Model::Forest(RandomForestClassifier::new().max_depth(depth).fit(train)?)
            }
            None => Model::Boosted(self.data.fit(&train)?),
        };
        let (mut values, width) = (Vec::new(), model.num_features());
        for batch in ctx.read_table(&self.data.test)?.collect()? {
            let columns = batch.columns()[..width].iter().map(|c| c.as_primitive::<Float64Type>());
            for row in 0..batch.num_rows() {
                values.extend(columns.clone().map(|column| column.value(row)));
            }
        }
        let (seconds, ()) = best_of(repeats, || {
            let mut scorer = model.row_scorer();
            values.chunks(width).try_for_each(|row| scorer.predict(row).map(|v| _ = black_box(v)))
        })?;
        Ok(json!({"row_seconds": seconds / (values.len() / width) as f64}))
    }
}
