//! The training set as the grower sees it.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::{BinMatrix, SparseBins};
use crate::linalg::{BLOCK_BYTES, Csr, RowBlock};
use crate::ml::data::Features;
use crate::ml::trees::tree::Input;

/// The bin of missing values, in every feature.
pub(in crate::ml::trees) const MISSING: u16 = 0;

/// A column that is not constant, and how it is binned.
pub(in crate::ml::trees) struct Feature {
    /// Its index in the source.
    pub column: u32,
    /// Bin `b` holds the values in `(cuts[b - 1], cuts[b]]`, and `cuts[0]` is −∞. So a value's bin
    /// is the number of cuts below it, which for NaN is [`MISSING`]. The cuts of a categorical
    /// feature are its codes.
    pub cuts: Box<[f64]>,
    pub categorical: bool,
    pub home: Home,
}

/// Where the bins of a feature are stored: which of the three stores, and which column of it.
#[derive(Clone, Copy)]
pub(in crate::ml::trees) enum Home {
    Narrow(u32),
    Wide(u32),
    Sparse(u32),
}

impl Feature {
    /// The number of bins, the one for missing values included.
    pub fn bins(&self) -> usize {
        self.cuts.len()
    }

    pub fn bin_of(&self, value: f64) -> u16 {
        self.cuts.partition_point(|&cut| cut < value) as u16
    }

    /// A value that every split sends the same way as all values of `bin`.
    fn value_of(&self, bin: u16) -> f64 {
        select_unpredictable(bin == MISSING, f64::NAN, self.cuts[usize::from(bin)])
    }

    fn values_of(&self, bins: &[impl Copy + Into<u16>]) -> ScalarBuffer<f64> {
        Vec::from_iter(bins.iter().map(|&bin| self.value_of(bin.into()))).into()
    }
}

/// All rows of a training set, binned.
pub(in crate::ml::trees) struct Binned {
    pub features: Vec<Feature>,
    /// Features of at most 256 bins.
    pub narrow: BinMatrix<u8>,
    pub wide: BinMatrix<u16>,
    /// Features that are mostly zero, in data too wide to store them all.
    pub sparse: SparseBins,
    /// Targets, or class numbers.
    pub labels: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

impl Binned {
    pub fn rows(&self) -> u32 {
        self.labels.len() as u32
    }

    /// The features as the inputs of trees, which find feature `f` in column `column(f)`.
    pub fn inputs(&self, column: impl Fn(u32) -> u32) -> Vec<Input> {
        let input = |(index, feature): (u32, &Feature)| Input {
            column: column(index),
            categorical: feature.categorical,
        };
        (0..).zip(&self.features).map(input).collect()
    }

    /// The source's columns that have any of the features' `gains`, and their shares of them.
    pub fn importances<'a>(&self, gains: impl Iterator<Item = &'a (u32, f64)>) -> Vec<(u32, f64)> {
        let mut totals = vec![0.0; self.features.len()];
        gains.for_each(|&(feature, gain)| totals[feature as usize] += gain);
        let whole: f64 = totals.iter().sum();
        let used = self.features.iter().zip(totals).filter(|&(_, total)| total > 0.0);
        used.map(|(feature, total)| (feature.column, total / whole)).collect()
    }

    /// How many rows to [`decode`](Self::decode) at a time.
    pub fn rows_per_block(&self) -> usize {
        let stored = self.narrow.width() + self.wide.width() + self.sparse.width().min(256);
        (4 * BLOCK_BYTES / (size_of::<f64>() * stored.max(1))).max(256)
    }

    /// Stand-ins for the values of `rows`, one column per feature. Trees route them as they would
    /// the originals, so the source need not be kept or computed again.
    pub fn decode(&self, rows: Range<u32>) -> Features {
        if self.sparse.is_empty() {
            let decode = |feature: &Feature| match feature.home {
                Home::Narrow(at) => feature.values_of(self.narrow.column(at, rows.clone())),
                Home::Wide(at) => feature.values_of(self.wide.column(at, rows.clone())),
                Home::Sparse(_) => unreachable!("there are none"),
            };
            return Features::Columns(self.features.iter().map(decode).collect());
        }
        let shape = (rows.len(), self.features.len());
        let value = |(feature, bin): (u32, u16)| self.features[feature as usize].value_of(bin);
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for row in rows {
            let start = entries.len();
            entries.extend(self.dense_bins(row).chain(self.sparse.row(row)));
            entries[start..].sort_by_key(|&(feature, _)| feature);
            starts.push(entries.len());
        }
        let (indices, values) = entries.into_iter().map(|entry| (entry.0, value(entry))).unzip();
        Features::Rows(RowBlock::Sparse(Arc::new(Csr::new(shape, starts, indices, values))))
    }

    fn dense_bins(&self, row: u32) -> impl Iterator<Item = (u32, u16)> {
        let narrow = self.narrow.features.iter().zip(self.narrow.row(row));
        let wide = self.wide.features.iter().zip(self.wide.row(row));
        narrow.map(|(&f, &bin)| (f, bin.into())).chain(wide.map(|(&f, &bin)| (f, bin)))
    }
}
