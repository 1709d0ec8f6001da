//! The typed handle on a lineage, and the bounds on its elements.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Context;
use super::lineage::{Compute, Node, Operator, Starts};

/// What an [`Rdd`] can hold. Implemented for every type that qualifies.
pub trait Data: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Data for T {}

/// What can be cached, moved between partitions or returned by an action: [`Data`] with serde.
///
/// The bound lets a program run unchanged wherever its partitions live. Within one process nothing
/// is serialized.
pub trait Portable: Data + Serialize + DeserializeOwned {}

impl<T: Data + Serialize + DeserializeOwned> Portable for T {}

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

/// Whether a transformation yields exactly one element for each of its input's.
#[derive(Clone, Copy)]
pub(super) enum Lengths {
    Kept,
    Changed,
}

impl<T> Rdd<T> {
    pub(super) fn new(context: &Context, node: Node) -> Self {
        Self { context: context.clone(), node: Arc::new(node), element: PhantomData }
    }

    /// A collection whose partitions are each computed from the same partition of this one.
    #[track_caller]
    pub(super) fn child<U>(
        &self,
        name: &'static str,
        lengths: Lengths,
        compute: Compute,
    ) -> Rdd<U> {
        let starts = match lengths {
            Lengths::Kept => Arc::clone(&self.node.starts),
            Lengths::Changed => Starts::default(),
        };
        let node = Node {
            operator: Operator::here(name),
            partitions: self.node.partitions,
            parents: vec![Arc::clone(&self.node)],
            starts,
            compute,
        };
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

    /// The lineage, newest first: each step with its partition count, call site and cache state.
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
