//! Grows one tree of a boosted model, as a step of Newton's method.
//!
//! Each row's first and second derivatives become a cell of two integers (`derivatives`). Unlike a
//! forest's node, every node here looks at every feature. So the features are laid out once in
//! `band`s, most of them `packed` by row, and a node keeps its histograms: only the smaller of its
//! children is counted, and the larger gets what is left. The `search` puts them to the forest's
//! judge, and the `grower` splits the best leaf first.
//!
//! Sums of integers do not depend on their order. So the work may be shared out in whatever way
//! suits the threads: by leaf, by band and by row.
//!
//! Counting takes most of the time on large tables, and scanning histograms on small ones.

mod band;
mod derivatives;
mod grower;
mod nursery;
mod packed;
mod rows;
mod search;

use std::sync::Mutex;

pub(in crate::ml::trees) use derivatives::Derivatives;
pub(in crate::ml::trees) use nursery::{Fitted, Nursery, Shape};
pub(in crate::ml::trees) use rows::Workspace;

/// A sum of gradients, in two's complement; and a sum of hessians, above a count of rows.
type Cell = [u64; 2];

#[inline(always)]
fn plus(a: Cell, b: Cell) -> Cell {
    [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])]
}

#[inline(always)]
fn minus(a: Cell, b: Cell) -> Cell {
    [a[0].wrapping_sub(b[0]), a[1].wrapping_sub(b[1])]
}

#[inline(always)]
fn sum(cells: &[Cell]) -> Cell {
    cells.iter().copied().fold([0; 2], plus)
}

/// Buffers that threads borrow, so that there are only as many as are in use at once.
#[derive(Default)]
pub(in crate::ml::trees) struct Spares<T>(Mutex<Vec<T>>);

impl<T: Default> Spares<T> {
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().expect("nothing panics under this lock");
        let mut buffer = idle().pop().unwrap_or_default();
        let result = work(&mut buffer);
        idle().push(buffer);
        result
    }
}

/// Runs both, side by side if they are `worth_sharing`.
fn join_if<A: Send, B: Send>(
    worth_sharing: bool,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if worth_sharing { rayon::join(first, second) } else { (first(), second()) }
}
