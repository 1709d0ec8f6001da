//! Trains a forest: bins the data across its partitions, shares the bins, and divides the trees.

use std::sync::Arc;

use super::binning::Binned;
use super::ensemble::Ensemble;
use super::grow::{Bag, Classes, Grown, Target, Values, grow};
use super::model::Facts;
use super::settings::Settings;
use super::tree::Input;
use super::{ClassWeights, ForestModel, TrainingSummary};
use crate::engine::random::Key;
use crate::engine::slice_bounds;
use crate::ml::Metrics;
use crate::ml::data::{Levels, Schema, TrainingSet};
use crate::{Context, Error, Result};

/// A node's histogram has a cell for each bin and class. This many take 1 GiB.
const MAX_CELLS: usize = 1 << 27;

pub(super) fn train(settings: &Settings, data: TrainingSet) -> Result<ForestModel> {
    settings.check()?;
    let (data, notices) = data.encode_for_training(settings.task)?;
    let (context, schema) = (data.context().clone(), Arc::clone(&data.schema));
    let binned = Binned::new(data, settings.max_bins, settings.seed)?;
    check_histogram_size(&binned, &schema)?;

    let weights = match (&settings.class_weights, &schema.classes) {
        (Some(rule), Some(classes)) => Some(weigh_by_class(&binned, rule, classes)?),
        _ => None,
    };
    let weights = weights.as_deref().or(binned.weights.as_deref());
    let key = Key::new(settings.seed, "forest");
    let bag = |tree| {
        let usable = |row: u32| weights.is_none_or(|weights| weights[row as usize] > 0.0);
        Bag::new(
            key.child(tree).child(0),
            settings.bootstrap,
            settings.subsample,
            binned.rows(),
            usable,
        )
    };
    let bags = (0..settings.trees as u64).map(bag).collect();
    let forest = Forest { context: &context, settings, binned: &binned, bags, key };

    let labels = &binned.labels;
    let grown = match schema.classes.as_ref().map(Levels::len) {
        Some(classes) => {
            forest.grow(&Classes { labels, weights, classes, impurity: settings.impurity })
        }
        None => forest.grow(&Values { labels, weights }),
    }?;

    let column_of = |feature: u32| binned.features[feature as usize].column;
    let importances = mean_importances(&grown, binned.features.len());
    let importances = importances.map(|(feature, share)| (column_of(feature), share)).collect();
    let inputs =
        (0..).zip(&binned.features).map(|(column, f)| Input { column, categorical: f.categorical });
    let trees = grown.into_iter().map(|grown| grown.tree).collect();
    let ensemble =
        Ensemble::new(trees, inputs.collect(), schema.classes.as_ref().map_or(1, Levels::len));

    let leaves_rows_out = settings.bootstrap || settings.subsample < 1.0;
    let out_of_bag = match settings.out_of_bag && leaves_rows_out {
        true => forest.score_out_of_bag(&ensemble, &schema)?,
        false => None,
    };
    let out_of_bag_score = out_of_bag.as_ref().map(Metrics::score);
    let facts = Facts { rows: binned.rows().into(), out_of_bag_score, importances };
    let summary = Some(Arc::new(TrainingSummary { out_of_bag, notices }));
    Ok(ForestModel { summary, ..ForestModel::new(schema, ensemble.with_columns(column_of), facts) })
}

struct Forest<'a> {
    context: &'a Context,
    settings: &'a Settings,
    binned: &'a Binned,
    bags: Vec<Bag>,
    key: Key,
}

impl Forest<'_> {
    fn grow(&self, target: &impl Target) -> Result<Vec<Grown>> {
        let (trees, threads) = (self.bags.len(), self.context.threads());
        let limits = self.settings.limits(self.binned.features.len());
        // Too few trees to keep every thread busy to the end.
        let fork = threads > 1 && trees < 4 * threads;
        self.context.run_tasks("grow trees", trees, |tree| {
            let key = self.key.child(tree as u64).child(1);
            self.context.install(|| grow(self.binned, target, limits, &self.bags[tree], key, fork))
        })
    }

    /// Scores each row by the trees whose samples missed it. `None` if no tree missed any.
    fn score_out_of_bag(&self, ensemble: &Ensemble, schema: &Schema) -> Result<Option<Metrics>> {
        let Binned { labels, weights, .. } = self.binned;
        // The tasks depend on the rows alone, so the sums come out the same for any partitioning.
        let tasks = labels.len().div_ceil(2048).min(64);
        let chunk = self.binned.rows_per_block();
        let parts = self.context.run_tasks("score out of bag", tasks, |task| {
            let rows = slice_bounds(labels.len() as u64, tasks, task);
            let mut metrics = Metrics::empty(schema.class_names());
            for start in (rows.start as usize..rows.end as usize).step_by(chunk) {
                let rows = start as u32..(start + chunk).min(rows.end as usize) as u32;
                ensemble.predict_out_of_bag(
                    &self.binned.decode(rows.clone()),
                    rows,
                    &self.bags,
                    |row, outputs| {
                        metrics.add(
                            labels[row],
                            outputs,
                            weights.as_ref().map_or(1.0, |weights| weights[row]),
                        );
                    },
                );
            }
            Ok(metrics)
        })?;
        Ok(parts.into_iter().reduce(Metrics::merge).filter(|metrics| metrics.count() > 0))
    }
}

fn check_histogram_size(binned: &Binned, schema: &Schema) -> Result<()> {
    let classes = schema.classes.as_ref().map_or(1, Levels::len);
    match binned.features.iter().find(|feature| feature.bins() * classes > MAX_CELLS) {
        None => Ok(()),
        Some(feature) => Err(Error::data(format!(
            "column \"{}\" has {} bins and the label {classes} classes; their product is limited to {MAX_CELLS}",
            schema.columns.name(feature.column as usize),
            feature.bins(),
        ))),
    }
}

/// Each row's own weight times its class's.
fn weigh_by_class(binned: &Binned, rule: &ClassWeights, classes: &Levels) -> Result<Vec<f64>> {
    let own = |row: usize| binned.weights.as_ref().map_or(1.0, |weights| weights[row]);
    let rows = || binned.labels.iter().enumerate().map(|(row, &class)| (class as usize, own(row)));
    let mut factors = vec![1.0; classes.len()];
    match rule {
        ClassWeights::Balanced => {
            let mut totals = vec![0.0; classes.len()];
            rows().for_each(|(class, weight)| totals[class] += weight);
            let even = totals.iter().sum::<f64>() / classes.len() as f64;
            return Ok(rows()
                .map(|(class, w)| if w > 0.0 { w / totals[class] * even } else { 0.0 })
                .collect());
        }
        ClassWeights::Given(given) => {
            for (name, weight) in given {
                let rule = || format!("keyed by classes of the label ({})", classes.preview());
                let unknown =
                    || Error::parameter("class_weights", rule(), format!("keyed by \"{name}\""));
                factors[classes.code_of_text(name).ok_or_else(unknown)?] = *weight;
            }
        }
    }
    Ok(rows().map(|(class, weight)| weight * factors[class]).collect())
}

/// The features with any gain, and their shares of it, with every tree counting the same.
fn mean_importances(trees: &[Grown], features: usize) -> impl Iterator<Item = (u32, f64)> {
    let mut totals = vec![0.0; features];
    for &(feature, share) in trees.iter().flat_map(|tree| &tree.importances) {
        totals[feature as usize] += share;
    }
    let whole: f64 = totals.iter().sum();
    (0..).zip(totals).filter(|&(_, total)| total > 0.0).map(move |(f, total)| (f, total / whole))
}
