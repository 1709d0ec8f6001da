//! A shuffle that sends one element to several partitions, by a plan made from all the keys.

use super::stage::{Exchange, Mailbox};
use crate::Result;
use crate::engine::batch::Batch;
use crate::engine::job::{Job, Purpose};
use crate::engine::lineage::{Compute, Node};
use crate::engine::pipeline::Source;
use crate::engine::seam::Parcel;
use crate::engine::storage::Depot;
use crate::engine::task::Task;
use crate::engine::{Portable, Rdd};

/// Gives the destinations of each key.
type Plan<K> = Box<dyn Fn(&[K]) -> Vec<Vec<usize>> + Send + Sync>;

struct Delivery<T, K> {
    key: fn(&T) -> K,
    plan: Plan<K>,
    mailbox: Mailbox<T>,
}

impl<T: Portable, K: Portable + Ord> Exchange for Delivery<T, K> {
    fn is_ready(&self) -> bool {
        self.mailbox.is_ready()
    }

    fn run(&self, job: &Job<'_>, node: &Node) -> Result<()> {
        let (parent, depot) = (node.parent(), Depot::new(job.context().pool()));
        let purpose = Purpose { operator: node.operator, owner: node.id, shuffles: true };
        let store = |item: Result<T>| {
            let item = item?;
            let (key, block) = ((self.key)(&item), depot.store(vec![item])?);
            Task::record(|metrics| metrics.shuffle_written_bytes += block.bytes() as u64);
            Ok((key, block))
        };
        let stored = job.compute(purpose, parent, 0..parent.partitions, |_, input| {
            input.typed().items().map(store).collect::<Result<Vec<_>>>()
        })?;

        let own_keys = stored.iter().map(|(partition, blocks)| {
            (*partition, Vec::from_iter(blocks.iter().map(|(key, _)| key.clone())))
        });
        let mut keys = job.gather(own_keys.collect())?.concat();
        keys.sort();
        let destinations = (self.plan)(&keys);

        let blocks = stored.into_iter().flat_map(|(_, blocks)| blocks);
        let parcels = blocks.flat_map(|(key, block)| {
            // The seam delivers in the order of the senders, so the key's rank stands in for one.
            let from = keys.partition_point(|other| *other < key);
            destinations[from].iter().map(move |&to| Parcel { from, to, value: block.clone() })
        });
        self.mailbox.fill(depot, node.partitions, job.exchange(parcels)?);
        Ok(())
    }

    fn read(&self, partition: usize) -> Source {
        let blocks = self.mailbox.inbox(partition).into_iter();
        Box::new(blocks.map(|block| block.load().map(Batch::erase)))
    }
}

impl<T: Portable> Rdd<T> {
    /// Sends each large element to any number of `partitions`, which yield theirs in key order.
    ///
    /// `plan` is given all keys, sorted, and returns the destinations of each. An element is stored
    /// once, however many partitions of a process receive it.
    #[track_caller]
    pub(crate) fn deliver<K: Portable + Ord>(
        &self,
        name: &'static str,
        partitions: usize,
        key: fn(&T) -> K,
        plan: impl Fn(&[K]) -> Vec<Vec<usize>> + Send + Sync + 'static,
    ) -> Self {
        let delivery = Delivery { key, plan: Box::new(plan), mailbox: Mailbox::new() };
        let compute = Compute::Shuffle(Box::new(delivery));
        Self::new(&self.context, Node::new(&self.context, name, partitions, &[&self.node], compute))
    }
}
