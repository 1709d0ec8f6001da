//! Transformations that work on whole partitions, or rearrange them.

use std::rc::Rc;
use std::sync::OnceLock;

use crate::engine::Items;
use crate::engine::batch::{Batch, next_batch};
use crate::engine::lineage::{Compute, Node};
use crate::engine::pipeline::{Batches, Inputs, Source};
use crate::engine::random::Key;
use crate::engine::rdd::Keeps;
use crate::engine::settings::check_partitions;
use crate::engine::task::Task;
use crate::engine::{Data, Portable, Rdd, slice_bounds};
use crate::{Error, Result};

/// The elements of one partition, as given to [`Rdd::map_partitions`].
///
/// If an earlier step fails, the iterator ends, and the action returns that step's error.
pub struct PartitionIter<T> {
    current: std::vec::IntoIter<T>,
    /// `None` after a failure.
    batches: Option<Batches<T>>,
    task: Rc<Task>,
}

impl<T: Data> PartitionIter<T> {
    pub(super) fn new(batches: Batches<T>) -> Self {
        Self { current: Vec::new().into_iter(), task: batches.task(), batches: Some(batches) }
    }
}

impl<T: Data> Iterator for PartitionIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        if let Some(item) = self.current.next() {
            return Some(item);
        }
        match self.batches.as_mut()?.next()? {
            Ok(batch) => self.current = batch.into_vec().into_iter(),
            Err(error) => {
                self.batches = None;
                self.task.defer(error);
            }
        }
        self.current.next()
    }
}

impl Inputs {
    fn iter<T: Data>(&self, parent: usize, partition: usize) -> Result<PartitionIter<T>> {
        self.open(parent, partition).map(PartitionIter::new)
    }

    /// The batches of an iterator that draws on [`PartitionIter`]s.
    fn output(self, items: impl IntoIterator<Item: Data, IntoIter: 'static>) -> Result<Source> {
        let mut items = items.into_iter().fuse();
        Ok(Box::new(std::iter::from_fn(move || {
            let batch = next_batch(&mut items);
            self.task.check_deferred().map(|()| batch).transpose()
        })))
    }
}

impl<T: Data> Rdd<T> {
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
        self.adapt("map_partitions", Keeps::NOTHING, move |_, items| f(items))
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
        self.adapt("map_partitions_with_index", Keeps::NOTHING, f)
    }

    /// Turns each partition into one element that holds its contents.
    #[track_caller]
    pub fn glom(&self) -> Rdd<Vec<T>> {
        self.adapt("glom", Keeps::NOTHING, |_, items| [Vec::from_iter(items)])
    }

    /// Pairs each element with a number that no other has, without counting anything first:
    /// element j of partition i, of p partitions, gets i + j·p.
    #[track_caller]
    pub fn zip_with_unique_id(&self) -> Rdd<(T, u64)> {
        let step = self.num_partitions();
        self.adapt("zip_with_unique_id", Keeps::LENGTHS, move |index, items| {
            items.zip((index as u64..).step_by(step))
        })
    }

    #[track_caller]
    fn adapt<I>(
        &self,
        name: &'static str,
        keeps: Keeps,
        f: impl Fn(usize, PartitionIter<T>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: Data, IntoIter: 'static>,
    {
        let open = move |inputs: Inputs, partition| {
            let items = f(partition, inputs.iter(0, partition)?);
            inputs.output(items)
        };
        self.child(name, keeps, Compute::open(open))
    }

    /// The partitions of this collection, followed by those of `other`.
    #[track_caller]
    pub fn union(&self, other: &Self) -> Self {
        let partitions = self.num_partitions() + other.num_partitions();
        self.with_other("union", other, partitions, Compute::Union(OnceLock::new()))
    }

    /// Every pairing of an element of this collection with one of `other`, in a partition for every
    /// pairing of partitions. A task holds its partition of `other` in memory.
    #[track_caller]
    pub fn cartesian<U: Data>(&self, other: &Rdd<U>) -> Rdd<(T, U)> {
        let across = other.num_partitions();
        let open = move |inputs: Inputs, partition: usize| {
            let right: Rc<[U]> = inputs.collect(1, partition % across)?.into();
            let row = move |left: T| {
                let right = Rc::clone(&right);
                (0..right.len()).map(move |index| (left.clone(), right[index].clone()))
            };
            let pairs = inputs.iter(0, partition / across)?.flat_map(row);
            inputs.output(pairs)
        };
        self.with_other(
            "cartesian",
            other,
            self.num_partitions().saturating_mul(across),
            Compute::open(open),
        )
    }

    /// Pairs the elements of two collections by position. They must have equally many partitions,
    /// and equally many elements in each.
    #[track_caller]
    pub fn zip<U: Data>(&self, other: &Rdd<U>) -> Rdd<(T, U)> {
        self.zip_as("zip", other, |mut left, mut right| {
            let task = Rc::clone(&left.task);
            std::iter::from_fn(move || match (left.next(), right.next()) {
                (Some(left), Some(right)) => Some((left, right)),
                (None, None) => None,
                (left, _) => {
                    let longer = if left.is_some() { "left" } else { "right" };
                    task.defer(Task::failure(format!(
                        "the {longer} side has more elements than the other"
                    )));
                    None
                }
            })
        })
    }

    /// Replaces each pair of partitions with what `f` makes of them. The collections must have
    /// equally many partitions.
    #[track_caller]
    pub fn zip_partitions<U: Data, I>(
        &self,
        other: &Rdd<U>,
        f: impl Fn(PartitionIter<T>, PartitionIter<U>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: Data, IntoIter: 'static>,
    {
        self.zip_as("zip_partitions", other, f)
    }

    /// [`stream`](Self::stream), for each pair of partitions of two collections.
    #[track_caller]
    pub(crate) fn stream_with<U: Data, R: Data, I>(
        &self,
        name: &'static str,
        other: &Rdd<U>,
        f: impl Fn(Items<T>, Items<U>) -> I + Send + Sync + 'static,
    ) -> Rdd<R>
    where
        I: Iterator<Item = Result<R>> + 'static,
    {
        let open = Compute::open(move |inputs, partition| -> Result<Source> {
            let results = f(inputs.open(0, partition)?.items(), inputs.open(1, partition)?.items());
            Ok(Box::new(results.map(|item| Ok(Batch::Owned(vec![item?]).erase()))))
        });
        self.side_by_side(name, other, open)
    }

    #[track_caller]
    fn zip_as<U: Data, I>(
        &self,
        name: &'static str,
        other: &Rdd<U>,
        f: impl Fn(PartitionIter<T>, PartitionIter<U>) -> I + Send + Sync + 'static,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: Data, IntoIter: 'static>,
    {
        let open = move |inputs: Inputs, partition| {
            let items = f(inputs.iter(0, partition)?, inputs.iter(1, partition)?);
            inputs.output(items)
        };
        self.side_by_side(name, other, Compute::open(open))
    }

    #[track_caller]
    fn side_by_side<U: Data, R>(
        &self,
        name: &'static str,
        other: &Rdd<U>,
        compute: Compute,
    ) -> Rdd<R> {
        let (left, right) = (self.num_partitions(), other.num_partitions());
        if left != right {
            let message = format!(
                "{name} needs equally many partitions on both sides, but got {left} and {right}"
            );
            return self.context.failing(name, move || Error::data(&message));
        }
        self.with_other(name, other, left, compute)
    }

    #[track_caller]
    fn with_other<U, R>(
        &self,
        name: &'static str,
        other: &Rdd<U>,
        partitions: usize,
        compute: Compute,
    ) -> Rdd<R> {
        // A side without partitions, such as an empty file, is no fault.
        self.context.if_invalid(name, move || check_partitions(partitions.max(1))).unwrap_or({
            Rdd::new(
                &self.context,
                Node::new(&self.context, name, partitions, &[&self.node, &other.node], compute),
            )
        })
    }

    /// Joins neighbouring partitions, so that there are at most `partitions`, without a shuffle.
    /// The order is kept: of p partitions, number i of m starts with number ⌊i·p/m⌋.
    #[track_caller]
    pub fn coalesce(&self, partitions: usize) -> Self {
        if let Some(failing) =
            self.context.if_invalid("coalesce", move || check_partitions(partitions.min(1)))
        {
            return failing;
        }
        let (before, after) = (self.num_partitions(), partitions.min(self.num_partitions()));
        let open = move |inputs: Inputs, partition| -> Result<Source> {
            let parts = slice_bounds(before as u64, after, partition);
            Ok(Box::new(parts.flat_map(move |part| -> Source {
                match inputs.open::<T>(0, part as usize) {
                    Ok(batches) => Box::new(batches.map(|batch| batch.map(Batch::erase))),
                    Err(error) => Box::new(std::iter::once(Err(error))),
                }
            })))
        };
        Self::new(
            &self.context,
            Node::new(&self.context, "coalesce", after, &[&self.node], Compute::open(open)),
        )
    }

    /// Deals the elements evenly into `partitions`, by a shuffle. Their order is not kept.
    #[track_caller]
    pub fn repartition(&self, partitions: usize) -> Self
    where
        T: Portable,
    {
        let blocks = self.shuffle(
            "repartition",
            partitions,
            Box::new(move || {
                Ok(Box::new(move |index, mut batches, writer| {
                    let first = Key::new(index as u64, "repartition").below(partitions);
                    let mut places = (0..partitions as u32).cycle().skip(first);
                    batches.try_for_each(|batch| {
                        let batch = batch?;
                        let places = Vec::from_iter(places.by_ref().take(batch.len()));
                        writer.write(batch, &places)
                    })
                }))
            }),
        );
        blocks.unblock("repartition", None)
    }
}
