//! Moves elements between partitions, and works on them by key in bounded memory.
//!
//! On the map side a `writer` sorts elements into blocks by destination, as a `partitioner` says.
//! The blocks cross the seam, and are kept for later jobs. On the reduce side they are `combine`d,
//! `group`ed, `join`ed or `sort`ed. Input too large for that is first split into `buckets` by hash.
//!
//! Every such decision goes by fixed sizes and by the data, never by free memory or threads, and
//! blocks are read in the order of their senders. The memory limit decides only where a block is
//! kept. So the elements and their order are the same under any limit.

mod buckets;
mod combine;
mod deliver;
mod group;
mod hash;
mod join;
mod partitioner;
mod sort;
mod stage;
#[cfg(test)]
mod tests;
mod writer;

pub use partitioner::Partitioner;

pub(super) use buckets::{Bucket, reduce_buckets};
pub(super) use combine::{Combiner, combine_bucket, combine_partition};
pub(super) use group::group_bucket;
pub(super) use hash::hash_of;
pub(super) use join::join_bucket;
pub(super) use partitioner::Router;
pub(super) use sort::{compare, sort_blocks};
pub(super) use stage::{Exchange, Outbox};
pub(super) use writer::Writer;

/// The most data that a task works on at once. Tests use less, to reach every path quickly.
const BUCKET_BYTES: usize = if cfg!(test) { 16 << 10 } else { 32 << 20 };

/// About what a shuffling task holds besides its blocks: a bucket, with its tables and buffers.
pub(super) const WORKING_BYTES: usize = 3 * BUCKET_BYTES;
