//! Runs an action: a job is a series of stages, and a stage is one task per partition.

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rayon::prelude::*;
use tracing::field::Empty;

use super::lineage::{Node, Operator, starts_from};
use super::pipeline::Pipeline;
use super::seam::{JobId, Parcel};
use super::shuffle::WORKING_BYTES;
use super::storage::lock;
use super::task::{Frame, Signals, Task};
use super::{CancelToken, Context, Event, Portable};
use crate::{Error, Result};

/// How often a stage starts over for lost scratch data, before the disk is taken to be at fault.
const MAX_RECOVERIES: u32 = 4;

pub(super) struct Job<'a> {
    context: &'a Context,
    id: JobId,
    action: Operator,
    tokens: Vec<CancelToken>,
    started: Instant,
    failed: AtomicBool,
    span: tracing::Span,
}

/// Whom a stage works for.
#[derive(Clone, Copy)]
pub(super) struct Purpose {
    pub operator: Operator,
    pub owner: u64,
    /// Whether its tasks hold a shuffle's working memory.
    pub shuffles: bool,
}

impl<'a> Job<'a> {
    pub fn start(context: &'a Context, action: Operator) -> Self {
        let (id, Operator { name, call_site }) = (context.next_id(), action);
        context.emit(&Event::JobStarted { job: id, name, call_site });
        let mut tokens = CancelToken::in_force();
        tokens.push(context.cancel_token());
        let span = tracing::info_span!("job", context = context.name(), job = id, action = name, %call_site);
        Self { context, id, action, tokens, started: Instant::now(), failed: false.into(), span }
    }

    pub fn context(&self) -> &Context {
        self.context
    }

    /// The purpose of the stages of the action itself.
    pub fn action(&self) -> Purpose {
        Purpose { operator: self.action, owner: self.id, shuffles: false }
    }

    /// Computes `node`, notes the lengths of its partitions and returns their total.
    pub fn count(&self, node: &Arc<Node>) -> Result<u64> {
        let lengths =
            self.compute(self.action(), node, 0..node.partitions, |_, input| input.count())?;
        let lengths = self.gather(lengths)?;
        // A concurrent job may have set the same lengths already.
        let _ = node.starts.set(starts_from(lengths.iter().copied()));
        Ok(lengths.iter().sum())
    }

    /// Runs the stages that `node` depends on, and then `consume` on this process's share of
    /// `partitions`. If scratch data turns out to be lost, what is missing is computed again.
    pub fn compute<R: Send>(
        &self,
        mut purpose: Purpose,
        node: &Arc<Node>,
        partitions: Range<usize>,
        consume: impl Fn(usize, Pipeline) -> Result<R> + Sync,
    ) -> Result<Vec<(usize, R)>> {
        let mut pending: Vec<_> = partitions.filter(|&p| self.context.seam().owns(p)).collect();
        let mut done = Vec::with_capacity(pending.len());
        for recoveries in 0.. {
            let plan = node.plan();
            plan.needs
                .into_iter()
                .try_for_each(|need| need.fulfil(self))
                .inspect_err(|_| self.fail())?;
            purpose.shuffles |= plan.reads_shuffle;
            let outcomes =
                self.attempt(purpose, pending.iter().map(|&p| (p, p)).collect(), |task, p| {
                    consume(p, Pipeline::open(node, p, task)?.counted())
                });
            let (successes, unfinished, error) = split(outcomes);
            done.extend(successes);
            match error {
                None => break,
                Some(Error::ScratchLost { .. }) if recoveries < MAX_RECOVERIES => {
                    pending = unfinished
                }
                Some(error) => return Err(error).inspect_err(|_| self.fail()),
            }
        }
        done.sort_by_key(|&(partition, _)| partition);
        Ok(done)
    }

    /// Runs one task per input, in parallel.
    pub fn stage<I: Clone + Send, R: Send>(
        &self,
        inputs: Vec<(usize, I)>,
        work: impl Fn(I) -> Result<R> + Sync,
    ) -> Result<Vec<(usize, R)>> {
        let (successes, _, error) =
            split(self.attempt(self.action(), inputs, |_, input| work(input)));
        error.map_or(Ok(successes), Err).inspect_err(|_| self.fail())
    }

    fn attempt<I: Clone + Send, R: Send>(
        &self,
        purpose: Purpose,
        inputs: Vec<(usize, I)>,
        work: impl Fn(&Rc<Task>, I) -> Result<R> + Sync,
    ) -> Vec<(usize, Result<R>)> {
        let stage = Stage::start(self, purpose, inputs.len());
        // Each lane takes the next task in order. Few lanes bound a shuffle's working memory.
        let mut lanes = self.context.threads().min(inputs.len());
        if purpose.shuffles {
            lanes = lanes.min((self.context.pool().limit() / WORKING_BYTES).max(2));
        }
        let queue = Mutex::new(inputs.into_iter());
        let lane = |_| {
            let tasks = std::iter::from_fn(|| lock(&queue).next());
            Vec::from_iter(
                tasks.map(|(partition, input)| (partition, stage.run(partition, input, &work))),
            )
        };
        let mut outcomes = match lanes {
            ..=1 => lane(0),
            _ => self.context.install(|| (0..lanes).into_par_iter().flat_map_iter(lane).collect()),
        };
        outcomes.sort_by_key(|&(partition, _)| partition);
        self.context
            .emit(&Event::StageFinished { stage: stage.id, elapsed: stage.started.elapsed() });
        outcomes
    }

    /// See [`Seam::gather`](super::seam::Seam::gather).
    pub fn gather<R: Portable>(&self, results: Vec<(usize, R)>) -> Result<Vec<R>> {
        self.context.seam().gather(self.id, results)
    }

    /// See [`Seam::exchange`](super::seam::Seam::exchange).
    pub fn exchange<R: Portable>(
        &self,
        parcels: impl IntoIterator<Item = Parcel<R>>,
    ) -> Result<Vec<(usize, Vec<R>)>> {
        self.context.seam().exchange(self.id, parcels)
    }

    fn fail(&self) {
        self.failed.store(true, Relaxed);
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let (elapsed, succeeded) = (self.started.elapsed(), !self.failed.load(Relaxed));
        self.context.emit(&Event::JobFinished { job: self.id, elapsed, succeeded });
    }
}

impl Context {
    /// Runs a job whose tasks each build on the one before, until one breaks or `count` are done.
    /// They run on the pool, and may share out their own work.
    #[track_caller]
    pub(crate) fn run_in_turn(
        &self,
        name: &'static str,
        count: usize,
        task: impl FnMut(usize) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let job = Job::start(self, Operator::here(name));
        let stage = Stage::start(&job, job.action(), count);
        let outcome = self.install(|| {
            let task = RefCell::new(task);
            // A task that failed may have left its work half done, so it is not tried again.
            let run = |turn| stage.try_once(turn, (), |_, ()| task.borrow_mut()(turn));
            (0..count).map(run).find(|outcome| !matches!(outcome, Ok(ControlFlow::Continue(()))))
        });
        self.emit(&Event::StageFinished { stage: stage.id, elapsed: stage.started.elapsed() });
        outcome.transpose().map(drop).inspect_err(|_| job.fail())
    }
}

/// The results, the partitions without one, and the earliest error that is a cause, not an effect.
fn split<R>(outcomes: Vec<(usize, Result<R>)>) -> (Vec<(usize, R)>, Vec<usize>, Option<Error>) {
    let (mut successes, mut unfinished, mut first) = (Vec::new(), Vec::new(), None);
    for (partition, outcome) in outcomes {
        match outcome {
            Ok(result) => successes.push((partition, result)),
            Err(error) => {
                unfinished.push(partition);
                if matches!(first, None | Some(Error::Cancelled)) {
                    first = Some(error);
                }
            }
        }
    }
    (successes, unfinished, first)
}

struct Stage<'a> {
    context: &'a Context,
    id: u64,
    purpose: Purpose,
    signals: Arc<Signals>,
    started: Instant,
    span: tracing::Span,
}

impl<'a> Stage<'a> {
    fn start(job: &Job<'a>, purpose: Purpose, tasks: usize) -> Self {
        let (context, name) = (job.context, purpose.operator.name);
        let id = context.next_id();
        context.emit(&Event::StageStarted { job: job.id, stage: id, name, tasks });
        let signals =
            Arc::new(Signals { tokens: job.tokens.clone(), cancelled_from: usize::MAX.into() });
        let span =
            tracing::info_span!(parent: &job.span, "stage", stage = id, operator = name, tasks);
        Self { context, id, purpose, signals, started: Instant::now(), span }
    }

    /// Runs a task, as often as the settings allow. If it fails for good, its siblings are stopped.
    fn run<I: Clone, R>(
        &self,
        partition: usize,
        input: I,
        work: impl Fn(&Rc<Task>, I) -> Result<R>,
    ) -> Result<R> {
        let may_pass =
            |outcome: &Result<R>| matches!(outcome, Err(Error::Task { .. } | Error::Io { .. }));
        let early = (0..self.context.task_retries())
            .map(|_| self.try_once(partition, input.clone(), &work));
        let outcome = { early }.find(|outcome| !may_pass(outcome));
        outcome.unwrap_or_else(|| self.try_once(partition, input, &work)).inspect_err(|error| {
            // After a fault in the data, earlier partitions go on, so that the first is reported.
            let from = if matches!(error, Error::Task { .. }) { 0 } else { partition };
            self.signals.cancelled_from.fetch_min(from, Relaxed);
        })
    }

    fn try_once<I, R>(
        &self,
        partition: usize,
        input: I,
        work: impl Fn(&Rc<Task>, I) -> Result<R>,
    ) -> Result<R> {
        let (stage, started) = (self.id, Instant::now());
        let span = tracing::debug_span!(
            parent: &self.span, "task", partition,
            rows = Empty, shuffle_read_bytes = Empty, shuffle_written_bytes = Empty, spilled_bytes = Empty,
        );
        let frame =
            Frame { operator: self.purpose.operator, owner: self.purpose.owner, partition, run: 0 };
        match span.in_scope(|| Task::run(frame, &self.signals, |task| work(task, input))) {
            Ok((result, metrics)) => {
                span.record("rows", metrics.rows)
                    .record("shuffle_read_bytes", metrics.shuffle_read_bytes)
                    .record("shuffle_written_bytes", metrics.shuffle_written_bytes)
                    .record("spilled_bytes", metrics.spilled_bytes);
                self.context.emit(&Event::TaskFinished {
                    stage,
                    partition,
                    elapsed: started.elapsed(),
                    metrics,
                });
                Ok(result)
            }
            Err(Error::Cancelled) => Err(Error::Cancelled),
            Err(error) => {
                tracing::warn!(parent: &span, %error, "task failed");
                self.context.emit(&Event::TaskFailed {
                    stage,
                    partition,
                    message: error.to_string(),
                });
                Err(error)
            }
        }
    }
}
