//! Boosting as a textbook has it: floats, no bins, and every split tried by a pass over the rows.

use rand::RngExt;

use super::*;

const ROUNDS: usize = 3;
const RATE: f64 = 0.3;

struct Twin<'a> {
    x: &'a Array2<f64>,
    /// Whether the first column holds categories, of which every grouping is tried.
    has_categories: bool,
    max_leaves: usize,
    max_depth: usize,
    min_leaf: usize,
    l2: f64,
}

type Sides = (Vec<usize>, Vec<usize>);

impl Twin<'_> {
    fn sums(&self, rows: &[usize], pairs: &[(f64, f64)]) -> (f64, f64) {
        rows.iter().fold((0.0, self.l2), |sum, &row| (sum.0 + pairs[row].0, sum.1 + pairs[row].1))
    }

    fn divisions(&self, rows: &[usize], column: usize) -> Vec<Sides> {
        let value = |row: usize| self.x[[row, column]];
        if self.has_categories && column == 0 {
            let group = |set: u32| rows.iter().partition(|&&row| set >> value(row) as u32 & 1 == 1);
            return (1..4).map(group).collect();
        }
        let mut thresholds: Vec<_> = rows.iter().map(|&row| value(row)).collect();
        thresholds.sort_by(f64::total_cmp);
        thresholds.dedup_by_key(|value| value.to_bits());
        let both = |threshold: f64| {
            let missing_left = rows.iter().partition(|&&row| value(row) > threshold);
            [missing_left, rows.iter().partition(|&&row| value(row) <= threshold)]
        };
        thresholds.into_iter().flat_map(both).collect()
    }

    fn best_split(&self, rows: &[usize], pairs: &[(f64, f64)]) -> Option<(f64, Sides)> {
        let purity = |rows: &[usize]| Some(self.sums(rows, pairs)).map_or(0.0, |(g, h)| g * g / h);
        let all = (0..self.x.ncols()).flat_map(|column| self.divisions(rows, column));
        all.filter(|(left, right)| left.len().min(right.len()) >= self.min_leaf)
            .map(|sides| (purity(&sides.0) + purity(&sides.1) - purity(rows), sides))
            .filter(|split| split.0 > 1e-9)
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn add_tree(&self, pairs: &[(f64, f64)], scores: &mut [f64]) {
        let leaf = |rows: Vec<usize>, depth| {
            (self.best_split(&rows, pairs).filter(|_| depth < self.max_depth), rows, depth)
        };
        let mut leaves = vec![leaf((0..scores.len()).collect(), 0)];
        while leaves.len() < self.max_leaves {
            let gain = |split: &Option<(f64, Sides)>| split.as_ref().map_or(0.0, |split| split.0);
            leaves.sort_by(|a, b| gain(&a.0).total_cmp(&gain(&b.0)));
            let Some((Some((_, (left, right))), _, depth)) = leaves.pop_if(|leaf| leaf.0.is_some())
            else {
                break;
            };
            leaves.extend([leaf(left, depth + 1), leaf(right, depth + 1)]);
        }
        for (_, rows, _) in leaves {
            let (gradient, hessian) = self.sums(&rows, pairs);
            rows.iter().for_each(|&row| scores[row] -= RATE * gradient / hessian);
        }
    }

    /// Compares the squared and the logistic loss. Uneven weights keep gains from being equal.
    fn check(&self, y: &[f64], seed: u64) {
        let mut rng = rng(seed);
        let weights: Vec<f64> = y.iter().map(|_| rng.random_range(1.0..5.0)).collect();
        for is_logistic in [false, true] {
            let y = if is_logistic { classes(y, 2) } else { y.to_vec() };
            let mean = y.iter().zip(&weights).map(|(y, w)| y * w).sum::<f64>()
                / weights.iter().sum::<f64>();
            let invert =
                |score: f64| if is_logistic { 1.0 / (1.0 + (-score).exp()) } else { score };
            let mut scores =
                vec![if is_logistic { (mean / (1.0 - mean)).ln() } else { mean }; y.len()];
            for _ in 0..ROUNDS {
                let derive = |row: usize| {
                    let (mean, weight) = (invert(scores[row]), weights[row]);
                    (
                        weight * (mean - y[row]),
                        weight * if is_logistic { mean * (1.0 - mean) } else { 1.0 },
                    )
                };
                self.add_tree(&Vec::from_iter((0..y.len()).map(derive)), &mut scores);
            }

            let data = matrix(self.x, &y).weights(weights.clone());
            let data = data.categorical(self.has_categories.then_some(0));
            macro_rules! fit {
                ($builder:ident) => {{
                    let booster = $builder::new().trees(ROUNDS).learning_rate(RATE).max_bins(1000);
                    let booster = booster.max_leaves(self.max_leaves).max_depth(self.max_depth);
                    booster.min_leaf(self.min_leaf).l2(self.l2).fit(data).unwrap()
                }};
            }
            let model = match is_logistic {
                true => fit!(GradientBoostingClassifier),
                false => fit!(GradientBoostingRegressor),
            };
            let expected: Vec<_> = scores.into_iter().map(invert).collect();
            assert_within(&outputs(&model, self.x), &expected, 1e-9);
        }
    }
}

fn twin(x: &Array2<f64>, seed: u64) -> Twin<'_> {
    let (max_leaves, max_depth) = [(7, 20), (100, 3), (6, 3)][seed as usize % 3];
    let (min_leaf, l2) = [(3, 1.5), (8, 0.0)][seed as usize % 2];
    Twin { x, has_categories: false, max_leaves, max_depth, min_leaf, l2 }
}

#[test]
fn narrow_and_wide_columns_with_missing_values() {
    for seed in 0..6 {
        let (mut x, y) = noisy(300, 0.5, seed);
        x.column_mut(1).mapv_inplace(|v| if v > 1.0 { f64::NAN } else { (8.0 * v).round() });
        x.column_mut(2).mapv_inplace(|v| if v < -1.5 { f64::NAN } else { v });
        x.column_mut(3).mapv_inplace(|v| (20.0 * v).round());
        twin(&x, seed).check(&y, seed);
    }
}

#[test]
fn columns_that_share_bytes_and_categories() {
    for seed in 0..6 {
        let mut rng = rng(seed);
        let x = Array2::from_shape_fn((1200, 9), |(_, column)| {
            let value = f64::from(rng.random_range(0..[3, 2, 2, 2, 3, 4, 5, 9, 2][column]));
            if column == 5 && value == 1.0 { f64::NAN } else { value }
        });
        let signal = |row: ndarray::ArrayView1<f64>| {
            f64::from(row[0] == 1.0) + row[1] * row[6] / 4.0
                - f64::from(row[5].is_nan())
                - row[7] / 9.0
        };
        let y: Vec<_> = x.outer_iter().map(|row| signal(row) + normal(&mut rng)).collect();
        Twin { has_categories: true, min_leaf: 1, ..twin(&x, seed) }.check(&y, seed);
    }
}

#[test]
fn several_bands_and_sparse_columns() {
    for (seed, columns, zero_below) in [(0, 70, 0.0), (1, 300, 2.0), (2, 300, 2.0)] {
        let mut x = normal_matrix(200, columns, seed);
        x.mapv_inplace(|v| if v.abs() < zero_below { 0.0 } else { (4.0 * v).round() });
        let y: Vec<_> =
            x.outer_iter().map(|row| row.iter().step_by(23).sum::<f64>() / 9.0).collect();
        twin(&x, seed).check(&y, seed);
    }
}
