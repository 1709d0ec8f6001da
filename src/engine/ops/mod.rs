//! The transformations and actions of [`Rdd`](super::Rdd), by family.

mod actions;
mod by_key;
mod distinct;
mod elementwise;
mod joins;
mod large;
mod numbers;
mod ordering;
mod pairs;
mod partitions;
mod sampling;
mod sources;

pub use numbers::{Histogram, Stats};
pub use partitions::PartitionIter;

pub(crate) use large::Items;
pub(crate) use sources::slice_bounds;
