//! Reads delimited text in parallel, straight into Arrow batches.
//!
//! The first rows (`sample`) give the file's `layout` and a guess at each column's type. A `scan`
//! then splits the text into `records`, a batch at a time, drafts each `column` in the first type
//! that fits that batch, and keeps a `tally` of the `value`s. The tallies of the whole file settle
//! the types. Nearly always the drafts have those types already; the few that do not are widened
//! or read again. A streaming table keeps only where its batches are, and reads them on demand.

mod column;
mod layout;
mod number;
mod quick;
mod records;
mod sample;
mod scan;
mod tally;
mod value;
mod write;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};
use rayon::prelude::*;

pub(crate) use write::csv_field;

use super::ReadOptions;
use super::input::{Fault, Input};
use crate::table::{Table, TableBatch, arrow_error};
use crate::{Context, Rdd, Result};
use column::{Column, Draft};
use layout::{Head, Layout};
use number::Notation;
use records::Records;
use scan::{Scan, Stretch, first_fault};
use tally::Type;

/// The schema of a file with decimal commas has this key, so that a model can remember it.
pub(crate) const DECIMAL_COMMA: &str = "firesteel.decimal_comma";

/// Whether an unquoted field with this text would stand for a missing value.
pub(crate) fn is_missing_marker(text: &str) -> bool {
    value::is_marker(text.as_bytes())
}

const BATCHES_PER_PARTITION: u64 = 16;

pub(super) fn column_names(input: &Input, options: &ReadOptions) -> Result<Vec<String>> {
    Ok(Head::read(input.clone(), options)?.names.as_slice().to_vec())
}

pub(super) fn read(context: &Context, input: Input, options: &ReadOptions) -> Result<Table> {
    let (mut columns, layout) = {
        let head = Head::read(input.clone(), options)?;
        (head.columns(options)?, head.layout)
    };
    let texts = columns.iter().filter(|(column, _)| matches!(column.expected, Type::Text(_)));
    let streaming =
        options.streaming.applies(context, layout.memory_for(columns.len(), texts.count()));
    let needs_scan = |(column, tally): &&mut (Column, _)| !streaming || column.is_open(tally);
    let scanned: Vec<_> = columns.iter_mut().filter(needs_scan).map(|(column, _)| column).collect();

    let batch = layout.batch_bytes();
    let sizes = [batch, batch, BATCHES_PER_PARTITION * batch];
    let scan = Scan {
        layout: &layout,
        columns: &Vec::from_iter(scanned.iter().map(|column| Column::clone(column))),
        partitions: options.streaming.partitions(context, input.end() - layout.start, sizes),
        keep_drafts: !streaming,
    };
    let (partitions, tallies) = scan.run(context)?;
    for (column, tally) in scanned.into_iter().zip(&tallies) {
        column.expected = column.type_for(tally);
    }

    let reader = Reader::new(layout, columns.into_iter().map(|(column, _)| column).collect());
    let schema = Arc::clone(&reader.schema);
    let batches = match streaming {
        true => reader.stream(context, partitions),
        false => reader.load(context, partitions)?,
    };
    Ok(Table::new(schema, batches, Some(input.path()))?.streamed(streaming))
}

/// Makes the batches of a file whose types are settled.
struct Reader {
    layout: Layout,
    columns: Vec<Column>,
    schema: SchemaRef,
}

impl Reader {
    fn new(layout: Layout, columns: Vec<Column>) -> Self {
        let field = |column: &Column| Field::new(&column.name, column.expected.data_type(), true);
        let has_commas = columns.iter().any(|column| column.notation == Notation::Comma);
        let metadata = has_commas.then(|| (DECIMAL_COMMA.to_owned(), "true".to_owned()));
        let fields = Vec::from_iter(columns.iter().map(field));
        let schema =
            Arc::new(Schema::new(fields).with_metadata(HashMap::<_, _>::from_iter(metadata)));
        Self { layout, columns, schema }
    }

    fn load(self, context: &Context, partitions: Vec<Vec<Stretch>>) -> Result<Rdd<TableBatch>> {
        let finish =
            |stretches: Vec<Stretch>| stretches.into_iter().map(|s| self.batch(s)).collect();
        let partitions: Vec<_> =
            context.install(|| partitions.into_par_iter().map(finish).collect());
        let partitions = partitions.into_iter().collect::<Result<_, Fault>>();
        Ok(context.hold("read_csv", partitions.map_err(|fault| self.layout.input.locate(fault))?))
    }

    fn stream(self, context: &Context, partitions: Vec<Vec<Stretch>>) -> Rdd<TableBatch> {
        let reader = Arc::new(self);
        context.generate("read_csv", partitions.len(), move |partition| {
            let reader = Arc::clone(&reader);
            let ranges = Vec::from_iter(partitions[partition].iter().map(|s| s.range.clone()));
            Ok(ranges.into_iter().map(move |range| {
                let batch = reader.batch(Stretch { range, drafts: Vec::new() });
                batch.map_err(|fault| reader.layout.input.locate(fault))
            }))
        })
    }

    /// Reads the text only for columns that have no usable draft.
    fn batch(&self, Stretch { range, drafts }: Stretch) -> Result<TableBatch, Fault> {
        let mut drafts = drafts.into_iter();
        let reuse = |column: &Column| finish(drafts.next()?, column.expected);
        let reused: Vec<_> = self.columns.iter().map(reuse).collect();
        let arrays = if reused.iter().all(Option::is_some) {
            reused.into_iter().flatten().collect()
        } else {
            self.layout.read_batch(&mut Records::new(self.layout.delimiter), range, |records| {
                let columns = self.columns.iter().zip(reused);
                first_fault(
                    columns.map(|(column, array)| array.map_or_else(|| column.read(records), Ok)),
                )
            })?
        };
        Ok(TableBatch(RecordBatch::try_new(Arc::clone(&self.schema), arrays).map_err(arrow_error)?))
    }
}

/// A draft in its column's settled type, if that can be had without the text.
fn finish(Draft { stored_as, array }: Draft, settled: Type) -> Option<ArrayRef> {
    if (stored_as, settled) == (Type::Integer, Type::Float) {
        let floats =
            array.as_primitive::<Int64Type>().unary::<_, Float64Type>(|value| value as f64);
        return Some(Arc::new(floats));
    }
    (stored_as == settled).then_some(array)
}
