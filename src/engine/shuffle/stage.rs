//! The boundary between two stages.

use std::sync::{Arc, Mutex};

use super::{Partitioner, Router, Writer};
use crate::Result;
use crate::engine::batch::Batch;
use crate::engine::job::{Job, Purpose};
use crate::engine::lineage::{AnyPartitioner, Compute, Node};
use crate::engine::pipeline::{Batches, Source};
use crate::engine::rdd::Keeps;
use crate::engine::seam::Parcel;
use crate::engine::settings::check_partitions;
use crate::engine::storage::{Block, Depot, lock, total_bytes};
use crate::engine::task::Task;
use crate::engine::{Data, Portable, Rdd};

/// A shuffle, with its types hidden.
pub(in crate::engine) trait Exchange: Send + Sync {
    /// Whether its output is there and, as far as is known, whole.
    fn is_ready(&self) -> bool;

    /// Runs the stage that writes the output of `node`.
    fn run(&self, job: &Job<'_>, node: &Node) -> Result<()>;

    /// The blocks that were sent to `partition`, as elements.
    fn read(&self, partition: usize) -> Source;
}

/// Writes one input partition, given its index.
type Write<T, U> = Box<dyn Fn(usize, Batches<T>, &mut Writer<U>) -> Result<()> + Sync>;
/// Runs once before each stage, and may itself run a job.
type Prepare<T, U> = Box<dyn Fn() -> Result<Write<T, U>> + Send + Sync>;

struct Shuffle<T, U> {
    prepare: Prepare<T, U>,
    mailbox: Mailbox<U>,
}

/// Never locked while tasks run. Two jobs that race for a shuffle both compute it.
pub(super) struct Mailbox<U>(Mutex<Option<Output<U>>>);

struct Output<U> {
    depot: Depot,
    /// By partition, each in the order of its senders.
    inboxes: Vec<Vec<Block<U>>>,
}

impl<U: Portable> Mailbox<U> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn is_ready(&self) -> bool {
        lock(&self.0).as_ref().is_some_and(|output| !output.depot.is_lost())
    }

    /// Keeps what was `delivered` to each of `partitions`, unless another job got there first.
    pub fn fill(&self, depot: Depot, partitions: usize, delivered: Vec<(usize, Vec<Block<U>>)>) {
        let mut inboxes = vec![Vec::new(); partitions];
        delivered.into_iter().for_each(|(partition, blocks)| inboxes[partition] = blocks);
        let mut output = lock(&self.0);
        if output.as_ref().is_none_or(|earlier| earlier.depot.is_lost()) {
            *output = Some(Output { depot, inboxes });
        }
    }

    pub fn inbox(&self, partition: usize) -> Vec<Block<U>> {
        let blocks =
            lock(&self.0).as_ref().expect("the job ran it first").inboxes[partition].clone();
        Task::record(|metrics| metrics.shuffle_read_bytes += total_bytes(&blocks) as u64);
        blocks
    }
}

impl<T: Data, U: Portable> Exchange for Shuffle<T, U> {
    fn is_ready(&self) -> bool {
        self.mailbox.is_ready()
    }

    fn run(&self, job: &Job<'_>, node: &Node) -> Result<()> {
        let (write, depot) = ((self.prepare)()?, Depot::new(job.context().pool()));
        let purpose = Purpose { operator: node.operator, owner: node.id, shuffles: true };
        let written = job.compute(
            purpose,
            node.parent(),
            0..node.parent().partitions,
            |partition, input| {
                let mut writer = Writer::new(depot.clone(), node.partitions);
                write(partition, input.typed(), &mut writer)?;
                let blocks = writer.finish()?;
                let bytes: usize = blocks.iter().map(|(_, block)| block.bytes()).sum();
                Task::record(|metrics| metrics.shuffle_written_bytes += bytes as u64);
                Ok(blocks)
            },
        )?;
        let parcels = written.into_iter().flat_map(|(from, blocks)| {
            blocks.into_iter().map(move |(to, value)| Parcel { from, to, value })
        });
        self.mailbox.fill(depot, node.partitions, job.exchange(parcels)?);
        Ok(())
    }

    fn read(&self, partition: usize) -> Source {
        let blocks = self.mailbox.inbox(partition);
        Box::new(std::iter::once(Ok(Batch::Owned(blocks).erase())))
    }
}

impl<T: Data> Rdd<T> {
    /// A shuffle into `partitions`, whose elements are the blocks that each was sent.
    #[track_caller]
    pub(in crate::engine) fn shuffle<U: Portable>(
        &self,
        name: &'static str,
        partitions: usize,
        prepare: Prepare<T, U>,
    ) -> Rdd<Block<U>> {
        self.context.if_invalid(name, move || check_partitions(partitions)).unwrap_or({
            let compute = Compute::Shuffle(Box::new(Shuffle { prepare, mailbox: Mailbox::new() }));
            Rdd::new(
                &self.context,
                Node::new(&self.context, name, partitions, &[&self.node], compute),
            )
        })
    }
}

/// Writes pairs to the partitions of their keys.
pub(in crate::engine) struct Outbox<'a, K, U> {
    router: Option<&'a Router<K>>,
    writer: &'a mut Writer<(K, U)>,
}

impl<K: Portable, U: Portable> Outbox<'_, K, U> {
    pub fn send(&mut self, batch: Batch<(K, U)>) -> Result<()> {
        let places = match self.router {
            Some(router) => router.places(batch.iter().map(|(key, _)| key)),
            None => vec![0; batch.len()],
        };
        self.writer.write(batch, &places)
    }
}

impl<K: Portable, V: Data> Rdd<(K, V)> {
    /// The blocks of what `write` makes of each partition, placed as `partitioner` says.
    /// If the keys are already there, nothing moves, and there is no stage boundary.
    #[track_caller]
    pub(in crate::engine) fn blocks_with<U: Portable>(
        &self,
        name: &'static str,
        partitioner: &Partitioner<K>,
        write: impl Fn(Batches<(K, V)>, &mut Outbox<'_, K, U>) -> Result<()> + Send + Sync + 'static,
    ) -> Rdd<Block<(K, U)>> {
        if self.partitioner().as_ref() == Some(partitioner) {
            let pool = Arc::clone(self.context.pool());
            return self.child(
                name,
                Keeps::NOTHING,
                Compute::open(move |inputs, partition| {
                    let mut writer = Writer::new(Depot::new(&pool), 1);
                    write(
                        inputs.open(0, partition)?,
                        &mut Outbox { router: None, writer: &mut writer },
                    )?;
                    let blocks = writer.finish()?.into_iter().map(|(_, block)| block).collect();
                    Ok(Box::new(std::iter::once(Ok(Batch::Owned(blocks).erase()))))
                }),
            );
        }
        let (partitions, partitioner, write) =
            (partitioner.num_partitions(), partitioner.clone(), Arc::new(write));
        self.shuffle(
            name,
            partitions,
            Box::new(move || {
                let (router, write) = (partitioner.router()?, Arc::clone(&write));
                Ok(Box::new(move |_, batches, writer| {
                    write(batches, &mut Outbox { router: Some(&router), writer })
                }))
            }),
        )
    }

    /// [`blocks_with`](Self::blocks_with), for the pairs as they are.
    #[track_caller]
    pub(in crate::engine) fn blocks_by(
        &self,
        name: &'static str,
        partitioner: &Partitioner<K>,
    ) -> Rdd<Block<(K, V)>>
    where
        V: Portable,
    {
        self.blocks_with(name, partitioner, |mut batches, outbox| {
            batches.try_for_each(|batch| outbox.send(batch?))
        })
    }
}

impl<T: Portable> Rdd<Block<T>> {
    /// What `reduce` makes of each partition's blocks.
    #[track_caller]
    pub(in crate::engine) fn reduce_blocks<U>(
        &self,
        name: &'static str,
        partitioner: Option<AnyPartitioner>,
        reduce: impl Fn(Vec<Block<T>>) -> Result<Source> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let open = Compute::open(move |inputs, partition| reduce(inputs.collect(0, partition)?));
        let mut node = Node::new(&self.context, name, self.num_partitions(), &[&self.node], open);
        node.partitioner = partitioner;
        Rdd::new(&self.context, node)
    }

    /// The elements of the blocks.
    #[track_caller]
    pub(in crate::engine) fn unblock(
        &self,
        name: &'static str,
        partitioner: Option<AnyPartitioner>,
    ) -> Rdd<T> {
        self.reduce_blocks(name, partitioner, |blocks| {
            Ok(Box::new(blocks.into_iter().map(|block| block.load().map(Batch::erase))))
        })
    }
}
