//! The first pass over a training set: counts its rows, checks them, and finds its levels.

use serde::{Deserialize, Serialize};

use super::levels::LevelCounts;
use super::raw::{Raw, RawFeatures};
use crate::engine::Batches;
use crate::table::ColumnKind;
use crate::table::column::numbers;
use crate::{Error, Rdd, Result};

/// The largest label or weight. Their squares and products must not overflow.
const MAX_MAGNITUDE: f64 = 1e100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Census {
    /// The rows of each partition, and how many of them have a label.
    pub rows: Vec<(u64, u64)>,
    /// The length of the first row, if rows are vectors.
    pub width: Option<usize>,
    pub has_weight: bool,
    pub labels: LevelCounts,
    /// One for each column asked for.
    pub columns: Vec<LevelCounts>,
    fault: Option<(u64, Fault)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Fault {
    Label(f64),
    Weight(f64),
    Width(usize),
}

impl Census {
    /// Counts the values of `columns`, and those of the label until there are over `most_labels`.
    pub fn take(blocks: &Rdd<Raw>, columns: &[usize], most_labels: usize) -> Result<Self> {
        let blank =
            || Self { columns: vec![LevelCounts::default(); columns.len()], ..Self::default() };
        let count = |_, blocks: Batches<Raw>| {
            let mut census = Self { rows: vec![(0, 0)], ..blank() };
            blocks.visit(|block| census.add(block, columns, most_labels))?;
            Ok(census)
        };
        let census = blocks.run_and_merge("check rows", count, Self::merge)?.unwrap_or_else(blank);
        let Some((row, fault)) = census.fault else { return Ok(census) };
        let problem = match fault {
            Fault::Label(label) if label.is_finite() => {
                format!("has the label {label:e}; the limit is ±{MAX_MAGNITUDE:e}")
            }
            Fault::Label(label) => format!("has the label {label}; labels must be finite"),
            Fault::Weight(weight) => weight_problem(weight),
            Fault::Width(width) => {
                format!("has {width} features, but row 0 has {}", census.width.unwrap_or(0))
            }
        };
        Err(row_error(row, &problem))
    }

    pub fn all_rows(&self) -> u64 {
        self.rows.iter().map(|rows| rows.0).sum()
    }

    pub fn labelled_rows(&self) -> u64 {
        self.rows.iter().map(|rows| rows.1).sum()
    }

    fn add(&mut self, block: &Raw, columns: &[usize], most_labels: usize) -> Result<()> {
        if self.fault.is_some() || block.height() == 0 {
            return Ok(());
        }
        self.fault =
            self.first_fault(block)?.map(|(row, fault)| (self.rows[0].0 + row as u64, fault));
        self.rows[0].0 += block.height() as u64;

        let block = block.clone().without_unlabelled()?;
        self.rows[0].1 += block.height() as u64;
        self.has_weight |= block.weights.as_ref().is_none_or(|all| all.iter().any(|&w| w > 0.0));
        if most_labels > 0 && self.labels.distinct() <= most_labels {
            self.labels.add(&block.labels)?;
        }
        for (&column, counts) in columns.iter().zip(&mut self.columns) {
            match &block.features {
                RawFeatures::Batch(batch) => counts.add(batch.column(column))?,
                // A column past the end is reported once the width is known.
                RawFeatures::Rows(rows) if column >= rows.width() => {}
                RawFeatures::Rows(rows) => {
                    rows.rows().for_each(|row| counts.add_number(row.get(column)))
                }
            }
        }
        Ok(())
    }

    fn first_fault(&mut self, block: &Raw) -> Result<Option<(usize, Fault)>> {
        if let RawFeatures::Rows(rows) = &block.features
            && *self.width.get_or_insert(rows.width()) != rows.width()
        {
            return Ok(Some((0, Fault::Width(rows.width()))));
        }
        let labelled = block.labelled()?;
        let find = |values: &[f64], is_fine: fn(f64) -> bool| {
            let is_used = |row: usize| labelled.as_ref().is_none_or(|labelled| labelled[row]);
            values.iter().copied().enumerate().find(|&(row, value)| !is_fine(value) && is_used(row))
        };
        if ColumnKind::of(block.labels.data_type()) == Some(ColumnKind::Number)
            && let Some((row, label)) = find(&numbers(&block.labels)?, |l| l.abs() <= MAX_MAGNITUDE)
        {
            return Ok(Some((row, Fault::Label(label))));
        }
        let weights = block.weights.as_deref().unwrap_or_default();
        Ok(find(weights, is_weight).map(|(row, weight)| (row, Fault::Weight(weight))))
    }

    /// Appends the census of the partitions that follow.
    fn merge(mut self, next: Self) -> Self {
        let offset = self.all_rows();
        let other_width = next.width.filter(|_| self.width.is_some() && self.width != next.width);
        let next_fault = other_width.map(|width| (0, Fault::Width(width))).or(next.fault);
        self.fault = self.fault.or(next_fault.map(|(row, fault)| (offset + row, fault)));
        self.width = self.width.or(next.width);
        self.has_weight |= next.has_weight;
        self.rows.extend(next.rows);
        self.labels.merge(next.labels);
        self.columns.iter_mut().zip(next.columns).for_each(|(all, more)| all.merge(more));
        self
    }
}

pub(super) fn is_weight(weight: f64) -> bool {
    (0.0..=MAX_MAGNITUDE).contains(&weight)
}

pub(super) fn weight_problem(weight: f64) -> String {
    let given = if weight.is_nan() { "no weight".into() } else { format!("the weight {weight:?}") };
    format!("has {given}; weights must be between 0 and {MAX_MAGNITUDE:e}")
}

pub(super) fn row_error(row: u64, problem: &str) -> Error {
    Error::data(format!("row {row} (counting from 0) {problem}"))
}
