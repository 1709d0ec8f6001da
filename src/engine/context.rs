//! The entry point: threads, settings and listeners.

use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::seam::Seam;
use super::settings::Settings;
use super::storage::{Pool, lock};
use super::{CancelToken, ContextBuilder, Event};
use crate::{Error, Result};

/// Default partition counts depend on the data alone, so results are the same on any machine.
/// This many keep 64 cores busy, and cost two cores a few microseconds.
const SPREAD: usize = 64;

/// Owns the worker threads and makes collections. Cloning it gives another handle on the same.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::builder().threads(2).build()?;
/// assert_eq!(ctx.range(0..100).sum()?, 4950);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    threads: rayon::ThreadPool,
    settings: Settings,
    pool: Arc<Pool>,
    seam: Seam,
    /// Obeyed by the jobs that are running now.
    cancel: Mutex<CancelToken>,
}

impl Context {
    /// A context with the default settings, or those of the environment. See [`ContextBuilder`].
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts from the default settings.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The context that the whole process shares. See [`ContextBuilder::get_or_create`].
    pub fn get_or_create() -> Result<Self> {
        Self::builder().get_or_create()
    }

    pub(super) fn start(settings: Settings) -> Result<Self> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(settings.threads)
            .thread_name(|index| format!("firesteel-{index}"))
            .build()
            .map_err(|cause| {
                Error::parameter(
                    "threads",
                    format!("few enough to start ({cause})"),
                    settings.threads,
                )
            })?;
        let pool = Arc::new(Pool::new(settings.memory_limit, settings.scratch.clone()));
        Ok(Self(Arc::new(Shared {
            threads,
            settings,
            pool,
            seam: Seam::Local,
            cancel: Mutex::default(),
        })))
    }

    /// Its name in logs.
    pub fn name(&self) -> &str {
        &self.0.settings.name
    }

    /// The bytes that caches and shuffles may keep in memory.
    pub fn memory_limit(&self) -> u64 {
        self.pool().limit() as u64
    }

    /// The bytes that caches and shuffles keep in memory now, by estimate.
    pub fn memory_used(&self) -> u64 {
        self.pool().used() as u64
    }

    /// Cancels the jobs that are running now. To cancel only some, use a [`CancelToken`].
    pub fn cancel_all_jobs(&self) {
        std::mem::take(&mut *lock(&self.0.cancel)).cancel();
    }

    /// The number of worker threads.
    pub fn threads(&self) -> usize {
        self.0.threads.current_num_threads()
    }

    /// How many partitions to make of `size` units of work, when a partition is worth making for
    /// `least` units and should not exceed `most`. The `partitions` setting overrides the choice.
    pub(crate) fn partitions_for(&self, size: u64, least: u64, most: u64) -> usize {
        let chosen = || (size / least).clamp(1, SPREAD as u64).max(size.div_ceil(most)) as usize;
        self.0.settings.partitions.unwrap_or_else(chosen)
    }

    /// Runs `work` where rayon's parallel iterators use this context's threads.
    pub(crate) fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.0.threads.install(work)
    }

    /// Where scratch files go.
    pub(crate) fn scratch_folder(&self) -> &Path {
        self.pool().scratch()
    }

    /// Runs `work`, which starts many short jobs, on one of this context's threads. That spares
    /// each job the waking of a worker and then of the caller.
    pub(crate) fn iterate<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        let tokens = CancelToken::in_force();
        self.install(|| CancelToken::under(tokens, work))
    }

    pub(super) fn pool(&self) -> &Arc<Pool> {
        &self.0.pool
    }

    pub(super) fn task_retries(&self) -> u32 {
        self.0.settings.task_retries
    }

    pub(super) fn cancel_token(&self) -> CancelToken {
        lock(&self.0.cancel).clone()
    }

    pub(super) fn seam(&self) -> &Seam {
        &self.0.seam
    }

    /// A number for a job, stage or node. They are unique in the process, since a lineage or an
    /// accumulator may span contexts.
    pub(super) fn next_id(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        NEXT.fetch_add(1, Relaxed)
    }

    pub(super) fn emit(&self, event: &Event) {
        self.0.settings.listeners.iter().for_each(|listener| listener.on_event(event));
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("name", &self.name())
            .field("threads", &self.threads())
            .finish_non_exhaustive()
    }
}
