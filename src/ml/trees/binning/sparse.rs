//! The bins of features that are mostly zero.

use sprs::CsMatI;

/// The bins of values other than zero, by row and by column. Large nodes read the few columns that
/// they drew; small nodes read their few rows.
pub(in crate::ml::trees) struct SparseBins {
    by_row: CsMatI<u16, u32, usize>,
    by_column: CsMatI<u16, u32, usize>,
    /// The feature in each column.
    features: Vec<u32>,
    /// The bin of each column's absent values.
    zero_bins: Vec<u16>,
}

impl SparseBins {
    pub(super) fn new(
        by_row: CsMatI<u16, u32, usize>,
        features: Vec<u32>,
        zero_bins: Vec<u16>,
    ) -> Self {
        Self { by_column: by_row.to_csc(), by_row, features, zero_bins }
    }

    pub fn is_empty(&self) -> bool {
        self.features.is_empty()
    }

    pub fn width(&self) -> usize {
        self.features.len()
    }

    pub fn zero_bin(&self, column: u32) -> u16 {
        self.zero_bins[column as usize]
    }

    pub fn feature(&self, column: u32) -> u32 {
        self.features[column as usize]
    }

    /// The columns in which `row` is not zero.
    pub fn columns_of(&self, row: u32) -> &[u32] {
        self.entries_of(row).0
    }

    /// The columns in which `row` is not zero, and its bins there.
    #[inline(always)]
    pub fn entries_of(&self, row: u32) -> (&[u32], &[u16]) {
        lane(&self.by_row, row)
    }

    /// The (feature, bin) pairs of `row`.
    pub(super) fn row(&self, row: u32) -> impl Iterator<Item = (u32, u16)> {
        let (columns, bins) = self.entries_of(row);
        columns.iter().zip(bins).map(|(&column, &bin)| (self.feature(column), bin))
    }

    /// The rows that are not zero in `column`, in order, and their bins.
    pub fn column(&self, column: u32) -> (&[u32], &[u16]) {
        lane(&self.by_column, column)
    }
}

#[inline(always)]
fn lane(matrix: &CsMatI<u16, u32, usize>, index: u32) -> (&[u32], &[u16]) {
    let range = matrix.indptr().outer_inds_sz(index as usize);
    (&matrix.indices()[range.clone()], &matrix.data()[range])
}
