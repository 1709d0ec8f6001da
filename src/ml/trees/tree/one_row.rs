//! Moves one row down many trees.
//!
//! As in `descend`, several paths are followed side by side, so that their loads overlap. Here
//! they are the paths of different trees.

use super::{Input, MISSING_KEY, Node, NodeView, PANEL, Tree};
use crate::linalg::VectorView;

/// How many trees a row goes down at once.
const ABREAST: usize = 16;
/// The keys of up to this many inputs are worked out beforehand, on the stack.
const HELD_KEYS: usize = 255;

impl Tree {
    /// Calls `arrive` with the leaf of `row` in each of `trees`, in order. It allocates nothing.
    #[inline(always)]
    pub(in crate::ml::trees) fn route_one(
        trees: &[Self],
        inputs: &[Input],
        row: VectorView<'_>,
        arrive: impl FnMut(NodeView<'_>),
    ) {
        let key = |input: &Input| input.key(row.get(input.column as usize));
        if inputs.len() > HELD_KEYS {
            let key =
                |node: &Node| node.feature().map_or(MISSING_KEY, |at| key(&inputs[at as usize]));
            return descend::<true>(trees, key, arrive);
        }
        let mut keys = [MISSING_KEY; HELD_KEYS + 1];
        keys[1..].iter_mut().zip(inputs).for_each(|(held, input)| *held = key(input));
        let key = |node: &Node| keys[node.place as usize / PANEL % keys.len()];
        if inputs
            .iter()
            .zip(&keys[1..])
            .all(|(input, &key)| !input.categorical && key != MISSING_KEY)
        {
            descend::<false>(trees, key, arrive)
        } else {
            descend::<true>(trees, key, arrive)
        }
    }
}

#[inline(always)]
fn descend<const GENERAL: bool>(
    trees: &[Tree],
    key: impl Fn(&Node) -> u64,
    mut arrive: impl FnMut(NodeView<'_>),
) {
    for trees in trees.chunks(ABREAST) {
        let mut nodes = [&trees[0].nodes[0]; ABREAST];
        nodes.iter_mut().zip(trees).for_each(|(node, tree)| *node = &tree.nodes[0]);
        loop {
            // Only leaves have the place 0.
            let mut places = 0;
            for (node, tree) in nodes.iter_mut().zip(trees) {
                places |= node.place;
                *node = tree.node(tree.step::<GENERAL>(node, key(node)));
            }
            if places == 0 {
                break;
            }
        }
        nodes.iter().zip(trees).for_each(|(node, tree)| arrive(tree.leaf(node.payload)));
    }
}
