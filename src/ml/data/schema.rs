//! What a model knows of its data: columns, categories and classes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Levels;
use crate::table::{ColumnKind, Table};
use crate::{Error, Result};

/// What a model predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// One of several classes.
    Classification,
    /// A number.
    Regression,
}

/// What to do with a category that training never saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unseen {
    /// Treat it as a missing value, and count it.
    #[default]
    Missing,
    /// Fail with an error that names the column.
    Error,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub kind: ColumnKind,
}

/// The feature columns.
#[derive(Clone, Debug)]
pub(crate) enum Columns {
    /// Those of a table.
    Named(Vec<Column>),
    /// Those of vectors. `index_base` is that of the LIBSVM file that they came from, if any.
    Numbered { width: usize, index_base: Option<u8> },
}

#[derive(Clone, Debug)]
pub(crate) struct Schema {
    pub columns: Columns,
    /// The categorical columns, by index.
    pub categories: BTreeMap<usize, Levels>,
    /// Whether the training file wrote its numbers with decimal commas.
    pub decimal_comma: bool,
    /// A table's label column.
    pub label: Option<Column>,
    /// `None` for regression.
    pub classes: Option<Levels>,
}

impl Columns {
    pub fn width(&self) -> usize {
        match self {
            Self::Named(columns) => columns.len(),
            Self::Numbered { width, .. } => *width,
        }
    }

    /// The inverse of [`name`](Self::name). Letter case may differ, and the `x` be left out.
    pub fn find(&self, name: &str) -> Option<usize> {
        match self {
            Self::Named(columns) => {
                let exact = columns.iter().position(|column| column.name == name);
                exact.or_else(|| {
                    columns.iter().position(|column| column.name.eq_ignore_ascii_case(name.trim()))
                })
            }
            Self::Numbered { width, index_base } => {
                numbered(name, *index_base).filter(|column| column < width)
            }
        }
    }

    /// Numbered columns are `x0`, `x1` and so on, or follow the numbers in their LIBSVM file.
    pub fn name(&self, column: usize) -> Cow<'_, str> {
        match self {
            Self::Named(columns) => Cow::Borrowed(&columns[column].name),
            Self::Numbered { index_base, .. } => {
                format!("x{}", column + usize::from(index_base.unwrap_or(0))).into()
            }
        }
    }
}

/// The column of a vector that is called `x3`, or just `3`.
pub(super) fn numbered(name: &str, index_base: Option<u8>) -> Option<usize> {
    let number: usize = name.strip_prefix('x').unwrap_or(name).parse().ok()?;
    number.checked_sub(index_base.unwrap_or(0).into())
}

impl Schema {
    pub fn task(&self) -> Task {
        if self.classes.is_some() { Task::Classification } else { Task::Regression }
    }

    pub fn class_names(&self) -> Option<&[String]> {
        self.classes.as_ref().map(Levels::names)
    }

    /// Where each feature is in `table`.
    pub fn bind(&self, table: &Table) -> Result<Vec<usize>> {
        let find = |column| {
            let name = self.columns.name(column);
            let index = table.column_index(&name)?;
            match ColumnKind::of(table.schema().field(index).data_type()) {
                Some(ColumnKind::Text) if !self.categories.contains_key(&column) => {
                    let message = format!(
                        "column \"{name}\" holds text, but the model was trained on numbers"
                    );
                    Err(Error::data(message).in_file(table.origin()))
                }
                _ => Ok(index),
            }
        };
        (0..self.columns.width()).map(find).collect()
    }

    pub fn check_width(&self, width: usize) -> Result<()> {
        match self.columns.width() {
            expected if expected == width => Ok(()),
            expected => Err(Error::data(format!(
                "the model takes {expected} features, but the data has {width}"
            ))),
        }
    }
}
