//! Reads Parquet. Row groups are decoded in parallel.

use std::fmt::Display;
use std::io::BufReader;
use std::ops::Range;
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
use rayon::iter::Either;

use super::ReadOptions;
use super::input::{Cursor, Input};
use super::options::Request;
use crate::engine::{MAX_PARTITIONS, slice_bounds};
use crate::table::{ColumnKind, ColumnNames, Table, TableBatch, arrow_error, column};
use crate::{Context, Error, Rdd, Result};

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
    let sizes @ [_, piece, _] = TableBatch::partition_rows(schema.fields().len());
    let mut starts = vec![0_u64];
    for group in metadata.metadata().row_groups() {
        let end = starts[starts.len() - 1].checked_add(group.num_rows() as u64);
        let end = end.filter(|end| end / piece < MAX_PARTITIONS as u64);
        starts.push(end.ok_or_else(|| unreadable(&input, "a row count is out of range"))?);
    }
    let rows = starts[starts.len() - 1];
    let partitions = options.streaming.partitions(context, rows, sizes);

    let reader = Arc::new(Reader { input, metadata, projection, schema, starts });
    let (schema, origin) = (Arc::clone(&reader.schema), Some(reader.input.path()));
    if options.streaming.applies(context, reader.memory()) {
        let shares = (0..partitions).map(|partition| slice_bounds(rows, partitions, partition));
        let batches = reader.stream(context, shares.collect());
        return Ok(Table::new(schema, batches, origin)?.streamed(true));
    }
    // Starting inside a row group decodes a page of each column twice. So the threads take long
    // pieces of whole batches, and the partitions are cut afterwards.
    let piece = (rows / (2 * context.threads() as u64)).max(1).next_multiple_of(piece);
    let pieces = reader.starts.array_windows().flat_map(|&[start, end]| {
        (start..end).step_by(piece as usize).map(move |first| first..end.min(first + piece))
    });
    let pieces = Table::new(Arc::clone(&schema), reader.stream(context, pieces.collect()), origin)?;
    let table = Table::spread(context, Arc::clone(&schema), pieces.collect()?, partitions)?;
    Table::new(schema, table.batches().clone(), origin)
}

struct Reader {
    input: Input,
    metadata: ArrowReaderMetadata,
    projection: ProjectionMask,
    schema: SchemaRef,
    /// The first row of each row group, and then the number of rows.
    starts: Vec<u64>,
}

impl Reader {
    /// Roughly the bytes that the chosen columns would take.
    fn memory(&self) -> u64 {
        let chunks = self.metadata.metadata().row_groups().iter().flat_map(|group| {
            let chunks = group.columns().iter().enumerate();
            chunks.filter(|&(leaf, _)| self.projection.leaf_included(leaf))
        });
        let sizes =
            chunks.map(|(_, c)| c.num_values().saturating_mul(8).max(c.uncompressed_size()));
        sizes.fold(0, u64::saturating_add_signed)
    }

    /// A partition for each range of rows.
    fn stream(self: &Arc<Self>, context: &Context, shares: Vec<Range<u64>>) -> Rdd<TableBatch> {
        let reader = Arc::clone(self);
        context.generate("read_parquet", shares.len(), move |partition| {
            let (reader, Range { start, end }) = (Arc::clone(&reader), shares[partition].clone());
            let [first, after] =
                [start + 1, end].map(|row| reader.starts.partition_point(|&s| s < row));
            Ok((first - 1..after).flat_map(move |group| {
                let offset = reader.starts[group];
                let rows = start.saturating_sub(offset)..end.min(reader.starts[group + 1]) - offset;
                match reader.decode(group, rows.start as usize..rows.end as usize) {
                    Ok(batches) => Either::Left(batches),
                    Err(error) => Either::Right(std::iter::once(Err(error))),
                }
            }))
        })
    }

    /// Some rows of a row group. Wherever they start, batches end at the same rows.
    fn decode(
        self: &Arc<Self>,
        group: usize,
        rows: Range<usize>,
    ) -> Result<impl Iterator<Item = Result<TableBatch>> + use<>> {
        let height = TableBatch::rows_for(self.schema.fields().len());
        let mut surplus = rows.start % height;
        let (input, metadata) = (self.input.clone(), self.metadata.clone());
        let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(input, metadata)
            .with_projection(self.projection.clone())
            .with_row_groups(vec![group])
            .with_offset(rows.start - surplus)
            .with_limit(if rows.is_empty() { 0 } else { rows.len() + surplus })
            .with_batch_size(height)
            .build()
            .map_err(|cause| unreadable(&self.input, cause))?;
        let reader = Arc::clone(self);
        Ok(batches.map(move |batch| {
            let batch = batch.map_err(|cause| unreadable(&reader.input, cause))?;
            let skipped = std::mem::take(&mut surplus).min(batch.num_rows());
            conform(&batch.slice(skipped, batch.num_rows() - skipped), &reader.schema)
        }))
    }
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
