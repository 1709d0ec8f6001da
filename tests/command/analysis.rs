//! `svd`, `pca` and `describe`. The expected values are from NumPy 2.4, pandas 3.1 and
//! scikit-learn 1.9, on the penguins' numbers after `fillna(mean)` where a matrix is needed.

use firesteel::prelude::*;
use serde_json::{Value, json};

use super::{Folder, assert_has};

#[track_caller]
fn assert_close(found: &Value, expected: &[f64]) {
    let found: Vec<f64> = serde_json::from_value(found.clone()).unwrap();
    approx::assert_relative_eq!(found[..], expected, max_relative = 1e-9, epsilon = 1e-12);
}

/// The lines of a CSV file, with the numbers after the first `skipped` fields.
fn numbers(folder: &Folder, name: &str, skipped: usize) -> Vec<Value> {
    let text = String::from_utf8(folder.read(name)).unwrap();
    let line =
        |line: &str| line.split(',').skip(skipped).map(|x| x.parse::<f64>().unwrap()).collect();
    text.lines().skip(1).map(line).collect()
}

#[test]
fn pca_agrees_with_scikit_learn() {
    let folder = Folder::new();
    let report = folder.json("pca penguins.csv -k 2");
    assert_eq!((&report["rows"], &report["features"][4]), (&json!(344), &json!("year")));
    assert_close(&report["singular_values"], &[14810.900522570975, 132.6336918551384]);
    assert_close(&report["explained_variance"], &[639541.6160043533, 51.28774406741635]);
    assert_close(&report["explained_variance_ratio"], &[0.9998902697701293, 8.018573767234125e-5]);

    let run =
        folder.ok("pca penguins.csv -k 2 --scale --keep year,species -o s.csv --components c.csv");
    assert_has(&run.out, &["344 × 4", "0.688439", "flipper_length_mm +0.58"]);
    assert_has(&run.err, &["\"island\", \"sex\"", "filled 8 missing values"]);
    assert!(folder.read("s.csv").starts_with(b"year,species,pc1,pc2\n2007,Adelie,"));
    let scores = numbers(&folder, "s.csv", 2);
    assert_close(&scores[0], &[-1.846138019908203, 0.04777190642866458]);
    assert_close(&scores[3], &[0.0, 0.0]);
    assert_close(&scores[343], &[-0.20228974868840766, 1.2705682987763538]);
    assert_close(&numbers(&folder, "c.csv", 1)[1], &[-0.4003346806552406, 0.7977665718016558]);
}

#[test]
fn svd_agrees_with_numpy_and_its_factors_give_the_matrix_back() {
    let folder = Folder::new();
    let report =
        folder.json("svd penguins.csv --left-vectors u.mtx --components v.mtx -o s.mtx.gz");
    let values = [
        87489.28080595382,
        6319.860916190727,
        132.02037391333417,
        73.9367791668617,
        28.23909519792414,
    ];
    assert_close(&report["singular_values"], &values);

    let ctx = Context::new().unwrap();
    let [u, v, scores] = ["u.mtx", "v.mtx", "s.mtx.gz"].map(|name| {
        ctx.read_matrix_market(folder.0.path().join(name)).unwrap().to_matrix().unwrap()
    });
    let data = DataMatrix::read(&ctx, folder.0.path().join("penguins.csv")).unwrap();
    approx::assert_abs_diff_eq!(
        &scores * v.transpose(),
        data.matrix().to_matrix().unwrap(),
        epsilon = 1e-9
    );
    approx::assert_abs_diff_eq!(u * Matrix::diag(&values.into()).unwrap(), scores, epsilon = 1e-6);
    assert_close(&folder.json("svd s.mtx.gz -k 2")["singular_values"], &values[..2]);
}

#[test]
fn a_libsvm_file_is_decomposed_without_its_labels() {
    let folder = Folder::new().with("a.svm", "7 1:3\n8 3:-4\n9\n");
    assert_close(&folder.json("svd a.svm -k 2")["singular_values"], &[4.0, 3.0]);
    assert_has(&folder.ok("svd a.svm -k 3").err, &["rank 2"]);
    folder.fails("pca a.svm --ignore 1", 1, &["a.svm", "no named columns"]);
}

#[test]
fn bad_requests_are_refused() {
    let folder = Folder::new();
    folder.fails("pca penguins.csv -k 6", 2, &["344 × 5", "but is 6"]);
    folder.fails("pca penguins.csv --features sex,year", 1, &["penguins.csv", "\"sex\""]);
    folder.fails("pca penguins.csv --keep yaer -o s.csv", 1, &["penguins.csv", "\"year\""]);
    folder.fails("pca penguins.csv --keep sex", 2, &["--scores"]);
    folder.fails("pca penguins.csv --keep sex -o s.mtx", 2, &["s.mtx", "\"sex\""]);
    folder.fails("svd penguins.csv -o s.parquet", 2, &["only CSV and Matrix Market"]);
    folder.fails("svd penguins.csv -o s.csv --components ./s.csv", 2, &["two outputs"]);
    folder.fails("svd penguins.csv -o penguins.csv", 2, &["also an input"]);
}

#[test]
fn describe_agrees_with_pandas() {
    let report = Folder::new().json("describe penguins.csv");
    let length = &report["columns"][2];
    let quartiles = json!([length["lower_quartile"], length["median"], length["upper_quartile"]]);
    assert_close(&quartiles, &[39.225, 44.45, 48.5]);
    let with_mass = report["correlations"]["body_mass_g"].as_object().unwrap().values().cloned();
    let expected =
        [0.5951098244376273, -0.47191562118606745, 0.8712017673060111, 1.0, 0.04220939154333218];
    assert_close(&with_mass.collect(), &expected);
}

#[test]
fn describe_takes_matrices_of_any_width() {
    let banner = "%%MatrixMarket matrix coordinate real general";
    let folder = Folder::new()
        .with("narrow.mtx", &format!("{banner}\n3 12 3\n1 1 2\n1 12 -1\n2 5 1\n"))
        .with("wide.mtx", &format!("{banner}\n3 2000000000 1\n1 1 2\n"));
    assert_has(
        &folder.ok("describe narrow.mtx").out,
        &["3 rows of 12", "median", "-1.000  1 and 12"],
    );
    assert_eq!(folder.json("describe wide.mtx")["nonzeros"], 1);
}
