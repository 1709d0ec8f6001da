//! Summary statistics of every column, in one pass.

use std::cmp::Reverse;
use std::fmt;

use arrow_array::Array;
use arrow_schema::Field;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{ColumnKind, Table, column};
use crate::Result;
use crate::engine::Moments;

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
    /// The number of different texts or booleans.
    pub distinct: Option<u64>,
    /// The most frequent of them. Of several, the one that sorts first.
    pub most_frequent: Option<String>,
}

impl Table {
    /// Summarizes each column, in one pass. Every distinct text is held in memory meanwhile.
    #[track_caller]
    pub fn describe(&self) -> Result<Description> {
        let fields = self.schema.fields();
        let zero = || (0, vec![Tally::default(); fields.len()]);
        let tallies = self.batches.run_and_merge(
            "describe",
            |_, batches| {
                let (mut rows, mut tallies) = zero();
                batches.visit(|batch| {
                    rows += batch.height() as u64;
                    tallies.iter_mut().zip(batch.0.columns()).try_for_each(|(t, a)| t.add(a))
                })?;
                Ok((rows, tallies))
            },
            |(rows, mut tallies), (more_rows, more)| {
                tallies.iter_mut().zip(more).for_each(|(tally, more)| tally.merge(more));
                (rows + more_rows, tallies)
            },
        )?;
        let (rows, tallies) = tallies.unwrap_or_else(zero);
        let columns = fields.iter().zip(tallies).map(|(field, tally)| tally.summary(field, rows));
        Ok(Description { rows, columns: columns.collect() })
    }
}

/// What has been seen of one column.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    present: u64,
    moments: Moments,
    frequencies: HashMap<String, u64>,
}

impl Tally {
    fn add(&mut self, array: &dyn Array) -> Result<()> {
        match ColumnKind::of(array.data_type()) {
            Some(ColumnKind::Number) => {
                let numbers = column::numbers(array)?;
                let moments = Moments::of(numbers.iter().copied().filter(|x| !x.is_nan()));
                self.merge(Self { present: moments.count, moments, ..Self::default() });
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

    fn merge(&mut self, other: Self) {
        self.present += other.present;
        self.moments = self.moments.merge(other.moments);
        for (text, count) in other.frequencies {
            *self.frequencies.entry(text).or_default() += count;
        }
    }

    fn summary(self, field: &Field, rows: u64) -> ColumnSummary {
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
            distinct: has_categories.then_some(self.frequencies.len() as u64),
            most_frequent: top.map(|(text, _)| text.clone()),
        }
    }
}

const HEADINGS: [&str; 10] = [
    "column",
    "kind",
    "count",
    "missing",
    "min",
    "max",
    "mean",
    "std",
    "distinct",
    "most frequent",
];

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![HEADINGS.map(String::from)];
        lines.extend(self.columns.iter().map(ColumnSummary::cells));
        let width = |i: usize| lines.iter().map(|cells| cells[i].chars().count()).max();
        let widths: [_; HEADINGS.len()] = std::array::from_fn(|i| width(i).unwrap_or(0));

        let plural = |count| if count == 1 { "" } else { "s" };
        let (rows, columns) = (self.rows, self.columns.len() as u64);
        writeln!(f, "{rows} row{}, {columns} column{}", plural(rows), plural(columns))?;
        for cells in &lines {
            let align = |(i, (cell, width)): (usize, (&String, usize))| match HEADINGS[i] {
                "column" | "kind" | "most frequent" => format!("{cell:<width$}"),
                _ => format!("{cell:>width$}"),
            };
            let cells: Vec<_> = cells.iter().zip(widths).enumerate().map(align).collect();
            write!(f, "\n{}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}

impl ColumnSummary {
    fn cells(&self) -> [String; HEADINGS.len()] {
        let number = |value: Option<f64>| value.map(rounded).unwrap_or_default();
        [
            one_line(&self.name),
            self.kind.map_or("other".into(), |kind| kind.to_string()),
            self.count.to_string(),
            self.missing.to_string(),
            number(self.min),
            number(self.max),
            number(self.mean),
            number(self.std),
            self.distinct.map(|count| count.to_string()).unwrap_or_default(),
            self.most_frequent.as_deref().map(one_line).unwrap_or_default(),
        ]
    }
}

/// Six significant digits, or all of those before the point.
fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 | 1e-4..1e5 => short.to_string(),
        1e5..1e15 => format!("{value:.0}"),
        _ => format!("{short:e}"),
    }
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
