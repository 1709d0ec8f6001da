//! Shows the rows of a matrix or of a LIBSVM file as a table, so that they can be described.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::LibsvmFile;
use crate::linalg::{RowBlock, RowMatrix};
use crate::table::{Table, TableBatch, arrow_error};
use crate::{Error, Result};

const MAX_COLUMNS: usize = 200_000;

impl RowMatrix {
    /// The same values, zeros included, in columns named `1`, `2` and so on.
    #[track_caller]
    pub fn to_table(&self) -> Result<Table> {
        let schema = schema(None, 1, self.num_cols()?)?;
        let own = Arc::clone(&schema);
        let batches = self.blocks()?.stream("to_table", move |_, blocks| {
            let schema = Arc::clone(&own);
            Ok(blocks.flat_map(move |block| batches(&schema, block.map(|(_, rows)| (rows, None)))))
        });
        Table::new(schema, batches, None)
    }
}

impl LibsvmFile {
    /// A column named `label`, and then each feature, zeros included, named by its index in the file.
    #[track_caller]
    pub fn to_table(&self) -> Result<Table> {
        let schema = schema(Some("label"), self.index_base() as usize, self.width());
        let schema = schema.map_err(|error| error.in_file(Some(self.origin())))?;
        let own = Arc::clone(&schema);
        let batches = self.blocks_for_many_passes().stream("to_table", move |_, blocks| {
            let schema = Arc::clone(&own);
            Ok(blocks
                .flat_map(move |block| batches(&schema, block.map(|b| (b.rows, Some(b.labels))))))
        });
        Table::new(schema, batches, Some(self.origin()))
    }
}

fn schema(label: Option<&str>, first: usize, width: usize) -> Result<SchemaRef> {
    if width > MAX_COLUMNS || (width == 0 && label.is_none()) {
        return Err(Error::data(format!(
            "a table must have from 1 to {MAX_COLUMNS} columns, not {width}"
        )));
    }
    let names =
        label.map(String::from).into_iter().chain((first..first + width).map(|i| i.to_string()));
    Ok(Arc::new(Schema::new(Vec::from_iter(
        names.map(|name| Field::new(name, DataType::Float64, false)),
    ))))
}

/// A sparse block may make many batches.
fn batches(
    schema: &SchemaRef,
    block: Result<(RowBlock, Option<Vec<f64>>)>,
) -> Box<dyn Iterator<Item = Result<TableBatch>>> {
    let (rows, labels) = match block {
        Ok(block) => block,
        Err(error) => return Box::new(std::iter::once(Err(error))),
    };
    let (schema, step) = (Arc::clone(schema), TableBatch::rows_for(rows.width()));
    Box::new((0..rows.height()).step_by(step).map(move |first| {
        let some = first..rows.height().min(first + step);
        let mut columns = vec![vec![0.0; some.len()]; rows.width()];
        for row in some.clone() {
            rows.row(row).actives().for_each(|(col, value)| columns[col][row - first] = value);
        }
        let columns = labels.iter().map(|labels| labels[some.clone()].to_vec()).chain(columns);
        let arrays = columns.map(|values| Arc::new(Float64Array::from(values)) as ArrayRef);
        RecordBatch::try_new(Arc::clone(&schema), arrays.collect())
            .map(TableBatch)
            .map_err(arrow_error)
    }))
}
