//! The lazy partitioned collection, and the jobs that compute it.
//!
//! An [`Rdd`] is a typed handle on an untyped `lineage::Node`, and its methods are in `ops`. An
//! action starts a `job`, which runs a stage for each `shuffle` that it needs and then its own. A
//! stage is one `task` per partition. A task flattens the lineage of its partition into a
//! `pipeline` and pulls `batch`es through it. Whatever leaves a partition passes through the
//! `seam`, and whatever is kept is in `storage`.

mod batch;
mod cancel;
mod context;
mod events;
mod job;
mod lineage;
mod moments;
mod ops;
mod pipeline;
pub(crate) mod random;
mod rdd;
mod seam;
mod settings;
mod shared;
mod shuffle;
mod sketch;
mod storage;
mod task;

pub use cancel::CancelToken;
pub use context::Context;
pub use events::{Event, Listener, TaskMetrics};
pub use ops::{Histogram, PartitionIter, Stats};
pub use rdd::{Data, HashKey, Portable, Rdd};
pub use settings::ContextBuilder;
pub use shared::{Accumulator, Broadcast};
pub use shuffle::Partitioner;
pub use storage::StorageLevel;

pub(crate) use moments::Moments;
pub(crate) use ops::{Items, slice_bounds};
pub(crate) use pipeline::{Batches, with_stack};
pub(crate) use settings::{MAX_PARTITIONS, check_count};
pub(crate) use sketch::QuantileSketch;
pub(crate) use storage::{check_fits, serialize_or_measure};
