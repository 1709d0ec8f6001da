//! A block of feature values as models see them: categories as codes, missing values as NaN.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use serde::{Deserialize, Serialize};

use super::{Schema, Unseen};
use crate::linalg::{RowBlock, VectorView};
use crate::ml::counted;
use crate::table::column::numbers;
use crate::{Error, Result};

/// Keeps the layout of its source, so that plain numbers are never copied.
#[derive(Clone)]
pub(crate) enum Features {
    Rows(RowBlock),
    Columns(Vec<ScalarBuffer<f64>>),
}

impl Features {
    /// The features of `batch`, which are in the columns that [`Schema::bind`] found.
    pub fn of_batch(
        schema: &Schema,
        bound: &[usize],
        batch: &RecordBatch,
        unseen: &mut UnseenCounts,
    ) -> Result<Self> {
        let encode = |(feature, &index)| match schema.categories.get(&feature) {
            Some(levels) => Ok(levels.encode(batch.column(index), unseen.of(feature))?.into()),
            None => numbers(batch.column(index)),
        };
        bound.iter().enumerate().map(encode).collect::<Result<_>>().map(Self::Columns)
    }

    pub fn of_rows(schema: &Schema, rows: &RowBlock, unseen: &mut UnseenCounts) -> Result<Self> {
        schema.check_width(rows.width())?;
        if schema.categories.is_empty() {
            return Ok(Self::Rows(rows.clone()));
        }
        Ok(Self::Rows(schema.encode_rows(rows, unseen)))
    }

    fn height(&self) -> usize {
        match self {
            Self::Rows(block) => block.height(),
            Self::Columns(columns) => columns.first().map_or(0, |column| column.len()),
        }
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Rows(block) => block.width(),
            Self::Columns(columns) => columns.len(),
        }
    }

    /// The rows, if they are sparse. Otherwise, read the features by column.
    pub fn as_sparse(&self) -> Option<&RowBlock> {
        match self {
            Self::Rows(block @ RowBlock::Sparse(_)) => Some(block),
            _ => None,
        }
    }

    /// As many values of `column` as `buffer` is long, from row `first` on. They are copied to
    /// `buffer` only if they are not already side by side. The features must not be sparse.
    #[inline(always)]
    pub fn run<'a>(&'a self, column: usize, first: usize, buffer: &'a mut [f64]) -> &'a [f64] {
        match self {
            Self::Columns(columns) => &columns[column][first..][..buffer.len()],
            Self::Rows(RowBlock::Dense(array)) => {
                let (all, width) =
                    (array.as_slice().expect("dense blocks are row-major"), array.ncols());
                for (row, value) in buffer.iter_mut().enumerate() {
                    *value = all[(first + row) * width + column];
                }
                buffer
            }
            Self::Rows(RowBlock::Sparse(_)) => unreachable!("sparse features are read by row"),
        }
    }

    /// Calls `visit(column, row, values)` with runs of values down a column, from `row` on, until
    /// all stored values have been visited. A column's runs come in order.
    #[inline(always)]
    pub fn for_each_run(&self, mut visit: impl FnMut(usize, usize, &[f64])) {
        if let Some(sparse) = self.as_sparse() {
            for (index, row) in sparse.rows().enumerate() {
                row.actives().for_each(|(column, value)| visit(column, index, &[value]));
            }
            return;
        }
        let mut buffer = vec![0.0; self.height()];
        for column in 0..self.width() {
            visit(column, 0, self.run(column, 0, &mut buffer));
        }
    }
}

impl Schema {
    /// `rows`, which have the right width, with codes in their categorical columns.
    pub fn encode_rows(&self, rows: &RowBlock, unseen: &mut UnseenCounts) -> RowBlock {
        let mut encode = |row: VectorView<'_>| {
            let is_numeric = |(column, _): &(usize, f64)| !self.categories.contains_key(column);
            let mut entries: Vec<_> = row.nonzeros().filter(is_numeric).collect();
            for (&column, levels) in &self.categories {
                entries.push((column, levels.encode_value(row.get(column), unseen.of(column))));
            }
            entries.sort_by_key(|&(column, _)| column);
            entries.into_iter().map(|(column, value)| (column as u32, value)).unzip()
        };
        let coded: Vec<(Vec<u32>, Vec<f64>)> = rows.rows().map(&mut encode).collect();
        let views = coded.iter().map(|(indices, values)| VectorView::Sparse { indices, values });
        RowBlock::pack(rows.width(), views)
    }
}

/// How many values of each categorical column were not among the model's categories, and how many
/// of each numeric one were missing and had to be filled.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct UnseenCounts(BTreeMap<usize, u64>);

impl UnseenCounts {
    fn of(&mut self, column: usize) -> &mut u64 {
        self.0.entry(column).or_default()
    }

    pub fn count_filled(&mut self, column: usize) {
        *self.of(column) += 1;
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(column, count)| *self.of(column) += count);
    }

    pub fn sum(parts: Vec<Self>) -> Self {
        let mut all = Self::default();
        parts.into_iter().for_each(|part| all.merge(part));
        all
    }

    /// The categorical columns that had any, with their counts.
    pub fn named(&self, schema: &Schema) -> impl Iterator<Item = (String, u64)> {
        let found = self
            .0
            .iter()
            .filter(|&(column, &count)| count > 0 && schema.categories.contains_key(column));
        found.map(|(&column, &count)| (schema.columns.name(column).into_owned(), count))
    }

    pub fn check(&self, schema: &Schema, policy: Unseen) -> Result<()> {
        match self.named(schema).next().filter(|_| policy == Unseen::Error) {
            Some((name, _)) => Err(unseen_error(&name)),
            None => Ok(()),
        }
    }

    pub fn notices(&self, schema: &Schema) -> impl Iterator<Item = String> {
        self.0.iter().filter(|&(_, &count)| count > 0).map(|(&column, &count)| {
            let name = schema.columns.name(column);
            if !schema.categories.contains_key(&column) {
                return filled_notice(&name, count);
            }
            format!(
                "column \"{name}\": treated {} as missing, for a category that training never saw",
                counted(count, "value")
            )
        })
    }
}

pub(crate) fn filled_notice(column: &str, count: u64) -> String {
    format!(
        "column \"{column}\": filled {} with the training mean",
        counted(count, "missing value")
    )
}

pub(crate) fn unseen_error(column: &str) -> Error {
    Error::data(format!("column \"{column}\" has a category that training never saw"))
}
