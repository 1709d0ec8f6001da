//! One attempt at one partition.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::lineage::Operator;
use super::shared::Updates;
use super::{CancelToken, TaskMetrics};
use crate::{Error, Result};

thread_local! {
    static CURRENT: RefCell<Option<Rc<Task>>> = const { RefCell::new(None) };
}

/// One run of one operator over one of its partitions.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub operator: Operator,
    /// The lineage node, or for an action the job.
    pub owner: u64,
    pub partition: usize,
    /// Tells apart the runs within a task, which may compute a partition more than once.
    pub run: u32,
}

/// What tells the tasks of a stage to stop.
pub(super) struct Signals {
    pub tokens: Vec<CancelToken>,
    /// Tasks of this partition and later ones should stop.
    pub cancelled_from: AtomicUsize,
}

pub(super) struct Task {
    partition: usize,
    /// Whose code is running, so that failures and accumulators can be booked to it.
    frame: Cell<Frame>,
    runs: Cell<u32>,
    /// An error that cut short an iterator in the user's hands, and has yet to be returned.
    deferred: Cell<Option<Error>>,
    signals: Arc<Signals>,
    metrics: Cell<TaskMetrics>,
    pub updates: RefCell<Updates>,
}

impl Task {
    /// Runs `work` as a task, which starts in `frame`. A panic becomes an error.
    pub fn run<R>(
        frame: Frame,
        signals: &Arc<Signals>,
        work: impl FnOnce(&Rc<Self>) -> Result<R>,
    ) -> Result<(R, TaskMetrics)> {
        let task = Rc::new(Self {
            partition: frame.partition,
            frame: Cell::new(frame),
            runs: Cell::new(0),
            deferred: Cell::new(None),
            signals: Arc::clone(signals),
            metrics: Cell::default(),
            updates: RefCell::default(),
        });
        task.check_cancelled()?;
        let outer = CURRENT.replace(Some(Rc::clone(&task)));
        let outcome = CancelToken::under(signals.tokens.clone(), || {
            catch_unwind(AssertUnwindSafe(|| work(&task)))
        });
        CURRENT.set(outer);
        // A closure that fails because its input ended early is not the cause.
        task.check_deferred()?;
        let result =
            outcome.unwrap_or_else(|panic| Err(task.blame(panic_message(&*panic).into())))?;
        task.updates.take().commit();
        Ok((result, task.metrics.get()))
    }

    /// Calls `f` with the task that this thread is running, if any.
    #[inline]
    pub fn with_current<R>(f: impl FnOnce(Option<&Self>) -> R) -> R {
        CURRENT.with_borrow(|task| f(task.as_deref()))
    }

    /// Updates the metrics of the current task.
    pub fn record(change: impl FnOnce(&mut TaskMetrics)) {
        Self::with_current(|task| {
            if let Some(task) = task {
                let mut metrics = task.metrics.get();
                change(&mut metrics);
                task.metrics.set(metrics);
            }
        });
    }

    /// The error for a failure of the operator that the current task is in.
    pub fn failure(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Self::with_current(|task| task.expect("operators run only in tasks").blame(cause.into()))
    }

    fn blame(&self, cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
        let Frame { operator: Operator { name, call_site }, partition, .. } = self.frame();
        Error::Task { operator: name, call_site, partition, cause }
    }

    pub fn new_frame(&self, operator: Operator, owner: u64, partition: usize) -> Frame {
        self.runs.set(self.runs.get().wrapping_add(1));
        Frame { operator, owner, partition, run: self.runs.get() }
    }

    #[inline]
    pub fn enter(&self, frame: Frame) {
        self.frame.set(frame);
    }

    #[inline]
    pub fn frame(&self) -> Frame {
        self.frame.get()
    }

    pub fn defer(&self, error: Error) {
        // The first is the cause of any others.
        self.deferred.set(self.deferred.take().or(Some(error)));
    }

    pub fn check_deferred(&self) -> Result<()> {
        self.deferred.take().map_or(Ok(()), Err)
    }

    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        let Signals { tokens, cancelled_from } = &*self.signals;
        if self.partition >= cancelled_from.load(Relaxed)
            || tokens.iter().any(CancelToken::is_cancelled)
        {
            return Err(Error::Cancelled);
        }
        Ok(())
    }
}

fn panic_message(panic: &dyn Any) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a closure panicked")
}
