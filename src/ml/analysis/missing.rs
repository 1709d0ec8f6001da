//! Finds the values of a matrix that are NaN, and replaces each with the mean of its column.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::Moments;
use crate::linalg::{RowBlock, RowMatrix};
use crate::{Error, Result};

/// Partial results are small unless many columns have gaps.
const GROUPS: usize = 64;

pub(super) struct Gaps {
    height: u64,
    /// How many values each column lacks, for those that lack any.
    counts: BTreeMap<usize, u64>,
}

impl Gaps {
    /// An infinite value is an error, which calls its column by `name`.
    pub fn find(matrix: &RowMatrix, name: impl Fn(usize) -> String + Sync) -> Result<Self> {
        let add = |counts: &mut BTreeMap<usize, u64>, (first, block): &(u64, RowBlock)| {
            if block.values().iter().fold(true, |all, value| all & value.is_finite()) {
                return Ok(());
            }
            for (row, number) in block.rows().zip(first + 1..) {
                for (col, value) in row.actives().filter(|(_, value)| !value.is_finite()) {
                    if value.is_infinite() {
                        let name = name(col);
                        return Err(Error::data(format!(
                            "column {name:?} is infinite in row {number} of the data"
                        )));
                    }
                    *counts.entry(col).or_default() += 1;
                }
            }
            Ok(())
        };
        let merge = |mut all: BTreeMap<usize, u64>, more: BTreeMap<usize, u64>| {
            more.into_iter().for_each(|(col, count)| *all.entry(col).or_default() += count);
            all
        };
        let counts =
            matrix.blocks()?.fold_in_groups("find gaps", GROUPS, BTreeMap::new, add, merge)?;
        Ok(Self { height: matrix.num_rows()?, counts })
    }

    pub fn count(&self) -> u64 {
        self.counts.values().sum()
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.counts.keys().copied()
    }

    pub fn empty_columns(&self) -> impl Iterator<Item = usize> {
        self.columns().filter(|col| self.counts[col] == self.height)
    }

    /// A column without any value becomes zeros.
    pub fn fill(&self, matrix: &RowMatrix) -> Result<RowMatrix> {
        let (means, width) = (self.means(matrix)?, matrix.num_cols()?);
        let filled = matrix.blocks()?.map(move |(_, mut block)| {
            if !block.values().iter().fold(false, |any, value| any | value.is_nan()) {
                return block;
            }
            match &mut block {
                RowBlock::Dense(array) => {
                    let values = array.as_slice_mut().expect("dense blocks are row-major");
                    let gaps = values.iter_mut().enumerate().filter(|(_, value)| value.is_nan());
                    gaps.for_each(|(at, value)| *value = means[&(at % width)]);
                }
                RowBlock::Sparse(rows) => {
                    for mut row in Arc::make_mut(rows).outer_iterator_mut() {
                        let gaps = row.iter_mut().filter(|(_, value)| value.is_nan());
                        gaps.for_each(|(col, value)| *value = means[&col]);
                    }
                }
            }
            block
        });
        Ok(RowMatrix::from_blocks(filled, width))
    }

    fn means(&self, matrix: &RowMatrix) -> Result<BTreeMap<usize, f64>> {
        let columns = Vec::from_iter(self.columns());
        let add = |all: &mut Vec<Moments>, (_, block): &(u64, RowBlock)| {
            match block {
                RowBlock::Dense(array) => {
                    for (moments, &col) in all.iter_mut().zip(&columns) {
                        let values = array.column(col).into_iter().copied();
                        *moments =
                            moments.merge(Moments::of(values.filter(|value| !value.is_nan())));
                    }
                }
                RowBlock::Sparse(_) => {
                    for (col, value) in block.rows().flat_map(|row| row.actives()) {
                        if let (Ok(at), false) = (columns.binary_search(&col), value.is_nan()) {
                            all[at] = all[at].merge(Moments::of(std::iter::once(value)));
                        }
                    }
                }
            }
            Ok(())
        };
        let stored = matrix.blocks()?.fold_in_groups(
            "column means",
            GROUPS,
            || vec![Moments::EMPTY; columns.len()],
            add,
            |all, more| all.into_iter().zip(more).map(|(a, b)| a.merge(b)).collect(),
        )?;
        // Whatever is neither stored nor missing is a zero.
        let mean = |((&col, missing), stored): ((&usize, &u64), Moments)| {
            let share = stored.count as f64 / (self.height - missing) as f64;
            (col, if stored.count == 0 { 0.0 } else { stored.average() * share })
        };
        Ok(self.counts.iter().zip(stored).map(mean).collect())
    }
}
