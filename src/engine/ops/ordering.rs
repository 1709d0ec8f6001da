//! Sorting, and picking the least or greatest.
//!
//! Keys need only `PartialOrd`, so floats serve. As in Spark, NaN is above every number.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::Result;
use crate::engine::pipeline::Batches;
use crate::engine::shuffle::{Writer, compare, sort_blocks};
use crate::engine::{Partitioner, Portable, Rdd};

impl<K: Portable + PartialOrd, V: Portable> Rdd<(K, V)> {
    /// Sorts by key across partitions, in memory or beyond it. Equal keys keep their order.
    ///
    /// The first job samples the keys, which computes the collection once more. To sort downwards,
    /// wrap the keys in [`Reverse`](std::cmp::Reverse). A float key of NaN sorts last.
    #[track_caller]
    pub fn sort_by_key(&self) -> Self {
        match self.partitioner().filter(Partitioner::is_range) {
            Some(ranges) => self.sort_as("sort_by_key", &ranges),
            None => self.sort_by_key_with(self.num_partitions().max(1)),
        }
    }

    /// [`sort_by_key`](Self::sort_by_key) into the given number of partitions.
    #[track_caller]
    pub fn sort_by_key_with(&self, partitions: usize) -> Self {
        self.sort_as("sort_by_key", &Partitioner::range(self, partitions))
    }

    /// Moves each pair to the partition of its key, and sorts each partition by key.
    #[track_caller]
    pub fn repartition_and_sort_within_partitions(&self, partitioner: &Partitioner<K>) -> Self {
        self.sort_as("repartition_and_sort_within_partitions", partitioner)
    }

    #[track_caller]
    fn sort_as(&self, name: &'static str, partitioner: &Partitioner<K>) -> Self {
        let pool = Arc::clone(self.context.pool());
        self.blocks_by(name, partitioner)
            .reduce_blocks(name, partitioner.erased(), move |blocks| sort_blocks(blocks, &pool))
    }
}

impl<K: Portable + PartialOrd, V: Portable> Rdd<((usize, K), V)> {
    /// Moves each pair to the partition that its key begins with, and sorts each partition by key.
    #[track_caller]
    pub(crate) fn sort_into_partitions(&self, name: &'static str, partitions: usize) -> Self {
        let send = |_, mut batches: Batches<((usize, K), V)>, writer: &mut Writer<_>| {
            batches.try_for_each(|batch| {
                let batch = batch?;
                let places = Vec::from_iter(batch.iter().map(|((place, _), _)| *place as u32));
                writer.write(batch, &places)
            })
        };
        let pool = Arc::clone(self.context.pool());
        self.shuffle(name, partitions, Box::new(move || Ok(Box::new(send)))).reduce_blocks(
            name,
            None,
            move |blocks| sort_blocks(blocks, &pool),
        )
    }
}

impl<T: Portable> Rdd<T> {
    /// Sorts by the key that `key` gives each element. See [`sort_by_key`](Self::sort_by_key).
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let downwards = ctx.parallelize([0.5, 2.5, 1.5]).sort_by(|&x| std::cmp::Reverse(x));
    /// assert_eq!(downwards.collect()?, [2.5, 1.5, 0.5]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by<K: Portable + PartialOrd>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Self {
        self.key_by(key).sort_by_key().values()
    }

    /// The `count` least elements, ascending, without a shuffle.
    #[track_caller]
    pub fn take_ordered(&self, count: usize) -> Result<Vec<T>>
    where
        T: PartialOrd,
    {
        self.first_by("take_ordered", count, compare)
    }

    /// The `count` greatest elements, descending, without a shuffle.
    #[track_caller]
    pub fn top(&self, count: usize) -> Result<Vec<T>>
    where
        T: PartialOrd,
    {
        self.first_by("top", count, |a, b| compare(b, a))
    }

    /// The `count` elements with the greatest `key`, descending. Of equal ones, the earlier.
    #[track_caller]
    pub fn top_by<K: PartialOrd>(
        &self,
        count: usize,
        key: impl Fn(&T) -> K + Sync,
    ) -> Result<Vec<T>> {
        self.first_by("top_by", count, |a, b| compare(&key(b), &key(a)))
    }

    /// The least element, or `None` if there is none.
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>>
    where
        T: PartialOrd,
    {
        Ok(self.first_by("min", 1, compare)?.pop())
    }

    /// The greatest element, or `None` if there is none.
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>>
    where
        T: PartialOrd,
    {
        Ok(self.first_by("max", 1, |a, b| compare(b, a))?.pop())
    }

    /// The first `count` elements of a stable sort by `order`.
    #[track_caller]
    fn first_by(
        &self,
        name: &'static str,
        count: usize,
        order: impl Fn(&T, &T) -> Ordering + Sync,
    ) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let trim = |mut items: Vec<T>| {
            items.sort_by(&order);
            items.truncate(count);
            items
        };
        let select = |_, batches: Batches<T>| {
            // After a trim, the last of the kept elements is the one to beat.
            let (mut kept, mut is_full) = (Vec::new(), false);
            batches.visit(|item| {
                if !is_full || order(item, &kept[count - 1]) == Ordering::Less {
                    kept.push(item.clone());
                    if kept.len() >= count.saturating_mul(2).max(64) {
                        (kept, is_full) = (trim(std::mem::take(&mut kept)), true);
                    }
                }
                Ok(())
            })?;
            Ok(trim(kept))
        };
        let merge = |mut a: Vec<T>, b| {
            a.extend(b);
            trim(a)
        };
        Ok(self.run_and_merge(name, select, merge)?.unwrap_or_default())
    }
}
