//! Drives the narrow steps of one partition as a flat list, one virtual call per step and batch.

use std::marker::PhantomData;
use std::rc::Rc;

use super::Data;
use super::batch::{AnyBatch, Batch};
use super::job::Task;
use super::lineage::{Compute, Node, Operator};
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

pub(super) struct Pipeline {
    task: Rc<Task>,
    /// `None` once it has run out.
    source: Option<(Operator, Source)>,
    steps: Vec<(Operator, Box<dyn Step>)>,
    /// The steps that have more output, in order. The last is drained first.
    unfinished: Vec<usize>,
}

impl Pipeline {
    /// Walks up from `node` to a source or a cached partition, then lines up the steps on the way.
    pub fn open(node: &Node, partition: usize, task: &Rc<Task>) -> Result<Self> {
        let mut path = Vec::new();
        let (mut node, mut partition) = node.resolve(partition);
        let source = loop {
            if let Compute::Source(open) = &node.compute {
                task.enter(node.operator);
                break open(partition)?;
            }
            if let Compute::Cache(store) = &node.compute
                && let Some(source) = store.replay(partition)
            {
                break source;
            }
            path.push((node, partition));
            (node, partition) = node.parent().resolve(partition);
        };

        let mut pipeline = Self::new(task, node.operator, source);
        for (node, partition) in path.into_iter().rev() {
            let step = match &node.compute {
                Compute::Step { open, positioned: false } => open(0),
                Compute::Step { open, positioned: true } => {
                    open(node.parent().starts.get().expect("the job counted first")[partition])
                }
                Compute::Cache(store) => store.record(partition),
                Compute::Adapter(open) => {
                    task.enter(node.operator);
                    pipeline = Self::new(task, node.operator, open(partition, pipeline));
                    continue;
                }
                Compute::Source(_) | Compute::Union(_) => unreachable!("never put on the path"),
            };
            pipeline.steps.push((node.operator, step));
        }
        Ok(pipeline)
    }

    fn new(task: &Rc<Task>, operator: Operator, source: Source) -> Self {
        Self {
            task: Rc::clone(task),
            source: Some((operator, source)),
            steps: Vec::new(),
            unfinished: Vec::new(),
        }
    }

    pub fn task(&self) -> Rc<Task> {
        Rc::clone(&self.task)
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
            for (index, (operator, step)) in self.steps.iter_mut().enumerate().skip(first_step) {
                if batch.is_empty() {
                    break;
                }
                self.task.enter(*operator);
                batch = step.push(batch)?;
                if step.has_more() {
                    self.unfinished.push(index);
                }
            }
            if !batch.is_empty() {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    /// A batch, and the index of the step that it goes to.
    fn next_input(&mut self) -> Result<Option<(AnyBatch, usize)>> {
        self.task.check_cancelled()?;
        while let Some(&index) = self.unfinished.last() {
            let (operator, step) = &mut self.steps[index];
            self.task.enter(*operator);
            if let Some(batch) = step.pull() {
                return Ok(Some((batch, index + 1)));
            }
            self.unfinished.pop();
        }
        let Some((operator, source)) = &mut self.source else { return Ok(None) };
        self.task.enter(*operator);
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
    }
}

/// Adapters hand iterators to the user's code, so they alone must nest. The stack grows to suit.
fn with_stack<R>(f: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 4 << 20, f)
}

/// The batches of one partition, none of them empty. Stop at the first error.
pub(crate) struct Batches<T> {
    pipeline: Pipeline,
    element: PhantomData<T>,
}

impl<T: Data> Batches<T> {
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
        let consumer = self.pipeline.task.operator();
        let batch = self.pipeline.advance();
        self.pipeline.task.enter(consumer);
        batch.map(|batch| batch.map(AnyBatch::typed)).transpose()
    }
}
