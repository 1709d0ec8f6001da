//! Moves rows from the root of a tree to its leaves.
//!
//! One row's path is a chain of dependent loads and unpredictable turns. So several rows go down
//! side by side, and a turn is an addition, not a branch.
//!
//! A step skips its two bounds checks.
//! They are implied by what `TreeBuilder::finish` guarantees, and by an assertion before each.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;

use super::{
    CATEGORICAL, INDEX_MASK, LISTED, MISSING_KEY, MISSING_RIGHT, Node, NodeView, PANEL, Tile, Tree,
};
use crate::cpu::{bit_mask, cells, low_bits, pick, prefetch, vectorized};

/// A tree up to this deep takes every row through all of its levels.
const SHALLOW: usize = 12;
/// In a deeper tree paths differ so much in length that it pays to drop the rows that have
/// arrived: after the first steps, and then after every few more.
const FIRST_STEPS: usize = 8;
const LATER_STEPS: usize = 3;

/// A row of a tile, and the node that it has reached.
#[derive(Clone, Copy, Default)]
pub(in crate::ml::trees) struct Cursor {
    /// Where the row starts in the tile.
    start: usize,
    row: u32,
    node: u32,
}

impl Cursor {
    #[inline(always)]
    pub fn at_root(tile: &Tile<'_>, row: u32) -> Self {
        Self { start: tile.start_of(row as usize), row, node: 0 }
    }
}

/// Buffers for moving rows down trees.
#[derive(Default)]
pub(in crate::ml::trees) struct Walk {
    /// Between trees, this holds only cursors at the root. The inner loop's safety rests on that.
    pub chosen: Vec<Cursor>,
    arrived: Vec<Cursor>,
}

impl Tree {
    /// Calls `arrive` with each of the first `height` rows of `tile`, and its leaf.
    #[inline(always)]
    pub(in crate::ml::trees) fn route_all(
        &self,
        tile: &Tile<'_>,
        height: usize,
        walk: &mut Walk,
        mut arrive: impl FnMut(usize, NodeView<'_>),
    ) {
        let descend = if self.is_plain(tile) {
            Self::descend_panel::<false>
        } else {
            Self::descend_panel::<true>
        };
        for first in (0..height).step_by(PANEL) {
            let links = descend(self, &tile.keys[tile.start_of(first)..]);
            let reached = (first..height).zip(links);
            if self.depth <= SHALLOW {
                reached.for_each(|(row, link)| arrive(row, self.leaf(self.node(link).payload)));
            } else {
                walk.chosen.extend(
                    reached.map(|(row, node)| Cursor { node, ..Cursor::at_root(tile, row as u32) }),
                );
            }
        }
        self.finish(tile, walk, arrive);
    }

    /// Calls `arrive` with each row that `walk` has chosen, and its leaf.
    #[inline(always)]
    pub(in crate::ml::trees) fn route_chosen(
        &self,
        tile: &Tile<'_>,
        walk: &mut Walk,
        arrive: impl FnMut(usize, NodeView<'_>),
    ) {
        self.advance(tile, &mut walk.chosen, self.first_steps());
        self.finish(tile, walk, arrive);
    }

    fn first_steps(&self) -> usize {
        if self.depth <= SHALLOW { self.depth } else { FIRST_STEPS }
    }

    /// Whether all splits are thresholds, and no value is missing.
    fn is_plain(&self, tile: &Tile<'_>) -> bool {
        !tile.has_missing && !self.has_categories
    }

    #[inline(always)]
    pub(super) fn node(&self, link: u32) -> &Node {
        &self.nodes[(link & INDEX_MASK) as usize]
    }

    #[inline(always)]
    fn finish(
        &self,
        tile: &Tile<'_>,
        walk: &mut Walk,
        mut arrive: impl FnMut(usize, NodeView<'_>),
    ) {
        if self.depth > SHALLOW {
            self.descend_deep(tile, walk);
        }
        for cursor in walk.chosen.drain(..) {
            arrive(cursor.row as usize, self.leaf(self.node(cursor.node).payload));
        }
    }

    fn descend_deep(&self, tile: &Tile<'_>, Walk { chosen, arrived }: &mut Walk) {
        arrived.resize(chosen.len(), Cursor::default());
        let mut done = 0;
        while !chosen.is_empty() {
            self.advance(tile, chosen, LATER_STEPS);
            let (all, arrived) = (cells(chosen), cells(&mut arrived[done..]));
            let kept = vectorized(
                #[inline(always)]
                move || {
                    let (mut kept, mut dropped) = (0, 0);
                    for chunk in all.chunks(64) {
                        let cursor = |at: usize| chunk[at].get();
                        let leaves = bit_mask(
                            chunk.iter().map(|cursor| self.node(cursor.get().node).place == 0),
                        );
                        dropped += pick(leaves, &arrived[dropped..], cursor);
                        kept += pick(!leaves & low_bits(chunk.len()), &all[kept..], cursor);
                    }
                    kept
                },
            );
            done += chosen.len() - kept;
            chosen.truncate(kept);
        }
        std::mem::swap(chosen, arrived);
    }

    /// Takes the rows of a panel through their first steps, all in registers.
    fn descend_panel<const GENERAL: bool>(&self, panel: &[u64]) -> [u32; PANEL] {
        assert!(self.last_place + PANEL <= panel.len());
        let mut links = [0; PANEL];
        for _ in 0..self.first_steps() {
            for (lane, link) in links.iter_mut().enumerate() {
                // SAFETY: the link came from the root by steps, and the panel's length was checked.
                *link = unsafe { self.follow::<GENERAL>(*link, panel, lane) };
            }
        }
        links.iter().for_each(|link| prefetch(&self.nodes, (link & INDEX_MASK) as usize));
        links
    }

    fn advance(&self, tile: &Tile<'_>, cursors: &mut [Cursor], steps: usize) {
        let sweep = if self.is_plain(tile) { Self::sweep::<false> } else { Self::sweep::<true> };
        (0..steps).for_each(|_| sweep(self, &tile.keys, cursors));
    }

    /// Moves each cursor one level down. Deep nodes are seldom in the cache, and this order gives
    /// a prefetch the whole sweep to land.
    fn sweep<const GENERAL: bool>(&self, keys: &[u64], cursors: &mut [Cursor]) {
        let starts = keys.len().saturating_sub(self.last_place);
        for cursor in cursors {
            assert!(cursor.start < starts);
            // SAFETY: the cursor came from the root by steps, and its start was just checked.
            cursor.node = unsafe { self.follow::<GENERAL>(cursor.node, keys, cursor.start) };
            prefetch(&self.nodes, (cursor.node & INDEX_MASK) as usize);
        }
    }

    /// One step for the row at `start`. Without `GENERAL`, the tree and the tile must be plain.
    ///
    /// # Safety
    ///
    /// `link` must be 0 or the result of a step in this tree, and `start + self.last_place` must be
    /// within `keys`.
    #[inline(always)]
    unsafe fn follow<const GENERAL: bool>(&self, link: u32, keys: &[u64], start: usize) -> u32 {
        // SAFETY: a step gives a child of a split, or a leaf itself. The builder made sure that
        // those exist, and that no node's place is above `last_place`.
        unsafe {
            let node = self.nodes.get_unchecked((link & INDEX_MASK) as usize);
            self.step::<GENERAL>(node, *keys.get_unchecked(start + node.place as usize))
        }
    }

    /// The link to the child that `key` goes to. It still carries the flags of `node`.
    #[inline(always)]
    pub(super) fn step<const GENERAL: bool>(&self, node: &Node, key: u64) -> u32 {
        let Node { payload, link, .. } = *node;
        if !GENERAL {
            return link + u32::from(key > payload);
        }
        // One test, so that only a rare category at a node that lists some takes the branch.
        if key as u32 | (!link & LISTED) == 0 {
            return link + u32::from(self.lists(payload, key));
        }
        let if_missing = select_unpredictable(link & MISSING_RIGHT != 0, u64::MAX, 0);
        let number = select_unpredictable(key == MISSING_KEY, if_missing, key);
        let category = u64::from((key & payload) as u32);
        let is_categorical = link & CATEGORICAL != 0;
        let value = select_unpredictable(is_categorical, category, number);
        link + u32::from(value > select_unpredictable(is_categorical, 0, payload))
    }

    #[cold]
    fn lists(&self, payload: u64, key: u64) -> bool {
        self.listed_codes(payload).binary_search(&((key >> 32) as u16)).is_ok()
    }
}
