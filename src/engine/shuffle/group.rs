//! Collects the values of each key.

use super::Bucket;
use super::hash::KeyIndex;
use crate::Result;
use crate::engine::batch::batched;
use crate::engine::pipeline::Source;
use crate::engine::storage::{Block, total_bytes};
use crate::engine::{Data, HashKey, Portable};

/// Yields `emit(key, left values, right values)` for each key, unless the bucket is too large.
pub(in crate::engine) fn group_bucket<K: HashKey, A: Portable, B: Portable, O: Data>(
    bucket: &Bucket<K, A, B>,
    emit: fn(K, Vec<A>, Vec<B>) -> O,
) -> Result<Option<Source>> {
    if !bucket.admits(total_bytes(&bucket.left) + total_bytes(&bucket.right))? {
        return Ok(None);
    }
    let mut index = KeyIndex::with_capacity(0);
    let mut left = collect(&bucket.left, &mut index)?.into_iter();
    let mut right = collect(&bucket.right, &mut index)?.into_iter();
    let group =
        move |key| emit(key, left.next().unwrap_or_default(), right.next().unwrap_or_default());
    Ok(Some(batched(index.take_keys().into_iter().map(group))))
}

/// The values of each key in `index`, up to the last that `blocks` have.
fn collect<K: HashKey, V: Portable>(
    blocks: &[Block<(K, V)>],
    index: &mut KeyIndex<K>,
) -> Result<Vec<Vec<V>>> {
    let (mut groups, mut ids) = (Vec::<Vec<V>>::new(), Vec::new());
    for block in blocks {
        let batch = block.load()?;
        index.number(batch.as_slice(), &mut ids);
        groups.resize_with(index.keys().len(), Vec::new);
        batch.for_each_value(&ids, |id, value| {
            let group = &mut groups[id as usize];
            // Many keys have one value, for which a first push would make room for four.
            group.reserve_exact(usize::from(group.is_empty()));
            group.push(value);
        });
    }
    Ok(groups)
}
