//! Counts the values of each column of a block into its statistics.

use serde::{Deserialize, Serialize};

use crate::cpu::vectorized;
use crate::engine::Moments;
use crate::linalg::RowBlock;
use crate::linalg::float::{larger, smaller};

/// Narrow rows are laid side by side, until there are this many columns to fill vectors with.
const LEAST_LANES: usize = 64;

/// What has been seen of the stored values of one column.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    moments: Moments,
    pub nonzeros: u64,
    pub magnitudes: f64,
}

impl Tally {
    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.moments = self.moments.merge(other.moments);
        self.nonzeros += other.nonzeros;
        self.magnitudes += other.magnitudes;
    }

    pub fn add_block(tallies: &mut [Self], block: &RowBlock) {
        match block {
            RowBlock::Dense(_) if tallies.is_empty() => {}
            RowBlock::Dense(_) => {
                let (values, width) = (block.values(), tallies.len());
                let lanes = LEAST_LANES.next_multiple_of(width);
                let (most, rest) = values.split_at(values.len() / lanes * lanes);
                Self::add_lanes(tallies, most, lanes);
                Self::add_lanes(tallies, rest, width);
            }
            RowBlock::Sparse(matrix) => {
                for (&col, &value) in matrix.indices().iter().zip(matrix.data()) {
                    let (moments, nonzeros) =
                        (Moments::of([value].into_iter()), (value != 0.0).into());
                    tallies[col as usize].merge(Self {
                        moments,
                        nonzeros,
                        magnitudes: value.abs(),
                    });
                }
            }
        }
    }

    /// Adds rows of `lanes` values, each of which is one row of the block or several.
    fn add_lanes(tallies: &mut [Self], values: &[f64], lanes: usize) {
        if values.is_empty() {
            return;
        }
        let (count, zeros) = ((values.len() / lanes) as u64, vec![0.0; lanes]);
        let sums = sweep(values, &zeros, 0.0, |sum, x| sum + x);
        let min = sweep(values, &zeros, f64::INFINITY, |min, x| smaller(x, min));
        let max = sweep(values, &zeros, f64::NEG_INFINITY, |max, x| larger(x, max));
        let magnitudes = sweep(values, &zeros, 0.0, |sum, x| sum + x.abs());
        let nonzeros = sweep(values, &zeros, 0.0, |sum, x| sum + if x == 0.0 { 0.0 } else { 1.0 });
        let rough =
            Vec::from_iter((0..lanes).map(|j| Moments::rough(count, sums[j], min[j], max[j])));
        let origins = Vec::from_iter(rough.iter().map(|moments| moments.origin));
        let distances = sweep(values, &origins, 0.0, |sum, x| sum + x);
        let squares = sweep(values, &origins, 0.0, |sum, x| sum + x * x);
        for (j, col) in (0..lanes).zip((0..tallies.len()).cycle()) {
            let moments = rough[j].corrected(distances[j], squares[j]);
            tallies[col].merge(Self {
                moments,
                nonzeros: nonzeros[j] as u64,
                magnitudes: magnitudes[j],
            });
        }
    }

    /// The moments of a column of `height` values, of which those not seen are zeros.
    pub fn with_zeros(&self, height: u64) -> Moments {
        let zero = Moments::of(std::iter::once(0.0));
        self.moments.merge(Moments { count: height - self.moments.count, ..zero })
    }
}

/// Folds each column of row-major `values`, less its origin. A block stays in the cache, so one
/// sweep for each statistic costs little more than one for all.
fn sweep(values: &[f64], origins: &[f64], start: f64, add: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut results = vec![start; origins.len()];
    vectorized(
        #[inline(always)]
        || {
            for row in values.chunks_exact(origins.len()) {
                for ((result, value), origin) in results.iter_mut().zip(row).zip(origins) {
                    *result = add(*result, value - origin);
                }
            }
        },
    );
    results
}
