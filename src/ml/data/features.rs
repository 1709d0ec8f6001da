//! A block of feature values as models see them: categories as codes, missing values as NaN.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::{Schema, Unseen};
use crate::linalg::{RowBlock, VectorView};
use crate::ml::counted;
use crate::table::column::numbers;
use crate::{Error, Result};

/// Keeps the layout of its source, so that plain numbers are never copied.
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
        let mut encode = |row: VectorView<'_>| {
            let is_numeric = |(column, _): &(usize, f64)| !schema.categories.contains_key(column);
            let mut entries: Vec<_> = row.nonzeros().filter(is_numeric).collect();
            for (&column, levels) in &schema.categories {
                entries.push((column, levels.encode_value(row.get(column), unseen.of(column))));
            }
            entries.sort_by_key(|&(column, _)| column);
            entries.into_iter().map(|(column, value)| (column as u32, value)).unzip()
        };
        let coded: Vec<(Vec<u32>, Vec<f64>)> = rows.rows().map(&mut encode).collect();
        let views = coded.iter().map(|(indices, values)| VectorView::Sparse { indices, values });
        Ok(Self::Rows(RowBlock::pack(rows.width(), views)))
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

    /// One column of features that are not sparse.
    pub fn column(&self, column: usize) -> ArrayView1<'_, f64> {
        match self {
            Self::Rows(RowBlock::Dense(array)) => array.column(column),
            Self::Rows(RowBlock::Sparse(_)) => unreachable!("sparse features are read by row"),
            Self::Columns(columns) => ArrayView1::from(&columns[column][..]),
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
        let mut buffer = Vec::new();
        for index in 0..self.width() {
            let column = self.column(index);
            let values = column.as_slice().unwrap_or_else(|| {
                buffer.clear();
                buffer.extend((0..column.len()).map(|row| column[row]));
                &buffer
            });
            visit(index, 0, values);
        }
    }
}

/// How many values of each categorical column were not among the model's categories.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct UnseenCounts(BTreeMap<usize, u64>);

impl UnseenCounts {
    fn of(&mut self, column: usize) -> &mut u64 {
        self.0.entry(column).or_default()
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(column, count)| *self.of(column) += count);
    }

    /// The columns that had any, with their counts.
    pub fn named(&self, schema: &Schema) -> impl Iterator<Item = (String, u64)> {
        let found = self.0.iter().filter(|&(_, &count)| count > 0);
        found.map(|(&column, &count)| (schema.columns.name(column).into_owned(), count))
    }

    pub fn check(&self, schema: &Schema, policy: Unseen) -> Result<()> {
        match self.named(schema).next().filter(|_| policy == Unseen::Error) {
            Some((name, _)) => Err(Error::data(format!(
                "column \"{name}\" has a category that training never saw"
            ))),
            None => Ok(()),
        }
    }

    pub fn notices(&self, schema: &Schema) -> impl Iterator<Item = String> {
        self.named(schema).map(|(name, count)| {
            format!(
                "column \"{name}\": treated {} as missing, for a category that training never saw",
                counted(count, "value")
            )
        })
    }
}
