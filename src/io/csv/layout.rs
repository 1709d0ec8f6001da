//! What must be known of a file before its stretches can be read apart from each other.

use std::ops::Range;

use super::column::Column;
use super::number::{Evidence, Notation};
use super::records::Records;
use super::sample::Sample;
use super::tally::{Tally, Type};
use super::value::{Value, is_empty, unquote};
use crate::Result;
use crate::io::ReadOptions;
use crate::io::input::{Fault, Input, excerpt};
use crate::io::options::Request;
use crate::table::{ColumnNames, TableBatch};

const MAX_COLUMNS: usize = 200_000;

/// The bounds on the text of one batch. The upper one limits each thread's scratch memory.
const BATCH_TEXT_BYTES: Range<u64> = 128 << 10..12 << 20;

/// Where a file's rows are, and how they divide into fields.
#[derive(Clone)]
pub(super) struct Layout {
    pub input: Input,
    pub delimiter: u8,
    /// Where the first row of data starts.
    pub start: u64,
    /// The number of fields in a row. Further ones are allowed only if they are empty.
    width: usize,
    has_header: bool,
    /// The mean length of the first rows.
    row_bytes: u64,
}

/// A file whose first rows have been examined.
pub(super) struct Head {
    pub layout: Layout,
    pub names: ColumnNames,
    /// The field that each name stands for.
    positions: Vec<usize>,
    sample: Sample,
    /// The sample's first row of data.
    first: usize,
}

impl Head {
    pub fn read(input: Input, options: &ReadOptions) -> Result<Self> {
        let sample = Sample::take(&input, options.delimiter)?;
        let records = &sample.records;
        let refuse = |row, message| input.locate(Fault::at(records.offset_of(row, 0), message));
        if let Some(row) = (0..records.len()).find(|&row| records.width(row) > MAX_COLUMNS) {
            let width = records.width(row);
            return Err(refuse(row, format!("{width} columns exceed the limit of {MAX_COLUMNS}")));
        }

        let header = match options.header {
            Some(false) => None,
            given => sample.header(given.is_some()),
        };
        let first = header.map_or(0, |row| row + 1 + usize::from(sample.is_underline(row + 1)));
        let bad_name = |message| refuse(header.unwrap_or(0), message);
        let columns = name_columns(&sample, header).map_err(bad_name)?;
        let (positions, names): (Vec<_>, _) = columns.into_iter().unzip();
        let names = ColumnNames::new(names).map_err(|error| bad_name(error.to_string()))?;

        let start = if first < records.len() { records.offset_of(first, 0) } else { records.end() };
        let layout = Layout {
            delimiter: sample.delimiter,
            start,
            width: positions.last().map_or(0, |last| last + 1),
            has_header: header.is_some(),
            row_bytes: (records.end() - start) / (records.len() - first).max(1) as u64,
            input,
        };
        Ok(Self { layout, names, positions, sample, first })
    }

    /// The columns that `options` chooses, each with a tally of its first rows.
    pub fn columns(&self, options: &ReadOptions) -> Result<Vec<(Column, Tally)>> {
        let notations = self.notations(options);
        let describe = |(index, request)| {
            let (position, notation) = (self.positions[index], notations[index]);
            let mut tally = Tally::default();
            self.fields(position).for_each(|field| tally.add(Value::of(field, notation), field, 1));
            let name = String::clone(&self.names.as_slice()[index]);
            let mut column = Column { name, position, notation, request, expected: Type::Integer };
            column.expected = column.type_for(&tally);
            (column, tally)
        };
        let mut columns: Vec<_> = options.choose(&self.names)?.into_iter().map(describe).collect();
        for (number, name) in options.copies.iter().enumerate() {
            let (column, tally) = describe((self.names.find(name)?, Request::Verbatim));
            columns.push((Column { name: format!("{name} (copy {number})"), ..column }, tally));
        }
        Ok(columns)
    }

    /// Each column's own numbers show its notation or, failing that, those of the others do.
    fn notations(&self, options: &ReadOptions) -> Vec<Notation> {
        if let Some(comma) = options.decimal_comma {
            return vec![
                if comma { Notation::Comma } else { Notation::Point };
                self.positions.len()
            ];
        }
        let own: Vec<_> = self.positions.iter().map(|&position| self.evidence(position)).collect();
        let all = own.iter().copied().fold(Evidence::default(), Evidence::add);
        let choose = |own: Evidence| match (self.layout.delimiter, all.majority()) {
            // Here "1,2" is more likely a list than a number.
            (b',', Some(Notation::Point)) => Notation::Point,
            (_, Some(overall)) => own.majority().unwrap_or(overall),
            (delimiter, None) if options.assume_decimal_comma && delimiter != b',' => {
                Notation::Comma
            }
            // Semicolons come from places where 1.234 may well be a thousand and more.
            (b';', None) if own.ambiguous > 0 => Notation::Unknown,
            (_, None) => Notation::PointOnly,
        };
        own.into_iter().map(choose).collect()
    }

    /// A column that is mostly words gives none.
    fn evidence(&self, position: usize) -> Evidence {
        let values = self.fields(position).map(|field| Value::of(field, Notation::Point));
        if 2 * values.filter(|&value| value == Value::Word).count() > self.fields(position).count()
        {
            return Evidence::default();
        }
        let each = self.fields(position).map(|field| Evidence::of(unquote(field).trim_ascii()));
        each.fold(Evidence::default(), Evidence::add)
    }

    fn fields(&self, position: usize) -> impl Iterator<Item = &[u8]> {
        self.sample.column(self.first, position)
    }
}

/// The position and name of each column. One without a name is left out if it is empty or numbers
/// the rows, and is otherwise named after its position.
fn name_columns(sample: &Sample, header: Option<usize>) -> Result<Vec<(usize, String)>, String> {
    let numbered = |position: usize| (position, format!("column_{}", position + 1));
    let Some(header) = header else {
        return Ok((0..sample.records.width(0)).map(numbered).collect());
    };
    let is_filler = |position| {
        sample.column(header + 1, position).all(is_empty)
            || (position == 0 && sample.has_row_numbers(header + 1))
    };
    let shift = usize::from(sample.lacks_first_name(header));
    let mut columns = Vec::new();
    for (position, field) in (shift..).zip(sample.records.row(header)) {
        match str::from_utf8(&unquote(field)).map(str::trim) {
            Ok("") if is_filler(position) => {}
            Ok("") => columns.push(numbered(position)),
            Ok(name) => columns.push((position, name.to_owned())),
            Err(_) => {
                let shown = excerpt(field);
                return Err(format!("{shown} is not valid UTF-8; save the file as UTF-8"));
            }
        }
    }
    Ok(columns)
}

impl Layout {
    /// The amount of text that makes one batch.
    pub fn batch_bytes(&self) -> u64 {
        // Half a full batch: its text, too, must stay in the cache while each column is read.
        let bytes = self.row_bytes * TableBatch::rows_for(2 * self.width) as u64;
        bytes.clamp(BATCH_TEXT_BYTES.start, BATCH_TEXT_BYTES.end)
    }

    /// Roughly the bytes that so many of the columns would take, of which some hold text.
    pub fn memory_for(&self, columns: usize, texts: usize) -> u64 {
        let bytes = self.input.end() - self.start;
        let cells = bytes / self.row_bytes.max(1) * columns as u64;
        cells * size_of::<f64>() as u64 + bytes / self.width.max(1) as u64 * texts as u64
    }

    /// Reads one batch of the rows that start in `range`, and lends them to `visit`.
    ///
    /// A fault that `visit` finds comes first, as it is shown only the rows before any other.
    pub fn read_batch<R>(
        &self,
        records: &mut Records,
        range: Range<u64>,
        visit: impl FnOnce(&Records) -> Result<R, Fault>,
    ) -> Result<R, Fault> {
        let mut outcome = records.read(&self.input, range, 4 * self.row_bytes + 1024);
        if let Some(row) = (0..records.len()).find(|&row| !self.fits(records, row)) {
            outcome = Err(self.ragged(records, row));
            records.truncate(row);
        }
        let visited = visit(records)?;
        outcome.map(|()| visited)
    }

    fn fits(&self, records: &Records, row: usize) -> bool {
        let width = records.width(row);
        let is_spare = |position| records.get(row, position).is_some_and(is_empty);
        width >= self.width && (self.width..width).all(is_spare)
    }

    fn ragged(&self, records: &Records, row: usize) -> Fault {
        let (found, expected) = (records.width(row), self.width);
        let fields = if found == 1 { "field" } else { "fields" };
        let model = if self.has_header { "header" } else { "first row" };
        let message = format!("the row has {found} {fields}, but the {model} has {expected}");
        Fault::at(records.offset_of(row, 0), message)
    }
}
