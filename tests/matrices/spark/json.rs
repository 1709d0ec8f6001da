//! Matrices as the reference file writes them.

use firesteel::Result;
use firesteel::linalg::Svd;
use firesteel::prelude::*;
use serde_json::{Value, json};

use crate::plain::{Dense, Values};

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

pub fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

pub fn dense(rows: &Value) -> Dense {
    let rows = Vec::from_iter(rows.as_array().unwrap().iter().map(numbers));
    Dense::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

pub trait Json: Values {
    fn json(&self) -> Value {
        self.values().row_iter().map(|row| Value::from_iter(row.iter().copied())).collect()
    }
}

impl<T: Values> Json for T {}

pub fn show_rows(matrix: &RowMatrix) -> Result<Value> {
    let ((height, width), rows) = (matrix.shape()?, matrix.rows()?.map(|row| row.to_vec()));
    Ok(json!({"num_rows": height, "num_cols": width, "rows": rows.collect()?}))
}

pub fn show_indexed(matrix: &IndexedRowMatrix) -> Result<Value> {
    let (height, width) = matrix.shape()?;
    let rows = matrix.rows()?.map(|row| (row.index, row.vector.to_vec()));
    Ok(json!({"num_rows": height, "num_cols": width, "rows": rows.collect()?}))
}

pub fn show_entries(matrix: &CoordinateMatrix) -> Result<Value> {
    let (height, width) = matrix.shape()?;
    let mut entries = matrix.entries()?.map(|e| (e.row, e.col, e.value)).collect()?;
    entries.sort_by(|a, b| a.partial_cmp(b).unwrap());
    Ok(json!({"num_rows": height, "num_cols": width, "entries": entries}))
}

pub fn show_blocks(matrix: &BlockMatrix) -> Result<Value> {
    let ((height, width), mut blocks) = (matrix.shape()?, matrix.blocks()?.collect()?);
    blocks.sort_by_key(|block| (block.row, block.col));
    let show = |MatrixBlock { row, col, matrix }| {
        json!([row, col, if matrix.is_sparse() { "sparse" } else { "dense" }, matrix.json()])
    };
    Ok(json!({
        "num_rows": height, "num_cols": width,
        "rows_per_block": matrix.rows_per_block(), "cols_per_block": matrix.cols_per_block(),
        "local": matrix.to_matrix()?.json(), "blocks": Value::from_iter(blocks.into_iter().map(show)),
    }))
}

pub fn show_svd(svd: &Svd, u: Value) -> Value {
    json!({"s": svd.singular_values().to_vec(), "V": svd.v().json(), "U": u})
}
