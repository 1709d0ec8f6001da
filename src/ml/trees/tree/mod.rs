//! A trained tree, laid out for prediction.
//!
//! Trees are only ever made by [`TreeBuilder`], from a preorder list of [`NodeView`]s. The grower
//! and the model file both speak in those, so the layout here is free to change.

mod builder;
mod descend;
mod tile;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub(in crate::ml) use builder::TreeBuilder;
pub(super) use descend::Cursor;
pub(in crate::ml) use tile::Input;
pub(super) use tile::{Inputs, Tile};

/// A node, free of the layout.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::ml) enum NodeView<'a> {
    Split {
        feature: u32,
        rule: Rule<'a>,
        missing_right: bool,
    },
    /// A leaf with a regression's prediction, or the probability of the second of two classes.
    Value(f64),
    /// A leaf with the probabilities of the classes that reached it.
    Shares(&'a [Share]),
}

/// Which values go to the right child.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::ml) enum Rule<'a> {
    Above(f64),
    /// Category codes, in ascending order.
    Among(Cow<'a, [u16]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::ml) struct Share {
    pub class: u16,
    pub share: f64,
}

/// The key of a missing value, below that of any number.
const MISSING_KEY: i64 = i64::MIN;

/// An integer that orders as `value` does. Both zeros give 0.
#[inline(always)]
pub(super) fn ordered_bits(value: f64) -> i64 {
    flip_negatives(value.to_bits() as i64)
}

/// Converts between sign-and-magnitude and two's complement, either way.
#[inline(always)]
fn flip_negatives(bits: i64) -> i64 {
    if bits < 0 { i64::MIN.wrapping_sub(bits) } else { bits }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(C, align(16))]
struct Node {
    /// A threshold's [`ordered_bits`], a mask of categories, a [`Span`], or a leaf's value.
    payload: i64,
    /// The feature plus one. Leaves have 0, where every row of a tile is missing, so they go left.
    slot: u32,
    /// The left child's index, below the flags. The right child is next to it. A leaf links to
    /// itself, so that rows can take steps together until the last has arrived.
    link: u32,
}

const INDEX_MASK: u32 = (1 << 28) - 1;
const MISSING_RIGHT: u32 = 1 << 28;
/// The payload has a bit for each category that goes right. Bit 63 stands for all further ones.
const MASKED: u32 = 1 << 29;
/// The payload is a span of the tree's `codes`.
const LISTED: u32 = 1 << 30;

/// A stretch of one of a tree's side tables, packed into a payload.
struct Span;

impl Span {
    fn pack(start: usize, len: usize) -> i64 {
        ((start as i64) << 20) | len as i64
    }

    #[inline(always)]
    fn of<T>(table: &[T], payload: i64) -> &[T] {
        &table[(payload >> 20) as usize..][..(payload & 0xf_ffff) as usize]
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::ml) struct Tree {
    /// The root comes first.
    nodes: Vec<Node>,
    codes: Vec<u16>,
    /// Empty if the leaves hold values.
    shares: Vec<Share>,
    depth: usize,
    /// One more than the largest slot.
    slots: usize,
    has_categories: bool,
}

impl Tree {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The feature of each split.
    pub(super) fn features(&self) -> impl Iterator<Item = u32> {
        self.nodes.iter().filter_map(|node| node.slot.checked_sub(1))
    }

    /// Replaces each feature `f` with `numbers[f]`.
    pub(super) fn renumber(&mut self, numbers: &[u32]) {
        self.slots = 1;
        for node in self.nodes.iter_mut().filter(|node| node.slot > 0) {
            node.slot = numbers[node.slot as usize - 1] + 1;
            self.slots = self.slots.max(node.slot as usize + 1);
        }
    }

    /// Each node with its depth: a split, then its left subtree, then its right.
    pub fn preorder(&self) -> impl Iterator<Item = (usize, NodeView<'_>)> {
        let mut pending = vec![(0, 0)];
        std::iter::from_fn(move || {
            let (index, depth) = pending.pop()?;
            let node: Node = self.nodes[index];
            let Some(feature) = node.slot.checked_sub(1) else {
                return Some((depth, self.leaf(node.payload)));
            };
            let left = (node.link & INDEX_MASK) as usize;
            pending.extend([(left + 1, depth + 1), (left, depth + 1)]);
            let rule = if node.link & MASKED != 0 {
                Rule::Among((0..63).filter(|code| node.payload >> code & 1 == 1).collect())
            } else if node.link & LISTED != 0 {
                Rule::Among(Span::of(&self.codes, node.payload).into())
            } else {
                Rule::Above(f64::from_bits(flip_negatives(node.payload) as u64))
            };
            let missing_right = node.link & MISSING_RIGHT != 0;
            Some((depth, NodeView::Split { feature, rule, missing_right }))
        })
    }

    #[inline(always)]
    fn leaf(&self, payload: i64) -> NodeView<'_> {
        if self.shares.is_empty() {
            NodeView::Value(f64::from_bits(payload as u64))
        } else {
            NodeView::Shares(Span::of(&self.shares, payload))
        }
    }
}
