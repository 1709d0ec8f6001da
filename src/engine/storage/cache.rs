//! Keeps computed partitions for later actions.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::pool::Evict;
use super::spill::Spill;
use super::{Block, Pool, estimate, lock};
use crate::Result;
use crate::engine::batch::{AnyBatch, Batch};
use crate::engine::lineage::{Compute, Node};
use crate::engine::pipeline::{Batches, Source, Step};
use crate::engine::rdd::Keeps;
use crate::engine::{Portable, Rdd};

/// Where [`Rdd::persist`] keeps partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageLevel {
    /// In memory. A partition that does not fit, or is evicted, is computed again when needed.
    Memory,
    /// In memory, but what does not fit or is evicted goes to disk.
    MemoryAndDisk,
    /// On disk.
    Disk,
}

impl<T: Portable> Rdd<T> {
    /// [`persist`](Self::persist) in memory.
    #[track_caller]
    pub fn cache(&self) -> Self {
        self.persist_as("cache", StorageLevel::Memory)
    }

    /// The same collection, but each partition is kept once an action has computed all of it.
    ///
    /// Use the returned collection. What it keeps is freed with its last handle, or by
    /// [`unpersist`](Self::unpersist). Under the memory limit, whole partitions are evicted from
    /// the collections that have gone longest unused, never for another partition of their own.
    #[track_caller]
    pub fn persist(&self, level: StorageLevel) -> Self {
        self.persist_as("persist", level)
    }

    #[track_caller]
    fn persist_as(&self, name: &'static str, level: StorageLevel) -> Self {
        let pool = Arc::clone(self.context.pool());
        let cache = Arc::new(Cache::<T> {
            level,
            state: Mutex::new(State {
                partitions: vec![None; self.num_partitions()],
                ..State::default()
            }),
            enabled: true.into(),
            last_used: pool.now().into(),
            pool,
        });
        cache.pool.register(Arc::downgrade(&cache) as Weak<dyn Evict>);
        self.child(name, Keeps::ALL, Compute::Cache(cache))
    }

    /// Whether it is a source or a cache, rather than steps that each action repeats.
    pub(crate) fn is_stored(&self) -> bool {
        self.node.parents.is_empty() || matches!(self.node.compute, Compute::Cache(_))
    }

    /// Frees what this collection keeps, and keeps no more. It still computes the same elements.
    /// Does nothing unless this is the result of `cache` or `persist`.
    pub fn unpersist(&self) {
        if let Compute::Cache(store) = &self.node.compute {
            store.disable();
        }
    }

    /// Computes the collection now, writes it to scratch files, and returns it without its lineage.
    ///
    /// An iterative job can so let go of its earlier steps and their shuffles. With the lineage
    /// gone, a damaged scratch file is an error.
    #[track_caller]
    pub fn checkpoint(&self) -> Result<Self> {
        let spill = Arc::new(Spill::new(self.context.pool().scratch().into()));
        let write = |batch: Result<Batch<T>>| {
            batch.and_then(|b| Block::on_disk(&b, estimate(b.iter()), &spill))
        };
        let job = self.job("checkpoint");
        let partitions =
            job.compute(job.action(), &self.node, 0..self.num_partitions(), |_, input| {
                let batches: Batches<T> = input.typed();
                batches.map(write).collect::<Result<Arc<[_]>>>()
            })?;
        let read = move |_, partition| {
            let at = partitions.partition_point(|&(index, _)| index < partition);
            Ok(replay(Arc::clone(&partitions[at].1)))
        };
        let mut node =
            Node::new(&self.context, "checkpoint", self.num_partitions(), &[], Compute::open(read));
        Keeps::ALL.inherit(&self.node, &mut node);
        Ok(Self::new(&self.context, node))
    }
}

/// The partitions of one cached collection.
pub(in crate::engine) trait Store: Send + Sync {
    /// The batches of `partition`, if it is stored.
    fn replay(&self, partition: usize) -> Option<Source>;

    /// A step that stores what passes through it as `partition`.
    fn record(self: Arc<Self>, partition: usize) -> Box<dyn Step>;

    fn disable(&self);

    fn describe(&self) -> String;
}

/// Two jobs that race for a partition both compute it. Waiting could deadlock, since a waiting
/// thread may be the one that stole the other's work.
struct Cache<T> {
    level: StorageLevel,
    pool: Arc<Pool>,
    state: Mutex<State<T>>,
    enabled: AtomicBool,
    last_used: AtomicU64,
}

struct State<T> {
    partitions: Vec<Option<Arc<[Block<T>]>>>,
    /// The partitions that hold any memory.
    in_memory: BTreeSet<usize>,
    /// The file goes when its last block does.
    spill: Weak<Spill>,
}

impl<T> Default for State<T> {
    fn default() -> Self {
        Self { partitions: Vec::new(), in_memory: BTreeSet::new(), spill: Weak::new() }
    }
}

fn replay<T: Portable>(blocks: Arc<[Block<T>]>) -> Source {
    Box::new((0..blocks.len()).map(move |index| blocks[index].load().map(Batch::erase)))
}

impl<T: Portable> Cache<T> {
    fn write_to_disk(&self, batch: &Batch<T>, bytes: usize) -> Result<Block<T>> {
        let mut state = lock(&self.state);
        let spill = state.spill.upgrade().filter(|spill| !spill.is_lost());
        let spill = spill.unwrap_or_else(|| Arc::new(Spill::new(self.pool.scratch().into())));
        state.spill = Arc::downgrade(&spill);
        drop(state);
        Block::on_disk(batch, bytes, &spill)
    }

    fn put(&self, partition: usize, blocks: Arc<[Block<T>]>) {
        let mut state = lock(&self.state);
        if self.enabled.load(Relaxed) {
            if blocks.iter().any(Block::is_in_memory) {
                state.in_memory.insert(partition);
            }
            state.partitions[partition] = Some(blocks);
        }
    }
}

impl<T: Portable> Store for Cache<T> {
    fn replay(&self, partition: usize) -> Option<Source> {
        self.last_used.store(self.pool.now(), Relaxed);
        let blocks = lock(&self.state).partitions[partition].clone()?;
        (!blocks.iter().any(Block::is_lost)).then(|| replay(blocks))
    }

    fn record(self: Arc<Self>, partition: usize) -> Box<dyn Step> {
        Box::new(Recorder {
            blocks: self.enabled.load(Relaxed).then(Vec::new),
            cache: self,
            partition,
        })
    }

    fn disable(&self) {
        self.enabled.store(false, Relaxed);
        let mut state = lock(&self.state);
        state.partitions.fill(None);
        state.in_memory.clear();
    }

    fn describe(&self) -> String {
        let state = lock(&self.state);
        let stored = || state.partitions.iter().flatten();
        let size = |in_memory: bool| {
            let blocks =
                stored().flat_map(|blocks| &blocks[..]).filter(|b| b.is_in_memory() == in_memory);
            bytesize::ByteSize(blocks.map(Block::bytes).sum::<usize>() as u64)
        };
        let (count, all) = (stored().count(), state.partitions.len());
        match self.level {
            _ if !self.enabled.load(Relaxed) => "unpersisted".into(),
            StorageLevel::Memory => format!("{count} of {all} cached, {} in memory", size(true)),
            _ => format!(
                "{count} of {all} cached, {} in memory, {} on disk",
                size(true),
                size(false)
            ),
        }
    }
}

impl<T: Portable> Evict for Cache<T> {
    fn last_used(&self) -> u64 {
        self.last_used.load(Relaxed)
    }

    fn evict_one(&self) -> bool {
        let mut state = lock(&self.state);
        let Some(partition) = state.in_memory.pop_last() else { return false };
        let blocks = state.partitions[partition].take();
        drop(state);
        if let (Some(blocks), StorageLevel::MemoryAndDisk) = (blocks, self.level) {
            let move_out = |block: &Block<T>| match block.is_in_memory() {
                true => self.write_to_disk(&block.load()?, block.bytes()),
                false => Ok(block.clone()),
            };
            // If the disk refuses it, the lineage still has it.
            if let Ok(blocks) = blocks.iter().map(move_out).collect() {
                self.put(partition, blocks);
            }
        }
        true
    }
}

struct Recorder<T> {
    cache: Arc<Cache<T>>,
    partition: usize,
    /// `None` once the partition is known not to be kept.
    blocks: Option<Vec<Block<T>>>,
}

impl<T: Portable> Step for Recorder<T> {
    fn push(&mut self, batch: AnyBatch) -> Result<AnyBatch> {
        let Self { cache, blocks: Some(blocks), .. } = self else { return Ok(batch) };
        let mut batch = batch.typed::<T>();
        let bytes = estimate(batch.iter());
        let in_memory = cache.level != StorageLevel::Disk;
        match in_memory.then(|| cache.pool.reserve(bytes, Some(&**cache))).flatten() {
            None if cache.level == StorageLevel::Memory => self.blocks = None,
            None => blocks.push(cache.write_to_disk(&batch, bytes)?),
            reservation => {
                batch = batch.into_shared();
                blocks.push(Block::in_memory(batch.clone(), bytes, reservation));
            }
        }
        Ok(batch.erase())
    }

    fn finish(&mut self) {
        if let Some(blocks) = self.blocks.take() {
            self.cache.put(self.partition, blocks.into());
        }
    }
}
