//! Trains a boosted model: bins the data, and runs the rounds.

use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;

use super::objective::Objective;
use super::quantile::quantile;
use super::targets::{Scores, Targets};
use super::validation::Validation;
use super::{BoostedModel, Boosting, BoostingSummary};
use crate::engine::check_fits;
use crate::engine::random::Key;
use crate::ml::counted;
use crate::ml::data::{Encoded, Examples, Levels, TrainingSet};
use crate::ml::trees::binning::Binned;
use crate::ml::trees::ensemble::{Ensemble, Total};
use crate::ml::trees::grow::{Bag, Derivatives, Fitted, Nursery, Spares, Workspace};
use crate::ml::trees::link::ScoreLink;
use crate::ml::trees::model::{Facts, TreeEnsemble};
use crate::ml::trees::settings::{MAX_TREES, Settings};
use crate::ml::trees::tree::Input;
use crate::ml::trees::weighing::Weighing;
use crate::{Context, Error, Result};

/// The least sum of hessians in a leaf, as a share of a typical row's. Below it, the rows are fitted
/// so well that a step would be mostly rounding.
const MIN_HESSIAN: f64 = 1e-3;

pub(in crate::ml::trees) fn boost(
    settings: &Settings,
    boosting: &Boosting,
    data: TrainingSet,
    validation: Option<TrainingSet>,
) -> Result<BoostedModel> {
    settings.check()?;
    boosting.check()?;
    let (data, mut notices) = data.encode_for_training(settings.task)?;
    let (context, schema) = (data.context().clone(), Arc::clone(&data.schema));
    let objective = Objective::new(boosting.loss, schema.classes.as_ref().map(Levels::len));
    check_size(&data, objective, settings.trees)?;
    check_labels(&data, objective)?;
    let validation = validation.map(|rows| rows.encode_for_scoring(&schema)).transpose()?;
    let binned = Binned::new(data, settings.max_bins, Nursery::is_wide, settings.seed)?;

    let by_class = settings.class_weights.as_ref().zip(schema.classes.as_ref());
    let weighing =
        by_class.map(|(rule, classes)| Weighing::new(rule, &binned, classes)).transpose()?;
    let mut weights =
        weighing.as_ref().map(|rule| rule.weigh_all(&binned)).or(binned.weights.clone());
    let (labels, key) = (&binned.labels[..], Key::new(settings.seed, "boosting"));
    let validation = match (validation, boosting.early_stopping) {
        (Some((rows, more)), _) => {
            check_labels(&rows, objective)?;
            notices.extend(more.iter().map(|notice| format!("validation: {notice}")));
            Some(Validation::given(&rows, weighing.as_ref(), &mut notices)?)
        }
        (None, Some(_)) => {
            let targets = Targets { labels, weights: weights.as_deref() };
            let (by_class, fraction) = (schema.classes.is_some(), boosting.validation_fraction);
            Some(
                context
                    .install(|| Validation::set_aside(targets, by_class, fraction, key.child(0)))?,
            )
        }
        (None, None) => None,
    };
    let taken = validation.as_ref().map_or(&[][..], Validation::taken);
    for &row in taken {
        weights.get_or_insert_with(|| vec![1.0; labels.len()])[row] = 0.0;
    }
    let (weight_unit, typical_weight) = weights.as_deref_mut().map_or((1.0, 1.0), normalize);
    let targets = Targets { labels, weights: weights.as_deref() };

    let base = objective.base_scores(targets);
    if base[0] == f64::NEG_INFINITY {
        let label = schema.label.as_ref().map_or("the label".into(), |c| format!("\"{}\"", c.name));
        return Err(Error::data(format!(
            "the Poisson loss needs a label above 0, but {label} is 0 in every row that trains"
        )));
    }
    let hessian =
        typical_weight * if objective == Objective::Poisson { base[0].exp() } else { 1.0 };
    let size = (targets.rows().count(), binned.features.len());
    let shape = boosting.shape(settings, size, weight_unit, MIN_HESSIAN * hessian);
    let booster = Booster {
        context: &context,
        settings,
        boosting,
        targets,
        nursery: context.install(|| Nursery::new(&binned, shape)),
        inputs: binned.inputs(|feature| binned.features[feature as usize].column),
        workspaces: Spares::default(),
        key: key.child(1),
    };
    let (fitted, mut summary) = booster.run(objective, &base, validation.as_ref())?;

    if fitted.iter().all(|fitted| fitted.gains.is_empty()) {
        let rows = counted(shape.limits.min_leaf, "row");
        notices.push(format!(
            "the model is a constant: no split with {rows} on each side lowers the loss enough"
        ));
    }
    summary.notices = notices;
    let importances = binned.importances(fitted.iter().flat_map(|fitted| &fitted.gains));
    let facts = Facts { rows: (labels.len() - taken.len()) as u64, importances };
    let trees = fitted.into_iter().map(|fitted| fitted.tree).collect();
    let total = Total::Sum { base, link: objective.link() };
    let ensemble = Ensemble::new(trees, booster.inputs, schema.outputs(), total);
    Ok(BoostedModel {
        trees: TreeEnsemble::new(schema, ensemble, facts),
        summary: Some(summary.into()),
    })
}

fn check_size(data: &Encoded, objective: Objective, rounds: usize) -> Result<()> {
    let (rows, most) = (data.rows(), Derivatives::MAX_ROWS);
    if rows > most {
        return Err(data
            .locate(Error::data(format!("there are {rows} rows; boosting takes at most {most}"))));
    }
    let Objective::Softmax(classes) = objective else { return Ok(()) };
    if classes * rounds > MAX_TREES {
        return Err(data.locate(Error::data(format!(
            "boosting grows a tree for each of the {classes} classes in each of {rounds} rounds, but a model has at most {MAX_TREES} trees"
        ))));
    }
    let bytes = u128::from(rows) * (classes * size_of::<f64>()) as u128;
    check_fits(format_args!("boosting {rows} rows of {classes} classes"), bytes)
}

fn check_labels(data: &Encoded, objective: Objective) -> Result<()> {
    let is_count = |label: f64| label >= 0.0;
    if objective != Objective::Poisson {
        return Ok(());
    }
    let check =
        |all: &mut bool, block: Examples| *all &= block.labels.iter().copied().all(is_count);
    match data.fold("check labels", |_| true, check, |a, b| a && b)? {
        true => Ok(()),
        false => {
            Err(data.first_faulty_label(is_count, "the Poisson loss needs labels of 0 or more"))
        }
    }
}

/// Divides `weights` by a power of two near their mean, so that no product with them overflows.
/// Returns that divisor, and the new median of those above zero.
fn normalize(weights: &mut [f64]) -> (f64, f64) {
    let mut counted: Vec<_> = weights.iter().filter(|&&w| w > 0.0).map(|&w| (w, 1.0)).collect();
    let mean = weights.iter().sum::<f64>() / counted.len() as f64;
    let unit = f64::from_bits(mean.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE);
    weights.iter_mut().for_each(|weight| *weight /= unit);
    (unit, quantile(&mut counted, 0.5) / unit)
}

struct Booster<'a> {
    context: &'a Context,
    settings: &'a Settings,
    boosting: &'a Boosting,
    targets: Targets<'a>,
    nursery: Nursery<'a>,
    inputs: Vec<Input>,
    workspaces: Spares<Workspace>,
    key: Key,
}

impl Booster<'_> {
    /// The trees that the model keeps, round by round, and the losses of all rounds that ran.
    fn run(
        &self,
        objective: Objective,
        base: &[f64],
        validation: Option<&Validation>,
    ) -> Result<(Vec<Fitted>, BoostingSummary)> {
        let Self { context, targets, boosting, .. } = *self;
        let mut scores = Scores::new(base, targets.labels.len());
        let mut validation = validation.map(|rows| (rows, Scores::new(base, rows.len())));
        let (mut fitted, mut summary, mut lists) =
            (Vec::new(), BoostingSummary::default(), [vec![], vec![]]);
        // Losses can be compared only if Huber's threshold stands still.
        let (mut yardstick, mut best) = (None, 0);

        context.run_in_turn("boost", self.settings.trees, |round| {
            let key = self.key.child(round as u64);
            if round == 0 || self.settings.subsample < 1.0 {
                self.draw_rows(key.child(0), &mut lists);
            }
            let objective = objective.for_round(targets, &scores, boosting.huber_quantile);
            let trees = self.round(objective, &mut scores, [&lists[0], &lists[1]], key.child(1))?;

            let yardstick = *yardstick.get_or_insert(objective);
            summary.training_loss.push(yardstick.measure(targets, &mut scores));
            if let Some((rows, own)) = &mut validation {
                let loss = rows.measure(context, yardstick, own, &scores, || self.steps_of(&trees));
                summary.validation_loss.push(loss);
                best = if loss < summary.validation_loss[best] { round } else { best };
            }
            fitted.extend(trees);
            let is_stale = boosting.early_stopping.is_some_and(|patience| round - best >= patience);
            Ok(if is_stale { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        if boosting.early_stopping.is_some() {
            fitted.truncate((best + 1) * base.len());
        }
        Ok((fitted, summary))
    }

    /// Lists the rows that a round learns from, and the others.
    fn draw_rows(&self, key: Key, [used, unused]: &mut [Vec<u32>; 2]) {
        let rows = self.targets.labels.len() as u32;
        let counts = |row: u32| self.targets.weight(row as usize) > 0.0;
        let bag = Bag::new(key, false, self.settings.subsample, rows, counts);
        for (list, inside) in [(&mut *used, true), (&mut *unused, false)] {
            list.clear();
            bag.select(0..rows, inside, |row, _| row, list);
        }
        if self.targets.weights.is_some() {
            unused.extend(used.extract_if(.., |row| !counts(*row)));
            // A stable sort merges the two ascending runs in linear time.
            unused.sort();
        }
    }

    /// Grows a tree for each column of `scores`, and adds its leaves to the column.
    fn round(
        &self,
        objective: Objective,
        scores: &mut Scores,
        lists: [&[u32]; 2],
        key: Key,
    ) -> Result<Vec<Fitted>> {
        let (Scores { columns, normalizers }, targets) = (scores, self.targets);
        let leaf = |step, rows: &[u32], scores: &[f64]| {
            objective.leaf(targets, self.boosting.learning_rate, step, rows, scores)
        };
        // With a tree for every thread, sharing out each tree's own work would only cost time.
        let threads = self.context.threads().div_ceil(columns.len());
        let grow = |(class, scores): (usize, &mut Vec<f64>)| {
            self.workspaces.with(|workspace| {
                workspace.derivatives.set(scores.len(), |rows, pairs| {
                    objective.derive(targets, (class, scores, normalizers), rows, pairs)
                });
                self.nursery.grow(
                    workspace,
                    lists,
                    (key.child(class as u64), threads),
                    scores,
                    leaf,
                )
            })
        };
        columns.par_iter_mut().with_max_len(1).enumerate().map(grow).collect()
    }

    /// A round's trees, as a model whose outputs are what they add to the scores.
    fn steps_of(&self, round: &[Fitted]) -> Ensemble {
        let trees = round.iter().map(|fitted| fitted.tree.clone()).collect();
        let total = Total::Sum { base: vec![0.0; round.len()], link: ScoreLink::Identity };
        Ensemble::new(trees, self.inputs.clone(), round.len(), total)
    }
}
