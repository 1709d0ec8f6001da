//! Counts a node's rows into the bins of a few features.
//!
//! Many virtual machines forbid a load to overtake a store whose address is still unknown
//! (speculative store bypass is disabled). A loop that loads an index and stores through it then
//! waits out every load in turn. So the loops here load several indexes first, and then store.

use std::sync::LazyLock;

use super::tally::{Cut, Sample, Tally};
use crate::cpu::{bit_mask, prefetch, set_bits};
use crate::ml::trees::binning::{BinMatrix, BinView, Feature, MISSING};

/// Rows per round when there are several groups, so that later groups find them in the cache.
const TILE: usize = 2048;
/// How many rows ahead a large node's bins are prefetched.
const LOOKAHEAD: usize = 24;
/// The cells of one pass should stay in the L2 cache.
const PASS_CELLS: usize = 16 << 10;

pub(super) static ALL_BINS: LazyLock<Vec<u16>> = LazyLock::new(|| (0..=u16::MAX).collect());

/// The integer type that a matrix stores its bins in.
pub(super) trait Bin: bytemuck::Pod + Into<u16> + Eq + Send + Sync {
    /// How many features one loop over the rows serves.
    const GROUP: usize;

    /// The cells to set aside for each feature, if the largest has `bins`.
    fn room(bins: usize) -> usize;
}

impl Bin for u8 {
    /// More would run out of registers.
    const GROUP: usize = 5;

    /// A constant lets the compiler drop bounds checks. The odd cache line keeps the same bin of
    /// different features from competing for one cache set.
    #[inline(always)]
    fn room(_: usize) -> usize {
        256 + 8
    }
}

impl Bin for u16 {
    /// More would overflow the L1 cache.
    const GROUP: usize = 1;

    #[inline(always)]
    fn room(bins: usize) -> usize {
        bins
    }
}

/// One feature's histogram. It has empty bins only if the feature is numeric, and no value is missing.
#[derive(Clone, Copy)]
pub(super) struct Histogram<'a> {
    pub bins: &'a [u16],
    /// One cell for each of `bins`.
    pub cells: &'a [u64],
}

impl Histogram<'_> {
    /// The last bin in use on the left of `cut`, and the first on its right.
    #[inline(always)]
    pub fn neighbours(self, cut: Cut, lanes: usize) -> (u16, u16) {
        let zeros = self.cells[cut.left_bins * lanes..].iter().take_while(|&&lane| lane == 0);
        let gap = zeros.count() / lanes;
        (self.bins[cut.left_bins - 1], self.bins[cut.left_bins + gap])
    }
}

/// Counters for several features, each in its own slot. All zero between uses.
#[derive(Default)]
pub(super) struct Counters {
    cells: Vec<u64>,
    /// One bit per bin: whether a row fell in it. Lets a small node skip its many empty bins.
    touched: Vec<u64>,
    marked: bool,
    room: usize,
    taken_bins: Vec<u16>,
    taken_cells: Vec<u64>,
}

impl Counters {
    /// How many features of up to `bins` bins to count in one pass.
    #[inline(always)]
    pub fn capacity(bins: usize, lanes: usize) -> usize {
        if bins * lanes <= PASS_CELLS / 32 { 32 } else { (PASS_CELLS / (bins * lanes)).max(1) }
    }

    #[inline(always)]
    fn prepare(&mut self, slots: usize, room: usize, lanes: usize, marked: bool) {
        (self.room, self.marked) = (room, marked);
        // Fresh zeros cost nothing until they are touched, and most of a large table never is.
        fn at_least<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) {
            if buffer.len() < len {
                *buffer = vec![T::default(); len.next_power_of_two()];
            }
        }
        at_least(&mut self.cells, slots * room * lanes);
        at_least(&mut self.touched, slots * room.div_ceil(64));
        at_least(&mut self.taken_bins, room);
        at_least(&mut self.taken_cells, room * lanes);
    }

    /// Counts `samples` into one slot for each of `columns`, which have at most `bins` bins.
    #[inline(always)]
    pub fn fill<B: Bin, T: Tally>(
        &mut self,
        matrix: &BinMatrix<B>,
        columns: &[u32],
        bins: usize,
        tally: &T,
        samples: &[T::Sample],
    ) {
        // Marking costs a little per row, looking through all bins a little per cell.
        let marked = 4 * samples.len() < bins * tally.lanes();
        let (view, room) = (matrix.view_for(samples.len()), B::room(bins));
        self.prepare(columns.len(), room, tally.lanes(), marked);
        for samples in samples.chunks(TILE) {
            for (number, columns) in columns.chunks(B::GROUP).enumerate() {
                let cells = &mut self.cells[number * B::GROUP * room * tally.lanes()..];
                let touched = &mut self.touched[number * B::GROUP * room.div_ceil(64)..];
                let kernel = match marked {
                    true => kernel_for::<B, T, true>(columns.len()),
                    false => kernel_for::<B, T, false>(columns.len()),
                };
                kernel(view, columns, bins, tally, samples, cells, touched);
            }
        }
    }

    /// Counts a sparse feature into slot 0. `entries` lists the node's rows that are not zero.
    pub fn fill_sparse<T: Tally>(
        &mut self,
        entries: &[(u32, u16)],
        (bins, zero_bin): (usize, u16),
        tally: &T,
        samples: &[T::Sample],
    ) {
        let lanes = tally.lanes();
        self.prepare(1, bins + 1, lanes, true);
        // A spare cell at the end sums the entries.
        let (cells, stored) = self.cells[..(bins + 1) * lanes].split_at_mut(bins * lanes);
        let mut touch = |bin: u16| self.touched[usize::from(bin) / 64] |= 1 << (bin % 64);
        for &(index, bin) in entries {
            let entry = tally.entry(&samples[index as usize]);
            tally.add(&mut cells[usize::from(bin) * lanes..][..lanes], entry);
            tally.add(stored, entry);
            touch(bin);
        }
        if entries.len() < samples.len() {
            touch(zero_bin);
        }
        let zeros = &mut cells[usize::from(zero_bin) * lanes..][..lanes];
        for ((zeros, total), stored) in zeros.iter_mut().zip(tally.total()).zip(stored) {
            *zeros += total - std::mem::take(stored);
        }
    }

    /// Moves the histogram out of a slot, and leaves the slot empty.
    #[inline(always)]
    pub fn take(&mut self, slot: usize, feature: &Feature, lanes: usize) -> Histogram<'_> {
        let bins = feature.bins();
        let cells = &mut self.cells[slot * self.room * lanes..][..bins * lanes];
        let (list, taken) = (&mut self.taken_bins[..bins], &mut self.taken_cells[..bins * lanes]);
        if lanes == 1 && !self.marked && !feature.categorical && cells[usize::from(MISSING)] == 0 {
            // Most bins are in use, and scanning the rest is cheaper than weeding them out.
            move_lanes(cells, taken);
            return Histogram { bins: &ALL_BINS[1..bins], cells: &taken[1..] };
        }

        let mut len = 0;
        let mut take = |bin: usize, cells: &mut [u64]| {
            list[len] = bin as u16;
            move_lanes(&mut cells[bin * lanes..][..lanes], &mut taken[len * lanes..][..lanes]);
            len += 1;
        };
        for first in (0..bins).step_by(64) {
            let used = if self.marked {
                std::mem::take(&mut self.touched[slot * self.room.div_ceil(64) + first / 64])
            } else {
                let is_used =
                    |bin| cells[bin * lanes..][..lanes].iter().fold(0, |any, lane| any | lane) != 0;
                bit_mask((first..bins.min(first + 64)).map(is_used))
            };
            for bit in set_bits(used) {
                take(first + bit as usize, cells);
            }
        }
        Histogram { bins: &list[..len], cells: &taken[..len * lanes] }
    }
}

#[inline(always)]
fn move_lanes(from: &mut [u64], to: &mut [u64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = std::mem::take(from));
}

type Kernel<B, T> =
    fn(BinView<'_, B>, &[u32], usize, &T, &[<T as Tally>::Sample], &mut [u64], &mut [u64]);

#[inline(always)]
fn kernel_for<B: Bin, T: Tally, const MARK: bool>(features: usize) -> Kernel<B, T> {
    if const { B::GROUP == 1 } {
        count::<B, T, MARK, 1>
    } else {
        match features {
            1 => count::<B, T, MARK, 1>,
            2 => count::<B, T, MARK, 2>,
            3 => count::<B, T, MARK, 3>,
            4 => count::<B, T, MARK, 4>,
            _ => count::<B, T, MARK, 5>,
        }
    }
}

/// The inner loop of training.
fn count<B: Bin, T: Tally, const MARK: bool, const FEATURES: usize>(
    view: BinView<'_, B>,
    columns: &[u32],
    bins: usize,
    tally: &T,
    samples: &[T::Sample],
    cells: &mut [u64],
    touched: &mut [u64],
) {
    let (room, lanes) = (B::room(bins), tally.lanes());
    let words = room.div_ceil(64);
    let (cells, touched) =
        (&mut cells[..FEATURES * room * lanes], &mut touched[..FEATURES * words]);
    let columns: [&[B]; FEATURES] = std::array::from_fn(|slot| view.column(columns[slot]));
    // Stating that the lengths are equal leaves one bounds check a row, instead of one a feature.
    assert!(columns.iter().all(|column| column.len() == view.span));
    let place = |sample: &T::Sample| sample.row() as usize * view.row_step;

    // Each row's place is worked out during the row before.
    let mut at = place(&samples[0]);
    let mut count_row = std::convert::identity(
        #[inline(always)]
        |sample: &T::Sample, next: &T::Sample| {
            assert!(at < view.span);
            // `array::map` would not be inlined here.
            let (mut bins, entry) = ([0; FEATURES], tally.entry(sample));
            for slot in 0..FEATURES {
                bins[slot] = usize::from(columns[slot][at].into());
            }
            at = place(next);
            for (slot, &bin) in bins.iter().enumerate() {
                tally.add(&mut cells[(slot * room + bin) * lanes..][..lanes], entry);
                if MARK {
                    touched[slot * words + bin / 64] |= 1 << (bin % 64);
                }
            }
        },
    );
    let mut done = 0;
    if !MARK && view.is_scattered {
        for window in samples.array_windows::<LOOKAHEAD>() {
            let ahead = place(&window[LOOKAHEAD - 1]);
            columns.iter().for_each(|column| prefetch(column, ahead));
            count_row(&window[0], &window[1]);
        }
        done = samples.len().saturating_sub(LOOKAHEAD - 1);
    }
    for (index, sample) in samples.iter().enumerate().skip(done) {
        count_row(sample, &samples[(index + 1).min(samples.len() - 1)]);
    }
}
