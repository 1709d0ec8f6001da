//! Summary statistics of every column.

pub(crate) mod display;
mod quartiles;

use std::cmp::Reverse;

use arrow_array::Array;
use arrow_schema::Field;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{ColumnKind, Table, column};
use crate::Result;
use crate::engine::{Moments, QuantileSketch};
use quartiles::Quartiles;

/// About how many sketches are held at once, of up to 100 KiB each.
const SKETCHES: usize = 512;

/// What [`Table::describe`] found. It displays as an aligned table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The number of rows.
    pub rows: u64,
    /// One summary per column, in order.
    pub columns: Vec<ColumnSummary>,
}

/// The statistics of one column. Those that do not apply, or lack the values, are `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The column's name.
    pub name: String,
    /// `None` for a type that models cannot use, such as a list.
    pub kind: Option<ColumnKind>,
    /// The number of values that are present.
    pub count: u64,
    /// The number of values that are null or NaN.
    pub missing: u64,
    /// The least number.
    pub min: Option<f64>,
    /// The greatest number.
    pub max: Option<f64>,
    /// The mean of the numbers.
    pub mean: Option<f64>,
    /// Their sample standard deviation, with n − 1 degrees of freedom.
    pub std: Option<f64>,
    /// The number that a quarter of them lie below. Quartiles are exact, and interpolate linearly
    /// between neighbours, as in NumPy and R.
    pub lower_quartile: Option<f64>,
    /// The number that half of them lie below.
    pub median: Option<f64>,
    /// The number that three quarters of them lie below.
    pub upper_quartile: Option<f64>,
    /// The number of different texts or booleans.
    pub distinct: Option<u64>,
    /// The most frequent of them. Of several, the one that sorts first.
    pub most_frequent: Option<String>,
}

impl Table {
    /// Summarizes each column, in one pass, or two if it takes another to find the quartiles.
    /// Every distinct text is held in memory meanwhile.
    #[track_caller]
    pub fn describe(&self) -> Result<Description> {
        let fields = self.schema.fields();
        let (rows, tallies) = self.batches.fold_in_groups(
            "describe",
            (SKETCHES / fields.len().max(1)).clamp(4, 64),
            || (0, vec![Tally::new(); fields.len()]),
            |(rows, tallies), batch| {
                *rows += batch.height() as u64;
                let columns = tallies.par_iter_mut().zip(batch.0.columns());
                columns.try_for_each(|(tally, array)| tally.add(array))
            },
            |(rows, tallies), (more_rows, more)| {
                (rows + more_rows, tallies.into_par_iter().zip(more).map(Tally::merge).collect())
            },
        )?;
        let narrow = |tally: &Tally| Quartiles::new(&tally.sketch, tally.moments.count);
        let quartiles = self.context().install(|| tallies.par_iter().map(narrow).collect());
        let columns = fields.iter().zip(tallies).zip(Quartiles::settle(self, quartiles)?);
        let columns = columns.map(|((field, tally), found)| tally.summary(field, rows, found));
        Ok(Description { rows, columns: columns.collect() })
    }
}

/// What has been seen of one column.
#[derive(Clone, Serialize, Deserialize)]
struct Tally {
    present: u64,
    moments: Moments,
    sketch: QuantileSketch,
    frequencies: HashMap<String, u64>,
}

impl Tally {
    fn new() -> Self {
        let sketch = QuantileSketch::new(quartiles::RANK_ERROR);
        Self { present: 0, moments: Moments::EMPTY, sketch, frequencies: HashMap::default() }
    }

    fn add(&mut self, array: &dyn Array) -> Result<()> {
        match ColumnKind::of(array.data_type()) {
            Some(ColumnKind::Number) => {
                let numbers = column::numbers(array)?;
                let moments = Moments::of(numbers.iter().copied().filter(|x| !x.is_nan()));
                self.present += moments.count;
                self.moments = self.moments.merge(moments);
                self.sketch.extend(&numbers);
            }
            Some(ColumnKind::Boolean | ColumnKind::Text) => {
                let texts = column::texts(array)?;
                let mut counts = vec![0; texts.values().len()];
                texts.keys().flatten().for_each(|key| counts[key] += 1);
                for (text, count) in texts.values().zip(counts).filter(|&(_, count)| count > 0) {
                    self.present += count;
                    *self.frequencies.entry(text.to_owned()).or_default() += count;
                }
            }
            None => self.present += (array.len() - array.logical_null_count()) as u64,
        }
        Ok(())
    }

    fn merge((mut first, second): (Self, Self)) -> Self {
        for (text, count) in second.frequencies {
            *first.frequencies.entry(text).or_default() += count;
        }
        Self {
            present: first.present + second.present,
            moments: first.moments.merge(second.moments),
            sketch: first.sketch.merge(second.sketch),
            frequencies: first.frequencies,
        }
    }

    fn summary(self, field: &Field, rows: u64, quartiles: Option<[f64; 3]>) -> ColumnSummary {
        let kind = ColumnKind::of(field.data_type());
        let has_categories = matches!(kind, Some(ColumnKind::Boolean | ColumnKind::Text));
        let top = self.frequencies.iter().min_by_key(|&(text, &count)| (Reverse(count), text));
        let Moments { count, min, max, .. } = self.moments;
        ColumnSummary {
            name: field.name().clone(),
            kind,
            count: self.present,
            missing: rows - self.present,
            min: (count > 0).then_some(min),
            max: (count > 0).then_some(max),
            mean: (count > 0).then(|| self.moments.average()),
            std: (count > 1).then(|| self.moments.sample_variance().sqrt()),
            lower_quartile: quartiles.map(|found| found[0]),
            median: quartiles.map(|found| found[1]),
            upper_quartile: quartiles.map(|found| found[2]),
            distinct: has_categories.then_some(self.frequencies.len() as u64),
            most_frequent: top.map(|(text, _)| text.clone()),
        }
    }
}
