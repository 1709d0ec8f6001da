//! Shares out the pieces of one large operation.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::Context;

/// Whose threads to use. The pieces are cut by size, so the choice never changes a result.
#[derive(Clone, Copy)]
pub(crate) enum Workers<'a> {
    /// Rayon's current pool, for local matrices.
    Ambient,
    Of(&'a Context),
    /// Only the calling thread.
    Alone,
}

impl Workers<'_> {
    /// What `work` makes of each piece, in order. A single piece wakes no thread.
    pub fn map<T: Send, R: Send>(
        self,
        pieces: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        self.map_with(pieces, || (), |(), piece| work(piece))
    }

    /// Like [`map`](Self::map), with scratch space that is reused from piece to piece.
    pub fn map_with<T: Send, S: Send, R: Send>(
        self,
        pieces: impl IntoIterator<Item = T>,
        scratch: impl Fn() -> S + Send + Sync,
        work: impl Fn(&mut S, T) -> R + Send + Sync,
    ) -> Vec<R> {
        let pieces = Vec::from_iter(pieces);
        if pieces.len() <= 1 || matches!(self, Self::Alone) {
            let mut scratch = scratch();
            return pieces.into_iter().map(|piece| work(&mut scratch, piece)).collect();
        }
        let spares = Mutex::new(Vec::new());
        let spares = || spares.lock().unwrap_or_else(PoisonError::into_inner);
        let work = |piece| {
            let spare = spares().pop();
            let mut scratch = spare.unwrap_or_else(&scratch);
            let result = work(&mut scratch, piece);
            spares().push(scratch);
            result
        };
        let run = || pieces.into_par_iter().with_max_len(1).map(work).collect();
        if let Self::Of(context) = self { context.install(run) } else { run() }
    }
}

/// Cuts `0..len` into ranges that each cost about `budget`. `cost_before(i)` is that of `0..i`.
pub(crate) fn cut_by_cost(
    len: usize,
    budget: usize,
    cost_before: impl Fn(usize) -> usize,
) -> Vec<Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    while start < len {
        let (mut low, mut high) = (start + 1, len);
        while low < high {
            let middle = low.midpoint(high);
            if cost_before(middle) - cost_before(start) < budget {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        ranges.push(start..low);
        start = low;
    }
    ranges
}

/// Cuts `items` into consecutive slices of the given lengths.
pub(crate) fn cut_slice<T>(
    mut items: &mut [T],
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.into_iter().map(move |len| items.split_off_mut(..len).expect("the lengths add up"))
}
