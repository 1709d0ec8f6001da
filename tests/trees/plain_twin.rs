//! Holds every split of the tuned grower to a plain search that tries every possibility.

use firesteel::ml::Impurity;
use firesteel::prelude::*;
use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

use crate::support::*;

#[derive(Debug)]
struct Problem {
    /// Column 0 is categorical.
    x: Array2<f64>,
    y: Vec<f64>,
    weights: Vec<f64>,
    /// `None` for variance.
    impurity: Option<Impurity>,
    min_leaf: usize,
}

impl Problem {
    /// Weight times impurity.
    fn loss(&self, rows: &[usize]) -> f64 {
        let sum = |term: &dyn Fn(f64) -> f64| {
            rows.iter().map(|&r| self.weights[r] * term(self.y[r])).sum::<f64>()
        };
        let weight = sum(&|_| 1.0);
        let shares = || {
            (0..5)
                .map(|class| sum(&|y| f64::from(y == f64::from(class))) / weight)
                .filter(|&p| p > 0.0)
        };
        match self.impurity {
            Some(Impurity::Gini) => weight * shares().map(|p| p * (1.0 - p)).sum::<f64>(),
            Some(_) => -weight * shares().map(|p| p * p.log2()).sum::<f64>(),
            None => {
                let mean = sum(&|y| y) / weight;
                sum(&|y| (y - mean).powi(2))
            }
        }
    }

    /// The least loss that any allowed split of `rows` leaves.
    fn best_loss(&self, rows: &[usize]) -> Option<f64> {
        let mut losses = Vec::new();
        let mut attempt = |goes_left: &dyn Fn(usize) -> bool| {
            let (left, right): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&row| goes_left(row));
            if left.len().min(right.len()) >= self.min_leaf {
                losses.push(self.loss(&left) + self.loss(&right));
            }
        };
        for group in 0..16 {
            attempt(&|row| group >> (self.x[[row, 0]] as u32) & 1 == 1);
        }
        for column in self.x.columns().into_iter().skip(1) {
            let mut values: Vec<_> =
                rows.iter().map(|&row| column[row]).filter(|value| !value.is_nan()).collect();
            values.sort_by(f64::total_cmp);
            values.dedup();
            for threshold in values {
                attempt(&|row| column[row] <= threshold);
                attempt(&|row| column[row] <= threshold || column[row].is_nan());
            }
        }
        losses.into_iter().reduce(f64::min)
    }

    /// Checks the subtree whose text starts `lines`, which `rows` reach, and consumes its lines.
    fn check<'a>(&self, lines: &mut impl Iterator<Item = &'a str>, rows: &[usize]) {
        let (line, best) = (
            lines.next().unwrap().trim_start_matches(|c| " []0123456789".contains(c)),
            self.best_loss(rows),
        );
        let Some(condition) = line.strip_prefix("if x") else {
            return assert!(
                best.is_none() || rows.iter().all(|&row| self.y[row] == self.y[rows[0]]),
                "stopped early"
            );
        };
        let (column, test) = condition.trim_end_matches(" (or missing)").split_once(' ').unwrap();
        let goes_left = |&&row: &&usize| match (self.x[[row, column.parse().unwrap()]], test) {
            (value, _) if value.is_nan() => line.ends_with("(or missing)"),
            (_, "is present" | "is absent") => test == "is present",
            (value, _) if column == "0" => !test.contains(&value.to_string()),
            (value, _) => value <= test["<= ".len()..].parse().unwrap(),
        };
        let (left, right): (Vec<usize>, Vec<usize>) = rows.iter().partition(goes_left);
        assert!(left.len().min(right.len()) >= self.min_leaf);
        let excess = self.loss(&left) + self.loss(&right) - best.unwrap();
        assert!(
            excess <= 1e-9 * self.loss(rows),
            "{line} is worse than the best split by {excess}"
        );
        self.check(lines, &left);
        lines.next();
        self.check(lines, &right);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_split_is_the_best_there_is(
        seed: u64,
        (rows, columns, density) in prop_oneof![(8..300_usize, 2..14_usize, Just(0.9)), (Just(60), Just(800), Just(0.03))],
        impurity in prop::option::weighted(0.6, prop::sample::select(vec![Impurity::Gini, Impurity::Entropy])),
        classes in 2..6_u32,
        weighted: bool,
        min_leaf in 1..4_usize,
    ) {
        let mut rng = rng(seed);
        // With a limit on leaves, the best grouping of categories need not be a run in their order.
        let categories = if min_leaf == 1 { 4 } else { 2 };
        let x = Array2::from_shape_fn((rows, columns), |(_, column)| match column {
            0 => f64::from(rng.random_range(0..categories)),
            _ if !rng.random_bool(density) => 0.0,
            1 if rng.random_bool(0.2) => f64::NAN,
            2 => normal(&mut rng),
            _ => (3.0 * normal(&mut rng)).round(),
        });
        let label = |row| match impurity {
            Some(_) if row < 2 => row as f64,
            Some(_) => f64::from(rng.random_range(0..classes)),
            None => x[[row, 0]] + normal(&mut rng),
        };
        let y: Vec<_> = (0..rows).map(label).collect();
        let weights: Vec<_> = (0..rows).map(|_| if weighted { rng.random_range(0.1..5.0) } else { 1.0 }).collect();

        let data = matrix(&x, &y).categorical([0]);
        let data = if weighted { data.weights(weights.clone()) } else { data };
        let model = match impurity {
            Some(impurity) => DecisionTreeClassifier::new().impurity(impurity).min_leaf(min_leaf).max_bins(300).fit(data),
            None => DecisionTreeRegressor::new().min_leaf(min_leaf).max_bins(300).fit(data),
        };
        let problem = Problem { x, y, weights, impurity, min_leaf };
        problem.check(&mut text(&model.unwrap()).lines(), &Vec::from_iter(0..rows));
    }
}
