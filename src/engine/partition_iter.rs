//! Lets the user's code iterate over a partition, without a `Result` around each element.

use std::rc::Rc;

use super::Data;
use super::batch::next_batch;
use super::job::Task;
use super::lineage::Compute;
use super::pipeline::{Batches, Pipeline, Source};

/// The elements of one partition, as given to [`Rdd::map_partitions`](super::Rdd::map_partitions).
///
/// If an earlier step fails, the iterator ends, and the action returns that step's error.
pub struct PartitionIter<T> {
    current: std::vec::IntoIter<T>,
    /// `None` after a failure.
    batches: Option<Batches<T>>,
    task: Rc<Task>,
}

impl<T: Data> Iterator for PartitionIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        if let Some(item) = self.current.next() {
            return Some(item);
        }
        match self.batches.as_mut()?.next()? {
            Ok(batch) => self.current = batch.into_vec().into_iter(),
            Err(error) => {
                self.batches = None;
                self.task.defer(error);
            }
        }
        self.current.next()
    }
}

pub(super) fn adapt<T, I>(
    f: impl Fn(usize, PartitionIter<T>) -> I + Send + Sync + 'static,
) -> Compute
where
    T: Data,
    I: IntoIterator<Item: Data, IntoIter: 'static>,
{
    Compute::Adapter(Box::new(move |partition, parent: Pipeline| -> Source {
        let task = parent.task();
        let input = PartitionIter {
            current: Vec::new().into_iter(),
            batches: Some(parent.typed()),
            task: Rc::clone(&task),
        };
        let mut output = f(partition, input).into_iter().fuse();
        Box::new(std::iter::from_fn(move || {
            let batch = next_batch(&mut output);
            task.check_deferred().map(|()| batch).transpose()
        }))
    }))
}
