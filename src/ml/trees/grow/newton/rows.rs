//! The rows of a leaf, and how a split divides them.

use super::search::Choice;
use super::{Derivatives, join_if};
use crate::cpu::prefetch;
use crate::ml::trees::binning::{Binned, Home};
use crate::ml::trees::grow::divide::partition_rows;

/// Half of a leaf's rows go to another thread to be divided, if it has this many.
const SHARED_ROWS: usize = 16 << 10;

/// The buffers for growing a tree, reused from one to the next.
#[derive(Default)]
pub(in crate::ml::trees) struct Workspace {
    pub derivatives: Derivatives,
    pub(super) rows: Vec<u32>,
    pub(super) spare: Vec<u32>,
}

/// Rows in ascending order, and as much room to divide them in.
#[derive(Default)]
pub(super) struct Rows<'a> {
    pub rows: &'a mut [u32],
    pub spare: &'a mut [u32],
}

impl Rows<'_> {
    pub fn split_at(self, at: usize) -> [Self; 2] {
        let (rows, spare) = (self.rows.split_at_mut(at), self.spare.split_at_mut(at));
        [Self { rows: rows.0, spare: spare.0 }, Self { rows: rows.1, spare: spare.1 }]
    }

    fn borrow(&mut self) -> Rows<'_> {
        Rows { rows: self.rows, spare: self.spare }
    }

    /// Moves the rows that go left to the front, with up to `threads` threads, and counts them.
    fn arrange(
        &mut self,
        threads: usize,
        partition: &(impl Fn(Rows<'_>) -> usize + Sync),
    ) -> usize {
        if threads == 1 || self.rows.len() < SHARED_ROWS {
            return partition(self.borrow());
        }
        let half = self.rows.len() / 2;
        let [mut first, mut second] = self.borrow().split_at(half);
        let threads = threads.div_ceil(2);
        let (first, second) = rayon::join(
            || first.arrange(threads, partition),
            || second.arrange(threads, partition),
        );
        // The first half's right side and the second half's left side change places.
        let rights = &mut self.spare[..half - first];
        rights.copy_from_slice(&self.rows[first..half]);
        self.rows.copy_within(half..half + second, first);
        self.rows[first + second..half + second].copy_from_slice(rights);
        first + second
    }
}

/// Divides each of two lists of rows into a left and a right side, with up to `threads` threads.
pub(super) fn divide<'a>(
    data: &Binned,
    choice: &Choice,
    lists: [Rows<'a>; 2],
    threads: usize,
) -> [[Rows<'a>; 2]; 2] {
    let feature = &data.features[choice.split.feature as usize];
    let mut goes_right = vec![false; feature.bins().max(256)];
    if feature.categorical {
        choice.right_bins.iter().for_each(|&bin| goes_right[usize::from(bin)] = true);
    } else {
        let is_right = choice.split.is_right();
        (0..=u16::MAX).zip(&mut goes_right).for_each(|(bin, side)| *side = is_right(bin));
    }
    let all = 0..data.rows();
    match feature.home {
        Home::Narrow(column) => {
            let (bins, goes_right) = (data.narrow.column(column, all), &goes_right[..256]);
            divide_each(
                lists,
                threads,
                |row| prefetch(bins, row),
                move |row| goes_right[usize::from(bins[row])],
            )
        }
        Home::Wide(column) => {
            let (bins, goes_right) = (data.wide.column(column, all), &goes_right[..]);
            divide_each(
                lists,
                threads,
                |row| prefetch(bins, row),
                move |row| goes_right[usize::from(bins[row])],
            )
        }
        Home::Sparse(column) => {
            let sides = &sparse_sides(data, column, &goes_right)[..];
            divide_each(lists, threads, |_| (), move |row| sides[row / 64] >> (row % 64) & 1 == 1)
        }
    }
}

/// A bit for every row, set if it goes right.
fn sparse_sides(data: &Binned, column: u32, goes_right: &[bool]) -> Vec<u64> {
    let zero_is_right = goes_right[usize::from(data.sparse.zero_bin(column))];
    let mut sides = vec![u64::MAX * u64::from(zero_is_right); data.rows().div_ceil(64) as usize];
    let (rows, bins) = data.sparse.column(column);
    for (&row, &bin) in rows.iter().zip(bins) {
        let differs = goes_right[usize::from(bin)] != zero_is_right;
        sides[row as usize / 64] ^= u64::from(differs) << (row % 64);
    }
    sides
}

fn divide_each(
    [first, second]: [Rows<'_>; 2],
    threads: usize,
    fetch: impl Fn(usize) + Copy + Sync,
    is_right: impl Fn(usize) -> bool + Copy + Sync,
) -> [[Rows<'_>; 2]; 2] {
    let divide = |mut list| {
        let partition = |list: Rows<'_>| partition_rows(list.rows, list.spare, fetch, is_right);
        let left = Rows::arrange(&mut list, threads, &partition);
        list.split_at(left)
    };
    join_if(threads > 1 && second.rows.len() >= SHARED_ROWS, || divide(first), || divide(second))
        .into()
}
