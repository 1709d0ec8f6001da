//! The typed handle on a lineage, and the bounds on its elements.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Context;
use super::lineage::{Compute, Node};
use super::storage::lock;

/// What an [`Rdd`] can hold. Implemented for every type that qualifies.
pub trait Data: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Data for T {}

/// What can be cached, moved between partitions or returned by an action: [`Data`] with serde.
///
/// The bound lets a program run unchanged wherever its partitions live. Within one process nothing
/// is serialized unless it spills to disk. That takes a compact format, so serde's `untagged`,
/// `flatten` and `skip_serializing_if` cannot be used.
pub trait Portable: Data + Serialize + DeserializeOwned {}

impl<T: Data + Serialize + DeserializeOwned> Portable for T {}

/// What can be grouped or joined by: [`Portable`], and fit for a hash table.
pub trait HashKey: Portable + Hash + Eq {}

impl<T: Portable + Hash + Eq> HashKey for T {}

/// A lazy, ordered collection, divided into partitions that are computed in parallel.
///
/// Transformations such as [`map`](Self::map) only record what to do, and cannot fail. Actions such
/// as [`collect`](Self::collect) do the work and return a `Result`. Each action computes the
/// collection afresh unless it is [cached](Self::cache), so closures should give the same output
/// for the same input. Cloning an `Rdd` copies a handle, not the data.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let squares = ctx.parallelize_with(0..10_u64, 4).map(|x| x * x).cache();
/// assert_eq!(squares.filter(|x| *x > 1).sum()?, 284);
/// assert_eq!(squares.take(3)?, [0, 1, 4]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[must_use = "an Rdd does nothing until an action is called on it"]
pub struct Rdd<T> {
    pub(super) context: Context,
    pub(super) node: Arc<Node>,
    element: PhantomData<fn() -> T>,
}

/// What a transformation leaves true of its input.
#[derive(Clone, Copy)]
pub(super) struct Keeps {
    /// It yields one element for each of the input's.
    lengths: bool,
    /// It changes no key, so the partitioner still holds.
    keys: bool,
}

impl Keeps {
    pub const NOTHING: Self = Self { lengths: false, keys: false };
    pub const LENGTHS: Self = Self { lengths: true, keys: false };
    pub const KEYS: Self = Self { lengths: false, keys: true };
    pub const ALL: Self = Self { lengths: true, keys: true };

    pub fn inherit(self, parent: &Node, child: &mut Node) {
        if self.lengths {
            child.starts = Arc::clone(&parent.starts);
        }
        child.partitioner = parent.partitioner.clone().filter(|_| self.keys);
    }
}

impl<T> Rdd<T> {
    pub(super) fn new(context: &Context, node: Node) -> Self {
        Self { context: context.clone(), node: Arc::new(node), element: PhantomData }
    }

    /// A collection whose partitions are each computed from the same partition of this one.
    #[track_caller]
    pub(super) fn child<U>(&self, name: &'static str, keeps: Keeps, compute: Compute) -> Rdd<U> {
        let mut node = Node::new(&self.context, name, self.node.partitions, &[&self.node], compute);
        keeps.inherit(&self.node, &mut node);
        Rdd::new(&self.context, node)
    }

    /// The context that computes this collection.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The number of partitions.
    pub fn num_partitions(&self) -> usize {
        self.node.partitions
    }

    /// Names this step in [`to_debug_string`](Self::to_debug_string).
    pub fn set_name(&self, name: impl Into<String>) {
        *lock(&self.node.name) = Some(name.into());
    }

    /// The lineage, newest first: each step with its partition count, call site and cache state.
    /// What lies behind a stage boundary is indented.
    pub fn to_debug_string(&self) -> String {
        self.node.describe()
    }
}

impl<T> Clone for Rdd<T> {
    fn clone(&self) -> Self {
        Self { context: self.context.clone(), node: Arc::clone(&self.node), element: PhantomData }
    }
}

impl<T> fmt::Debug for Rdd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rdd")
            .field("operator", &self.node.operator.name)
            .field("partitions", &self.node.partitions)
            .finish_non_exhaustive()
    }
}
