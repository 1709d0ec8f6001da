//! A run of elements, in memory or on disk.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::pool::Reservation;
use super::spill::{Extent, Spill};
use super::{Pool, estimate};
use crate::engine::Portable;
use crate::engine::batch::Batch;
use crate::engine::task::Task;
use crate::{Error, Result};

/// Cloning shares the storage.
#[derive(Clone)]
pub(in crate::engine) struct Block<T>(Arc<Contents<T>>);

struct Contents<T> {
    len: usize,
    /// The estimated size in memory, wherever it is. So what is decided by it does not depend on
    /// the memory limit.
    bytes: usize,
    place: Place<T>,
}

enum Place<T> {
    Memory { batch: Batch<T>, _reservation: Option<Reservation> },
    Disk(Arc<Spill>, Extent),
}

impl<T: Portable> Block<T> {
    pub(super) fn in_memory(
        batch: Batch<T>,
        bytes: usize,
        reservation: Option<Reservation>,
    ) -> Self {
        let (len, batch) = (batch.len(), batch.into_shared());
        Self(Arc::new(Contents {
            len,
            bytes,
            place: Place::Memory { batch, _reservation: reservation },
        }))
    }

    pub(super) fn on_disk(batch: &Batch<T>, bytes: usize, spill: &Arc<Spill>) -> Result<Self> {
        let encoded = batch
            .iter()
            .try_fold(Vec::with_capacity(bytes), |out, item| postcard::to_extend(item, out));
        let place = Place::Disk(Arc::clone(spill), spill.write(&encoded.map_err(unsuited::<T>)?)?);
        Ok(Self(Arc::new(Contents { len: batch.len(), bytes, place })))
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    pub(super) fn is_in_memory(&self) -> bool {
        matches!(self.0.place, Place::Memory { .. })
    }

    pub(super) fn is_lost(&self) -> bool {
        matches!(&self.0.place, Place::Disk(spill, _) if spill.is_lost())
    }

    /// The elements. Long work on blocks passes through here, so this is where it is cancelled.
    pub fn load(&self) -> Result<Batch<T>> {
        Task::with_current(|task| task.map_or(Ok(()), Task::check_cancelled))?;
        let (spill, extent) = match &self.0.place {
            Place::Memory { batch, .. } => return Ok(batch.clone()),
            Place::Disk(spill, extent) => (spill, *extent),
        };
        let bytes = spill.read(extent)?;
        let mut decoder = postcard::Deserializer::from_bytes(&bytes);
        let mut items = Vec::with_capacity(self.len());
        for _ in 0..self.len() {
            items.push(T::deserialize(&mut decoder).map_err(unsuited::<T>)?);
        }
        match decoder.finalize() {
            Ok([]) => Ok(Batch::Owned(items)),
            _ => Err(unsuited::<T>(postcard::Error::DeserializeBadEncoding)),
        }
    }
}

fn unsuited<T>(cause: postcard::Error) -> Error {
    Error::data(format!(
        "{} does not survive being written to disk ({cause}); serde's untagged, flatten and skip_serializing_if cannot be used",
        std::any::type_name::<T>()
    ))
}

pub(in crate::engine) fn total_bytes<T: Portable>(blocks: &[Block<T>]) -> usize {
    blocks.iter().map(Block::bytes).sum()
}

/// Blocks cross the seam, where a transport would send their elements.
impl<T: Portable> Serialize for Block<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.load().map_err(ser::Error::custom)?.iter())
    }
}

impl<'de, T: Portable> Deserialize<'de> for Block<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = Vec::<T>::deserialize(deserializer)?;
        let bytes = estimate(items.iter());
        Ok(Self::in_memory(Batch::Owned(items), bytes, None))
    }
}

/// Makes the blocks of a shuffle: in memory while the pool allows it, and then in one scratch file.
#[derive(Clone)]
pub(in crate::engine) struct Depot {
    pool: Arc<Pool>,
    spill: Arc<Spill>,
}

impl Depot {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Self { pool: Arc::clone(pool), spill: Arc::new(Spill::new(pool.scratch().into())) }
    }

    pub fn is_lost(&self) -> bool {
        self.spill.is_lost()
    }

    pub fn store<T: Portable>(&self, items: Vec<T>) -> Result<Block<T>> {
        let bytes = estimate(items.iter());
        match self.pool.reserve_pinned(bytes) {
            None => Block::on_disk(&Batch::Owned(items), bytes, &self.spill),
            reservation => Ok(Block::in_memory(Batch::Owned(items), bytes, reservation)),
        }
    }
}
