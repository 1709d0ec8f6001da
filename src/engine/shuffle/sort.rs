//! A stable sort of one partition: in memory if it fits, otherwise by merging sorted runs.

use std::cmp::Ordering;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::sync::Arc;

use super::{BUCKET_BYTES, Writer};
use crate::Result;
use crate::engine::Portable;
use crate::engine::batch::{BATCH_LEN, Batch, batched, next_batch};
use crate::engine::pipeline::Source;
use crate::engine::storage::{Block, Depot, Pool, total_bytes};

/// Orders keys. As in Spark, NaN equals itself and is above every number.
#[inline(always)]
pub(in crate::engine) fn compare<K: PartialOrd>(a: &K, b: &K) -> Ordering {
    let is_nan = |key: &K| key.partial_cmp(key).is_none();
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

#[inline(always)]
pub(super) fn precedes<K: PartialOrd>(a: &K, b: &K) -> bool {
    compare(a, b) == Ordering::Less
}

/// The pairs of `blocks` in the order of their keys. Equal keys keep their order.
pub(in crate::engine) fn sort_blocks<K, V>(
    blocks: Vec<Block<(K, V)>>,
    pool: &Arc<Pool>,
) -> Result<Source>
where
    K: Portable + PartialOrd,
    V: Portable,
{
    // A little slack spares a partition that is barely too large its trip through storage.
    if total_bytes(&blocks) <= 3 * BUCKET_BYTES / 2 {
        return Ok(batched(sorted(&blocks)?.into_iter()));
    }
    let (depot, mut runs, mut rest) = (Depot::new(pool), Vec::new(), &blocks[..]);
    while !rest.is_empty() {
        let mut bytes = 0;
        let fits = |block: &&Block<_>| {
            bytes += block.bytes();
            bytes - block.bytes() < BUCKET_BYTES
        };
        let len = rest.iter().take_while(fits).count();
        let mut pairs = sorted(rest.split_off(..len).unwrap_or_default())?.into_iter();
        let mut writer = Writer::<(K, V)>::new(depot.clone(), 1);
        while let Some(batch) = next_batch(&mut pairs) {
            writer.write(batch.typed(), &[0; BATCH_LEN])?;
        }
        runs.push(Run { blocks: writer.finish()?.into_iter(), pairs: Vec::new().into_iter() });
    }
    merge(runs)
}

fn sorted<K: Portable + PartialOrd, V: Portable>(blocks: &[Block<(K, V)>]) -> Result<Vec<(K, V)>> {
    let mut pairs = Vec::with_capacity(blocks.iter().map(Block::len).sum());
    for block in blocks {
        block.load()?.append_to(&mut pairs);
    }
    pairs.sort_by(|a, b| compare(&a.0, &b.0));
    Ok(pairs)
}

/// A sorted stretch, read a block at a time.
struct Run<T> {
    blocks: std::vec::IntoIter<(usize, Block<T>)>,
    pairs: std::vec::IntoIter<T>,
}

impl<T: Portable> Run<T> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<T>> {
        if self.pairs.len() == 0
            && let Some((_, block)) = self.blocks.next()
        {
            self.pairs = block.load()?.into_vec().into_iter();
        }
        Ok(self.pairs.next())
    }
}

fn merge<K: Portable + PartialOrd, V: Portable>(mut runs: Vec<Run<(K, V)>>) -> Result<Source> {
    let mut heads = BinaryHeap::new();
    for (run, pairs) in runs.iter_mut().enumerate() {
        heads.extend(pairs.next()?.map(|pair| Head { pair, run }));
    }
    let mut next_batch = move || {
        let mut output = Vec::with_capacity(BATCH_LEN);
        while output.len() < BATCH_LEN
            && let Some(mut head) = heads.peek_mut()
        {
            output.push(match runs[head.run].next()? {
                Some(next) => std::mem::replace(&mut head.pair, next),
                None => PeekMut::pop(head).pair,
            });
        }
        Ok((!output.is_empty()).then(|| Batch::Owned(output).erase()))
    };
    Ok(Box::new(std::iter::from_fn(move || next_batch().transpose())))
}

/// The next pair of a run. The least key is the greatest head, and then the earliest run.
struct Head<K, V> {
    pair: (K, V),
    run: usize,
}

impl<K: PartialOrd, V> Ord for Head<K, V> {
    fn cmp(&self, other: &Self) -> Ordering {
        compare(&other.pair.0, &self.pair.0).then(other.run.cmp(&self.run))
    }
}

impl<K: PartialOrd, V> PartialOrd for Head<K, V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K: PartialOrd, V> PartialEq for Head<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other) == Ordering::Equal
    }
}

impl<K: PartialOrd, V> Eq for Head<K, V> {}
