//! Transformations of single elements, which run pipelined, a batch at a time.

use std::iter::repeat_n;
use std::sync::Arc;

use crate::Result;
use crate::engine::batch::{AnyBatch, Batch, next_batch};
use crate::engine::lineage::Compute;
use crate::engine::pipeline::Step;
use crate::engine::rdd::Keeps;
use crate::engine::task::Task;
use crate::engine::{Data, Rdd};

impl<T: Data> Rdd<T> {
    /// Applies `f` to each element.
    #[track_caller]
    pub fn map<U: Data>(&self, f: impl Fn(T) -> U + Send + Sync + 'static) -> Rdd<U> {
        self.step("map", Keeps::LENGTHS, move |batch| Ok(Batch::Owned(batch.map_fast(&f))))
    }

    /// Applies a fallible `f` to each element. A failure stops the job, and the action returns an
    /// [`Error::Task`](crate::Error::Task) that holds it.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let numbers = ctx.parallelize(["1", "two"]).try_map(str::parse::<u32>);
    /// assert!(numbers.sum().unwrap_err().to_string().contains("invalid digit"));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map<U: Data, E>(
        &self,
        f: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> Rdd<U>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        self.step("try_map", Keeps::LENGTHS, move |batch| {
            let mapped: Result<_, E> = batch.into_vec().into_iter().map(&f).collect();
            mapped.map(Batch::Owned).map_err(Task::failure)
        })
    }

    /// Keeps the elements for which `keep` is true.
    #[track_caller]
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.step("filter", Keeps::KEYS, move |batch| Ok(batch.filter(&keep)))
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
        self.expand("flat_map", Keeps::NOTHING, f)
    }

    #[track_caller]
    pub(super) fn expand<I>(
        &self,
        name: &'static str,
        keeps: Keeps,
        f: impl Fn(T) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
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
        self.child(name, keeps, compute)
    }

    /// Pairs each element with its position in the whole collection.
    ///
    /// If the lengths of the partitions are unknown, the first action counts them, once.
    #[track_caller]
    pub fn zip_with_index(&self) -> Rdd<(T, u64)> {
        self.positioned_step("zip_with_index", Keeps::LENGTHS, |batch, mut position| {
            Batch::Owned(batch.map(|item| {
                position += 1;
                (item, position - 1)
            }))
        })
    }

    /// Pairs each element, a block of `height` rows, with the position of its first row among all
    /// rows. Blocks without rows are dropped.
    #[track_caller]
    pub(in crate::engine) fn zip_with_first_row(&self, height: fn(&T) -> usize) -> Rdd<(T, u64)> {
        // Positions count elements, so each block is listed once per row, by index, without a copy.
        let per_row = self.step("rows", Keeps::NOTHING, move |batch| {
            let blocks = batch.into_vec();
            let picks = blocks.iter().enumerate().flat_map(|(i, block)| repeat_n(i, height(block)));
            let picks = picks.collect();
            Ok(Batch::Picked(Arc::new(blocks), picks))
        });
        per_row.positioned_step("zip_with_first_row", Keeps::NOTHING, move |batch, start| {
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

    /// Applies a fallible `f` to each element, which it borrows.
    #[track_caller]
    pub(crate) fn try_map_ref<U: Data>(
        &self,
        name: &'static str,
        f: impl Fn(&T) -> Result<U> + Send + Sync + 'static,
    ) -> Rdd<U> {
        self.step(name, Keeps::LENGTHS, move |batch| {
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
        self.step(name, Keeps::NOTHING, move |batch| {
            f(&Vec::from_iter(batch.iter())).map(Batch::Owned)
        })
    }

    #[track_caller]
    pub(super) fn step<U: Data>(
        &self,
        name: &'static str,
        keeps: Keeps,
        apply: impl Fn(Batch<T>) -> Result<Batch<U>> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let apply = Arc::new(apply);
        let open = move |_| -> Box<dyn Step> {
            let apply = Arc::clone(&apply);
            Box::new(move |batch: AnyBatch| apply(batch.typed()).map(Batch::erase))
        };
        self.child(name, keeps, Compute::Step { open: Box::new(open), positioned: false })
    }

    /// A step whose `apply` is also given the position of the batch in the whole collection.
    #[track_caller]
    pub(in crate::engine) fn positioned_step<U: Data>(
        &self,
        name: &'static str,
        keeps: Keeps,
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
        self.child(name, keeps, Compute::Step { open: Box::new(open), positioned: true })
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
        Ok(next_batch(rest).unwrap_or_else(|| Batch::<I::Item>::Owned(Vec::new()).erase()))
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
