//! Lays out a tree from its nodes in preorder.

use super::{
    INDEX_MASK, LISTED, MASKED, MISSING_RIGHT, Node, NodeView, Rule, Share, Span, Tree,
    ordered_bits,
};
use crate::{Error, Result};

/// Whatever is pushed, a finished tree's links and slots are in range. Prediction relies on that.
pub(in crate::ml) struct TreeBuilder {
    tree: Tree,
    /// The index and depth of the nodes that are still to be pushed, the next one last.
    vacant: Vec<(usize, usize)>,
    /// The payload of a pure leaf of each class, once there is one. Most leaves share these.
    pure_leaves: Vec<Option<i64>>,
    has_values: bool,
    overfull: bool,
}

impl TreeBuilder {
    pub fn new() -> Self {
        Self {
            tree: Tree { nodes: vec![Node::default()], slots: 1, ..Tree::default() },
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
        let leaf = |payload| Node { payload, slot: 0, link: index as u32 };
        self.tree.nodes[index] = match node {
            NodeView::Value(value) => {
                self.has_values = true;
                leaf(value.to_bits() as i64)
            }
            NodeView::Shares(shares) => leaf(self.store_shares(shares)),
            NodeView::Split { feature, rule, missing_right } => {
                let left = self.tree.nodes.len();
                self.tree.nodes.extend([Node::default(); 2]);
                self.vacant.extend([(left + 1, depth + 1), (left, depth + 1)]);
                let slot = feature.saturating_add(1);
                self.tree.slots = self.tree.slots.max(slot as usize + 1);
                let (payload, kind) = match rule {
                    Rule::Above(threshold) => (ordered_bits(threshold), 0),
                    Rule::Among(codes) => self.store_codes(&codes),
                };
                let missing = if missing_right { MISSING_RIGHT } else { 0 };
                Node { payload, slot, link: left as u32 | kind | missing }
            }
        };
    }

    fn store_codes(&mut self, codes: &[u16]) -> (i64, u32) {
        self.tree.has_categories = true;
        if codes.iter().all(|&code| code < 63) {
            return (codes.iter().fold(0, |mask, code| mask | 1 << code), MASKED);
        }
        let span = Span::pack(self.tree.codes.len(), codes.len());
        self.tree.codes.extend(codes);
        (span, LISTED)
    }

    fn store_shares(&mut self, shares: &[Share]) -> i64 {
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
        if self.tree.nodes.len() > INDEX_MASK as usize {
            return Err(Error::data(format!(
                "a tree has more than {INDEX_MASK} nodes; limit its depth or raise the leaf size"
            )));
        }
        self.tree.nodes.shrink_to_fit();
        self.tree.codes.shrink_to_fit();
        self.tree.shares.shrink_to_fit();
        Ok(self.tree)
    }
}
