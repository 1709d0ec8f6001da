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
#[derive(Clone)]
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
#[derive(Clone)]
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
    /// Whether the source holds the features just as a pass needs them, so that a copy gains nothing.
    pub is_ready: bool,
    pub has_weights: bool,
}

impl Encoded {
    pub fn context(&self) -> &Context {
        self.blocks.context()
    }

    pub fn rows(&self) -> u64 {
        self.rows.iter().map(|rows| rows.1).sum()
    }

    /// The blocks that have any labelled rows.
    pub fn examples(&self) -> Rdd<Examples> {
        let (firsts, data) = (self.first_rows(), Arc::new(self.clone()));
        self.blocks.stream("encode rows", move |partition, blocks| {
            let (data, mut next, end) =
                (Arc::clone(&data), firsts[partition], firsts[partition + 1]);
            let changed = || Error::data("the rows changed from one pass to the next; cache them");
            let encode = move |block: Option<Result<Raw>>| match block.transpose()? {
                Some(block) if next.0 + block.height() as u64 <= end.0 => {
                    data.encode(block, &mut next)
                }
                None if next == end => Ok(None),
                _ => Err(changed()),
            };
            Ok(blocks.map(Some).chain([None]).map(encode).filter_map(Result::transpose))
        })
    }

    /// `next` is the block's position, as in [`first_rows`](Self::first_rows), and is moved past it.
    fn encode(&self, mut block: Raw, next: &mut (u64, u64)) -> Result<Option<Examples>> {
        let ((position, first_row), height) = (*next, block.height());
        let by_position = || self.weights.as_ref().map(|all| all.slice(position as usize, height));
        block.weights = block.weights.or_else(by_position);
        let block = block.without_unlabelled()?;
        *next = (position + height as u64, first_row + block.height() as u64);
        if block.height() == 0 {
            return Ok(None);
        }
        let mut unseen = UnseenCounts::default();
        let features = block.encode_features(&self.schema, &self.bound, &mut unseen)?;
        let labels = block.encode_labels(&self.schema)?;
        Ok(Some(Examples { first_row, features, labels, weights: block.weights, unseen }))
    }

    /// Makes a result for each partition: `start` is given its number of rows, `add` its blocks.
    /// The results are merged in order.
    pub fn try_fold<A: Portable>(
        &self,
        name: &'static str,
        start: impl Fn(usize) -> A + Sync,
        add: impl Fn(&mut A, Examples) -> Result<()> + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        let fold = |partition: usize, blocks: Batches<Examples>| {
            let mut result = start(self.rows[partition].1 as usize);
            blocks.items().try_for_each(|block| add(&mut result, block?)).map(|()| result)
        };
        let result =
            self.examples().run_and_merge(name, fold, merge).map_err(|e| self.locate(e))?;
        Ok(result.unwrap_or_else(|| start(0)))
    }

    /// [`try_fold`](Self::try_fold), where adding cannot fail.
    pub fn fold<A: Portable>(
        &self,
        name: &'static str,
        start: impl Fn(usize) -> A + Sync,
        add: impl Fn(&mut A, Examples) + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        let add = |result: &mut A, block| {
            add(result, block);
            Ok(())
        };
        self.try_fold(name, start, add, merge)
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

    /// The error for a set that is known to hold an infinite feature value.
    pub fn first_infinite_value(&self) -> Error {
        self.first_faulty_value(|_, value| value.is_infinite().then_some("an infinite value"))
    }

    /// The error for the first feature value for which `fault(column, value)` has a phrase.
    pub fn first_faulty_value(
        &self,
        fault: impl Fn(usize, f64) -> Option<&'static str> + Sync,
    ) -> Error {
        self.first_fault(|block| {
            let features =
                block.encode_features(&self.schema, &self.bound, &mut UnseenCounts::default())?;
            let (labelled, mut found) = (block.labelled()?, Vec::new());
            features.for_each_run(|column, first, values| {
                let used = (first..)
                    .zip(values)
                    .filter(|&(row, _)| labelled.as_ref().is_none_or(|all| all[row]));
                found.extend(
                    { used }.find_map(|(row, &value)| Some((row, column, fault(column, value)?))),
                );
            });
            Ok(found.into_iter().min().map(|(row, column, fault)| {
                (row, format!("has {fault} in column \"{}\"", self.schema.columns.name(column)))
            }))
        })
    }

    /// The error for the first numeric label that is not `allowed`, which `rule` explains.
    pub fn first_faulty_label(&self, allowed: impl Fn(f64) -> bool + Sync, rule: &str) -> Error {
        self.first_fault(|block| {
            let labels = block.encode_labels(&self.schema)?;
            let row = labels.iter().position(|&label| !label.is_nan() && !allowed(label));
            Ok(row.map(|row| (row, format!("has the label {}; {rule}", labels[row]))))
        })
    }

    /// The error for a set that is known to have a faulty row, which `find` picks out of a block.
    /// That takes a pass, which clean data is spared.
    fn first_fault(&self, find: impl Fn(&Raw) -> Result<Option<(usize, String)>> + Sync) -> Error {
        let firsts = self.first_rows();
        let search = self.blocks.run("find faulty row", |partition, blocks: Batches<Raw>| {
            let mut position = firsts[partition].0;
            blocks.visit(|block| {
                if let Some((row, problem)) = find(block)? {
                    return Err(row_error(position + row as u64, &problem));
                }
                position += block.height() as u64;
                Ok(())
            })
        });
        self.locate(search.err().unwrap_or_else(|| Error::data("the values are too large to sum")))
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
