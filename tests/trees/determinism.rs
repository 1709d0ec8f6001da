//! One seed gives one model.

use firesteel::ml::Impurity;
use firesteel::prelude::*;
use ndarray::{Array2, ShapeBuilder};
use rand::RngExt;
use sprs::CsMat;

use crate::support::*;

/// Noisy rows with zeros, missing values, and few values in the last column.
fn rows(count: usize) -> (Array2<f64>, Vec<f64>) {
    let mut x = normal_matrix(count, 6, 1);
    let y = x.outer_iter().map(|row| (row[0] * row[1] + row[2]).round().clamp(-1.0, 1.0)).collect();
    x.column_mut(1).mapv_inplace(|value| if value > 1.5 { f64::NAN } else { value });
    x.column_mut(3).mapv_inplace(|value| value.max(0.0));
    x.column_mut(5).mapv_inplace(|value| (3.0 * value).round());
    (x, y)
}

#[test]
fn f1_threads_and_partitions_change_nothing() {
    // The larger set is sampled for its bins, and its trees are shared out among threads.
    for (count, trees) in [(300, 20), (30_000, 2)] {
        let (x, y) = rows(count);
        let files = |threads, partitions| {
            let ctx = Context::builder().threads(threads).partitions(partitions).build().unwrap();
            let data = TrainingSet::from_matrix(&ctx, &x, &y).unwrap().categorical([5]);
            let weighted = data.clone().weights((0..count).map(|row| 0.1 + (row % 5) as f64));
            let classifier = RandomForestClassifier::new().trees(trees).seed(1);
            let regressor = RandomForestRegressor::new().trees(trees).seed(1);
            let by_entropy = classifier.clone().impurity(Impurity::Entropy);
            [
                classifier.fit(&data),
                by_entropy.fit(&weighted),
                regressor.fit(&data),
                regressor.fit(&weighted),
            ]
            .map(|model| saved(&model.unwrap()))
        };
        let expected = files(1, 1);
        for (threads, partitions) in [(2, 4), (8, 7), (1, 100)] {
            assert!(
                files(threads, partitions) == expected,
                "{threads} threads, {partitions} partitions"
            );
        }
    }
}

#[test]
fn another_seed_gives_another_forest() {
    let (x, y) = rows(300);
    let file = |seed| {
        saved(&RandomForestClassifier::new().trees(3).seed(seed).fit(matrix(&x, &y)).unwrap())
    };
    assert!(file(1) != file(2));
}

#[test]
fn every_source_of_the_same_rows_gives_the_same_forest() {
    let (ctx, (x, y)) = (context(), rows(500));
    let forest = RandomForestRegressor::new().trees(5);
    let expected = on_layouts(&x, &y, |data| forest.fit(data));

    let mut by_column = Array2::zeros(x.dim().f());
    by_column.assign(&x);
    let mut triplets = sprs::TriMat::new(x.dim());
    x.indexed_iter()
        .filter(|entry| *entry.1 != 0.0)
        .for_each(|((i, j), &value)| triplets.add_triplet(i, j, value));
    let (csr, csc): (CsMat<f64>, CsMat<f64>) = (triplets.to_csr(), triplets.to_csc());
    let sets = [
        TrainingSet::from_matrix(&ctx, x.clone(), &y),
        TrainingSet::from_matrix(&ctx, by_column, &y),
        TrainingSet::from_matrix(&ctx, &csr, &y),
        TrainingSet::from_matrix(&ctx, &csc, &y),
    ];
    for data in sets {
        assert!(saved(&forest.fit(data.unwrap()).unwrap()) == saved(&expected));
    }

    let names = ["x0", "x1", "x2", "x3", "x4", "x5", "y"];
    let values = |index| if index < 6 { x.column(index).to_vec() } else { y.clone() };
    let columns: [_; 7] = std::array::from_fn(|index| (names[index], numbers(values(index))));
    let from_table = forest.fit((&table(&ctx, columns), "y")).unwrap();
    assert_eq!(text(&from_table), text(&expected));
    assert_eq!(predict(&from_table, &x), predict(&expected, &x));
}

#[test]
fn wide_sparse_data_gives_the_same_forest_stored_either_way() {
    let mut rng = rng(3);
    let density = |column| if column % 100 == 0 { 0.5 } else { 0.02 };
    let x =
        Array2::from_shape_fn((400, 900), |(_, column)| match rng.random_bool(density(column)) {
            true if rng.random_bool(0.05) => f64::NAN,
            true => normal(&mut rng),
            false => 0.0,
        });
    let y: Vec<_> = x
        .outer_iter()
        .map(|row| row.iter().take(150).filter(|v| **v > 0.0).count().min(3) as f64)
        .collect();
    on_layouts(&x, &y, |data| RandomForestRegressor::new().trees(2).fit(data));
    let forest = RandomForestClassifier::new().trees(3).bootstrap(false);
    assert!(predict(&on_layouts(&x, &y, |data| forest.fit(data)), &x) == y);
}

#[test]
fn a_holdout_is_the_same_rows_as_a_random_split() {
    let (ctx, (x, y)) = (context(), rows(300));
    let points = ctx.parallelize(
        x.outer_iter().zip(&y).map(|(row, &label)| LabeledPoint::new(label, row.to_vec())),
    );
    let (rest, held) = matrix(&x, &y).holdout(0.25, 7).unwrap();
    let file = |data: TrainingSet| saved(&DecisionTreeRegressor::new().fit(data).unwrap());
    let parts = points.random_split(&[0.75, 0.25], 7);
    assert!(file(rest) == file((&parts[0]).into()) && file(held) == file((&parts[1]).into()));
}
