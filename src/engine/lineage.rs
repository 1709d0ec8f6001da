//! The untyped graph that records how each collection is computed.
//!
//! A lineage can be 100,000 nodes deep, so nothing here recurses, not even `drop`.

use std::collections::HashSet;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use super::cache::Store;
use super::pipeline::{Pipeline, Source, Step};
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

type OpenSource = dyn Fn(usize) -> Result<Source> + Send + Sync;
type OpenStep = dyn Fn(u64) -> Box<dyn Step> + Send + Sync;
type OpenAdapter = dyn Fn(usize, Pipeline) -> Source + Send + Sync;

/// How a node computes a partition from its parents.
pub(super) enum Compute {
    /// Produces the partition with the given index from nothing.
    Source(Box<OpenSource>),
    /// Transforms the parent's partition batch by batch. If `positioned`, `open` is given the
    /// position of the partition's first element in the whole parent.
    Step { open: Box<OpenStep>, positioned: bool },
    /// Pulls from the parent's partition at its own pace.
    Adapter(Box<OpenAdapter>),
    /// Replays the parent's partition once it has been computed.
    Cache(Box<dyn Store>),
    /// Lists the partitions of all parents. The cell holds the nested unions, flattened.
    Union(OnceLock<Vec<UnionPart>>),
}

pub(super) struct UnionPart {
    first_partition: usize,
    node: Arc<Node>,
}

pub(super) struct Node {
    pub operator: Operator,
    pub partitions: usize,
    pub parents: Vec<Arc<Node>>,
    pub starts: Starts,
    pub compute: Compute,
}

impl Node {
    /// The only parent of a step, an adapter or a cache.
    pub fn parent(&self) -> &Node {
        &self.parents[0]
    }

    /// The node and partition that stand behind a partition of this node, if it is a union.
    pub fn resolve(&self, partition: usize) -> (&Node, usize) {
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

    /// The ancestors that must be counted before this node can run, parents first.
    pub fn uncounted(&self) -> Vec<&Node> {
        let mut uncounted = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![(self, false)];
        while let Some((node, parents_done)) = pending.pop() {
            if parents_done {
                uncounted.push(node.parent());
            } else if seen.insert(std::ptr::from_ref(node)) {
                let positioned = matches!(node.compute, Compute::Step { positioned: true, .. });
                if positioned && node.parent().starts.get().is_none() {
                    pending.push((node, true));
                }
                pending.extend(node.parents.iter().map(|parent| (&**parent, false)));
            }
        }
        uncounted
    }

    /// One line per node, with the parents of a union indented below it.
    pub fn describe(&self) -> String {
        let mut lines = Vec::new();
        let mut pending = vec![(self, 0)];
        while let Some((node, indent)) = pending.pop() {
            let Operator { name, call_site } = node.operator;
            let mut line = format!("{:indent$}({}) {name} at {call_site}", "", node.partitions);
            match &node.compute {
                Compute::Union(parts) => {
                    let parts = parts.get_or_init(|| node.flatten_union());
                    pending.extend(parts.iter().rev().map(|part| (&*part.node, indent + 2)));
                }
                Compute::Source(_) => {}
                compute => {
                    if let Compute::Cache(store) = compute {
                        line += &format!(" [{} of {} cached]", store.filled(), node.partitions);
                    }
                    pending.push((node.parent(), indent));
                }
            }
            lines.push(line);
        }
        lines.join("\n")
    }

    fn release_parents(&mut self, orphans: &mut Vec<Arc<Node>>) {
        orphans.append(&mut self.parents);
        // A flattened union or a closure may hold ancestors too. Letting go of them now, while the
        // parents are still held, means that this is never their last handle.
        self.compute = Compute::Union(OnceLock::new());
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
