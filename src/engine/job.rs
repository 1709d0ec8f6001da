//! Runs an action: a job is a series of stages, and a stage is one task per partition.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::lineage::{Node, Operator, starts_from};
use super::pipeline::Pipeline;
use super::seam::{JobId, Parcel, Seam};
use super::{Context, Event, Portable};
use crate::{Error, Result};

pub(super) struct Job<'a> {
    context: &'a Context,
    id: JobId,
    action: Operator,
}

impl<'a> Job<'a> {
    /// Starts a job, and runs the stages that `node` depends on.
    pub fn start(context: &'a Context, action: Operator, node: &Node) -> Result<Self> {
        let job = Self { context, id: context.next_id(), action };
        for ancestor in node.uncounted() {
            // Several ancestors may share their lengths, and then one count serves them all.
            if ancestor.starts.get().is_none() {
                job.count(ancestor)?;
            }
        }
        Ok(job)
    }

    /// Computes `node`, notes the lengths of its partitions and returns their total.
    pub fn count(&self, node: &Node) -> Result<u64> {
        let lengths =
            self.gather(self.compute(node, 0..node.partitions, |_, pipeline| pipeline.count())?)?;
        // A concurrent job may have set the same lengths already.
        let _ = node.starts.set(starts_from(lengths.iter().copied()));
        Ok(lengths.iter().sum())
    }

    /// Runs `consume` on each of this process's share of `partitions`.
    pub fn compute<R: Send>(
        &self,
        node: &Node,
        partitions: Range<usize>,
        consume: impl Fn(usize, Pipeline) -> Result<R> + Sync,
    ) -> Result<Vec<(usize, R)>> {
        let inputs = partitions.filter(|&p| self.seam().owns(p)).map(|p| (p, ())).collect();
        self.stage(inputs, |task, ()| {
            let pipeline = Pipeline::open(node, task.partition, task)?;
            task.enter(self.action);
            consume(task.partition, pipeline)
        })
    }

    /// Runs one task per input, in parallel. Of several errors, the earliest partition's is returned.
    pub fn stage<I: Send, R: Send>(
        &self,
        inputs: Vec<(usize, I)>,
        work: impl Fn(&Rc<Task>, I) -> Result<R> + Sync,
    ) -> Result<Vec<(usize, R)>> {
        let stage = self.context.next_id();
        let name = self.action.name;
        self.context.emit(&Event::StageStarted { stage, name, tasks: inputs.len() });

        let cancelled_from = Arc::new(AtomicUsize::new(usize::MAX));
        let run = |(partition, input)| {
            let task = Rc::new(Task {
                partition,
                operator: Cell::new(self.action),
                deferred: Cell::new(None),
                cancelled_from: Arc::clone(&cancelled_from),
            });
            let result = task.run(|| work(&task, input))?;
            self.context.emit(&Event::TaskFinished { stage, partition });
            Ok((partition, result))
        };
        let mut results: Vec<Result<_>> = if inputs.len() <= 1 {
            inputs.into_iter().map(run).collect()
        } else {
            self.context.install(|| inputs.into_par_iter().with_max_len(1).map(run).collect())
        };
        self.context.emit(&Event::StageFinished { stage });

        if results.iter().any(|r| r.as_ref().is_err_and(|e| !matches!(e, Error::Cancelled))) {
            results.retain(|result| !matches!(result, Err(Error::Cancelled)));
        }
        results.into_iter().collect()
    }

    /// See [`Seam::gather`].
    pub fn gather<R: Portable>(&self, results: Vec<(usize, R)>) -> Result<Vec<R>> {
        self.seam().gather(self.id, results)
    }

    /// See [`Seam::exchange`].
    pub fn exchange<R: Portable>(
        &self,
        parcels: impl IntoIterator<Item = Parcel<R>>,
    ) -> Result<Vec<(usize, Vec<R>)>> {
        self.seam().exchange(self.id, parcels)
    }

    fn seam(&self) -> &Seam {
        self.context.seam()
    }
}

/// The state of one running task.
pub(super) struct Task {
    partition: usize,
    /// Whose code is running, so that a panic can be blamed on it.
    operator: Cell<Operator>,
    /// An error that cut short an iterator in the user's hands, and has yet to be returned.
    deferred: Cell<Option<Error>>,
    /// Tasks of this partition and later ones should stop.
    cancelled_from: Arc<AtomicUsize>,
}

impl Task {
    pub fn enter(&self, operator: Operator) {
        self.operator.set(operator);
    }

    pub fn operator(&self) -> Operator {
        self.operator.get()
    }

    pub fn defer(&self, error: Error) {
        self.deferred.set(Some(error));
    }

    pub fn check_deferred(&self) -> Result<()> {
        self.deferred.take().map_or(Ok(()), Err)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.partition >= self.cancelled_from.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    fn run<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.check_cancelled()?;
        // A closure that panics because its input ended early is not the cause.
        let outcome = catch_unwind(AssertUnwindSafe(work))
            .or_else(|panic| self.deferred.take().map(Err).ok_or(panic));
        match outcome {
            // Earlier partitions go on, so the first fault in the data is the one reported.
            Ok(result) => result.inspect_err(|_| {
                self.cancelled_from.fetch_min(self.partition, Relaxed);
            }),
            Err(panic) => {
                self.cancelled_from.store(0, Relaxed);
                let Operator { name, call_site } = self.operator();
                let message = panic_message(&*panic).to_owned();
                Err(Error::Task { operator: name, call_site, partition: self.partition, message })
            }
        }
    }
}

fn panic_message(panic: &dyn Any) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a closure panicked")
}
