//! Trains a forest: bins the data across its partitions, shares the bins, and divides the trees.

use std::sync::Arc;

use super::binning::Binned;
use super::ensemble::{Ensemble, Total};
use super::grow::{Bag, Classes, Grown, Target, Values, grow};
use super::model::Facts;
use super::settings::Settings;
use super::weighing::Weighing;
use super::{ForestModel, TrainingSummary, TreeEnsemble};
use crate::engine::random::Key;
use crate::engine::slice_bounds;
use crate::ml::Metrics;
use crate::ml::data::{Levels, Schema, TrainingSet};
use crate::{Context, Error, Result};

/// A node's histogram has a cell for each bin and class. This many take 1 GiB.
const MAX_CELLS: usize = 1 << 27;
/// Up to this many features, a dense row is a few cache lines and beats any sparse layout.
const ALWAYS_DENSE: usize = 512;

pub(super) fn train(settings: &Settings, data: TrainingSet) -> Result<ForestModel> {
    settings.check()?;
    let (data, notices) = data.encode_for_training(settings.task)?;
    let (context, schema) = (data.context().clone(), Arc::clone(&data.schema));
    let binned =
        Binned::new(data, settings.max_bins, |bins| bins.len() > ALWAYS_DENSE, settings.seed)?;
    check_histogram_size(&binned, &schema)?;

    let weights = match (&settings.class_weights, &schema.classes) {
        (Some(rule), Some(classes)) => {
            Some(Weighing::new(rule, &binned, classes)?.weigh_all(&binned))
        }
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
    // Each tree's gains are shares already, so every tree counts the same.
    let importances = binned.importances(grown.iter().flat_map(|tree| &tree.importances));
    let trees = grown.into_iter().map(|grown| grown.tree).collect();
    let ensemble =
        Ensemble::new(trees, binned.inputs(|feature| feature), schema.outputs(), Total::Mean);

    let leaves_rows_out = settings.bootstrap || settings.subsample < 1.0;
    let out_of_bag = match settings.out_of_bag && leaves_rows_out {
        true => forest.score_out_of_bag(&ensemble, &schema)?,
        false => None,
    };
    let out_of_bag_score = out_of_bag.as_ref().map(Metrics::score);
    let facts = Facts { rows: binned.rows().into(), importances };
    let summary = Some(Arc::new(TrainingSummary { out_of_bag, notices }));
    let trees = TreeEnsemble::new(schema, ensemble.with_columns(column_of), facts);
    Ok(ForestModel { trees, out_of_bag_score, summary })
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
