//! Bins every partition, and joins the pieces.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sprs::CsMatI;

use super::dense::concat_into;
use super::pages::release_freed_memory;
use super::ranker::Ranker;
use super::survey::survey;
use super::{BinMatrix, Binned, Feature, Home, SparseBins};
use crate::ml::data::{Encoded, Examples};
use crate::{Error, Result};

/// Rows are numbered in 32 bits, and a bootstrap sample's counts must add up within them too.
const MAX_ROWS: u64 = i32::MAX as u64;
/// A sparse entry takes 12 bytes, so a column is kept sparse below one value in this many.
const SPARSE_RATIO: u64 = 16;

/// Below this many values, freed memory is too little to be worth faulting in again.
const LARGE_VALUES: u64 = 16 << 20;

impl Binned {
    /// Bins `data`. With `max_bins` unset, each column gets as many bins as it needs. If the
    /// features' numbers of bins make a row that `is_wide`, those that are mostly zero are kept sparse.
    pub(in crate::ml::trees) fn new(
        data: Encoded,
        max_bins: Option<usize>,
        is_wide: fn(&[usize]) -> bool,
        seed: u64,
    ) -> Result<Self> {
        if data.rows() > MAX_ROWS {
            let rows = data.rows();
            return Err(Error::data(format!(
                "there are {rows} rows; trees take at most {MAX_ROWS}"
            )));
        }
        let is_large = data.rows() * (data.schema.columns.width() as u64 + 1) > LARGE_VALUES;
        let release = || is_large.then(release_freed_memory);
        release();
        let layout = Layout::new(&data, max_bins, is_wide, seed)?;
        release();
        let pieces = data.fold_each(
            "bin",
            |rows| Piece::with_capacity(rows, &layout),
            |piece, block| piece.append(&block, &layout),
        )?;
        // Let go of the source before the bins are copied, to keep the peak of memory down.
        let context = data.context().clone();
        drop(data);
        release();
        let binned = context.install(|| layout.join(pieces));
        release();
        binned
    }
}

/// The features, and which store each lives in.
#[derive(Default)]
struct Layout {
    features: Vec<Feature>,
    /// The feature of each column, and a way to search its cuts.
    by_column: HashMap<u32, (u32, Ranker)>,
    narrow: Vec<u32>,
    wide: Vec<u32>,
    sparse: Vec<u32>,
}

impl Layout {
    fn new(
        data: &Encoded,
        max_bins: Option<usize>,
        is_wide: fn(&[usize]) -> bool,
        seed: u64,
    ) -> Result<Self> {
        let numeric = survey(data, max_bins, seed)?.into_iter();
        let mut columns: Vec<_> = numeric.map(|c| (c.column, c.cuts, Some(c.stored))).collect();
        for (&column, levels) in &data.schema.categories {
            let codes = (0..levels.len()).map(|code| code as f64);
            columns.push((
                column as u32,
                std::iter::once(f64::NEG_INFINITY).chain(codes).collect(),
                None,
            ));
        }
        columns.sort_by_key(|&(column, ..)| column);

        let is_wide = is_wide(&Vec::from_iter(columns.iter().map(|(_, cuts, _)| cuts.len())));
        let mut layout = Self::default();
        for (index, (column, cuts, stored)) in (0..).zip(columns) {
            let enrol = |store: &mut Vec<u32>| {
                store.push(index);
                store.len() as u32 - 1
            };
            let home = if is_wide && stored.is_some_and(|n| n * SPARSE_RATIO < data.rows()) {
                Home::Sparse(enrol(&mut layout.sparse))
            } else if cuts.len() <= 256 {
                Home::Narrow(enrol(&mut layout.narrow))
            } else {
                Home::Wide(enrol(&mut layout.wide))
            };
            let ranker = Ranker::new(&cuts, stored.unwrap_or(data.rows()));
            layout.by_column.insert(column, (index, ranker));
            layout.features.push(Feature { column, cuts, categorical: stored.is_none(), home });
        }
        Ok(layout)
    }

    fn zero_bins(&self, store: &[u32]) -> impl Iterator<Item = u16> {
        store.iter().map(|&feature| self.features[feature as usize].bin_of(0.0))
    }

    fn join(self, mut pieces: Vec<Piece>) -> Result<Binned> {
        let labels = concat(take(&mut pieces, |piece| &mut piece.labels));
        let weights = concat(take(&mut pieces, |piece| &mut piece.weights));

        let mut starts = vec![0];
        for &length in pieces.iter().flat_map(|piece| &piece.sparse_lengths) {
            starts.push(starts[starts.len() - 1] + length as usize);
        }
        let columns = concat(take(&mut pieces, |piece| &mut piece.sparse_columns));
        let bins = concat(take(&mut pieces, |piece| &mut piece.sparse_bins));
        let by_row = CsMatI::new((starts.len() - 1, self.sparse.len()), starts, columns, bins);
        let zero_bins = self.zero_bins(&self.sparse).collect();
        Ok(Binned {
            features: self.features,
            narrow: BinMatrix::new(
                take(&mut pieces, |piece| &mut piece.narrow),
                labels.len(),
                self.narrow,
            )?,
            wide: BinMatrix::new(
                take(&mut pieces, |piece| &mut piece.wide),
                labels.len(),
                self.wide,
            )?,
            sparse: SparseBins::new(by_row, self.sparse, zero_bins),
            labels,
            weights: (!weights.is_empty()).then_some(weights),
        })
    }
}

/// Moves one field out of every piece.
fn take<T>(pieces: &mut [Piece], field: impl Fn(&mut Piece) -> &mut Vec<T>) -> Vec<Vec<T>> {
    pieces.iter_mut().map(|piece| std::mem::take(field(piece))).collect()
}

fn concat<T: Copy + Default + Send>(parts: Vec<Vec<T>>) -> Vec<T> {
    let mut whole = vec![T::default(); parts.iter().map(Vec::len).sum()];
    concat_into(&mut whole, parts);
    whole
}

/// The binned rows of one partition.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Piece {
    narrow: Vec<u8>,
    wide: Vec<u16>,
    sparse_lengths: Vec<u32>,
    sparse_columns: Vec<u32>,
    sparse_bins: Vec<u16>,
    labels: Vec<f64>,
    weights: Vec<f64>,
}

impl Piece {
    fn with_capacity(rows: usize, layout: &Layout) -> Self {
        Self {
            narrow: Vec::with_capacity(rows * layout.narrow.len()),
            wide: Vec::with_capacity(rows * layout.wide.len()),
            labels: Vec::with_capacity(rows),
            ..Self::default()
        }
    }

    fn append(&mut self, block: &Examples, layout: &Layout) {
        let height = block.labels.len();
        self.labels.extend_from_slice(&block.labels);
        self.weights.extend_from_slice(block.weights.as_deref().unwrap_or_default());
        let narrow =
            grow(&mut self.narrow, height, layout.zero_bins(&layout.narrow).map(|b| b as u8));
        let wide = grow(&mut self.wide, height, layout.zero_bins(&layout.wide));
        let (narrow_width, wide_width) = (layout.narrow.len(), layout.wide.len());

        let mut entries = Vec::new();
        let mut write =
            |feature: &Feature, ranker: &Ranker, first_row: usize, values: &[f64]| match feature
                .home
            {
                Home::Narrow(at) => ranker.rank_all(&feature.cuts, values, |row, bin| {
                    narrow[(first_row + row) * narrow_width + at as usize] = bin as u8;
                }),
                Home::Wide(at) => ranker.rank_all(&feature.cuts, values, |row, bin| {
                    wide[(first_row + row) * wide_width + at as usize] = bin as u16;
                }),
                Home::Sparse(at) => {
                    let stored = (first_row..).zip(values).filter(|&(_, &value)| value != 0.0);
                    entries.extend(stored.map(|(row, &value)| (row, at, feature.bin_of(value))));
                }
            };
        block.features.for_each_run(|column, first_row, values| {
            if let Some((feature, ranker)) = layout.by_column.get(&(column as u32)) {
                write(&layout.features[*feature as usize], ranker, first_row, values);
            }
        });

        if !layout.sparse.is_empty() {
            entries.sort_by_key(|&(row, ..)| row);
            let lengths = grow(&mut self.sparse_lengths, height, std::iter::once(0));
            for (row, column, bin) in entries {
                lengths[row] += 1;
                self.sparse_columns.push(column);
                self.sparse_bins.push(bin);
            }
        }
    }
}

/// Appends `height` copies of `row` to `matrix`, and returns them.
fn grow<T: Copy>(matrix: &mut Vec<T>, height: usize, row: impl Iterator<Item = T>) -> &mut [T] {
    let start = matrix.len();
    matrix.extend_from_slice(&Vec::from_iter(row).repeat(height));
    &mut matrix[start..]
}
