//! The settings of the table readers.

use std::path::Path;

use super::streaming::Streaming;
use super::{Format, Input, ReadFiles};
use crate::table::{ColumnKind, ColumnNames, Table};
use crate::{Context, Error, Result};

/// Which columns of a file to read, and how. The defaults suit nearly every file.
///
/// Columns are named as in [`Table::select`](crate::table::Table::select), and a name that is not
/// in the file is an error. Methods that take names add to those given before.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    format: Option<Format>,
    columns: Option<Vec<String>>,
    ignored: Vec<String>,
    requests: Vec<(String, Request)>,
    pub(super) streaming: Streaming,
    pub(super) delimiter: Option<char>,
    pub(super) decimal_comma: Option<bool>,
    pub(super) header: Option<bool>,
    /// Whether numbers have a decimal comma where a CSV file's first rows do not show it.
    pub(crate) assume_decimal_comma: bool,
    /// Columns of a CSV file to read a second time, verbatim. They come last, under private names.
    pub(crate) copies: Vec<String>,
}

/// How the caller wants a column read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Request {
    Inferred,
    Kind(ColumnKind),
    Verbatim,
}

impl ReadOptions {
    /// Reads all columns, and infers everything else from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// The file's format. Default: what [`Format::of`] says.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Reads only these columns. They keep the file's order. The others take no memory, and their
    /// values are not checked.
    pub fn columns(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.columns.get_or_insert_default().extend(names.into_iter().map(owned));
        self
    }

    /// Leaves these columns out.
    pub fn ignore(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.ignored.extend(names.into_iter().map(owned));
        self
    }

    /// Reads these columns as text, even if they hold numbers.
    pub fn text(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.kinds(names.into_iter().map(|name| (name, ColumnKind::Text)))
    }

    /// Like [`text`](Self::text), but markers such as `NA` are text too, as befits identifiers.
    /// Only an empty field is missing.
    pub fn verbatim(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.requests.extend(names.into_iter().map(|name| (owned(name), Request::Verbatim)));
        self
    }

    /// Reads these columns as the given kinds. A value that does not fit is an error. If a column
    /// is named twice, the later kind holds.
    pub fn kinds(mut self, kinds: impl IntoIterator<Item = (impl AsRef<str>, ColumnKind)>) -> Self {
        let requests = kinds.into_iter().map(|(name, kind)| (owned(name), Request::Kind(kind)));
        self.requests.extend(requests);
        self
    }

    /// Whether the file is parsed anew by each action, instead of being held in memory. A bad value
    /// may then be an error of the action. Default: if it would take over half of the memory limit.
    ///
    /// Opening a CSV file still takes one pass, which is quick if all [`kinds`](Self::kinds) are given.
    pub fn streaming(mut self, streaming: bool) -> Self {
        self.streaming = Streaming::given(streaming);
        self
    }

    /// Streams the file in partitions that are small enough to collect a few at a time.
    pub(crate) fn piecemeal(mut self) -> Self {
        self.streaming = Streaming::Piecemeal;
        self
    }

    /// The ASCII character between a CSV file's fields. Default: comma, semicolon, tab or pipe,
    /// whichever fits the first rows best.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Whether a CSV file's numbers are written `1.234,5` rather than `1,234.5`. Default: as its
    /// first rows show.
    pub fn decimal_comma(mut self, decimal_comma: bool) -> Self {
        self.decimal_comma = Some(decimal_comma);
        self
    }

    /// Whether a CSV file's first row names the columns. If not, they are `column_1`, `column_2`
    /// and so on. Default: it does, unless it is evidently data.
    pub fn header(mut self, header: bool) -> Self {
        self.header = Some(header);
        self
    }

    /// Whether only columns that were named are read.
    pub(crate) fn chooses_columns(&self) -> bool {
        self.columns.is_some()
    }

    pub(crate) fn names_columns(&self) -> bool {
        self.chooses_columns() || !self.ignored.is_empty() || !self.requests.is_empty()
    }

    /// The chosen columns of a table and, in the same batches, any columns to `keep` as they are
    /// written. A kept column is among the chosen ones only if it was chosen by name.
    pub(crate) fn read_keeping(
        &self,
        context: &Context,
        path: &Path,
        keep: &[String],
    ) -> Result<(Table, Option<Table>)> {
        if keep.is_empty() {
            return Ok((context.read_table_with(path, self)?, None));
        }
        let names = ColumnNames::new(context.read_column_names(path, self)?)?;
        let all = names.as_slice();
        let chosen = if self.chooses_columns() { self.clone() } else { self.clone().ignore(keep) };
        let positions = chosen.choose(&names).map_err(|error| error.in_file(Some(path)))?;
        let features = Vec::from_iter(positions.into_iter().map(|(at, _)| &all[at]));
        let mut options = Self { columns: None, ignored: Vec::new(), ..chosen }.columns(&features);
        if self.format_at(path)? != Format::Csv {
            let table = context.read_table_with(path, &options.columns(keep))?;
            return Ok((table.select(features)?, Some(table.select(keep)?)));
        }
        options.copies = keep.to_vec();
        let table = context.read_table_with(path, &options)?;
        Ok((table.select(&features)?, Some(table.select(&table.column_names()[features.len()..])?)))
    }

    pub(crate) fn format_at(&self, path: &Path) -> Result<Format> {
        self.format.map_or_else(|| Format::of(path), Ok)
    }

    pub(super) fn format_of(&self, input: &Input) -> Result<Format> {
        self.format.map_or_else(|| Format::of_input(input), Ok)
    }

    /// The positions of the columns to read, in order, and how to read each.
    pub(super) fn choose(&self, names: &ColumnNames) -> Result<Vec<(usize, Request)>> {
        let by_default = self.columns.is_none().then_some(Request::Inferred);
        let mut chosen = vec![by_default; names.as_slice().len()];
        for name in self.columns.iter().flatten() {
            chosen[names.find(name)?] = Some(Request::Inferred);
        }
        for name in &self.ignored {
            chosen[names.find(name)?] = None;
        }
        for (name, request) in &self.requests {
            if let Some(chosen) = &mut chosen[names.find(name)?] {
                *chosen = *request;
            }
        }
        if chosen.iter().all(Option::is_none) {
            return Err(Error::data("no columns are left to read"));
        }
        Ok(chosen.into_iter().enumerate().filter_map(|(i, request)| Some((i, request?))).collect())
    }
}

fn owned(name: impl AsRef<str>) -> String {
    name.as_ref().to_owned()
}
