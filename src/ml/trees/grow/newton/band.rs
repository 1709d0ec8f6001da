//! Features that are counted in one pass over a node's rows.

use super::packed::{Packed, Tile};
use super::{Cell, Spares, minus, plus, sum};
use crate::cpu::vectorized;
use crate::ml::trees::binning::Binned;

/// Sparse features are shared out among threads in bands of at least this many cells.
const SPARSE_CELLS: usize = 16 << 10;
/// Half of a node's rows go to another thread if it has this many additions, and this many for
/// each cell that must then be merged.
const SHARED_ADDITIONS: usize = 32 << 10;
const ADDITIONS_PER_CELL: usize = 16;

pub(super) struct Band<'a> {
    data: &'a Binned,
    store: Store,
    pub features: Vec<u32>,
    /// Where each feature's cells start among the band's histograms, and where the last end.
    starts: Vec<usize>,
    /// How many additions an average row takes.
    additions: f64,
}

enum Store {
    Packed(Packed),
    /// One column of the wide store.
    Wide(u32),
    Sparse(SparseRun),
}

/// Some of a run of the sparse store's columns.
struct SparseRun {
    columns: Vec<u32>,
    /// For every column from the first of those to the last: its place among them, if it has one.
    places: Vec<Option<u32>>,
}

impl<'a> Band<'a> {
    /// Bands that hold each feature of `data` once, but for sparse ones with too few values to fill
    /// a leaf of `min_leaf` rows. In text, that is most of them.
    pub fn all(data: &'a Binned, min_leaf: u64) -> Vec<Self> {
        let Binned { narrow, wide, sparse, features, .. } = data;
        let mut bands = Vec::new();
        for packed in Packed::all(data) {
            let features = packed.columns().map(|at| narrow.features[at as usize]).collect();
            let additions = packed.width() as f64;
            bands.push(Self::new(data, Store::Packed(packed), features, additions));
        }
        for (column, &feature) in (0..).zip(&wide.features) {
            bands.push(Self::new(data, Store::Wide(column), vec![feature], 1.0));
        }
        let stored = |&column: &u32| sparse.column(column).0.len();
        let columns = (0..sparse.width() as u32).filter(|column| stored(column) as u64 >= min_leaf);
        let columns = Vec::from_iter(columns);
        let cells: usize =
            columns.iter().map(|&c| features[sparse.feature(c) as usize].bins()).sum();
        let runs = (cells / SPARSE_CELLS).clamp(1, rayon::current_num_threads());
        for run in columns.chunks(columns.len().div_ceil(runs).max(1)) {
            let mut places = vec![None; (run[run.len() - 1] - run[0]) as usize + 1];
            (0..)
                .zip(run)
                .for_each(|(place, column)| places[(column - run[0]) as usize] = Some(place));
            let features = run.iter().map(|&column| sparse.feature(column)).collect();
            let additions = run.iter().map(stored).sum::<usize>() as f64 / f64::from(data.rows());
            let store = Store::Sparse(SparseRun { columns: run.to_vec(), places });
            bands.push(Self::new(data, store, features, additions));
        }
        bands
    }

    fn new(data: &'a Binned, store: Store, features: Vec<u32>, additions: f64) -> Self {
        let ends = features.iter().scan(0, |end, &feature| {
            *end += data.features[feature as usize].bins();
            Some(*end)
        });
        Self { data, store, starts: std::iter::once(0).chain(ends).collect(), features, additions }
    }

    /// The cells of all its histograms.
    pub fn len(&self) -> usize {
        self.starts[self.features.len()]
    }

    /// How many additions it takes to count this many `rows`.
    pub fn additions(&self, rows: usize) -> usize {
        (self.additions * rows as f64) as usize
    }

    /// The cells of the feature at `place`, among the band's `histograms`.
    #[inline(always)]
    pub fn histogram<'h>(&self, place: usize, histograms: &'h [Cell]) -> &'h [Cell] {
        &histograms[self.starts[place]..self.starts[place + 1]]
    }

    /// The histograms of `rows`, end to end, counted by up to `threads` threads.
    pub fn count(
        &self,
        rows: &[u32],
        cells: &[Cell],
        threads: usize,
        tiles: &Spares<Tile>,
    ) -> Vec<Cell> {
        let least = SHARED_ADDITIONS.max(ADDITIONS_PER_CELL * self.len());
        if threads > 1 && self.additions(rows.len()) >= least {
            let (first, second) = rows.split_at(rows.len() / 2);
            let count = |rows| self.count(rows, cells, threads.div_ceil(2), tiles);
            let (mut first, second) = rayon::join(|| count(first), || count(second));
            combine(&mut first, &second, plus);
            return first;
        }
        match self.store {
            Store::Packed(ref packed) => {
                tiles.with(|tile| packed.count(rows, cells, self.len(), tile))
            }
            Store::Wide(column) => self.count_wide(column, rows, cells),
            Store::Sparse(ref run) => self.count_sparse(run, rows, cells),
        }
    }

    fn count_wide(&self, column: u32, rows: &[u32], cells: &[Cell]) -> Vec<Cell> {
        let (mut histogram, mut bins) = (vec![[0; 2]; self.len()], [0; 256]);
        for rows in rows.chunks(bins.len()) {
            self.data.wide.gather(column, rows, &mut bins);
            for (&row, bin) in rows.iter().zip(bins) {
                let sum = &mut histogram[usize::from(bin)];
                *sum = plus(*sum, cells[row as usize]);
            }
        }
        histogram
    }

    /// Only stored values are counted. The bin of zero gets the rest.
    fn count_sparse(&self, run: &SparseRun, rows: &[u32], cells: &[Cell]) -> Vec<Cell> {
        let (sparse, first) = (&self.data.sparse, run.columns[0]);
        let (mut histograms, mut total) = (vec![[0; 2]; self.len()], [0; 2]);
        for &row in rows {
            let ((columns, bins), cell) = (sparse.entries_of(row), cells[row as usize]);
            let skipped = if first == 0 { 0 } else { columns.partition_point(|&at| at < first) };
            for (&column, &bin) in columns[skipped..].iter().zip(&bins[skipped..]) {
                let Some(&place) = run.places.get((column - first) as usize) else { break };
                if let Some(place) = place {
                    let sum = &mut histograms[self.starts[place as usize] + usize::from(bin)];
                    *sum = plus(*sum, cell);
                }
            }
            total = plus(total, cell);
        }
        for (&column, &[start, end]) in run.columns.iter().zip(self.starts.array_windows()) {
            let rest = minus(total, sum(&histograms[start..end]));
            let zeros = &mut histograms[start + usize::from(sparse.zero_bin(column))];
            *zeros = plus(*zeros, rest);
        }
        histograms
    }
}

/// Sets each of `cells` to the `operation` of it and its counterpart in `others`.
pub(super) fn combine(cells: &mut [Cell], others: &[Cell], operation: impl Fn(Cell, Cell) -> Cell) {
    vectorized(
        #[inline(always)]
        move || {
            for (cell, &other) in cells.iter_mut().zip(others) {
                *cell = operation(*cell, other);
            }
        },
    );
}
