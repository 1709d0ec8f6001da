//! Reads Parquet. Row groups are decoded in parallel.

use std::fmt::Display;
use std::io::BufReader;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::ReadOptions;
use super::input::{Cursor, Input};
use super::options::Request;
use crate::engine::MAX_PARTITIONS;
use crate::table::{ColumnKind, ColumnNames, Table, TableBatch, arrow_error, column};
use crate::{Context, Error, Result};

const BATCHES_PER_PARTITION: usize = 8;

/// What pandas calls an index that has no name. It numbers the rows, and is left out.
const PANDAS_INDEX: &str = "__index_level_0__";

pub(super) fn column_names(input: &Input) -> Result<Vec<String>> {
    Ok(columns(load_metadata(input)?.schema())?.1.as_slice().to_vec())
}

pub(super) fn read(context: &Context, input: Input, options: &ReadOptions) -> Result<Table> {
    let metadata = load_metadata(&input)?;
    let (positions, names) = columns(metadata.schema())?;
    let (mut roots, mut fields) = (Vec::new(), Vec::new());
    for (column, request) in options.choose(&names)? {
        roots.push(positions[column]);
        fields.push(as_requested(metadata.schema().field(positions[column]), request)?);
    }
    let schema = Arc::new(Schema::new(fields));
    let projection = ProjectionMask::roots(metadata.parquet_schema(), roots);
    // A file is often one huge row group, so a partition is a stretch of one.
    let most = BATCHES_PER_PARTITION * TableBatch::rows_for(schema.fields().len());
    let mut stretches = Vec::new();
    for (index, group) in metadata.metadata().row_groups().iter().enumerate() {
        let rows = usize::try_from(group.num_rows())
            .ok()
            .filter(|rows| rows / most < MAX_PARTITIONS - stretches.len());
        let rows = rows.ok_or_else(|| unreadable(&input, "a row count is out of range"))?;
        stretches.extend((0..rows).step_by(most).map(|first| (index, first)));
    }

    let (source, batch_schema) = (input.clone(), Arc::clone(&schema));
    let batches = context.generate("read_parquet", stretches.len(), move |partition| {
        let (input, schema) = (source.clone(), Arc::clone(&batch_schema));
        let (group, first) = stretches[partition];
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(input.clone(), metadata.clone())
                .with_projection(projection.clone())
                .with_row_groups(vec![group])
                .with_offset(first)
                .with_limit(most)
                .with_batch_size(TableBatch::rows_for(schema.fields().len()))
                .build()
                .map_err(|cause| unreadable(&input, cause))?;
        Ok(reader.map(move |batch| conform(&batch.map_err(|e| unreadable(&input, e))?, &schema)))
    });
    let table = Table::new(schema, batches, Some(input.path()))?;
    if options.streaming { Ok(table) } else { table.materialize() }
}

/// The file's metadata, set to decode strings as dictionaries, which is how most are stored.
fn load_metadata(input: &Input) -> Result<ArrowReaderMetadata> {
    let stored = ArrowReaderMetadata::load(input, ArrowReaderOptions::new());
    let stored = stored.map_err(|cause| unreadable(input, cause))?;
    let decoded = |field: &FieldRef| match ColumnKind::of(field.data_type()) {
        Some(ColumnKind::Text) => Field::clone(field).with_data_type(column::text_type()),
        _ => Field::clone(field),
    };
    let schema = Schema::new(Vec::from_iter(stored.schema().fields().iter().map(decoded)));
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    ArrowReaderMetadata::try_new(Arc::clone(stored.metadata()), options)
        .map_err(|cause| unreadable(input, cause))
}

/// The positions and names of the fields that are columns.
fn columns(schema: &Schema) -> Result<(Vec<usize>, ColumnNames)> {
    let names = schema.fields().iter().map(|field| field.name().clone()).enumerate();
    let (positions, names) = names.filter(|(_, name)| name != PANDAS_INDEX).unzip();
    Ok((positions, ColumnNames::new(names)?))
}

/// Anything can be read as text. Otherwise a column must be stored as the kind that is asked for.
fn as_requested(field: &Field, request: Request) -> Result<Field> {
    let wanted = match request {
        Request::Inferred => return Ok(field.clone()),
        Request::Kind(kind) => kind,
        Request::Verbatim => ColumnKind::Text,
    };
    let stored = field.data_type();
    match ColumnKind::of(stored) {
        Some(_) if wanted == ColumnKind::Text => {
            Ok(Field::new(field.name(), column::text_type(), true))
        }
        Some(kind) if kind == wanted || *stored == DataType::Null => Ok(field.clone()),
        found => Err(Error::data(format!(
            "column {:?} is expected to be of kind {wanted}, but is stored as {}",
            field.name(),
            found.map_or_else(|| stored.to_string(), |kind| kind.to_string()),
        ))),
    }
}

/// Spells out the columns that were asked for as text but are not stored so.
fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<TableBatch> {
    let convert = |(array, field): (&ArrayRef, &FieldRef)| {
        if array.data_type() == field.data_type() {
            return Ok(Arc::clone(array));
        }
        Ok(column::texts(array)?.into_array())
    };
    let arrays = batch.columns().iter().zip(schema.fields()).map(convert).collect::<Result<_>>()?;
    RecordBatch::try_new(Arc::clone(schema), arrays).map(TableBatch).map_err(arrow_error)
}

fn unreadable(input: &Input, cause: impl Display) -> Error {
    let message = format!("cannot be read as Parquet; it may be truncated or corrupt ({cause})");
    Error::file(input.path(), message)
}

impl Length for Input {
    fn len(&self) -> u64 {
        self.end()
    }
}

/// The implementation for `File` seeks, so partitions could not share one.
impl ChunkReader for Input {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.cursor(start..self.end())))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.saturating_add(length as u64);
        if end > self.end() {
            return Err(ParquetError::EOF(format!("bytes {start}..{end} lie beyond the end")));
        }
        let mut bytes = Vec::new();
        self.read(start..end, &mut bytes).map_err(|error| ParquetError::External(error.into()))?;
        Ok(bytes.into())
    }
}
