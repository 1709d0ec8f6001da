//! Which partition each key belongs in.

use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use super::hash::{hash_of, place_of};
use super::sort::{compare, precedes};
use crate::Result;
use crate::engine::lineage::Operator;
use crate::engine::pipeline::Batches;
use crate::engine::random::Key;
use crate::engine::storage::lock;
use crate::engine::{Data, Portable, Rdd};

/// How many keys are sampled for each range.
const SAMPLES_PER_RANGE: usize = 100;

/// Assigns keys to partitions, by hash or by range.
///
/// A collection remembers its partitioner through steps that keep its keys, such as `filter` and
/// `map_values`. Operations by key then work within its partitions, without another shuffle.
pub struct Partitioner<K> {
    partitions: usize,
    assign: Assign<K>,
    ranges: Option<Arc<Mutex<Bounds<K>>>>,
}

/// Fills an empty list with the partition of each key, given the bounds and the number of partitions. It is chosen
/// where the partitioner is made, so that only there must keys be hashable, or ordered.
type Assign<K> = fn(&[&K], &[K], usize, &mut Vec<u32>);

/// The last key of each range but the final one.
#[derive(Clone)]
enum Bounds<K> {
    Known(Arc<[K]>),
    /// Sampling holds on to a lineage, which is let go once the bounds are known.
    Unsampled(Arc<dyn Fn() -> Result<Vec<K>> + Send + Sync>),
}

/// A partitioner that is ready for use.
pub(in crate::engine) struct Router<K> {
    assign: Assign<K>,
    bounds: Arc<[K]>,
    partitions: usize,
}

impl<K> Router<K> {
    /// The partition of each key.
    pub fn places<'a>(&self, keys: impl Iterator<Item = &'a K>) -> Vec<u32>
    where
        K: 'a,
    {
        let keys = Vec::from_iter(keys);
        let mut places = Vec::with_capacity(keys.len());
        (self.assign)(&keys, &self.bounds, self.partitions, &mut places);
        places
    }
}

impl<K: Data> Partitioner<K> {
    /// Spreads keys over `partitions` by a hash that is the same in every run.
    pub fn hash(partitions: usize) -> Self
    where
        K: Hash,
    {
        let assign: Assign<K> = |keys, _, count, places| {
            places.extend(keys.iter().map(|key| place_of(hash_of(key), 0, count)));
        };
        Self { partitions, assign, ranges: None }
    }

    /// Gives each of `partitions` a range of keys, in order, with about equally many of the rows of
    /// `pairs` in each. Those are sampled by the first job that needs the ranges.
    #[track_caller]
    pub fn range<V: Data>(pairs: &Rdd<(K, V)>, partitions: usize) -> Self
    where
        K: Portable + PartialOrd,
    {
        let (pairs, operator) = (pairs.clone(), Operator::here("sample keys"));
        let bounds =
            Bounds::Unsampled(Arc::new(move || sample_bounds(&pairs, partitions, operator)));
        let assign: Assign<K> = |keys, bounds, _, places| {
            places.extend(
                keys.iter().map(|key| bounds.partition_point(|bound| precedes(bound, key)) as u32),
            );
        };
        Self { partitions, assign, ranges: Some(Arc::new(Mutex::new(bounds))) }
    }

    /// The number of partitions.
    pub fn num_partitions(&self) -> usize {
        self.partitions
    }

    pub(in crate::engine) fn is_range(&self) -> bool {
        self.ranges.is_some()
    }

    /// This may run a job, to sample the bounds.
    pub(in crate::engine) fn router(&self) -> Result<Router<K>> {
        let router = |bounds| Router { assign: self.assign, bounds, partitions: self.partitions };
        let Some(ranges) = &self.ranges else { return Ok(router(Arc::default())) };
        loop {
            let sample = match lock(ranges).clone() {
                Bounds::Known(bounds) => return Ok(router(bounds)),
                Bounds::Unsampled(sample) => sample,
            };
            let sampled = sample()?.into();
            // Of jobs that race here, all go by the first.
            if let unsampled @ Bounds::Unsampled(_) = &mut *lock(ranges) {
                *unsampled = Bounds::Known(sampled);
            }
        }
    }
}

fn sample_bounds<K: Portable + PartialOrd, V: Data>(
    pairs: &Rdd<(K, V)>,
    ranges: usize,
    operator: Operator,
) -> Result<Vec<K>> {
    if ranges == 1 {
        return Ok(Vec::new());
    }
    let wanted =
        (SAMPLES_PER_RANGE * ranges).min(1 << 20).div_ceil(pairs.num_partitions().max(1)).max(16);
    // Keeps a key in about every `stride`, and halves the sample whenever it has doubled.
    let sample = |partition: usize, batches: Batches<(K, V)>| {
        let jitter = Key::new(partition as u64, "ranges");
        let (mut keys, mut stride, mut next, mut seen) = (Vec::new(), 1, 0, 0);
        for batch in batches {
            let batch = batch?;
            while let Some((key, _)) = batch.iter().nth(next - seen) {
                keys.push(key.clone());
                if keys.len() == 2 * wanted {
                    (keys, stride) = (keys.into_iter().step_by(2).collect(), 2 * stride);
                }
                next += 1 + jitter.child(next as u64).below(2 * stride - 1);
            }
            seen += batch.len();
        }
        let weight = seen as f64 / keys.len() as f64;
        Ok(Vec::from_iter(keys.into_iter().map(|key| (key, weight))))
    };
    let keys: Vec<_> = pairs.run_as(operator, sample)?.into_iter().flatten().collect();
    // In a task, so that a comparison that panics is an error.
    let choose = |_| {
        let mut keys = keys.clone();
        keys.sort_by(|a, b| compare(&a.0, &b.0));
        let share = keys.iter().map(|key| key.1).sum::<f64>() / ranges as f64;
        let (mut bounds, mut below) = (Vec::new(), 0.0);
        for (key, weight) in keys {
            below += weight;
            let is_due = bounds.len() + 1 < ranges && below >= share * (bounds.len() + 1) as f64;
            if is_due && bounds.last().is_none_or(|last| precedes(last, &key)) {
                bounds.push(key);
            }
        }
        Ok(bounds)
    };
    Ok(pairs.context().run_tasks("choose ranges", 1, choose)?.concat())
}

/// Equal partitioners put every key in the same partition. Ranges equal only their own clones.
impl<K> PartialEq for Partitioner<K> {
    fn eq(&self, other: &Self) -> bool {
        self.partitions == other.partitions
            && self.ranges.as_ref().map(Arc::as_ptr) == other.ranges.as_ref().map(Arc::as_ptr)
    }
}

impl<K> Clone for Partitioner<K> {
    fn clone(&self) -> Self {
        Self { ranges: self.ranges.clone(), ..*self }
    }
}

impl<K> fmt::Debug for Partitioner<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(if self.ranges.is_some() { "Range" } else { "Hash" })
            .field(&self.partitions)
            .finish()
    }
}
