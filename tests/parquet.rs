//! The Parquet reader.

#![cfg(feature = "parquet")]

mod support;

use std::sync::Arc;

use firesteel::prelude::*;
use firesteel::table::ColumnKind;
use firesteel::table::arrow_array::types::Int32Type;
use firesteel::table::arrow_array::*;
use firesteel::table::arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use support::assert_error;
use support::files::{TempFile, assert_streamed_alike, partitioned, render};

/// Five rows in three row groups.
fn sample() -> Vec<u8> {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>(vec![Some([Some(1)]); 5]);
    let names = [Some("x"), Some("y"), None, Some("x"), Some("z")];
    let columns: [(_, ArrayRef); 5] = [
        ("list", Arc::new(lists)),
        ("__index_level_0__", Arc::new(Int64Array::from_iter_values(0..5))),
        ("id", Arc::new(Int64Array::from_iter_values(1..6))),
        ("name", Arc::new(StringViewArray::from_iter(names))),
        ("mass", Arc::new(Float64Array::from(vec![Some(0.5), None, Some(3.0), None, None]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(2)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn rows_are_the_same_for_any_partition_count() {
    let file = TempFile::new("no-extension", sample());
    for (partitions, streaming) in [1, 2, 3, 7].into_iter().flat_map(|n| [(n, false), (n, true)]) {
        let options = ReadOptions::new().ignore(["list"]).streaming(streaming);
        let table = partitioned(partitions).read_table_with(&file, &options).unwrap();
        let rows = "id name mass | 1 'x' 0.5 | 2 'y' _ | 3 _ 3.0 | 4 'x' _ | 5 'z' _";
        assert_eq!(render(&table).unwrap(), rows);
    }
}

#[test]
fn streamed_strings_are_dictionaries() {
    let (ctx, file) = (Context::new().unwrap(), TempFile::new("a.parquet", sample()));
    let table = ctx.read_table_with(&file, &ReadOptions::new().streaming(true)).unwrap();
    assert_eq!(table.count().unwrap(), ctx.read_parquet(&file).unwrap().count().unwrap());
    assert!(matches!(table.schema().field(2).data_type(), DataType::Dictionary(..)));
    assert_eq!(ctx.read_column_names(&file, &ReadOptions::new()).unwrap(), table.column_names());
    assert_eq!(table.describe().unwrap().columns[0].kind, None);
}

#[test]
fn numbers_can_be_read_as_text_but_not_the_reverse() {
    let file = TempFile::new("a.parquet", sample());
    let read = |options| partitioned(2).read_table_with(&file, &options);
    let texts = read(ReadOptions::new().columns(["mass"]).text(["mass"])).unwrap();
    assert_eq!(render(&texts).unwrap(), "mass | '0.5' | _ | '3' | _ | _");
    assert_error(
        read(ReadOptions::new().kinds([("name", ColumnKind::Number)])),
        "a.parquet: column \"name\" is expected to be of kind number, but is stored as text",
    );
}

#[test]
fn a_damaged_file_is_a_clear_error() {
    let whole = sample();
    let mut overwritten = whole.clone();
    overwritten[4..200].fill(0xff);
    for bytes in [&[][..], &whole[..whole.len() / 2], &whole[whole.len() / 2..], &overwritten] {
        let table = partitioned(2).read_parquet(TempFile::new("a.parquet", bytes));
        assert_error(table.and_then(|table| table.count()), "a.parquet: cannot be read as Parquet");
    }
}

#[test]
fn the_memory_limit_moves_no_boundary() {
    let column = |i| (format!("x{i}"), Arc::new(Int64Array::from_iter_values(0..9000)) as ArrayRef);
    let batch = RecordBatch::try_from_iter((0..100).map(column)).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(4000)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    assert_streamed_alike(TempFile::new("a.parquet", writer.into_inner().unwrap()));
}
