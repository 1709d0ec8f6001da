//! The arithmetic of sharing bytes and files out among partitions.

use std::ops::Range;

use crate::Result;
use crate::engine::slice_bounds;
use crate::engine::{MAX_PARTITIONS, check_count};

/// The largest split, which is also Hadoop's block size for local files.
pub(super) const MOST_BYTES: u64 = 32 << 20;

/// The size of Spark's splits, for files of `total` bytes.
pub(super) fn spark_size(total: u64, min_partitions: usize) -> Result<u64> {
    check_count("min_partitions", min_partitions, MAX_PARTITIONS)?;
    Ok((total / min_partitions as u64).clamp(1, MOST_BYTES))
}

/// Spark's splits of a file: `size` bytes each, but the last may be up to a tenth longer.
pub(super) fn as_spark(len: u64, size: u64) -> Vec<Range<u64>> {
    let (mut splits, mut start) = (Vec::new(), 0);
    while len - start > size + size / 10 {
        splits.push(start..start + size);
        start += size;
    }
    splits.push(start..len);
    splits
}

/// Equal splits of a file, as many as its share of `total` bytes earns it of the `partitions`.
pub(super) fn evenly(len: u64, total: u64, partitions: usize) -> Vec<Range<u64>> {
    let share = (u128::from(len) * partitions as u128).div_ceil(u128::from(total)) as u64;
    let count = share.clamp(len.div_ceil(MOST_BYTES), len) as usize;
    (0..count).map(|index| slice_bounds(len, count, index)).collect()
}

/// At most `partitions` runs of consecutive items, of about equal cost. No cost may be zero.
pub(super) fn pack(costs: &[u64], partitions: usize) -> Vec<Range<usize>> {
    let total = u128::from(costs.iter().sum::<u64>());
    let mut runs: Vec<Range<usize>> = Vec::new();
    let (mut spent, mut previous) = (0, 0);
    for (item, &cost) in costs.iter().enumerate() {
        let partition = spent * partitions as u128 / total;
        match runs.last_mut() {
            Some(run) if partition == previous => run.end += 1,
            _ => runs.push(item..item + 1),
        }
        (spent, previous) = (spent + u128::from(cost), partition);
    }
    runs
}
