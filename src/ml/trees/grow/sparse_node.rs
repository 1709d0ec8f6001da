//! Finds which of a node's rows have a value in a sparse column.

use super::tally::Sample;
use crate::ml::trees::binning::SparseBins;

/// Searching a column for each row beats walking it once it is this many times longer.
const SEARCH_RATIO: usize = 16;

/// An index of the current node.
pub(super) struct SparseNode<'a> {
    bins: &'a SparseBins,
    /// Where each of the node's rows is among its samples. Other rows hold stale numbers.
    places: Vec<u32>,
    /// The columns that have a value in the node, and a flag for each, if they have been listed.
    columns: Vec<u32>,
    is_listed: Vec<bool>,
    listed: bool,
    entries: Vec<(u32, u16)>,
}

impl<'a> SparseNode<'a> {
    pub fn new(bins: &'a SparseBins, rows: u32) -> Self {
        Self {
            bins,
            places: vec![0; if bins.is_empty() { 0 } else { rows as usize }],
            columns: Vec::new(),
            is_listed: vec![false; bins.width()],
            listed: false,
            entries: Vec::new(),
        }
    }

    /// Moves to a node that is about to look at `drawn` columns. Returns whether the node holds a
    /// smaller share of all entries than they do, so that it is cheaper to list its own columns.
    #[inline(always)]
    pub fn enter(&mut self, samples: &[impl Sample], drawn: usize) -> bool {
        if self.bins.is_empty() {
            return false;
        }
        (0..).zip(samples).for_each(|(place, sample)| self.places[sample.row() as usize] = place);
        self.columns.drain(..).for_each(|column| self.is_listed[column as usize] = false);
        self.listed = false;
        samples.len() * self.bins.width() < drawn * self.places.len()
    }

    /// The columns in which some row of the node has a value.
    pub fn columns(&mut self, samples: &[impl Sample]) -> &[u32] {
        if !self.listed && !self.bins.is_empty() {
            for &column in samples.iter().flat_map(|sample| self.bins.columns_of(sample.row())) {
                if !std::mem::replace(&mut self.is_listed[column as usize], true) {
                    self.columns.push(column);
                }
            }
            self.listed = true;
        }
        &self.columns
    }

    /// The place among `samples` and the bin of each row that has a value in `column`.
    pub fn entries(&mut self, column: u32, samples: &[impl Sample]) -> &[(u32, u16)] {
        self.entries.clear();
        if self.listed && !self.is_listed[column as usize] {
            return &[];
        }
        let (rows, bins) = self.bins.column(column);
        if rows.len() > SEARCH_RATIO * samples.len() {
            self.entries.extend((0..).zip(samples).filter_map(|(place, sample)| {
                Some((place, bins[rows.binary_search(&sample.row()).ok()?]))
            }));
        } else {
            self.entries.resize(rows.len(), (0, 0));
            let mut len = 0;
            for (&row, &bin) in rows.iter().zip(bins) {
                let place = self.places[row as usize];
                self.entries[len] = (place, bin);
                len += usize::from(samples[(place as usize).min(samples.len() - 1)].row() == row);
            }
            self.entries.truncate(len);
        }
        &self.entries
    }
}
