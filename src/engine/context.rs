//! The entry point: threads, settings and listeners.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::seam::Seam;
use super::{Event, Listener};
use crate::{Error, Result};

/// Default partition counts depend on the data alone, so results are the same on any machine.
/// This many keep 64 cores busy, and cost two cores a few microseconds.
const SPREAD: usize = 64;

const MAX_THREADS: usize = 4096;
pub(super) const MAX_PARTITIONS: usize = 1 << 24;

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
    pool: rayon::ThreadPool,
    partitions: Option<usize>,
    listeners: Vec<Box<dyn Listener>>,
    seam: Seam,
    next_id: AtomicU64,
}

impl Context {
    /// A context with one thread per available core.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts from the default settings.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The number of worker threads.
    pub fn threads(&self) -> usize {
        self.0.pool.current_num_threads()
    }

    /// How many partitions to make of `size` units of work, when a partition is worth making for
    /// `least` units and should not exceed `most`. The `partitions` setting overrides the choice.
    pub(crate) fn partitions_for(&self, size: u64, least: u64, most: u64) -> usize {
        let chosen = || (size / least).clamp(1, SPREAD as u64).max(size.div_ceil(most)) as usize;
        self.0.partitions.unwrap_or_else(chosen)
    }

    /// Runs `work` where rayon's parallel iterators use this context's threads.
    pub(crate) fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.0.pool.install(work)
    }

    pub(super) fn seam(&self) -> &Seam {
        &self.0.seam
    }

    pub(super) fn next_id(&self) -> u64 {
        self.0.next_id.fetch_add(1, Relaxed)
    }

    pub(super) fn emit(&self, event: &Event) {
        self.0.listeners.iter().for_each(|listener| listener.on_event(event));
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("threads", &self.threads()).finish_non_exhaustive()
    }
}

/// The settings of a [`Context`].
#[derive(Default)]
#[must_use]
pub struct ContextBuilder {
    threads: Option<usize>,
    partitions: Option<usize>,
    listeners: Vec<Box<dyn Listener>>,
}

impl ContextBuilder {
    /// The number of worker threads. It never changes a result. Default: the available cores.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// The number of partitions that sources and readers make. Default: chosen by the data's size.
    pub fn partitions(mut self, partitions: usize) -> Self {
        self.partitions = Some(partitions);
        self
    }

    /// Adds a listener for the events of all jobs.
    pub fn listener(mut self, listener: impl Listener) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Checks the settings and starts the threads.
    pub fn build(self) -> Result<Context> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = check_count("threads", self.threads.unwrap_or_else(cores), MAX_THREADS)?;
        if let Some(partitions) = self.partitions {
            check_count("partitions", partitions, MAX_PARTITIONS)?;
        }
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("firesteel-{index}"))
            .build()
            .map_err(|cause| {
                Error::parameter("threads", format!("few enough to start ({cause})"), threads)
            })?;
        Ok(Context(Arc::new(Shared {
            pool,
            partitions: self.partitions,
            listeners: self.listeners,
            seam: Seam::Local,
            next_id: AtomicU64::new(0),
        })))
    }
}

pub(super) fn check_count(name: &'static str, count: usize, most: usize) -> Result<usize> {
    if !(1..=most).contains(&count) {
        return Err(Error::parameter(name, format!("between 1 and {most}"), count));
    }
    Ok(count)
}
