//! Operations that match the keys of two collections.

use std::sync::Arc;

use crate::Result;
use crate::engine::lineage::{Compute, Node};
use crate::engine::pipeline::Source;
use crate::engine::shuffle::{Bucket, group_bucket, join_bucket, reduce_buckets};
use crate::engine::{Data, HashKey, Partitioner, Portable, Rdd};

const PRESENT: &str = "rows without a partner on this side were not asked for";

impl<K: HashKey, V: Portable> Rdd<(K, V)> {
    /// Every pairing of a value here with a value of the same key in `other`.
    ///
    /// A side that already has the chosen partitioner is not shuffled. Both may be far larger than
    /// memory, and so may one key's values on one side.
    ///
    /// ```
    /// # let ctx = firesteel::Context::new()?;
    /// let prices = ctx.parallelize([('a', 3), ('b', 5)]);
    /// let orders = ctx.parallelize([('b', 2), ('c', 1)]);
    /// assert_eq!(prices.join(&orders).collect()?, [('b', (5, 2))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn join<W: Portable>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (V, W))> {
        self.join_as("join", other, (false, false), |v, w| (v.expect(PRESENT), w.expect(PRESENT)))
    }

    /// Like [`join`](Self::join), and also the pairs here that have no partner.
    #[track_caller]
    pub fn left_outer_join<W: Portable>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (V, Option<W>))> {
        self.join_as("left_outer_join", other, (true, false), |v, w| (v.expect(PRESENT), w))
    }

    /// Like [`join`](Self::join), and also the pairs of `other` that have no partner.
    #[track_caller]
    pub fn right_outer_join<W: Portable>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (Option<V>, W))> {
        self.join_as("right_outer_join", other, (false, true), |v, w| (v, w.expect(PRESENT)))
    }

    /// Like [`join`](Self::join), and also the pairs of either side that have no partner.
    #[track_caller]
    #[expect(clippy::type_complexity, reason = "an alias would hide the shape")]
    pub fn full_outer_join<W: Portable>(
        &self,
        other: &Rdd<(K, W)>,
    ) -> Rdd<(K, (Option<V>, Option<W>))> {
        self.join_as("full_outer_join", other, (true, true), |v, w| (v, w))
    }

    /// The pairs whose key is not in `other`.
    #[track_caller]
    pub fn subtract_by_key<W: Data>(&self, other: &Rdd<(K, W)>) -> Self {
        let keys = other.distinct_keys("subtract_by_key", &self.partitioner_with(other));
        let joined =
            self.join_as("subtract_by_key", &keys, (true, false), |v, w| v.filter(|_| w.is_none()));
        joined.flat_map_values(|unmatched| unmatched)
    }

    /// Each key of either side, with its values here and its values in `other`. They must fit the
    /// memory limit, as in [`group_by_key`](Self::group_by_key).
    #[track_caller]
    #[expect(clippy::type_complexity, reason = "an alias would hide the shape")]
    pub fn cogroup<W: Portable>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (Vec<V>, Vec<W>))> {
        self.meet("cogroup", other, |bucket| group_bucket(bucket, |key, v, w| (key, (v, w))))
    }

    /// The partitioner that moves the least: that of the side with more partitions, if either has one.
    pub(super) fn partitioner_with<W: Data>(&self, other: &Rdd<(K, W)>) -> Partitioner<K> {
        let most = self.num_partitions().max(other.num_partitions()).max(1);
        let known = other.partitioner().into_iter().chain(self.partitioner());
        // As in Spark, one with far fewer partitions would cost more in parallelism than it saves.
        let worthwhile = known.filter(|partitioner| 10 * partitioner.num_partitions() > most);
        worthwhile
            .max_by_key(Partitioner::num_partitions)
            .unwrap_or_else(|| Partitioner::hash(most))
    }

    #[track_caller]
    fn join_as<W: Portable, O: Data>(
        &self,
        name: &'static str,
        other: &Rdd<(K, W)>,
        keep: (bool, bool),
        emit: impl Fn(Option<V>, Option<W>) -> O + Copy + Send + Sync + 'static,
    ) -> Rdd<(K, O)> {
        self.meet(name, other, move |bucket| {
            join_bucket(bucket, keep, move |key, v, w| (key, emit(v, w)))
        })
    }

    /// Brings both sides to the same partitions, and has `reduce` work on each bucket.
    #[track_caller]
    fn meet<W: Portable, O>(
        &self,
        name: &'static str,
        other: &Rdd<(K, W)>,
        reduce: impl Fn(&Bucket<K, V, W>) -> Result<Option<Source>> + Copy + Send + Sync + 'static,
    ) -> Rdd<(K, O)> {
        let (partitioner, pool) = (self.partitioner_with(other), Arc::clone(self.context.pool()));
        let (left, right) =
            (self.blocks_by(name, &partitioner), other.blocks_by(name, &partitioner));
        let open = Compute::open(move |inputs, partition| {
            Ok(reduce_buckets(
                Bucket::new(inputs.collect(0, partition)?, inputs.collect(1, partition)?, &pool),
                reduce,
            ))
        });
        let partitions = left.num_partitions().min(right.num_partitions());
        let mut node = Node::new(&self.context, name, partitions, &[&left.node, &right.node], open);
        node.partitioner = partitioner.erased();
        Rdd::new(&self.context, node)
    }
}
