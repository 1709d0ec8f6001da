//! Narrow transformations: each output partition is computed from one input partition.

use std::iter::repeat_n;
use std::sync::{Arc, OnceLock};

use super::batch::{AnyBatch, BATCH_LEN, Batch, next_batch};
use super::lineage::{Compute, Node, Operator, Starts};
use super::partition_iter::adapt;
use super::pipeline::Step;
use super::rdd::Lengths;
use super::{Data, PartitionIter, Rdd};
use crate::Result;

impl<T: Data> Rdd<T> {
    /// Applies `f` to each element.
    #[track_caller]
    pub fn map<U: Data>(&self, f: impl Fn(T) -> U + Send + Sync + 'static) -> Rdd<U> {
        self.step("map", Lengths::Kept, move |batch| Ok(Batch::Owned(batch.map(&f))))
    }

    /// Keeps the elements for which `keep` is true.
    #[track_caller]
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.step("filter", Lengths::Changed, move |batch| Ok(batch.filter(&keep)))
    }

    /// Replaces each element with those that `f` gives for it, which may be any number.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let powers = ctx.range(2..4).flat_map(|x| [x * x, x * x * x]);
    /// assert_eq!(powers.collect()?, [4, 8, 9, 27]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map<I>(&self, f: impl Fn(T) -> I + Send + Sync + 'static) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: Data> + 'static,
    {
        let f = Arc::new(f);
        let open = move |_| -> Box<dyn Step> {
            let f = Arc::clone(&f);
            let expand = move |batch: AnyBatch| {
                let f = Arc::clone(&f);
                batch.typed::<T>().into_vec().into_iter().flat_map(move |item| f(item))
            };
            Box::new(Expand { expand, rest: None })
        };
        let compute = Compute::Step { open: Box::new(open), positioned: false };
        self.child("flat_map", Lengths::Changed, compute)
    }

    /// Replaces each partition with what `f` makes of an iterator over it.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let sums = ctx.parallelize_with(1..=4, 2).map_partitions(|items| [items.sum::<i32>()]);
    /// assert_eq!(sums.collect()?, [3, 7]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions<I>(
        &self,
        f: impl Fn(PartitionIter<T>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: Data, IntoIter: 'static>,
    {
        self.child("map_partitions", Lengths::Changed, adapt(move |_, items| f(items)))
    }

    /// Like [`map_partitions`](Self::map_partitions), but `f` is also given the partition's index.
    #[track_caller]
    pub fn map_partitions_with_index<I>(
        &self,
        f: impl Fn(usize, PartitionIter<T>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: Data, IntoIter: 'static>,
    {
        self.child("map_partitions_with_index", Lengths::Changed, adapt(f))
    }

    /// Turns each partition into one element that holds its contents.
    #[track_caller]
    pub fn glom(&self) -> Rdd<Vec<T>> {
        self.child("glom", Lengths::Changed, adapt(|_, items| [Vec::<T>::from_iter(items)]))
    }

    /// Pairs each element with its position in the whole collection.
    ///
    /// If the lengths of the partitions are unknown, the first action counts them, once.
    #[track_caller]
    pub fn zip_with_index(&self) -> Rdd<(T, u64)> {
        self.positioned_step("zip_with_index", Lengths::Kept, |batch, mut position| {
            Batch::Owned(batch.map(|item| {
                position += 1;
                (item, position - 1)
            }))
        })
    }

    /// Pairs each element, a block of `height` rows, with the position of its first row among all
    /// rows. Blocks without rows are dropped.
    #[track_caller]
    pub(super) fn zip_with_first_row(&self, height: fn(&T) -> usize) -> Rdd<(T, u64)> {
        // Positions count elements, so each block is listed once per row, by index, without a copy.
        let per_row = self.step("rows", Lengths::Changed, move |batch| {
            let blocks = batch.into_vec();
            let picks = blocks.iter().enumerate().flat_map(|(i, block)| repeat_n(i, height(block)));
            let picks = picks.collect();
            Ok(Batch::Picked(Arc::new(blocks), picks))
        });
        per_row.positioned_step("zip_with_first_row", Lengths::Changed, move |batch, start| {
            let mut blocks = Vec::new();
            let mut next_block = start;
            for (block, position) in batch.iter().zip(start..) {
                if position == next_block {
                    blocks.push((block.clone(), position));
                    next_block += height(block) as u64;
                }
            }
            Batch::Owned(blocks)
        })
    }

    /// The partitions of this collection, followed by those of `other`.
    #[track_caller]
    pub fn union(&self, other: &Self) -> Self {
        let node = Node {
            operator: Operator::here("union"),
            partitions: self.node.partitions + other.node.partitions,
            parents: vec![Arc::clone(&self.node), Arc::clone(&other.node)],
            starts: Starts::default(),
            compute: Compute::Union(OnceLock::new()),
        };
        Self::new(&self.context, node)
    }

    /// Applies a fallible `f` to each element, which it borrows.
    #[track_caller]
    pub(crate) fn try_map_ref<U: Data>(
        &self,
        name: &'static str,
        f: impl Fn(&T) -> Result<U> + Send + Sync + 'static,
    ) -> Rdd<U> {
        self.step(name, Lengths::Kept, move |batch| {
            batch.iter().map(&f).collect::<Result<_>>().map(Batch::Owned)
        })
    }

    /// Replaces each batch of about a thousand elements with what `f` makes of it.
    #[track_caller]
    pub(crate) fn map_batches<U: Data>(
        &self,
        name: &'static str,
        f: impl Fn(&[&T]) -> Result<Vec<U>> + Send + Sync + 'static,
    ) -> Rdd<U> {
        self.step(name, Lengths::Changed, move |batch| {
            f(&Vec::from_iter(batch.iter())).map(Batch::Owned)
        })
    }

    #[track_caller]
    fn step<U: Data>(
        &self,
        name: &'static str,
        lengths: Lengths,
        apply: impl Fn(Batch<T>) -> Result<Batch<U>> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let apply = Arc::new(apply);
        let open = move |_| -> Box<dyn Step> {
            let apply = Arc::clone(&apply);
            Box::new(move |batch: AnyBatch| apply(batch.typed()).map(Batch::erase))
        };
        self.child(name, lengths, Compute::Step { open: Box::new(open), positioned: false })
    }

    /// A step whose `apply` is also given the position of the batch in the whole collection.
    #[track_caller]
    pub(super) fn positioned_step<U: Data>(
        &self,
        name: &'static str,
        lengths: Lengths,
        apply: impl Fn(Batch<T>, u64) -> Batch<U> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let apply = Arc::new(apply);
        let open = move |mut end: u64| -> Box<dyn Step> {
            let apply = Arc::clone(&apply);
            Box::new(move |batch: AnyBatch| {
                let start = end;
                end += batch.len() as u64;
                Ok(apply(batch.typed(), start).erase())
            })
        };
        self.child(name, lengths, Compute::Step { open: Box::new(open), positioned: true })
    }
}

/// Hands out the expansion of a batch a batch at a time, however long it is.
struct Expand<F, I> {
    expand: F,
    rest: Option<I>,
}

impl<F, I> Step for Expand<F, I>
where
    F: Fn(AnyBatch) -> I,
    I: Iterator<Item: Data>,
{
    fn push(&mut self, batch: AnyBatch) -> Result<AnyBatch> {
        let rest = self.rest.insert((self.expand)(batch));
        Ok(Batch::Owned(rest.take(BATCH_LEN).collect()).erase())
    }

    fn has_more(&self) -> bool {
        true
    }

    fn pull(&mut self) -> Option<AnyBatch> {
        let batch = next_batch(self.rest.as_mut()?);
        if batch.is_none() {
            self.rest = None;
        }
        batch
    }
}
