//! Collections that have no parent.

use std::ops::Range;
use std::sync::Arc;

use crate::cpu::vectorized;
use crate::engine::batch::{BATCH_LEN, Batch};
use crate::engine::lineage::{Compute, Node, Starts, starts_from};
use crate::engine::pipeline::Source;
use crate::engine::settings::check_partitions;
use crate::engine::{Context, Data, Portable, Rdd};
use crate::{Error, Result};

/// The positions that slice `index` of `slices` holds, by Spark's rule.
pub(crate) fn slice_bounds(len: u64, slices: usize, index: usize) -> Range<u64> {
    let bound = |index: usize| (u128::from(len) * index as u128 / slices as u128) as u64;
    bound(index)..bound(index + 1)
}

impl Context {
    /// Spreads `items` over partitions, keeping their order.
    #[track_caller]
    pub fn parallelize<T: Data>(&self, items: impl IntoIterator<Item = T>) -> Rdd<T> {
        let items = Vec::from_iter(items);
        let partitions = self.partitions_for(items.len() as u64, 1, u64::MAX);
        self.parallelize_with(items, partitions)
    }

    /// Spreads `items` over the given number of partitions, as Spark does: of n items in k
    /// partitions, partition i starts at ⌊i·n/k⌋.
    ///
    /// With zero partitions, every action on the result is an error.
    #[track_caller]
    pub fn parallelize_with<T: Data>(
        &self,
        items: impl IntoIterator<Item = T>,
        partitions: usize,
    ) -> Rdd<T> {
        let items = Arc::new(Vec::from_iter(items));
        self.sliced("parallelize", items.len() as u64, partitions, move |positions| {
            Batch::Shared(Arc::clone(&items), positions.start as usize..positions.end as usize)
        })
    }

    /// The numbers of `range`, generated as they are needed.
    #[track_caller]
    pub fn range(&self, range: Range<u64>) -> Rdd<u64> {
        let partitions = self.partitions_for(range.end.saturating_sub(range.start), 1, u64::MAX);
        self.range_with(range, partitions)
    }

    /// [`range`](Self::range) in the given number of partitions, sliced as by
    /// [`parallelize_with`](Self::parallelize_with).
    #[track_caller]
    pub fn range_with(&self, range: Range<u64>, partitions: usize) -> Rdd<u64> {
        self.sliced("range", range.end.saturating_sub(range.start), partitions, move |positions| {
            let numbers = range.start + positions.start..range.start + positions.end;
            Batch::Owned(vectorized(
                #[inline(always)]
                || numbers.collect(),
            ))
        })
    }

    /// A collection of large elements, such as blocks of rows, which pass through later steps one
    /// at a time. `open` is called with a partition's index each time that it is computed.
    #[track_caller]
    pub(crate) fn generate<T, I>(
        &self,
        name: &'static str,
        partitions: usize,
        open: impl Fn(usize) -> Result<I> + Send + Sync + 'static,
    ) -> Rdd<T>
    where
        T: Data,
        I: IntoIterator<Item = Result<T>, IntoIter: 'static>,
    {
        self.generate_batches(name, partitions, move |partition| {
            Ok(open(partition)?.into_iter().map(|item| Ok(vec![item?])))
        })
    }

    /// Like [`generate`](Self::generate), for small elements, about a thousand at a time.
    #[track_caller]
    pub(crate) fn generate_batches<T, I>(
        &self,
        name: &'static str,
        partitions: usize,
        open: impl Fn(usize) -> Result<I> + Send + Sync + 'static,
    ) -> Rdd<T>
    where
        T: Data,
        I: IntoIterator<Item = Result<Vec<T>>, IntoIter: 'static>,
    {
        self.source(name, partitions, Starts::default(), move |partition| {
            Ok(Box::new(open(partition)?.into_iter().map(|items| Ok(Batch::Owned(items?).erase()))))
        })
    }

    /// Like [`generate`](Self::generate), for large elements that are already in memory.
    #[track_caller]
    pub(crate) fn hold<T: Data>(&self, name: &'static str, partitions: Vec<Vec<T>>) -> Rdd<T> {
        let starts = Arc::new(starts_from(partitions.iter().map(|p| p.len() as u64)).into());
        let partitions: Vec<_> = partitions.into_iter().map(Arc::new).collect();
        self.source(name, partitions.len(), starts, move |partition| {
            let items = Arc::clone(&partitions[partition]);
            let indexes = 0..items.len();
            Ok(Box::new(indexes.map(move |i| Ok(Batch::Shared(items.clone(), i..i + 1).erase()))))
        })
    }

    /// Runs `task` once for each index below `count`, as one stage, and returns the results in order.
    #[track_caller]
    pub(crate) fn run_tasks<R: Portable>(
        &self,
        name: &'static str,
        count: usize,
        task: impl Fn(usize) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.generate(name, count, |_| Ok(None::<Result<()>>)).run(name, |index, _| task(index))
    }

    /// A source of `len` elements, of which `read` gives any stretch.
    #[track_caller]
    fn sliced<T: Data>(
        &self,
        name: &'static str,
        len: u64,
        partitions: usize,
        read: impl Fn(Range<u64>) -> Batch<T> + Send + Sync + 'static,
    ) -> Rdd<T> {
        if let Some(failing) = self.if_invalid(name, move || check_partitions(partitions)) {
            return failing;
        }
        let slice = move |index| slice_bounds(len, partitions, index);
        let starts = starts_from((0..partitions).map(slice).map(|s| s.end - s.start));
        let read = Arc::new(read);
        self.source(name, partitions, Arc::new(starts.into()), move |partition| {
            let (Range { start, end }, read) = (slice(partition), Arc::clone(&read));
            let batch = move |at: u64| Ok(read(at..at + (end - at).min(BATCH_LEN as u64)).erase());
            Ok(Box::new((start..end).step_by(BATCH_LEN).map(batch)))
        })
    }

    /// Transformations cannot fail, so a bad argument gives a collection whose actions do.
    #[track_caller]
    pub(in crate::engine) fn failing<T>(
        &self,
        name: &'static str,
        error: impl Fn() -> Error + Send + Sync + 'static,
    ) -> Rdd<T> {
        self.source(name, 1, Starts::default(), move |_| Err(error()))
    }

    /// A [`failing`](Self::failing) collection, if `check` fails.
    #[track_caller]
    pub(in crate::engine) fn if_invalid<T, R>(
        &self,
        name: &'static str,
        check: impl Fn() -> Result<R> + Send + Sync + 'static,
    ) -> Option<Rdd<T>> {
        check().err()?;
        Some(self.failing(name, move || check().err().expect("the check is repeatable")))
    }

    #[track_caller]
    fn source<T>(
        &self,
        name: &'static str,
        partitions: usize,
        starts: Starts,
        open: impl Fn(usize) -> Result<Source> + Send + Sync + 'static,
    ) -> Rdd<T> {
        let mut node = Node::new(
            self,
            name,
            partitions,
            &[],
            Compute::open(move |_, partition| open(partition)),
        );
        node.starts = starts;
        Rdd::new(self, node)
    }
}
