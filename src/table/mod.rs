//! Tables: named, typed columns, held as Arrow record batches in an [`Rdd`].
//!
//! The Arrow crates are re-exported, so that a program can build and take apart batches without
//! having to match their version.

mod batch;
pub(crate) mod column;
mod describe;
mod kind;
mod names;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
pub use {arrow_array, arrow_buffer, arrow_schema};

pub use describe::{ColumnSummary, Description};
pub use kind::ColumnKind;

pub(crate) use batch::{TableBatch, arrow_error};
pub(crate) use describe::display::one_line;
pub(crate) use names::ColumnNames;

use crate::engine::{StorageLevel, slice_bounds};
use crate::{Context, Error, Rdd, Result};

/// Ordered rows of named columns, divided into partitions. Cloning copies a handle, not the data.
///
/// ```
/// use std::sync::Arc;
/// use firesteel::prelude::*;
/// use firesteel::table::arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
///
/// let mass: ArrayRef = Arc::new(Float64Array::from(vec![3750.0, 5000.0]));
/// let species: ArrayRef = Arc::new(StringArray::from(vec!["Adelie", "Gentoo"]));
/// let batch = RecordBatch::try_from_iter([("mass", mass), ("species", species)])?;
///
/// let table = Table::from_batches(&Context::new()?, vec![batch])?;
/// assert_eq!(table.count()?, 2);
/// assert_eq!(table.describe()?.columns[0].mean, Some(4375.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Table {
    schema: SchemaRef,
    names: Arc<ColumnNames>,
    batches: Rdd<TableBatch>,
    origin: Option<Arc<Path>>,
    /// Whether each action parses a file anew.
    is_streamed: bool,
}

impl Table {
    /// Every batch must have the columns of `schema`. A repeated name is an error.
    pub(crate) fn new(
        schema: SchemaRef,
        batches: Rdd<TableBatch>,
        origin: Option<&Path>,
    ) -> Result<Self> {
        let names = ColumnNames::of(&schema).map_err(|error| error.in_file(origin))?;
        let origin = origin.map(Arc::from);
        Ok(Self { schema, names: Arc::new(names), batches, origin, is_streamed: false })
    }

    pub(crate) fn streamed(self, is_streamed: bool) -> Self {
        Self { is_streamed, ..self }
    }

    /// The same table, for work that takes several passes. A streamed file is parsed only once.
    #[track_caller]
    pub(crate) fn for_many_passes(&self) -> Self {
        if self.is_streamed { self.persist(StorageLevel::MemoryAndDisk) } else { self.clone() }
    }

    /// A table of the rows of `batches`, which are not copied.
    ///
    /// There must be at least one batch, and all must have the same column names and types. A
    /// repeated name is an error.
    #[track_caller]
    pub fn from_batches(context: &Context, batches: Vec<RecordBatch>) -> Result<Self> {
        let schema = common_schema(&batches)?;
        let rows: u64 = batches.iter().map(|batch| batch.num_rows() as u64).sum();
        let [least, _, most] = TableBatch::partition_rows(schema.fields().len());
        Self::spread(context, schema, batches, context.partitions_for(rows, least, most))
    }

    /// Spreads the rows of `batches` evenly over `count` partitions.
    #[track_caller]
    pub(crate) fn spread(
        context: &Context,
        schema: SchemaRef,
        batches: Vec<RecordBatch>,
        count: usize,
    ) -> Result<Self> {
        let rows: u64 = batches.iter().map(|batch| batch.num_rows() as u64).sum();
        let slice_rows = TableBatch::rows_for(schema.fields().len());
        let mut partitions = vec![Vec::new(); count];
        let (mut partition, mut position) = (0, 0);
        for batch in batches {
            let batch = batch.with_schema(Arc::clone(&schema)).map_err(arrow_error)?;
            let mut offset = 0;
            while offset < batch.num_rows() {
                let room = (slice_bounds(rows, count, partition).end - position) as usize;
                let len = room.min(slice_rows).min(batch.num_rows() - offset);
                if len == 0 {
                    partition += 1;
                    continue;
                }
                partitions[partition].push(TableBatch(batch.slice(offset, len)));
                offset += len;
                position += len as u64;
            }
        }
        Self::new(schema, context.hold("from_batches", partitions), None)
    }

    /// The names and Arrow types of the columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The context that computes this table.
    pub fn context(&self) -> &Context {
        self.batches.context()
    }

    /// The names of the columns, in order.
    pub fn column_names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// The names of the columns of numbers or booleans, in order.
    pub fn numeric_columns(&self) -> Vec<&str> {
        let numeric = self.schema.fields().iter().filter(|field| {
            matches!(
                ColumnKind::of(field.data_type()),
                Some(ColumnKind::Number | ColumnKind::Boolean)
            )
        });
        numeric.map(|field| field.name().as_str()).collect()
    }

    /// The number of partitions.
    pub fn num_partitions(&self) -> usize {
        self.batches.num_partitions()
    }

    /// The number of rows.
    #[track_caller]
    pub fn count(&self) -> Result<u64> {
        self.batches.tree_aggregate(0, |rows, batch| rows + batch.height() as u64, |a, b| a + b)
    }

    /// All rows, in order.
    #[track_caller]
    pub fn collect(&self) -> Result<Vec<RecordBatch>> {
        Ok(self.batches.collect()?.into_iter().map(|batch| batch.0).collect())
    }

    /// The same table, kept in memory once it has been computed. See [`Rdd::cache`].
    #[track_caller]
    pub fn cache(&self) -> Self {
        self.with_batches(self.batches.cache())
    }

    /// The same table, kept as `level` says once it has been computed. See [`Rdd::persist`].
    #[track_caller]
    pub fn persist(&self, level: StorageLevel) -> Self {
        self.with_batches(self.batches.persist(level)).streamed(false)
    }

    /// The named columns, in the order given.
    ///
    /// A name may differ from its column's in letter case and surrounding spaces, as long as only
    /// one column fits.
    #[track_caller]
    pub fn select(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let indexes = names.into_iter().map(|name| self.column_index(name.as_ref()));
        let indexes = indexes.collect::<Result<Vec<_>>>()?;
        let schema = Arc::new(self.schema.project(&indexes).map_err(arrow_error)?);
        let batches = self.batches.try_map_ref("select", move |batch| {
            batch.0.project(&indexes).map(TableBatch).map_err(arrow_error)
        });
        Ok(Self::new(schema, batches, self.origin())?.streamed(self.is_streamed))
    }

    /// Deals each row to one of several tables, as [`Rdd::random_split`] deals elements.
    #[track_caller]
    pub fn random_split(&self, weights: &[f64], seed: u64) -> Vec<Self> {
        let parts =
            self.batches.random_split_rows(weights, seed, TableBatch::height, TableBatch::filter);
        parts.into_iter().map(|part| self.with_batches(part)).collect()
    }

    pub(crate) fn batches(&self) -> &Rdd<TableBatch> {
        &self.batches
    }

    /// The file that the rows came from, for error messages.
    pub(crate) fn origin(&self) -> Option<&Path> {
        self.origin.as_deref()
    }

    /// See [`ColumnNames::find`].
    pub(crate) fn column_index(&self, name: &str) -> Result<usize> {
        self.names.find(name).map_err(|error| error.in_file(self.origin()))
    }

    fn with_batches(&self, batches: Rdd<TableBatch>) -> Self {
        Self { batches, ..self.clone() }
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table")
            .field("columns", &self.column_names())
            .field("partitions", &self.num_partitions())
            .finish_non_exhaustive()
    }
}

/// The schema that fits all of `batches`: a column may hold nulls if it may in any of them.
fn common_schema(batches: &[RecordBatch]) -> Result<SchemaRef> {
    let Some(first) = batches.first().map(RecordBatch::schema) else {
        return Err(Error::data("a table needs at least one batch, to name its columns"));
    };
    ColumnNames::of(&first)?;
    let column = |schema: &Schema, index: usize| {
        let field = schema.fields().get(index)?;
        Some(format!("{:?} ({})", field.name(), field.data_type()))
    };
    let mut schemas = vec![Schema::clone(&first)];
    for (number, batch) in batches.iter().enumerate().filter(|(_, b)| b.schema() != first) {
        for index in 0..batch.num_columns().max(first.fields().len()) {
            let [found, expected] = [batch.schema_ref(), &first]
                .map(|schema| column(schema, index).unwrap_or_else(|| "absent".into()));
            if found != expected {
                return Err(Error::data(format!(
                    "column {index} is {found} in batch {number}, but {expected} in batch 0"
                )));
            }
        }
        schemas.push(Schema::clone(batch.schema_ref()));
    }
    if schemas.len() == 1 {
        return Ok(first);
    }
    Schema::try_merge(schemas).map(Arc::new).map_err(arrow_error)
}
