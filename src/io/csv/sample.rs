//! Works out from the first rows which character separates the fields, and where the header is.

use std::collections::BTreeMap;

use super::number::{Notation, Number};
use super::records::Records;
use super::value::{Value, is_empty, unquote};
use crate::io::input::{Input, MAX_ROW_BYTES};
use crate::{Error, Result};

/// Of those that fit equally well, the last is taken. A comma is the likeliest to be part of a value.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];

/// A sample has at least this many bytes and this many rows, if the file does.
const LEAST_BYTES: u64 = 64 << 10;
const LEAST_ROWS: usize = 16;

/// The first rows of a file that are not blank. There is at least one.
pub(super) struct Sample {
    pub delimiter: u8,
    pub records: Records,
    /// The most common number of fields, and the number of rows that have it.
    usual_width: usize,
    regular_rows: usize,
}

/// What a row looks like, in the light of those below it.
#[derive(PartialEq)]
enum Role {
    Header,
    Data,
    Unclear,
}

impl Sample {
    pub fn take(input: &Input, delimiter: Option<char>) -> Result<Self> {
        input.check_is_text()?;
        if let Some(delimiter) = delimiter {
            if !delimiter.is_ascii() || matches!(delimiter, '"' | '\n' | '\r' | '\0' | '0'..='9') {
                let rule = "an ASCII character other than a digit, a quote or a line end";
                return Err(Error::parameter("delimiter", rule, format!("{delimiter:?}")));
            }
            return Self::split_at(input, delimiter as u8);
        }
        let fit = |sample: &Self| sample.regular_rows as f64 / sample.records.len() as f64;
        let samples = DELIMITERS.into_iter().filter_map(|d| Self::split_at(input, d).ok());
        let best = samples.filter(|s| s.usual_width > 1).max_by(|a, b| fit(a).total_cmp(&fit(b)));
        best.map_or_else(|| Self::split_at(input, b','), Ok)
    }

    fn split_at(input: &Input, delimiter: u8) -> Result<Self> {
        let mut records = Records::new(delimiter);
        let (mut start, mut bytes) = (input.start(), LEAST_BYTES);
        loop {
            let outcome = records.read(input, start..start + bytes, LEAST_BYTES);
            let is_over = outcome.is_err() || records.end() == input.end();
            match records.len() {
                // A fault after the first row is left for the reading proper to meet in its turn.
                0 if is_over => {
                    outcome.map_err(|fault| input.locate(fault))?;
                    return Err(Error::file(input.path(), "the file is empty"));
                }
                0 => start = records.end(),
                1..LEAST_ROWS if !is_over && bytes < MAX_ROW_BYTES as u64 => bytes *= 2,
                _ => break,
            }
        }
        let mut rows_by_width = BTreeMap::<usize, usize>::new();
        (0..records.len())
            .for_each(|row| *rows_by_width.entry(records.width(row)).or_default() += 1);
        let (usual_width, regular_rows) =
            rows_by_width.into_iter().max_by_key(|&(_, rows)| rows).unwrap_or_default();
        Ok(Self { delimiter, records, usual_width, regular_rows })
    }

    /// The row that names the columns, if one does. Any rows above it are titles.
    pub fn header(&self, is_certain: bool) -> Option<usize> {
        let rows = || 0..self.records.len();
        let fullest = self.regular(0).map(|row| self.filled(row)).max().unwrap_or(0);
        let first = rows().find(|&row| !self.is_title(row, fullest)).unwrap_or(0);
        // A title can have many commas too, but then a clear header must follow.
        let first_regular = self.regular(first).find(|&row| !self.is_title(row, fullest));
        if let Some(row) = first_regular.filter(|&row| self.role(row) == Role::Header) {
            return Some(row);
        }
        match (self.role(first), first) {
            (Role::Data, 0) => is_certain.then_some(0),
            // What seemed a title is a header with too few names.
            (Role::Data, _) if !is_certain => Some(first - 1),
            _ => Some(first),
        }
    }

    /// The rows from `first` on that have the usual number of fields.
    fn regular(&self, first: usize) -> impl Iterator<Item = usize> + Clone {
        (first..self.records.len()).filter(|&row| self.records.width(row) == self.usual_width)
    }

    /// The fields at one position, in the regular rows from `first` on.
    pub fn column(&self, first: usize, position: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.regular(first).filter_map(move |row| self.records.get(row, position))
    }

    fn filled(&self, row: usize) -> usize {
        self.records.row(row).filter(|field| !is_empty(field)).count()
    }

    fn is_title(&self, row: usize, fullest: usize) -> bool {
        let first = self.records.get(row, 0).unwrap_or_default();
        let is_index_and_one_name = fullest == 2 && is_empty(first);
        2 * self.filled(row) <= fullest && !is_index_and_one_name && !value(first).is_numeric()
    }

    /// Whether there is such a row, with nothing but dashes in its several fields.
    pub fn is_underline(&self, row: usize) -> bool {
        row < self.records.len()
            && self.records.width(row) > 1
            && self.records.row(row).flatten().all(|&byte| byte == b'-')
    }

    fn role(&self, row: usize) -> Role {
        // A file made by joining others repeats its header, which shows nothing.
        let differs = |&other: &usize| self.records.row(other).ne(self.records.row(row));
        let below: Vec<_> = self.regular(row + 1).filter(differs).take(100).collect();
        let (mut numeric, mut recurring, mut unique) = (Vec::new(), 0, 0);
        for (position, field) in self.records.row(row).enumerate() {
            let column = || below.iter().filter_map(|&other| self.records.get(other, position));
            let count = |is: fn(Value) -> bool| column().filter(|&field| is(value(field))).count();
            let (numbers, words) = (count(Value::is_numeric), count(|value| value == Value::Word));
            match value(field) {
                Value::Missing | Value::Placeholder => {}
                Value::Word if numbers > words && column().all(|other| other != field) => {
                    return Role::Header;
                }
                value if value.is_numeric() && numbers >= words => numeric.push(position),
                _ if column().any(|other| other == field) => recurring += 1,
                _ => unique += 1,
            }
        }
        let is_data = match numeric.len() {
            0 => recurring > unique,
            _ => !self.are_labels(row, &numeric, &below),
        };
        if is_data { Role::Data } else { Role::Unclear }
    }

    /// Whether the numbers in a row are names, such as years, wavelengths or column numbers.
    fn are_labels(&self, row: usize, positions: &[usize], below: &[usize]) -> bool {
        let numbers = |row: usize| -> Vec<f64> {
            let number = |&position: &usize| match self.records.get(row, position).map(value) {
                Some(Value::Number(Number::Integer(integer))) => integer as f64,
                Some(Value::Number(Number::Float(float))) => float,
                _ => f64::NAN,
            };
            positions.iter().map(number).collect()
        };
        let is_ordered = |v: &[f64]| v.is_sorted_by(|a, b| a < b) || v.is_sorted_by(|a, b| a > b);
        let is_year = |&year: &f64| year.fract() == 0.0 && (1900.0..2100.0).contains(&year);

        let labels = numbers(row);
        let is_numbering = labels.len() >= 3 && labels.windows(2).all(|v| v[1] == v[0] + 1.0);
        let is_series = labels.len() >= 8 || labels.iter().all(is_year);
        let alike = below.iter().map(|&other| numbers(other)).filter(|other| {
            if labels.iter().all(is_year) { other.iter().all(is_year) } else { is_ordered(other) }
        });
        is_ordered(&labels) && (is_numbering || is_series) && 2 * alike.count() < below.len().max(1)
    }

    /// Whether the first fields from row `first` on number the rows, as pandas and R write them.
    pub fn has_row_numbers(&self, first: usize) -> bool {
        let mut fields: Vec<_> = self.column(first, 0).map(unquote).collect();
        let count = fields.len();
        fields.sort_unstable();
        fields.dedup();
        fields.len() == count && fields.iter().all(|field| field.iter().all(u8::is_ascii_digit))
    }

    /// Whether the header leaves out the name of the row numbers, as R's `write.table` does.
    pub fn lacks_first_name(&self, header: usize) -> bool {
        self.records.width(header) + 1 == self.usual_width
            && self.column(header + 1, 0).all(|field| field.starts_with(b"\""))
            && self.has_row_numbers(header + 1)
    }
}

fn value(field: &[u8]) -> Value {
    Value::of(field, Notation::Point)
}
