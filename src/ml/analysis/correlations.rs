//! Pearson correlations of a table's columns, each pair over the rows that have both.
//!
//! Matrix products give every pair's sums in one pass. They are taken about a guess at each
//! column's centre. The few pairs for which that loses digits get a second, careful pass.

use std::fmt;

use ndarray::{Array2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::engine::{Moments, check_fits};
use crate::linalg::kernel::dense::{gemm, product};
use crate::table::{Table, TableBatch, column, one_line};

/// A variance that is a smaller share of the sum it came from has lost too many digits.
const LEAST_SHARE: f64 = 1e-4;
/// The most columns that are displayed as a matrix. Of more, this many pairs are.
const DISPLAYED: usize = 10;
/// About how many numbers the partial sums may hold together.
const PARTIAL_SUMS: usize = 1 << 22;

/// What [`Table::correlations`] found. It displays as a matrix or, if wide, as its strongest pairs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Correlations {
    /// The names of the rows and columns of `matrix`.
    pub columns: Vec<String>,
    /// NaN where either column is constant over the rows that have both.
    pub matrix: Array2<f64>,
}

impl Table {
    /// The Pearson correlation of each pair of columns of numbers or booleans. As in pandas, a pair
    /// is compared over the rows in which both are present and finite.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// let penguins = Context::new()?.read_csv("examples/data/penguins.csv")?;
    /// let found = penguins.select(["flipper_length_mm", "body_mass_g"])?.correlations()?;
    /// assert!((found.matrix[[0, 1]] - 0.8712).abs() < 1e-4);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn correlations(&self) -> Result<Correlations> {
        let columns = self.numeric_columns();
        let (table, width) = (self.select(&columns)?, columns.len());
        let groups = (PARTIAL_SUMS / (4 * width * width).max(1)).clamp(2, 64);
        let bytes = (groups * 4 * size_of::<f64>()) as u128 * (width as u128).pow(2);
        check_fits(format_args!("the correlations of {width} columns"), bytes)?;

        let first = table.batches().first()?;
        let centres = first.iter().flat_map(|batch| batch.0.columns()).map(|array| {
            let numbers = column::numbers(array)?;
            Ok(Moments::of(numbers.iter().copied().filter(|x| x.is_finite())).origin)
        });
        let centres = centres.collect::<Result<Vec<_>>>()?;
        let Sums { products, partial } = table.batches().fold_in_groups(
            "correlations",
            groups,
            || Sums::new(width),
            |sums, batch| sums.add(batch, &centres),
            |a, b| Sums { products: a.products + b.products, partial: a.partial + b.partial },
        )?;

        let (mut matrix, mut doubtful) = (Array2::zeros((width, width)), Vec::new());
        for (i, j) in (0..width).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let [count, sum, square] =
                [0, 1, 2].map(|power| [(j, i), (i, j)].map(|(a, b)| partial[[a, 3 * b + power]]));
            let spread = [0, 1].map(|at| square[at] - sum[at] * sum[at] / count[at]);
            if count[0] > 1.0 && (0..2).any(|at| spread[at] < LEAST_SHARE * square[at]) {
                doubtful.push([i, j]);
            }
            let shared =
                if i == j { spread[0] } else { products[[i, j]] - sum[0] * sum[1] / count[0] };
            matrix[[i, j]] = correlation(shared, spread);
        }
        for (&pair, found) in doubtful.iter().zip(carefully(&table, &doubtful)?) {
            matrix[pair] = correlation(found.shared, found.sides.map(|side| side.squares));
        }
        let matrix = Array2::from_shape_fn(matrix.dim(), |(i, j)| matrix[[i.max(j), i.min(j)]]);
        Ok(Correlations { columns: columns.into_iter().map(Into::into).collect(), matrix })
    }
}

fn correlation(shared: f64, [a, b]: [f64; 2]) -> f64 {
    let scale = if a == b { a } else { a.sqrt() * b.sqrt() };
    if scale > 0.0 && scale.is_finite() { (shared / scale).clamp(-1.0, 1.0) } else { f64::NAN }
}

/// Sums of the distances x from the centres, which are 0 where a number is missing.
#[derive(Clone, Serialize, Deserialize)]
struct Sums {
    products: Array2<f64>,
    /// Row j has each column's count, Σx and Σx², over the rows in which column j is present.
    partial: Array2<f64>,
}

impl Sums {
    fn new(width: usize) -> Self {
        Self { products: Array2::zeros((width, width)), partial: Array2::zeros((width, 3 * width)) }
    }

    fn add(&mut self, batch: &TableBatch, centres: &[f64]) -> Result<()> {
        let (height, mut gapped) = (batch.height(), Vec::new());
        let mut powers = Vec::with_capacity(3 * centres.len() * height);
        for (index, (array, centre)) in batch.0.columns().iter().zip(centres).enumerate() {
            let (numbers, start) = (column::numbers(array)?, powers.len());
            powers.extend(numbers.iter().map(|x| f64::from(x.is_finite())));
            gapped.extend(powers[start..].contains(&0.0).then_some(index));
            let distances = numbers.iter().map(|x| if x.is_finite() { x - centre } else { 0.0 });
            powers.extend(distances.clone());
            powers.extend(distances.map(|x| x * x));
        }
        let powers = Array2::from_shape_vec((3 * centres.len(), height), powers);
        let powers = powers.expect("each column gave three rows");
        let distances = powers.slice(s![1.min(centres.len())..;3, ..]);
        gemm(1.0, distances, distances.t(), self.products.view_mut());

        let present = powers.slice(s![..;3, ..]).select(Axis(0), &gapped);
        let (over_some, over_all) = (product(present.view(), powers.t()), powers.sum_axis(Axis(1)));
        for (index, mut row) in self.partial.outer_iter_mut().enumerate() {
            row += &gapped.binary_search(&index).map_or(over_all.view(), |at| over_some.row(at));
        }
        Ok(())
    }
}

/// The moments of two columns over the rows that have both, and the sum of their products.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Pair {
    sides: [Moments; 2],
    shared: f64,
}

impl Pair {
    fn of(a: &[f64], b: &[f64]) -> Self {
        let both = a.iter().zip(b).filter(|(a, b)| a.is_finite() && b.is_finite());
        let [x, y] = [0, 1].map(|side| Moments::of(both.clone().map(|(&a, &b)| [a, b][side])));
        let shared = both.map(|(a, b)| (a - x.origin - x.mean) * (b - y.origin - y.mean)).sum();
        Self { sides: [x, y], shared }
    }

    fn merge(self, other: Self) -> Self {
        let (own, more) = (self.sides[0].count as f64, other.sides[0].count as f64);
        if own == 0.0 || more == 0.0 {
            return if own == 0.0 { other } else { self };
        }
        let [x, y] = [0, 1].map(|at| self.sides[at].distance_to(&other.sides[at]));
        Self {
            sides: [0, 1].map(|at| self.sides[at].merge(other.sides[at])),
            shared: self.shared + other.shared + x * y * own * more / (own + more),
        }
    }
}

#[track_caller]
fn carefully(table: &Table, pairs: &[[usize; 2]]) -> Result<Vec<Pair>> {
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let add = |found: &mut Vec<Pair>, batch: &TableBatch| {
        let columns = batch.0.columns().iter().map(|array| column::numbers(array));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for (found, &[i, j]) in found.iter_mut().zip(pairs) {
            *found = found.merge(Pair::of(&columns[i], &columns[j]));
        }
        Ok(())
    };
    table.batches().fold_in_groups(
        "correlations",
        (PARTIAL_SUMS / (size_of::<Pair>() / size_of::<f64>()) / pairs.len()).clamp(2, 64),
        || vec![Pair::default(); pairs.len()],
        add,
        |a, b| a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect(),
    )
}

impl fmt::Display for Correlations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.columns.iter().map(|name| one_line(name)));
        if names.len() > DISPLAYED {
            let pairs = self.matrix.indexed_iter().filter(|((i, j), r)| i < j && !r.is_nan());
            let mut pairs = Vec::from_iter(pairs);
            pairs.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            f.write_str("Strongest correlations")?;
            return pairs.iter().take(DISPLAYED).try_for_each(|&((i, j), r)| {
                write!(f, "\n  {r:6.3}  {} and {}", names[i], names[j])
            });
        }
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).max(9);
        write!(f, "{:1$}", "Correlations", width + 3)?;
        (1..=names.len()).try_for_each(|number| write!(f, "{number:8}"))?;
        for (number, (name, row)) in (1..).zip(names.iter().zip(self.matrix.outer_iter())) {
            write!(f, "\n{number:2} {name:width$}")?;
            row.iter().try_for_each(|r| write!(f, "{r:8.3}"))?;
        }
        Ok(())
    }
}
