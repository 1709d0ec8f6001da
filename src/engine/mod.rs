//! The lazy partitioned collection, and the jobs that compute it.
//!
//! An [`Rdd`] is a typed handle on an untyped `lineage::Node`. An action starts a `job`, which
//! runs one task per partition. A task flattens the lineage of its partition into a `pipeline`
//! and pulls `batch`es through it. Whatever leaves a partition passes through the `seam`.

mod actions;
mod batch;
mod cache;
mod context;
mod events;
mod job;
mod lineage;
mod partition_iter;
mod pipeline;
pub(crate) mod random;
mod rdd;
mod sampling;
mod seam;
mod sources;
mod transformations;

pub use context::{Context, ContextBuilder};
pub use events::{Event, Listener};
pub use partition_iter::PartitionIter;
pub use rdd::{Data, Portable, Rdd};

pub(crate) use pipeline::Batches;
pub(crate) use sources::slice_bounds;
