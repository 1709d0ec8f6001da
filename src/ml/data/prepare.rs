//! Checks a training set's labels and weights, and encodes it for a trainer or a model.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::DataType;

use super::census::{Census, is_weight, row_error, weight_problem};
use super::levels::{LevelCounts, MAX_LEVELS};
use super::raw::Raw;
use super::training_set::{Source, Weights};
use super::{Column, Encoded, Levels, Schema, Task, TrainingSet, ignored_entries_notice};
use crate::io::{DECIMAL_COMMA, LibsvmFile};
use crate::ml::counted;
use crate::table::{ColumnKind, Table};
use crate::{Error, Rdd, Result};

/// A label with up to this many whole values might be classes or counts.
const MOST_AMBIGUOUS_VALUES: usize = 30;

/// From here on, neighbouring integers are the same float.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

impl TrainingSet {
    /// Checks the rows, and returns how many have a label.
    pub(super) fn count_labelled(&self) -> Result<u64> {
        Ok(Census::take(&self.blocks()?, &[], 0)
            .map_err(|error| error.in_file(self.origin()))?
            .labelled_rows())
    }

    /// The task that the label calls for, or `None` if it could be either.
    ///
    /// Text, booleans and numbers with two values are classes. Whole numbers with 3 to 30 values
    /// may be classes or amounts. Other numbers are amounts. Text that looks like ids is an error.
    pub fn infer_task(&self) -> Result<Option<Task>> {
        let is_number = self.label()?.is_none_or(|label| label.kind == ColumnKind::Number);
        let most_labels = if is_number { MOST_AMBIGUOUS_VALUES } else { MAX_LEVELS };
        let labels = self.census(&self.blocks()?, &[], most_labels)?.labels;
        if labels.looks_like_ids() {
            let label = self.label_phrase();
            return Err(self.error(format!(
                "nearly all values of {label} differ, as ids do; if they are classes, set the task"
            )));
        }
        Ok(match labels.distinct() {
            _ if !is_number => Some(Task::Classification),
            ..=2 => Some(Task::Classification),
            ..=MOST_AMBIGUOUS_VALUES if labels.are_whole_numbers() => None,
            _ => Some(Task::Regression),
        })
    }

    /// Learns a schema from the rows. Also returns notices of what was left out.
    pub(crate) fn encode_for_training(self, task: Task) -> Result<(Encoded, Vec<String>)> {
        let label = self.label_for(task)?;
        let blocks = self.blocks()?;
        let mut notices = Vec::new();
        let plan = match &self.source {
            Source::Table { table, label } => self.plan_table(table, label, &mut notices)?,
            Source::Rows { .. } => self.plan_vectors()?,
        };
        let categorical: Vec<_> = plan.iter().filter(|c| c.categorical).map(|c| c.index).collect();
        let most_labels = if task == Task::Classification { MAX_LEVELS } else { 0 };
        let mut census = self.census(&blocks, &categorical, most_labels)?;
        notices.extend(self.unlabelled_notice(&census));

        let (columns, categories) = self.choose_columns(plan, &mut census, &mut notices)?;
        let classes = match task {
            Task::Classification => Some(self.classes(std::mem::take(&mut census.labels))?),
            Task::Regression => None,
        };
        let decimal_comma = matches!(&self.source, Source::Table { table, .. } if table.schema().metadata().contains_key(DECIMAL_COMMA));
        let schema = Arc::new(Schema { columns, categories, decimal_comma, label, classes });
        Ok((self.encoded(schema, blocks, census)?, notices))
    }

    /// Applies a model's schema to the rows. Also returns notices of what was left out.
    pub(crate) fn encode_for_scoring(self, schema: &Arc<Schema>) -> Result<(Encoded, Vec<String>)> {
        self.label_for(schema.task())?;
        let blocks = self.blocks()?;
        let census = self.census(&blocks, &[], 0)?;
        let ignored = self.libsvm_file().and_then(ignored_entries_notice);
        let notices = self.unlabelled_notice(&census).into_iter().chain(ignored).collect();
        Ok((self.encoded(Arc::clone(schema), blocks, census)?, notices))
    }

    fn origin(&self) -> Option<&Path> {
        match &self.source {
            Source::Rows { file, .. } => file.as_ref().map(LibsvmFile::origin),
            Source::Table { table, .. } => table.origin(),
        }
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Error::data(message).in_file(self.origin())
    }

    /// A table's label column.
    fn label(&self) -> Result<Option<Column>> {
        let Source::Table { table, label } = &self.source else { return Ok(None) };
        self.column(table, table.column_index(label)?).map(Some)
    }

    pub(crate) fn has_text_label(&self) -> Result<bool> {
        Ok(self.label()?.is_some_and(|label| label.kind == ColumnKind::Text))
    }

    fn label_for(&self, task: Task) -> Result<Option<Column>> {
        match self.label()? {
            Some(Column { name, kind: ColumnKind::Text }) if task == Task::Regression => Err(self
                .error(format!("the label \"{name}\" holds text, but regression needs numbers"))),
            label => Ok(label),
        }
    }

    pub(super) fn label_phrase(&self) -> String {
        match &self.source {
            Source::Table { label, .. } => format!("the label \"{label}\""),
            Source::Rows { .. } => "the label".into(),
        }
    }

    pub(super) fn column(&self, table: &Table, index: usize) -> Result<Column> {
        let field = table.schema().field(index).clone();
        let (name, data_type) = (field.name().clone(), field.data_type());
        match ColumnKind::of(data_type) {
            Some(kind) => Ok(Column { name, kind }),
            None => Err(self.error(format!(
                "column \"{name}\" has the type {data_type}, which models cannot use"
            ))),
        }
    }

    pub(super) fn weight_index(&self) -> Result<Option<usize>> {
        let Some(Weights::Column(name)) = &self.weights else { return Ok(None) };
        let Source::Table { table, .. } = &self.source else {
            return Err(
                self.error(format!("only a table can have a weight column such as \"{name}\""))
            );
        };
        let index = table.column_index(name)?;
        if self.column(table, index)?.kind == ColumnKind::Text {
            return Err(self.error(format!("the weight column \"{name}\" holds text")));
        }
        Ok(Some(index))
    }

    fn blocks(&self) -> Result<Rdd<Raw>> {
        let weight = self.weight_index()?;
        Ok(match &self.source {
            Source::Rows { blocks, .. } => {
                blocks.try_map_ref("label rows", |b| Ok(Raw::of_block(b)))
            }
            Source::Table { table, label } => {
                let label = table.column_index(label)?;
                table
                    .batches()
                    .try_map_ref("label rows", move |b| Raw::of_batch(&b.0, label, weight))
            }
        })
    }

    fn census(&self, blocks: &Rdd<Raw>, columns: &[usize], most_labels: usize) -> Result<Census> {
        let census =
            Census::take(blocks, columns, most_labels).map_err(|e| e.in_file(self.origin()))?;
        match (census.all_rows(), census.labelled_rows()) {
            (0, _) => Err(self.error("there are no rows")),
            (_, 0) => Err(self.error(format!("no row has a value for {}", self.label_phrase()))),
            _ => Ok(census),
        }
    }

    fn unlabelled_notice(&self, census: &Census) -> Option<String> {
        let dropped = census.all_rows() - census.labelled_rows();
        (dropped > 0)
            .then(|| format!("dropped {} without {}", counted(dropped, "row"), self.label_phrase()))
    }

    fn classes(&self, labels: LevelCounts) -> Result<Levels> {
        let (distinct, label) = (labels.distinct(), self.label_phrase());
        if distinct > MAX_LEVELS {
            return Err(self
                .error(format!("{label} has more than {MAX_LEVELS} classes, which is the limit")));
        }
        let classes = labels.into_sorted();
        if classes
            .numbers()
            .is_some_and(|all| all.iter().any(|class| class.abs() >= EXACT_INTEGERS))
        {
            return Err(self.error(format!("{label} has numbers too long to tell apart as floats; read it as text or categories")));
        }
        if let [only] = classes.names() {
            return Err(self.error(format!(
                "{label} has only one class, \"{only}\"; classifying needs two or more"
            )));
        }
        Ok(classes)
    }

    fn encoded(self, schema: Arc<Schema>, blocks: Rdd<Raw>, census: Census) -> Result<Encoded> {
        let bound = match &self.source {
            Source::Table { table, .. } => schema.bind(table)?,
            Source::Rows { .. } => Vec::new(),
        };
        let weights = match &self.weights {
            Some(Weights::ByPosition(weights)) => Some(weights.clone()),
            _ => None,
        };
        if let Some(weights) = &weights {
            let (rows, given) = (census.all_rows(), weights.len());
            if rows != given as u64 {
                return Err(self.error(format!("there are {rows} rows, but {given} weights")));
            }
            if let Some(row) = weights.iter().position(|&weight| !is_weight(weight)) {
                return Err(row_error(row as u64, &weight_problem(weights[row])));
            }
        }
        if !census.has_weight || weights.as_ref().is_some_and(|all| all.iter().all(|&w| w == 0.0)) {
            return Err(self.error("every row's weight is zero"));
        }
        let origin = self.origin().map(Into::into);
        let stored = match &self.source {
            Source::Table { table, .. } => {
                let is_float = |&column: &usize| {
                    table.schema().field(column).data_type() == &DataType::Float64
                };
                table.batches().is_stored() && bound.iter().all(is_float)
            }
            Source::Rows { blocks, .. } => blocks.is_stored(),
        };
        let (is_ready, has_weights) =
            (stored && schema.categories.is_empty(), self.weights.is_some());
        Ok(Encoded {
            schema,
            blocks,
            bound,
            rows: census.rows,
            weights,
            origin,
            is_ready,
            has_weights,
        })
    }
}
