//! A description as an aligned table.

use std::fmt;

use super::{ColumnSummary, Description};

const HEADINGS: [&str; 13] = [
    "column",
    "kind",
    "count",
    "missing",
    "mean",
    "std",
    "min",
    "25%",
    "median",
    "75%",
    "max",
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
            number(self.mean),
            number(self.std),
            number(self.min),
            number(self.lower_quartile),
            number(self.median),
            number(self.upper_quartile),
            number(self.max),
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

pub(crate) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
