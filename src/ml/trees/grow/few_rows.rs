//! Histograms of nodes with only a few rows, which is most nodes of a deep tree.
//!
//! Counting such a node into hundreds of bins, only to find them again, is mostly mispredicted
//! loop exits. Here a row's cell is instead the number of rows in lower bins. That is a fixed
//! amount of vector work, and gives the bins in order, with an empty cell after each tie.

use super::histogram::Histogram;
use super::tally::{Sample, Tally};
use crate::ml::trees::binning::{Binned, Feature, Home, MISSING};

const MOST_ROWS: usize = 16;

#[derive(Default)]
pub(super) struct FewRows {
    len: usize,
    /// Padded with weightless copies of the last row.
    rows: [u32; MOST_ROWS],
    entries: [u64; MOST_ROWS],
    bins: [u16; MOST_ROWS],
    cells: [u64; MOST_ROWS],
}

impl FewRows {
    /// Takes up a node, and returns true, if it is small and its cells have one lane.
    #[inline(always)]
    pub fn enter<T: Tally>(&mut self, data: &Binned, tally: &T, samples: &[T::Sample]) -> bool {
        if tally.lanes() > 1 || samples.len() > MOST_ROWS || !data.sparse.is_empty() {
            return false;
        }
        self.len = samples.len();
        (self.rows, self.entries) = ([samples[self.len - 1].row(); MOST_ROWS], [0; MOST_ROWS]);
        for ((sample, row), entry) in samples.iter().zip(&mut self.rows).zip(&mut self.entries) {
            *row = sample.row();
            tally.add(std::slice::from_mut(entry), tally.entry(sample));
        }
        true
    }

    #[inline(always)]
    pub fn histogram(&mut self, data: &Binned, feature: &Feature) -> Histogram<'_> {
        let mut len = if self.len <= 8 {
            self.sort::<8>(data, feature)
        } else {
            self.sort::<MOST_ROWS>(data, feature)
        };
        if feature.categorical || self.bins[0] == MISSING {
            let mut used = 0;
            for place in 0..len {
                (self.bins[used], self.cells[used]) = (self.bins[place], self.cells[place]);
                used += usize::from(self.cells[used] != 0);
            }
            len = used;
        }
        Histogram { bins: &self.bins[..len], cells: &self.cells[..len] }
    }

    #[inline(always)]
    fn sort<const ROWS: usize>(&mut self, data: &Binned, feature: &Feature) -> usize {
        let mut bins = [0; ROWS];
        match feature.home {
            Home::Narrow(column) => data.narrow.gather(column, &self.rows, &mut bins),
            Home::Wide(column) => data.wide.gather(column, &self.rows, &mut bins),
            Home::Sparse(_) => unreachable!("`enter` turns sparse data away"),
        }
        let mut ranks = [0_u16; ROWS];
        for lower in bins {
            for row in 0..ROWS {
                ranks[row] += u16::from(lower < bins[row]);
            }
        }
        self.cells = [0; MOST_ROWS];
        for row in 0..ROWS {
            let rank = usize::from(ranks[row]) % MOST_ROWS;
            self.bins[rank] = bins[row];
            self.cells[rank] += self.entries[row];
        }
        ROWS
    }
}
