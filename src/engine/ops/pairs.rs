//! Operations on (key, value) pairs that move nothing, or only place them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Result;
use crate::engine::batch::Batch;
use crate::engine::lineage::AnyPartitioner;
use crate::engine::pipeline::Batches;
use crate::engine::rdd::Keeps;
use crate::engine::{Data, HashKey, Partitioner, Portable, Rdd};

impl<T: Data> Rdd<T> {
    /// Pairs each element with the key that `key` gives it.
    #[track_caller]
    pub fn key_by<K: Data>(&self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Rdd<(K, T)> {
        self.step("key_by", Keeps::LENGTHS, move |batch| {
            Ok(Batch::Owned(batch.map(|item| (key(&item), item))))
        })
    }
}

impl<K: Data, V: Data> Rdd<(K, V)> {
    /// The key of each pair.
    #[track_caller]
    pub fn keys(&self) -> Rdd<K> {
        self.step("keys", Keeps::LENGTHS, |batch| {
            Ok(Batch::Owned(batch.project(|pair| pair.0, |pair| pair.0.clone())))
        })
    }

    /// The value of each pair.
    #[track_caller]
    pub fn values(&self) -> Rdd<V> {
        self.step("values", Keeps::LENGTHS, |batch| {
            Ok(Batch::Owned(batch.project(|pair| pair.1, |pair| pair.1.clone())))
        })
    }

    /// Applies `f` to each value. Unlike `map`, this keeps the partitioner.
    #[track_caller]
    pub fn map_values<U: Data>(&self, f: impl Fn(V) -> U + Send + Sync + 'static) -> Rdd<(K, U)> {
        self.step("map_values", Keeps::ALL, move |batch| {
            Ok(Batch::Owned(batch.map(|(key, value)| (key, f(value)))))
        })
    }

    /// Replaces each value with any number of values under the same key. This keeps the partitioner.
    #[track_caller]
    pub fn flat_map_values<I>(
        &self,
        f: impl Fn(V) -> I + Send + Sync + 'static,
    ) -> Rdd<(K, I::Item)>
    where
        I: IntoIterator<Item: Data> + 'static,
    {
        self.expand("flat_map_values", Keeps::KEYS, move |(key, value)| {
            std::iter::repeat(key).zip(f(value))
        })
    }

    /// How the keys are placed, if that is known.
    pub fn partitioner(&self) -> Option<Partitioner<K>> {
        self.node.partitioner.as_ref()?.downcast_ref().cloned()
    }
}

impl<K: Data> Partitioner<K> {
    pub(in crate::engine) fn erased(&self) -> Option<AnyPartitioner> {
        Some(Arc::new(self.clone()))
    }
}

impl<K: Portable, V: Portable> Rdd<(K, V)> {
    /// Moves each pair to the partition of its key, unless it is known to be there.
    #[track_caller]
    pub fn partition_by(&self, partitioner: &Partitioner<K>) -> Self {
        if self.partitioner().as_ref() == Some(partitioner) {
            return self.clone();
        }
        self.blocks_by("partition_by", partitioner).unblock("partition_by", partitioner.erased())
    }

    /// The values of `key`, in order. With a partitioner, only one partition is computed.
    #[track_caller]
    pub fn lookup(&self, key: &K) -> Result<Vec<V>>
    where
        K: PartialEq,
    {
        let mut partitions = 0..self.num_partitions();
        if let Some(partitioner) =
            self.partitioner().filter(|p| p.num_partitions() == partitions.end)
        {
            let place = partitioner.router()?.places(std::iter::once(key))[0] as usize;
            partitions = place..place + 1;
        }
        let find = |_, batches: Batches<(K, V)>| {
            let mut values = Vec::new();
            batches.visit(|pair| {
                values.extend((pair.0 == *key).then(|| pair.1.clone()));
                Ok(())
            })?;
            Ok(values)
        };
        Ok(self.run_some(&self.job("lookup"), partitions, find)?.concat())
    }

    /// All pairs as a map. Of several values for a key, the last stays.
    #[track_caller]
    pub fn collect_as_map(&self) -> Result<HashMap<K, V>>
    where
        K: HashKey,
    {
        Ok(self.collect()?.into_iter().collect())
    }
}
