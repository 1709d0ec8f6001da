//! Rows that no tree learns from, on which the loss is measured after each round.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rayon::prelude::*;

use super::objective::Objective;
use super::targets::{Scores, Targets};
use crate::engine::random::Key;
use crate::ml::counted;
use crate::ml::data::{Encoded, Examples};
use crate::ml::trees::ensemble::Ensemble;
use crate::ml::trees::weighing::Weighing;
use crate::{Context, Error, Result};

pub(super) struct Validation {
    labels: Vec<f64>,
    weights: Vec<f64>,
    source: Source,
}

enum Source {
    /// These of the training rows, which have scores already.
    SetAside(Vec<usize>),
    Given(Vec<Examples>),
}

impl Validation {
    /// Takes `fraction` of the rows that count, or of each class if `by_class`. The last row of a
    /// class is never taken.
    pub fn set_aside(
        targets: Targets<'_>,
        by_class: bool,
        fraction: f64,
        key: Key,
    ) -> Result<Self> {
        let class = |row: usize| if by_class { targets.labels[row] as u16 } else { 0 };
        let draw = |row: usize| (class(row), key.child(row as u64).bits(), row);
        let mut shuffled: Vec<_> = targets.rows().map(draw).collect();
        shuffled.par_sort_unstable();
        let taken = shuffled.chunk_by(|a, b| a.0 == b.0).flat_map(|class| {
            &class[..((fraction * class.len() as f64).round() as usize).min(class.len() - 1)]
        });
        let mut rows: Vec<_> = taken.map(|&(.., row)| row).collect();
        if rows.is_empty() {
            return Err(Error::data(format!(
                "a validation fraction of {fraction} sets aside none of the {}, so there is nothing to stop early by",
                counted(shuffled.len() as u64, "row"),
            )));
        }
        rows.sort_unstable();
        let labels = rows.iter().map(|&row| targets.labels[row]).collect();
        let weights = rows.iter().map(|&row| targets.weight(row)).collect();
        Ok(Self { labels, weights, source: Source::SetAside(rows) })
    }

    /// Holds `data` in memory. A row whose class the model does not know has no loss, and is left
    /// out with a notice. Class weights apply as they do in training.
    pub fn given(
        data: &Encoded,
        weighing: Option<&Weighing>,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let held = Mutex::new(BTreeMap::new());
        let hold = |(): &mut (), block: Examples| {
            held.lock().expect("nothing panics under this lock").insert(block.first_row, block);
        };
        data.fold("hold validation rows", |_| (), hold, |(), ()| ())?;
        let blocks: Vec<_> = held.into_inner().unwrap_or_default().into_values().collect();

        let (mut labels, mut weights, mut strangers) = (Vec::new(), Vec::new(), 0);
        for block in &blocks {
            for (row, &label) in block.labels.iter().enumerate() {
                let own = block.weights.as_ref().map_or(1.0, |weights| weights[row]);
                let weight = weighing.map_or(own, |rule| rule.weigh(label, own));
                let (label, weight) = if label.is_nan() { (0.0, 0.0) } else { (label, weight) };
                strangers += u64::from(block.labels[row].is_nan());
                labels.push(label);
                weights.push(weight);
            }
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            let message =
                "no validation row has both a weight and one of the training rows' classes";
            return Err(data.locate(Error::data(message)));
        }
        if strangers > 0 {
            let rows = counted(strangers, "validation row");
            notices.push(format!("left out {rows}, for a class that training never saw"));
        }
        Ok(Self { labels, weights, source: Source::Given(blocks) })
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The training rows that it has taken.
    pub fn taken(&self) -> &[usize] {
        match &self.source {
            Source::SetAside(rows) => rows,
            Source::Given(_) => &[],
        }
    }

    /// Brings its `scores` up to date after a round, from the `trained` rows' scores or else from
    /// the `round`'s trees, and returns the loss.
    pub fn measure(
        &self,
        context: &Context,
        objective: Objective,
        scores: &mut Scores,
        trained: &Scores,
        round: impl FnOnce() -> Ensemble,
    ) -> f64 {
        match &self.source {
            Source::SetAside(rows) => {
                for (column, all) in scores.columns.iter_mut().zip(&trained.columns) {
                    column.iter_mut().zip(rows).for_each(|(score, &row)| *score = all[row]);
                }
            }
            Source::Given(blocks) => {
                let (round, width) = (round(), scores.columns.len());
                let predict =
                    |block: &Examples| round.predict(context, &block.features, block.labels.len());
                let steps: Vec<_> = blocks.par_iter().map(predict).collect();
                for (row, steps) in steps.iter().flat_map(|all| all.chunks_exact(width)).enumerate()
                {
                    scores
                        .columns
                        .iter_mut()
                        .zip(steps)
                        .for_each(|(column, step)| column[row] += step);
                }
            }
        }
        objective.measure(Targets { labels: &self.labels, weights: Some(&self.weights) }, scores)
    }
}
