//! Where caches and shuffles keep their data: in memory up to the limit, and on disk beyond it.
//!
//! Both keep `block`s. A block either holds a reservation in the context's `pool`, for its
//! estimated `size`, or is a checksummed stretch of a `spill` file.

mod block;
mod cache;
mod machine;
mod pool;
mod size;
mod spill;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cache::StorageLevel;

pub(super) use block::{Block, Depot, total_bytes};
pub(super) use cache::Store;
pub(crate) use machine::check_fits;
pub(super) use pool::Pool;
pub(super) use size::estimate;
pub(crate) use size::serialize_or_measure;

/// No lock in the engine guards a state that a panic could leave half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
