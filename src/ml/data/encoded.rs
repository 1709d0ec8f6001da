//! A training set that has been checked, ready for any number of passes.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::census::row_error;
use super::raw::Raw;
use super::{Features, Schema, UnseenCounts};
use crate::engine::{Batches, Portable};
use crate::{Context, Error, Rdd, Result};

/// A block of rows, all with labels.
pub(crate) struct Examples {
    /// The position of the first row in the whole set.
    pub first_row: u64,
    pub features: Features,
    /// Targets, or class codes.
    pub labels: ScalarBuffer<f64>,
    pub weights: Option<ScalarBuffer<f64>>,
    pub unseen: UnseenCounts,
}

/// Blocks are encoded as each pass reaches them, so the data is never held twice.
pub(crate) struct Encoded {
    pub schema: Arc<Schema>,
    pub(super) blocks: Rdd<Raw>,
    /// Where a table has the features.
    pub(super) bound: Vec<usize>,
    /// The rows of each partition, and how many of them have a label.
    pub(super) rows: Vec<(u64, u64)>,
    /// Weights that were given apart from the rows, by position.
    pub(super) weights: Option<ScalarBuffer<f64>>,
    pub(super) origin: Option<PathBuf>,
}

impl Encoded {
    pub fn context(&self) -> &Context {
        self.blocks.context()
    }

    pub fn rows(&self) -> u64 {
        self.rows.iter().map(|rows| rows.1).sum()
    }

    /// Makes a result for each partition: `start` is given its number of rows, `add` its blocks.
    /// The results are merged in order.
    pub fn fold<A: Portable>(
        &self,
        name: &'static str,
        start: impl Fn(usize) -> A + Sync,
        add: impl Fn(&mut A, Examples) + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        let firsts = self.first_rows();
        let fold = |partition: usize, blocks: Batches<Raw>| {
            let (mut position, mut first_row) = firsts[partition];
            let end = firsts[partition + 1];
            let changed = || Error::data("the rows changed from one pass to the next; cache them");
            let mut result = start((end.1 - first_row) as usize);
            blocks.visit(|block| {
                let mut block = block.clone();
                let (offset, height) = (position as usize, block.height());
                position += height as u64;
                if position > end.0 {
                    return Err(changed());
                }
                block.weights =
                    block.weights.or(self.weights.as_ref().map(|w| w.slice(offset, height)));
                let block = block.without_unlabelled()?;
                if block.height() == 0 {
                    return Ok(());
                }
                let mut unseen = UnseenCounts::default();
                let features = block.encode_features(&self.schema, &self.bound, &mut unseen)?;
                let (labels, height) = (block.encode_labels(&self.schema)?, block.height());
                add(
                    &mut result,
                    Examples { first_row, features, labels, weights: block.weights, unseen },
                );
                first_row += height as u64;
                Ok(())
            })?;
            if (position, first_row) == end { Ok(result) } else { Err(changed()) }
        };
        let result = self.blocks.run_and_merge(name, fold, merge).map_err(|e| self.locate(e))?;
        Ok(result.unwrap_or_else(|| start(0)))
    }

    /// Like [`fold`](Self::fold), but returns the partitions' results apart.
    pub fn fold_each<A: Portable>(
        &self,
        name: &'static str,
        start: impl Fn(usize) -> A + Sync,
        add: impl Fn(&mut A, Examples) + Sync,
    ) -> Result<Vec<A>> {
        let append = |mut all: Vec<A>, more| {
            all.extend(more);
            all
        };
        self.fold(name, |rows| vec![start(rows)], |only, block| add(&mut only[0], block), append)
    }

    /// The error for a set that is known to hold an infinite feature value. Finding its row takes
    /// a pass, which clean data is spared.
    pub fn first_infinite_value(&self) -> Error {
        let firsts = self.first_rows();
        let search = self.blocks.run("find infinite value", |partition, blocks: Batches<Raw>| {
            let mut position = firsts[partition].0;
            blocks.visit(|block| {
                let features = block.encode_features(
                    &self.schema,
                    &self.bound,
                    &mut UnseenCounts::default(),
                )?;
                let mut found = Vec::new();
                features.for_each_run(|column, row, values| {
                    found.extend(
                        values.iter().position(|v| v.is_infinite()).map(|at| (row + at, column)),
                    );
                });
                if let Some((row, column)) = found.into_iter().min() {
                    let name = self.schema.columns.name(column);
                    let problem = format!("has an infinite value in column \"{name}\"");
                    return Err(row_error(position + row as u64, &problem));
                }
                position += block.height() as u64;
                Ok(())
            })
        });
        self.locate(search.err().unwrap_or_else(|| Error::data("a feature value is infinite")))
    }

    /// Names the file that the data came from.
    pub fn locate(&self, error: Error) -> Error {
        error.in_file(self.origin.as_deref())
    }

    /// The position of each partition's first row among all rows and among the labelled ones, and
    /// then the totals.
    fn first_rows(&self) -> Vec<(u64, u64)> {
        let ends = self.rows.iter().scan((0, 0), |end, rows| {
            *end = (end.0 + rows.0, end.1 + rows.1);
            Some(*end)
        });
        std::iter::once((0, 0)).chain(ends).collect()
    }
}
