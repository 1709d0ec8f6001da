//! Lays out a tree from its nodes in preorder.

use super::{
    CATEGORICAL, COMMON_CODES, INDEX_MASK, LISTED, MISSING_CATEGORY_KEY, MISSING_RIGHT, Node,
    NodeView, Rule, Share, Span, Tree, category_key, place_of,
};
use crate::linalg::float::ordered_bits;
use crate::{Error, Result};

/// Whatever is pushed, a finished tree's links and places are in range. Prediction relies on that.
pub(in crate::ml) struct TreeBuilder {
    tree: Tree,
    /// The index and depth of the nodes that are still to be pushed, the next one last.
    vacant: Vec<(usize, usize)>,
    /// The payload of a pure leaf of each class, once there is one. Most leaves share these.
    pure_leaves: Vec<Option<u64>>,
    has_values: bool,
    overfull: bool,
}

impl TreeBuilder {
    pub fn new() -> Self {
        Self {
            tree: Tree { nodes: vec![Node::default()], ..Tree::default() },
            vacant: vec![(0, 0)],
            pure_leaves: Vec::new(),
            has_values: false,
            overfull: false,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, node: NodeView<'_>) {
        let Some((index, depth)) = self.vacant.pop() else {
            self.overfull = true;
            return;
        };
        self.tree.depth = self.tree.depth.max(depth);
        let leaf = |payload| Node { payload, place: 0, link: index as u32 };
        self.tree.nodes[index] = match node {
            NodeView::Value(value) => {
                self.has_values = true;
                leaf(value.to_bits())
            }
            NodeView::Shares(shares) => leaf(self.store_shares(shares)),
            NodeView::Split { feature, rule, missing_right } => {
                let left = self.tree.nodes.len();
                self.tree.nodes.extend([Node::default(); 2]);
                self.vacant.extend([(left + 1, depth + 1), (left, depth + 1)]);
                let place = place_of(feature);
                self.tree.last_place = self.tree.last_place.max(place);
                let (payload, kind) = match rule {
                    Rule::Above(threshold) => (ordered_bits(threshold), 0),
                    Rule::Among(codes) => self.store_codes(&codes, missing_right),
                };
                let missing = if missing_right { MISSING_RIGHT } else { 0 };
                Node { payload, place: place as u32, link: left as u32 | kind | missing }
            }
        };
    }

    fn store_codes(&mut self, codes: &[u16], missing_right: bool) -> (u64, u32) {
        self.tree.has_categories = true;
        let (common, rare) = codes.split_at(codes.partition_point(|&code| code < COMMON_CODES));
        let missing = if missing_right { MISSING_CATEGORY_KEY } else { 0 };
        let mask = common.iter().fold(missing, |mask, &code| mask | category_key(code));
        if rare.is_empty() {
            return (mask, CATEGORICAL);
        }
        let start = self.tree.codes.len() as u64;
        self.tree.codes.push(rare.len() as u16);
        self.tree.codes.extend(rare);
        (mask | start << 32, CATEGORICAL | LISTED)
    }

    fn store_shares(&mut self, shares: &[Share]) -> u64 {
        let table = &mut self.tree.shares;
        let mut append = || {
            table.extend(shares);
            Span::pack(table.len() - shares.len(), shares.len())
        };
        match *shares {
            [Share { class, share: 1.0 }] => {
                let class = usize::from(class);
                self.pure_leaves.resize(self.pure_leaves.len().max(class + 1), None);
                *self.pure_leaves[class].get_or_insert_with(append)
            }
            _ => append(),
        }
    }

    /// Fails unless the nodes formed exactly one tree, with one kind of leaf.
    pub fn finish(mut self) -> Result<Tree> {
        if self.overfull
            || !self.vacant.is_empty()
            || self.has_values != self.tree.shares.is_empty()
        {
            return Err(Error::data("the nodes of a tree do not fit together"));
        }
        if self.tree.nodes.len() > INDEX_MASK as usize
            || self.tree.last_place.max(self.tree.codes.len()) > u32::MAX as usize
        {
            return Err(Error::data(
                "a tree has outgrown 4 GiB; limit its depth, or raise its leaf size",
            ));
        }
        self.tree.nodes.shrink_to_fit();
        self.tree.codes.shrink_to_fit();
        self.tree.shares.shrink_to_fit();
        Ok(self.tree)
    }
}
