//! Tables and files as matrices.

use std::fs;

use firesteel::prelude::*;
use ndarray::array;

use crate::support::assert_error;
use crate::support::files::{TempFile, partitioned};

fn read(name: &str, text: &str) -> firesteel::Result<DataMatrix> {
    DataMatrix::read(&partitioned(2), TempFile::new(name, text))
}

#[test]
fn a_table_keeps_every_row_and_its_columns_of_numbers() {
    let data = read("a.csv", "id,x,none,ok\na,1,,true\nb,NA,,false\nc,4,,true\n").unwrap();
    assert_eq!(data.matrix().to_array().unwrap(), array![[1.0, 1.0], [2.5, 0.0], [4.0, 1.0]]);
    assert_eq!([0, 1].map(|col| data.column_name(col)), ["x", "ok"]);
    let notices = [
        "left out 1 column without numbers: \"id\"",
        "left out 1 column without any value: \"none\"",
        "filled 1 missing value with the column's mean, in \"x\"",
    ];
    assert_eq!(data.notices(), notices);
}

#[test]
fn zeros_that_are_not_stored_count_towards_a_mean() {
    let market = "%%MatrixMarket matrix coordinate real general\n4 9 2\n1 9 6\n3 9 nan\n";
    for (name, text) in [("a.svm", "0 9:6\n1\n0 9:nan\n1\n"), ("a.mtx", market)] {
        let data = read(name, text).unwrap();
        assert_eq!(data.matrix().to_array().unwrap().column(8), array![6.0, 0.0, 2.0, 0.0]);
        assert_eq!(data.column_name(8), "9");
    }
}

#[test]
fn a_filled_constant_stays_constant_when_scaled() {
    let data = read("a.csv", "a,b\n0.1,1\n0.1,3\n,5\n0.1,3\n0.1,3\n").unwrap().scaled().unwrap();
    let variances = data.matrix().column_stats().unwrap().variance;
    assert!(variances[0] == 0.0 && (variances[1] - 1.0).abs() < 1e-15);
}

#[test]
fn unusable_data_names_the_file_and_the_column() {
    assert_error(read("a.csv", "x,y\n1,2\n3,inf\n"), "a.csv: column \"y\" is infinite in row 2");
    assert_error(read("a.csv", "name\nx\ny\n"), "a.csv: there is no column of numbers");
    assert_error(read("a.csv", "x,y\n"), "a.csv: there are no rows");
    assert_error(read("a.csv", "x,y\n1,2\n").unwrap().pca(1), "a.csv: a PCA needs at least 2 rows");
}

#[test]
fn scores_keep_their_ids_and_their_bits_under_any_memory_limit() {
    let row = |i: u64| {
        format!(
            "{i:07},{},{}.25,{}\n",
            i % 97,
            i * 31 % 1009,
            if i.is_multiple_of(9) { "NA" } else { "-3" }
        )
    };
    let file =
        TempFile::new("a.csv", format!("id,a,b,c\n{}", String::from_iter((0..150_000).map(row))));
    let [held, streamed] = [(2, 1 << 30), (1, 1 << 18)].map(|(threads, limit)| {
        let ctx =
            Context::builder().threads(threads).partitions(3).memory_limit(limit).build().unwrap();
        let data = DataMatrix::read_with(&ctx, &file, &ReadOptions::new(), &["id".into()]).unwrap();
        let out = TempFile::new("out.csv", "");
        data.save_rows(data.matrix(), "x", &out).unwrap();
        let filled = (0..150_000).map(|i| row(i).replace("NA", "-3"));
        assert!(
            fs::read_to_string(&out).unwrap()
                == format!("id,x1,x2,x3\n{}", String::from_iter(filled))
        );
        data.save_rows(&data.pca(2).unwrap().transform(data.matrix()).unwrap(), "pc", &out)
            .unwrap();
        fs::read(out).unwrap()
    });
    assert!(held == streamed);
}

#[test]
fn saved_text_is_never_a_formula() {
    let (file, out) =
        (TempFile::new("a.csv", "id,=x\n\"=1,2\",1\n-5,2\n"), TempFile::new("out.csv", ""));
    let data =
        DataMatrix::read_with(&partitioned(2), file, &ReadOptions::new(), &["id".into()]).unwrap();
    data.save_rows(data.matrix(), "x", &out).unwrap();
    assert_eq!(fs::read_to_string(&out).unwrap(), "id,x1\n\"'=1,2\",1\n-5,2\n");
    data.save_columns(&array![[0.5]], "pc", &out).unwrap();
    assert_eq!(fs::read_to_string(&out).unwrap(), "column,pc1\n'=x,0.5\n");
    assert_error(
        data.save_columns(&array![[0.5], [1.0]], "pc", &out),
        "values to save have 2 rows",
    );
}

#[test]
fn a_forest_trains_on_a_row_matrix_as_on_its_array() {
    let (ctx, x) = (partitioned(3), Matrix::randn(500, 4, 1).unwrap().to_array().unwrap());
    let y = Vec::from_iter(x.outer_iter().map(|row| f64::from(row[0] + row[1] > 0.0)));
    let rows = RowMatrix::from_array(&ctx, x.clone());
    let [distributed, local] =
        [TrainingSet::from_row_matrix(&rows, &y), TrainingSet::from_matrix(&ctx, &x, &y)].map(
            |data| {
                let model = RandomForestClassifier::new().trees(20).fit(data.unwrap()).unwrap();
                (model.num_nodes(), model.out_of_bag_score().unwrap())
            },
        );
    assert!(distributed == local && distributed.1 > 0.9);
    assert_error(
        TrainingSet::from_row_matrix(&rows, &y[1..]),
        "500 rows, but there are 499 labels",
    );
}
