//! Drives the narrow steps of one partition as a flat list, one virtual call per step and batch.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::Data;
use super::batch::{AnyBatch, Batch};
use super::lineage::{Compute, Node};
use super::task::{Frame, Task};
use crate::Result;

/// The batches at the start of a pipeline.
pub(super) type Source = Box<dyn Iterator<Item = Result<AnyBatch>>>;

/// One transformation's work on one partition.
pub(super) trait Step {
    /// Turns a batch into the first batch of its output.
    fn push(&mut self, batch: AnyBatch) -> Result<AnyBatch>;

    /// Whether the last input may have more output, to be fetched with [`Step::pull`].
    fn has_more(&self) -> bool {
        false
    }

    /// The next batch of the last input's output.
    fn pull(&mut self) -> Option<AnyBatch> {
        None
    }

    /// Called once the whole partition has passed through without an error.
    fn finish(&mut self) {}
}

impl<F: FnMut(AnyBatch) -> Result<AnyBatch>> Step for F {
    fn push(&mut self, batch: AnyBatch) -> Result<AnyBatch> {
        self(batch)
    }
}

/// Lets a node open the partitions of its parents.
pub(super) struct Inputs {
    node: Arc<Node>,
    pub task: Rc<Task>,
}

impl Inputs {
    pub fn open<T: Data>(&self, parent: usize, partition: usize) -> Result<Batches<T>> {
        with_stack(|| Pipeline::open(&self.node.parents[parent], partition, &self.task))
            .map(Pipeline::typed)
    }

    pub fn collect<T: Data>(&self, parent: usize, partition: usize) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.open(parent, partition)?
            .try_for_each(|batch| batch.map(|batch| batch.append_to(&mut items)))?;
        Ok(items)
    }
}

pub(super) struct Pipeline {
    task: Rc<Task>,
    /// `None` once it has run out.
    source: Option<(Frame, Source)>,
    steps: Vec<(Frame, Box<dyn Step>)>,
    /// The steps that have more output, in order. The last is drained first.
    unfinished: Vec<usize>,
    /// The rows that it has yielded, if they count as its task's.
    rows: Option<u64>,
}

impl Pipeline {
    /// Walks up from `node` to where its batches come from, then lines up the steps on the way.
    pub fn open(node: &Arc<Node>, partition: usize, task: &Rc<Task>) -> Result<Self> {
        let (consumer, mut path) = (task.frame(), Vec::new());
        let (mut node, mut partition) = node.resolve(partition);
        let source = loop {
            let frame = task.new_frame(node.operator, node.id, partition);
            let source = match &node.compute {
                Compute::Open(open) => {
                    task.enter(frame);
                    Some(open(Inputs { node: Arc::clone(node), task: Rc::clone(task) }, partition)?)
                }
                Compute::Shuffle(exchange) => Some(exchange.read(partition)),
                Compute::Cache(store) => store.replay(partition),
                Compute::Step { .. } | Compute::Union(_) => None,
            };
            if let Some(source) = source {
                break (frame, source);
            }
            path.push((node, frame));
            (node, partition) = node.parent().resolve(partition);
        };
        task.enter(consumer);

        let step = |(node, frame): (&Arc<Node>, Frame)| match &node.compute {
            Compute::Step { open, positioned: false } => (frame, open(0)),
            Compute::Step { open, positioned: true } => (
                frame,
                open(node.parent().starts.get().expect("the job counted first")[frame.partition]),
            ),
            Compute::Cache(store) => (frame, Arc::clone(store).record(frame.partition)),
            _ => unreachable!("never put on the path"),
        };
        let steps = path.into_iter().rev().map(step).collect();
        Ok(Self {
            task: Rc::clone(task),
            source: Some(source),
            steps,
            unfinished: Vec::new(),
            rows: None,
        })
    }

    /// Makes the rows that this yields those of its task's metrics.
    pub fn counted(mut self) -> Self {
        self.rows = Some(0);
        self
    }

    pub fn typed<T: Data>(self) -> Batches<T> {
        Batches { pipeline: self, element: PhantomData }
    }

    pub fn count(mut self) -> Result<u64> {
        let mut count = 0;
        while let Some(batch) = self.advance()? {
            count += batch.len() as u64;
        }
        Ok(count)
    }

    /// The next batch that is not empty.
    fn advance(&mut self) -> Result<Option<AnyBatch>> {
        while let Some((mut batch, first_step)) = self.next_input()? {
            for (index, (frame, step)) in self.steps.iter_mut().enumerate().skip(first_step) {
                if batch.is_empty() {
                    break;
                }
                self.task.enter(*frame);
                batch = step.push(batch)?;
                if step.has_more() {
                    self.unfinished.push(index);
                }
            }
            if !batch.is_empty() {
                self.rows = self.rows.map(|rows| rows + batch.len() as u64);
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    /// A batch, and the index of the step that it goes to.
    fn next_input(&mut self) -> Result<Option<(AnyBatch, usize)>> {
        self.task.check_cancelled()?;
        while let Some(&index) = self.unfinished.last() {
            let (frame, step) = &mut self.steps[index];
            self.task.enter(*frame);
            if let Some(batch) = step.pull() {
                return Ok(Some((batch, index + 1)));
            }
            self.unfinished.pop();
        }
        let Some((frame, source)) = &mut self.source else { return Ok(None) };
        self.task.enter(*frame);
        if let Some(batch) = with_stack(|| source.next()) {
            return Ok(Some((batch?, 0)));
        }
        self.source = None;
        self.steps.iter_mut().for_each(|(_, step)| step.finish());
        Ok(None)
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        with_stack(|| self.source = None);
        if let Some(rows) = self.rows {
            Task::record(|metrics| metrics.rows += rows);
        }
    }
}

/// A node that pulls from its parents must nest their pipelines in its own. The stack grows to suit.
pub(crate) fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 4 << 20, f)
}

/// The batches of one partition, none of them empty. Stop at the first error.
pub(crate) struct Batches<T> {
    pipeline: Pipeline,
    element: PhantomData<T>,
}

impl<T: Data> Batches<T> {
    pub(super) fn task(&self) -> Rc<Task> {
        Rc::clone(&self.pipeline.task)
    }

    /// Lends each element to `visit`, in order.
    pub(crate) fn visit(self, mut visit: impl FnMut(&T) -> Result<()>) -> Result<()> {
        for batch in self {
            batch?.iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

impl<T: Data> Iterator for Batches<T> {
    type Item = Result<Batch<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let consumer = self.pipeline.task.frame();
        let batch = self.pipeline.advance();
        self.pipeline.task.enter(consumer);
        batch.map(|batch| batch.map(AnyBatch::typed)).transpose()
    }
}
