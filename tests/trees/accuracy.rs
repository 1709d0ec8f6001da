//! Default models on real tables, against those of scikit-learn 1.9 and LightGBM 4.7 on one split:
//! every fifth row is held out. The allowance is half a point of accuracy, or 2% of RMSE.

use std::io::Read;
use std::ops::Deref;

use firesteel::ml::TreeEnsemble;
use firesteel::prelude::*;

use crate::support::*;

const FLIGHTS: &str =
    "month day sched_dep_time sched_arr_time dep_delay carrier origin dest distance";

fn score<M: Deref<Target = TreeEnsemble>>(
    name: &str,
    label: &str,
    fit: impl Fn(TrainingSet) -> firesteel::Result<M>,
) -> f64 {
    let (file, mut csv) = (std::fs::File::open(shared_data(name)).unwrap(), String::new());
    match name.ends_with(".gz") {
        true => flate2::read::GzDecoder::new(file).read_to_string(&mut csv).unwrap(),
        false => (&file).read_to_string(&mut csv).unwrap(),
    };
    let (ctx, folder) = (context(), tempfile::tempdir().unwrap());
    let part = |is_test: bool| {
        let lines = csv
            .lines()
            .enumerate()
            .filter(|&(number, _)| number == 0 || (number % 5 == 0) == is_test);
        let path = folder.path().join(format!("{is_test}.csv"));
        std::fs::write(&path, Vec::from_iter(lines.map(|(_, line)| line)).join("\n")).unwrap();
        path
    };
    let model = fit(TrainingSet::from_table(&ctx.read_csv(part(false)).unwrap(), label)).unwrap();
    model
        .evaluate(model.read_labelled(&ctx, part(true), &Default::default()).unwrap())
        .unwrap()
        .metrics
        .score()
}

#[test]
#[ignore = "needs ../shared/data"]
fn classifiers_keep_up_with_scikit_learn() {
    for (name, label, theirs) in [("adult.csv", "Salary", 0.856), ("letter.csv", "Letter", 0.961)] {
        let ours = score(name, label, |data| RandomForestClassifier::new().fit(data));
        assert!(ours >= theirs - 0.005, "{name}: {ours}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn regressors_keep_up_with_scikit_learn() {
    let forest = RandomForestRegressor::new();
    let housing = score("california_housing.csv", "median_house_value", |data| forest.fit(data));
    assert!(housing <= 1.02 * 50_169.0, "{housing}");
    let flights =
        score("flights.csv.gz", "arr_delay", |data| forest.fit(data.features(FLIGHTS.split(' '))));
    assert!(flights <= 1.02 * 16.43, "{flights}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn boosting_keeps_up_with_lightgbm() {
    for (name, label, theirs) in [("adult.csv", "Salary", 0.875), ("letter.csv", "Letter", 0.965)] {
        let ours = score(name, label, |data| GradientBoostingClassifier::new().fit(data));
        assert!(ours >= theirs - 0.005, "{name}: {ours}");
    }
    let booster = GradientBoostingRegressor::new();
    let housing = score("california_housing.csv", "median_house_value", |data| booster.fit(data));
    assert!(housing <= 1.02 * 48_505.0, "{housing}");
    let flights =
        score("flights.csv.gz", "arr_delay", |data| booster.fit(data.features(FLIGHTS.split(' '))));
    assert!(flights <= 1.02 * 16.33, "{flights}");
}
