//! What running jobs tell their listeners.

use std::panic::Location;
use std::time::Duration;

/// Something that happened in a job.
///
/// Each job, stage and task is also a [`tracing`] span with the same figures.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// An action has begun.
    #[non_exhaustive]
    JobStarted {
        /// The job.
        job: u64,
        /// The action.
        name: &'static str,
        /// Where the program called it.
        call_site: &'static Location<'static>,
    },
    /// A stage is about to run its tasks.
    #[non_exhaustive]
    StageStarted {
        /// Its job.
        job: u64,
        /// The stage.
        stage: u64,
        /// The action or shuffle that it serves.
        name: &'static str,
        /// How many tasks it has.
        tasks: usize,
    },
    /// A task succeeded.
    #[non_exhaustive]
    TaskFinished {
        /// Its stage.
        stage: u64,
        /// The partition that it computed.
        partition: usize,
        /// How long it took.
        elapsed: Duration,
        /// What it moved.
        metrics: TaskMetrics,
    },
    /// An attempt at a task failed, other than by being cancelled.
    #[non_exhaustive]
    TaskFailed {
        /// Its stage.
        stage: u64,
        /// The partition that it was computing.
        partition: usize,
        /// The error's message.
        message: String,
    },
    /// All tasks of a stage have ended, in success or not.
    #[non_exhaustive]
    StageFinished {
        /// The stage.
        stage: u64,
        /// How long it took.
        elapsed: Duration,
    },
    /// An action has ended.
    #[non_exhaustive]
    JobFinished {
        /// The job.
        job: u64,
        /// How long it took.
        elapsed: Duration,
        /// Whether it gave a result.
        succeeded: bool,
    },
}

/// What one task moved. Sizes in memory are estimates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskMetrics {
    /// The elements that reached the action or shuffle.
    pub rows: u64,
    /// The size in memory of what it took from shuffles.
    pub shuffle_read_bytes: u64,
    /// The size in memory of what it gave to a shuffle.
    pub shuffle_written_bytes: u64,
    /// The bytes that it wrote to scratch files.
    pub spilled_bytes: u64,
}

/// Receives the events of a context. See [`ContextBuilder::listener`](super::ContextBuilder::listener).
pub trait Listener: Send + Sync + 'static {
    /// Called on the thread where the event happened, so it should return quickly.
    fn on_event(&self, event: &Event);
}

impl<F: Fn(&Event) + Send + Sync + 'static> Listener for F {
    fn on_event(&self, event: &Event) {
        self(event);
    }
}
