//! Keeps computed partitions in memory.

use std::sync::{Arc, OnceLock};

use super::batch::{AnyBatch, Batch};
use super::lineage::Compute;
use super::pipeline::{Source, Step};
use super::rdd::Lengths;
use super::{Portable, Rdd};
use crate::Result;

impl<T: Portable> Rdd<T> {
    /// The same collection, but each partition is kept in memory once an action has computed all
    /// of it. Use the returned collection; the memory is freed with its last handle.
    #[track_caller]
    pub fn cache(&self) -> Self {
        let slots = (0..self.num_partitions()).map(|_| Slot::<T>::default()).collect();
        self.child("cache", Lengths::Kept, Compute::Cache(Box::new(Memory(slots))))
    }
}

/// The partitions of one cached collection.
pub(super) trait Store: Send + Sync {
    /// The batches of `partition`, if it is stored.
    fn replay(&self, partition: usize) -> Option<Source>;

    /// A step that stores what passes through it as `partition`.
    fn record(&self, partition: usize) -> Box<dyn Step>;

    /// How many partitions are stored.
    fn filled(&self) -> usize;
}

/// Only ever set, never waited on: two jobs that race for a partition both compute it. Waiting
/// could deadlock, since a waiting thread may be the one that stole the other's work.
type Slot<T> = Arc<OnceLock<Vec<Batch<T>>>>;

struct Memory<T>(Vec<Slot<T>>);

impl<T: Portable> Store for Memory<T> {
    fn replay(&self, partition: usize) -> Option<Source> {
        let batches = self.0[partition].get()?.clone();
        Some(Box::new(batches.into_iter().map(|batch| Ok(batch.erase()))))
    }

    fn record(&self, partition: usize) -> Box<dyn Step> {
        Box::new(Recorder { slot: Arc::clone(&self.0[partition]), batches: Vec::new() })
    }

    fn filled(&self) -> usize {
        self.0.iter().filter(|slot| slot.get().is_some()).count()
    }
}

struct Recorder<T> {
    slot: Slot<T>,
    batches: Vec<Batch<T>>,
}

impl<T: Portable> Step for Recorder<T> {
    fn push(&mut self, batch: AnyBatch) -> Result<AnyBatch> {
        let batch = batch.typed::<T>().into_shared();
        self.batches.push(batch.clone());
        Ok(batch.erase())
    }

    fn finish(&mut self) {
        let _ = self.slot.set(std::mem::take(&mut self.batches));
    }
}
