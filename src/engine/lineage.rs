//! The untyped graph that records how each collection is computed.
//!
//! A lineage can be 100,000 nodes deep, so nothing here recurses, not even `drop`.

use std::any::Any;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashSet;

use super::Context;
use super::job::Job;
use super::pipeline::{Inputs, Source, Step};
use super::shuffle::Exchange;
use super::storage::{Store, lock};
use crate::Result;

/// A transformation or action, and where the program called it.
#[derive(Clone, Copy)]
pub(super) struct Operator {
    pub name: &'static str,
    pub call_site: &'static Location<'static>,
}

impl Operator {
    #[track_caller]
    pub fn here(name: &'static str) -> Self {
        Self { name, call_site: Location::caller() }
    }
}

/// The position of each partition's first element, and then the total length.
///
/// Nodes that keep their parent's lengths share one cell, so counting any of them counts all.
pub(super) type Starts = Arc<OnceLock<Vec<u64>>>;

pub(super) fn starts_from(lengths: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let ends = lengths.into_iter().scan(0, |end, len| {
        *end += len;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

/// A `Partitioner<K>`, for whatever `K` the node's keys have.
pub(super) type AnyPartitioner = Arc<dyn Any + Send + Sync>;

type Open = dyn Fn(Inputs, usize) -> Result<Source> + Send + Sync;
type OpenStep = dyn Fn(u64) -> Box<dyn Step> + Send + Sync;

/// How a node computes a partition from its parents.
pub(super) enum Compute {
    /// Produces the partition with the given index, pulling from its parents as it sees fit.
    Open(Box<Open>),
    /// Transforms the parent's partition batch by batch. If `positioned`, `open` is given the
    /// position of the partition's first element in the whole parent.
    Step { open: Box<OpenStep>, positioned: bool },
    /// Replays the parent's partition once it has been computed.
    Cache(Arc<dyn Store>),
    /// Reads what an earlier stage made of all the parent's partitions.
    Shuffle(Box<dyn Exchange>),
    /// Lists the partitions of all parents. The cell holds the nested unions, flattened.
    Union(OnceLock<Vec<UnionPart>>),
}

impl Compute {
    pub fn open(open: impl Fn(Inputs, usize) -> Result<Source> + Send + Sync + 'static) -> Self {
        Self::Open(Box::new(open))
    }
}

pub(super) struct UnionPart {
    first_partition: usize,
    node: Arc<Node>,
}

pub(super) struct Node {
    pub id: u64,
    pub operator: Operator,
    pub partitions: usize,
    pub parents: Vec<Arc<Node>>,
    pub starts: Starts,
    pub partitioner: Option<AnyPartitioner>,
    pub name: Mutex<Option<String>>,
    pub compute: Compute,
}

/// What must happen before a node's tasks can run.
#[derive(Default)]
pub(super) struct Plan<'a> {
    /// Parents first.
    pub needs: Vec<Need<'a>>,
    pub reads_shuffle: bool,
}

/// A node that needs an earlier stage: a shuffle, or a step that needs its parent counted.
pub(super) struct Need<'a>(&'a Node);

impl Need<'_> {
    fn is_open(&self) -> bool {
        match &self.0.compute {
            Compute::Step { positioned: true, .. } => self.0.parent().starts.get().is_none(),
            Compute::Shuffle(exchange) => !exchange.is_ready(),
            _ => false,
        }
    }

    pub fn fulfil(self, job: &Job<'_>) -> Result<()> {
        match &self.0.compute {
            // Another job may have got there first, and one count may serve several nodes.
            _ if !self.is_open() => Ok(()),
            Compute::Shuffle(exchange) => exchange.run(job, self.0),
            _ => job.count(self.0.parent()).map(drop),
        }
    }
}

impl Node {
    /// A node with no known lengths, partitioner or name.
    #[track_caller]
    pub fn new(
        context: &Context,
        name: &'static str,
        partitions: usize,
        parents: &[&Arc<Self>],
        compute: Compute,
    ) -> Self {
        Self {
            id: context.next_id(),
            operator: Operator::here(name),
            partitions,
            parents: parents.iter().copied().cloned().collect(),
            starts: Starts::default(),
            partitioner: None,
            name: Mutex::default(),
            compute,
        }
    }

    /// The only parent of a step, a cache or a shuffle.
    pub fn parent(&self) -> &Arc<Self> {
        &self.parents[0]
    }

    /// The node and partition that stand behind a partition of this node, if it is a union.
    pub fn resolve(self: &Arc<Self>, partition: usize) -> (&Arc<Self>, usize) {
        let Compute::Union(parts) = &self.compute else { return (self, partition) };
        let parts = parts.get_or_init(|| self.flatten_union());
        let part = &parts[parts.partition_point(|part| part.first_partition <= partition) - 1];
        (&part.node, partition - part.first_partition)
    }

    fn flatten_union(&self) -> Vec<UnionPart> {
        let mut parts = Vec::new();
        let mut first_partition = 0;
        let mut pending: Vec<_> = self.parents.iter().rev().collect();
        while let Some(node) = pending.pop() {
            if matches!(node.compute, Compute::Union(_)) {
                pending.extend(node.parents.iter().rev());
            } else {
                parts.push(UnionPart { first_partition, node: Arc::clone(node) });
                first_partition += node.partitions;
            }
        }
        parts
    }

    pub fn plan(&self) -> Plan<'_> {
        let (mut plan, mut seen) = (Plan::default(), HashSet::default());
        let mut pending = vec![(self, false)];
        while let Some((node, parents_done)) = pending.pop() {
            if parents_done {
                plan.needs.push(Need(node));
            } else if seen.insert(std::ptr::from_ref(node)) {
                let is_shuffle = matches!(node.compute, Compute::Shuffle(_));
                plan.reads_shuffle |= is_shuffle;
                if Need(node).is_open() {
                    pending.push((node, true));
                } else if is_shuffle {
                    // Its output is there, so nothing behind it will run.
                    continue;
                }
                pending.extend(node.parents.iter().rev().map(|parent| (&**parent, false)));
            }
        }
        plan
    }

    /// One line per node. An earlier stage, or one of several parents, is indented.
    pub fn describe(&self) -> String {
        const MAX_INDENT: usize = 60;
        let (mut lines, mut seen) = (Vec::new(), HashSet::default());
        let mut pending = vec![(self, 0)];
        while let Some((node, indent)) = pending.pop() {
            let Operator { name, call_site } = node.operator;
            let mut line = format!(
                "{:1$}({2}) {name} at {call_site}",
                "",
                indent.min(MAX_INDENT),
                node.partitions
            );
            if let Some(name) = &*lock(&node.name) {
                line += &format!(" {name:?}");
            }
            match &node.compute {
                Compute::Cache(store) => line += &format!(" [{}]", store.describe()),
                Compute::Shuffle(exchange) if exchange.is_ready() => {
                    line += " [stage boundary, computed]"
                }
                Compute::Shuffle(_) => line += " [stage boundary]",
                _ => {}
            }
            let parents: Vec<&Self> = match &node.compute {
                Compute::Union(parts) => parts
                    .get_or_init(|| node.flatten_union())
                    .iter()
                    .map(|part| &*part.node)
                    .collect(),
                _ => node.parents.iter().map(|parent| &**parent).collect(),
            };
            if seen.insert(std::ptr::from_ref(node)) {
                let branches = parents.len() > 1 || matches!(node.compute, Compute::Shuffle(_));
                pending.extend(
                    parents
                        .into_iter()
                        .rev()
                        .map(|parent| (parent, indent + 2 * usize::from(branches))),
                );
            } else if !parents.is_empty() {
                line += " [as above]";
            }
            lines.push(line);
        }
        lines.join("\n")
    }

    fn release_parents(&mut self, orphans: &mut Vec<Arc<Self>>) {
        orphans.append(&mut self.parents);
        // A flattened union or a closure may hold ancestors too. Letting go of them now, while the
        // parents are still held, means that this is never their last handle.
        self.compute = Compute::Union(OnceLock::new());
        self.partitioner = None;
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.release_parents(&mut orphans);
        while let Some(orphan) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(orphan) {
                node.release_parents(&mut orphans);
            }
        }
    }
}
