//! Actions: the methods that compute a collection.

use std::iter::Sum;
use std::ops::Range;

use rayon::iter::Either;

use crate::Result;
use crate::engine::batch::Batch;
use crate::engine::job::Job;
use crate::engine::lineage::Operator;
use crate::engine::pipeline::Batches;
use crate::engine::rdd::Keeps;
use crate::engine::seam::Parcel;
use crate::engine::{Data, PartitionIter, Portable, Rdd};

/// How many partial results one task of a reduction tree merges.
const FAN_IN: usize = 8;

impl<T: Data> Rdd<T> {
    /// The number of elements.
    #[track_caller]
    pub fn count(&self) -> Result<u64> {
        self.job("count").count(&self.node)
    }

    /// Calls `f` on each element, in parallel across partitions.
    #[track_caller]
    pub fn for_each(&self, f: impl Fn(&T) + Sync) -> Result<()> {
        let visit = |item: &T| {
            f(item);
            Ok(())
        };
        self.run("for_each", |_, batches| batches.visit(visit)).map(drop)
    }

    /// Calls `f` with an iterator over each partition, in parallel.
    #[track_caller]
    pub fn for_each_partition(&self, f: impl Fn(PartitionIter<T>) + Sync) -> Result<()> {
        let visit = |_, batches| {
            f(PartitionIter::new(batches));
            Ok(())
        };
        self.run("for_each_partition", visit).map(drop)
    }

    /// Whether there are no elements. Computes no more than it takes to find one.
    #[track_caller]
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self
            .step("is_empty", Keeps::LENGTHS, |batch| Ok(Batch::Owned(vec![(); batch.len()])))
            .first()?
            .is_none())
    }

    /// Like [`tree_aggregate`](Self::tree_aggregate), but as in Spark, `zero` is used once more, to
    /// begin the merge.
    #[track_caller]
    pub fn aggregate<A: Portable>(
        &self,
        zero: A,
        add: impl Fn(A, &T) -> A + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        self.fold_from("aggregate", zero, |sum, batch| batch.iter().fold(sum, &add), merge)
    }

    #[track_caller]
    fn fold_from<A: Portable>(
        &self,
        name: &'static str,
        zero: A,
        add: impl Fn(A, Batch<T>) -> A + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        let fold = |partition, mut batches: Batches<T>| {
            let sum =
                batches.try_fold(zero.clone(), |sum, batch| batch.map(|batch| add(sum, batch)))?;
            // The merge's zero goes in here, so that `merge` only ever runs inside a task.
            Ok(if partition == 0 { merge(zero.clone(), sum) } else { sum })
        };
        Ok(self.run_and_merge(name, fold, &merge)?.unwrap_or(zero))
    }

    /// Folds each partition from `zero` with `add`, then merges the results in a tree.
    ///
    /// The tree's shape depends only on the number of partitions, so floats come out the same for
    /// any number of threads. `zero` is used once per partition, so it must be neutral, and `merge`
    /// must be associative. It need not be commutative.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let (sum, count) = ctx.range(0..7).tree_aggregate(
    ///     (0, 0),
    ///     |(sum, count), x| (sum + x, count + 1),
    ///     |a, b| (a.0 + b.0, a.1 + b.1),
    /// )?;
    /// assert_eq!((sum, count), (21, 7));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_aggregate<A: Portable>(
        &self,
        zero: A,
        add: impl Fn(A, &T) -> A + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        let fold = |_, mut batches: Batches<T>| {
            batches.try_fold(zero.clone(), |sum, batch| Ok(batch?.iter().fold(sum, &add)))
        };
        Ok(self.run_and_merge("tree_aggregate", fold, merge)?.unwrap_or(zero))
    }

    /// Runs `consume` on each partition, and returns the results in order.
    #[track_caller]
    pub(crate) fn run<R: Portable>(
        &self,
        name: &'static str,
        consume: impl Fn(usize, Batches<T>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.run_as(Operator::here(name), consume)
    }

    /// [`run`](Self::run), for a job that starts long after the call that it serves.
    pub(in crate::engine) fn run_as<R: Portable>(
        &self,
        action: Operator,
        consume: impl Fn(usize, Batches<T>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.run_some(&Job::start(&self.context, action), 0..self.num_partitions(), consume)
    }

    /// Runs `consume` on each partition, and merges the results in a fixed tree, neighbours first.
    /// Returns `None` if there are no partitions.
    #[track_caller]
    pub(crate) fn run_and_merge<R: Portable>(
        &self,
        name: &'static str,
        consume: impl Fn(usize, Batches<T>) -> Result<R> + Sync,
        merge: impl Fn(R, R) -> R + Sync,
    ) -> Result<Option<R>> {
        let job = self.job(name);
        let mut width = self.num_partitions();
        let mut level =
            job.compute(job.action(), &self.node, 0..width, |p, input| consume(p, input.typed()))?;
        while width > 1 {
            let parcels =
                level.into_iter().map(|(from, value)| Parcel { from, to: from / FAN_IN, value });
            level = job.stage(job.exchange(parcels)?, |values| {
                Ok(values.into_iter().reduce(&merge).expect("an inbox is never empty"))
            })?;
            width = width.div_ceil(FAN_IN);
        }
        Ok(job.gather(level)?.pop())
    }

    pub(super) fn run_some<R: Portable>(
        &self,
        job: &Job<'_>,
        partitions: Range<usize>,
        consume: impl Fn(usize, Batches<T>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        job.gather(
            job.compute(job.action(), &self.node, partitions, |p, input| {
                consume(p, input.typed())
            })?,
        )
    }

    #[track_caller]
    pub(in crate::engine) fn job(&self, name: &'static str) -> Job<'_> {
        Job::start(&self.context, Operator::here(name))
    }
}

impl<T: Portable> Rdd<T> {
    /// All elements, in order.
    #[track_caller]
    pub fn collect(&self) -> Result<Vec<T>> {
        let partitions = self.run("collect", |_, batches| take_from(batches, usize::MAX))?;
        let mut items = Vec::with_capacity(partitions.iter().map(Vec::len).sum());
        partitions.into_iter().for_each(|partition| items.extend(partition));
        Ok(items)
    }

    /// The first `count` elements, or all if there are fewer. Computes little more than it needs.
    #[track_caller]
    pub fn take(&self, count: usize) -> Result<Vec<T>> {
        if count == 0 {
            // Even starting a job may count an ancestor.
            return Ok(Vec::new());
        }
        let job = self.job("take");
        let mut items = Vec::new();
        let mut scanned = 0;
        while items.len() < count && scanned < self.num_partitions() {
            // Spark's rule: aim half as far again as the yield so far suggests, growing at most 4x.
            let aim = (1.5 * count as f64 * scanned as f64 / items.len() as f64) as usize;
            let more = aim.saturating_sub(scanned).min(4 * scanned).max(1);
            let round = scanned..(scanned + more).min(self.num_partitions());
            scanned = round.end;
            let wanted = count - items.len();
            let found = self.run_some(&job, round, |_, batches| take_from(batches, wanted))?;
            items.extend(found.into_iter().flatten().take(wanted));
        }
        Ok(items)
    }

    /// The first element, or `None` if there is none.
    #[track_caller]
    pub fn first(&self) -> Result<Option<T>> {
        Ok(self.take(1)?.pop())
    }

    /// The elements in order, computed a few partitions at a time, so that memory stays flat.
    ///
    /// The iterator ends after its first error.
    #[track_caller]
    pub fn to_local_iterator(&self) -> impl Iterator<Item = Result<T>> + '_ {
        let job = self.job("to_local_iterator");
        let (partitions, width) = (self.num_partitions(), 4 * self.context.threads());
        let rounds = (0..partitions).step_by(width).scan(false, move |failed, start| {
            let round = start..(start + width).min(partitions);
            let take_all = |_, batches| take_from(batches, usize::MAX);
            let found = (!*failed).then(|| self.run_some(&job, round, take_all))?;
            *failed = found.is_err();
            Some(found)
        });
        rounds.flat_map(|found| match found {
            Ok(partitions) => Either::Left(partitions.into_iter().flatten().map(Ok)),
            Err(error) => Either::Right(std::iter::once(Err(error))),
        })
    }

    /// Combines all elements with `f`, which must be associative. `None` if there are none.
    #[track_caller]
    pub fn reduce(&self, f: impl Fn(T, T) -> T + Sync) -> Result<Option<T>> {
        let reduce = |_, mut batches: Batches<T>| {
            batches.try_fold(None, |sum: Option<T>, batch| {
                Ok(sum.into_iter().chain(batch?.into_vec()).reduce(&f))
            })
        };
        let merge = |a: Option<T>, b| a.into_iter().chain(b).reduce(&f);
        Ok(self.run_and_merge("reduce", reduce, merge)?.flatten())
    }

    /// The same as [`reduce`](Self::reduce), which always merges in a tree.
    #[track_caller]
    pub fn tree_reduce(&self, f: impl Fn(T, T) -> T + Sync) -> Result<Option<T>> {
        self.reduce(f)
    }

    /// Combines all elements with `f`, which must be associative.
    ///
    /// As in Spark, `zero` is used once per partition and once more to merge, so it must be neutral.
    #[track_caller]
    pub fn fold(&self, zero: T, f: impl Fn(T, T) -> T + Sync) -> Result<T> {
        self.fold_from("fold", zero, |sum, batch| batch.into_vec().into_iter().fold(sum, &f), &f)
    }

    /// The sum of the elements.
    #[track_caller]
    pub fn sum(&self) -> Result<T>
    where
        T: Sum,
    {
        let sum = |_, batches: Batches<T>| {
            batches.map(|batch| Ok(batch?.iter().cloned().sum::<T>())).sum::<Result<T>>()
        };
        let total = self.run_and_merge("sum", sum, |a, b| [a, b].into_iter().sum())?;
        Ok(total.into_iter().sum())
    }
}

fn take_from<T: Data>(mut batches: Batches<T>, count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while items.len() < count
        && let Some(batch) = batches.next()
    {
        batch?.append_to(&mut items);
    }
    items.truncate(count);
    Ok(items)
}
