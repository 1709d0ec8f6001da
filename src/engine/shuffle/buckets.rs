//! Splits a partition by hash until each part is small enough to work on in memory.

use std::sync::Arc;

use super::hash::{hash_of, place_of};
use super::writer::Addressed;
use super::{BUCKET_BYTES, Writer};
use crate::Result;
use crate::engine::pipeline::Source;
use crate::engine::storage::{Block, Depot, Pool, total_bytes};
use crate::engine::task::Task;
use crate::engine::{HashKey, Portable};

const MAX_FAN_OUT: usize = 256;

/// All pairs with certain keys, from one or two collections.
pub(in crate::engine) struct Bucket<K, A, B> {
    pub left: Vec<Block<(K, A)>>,
    pub right: Vec<Block<(K, B)>>,
    /// Whether all its keys are known to have one hash, so that splitting is no use.
    is_one_key: bool,
    level: u32,
    pool: Arc<Pool>,
}

impl<K: HashKey, A: Portable, B: Portable> Bucket<K, A, B> {
    pub fn new(left: Vec<Block<(K, A)>>, right: Vec<Block<(K, B)>>, pool: &Arc<Pool>) -> Self {
        Self { left, right, is_one_key: false, level: 0, pool: Arc::clone(pool) }
    }

    /// Whether work that would hold `bytes` at once should go ahead, rather than wait for a split.
    /// It is an error if one key needs more than the memory limit.
    pub(super) fn admits(&self, bytes: usize) -> Result<bool> {
        if self.is_one_key && bytes > self.pool.limit().max(BUCKET_BYTES) {
            let [size, limit] = [bytes, self.pool.limit()].map(|n| bytesize::ByteSize(n as u64));
            return Err(Task::failure(format!(
                "the values of one key take {size}, but the memory limit is {limit}; \
                 fold them as they come with aggregate_by_key or reduce_by_key, or raise the limit"
            )));
        }
        Ok(self.is_one_key || bytes <= BUCKET_BYTES)
    }

    fn split(self) -> Result<Vec<Self>> {
        let bytes = total_bytes(&self.left) + total_bytes(&self.right);
        let count = (2 * bytes).div_ceil(BUCKET_BYTES).clamp(4, MAX_FAN_OUT);
        let (level, depot) = (self.level + 1, Depot::new(&self.pool));
        let mut parts: Vec<_> =
            (0..count).map(|_| Self { level, ..Self::new(vec![], vec![], &self.pool) }).collect();
        let mut hashes = vec![(u64::MAX, 0); count];
        for (place, block) in scatter(self.left, level, &depot, &mut hashes)? {
            parts[place].left.push(block);
        }
        for (place, block) in scatter(self.right, level, &depot, &mut hashes)? {
            parts[place].right.push(block);
        }
        parts
            .iter_mut()
            .zip(hashes)
            .for_each(|(part, (least, most))| part.is_one_key = least == most);
        Ok(parts)
    }
}

/// Deals pairs to as many places as `hashes` has, and widens each to the least and greatest hash there.
fn scatter<K: HashKey, V: Portable>(
    blocks: Vec<Block<(K, V)>>,
    level: u32,
    depot: &Depot,
    hashes: &mut [(u64, u64)],
) -> Result<Addressed<(K, V)>> {
    let mut writer = Writer::new(depot.clone(), hashes.len());
    for block in blocks {
        let batch = block.load()?;
        let place = |(key, _): &(K, V)| {
            let hash = hash_of(key);
            let place = place_of(hash, level, hashes.len());
            let (least, most) = &mut hashes[place as usize];
            (*least, *most) = (hash.min(*least), hash.max(*most));
            place
        };
        let places = Vec::from_iter(batch.iter().map(place));
        writer.write(batch, &places)?;
    }
    writer.finish()
}

/// The batches that `reduce` gives for `bucket`. Where it declines, the bucket is split, and it is
/// offered each part in turn.
pub(in crate::engine) fn reduce_buckets<K: HashKey, A: Portable, B: Portable>(
    bucket: Bucket<K, A, B>,
    reduce: impl Fn(&Bucket<K, A, B>) -> Result<Option<Source>> + 'static,
) -> Source {
    let mut pending = vec![bucket];
    let mut next_output = move || {
        while let Some(bucket) = pending.pop() {
            match reduce(&bucket)? {
                Some(output) => return Ok(Some(output)),
                None => pending.extend(bucket.split()?.into_iter().rev()),
            }
        }
        Ok(None)
    };
    let outputs = std::iter::from_fn(move || next_output().transpose());
    Box::new(
        outputs.flat_map(|output| {
            output.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        }),
    )
}
