//! Sorts a task's elements into blocks by destination.

use crate::Result;
use crate::engine::Portable;
use crate::engine::batch::Batch;
use crate::engine::storage::{Block, Depot, estimate};

/// The open buffers of one writer should stay in the L2 or L3 cache.
const BUFFERED_BYTES: usize = 4 << 20;
/// Blocks aim for between these sizes: worth a write to disk, yet served from the allocator's heap.
const BLOCK_BYTES: (usize, usize) = (4 << 10, 64 << 10);

/// Blocks with their destinations. Each destination's are in order.
pub(super) type Addressed<T> = Vec<(usize, Block<T>)>;

pub(in crate::engine) struct Writer<T> {
    depot: Depot,
    buffers: Vec<Vec<T>>,
    blocks: Addressed<T>,
}

impl<T: Portable> Writer<T> {
    pub(super) fn new(depot: Depot, destinations: usize) -> Self {
        Self { depot, buffers: vec![Vec::new(); destinations], blocks: Vec::new() }
    }

    /// Sends each element to the destination at the same position of `places`.
    pub fn write(&mut self, batch: Batch<T>, places: &[u32]) -> Result<()> {
        let block_bytes = (BUFFERED_BYTES / self.buffers.len()).clamp(BLOCK_BYTES.0, BLOCK_BYTES.1);
        let block_len = (block_bytes * batch.len() / estimate(batch.iter()).max(1)).max(1);
        for (item, &place) in batch.into_vec().into_iter().zip(places) {
            let buffer = &mut self.buffers[place as usize];
            if buffer.len() >= buffer.capacity().min(block_len) {
                self.renew(place as usize, block_len)?;
                self.buffers[place as usize].push(item);
            } else {
                buffer.push(item);
            }
        }
        Ok(())
    }

    /// Closes a destination's block, and opens one with room for `len` elements.
    #[cold]
    fn renew(&mut self, place: usize, len: usize) -> Result<()> {
        let full = std::mem::replace(&mut self.buffers[place], Vec::with_capacity(len));
        if !full.is_empty() {
            self.blocks.push((place, self.depot.store(full)?));
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Addressed<T>> {
        (0..self.buffers.len()).try_for_each(|place| self.renew(place, 0))?;
        Ok(self.blocks)
    }
}
