//! What the splitter needs to know of a node's labels.

/// One of a tree's rows, with what the histograms need of it close at hand.
pub(in crate::ml::trees) trait Sample:
    Copy + Default + bytemuck::Zeroable + Send + Sync
{
    fn row(&self) -> u32;
}

impl Sample for u32 {
    #[inline(always)]
    fn row(&self) -> u32 {
        *self
    }
}

/// The best place to cut a sequence of bins in two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    /// How many bins go left.
    pub left_bins: usize,
    /// The fall in weight times impurity, in the tally's units.
    pub gain: f64,
    pub right_is_heavier: bool,
}

/// Judges the cuts of one node, from cells of a few integers ("lanes") that count its rows.
///
/// A run of cells is their lanes, end to end.
pub(super) trait Criterion {
    fn lanes(&self) -> usize;

    /// The cell of the whole node.
    fn total(&self) -> &[u64];

    /// The best cut of `cells`, which are two or more, that leaves `min_leaf` rows on each
    /// side. Of equal cuts, the first.
    fn best_cut(&self, cells: &[u64], min_leaf: u64, scratch: &mut Vec<u64>) -> Option<Cut>;

    /// Appends a key for each of `cells`, such that good groupings are runs in the keys' order.
    /// Returns whether the best grouping is sure to be one.
    fn category_keys(&self, cells: &[u64], keys: &mut Vec<f64>) -> bool;

    /// The gain of a split is the purity of its parts less that of the whole.
    fn purity(&self, cell: &[u64]) -> f64;
}

/// Counts the samples of a forest's node in the cells of its criterion.
pub(super) trait Tally: Criterion {
    type Sample: Sample;
    /// What one sample adds to a cell.
    type Entry: Copy;

    fn entry(&self, sample: &Self::Sample) -> Self::Entry;

    fn add(&self, cell: &mut [u64], entry: Self::Entry);

    /// The gain of splitting the node until every part is pure.
    fn impurity(&self, samples: &[Self::Sample]) -> f64;

    /// What a gain of 1 is in the data's own units.
    fn gain_unit(&self) -> f64;

    /// The node's weight in the data's own units.
    fn weight(&self) -> f64;
}
