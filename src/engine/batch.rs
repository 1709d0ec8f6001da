//! The unit that moves between the steps of a pipeline.

use std::any::Any;
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use rayon::iter::Either;

use super::Data;
use super::pipeline::Source;

/// Elements per batch: enough to hide a virtual call, few enough to stay in the L1 cache.
pub(super) const BATCH_LEN: usize = 1024;

/// A run of consecutive elements of one partition.
#[derive(Clone)]
pub(crate) enum Batch<T> {
    /// Elements that the next step may move out.
    Owned(Vec<T>),
    /// A stretch of a source or a cache. Elements are cloned only if a step needs to own them.
    Shared(Arc<Vec<T>>, Range<usize>),
    /// What a filter left of a shared stretch.
    Picked(Arc<Vec<T>>, Vec<usize>),
}

impl<T: Data> Batch<T> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Owned(items) => items.len(),
            Self::Shared(_, range) => range.len(),
            Self::Picked(_, picks) => picks.len(),
        }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        match self {
            Self::Owned(items) => Either::Left(items.iter()),
            Self::Shared(items, range) => Either::Left(items[range.clone()].iter()),
            Self::Picked(items, picks) => Either::Right(picks.iter().map(|&i| &items[i])),
        }
    }

    /// The elements of a batch that no filter has left gaps in.
    pub(super) fn as_slice(&self) -> &[T] {
        match self {
            Self::Owned(items) => items,
            Self::Shared(items, range) => &items[range.clone()],
            Self::Picked(..) => unreachable!("stored batches have no gaps"),
        }
    }

    /// Owned elements are mapped in place when `T` and `U` have the same layout.
    #[inline(always)]
    pub(super) fn map<U>(self, mut f: impl FnMut(T) -> U) -> Vec<U> {
        match self {
            Self::Owned(items) => items.into_iter().map(f).collect(),
            Self::Shared(items, range) => items[range].iter().cloned().map(f).collect(),
            Self::Picked(items, picks) => picks.iter().map(|&i| f(items[i].clone())).collect(),
        }
    }

    /// Takes a part of each element, and clones no more than that.
    pub(super) fn project<U>(self, take: impl Fn(T) -> U, copy: impl Fn(&T) -> U) -> Vec<U> {
        match self {
            Self::Owned(items) => items.into_iter().map(take).collect(),
            borrowed => borrowed.iter().map(copy).collect(),
        }
    }

    pub(super) fn append_to(self, all: &mut Vec<T>) {
        match self {
            Self::Shared(items, range) => all.extend_from_slice(&items[range]),
            other => all.append(&mut other.into_vec()),
        }
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        match self {
            Self::Owned(items) => items,
            borrowed => borrowed.map(|item| item),
        }
    }

    /// Keeps the elements that pass, without branching on the outcome and without cloning.
    pub(super) fn filter(self, mut keep: impl FnMut(&T) -> bool) -> Self {
        match self {
            Self::Owned(items) => Self::Owned(compact(items, keep)),
            Self::Shared(items, range) => {
                let mut picks = vec![0; range.len()];
                let mut kept = 0;
                for (item, index) in items[range.clone()].iter().zip(range) {
                    picks[kept] = index;
                    kept += usize::from(keep(item));
                }
                picks.truncate(kept);
                Self::Picked(items, picks)
            }
            Self::Picked(items, picks) => {
                let picks = compact(picks, |&i| keep(&items[i]));
                Self::Picked(items, picks)
            }
        }
    }

    /// The same elements in a form that is cheap to clone and holds nothing that was filtered out.
    pub(super) fn into_shared(self) -> Self {
        if matches!(self, Self::Shared(..)) {
            return self;
        }
        let mut items = self.into_vec();
        items.shrink_to_fit();
        let range = 0..items.len();
        Self::Shared(Arc::new(items), range)
    }

    pub(super) fn erase(self) -> AnyBatch {
        AnyBatch { len: self.len(), batch: Box::new(self) }
    }
}

impl<K: Data, V: Data> Batch<(K, V)> {
    /// Calls `f` with the position and value of each pair. Keys are not cloned.
    #[inline(always)]
    pub(super) fn for_each_value(self, mut f: impl FnMut(usize, V)) {
        match self {
            Self::Owned(pairs) => {
                pairs.into_iter().enumerate().for_each(|(row, pair)| f(row, pair.1))
            }
            borrowed => borrowed.iter().enumerate().for_each(|(row, pair)| f(row, pair.1.clone())),
        }
    }
}

fn compact<T: Clone>(mut items: Vec<T>, mut keep: impl FnMut(&T) -> bool) -> Vec<T> {
    // Copying every element beats a mispredicted branch only while elements are small and plain.
    if std::mem::needs_drop::<T>() || size_of::<T>() > 32 {
        items.retain(keep);
        return items;
    }
    let mut kept = 0;
    for index in 0..items.len() {
        let item = items[index].clone();
        let next = select_unpredictable(keep(&item), kept + 1, kept);
        items[kept] = item;
        kept = next;
    }
    items.truncate(kept);
    items
}

/// A [`Batch`] with its element type hidden, so that steps of different types fit in one list.
pub(super) struct AnyBatch {
    len: usize,
    batch: Box<dyn Any>,
}

impl AnyBatch {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn typed<T: Data>(self) -> Batch<T> {
        *self.batch.downcast().expect("an Rdd<T> only ever wraps a node that yields T")
    }
}

/// The next batch of `items`, or `None` when they have run out.
pub(super) fn next_batch<T: Data>(items: &mut impl Iterator<Item = T>) -> Option<AnyBatch> {
    let batch: Vec<T> = items.take(BATCH_LEN).collect();
    (!batch.is_empty()).then(|| Batch::Owned(batch).erase())
}

pub(super) fn batched(mut items: impl Iterator<Item: Data> + 'static) -> Source {
    Box::new(std::iter::from_fn(move || next_batch(&mut items).map(Ok)))
}
