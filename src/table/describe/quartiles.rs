//! Exact quartiles, without holding a column.
//!
//! A sketch gives bounds on each. A second pass counts the numbers up to the lower bound, and keeps
//! the few between the bounds.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::cpu::{bit_mask, set_bits, vectorized};
use crate::engine::QuantileSketch;
use crate::table::{Table, TableBatch, column};

/// The second pass keeps about six times this share of the numbers.
pub(super) const RANK_ERROR: f64 = 0.001;

/// The search for the quartiles of one column, if it has any numbers.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Quartiles(Option<[Search; 3]>);

/// A quantile lies `fraction` of the way from the number of one rank to that of the next.
#[derive(Clone, Serialize, Deserialize)]
struct Search {
    ranks: [u64; 2],
    fraction: f64,
    /// Neither number lies outside these.
    bounds: [f64; 2],
    /// Whether the bounds are known to be the two numbers.
    is_settled: bool,
    through_lower: u64,
    between: Vec<f64>,
}

impl Quartiles {
    /// `sketch` has seen `count` numbers.
    pub fn new(sketch: &QuantileSketch, count: u64) -> Self {
        let searches = |last: u64| {
            let quarters = [last, 2 * last, 3 * last];
            let ranks = quarters.map(|quarters| [1 + quarters / 4, 1 + quarters.div_ceil(4)]);
            let bounds = sketch.bounds::<6>(std::array::from_fn(|at| ranks[at / 2][at % 2]));
            std::array::from_fn(|at| {
                let (first, second) = (bounds[2 * at], bounds[2 * at + 1]);
                Search {
                    ranks: ranks[at],
                    fraction: (quarters[at] % 4) as f64 / 4.0,
                    bounds: [first[0], second[1]],
                    is_settled: first[0] == first[1] && second[0] == second[1],
                    through_lower: 0,
                    between: Vec::new(),
                }
            })
        };
        Self(count.checked_sub(1).map(searches))
    }

    /// The quartiles of each column of `table`.
    #[track_caller]
    pub fn settle(table: &Table, mut all: Vec<Self>) -> Result<Vec<Option<[f64; 3]>>> {
        if all.iter_mut().any(|column| column.open().next().is_some()) {
            let add = |all: &mut Vec<Self>, batch: &TableBatch| {
                all.iter_mut().zip(batch.0.columns()).try_for_each(|(own, array)| {
                    if own.open().next().is_some() {
                        let numbers = column::numbers(array)?;
                        own.open().for_each(|search| search.add(&numbers));
                    }
                    Ok(())
                })
            };
            let merge = |mut all: Vec<Self>, mut more: Vec<Self>| {
                let others = more.iter_mut().flat_map(Self::open);
                for (search, other) in all.iter_mut().flat_map(Self::open).zip(others) {
                    search.through_lower += other.through_lower;
                    search.between.append(&mut other.between);
                }
                all
            };
            all = table.batches().fold_in_groups("quartiles", 64, || all.clone(), add, merge)?;
        }
        Ok(all.into_iter().map(|column| Some(column.0?.map(Search::finish))).collect())
    }

    fn open(&mut self) -> impl Iterator<Item = &mut Search> {
        self.0.iter_mut().flatten().filter(|search| !search.is_settled)
    }
}

impl Search {
    fn add(&mut self, numbers: &[f64]) {
        let [lower, upper] = self.bounds;
        vectorized(
            #[inline(always)]
            || {
                self.through_lower += numbers.iter().filter(|&&x| x <= lower).count() as u64;
                for some in numbers.chunks(64) {
                    let inside = bit_mask(some.iter().map(|&x| (lower < x) & (x < upper)));
                    self.between.extend(set_bits(inside).map(|at| some[at as usize]));
                }
            },
        );
    }

    fn finish(mut self) -> f64 {
        self.between.sort_unstable_by(f64::total_cmp);
        let number = |rank: u64| match rank.checked_sub(self.through_lower + 1) {
            Some(at) => self.between.get(at as usize).copied().unwrap_or(self.bounds[1]),
            None => self.bounds[0],
        };
        let [a, b] = if self.is_settled { self.bounds } else { self.ranks.map(number) };
        match b - a {
            _ if a == b => a,
            step if step.is_finite() => a + self.fraction * step,
            _ => (1.0 - self.fraction) * a + self.fraction * b,
        }
    }
}
