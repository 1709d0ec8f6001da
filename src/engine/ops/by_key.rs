//! Operations that bring the values of each key together.
//!
//! Each works within the partitions if the collection has a partitioner. Otherwise it shuffles by
//! hash into as many partitions as it has.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Result;
use crate::engine::shuffle::{
    Bucket, Combiner, combine_bucket, combine_partition, group_bucket, reduce_buckets,
};
use crate::engine::{Data, HashKey, Partitioner, Portable, Rdd};

impl<K: HashKey, V: Data> Rdd<(K, V)> {
    /// Merges the values of each key with `f`, which must be associative.
    ///
    /// Values are merged before they are shuffled, so memory follows the number of keys. They are
    /// always merged in their order, so `f` need not be commutative, and floats come out the same
    /// for any threads and memory limit.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let sums = ctx.range(0..10).map(|i| (i % 2, i)).reduce_by_key(|a, b| a + b);
    /// assert_eq!(sums.sort_by_key().collect()?, [(0, 20), (1, 25)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key(&self, f: impl Fn(V, V) -> V + Send + Sync + 'static) -> Self
    where
        V: Portable,
    {
        self.reduce_by_key_with(&self.default_partitioner(), f)
    }

    /// [`reduce_by_key`](Self::reduce_by_key) into the partitions of `partitioner`.
    #[track_caller]
    pub fn reduce_by_key_with(
        &self,
        partitioner: &Partitioner<K>,
        f: impl Fn(V, V) -> V + Send + Sync + 'static,
    ) -> Self
    where
        V: Portable,
    {
        self.reduce_as("reduce_by_key", partitioner, |value, _| value, f)
    }

    /// Like [`reduce_by_key`](Self::reduce_by_key), starting from `zero`. It may be used many times
    /// for one key, so it must be neutral.
    #[track_caller]
    pub fn fold_by_key(&self, zero: V, f: impl Fn(V, V) -> V + Send + Sync + 'static) -> Self
    where
        V: Portable,
    {
        self.reduce_as(
            "fold_by_key",
            &self.default_partitioner(),
            move |value, f| f(zero.clone(), value),
            f,
        )
    }

    /// Folds each key's values from `zero` with `add`, and merges partial results with `merge`.
    /// `zero` may be used many times for one key, so it must be neutral.
    #[track_caller]
    pub fn aggregate_by_key<C: Portable>(
        &self,
        zero: C,
        add: impl Fn(C, V) -> C + Send + Sync + 'static,
        merge: impl Fn(C, C) -> C + Send + Sync + 'static,
    ) -> Rdd<(K, C)> {
        let (add, first) = twice(add);
        let combiner = Combiner {
            start: move |value| first(zero.clone(), value),
            add: move |sum, value| add(sum, value),
            merge,
        };
        self.combine("aggregate_by_key", &self.default_partitioner(), combiner)
    }

    /// The general form: `start` makes a result of one value, `add` adds a value to a result, and
    /// `merge` joins two results of the same key.
    #[track_caller]
    pub fn combine_by_key<C: Portable>(
        &self,
        start: impl Fn(V) -> C + Send + Sync + 'static,
        add: impl Fn(C, V) -> C + Send + Sync + 'static,
        merge: impl Fn(C, C) -> C + Send + Sync + 'static,
    ) -> Rdd<(K, C)> {
        self.combine("combine_by_key", &self.default_partitioner(), Combiner { start, add, merge })
    }

    /// How many pairs each key has.
    #[track_caller]
    pub fn count_by_key(&self) -> Result<HashMap<K, u64>> {
        let combiner = Combiner { start: |_| 1, add: |count, _| count + 1, merge: |a, b| a + b };
        self.combine("count_by_key", &self.default_partitioner(), combiner).collect_as_map()
    }

    /// All values of each key, in their order.
    ///
    /// The collection may be far larger than memory, but one key's values must fit the memory
    /// limit. To summarize them, [`aggregate_by_key`](Self::aggregate_by_key) needs neither the
    /// room nor the time.
    #[track_caller]
    pub fn group_by_key(&self) -> Rdd<(K, Vec<V>)>
    where
        V: Portable,
    {
        let (partitioner, pool) = (self.default_partitioner(), Arc::clone(self.context.pool()));
        self.blocks_by("group_by_key", &partitioner).reduce_blocks(
            "group_by_key",
            partitioner.erased(),
            move |blocks| {
                let bucket = Bucket::<K, V, ()>::new(blocks, Vec::new(), &pool);
                Ok(reduce_buckets(bucket, |bucket| {
                    group_bucket(bucket, |key, values, _| (key, values))
                }))
            },
        )
    }

    pub(super) fn default_partitioner(&self) -> Partitioner<K> {
        self.partitioner().unwrap_or_else(|| Partitioner::hash(self.num_partitions().max(1)))
    }

    /// Combines with one function, `f`, which `start` may use too.
    #[track_caller]
    pub(super) fn reduce_as<F: Fn(V, V) -> V + Send + Sync + 'static>(
        &self,
        name: &'static str,
        partitioner: &Partitioner<K>,
        start: impl Fn(V, &F) -> V + Send + Sync + 'static,
        f: F,
    ) -> Self
    where
        V: Portable,
    {
        let f = Arc::new(f);
        let (first, add, merge) = (Arc::clone(&f), Arc::clone(&f), f);
        let combiner = Combiner {
            start: move |value| start(value, &first),
            add: move |a, b| add(a, b),
            merge: move |a, b| merge(a, b),
        };
        self.combine(name, partitioner, combiner)
    }

    #[track_caller]
    fn combine<C, S, A, M>(
        &self,
        name: &'static str,
        partitioner: &Partitioner<K>,
        combiner: Combiner<S, A, M>,
    ) -> Rdd<(K, C)>
    where
        C: Portable,
        S: Fn(V) -> C + Send + Sync + 'static,
        A: Fn(C, V) -> C + Send + Sync + 'static,
        M: Fn(C, C) -> C + Send + Sync + 'static,
    {
        let ((map_side, reduce_side), pool) = (twice(combiner), Arc::clone(self.context.pool()));
        let blocks = self.blocks_with(name, partitioner, move |batches, outbox| {
            combine_partition(batches, &map_side, outbox)
        });
        blocks.reduce_blocks(name, partitioner.erased(), move |blocks| {
            let combiner = Arc::clone(&reduce_side);
            Ok(reduce_buckets(Bucket::new(blocks, Vec::new(), &pool), move |bucket| {
                combine_bucket(bucket, &combiner.merge)
            }))
        })
    }
}

impl<T: Portable> Rdd<T> {
    /// Groups the elements by the key that `key` gives each. See [`group_by_key`](Self::group_by_key).
    #[track_caller]
    pub fn group_by<K: HashKey>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Rdd<(K, Vec<T>)> {
        self.key_by(key).group_by_key()
    }
}

fn twice<T>(value: T) -> (Arc<T>, Arc<T>) {
    let shared = Arc::new(value);
    (Arc::clone(&shared), shared)
}
