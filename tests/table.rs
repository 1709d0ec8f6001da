//! Tables, and writing files atomically.

mod support;

use std::fs;
use std::sync::Arc;

use firesteel::Error;
use firesteel::io::write_atomically;
use firesteel::prelude::*;
use firesteel::table::arrow_array::cast::AsArray;
use firesteel::table::arrow_array::types::Int64Type;
use firesteel::table::arrow_array::*;
use support::assert_error;
use support::files::{TempFile, partitioned, render, rows_of};

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

#[test]
fn batches_are_divided_without_a_copy() {
    let whole = batch([("a", integers(0..1000))]);
    let table = Table::from_batches(&partitioned(7), vec![whole.clone(), whole.clone()]).unwrap();
    assert_eq!((table.num_partitions(), table.count().unwrap()), (7, 2000));
    let address = |b: &RecordBatch| b.column(0).as_primitive::<Int64Type>().values().as_ptr();
    assert_eq!(address(&table.cache().collect().unwrap()[0]), address(&whole));
}

#[test]
fn batches_must_agree_in_all_but_their_nulls() {
    let table = |batches| Table::from_batches(&partitioned(2), batches);
    let plain = batch([("a", integers([1]))]);
    let with_null = batch([("a", Arc::new(Int64Array::new_null(1)))]);
    assert_eq!(render(&table(vec![plain.clone(), with_null]).unwrap()).unwrap(), "a | 1 | _");
    assert_error(
        table(vec![plain, batch([("b", integers([1]))])]),
        "column 0 is \"b\" (Int64) in batch 1, but \"a\" (Int64) in batch 0",
    );
    assert_error(table(vec![batch([("a", integers([1])), ("a", integers([2]))])]), "is repeated");
    assert_error(table(vec![]), "at least one batch");
}

#[test]
fn columns_are_found_by_exact_name_or_an_only_near_one() {
    let columns = [("mass", integers([1])), ("X", integers([2])), ("x", integers([3]))];
    let table = Table::from_batches(&partitioned(1), vec![batch(columns)]).unwrap();
    assert_eq!(render(&table.select(["x", " Mass"]).unwrap()).unwrap(), "x mass | 3 1");
    assert_error(table.select(["mas"]), "there is no column \"mas\"; did you mean \"mass\"?");
    assert_error(table.select([" x"]), "there is no column \" x\"");
    assert_error(table.select(["year"]), "the columns are \"mass\", \"X\", \"x\"");
}

#[test]
fn rows_are_split_as_the_elements_of_an_rdd_are() {
    let weights = [0.5, 0.3, 0.2];
    let expected = partitioned(1).range(0..500).map(|i| i.to_string()).random_split(&weights, 7);
    let batches = [0..3, 3..3, 3..500].map(|range| batch([("a", integers(range))]));
    for partitions in [1, 3, 600] {
        let table = Table::from_batches(&partitioned(partitions), batches.to_vec()).unwrap();
        for (part, expected) in table.random_split(&weights, 7).iter().zip(&expected) {
            assert_eq!(rows_of(part).unwrap(), expected.collect().unwrap());
        }
        assert_error(table.random_split(&[-1.0], 7)[0].count(), "weights must be");
    }
}

#[test]
fn a_large_offset_costs_no_accuracy() {
    let values = Float64Array::from_iter_values((0..3000).map(|i| 1e9 + f64::from(i % 3)));
    let batches = vec![batch([("a", Arc::new(values))])];
    for partitions in [1, 7, 1000] {
        let table = Table::from_batches(&partitioned(partitions), batches.clone()).unwrap();
        let summary = &table.describe().unwrap().columns[0];
        assert_eq!(summary.mean, Some(1e9 + 1.0));
        approx::assert_relative_eq!(
            summary.std.unwrap(),
            (2000.0_f64 / 2999.0).sqrt(),
            max_relative = 1e-13
        );
    }
}

#[test]
fn a_description_is_an_aligned_table() {
    let file = TempFile::new("a.csv", "mass,name,ok\n1.5,y,true\nNA,x,true\n10,,false\n");
    let expected = "\
3 rows, 3 columns

column  kind     count  missing  min  max  mean      std  distinct  most frequent
mass    number       2        1  1.5   10  5.75  6.01041
name    text         2        1                                  2  x
ok      boolean      3        0                                  2  true";
    assert_eq!(partitioned(2).read_csv(file).unwrap().describe().unwrap().to_string(), expected);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let file = TempFile::new("model", "old");
    let outcome = write_atomically(&file, |out| {
        out.write_all(&[0; 1 << 20]).unwrap();
        Err::<(), _>(Error::Cancelled)
    });
    assert_error(outcome, "cancelled");
    assert_eq!(fs::read_to_string(&file).unwrap(), "old");
    assert_eq!(fs::read_dir(file.as_ref().parent().unwrap()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_write_follows_links_and_gives_ordinary_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let write = |path: &std::path::Path| {
        write_atomically(path, |out| out.write_all(b"new").or(Err(Error::Cancelled))).unwrap();
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    };
    let old = TempFile::new("old", "old");
    let ordinary = fs::metadata(&old).unwrap().permissions().mode() & 0o777;
    assert_eq!(write(&old.as_ref().with_file_name("new")), ordinary);

    let link = old.as_ref().with_file_name("link");
    symlink("old", &link).unwrap();
    fs::set_permissions(&old, fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(write(&link), 0o640);
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&old).unwrap(), "new");
}
