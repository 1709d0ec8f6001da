//! A trained tree, laid out for prediction.
//!
//! Trees are only ever made by [`TreeBuilder`], from a preorder list of [`NodeView`]s. The grower
//! and the model file both speak in those, so the layout here is free to change.

mod builder;
mod descend;
mod one_row;
mod tile;

use std::borrow::Cow;
use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use crate::linalg::float::from_ordered_bits;

pub(in crate::ml) use builder::TreeBuilder;
pub(super) use descend::{Cursor, Walk};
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
const MISSING_KEY: u64 = 0;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(C, align(16))]
struct Node {
    /// A threshold's key, a set of categories, or a leaf's value or [`Span`].
    payload: u64,
    /// Where a row of a tile has the feature. Leaves have 0, which is always missing and goes left.
    place: u32,
    /// The left child's index, below the flags. The right child is next to it. A leaf links to
    /// itself, so that rows can take steps together until the last has arrived.
    link: u32,
}

impl Node {
    #[inline(always)]
    fn feature(&self) -> Option<u32> {
        (self.place / PANEL as u32).checked_sub(1)
    }
}

/// How many rows share a panel of a tile, and how many go down a tree side by side.
pub(super) const PANEL: usize = 8;

/// Where a row of a tile has `feature`.
#[inline(always)]
fn place_of(feature: u32) -> usize {
    (feature as usize + 1) * PANEL
}

const INDEX_MASK: u32 = (1 << 28) - 1;
/// The payload's low half has the bits of the keys that go right (see [`category_key`]).
const CATEGORICAL: u32 = 1 << 29;
/// Rare categories go right too. The payload's high half says where they are in `codes`.
const LISTED: u32 = 1 << 30;
const MISSING_RIGHT: u32 = 1 << 31;

/// Codes go by frequency, so most rows have one of these, and are routed by a mask.
const COMMON_CODES: u16 = 31;
const MISSING_CATEGORY_KEY: u64 = 1 << COMMON_CODES;

/// A common category's key is a bit of the low half. A rare one's is its code, in the high half.
#[inline(always)]
fn category_key(code: u16) -> u64 {
    select_unpredictable(code < COMMON_CODES, 1 << (code % 32), u64::from(code) << 32)
}

/// A stretch of a tree's `shares`, packed into a payload.
struct Span;

impl Span {
    fn pack(start: usize, len: usize) -> u64 {
        ((start as u64) << 20) | len as u64
    }

    #[inline(always)]
    fn of<T>(table: &[T], payload: u64) -> &[T] {
        &table[(payload >> 20) as usize..][..(payload & 0xf_ffff) as usize]
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::ml) struct Tree {
    /// The root comes first.
    nodes: Vec<Node>,
    /// Lists of categories, each after its length.
    codes: Vec<u16>,
    /// Empty if the leaves hold values.
    shares: Vec<Share>,
    depth: usize,
    /// The largest place of a node.
    last_place: usize,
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
        self.nodes.iter().filter_map(Node::feature)
    }

    /// Replaces each feature `f` with `numbers[f]`.
    pub(super) fn renumber(&mut self, numbers: &[u32]) {
        self.last_place = 0;
        for node in &mut self.nodes {
            node.place =
                node.feature().map_or(0, |feature| place_of(numbers[feature as usize]) as u32);
            self.last_place = self.last_place.max(node.place as usize);
        }
    }

    /// Each node with its depth: a split, then its left subtree, then its right.
    pub fn preorder(&self) -> impl Iterator<Item = (usize, NodeView<'_>)> {
        let mut pending = vec![(0, 0)];
        std::iter::from_fn(move || {
            let (index, depth) = pending.pop()?;
            let node: Node = self.nodes[index];
            let Some(feature) = node.feature() else {
                return Some((depth, self.leaf(node.payload)));
            };
            let left = (node.link & INDEX_MASK) as usize;
            pending.extend([(left + 1, depth + 1), (left, depth + 1)]);
            let rule = if node.link & CATEGORICAL != 0 {
                let common =
                    (0..COMMON_CODES).filter(|&code| node.payload & category_key(code) != 0);
                let rare =
                    if node.link & LISTED != 0 { self.listed_codes(node.payload) } else { &[] };
                Rule::Among(common.chain(rare.iter().copied()).collect())
            } else {
                Rule::Above(from_ordered_bits(node.payload))
            };
            let missing_right = node.link & MISSING_RIGHT != 0;
            Some((depth, NodeView::Split { feature, rule, missing_right }))
        })
    }

    fn listed_codes(&self, payload: u64) -> &[u16] {
        let list = &self.codes[(payload >> 32) as usize..];
        &list[1..=usize::from(list[0])]
    }

    #[inline(always)]
    fn leaf(&self, payload: u64) -> NodeView<'_> {
        if self.shares.is_empty() {
            NodeView::Value(f64::from_bits(payload))
        } else {
            NodeView::Shares(Span::of(&self.shares, payload))
        }
    }
}
