//! Operations for large elements and large results, such as blocks of rows and their Gramians.

use crate::Result;
use crate::engine::batch::Batch;
use crate::engine::lineage::Compute;
use crate::engine::pipeline::{Batches, Source};
use crate::engine::rdd::Keeps;
use crate::engine::{Data, Portable, Rdd};

/// The elements of one partition. Stop at the first error.
pub(crate) type Items<T> = Box<dyn Iterator<Item = Result<T>>>;

impl<T: Data> Batches<T> {
    /// The elements, one at a time.
    pub(crate) fn items(self) -> Items<T> {
        Box::new(self.flat_map(|batch| {
            let (items, error) = match batch {
                Ok(batch) => (batch.into_vec(), None),
                Err(error) => (Vec::new(), Some(Err(error))),
            };
            items.into_iter().map(Ok).chain(error)
        }))
    }
}

impl<T: Data> Rdd<T> {
    /// Replaces each partition with what `f` makes of its index and elements. Unlike with
    /// [`map_partitions`](Self::map_partitions), the results pass through later steps one at a time.
    #[track_caller]
    pub(crate) fn stream<U, I>(
        &self,
        name: &'static str,
        f: impl Fn(usize, Items<T>) -> Result<I> + Send + Sync + 'static,
    ) -> Rdd<U>
    where
        U: Data,
        I: IntoIterator<Item = Result<U>, IntoIter: 'static>,
    {
        let open = Compute::open(move |inputs, partition| -> Result<Source> {
            let results = f(partition, inputs.open(0, partition)?.items())?.into_iter();
            Ok(Box::new(results.map(|item| Ok(Batch::Owned(vec![item?]).erase()))))
        });
        self.child(name, Keeps::NOTHING, open)
    }

    /// Folds all elements in order, with at most `groups` partial results, each of neighbouring
    /// partitions. That bounds the memory and the merging when a partial result is large.
    #[track_caller]
    pub(crate) fn fold_in_groups<A: Portable>(
        &self,
        name: &'static str,
        groups: usize,
        start: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, &T) -> Result<()> + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        let fold = |_, batches: Batches<T>| {
            let mut result = start();
            batches.visit(|item| add(&mut result, item)).map(|()| result)
        };
        let grouped = if groups < self.num_partitions() { &self.coalesce(groups) } else { self };
        Ok(grouped.run_and_merge(name, fold, merge)?.unwrap_or_else(start))
    }
}
