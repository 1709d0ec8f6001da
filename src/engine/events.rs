//! What running jobs tell their listeners.

/// Something that happened in a job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A stage is about to run its tasks.
    #[non_exhaustive]
    StageStarted {
        /// Identifies the stage within its context.
        stage: u64,
        /// The action or operation that the stage serves.
        name: &'static str,
        /// How many tasks it has.
        tasks: usize,
    },
    /// A task succeeded.
    #[non_exhaustive]
    TaskFinished {
        /// The stage of the task.
        stage: u64,
        /// The partition that it computed.
        partition: usize,
    },
    /// All tasks of a stage have ended, in success or not.
    #[non_exhaustive]
    StageFinished {
        /// The stage.
        stage: u64,
    },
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
