//! Which term stands for which column or category.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Inputs;
use super::inputs::Values;
use crate::linalg::{Csr, RowBlock};
use crate::ml::data::{Features, Levels, Schema};
use crate::{Error, Result};

/// The indicators come first: one for each category of each categorical column, and then one for
/// its missing values. The numeric columns follow.
#[derive(Clone)]
pub(in crate::ml::linear) struct Terms {
    pub schema: Arc<Schema>,
    pub factors: Vec<Factor>,
    indicators: usize,
}

/// The indicators of a categorical column.
#[derive(Clone, Copy)]
pub(in crate::ml::linear) struct Factor {
    pub column: usize,
    pub first: usize,
    pub missing: usize,
    /// Whether the first category, which is the commonest, sets no indicator.
    pub has_reference: bool,
}

impl Terms {
    /// Without an intercept, the first categorical column takes its place, and needs no reference.
    pub fn new(schema: Arc<Schema>, intercept: bool) -> Self {
        let mut indicators = 0;
        let factor = |(&column, levels): (&usize, &Levels)| {
            let first = indicators;
            indicators += levels.len() + 1;
            let has_reference = (intercept || first > 0) && levels.len() > 0;
            Factor { column, first, missing: indicators - 1, has_reference }
        };
        Self { factors: schema.categories.iter().map(factor).collect(), schema, indicators }
    }

    pub fn len(&self) -> usize {
        self.indicators + self.schema.columns.width() - self.factors.len()
    }

    /// The terms of `column`.
    pub fn of_column(&self, column: usize) -> RangeInclusive<usize> {
        match self.factors.binary_search_by_key(&column, |factor| factor.column) {
            Ok(index) => self.factors[index].first..=self.factors[index].missing,
            Err(before) => self.indicators + column - before..=self.indicators + column - before,
        }
    }

    /// The column that `term` comes from.
    pub fn column(&self, term: usize) -> usize {
        match term.checked_sub(self.indicators) {
            None => self.factors[self.factors.partition_point(|f| f.missing < term)].column,
            Some(rank) => self.factors.iter().fold(rank, |at, f| at + usize::from(f.column <= at)),
        }
    }

    /// The column's name, or `column=category`.
    pub fn name(&self, term: usize) -> String {
        let column = self.column(term);
        let name = self.schema.columns.name(column);
        let Some(levels) = self.schema.categories.get(&column) else { return name.into_owned() };
        let category = levels.names().get(term - self.of_column(column).start());
        format!("{name}={}", category.map_or("(missing)", String::as_str))
    }

    /// The term of the numeric feature `name`, which is to be an offset.
    pub fn offset(&self, name: &str) -> Result<usize> {
        let Some(column) = self.schema.columns.find(name) else {
            return Err(Error::data(format!("the offset \"{name}\" is not among the features")));
        };
        if self.schema.categories.contains_key(&column) {
            return Err(Error::data(format!("the offset \"{name}\" must hold numbers")));
        }
        Ok(*self.of_column(column).start())
    }

    /// Numbers are not copied, unless they share their rows with categories.
    pub fn encode(&self, features: &Features, height: usize) -> Inputs {
        let (mut indices, mut values, mut starts) = (Vec::new(), Vec::new(), vec![0]);
        let is_numeric = |column: &usize| !self.schema.categories.contains_key(column);
        let (width, columns) = match features {
            Features::Rows(rows) if self.factors.is_empty() => {
                return Inputs { rows: rows.clone(), columns: Vec::new() };
            }
            Features::Rows(rows) => {
                for row in rows.rows() {
                    indices.extend(self.factors.iter().filter_map(|f| f.term(row.get(f.column))));
                    values.resize(indices.len(), 1.0);
                    for (column, value) in row.nonzeros().filter(|(column, _)| is_numeric(column)) {
                        indices.push(*self.of_column(column).start() as u32);
                        values.push(value);
                    }
                    starts.push(indices.len());
                }
                (self.len(), Vec::new())
            }
            Features::Columns(columns) => {
                let numeric = (0..columns.len()).filter(is_numeric);
                let numeric = numeric.map(|column| Values(columns[column].clone())).collect();
                if self.factors.is_empty() {
                    return Inputs {
                        rows: RowBlock::dense(height, 0, Vec::new()),
                        columns: numeric,
                    };
                }
                starts.extend((0..height).map(|row| {
                    indices
                        .extend(self.factors.iter().filter_map(|f| f.term(columns[f.column][row])));
                    indices.len()
                }));
                values.resize(indices.len(), 1.0);
                (self.indicators, numeric)
            }
        };
        let rows = RowBlock::Sparse(Arc::new(Csr::new((height, width), starts, indices, values)));
        Inputs { rows, columns }
    }
}

impl Factor {
    /// The indicator that a category's `code` sets.
    #[inline]
    fn term(&self, code: f64) -> Option<u32> {
        let term = if code.is_nan() { self.missing } else { self.first + code as usize };
        (term != self.first || !self.has_reference).then_some(term as u32)
    }
}
