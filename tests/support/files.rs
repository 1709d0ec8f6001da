//! Temporary files, and tables as short strings that are easy to compare.

use std::io::Write;
use std::path::{Path, PathBuf};

use firesteel::Result;
use firesteel::prelude::*;
use firesteel::table::arrow_array::cast::AsArray;
use firesteel::table::arrow_array::types::{Float64Type, Int32Type, Int64Type};
use firesteel::table::arrow_array::{Array, RecordBatch};
use firesteel::table::arrow_schema::DataType;

/// A file in a folder of its own, both deleted with this value.
pub struct TempFile {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl TempFile {
    pub fn new(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        Self { path, _folder: folder }
    }
}

impl AsRef<Path> for TempFile {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// One of the real data sets, which are kept beside the repository.
pub fn shared_data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

pub fn gzip(contents: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(contents.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn partitioned(partitions: usize) -> Context {
    Context::builder().threads(2).partitions(partitions).build().unwrap()
}

/// Contexts with several partition counts. The last splits a small file at every byte.
pub fn contexts(file_bytes: usize) -> impl Iterator<Item = Context> {
    [1, 2, 3, 7, file_bytes.clamp(1, 200)].into_iter().map(partitioned)
}

/// A low memory limit has `file` streamed, in the very batches that it would be held in.
pub fn assert_streamed_alike(file: TempFile) {
    let [held, streamed] = [1 << 30, 1 << 16].map(|limit| {
        let ctx = Context::builder().threads(2).partitions(4).memory_limit(limit).build().unwrap();
        ctx.read_table(&file).unwrap()
    });
    let batches = held.collect().unwrap();
    assert!(batches.len() > 4 && batches == streamed.collect().unwrap());
    assert_eq!(held.describe().unwrap(), streamed.describe().unwrap());

    std::fs::write(&file, "").unwrap();
    assert!(held.count().is_ok() && streamed.count().is_err());
}

/// The column names and then the rows, as in `a b | 1 'x' | 2.0 _`, where `_` is missing.
pub fn render(table: &Table) -> Result<String> {
    Ok([vec![table.column_names().join(" ")], rows_of(table)?].concat().join(" | "))
}

pub fn rows_of(table: &Table) -> Result<Vec<String>> {
    let row = |batch: &RecordBatch, row| {
        Vec::from_iter(batch.columns().iter().map(|column| cell(column, row))).join(" ")
    };
    let batches = table.collect()?;
    Ok(batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|i| row(batch, i))).collect())
}

fn cell(column: &dyn Array, row: usize) -> String {
    match column.data_type() {
        _ if column.is_null(row) => "_".into(),
        DataType::Int64 => column.as_primitive::<Int64Type>().value(row).to_string(),
        DataType::Float64 => format!("{:?}", column.as_primitive::<Float64Type>().value(row)),
        DataType::Boolean => column.as_boolean().value(row).to_string(),
        DataType::Utf8 => format!("'{}'", column.as_string::<i32>().value(row)),
        _ => {
            let dictionary = column.as_dictionary::<Int32Type>();
            cell(dictionary.values(), dictionary.key(row).unwrap())
        }
    }
}
