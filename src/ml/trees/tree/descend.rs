//! Moves rows from the root of a tree to its leaves.
//!
//! One row's path is a chain of dependent loads and unpredictable turns. So several rows go down
//! side by side, and a turn is an addition, not a branch.
//!
//! The inner loop skips its two bounds checks. They are implied by what `TreeBuilder::finish`
//! guarantees and by one assertion per call.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;

use super::{
    INDEX_MASK, Input, LISTED, MASKED, MISSING_KEY, MISSING_RIGHT, Node, NodeView, Span, Tile, Tree,
};

/// Rows that descend side by side.
const LANES: usize = 8;
/// In a deeper tree, paths differ so much in length that it pays to drop the rows that have
/// arrived: first after this many steps, then after every `LATER_STEPS`.
const FIRST_STEPS: usize = 10;
const LATER_STEPS: usize = 4;

/// A row of a tile, and the node that it has reached.
#[derive(Clone, Copy, Default)]
pub(in crate::ml::trees) struct Cursor {
    row: u32,
    node: u32,
}

impl Cursor {
    #[inline(always)]
    pub fn at_root(row: u32) -> Self {
        Self { row, node: 0 }
    }
}

impl Tree {
    /// The leaf of one row, whose value in a column is `value(column)`.
    pub(in crate::ml::trees) fn leaf_of(
        &self,
        inputs: &[Input],
        value: impl Fn(u32) -> f64,
    ) -> NodeView<'_> {
        let mut node = &self.nodes[0];
        while let Some(feature) = node.slot.checked_sub(1) {
            let input = inputs[feature as usize];
            let next = self.step::<true>(node, input.key(value(input.column)));
            node = &self.nodes[(next & INDEX_MASK) as usize];
        }
        self.leaf(node.payload)
    }

    /// Takes each of `cursors` to its leaf, calls `arrive` with its row and the leaf, and leaves
    /// `cursors` empty. `arrived` is scratch space.
    #[inline(always)]
    pub(in crate::ml::trees) fn route(
        &self,
        tile: &Tile<'_>,
        cursors: &mut Vec<Cursor>,
        arrived: &mut Vec<Cursor>,
        mut arrive: impl FnMut(usize, NodeView<'_>),
    ) {
        let descend = if tile.has_missing || self.has_categories {
            Self::descend::<true>
        } else {
            Self::descend::<false>
        };
        let node_of = |cursor: &Cursor| &self.nodes[(cursor.node & INDEX_MASK) as usize];
        if self.depth <= FIRST_STEPS + LATER_STEPS {
            descend(self, tile, cursors, self.depth);
            std::mem::swap(cursors, arrived);
        } else {
            arrived.resize(cursors.len(), Cursor::default());
            let (mut steps, mut done) = (FIRST_STEPS, 0);
            while !cursors.is_empty() {
                descend(self, tile, cursors, steps);
                let mut kept = 0;
                for index in 0..cursors.len() {
                    let cursor = cursors[index];
                    let is_leaf = node_of(&cursor).slot == 0;
                    (cursors[kept], arrived[done]) = (cursor, cursor);
                    (kept, done) = (kept + usize::from(!is_leaf), done + usize::from(is_leaf));
                }
                cursors.truncate(kept);
                steps = LATER_STEPS;
            }
        }
        cursors.clear();
        for cursor in &*arrived {
            arrive(cursor.row as usize, self.leaf(node_of(cursor).payload));
        }
    }

    /// Moves each cursor down `steps` levels. Without `GENERAL`, all splits must be thresholds and
    /// no value may be missing.
    fn descend<const GENERAL: bool>(
        &self,
        tile: &Tile<'_>,
        cursors: &mut Vec<Cursor>,
        steps: usize,
    ) {
        let (len, stride) = (cursors.len(), tile.stride());
        assert!(self.slots <= stride);
        cursors.resize(len.next_multiple_of(LANES), Cursor::default());
        for group in cursors.as_chunks_mut::<LANES>().0 {
            let rows = group.map(|cursor| &tile.keys[cursor.row as usize * stride..][..stride]);
            let mut links = group.map(|cursor| cursor.node);
            for _ in 0..steps {
                for (link, row) in links.iter_mut().zip(rows) {
                    // SAFETY: only `route` calls this, with cursors that started at the root of
                    // this tree. `step` gives a child of a split, or a leaf itself, and the builder
                    // made sure that those exist.
                    let node = unsafe { self.nodes.get_unchecked((*link & INDEX_MASK) as usize) };
                    // SAFETY: every slot is below `self.slots`, and `row` has `stride` keys.
                    let key = unsafe { *row.get_unchecked(node.slot as usize) };
                    *link = self.step::<GENERAL>(node, key);
                }
            }
            group.iter_mut().zip(links).for_each(|(cursor, link)| cursor.node = link);
        }
        cursors.truncate(len);
    }

    /// The link to the child that `key` goes to. It still carries the flags of `node`.
    #[inline(always)]
    fn step<const GENERAL: bool>(&self, node: &Node, key: i64) -> u32 {
        let mut right = key > node.payload;
        if GENERAL {
            let in_mask = node.payload >> (key as u64).min(63) & 1 == 1;
            right = select_unpredictable(node.link & MASKED != 0, in_mask, right);
            if node.link & LISTED != 0 {
                right = Span::of(&self.codes, node.payload).binary_search(&(key as u16)).is_ok();
            }
            right = select_unpredictable(key == MISSING_KEY, node.link & MISSING_RIGHT != 0, right);
        }
        node.link + u32::from(right)
    }
}
