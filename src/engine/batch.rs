//! The unit that moves between the steps of a pipeline.

use std::any::{Any, TypeId};
use std::ops::Range;
use std::sync::Arc;

use rayon::iter::Either;

use super::Data;
use super::pipeline::Source;
use crate::cpu::{prefetch, vectorized};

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

    pub(super) fn without_gaps(self) -> Self {
        if matches!(self, Self::Picked(..)) { Self::Owned(self.into_vec()) } else { self }
    }

    /// The elements of a batch that is stored, or [`without_gaps`](Self::without_gaps).
    pub(super) fn as_slice(&self) -> &[T] {
        match self {
            Self::Owned(items) => items,
            Self::Shared(items, range) => &items[range.clone()],
            Self::Picked(..) => unreachable!("the caller closed the gaps"),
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

    /// [`map`](Self::map) for the user's closures. Where the type stays the same, and is plain, the
    /// loop is compiled for the processor's own vector instructions.
    pub(super) fn map_fast<U: Data>(self, f: impl Fn(T) -> U) -> Vec<U> {
        if !is_plain::<T>() || TypeId::of::<T>() != TypeId::of::<U>() {
            return self.map(f);
        }
        let mut items: Vec<U> = same_type(self.into_vec());
        let all = &mut items[..];
        vectorized(
            #[inline(always)]
            move || {
                for item in all {
                    *item = f(same_type(item.clone()));
                }
            },
        );
        items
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
            Self::Shared(items, range) => items[range].to_vec(),
            picked @ Self::Picked(..) => picked.map(|item| item),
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
    /// Calls `f` with each of `ids` and the value of the pair at its position. Keys are not cloned.
    #[inline(always)]
    pub(super) fn for_each_value(self, ids: &[u32], mut f: impl FnMut(u32, V)) {
        if let Self::Owned(pairs) = self {
            for (&id, (_, value)) in ids.iter().zip(pairs) {
                f(id, value);
            }
        } else {
            let pairs = self.as_slice();
            for (row, (&id, (_, value))) in ids.iter().zip(pairs).enumerate() {
                // A source's next batch follows this one, and this loop has time to fetch it.
                prefetch(pairs, pairs.len() + row);
                f(id, value.clone());
            }
        }
    }
}

/// Whether elements are so small and simple that copying one is cheaper than a branch.
const fn is_plain<T>() -> bool {
    !std::mem::needs_drop::<T>() && size_of::<T>() <= 32
}

/// `value`, which is already a `B`. This compiles to nothing.
#[inline(always)]
fn same_type<A: 'static, B: 'static>(value: A) -> B {
    let value: &mut dyn Any = &mut Some(value);
    value.downcast_mut().and_then(Option::take).expect("the caller compared the types")
}

fn compact<T: Clone>(mut items: Vec<T>, mut keep: impl FnMut(&T) -> bool) -> Vec<T> {
    if !is_plain::<T>() {
        items.retain(keep);
        return items;
    }
    let (len, all, mut kept) = (items.len(), &mut items[..], 0);
    let mut visit = |index: usize| {
        let item = all[index].clone();
        let next = kept + usize::from(keep(&item));
        all[kept] = item;
        kept = next;
    };
    // Unrolled, since the loop's own work would rival that of a cheap test.
    for four in 0..len / 4 {
        (0..4).for_each(|index| visit(4 * four + index));
    }
    (len / 4 * 4..len).for_each(visit);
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
    let first = items.next()?;
    let mut batch =
        Vec::with_capacity(items.size_hint().1.unwrap_or(BATCH_LEN).min(BATCH_LEN - 1) + 1);
    batch.push(first);
    // Unlike `extend`, this lets nested iterators run their own loops.
    items.take(BATCH_LEN - 1).for_each(|item| batch.push(item));
    Some(Batch::Owned(batch).erase())
}

pub(super) fn batched(mut items: impl Iterator<Item: Data> + 'static) -> Source {
    Box::new(std::iter::from_fn(move || next_batch(&mut items).map(Ok)))
}
