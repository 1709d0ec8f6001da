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
use proptest::prelude::*;
use support::files::{TempFile, partitioned, render, rows_of};
use support::{assert_error, seeded};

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

column  kind     count  missing  mean      std  min    25%  median    75%  max  distinct  most frequent
mass    number       2        1  5.75  6.01041  1.5  3.625    5.75  7.875   10
name    text         2        1                                                        2  x
ok      boolean      3        0                                                        2  true";
    assert_eq!(partitioned(2).read_csv(file).unwrap().describe().unwrap().to_string(), expected);
}

fn table_of(columns: &[Vec<f64>], partitions: usize) -> Table {
    let array = |values: &Vec<f64>| Arc::new(Float64Array::from(values.clone())) as ArrayRef;
    let columns = columns.iter().enumerate().map(|(i, values)| (i.to_string(), array(values)));
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    Table::from_batches(&partitioned(partitions), vec![batch]).unwrap()
}

#[test]
fn quartiles_of_a_long_column_are_exact() {
    let scattered = || (0..100_002_u64).map(|i| (i * 7919 % 100_003) as f64);
    let columns = [
        Vec::from_iter(scattered().map(f64::sqrt)),
        Vec::from_iter(scattered().map(|x| (x / 30.0).floor())),
        Vec::from_iter(scattered().map(|x| if x % 3.0 == 0.0 { f64::NAN } else { x.max(4e4) })),
    ];
    for partitions in [1, 9] {
        let description = table_of(&columns, partitions).describe().unwrap();
        for (summary, mut sorted) in description.columns.iter().zip(columns.clone()) {
            sorted.retain(|x| !x.is_nan());
            sorted.sort_by(f64::total_cmp);
            let expected = [0.25, 0.5, 0.75].map(|p| {
                let at = p * (sorted.len() - 1) as f64;
                let (a, b) = (sorted[at as usize], sorted[at as usize + 1]);
                Some(a + at.fract() * (b - a))
            });
            assert_eq!([summary.lower_quartile, summary.median, summary.upper_quartile], expected);
        }
    }
}

#[test]
fn a_table_without_numbers_or_rows_has_no_correlations() {
    let read = |text| partitioned(2).read_csv(TempFile::new("a.csv", text)).unwrap();
    assert!(read("name\nx\ny\n").correlations().unwrap().columns.is_empty());
    assert!(read("a,b\n").correlations().unwrap().matrix.iter().all(|r| r.is_nan()));
}

/// Pearson's r of whole numbers, over the rows that have both, from exact sums.
fn exact_correlation(a: &[f64], b: &[f64]) -> f64 {
    let both = a.iter().zip(b).filter(|(a, b)| a.is_finite() && b.is_finite());
    let both = Vec::from_iter(both.map(|(&a, &b)| [a as i128, b as i128]));
    let sum = |at: usize| both.iter().map(|row| row[at]).sum::<i128>();
    let spread = |i: usize, j: usize| {
        let products: i128 = both.iter().map(|row| row[i] * row[j]).sum();
        (both.len() as i128 * products - sum(i) * sum(j)) as f64
    };
    spread(0, 1) / (spread(0, 0) * spread(1, 1)).sqrt()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn correlations_are_pairwise_and_keep_their_digits(
        rows in prop::collection::vec(prop::array::uniform4(prop_oneof![
            9 => (0..4).prop_map(f64::from), 4 => Just(f64::NAN), 1 => Just(-1e9),
        ]), 1..20),
        partitions in 1..5_usize,
    ) {
        let columns = [0, 1, 2, 3].map(|j| Vec::from_iter(rows.iter().map(|row| 1e9 + row[j])));
        let found = table_of(&columns, partitions).correlations().unwrap();
        for ((i, j), r) in found.matrix.indexed_iter() {
            let exact = exact_correlation(&columns[i], &columns[j]);
            prop_assert!((r - exact).abs() < 1e-11 || r.is_nan() && exact.is_nan(), "{r} {exact}");
        }
    }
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
