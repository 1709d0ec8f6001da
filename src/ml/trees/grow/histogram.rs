//! Counts a node's rows into the bins of a few features.

use super::tally::{Sample, Tally};
use crate::ml::trees::binning::BinMatrix;

/// How many features one loop over the rows serves. More would run out of registers.
const GROUP: usize = 8;
/// Rows per round when there are several groups, so that later groups find them in the L1 cache.
const TILE: usize = 256;
/// The cells of one pass should stay in the L2 cache.
const PASS_CELLS: usize = 16 << 10;

/// The integer type that a matrix stores its bins in.
pub(super) trait Bin: Copy + Into<u16> + Eq {
    /// The bins to set aside for each feature, if the largest has `bins`.
    fn room(bins: usize) -> usize;
}

impl Bin for u8 {
    /// A constant lets the compiler drop bounds checks. The odd cache line keeps the same bin of
    /// different features from competing for one cache set.
    #[inline(always)]
    fn room(_: usize) -> usize {
        256 + 8
    }
}

impl Bin for u16 {
    #[inline(always)]
    fn room(bins: usize) -> usize {
        bins
    }
}

/// Histograms for several features, each in its own slot. All zero between uses.
#[derive(Default)]
pub(super) struct Histograms {
    cells: Vec<u64>,
    /// One bit per bin: whether a row fell in it. Lets a small node skip its many empty bins.
    touched: Vec<u64>,
    marked: bool,
    room: usize,
}

impl Histograms {
    /// How many features of up to `bins` bins to count in one pass.
    pub fn capacity(bins: usize, lanes: usize) -> usize {
        (PASS_CELLS / (bins * lanes)).clamp(1, 4 * GROUP)
    }

    #[inline(always)]
    fn prepare(&mut self, slots: usize, room: usize, lanes: usize, marked: bool) {
        (self.room, self.marked) = (room, marked);
        if self.cells.len() < slots * room * lanes {
            self.cells = vec![0; (slots * room * lanes).next_power_of_two()];
        }
        if self.touched.len() < slots * room.div_ceil(64) {
            self.touched.resize(slots * room.div_ceil(64), 0);
        }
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
        let marked = samples.len() < bins * tally.lanes() / 2;
        let room = B::room(bins);
        self.prepare(columns.len(), room, tally.lanes(), marked);
        let group = columns.len().div_ceil(columns.len().div_ceil(GROUP));
        for samples in samples.chunks(if group < columns.len() { TILE } else { usize::MAX }) {
            for (number, columns) in columns.chunks(group).enumerate() {
                let cells = &mut self.cells[number * group * room * tally.lanes()..];
                let touched = &mut self.touched[number * group * room.div_ceil(64)..];
                let kernel = match (marked, columns.len()) {
                    (true, len) => kernel_for::<B, T, true>(len),
                    (false, len) => kernel_for::<B, T, false>(len),
                };
                kernel(matrix, columns, bins, tally, samples, cells, touched);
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
        // A spare cell at the end sums the entries.
        self.prepare(1, bins + 1, lanes, true);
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

    /// Lends `inspect` the cells of a slot with `bins` bins and the list of those that are not
    /// empty, then clears them. `list` must have room for every bin and a few more.
    #[inline(always)]
    pub fn drain(
        &mut self,
        slot: usize,
        bins: usize,
        lanes: usize,
        list: &mut [u16],
        inspect: impl FnOnce(&[u64], &[u16]),
    ) {
        let cells = &mut self.cells[slot * self.room * lanes..][..bins * lanes];
        let mut len = 0;
        if self.marked {
            let words = &mut self.touched[slot * self.room.div_ceil(64)..][..bins.div_ceil(64)];
            for (number, word) in words.iter_mut().enumerate() {
                len += list_bits(std::mem::take(word), number * 64, &mut list[len..]);
            }
        } else {
            for (bin, cell) in cells.chunks_exact(lanes).enumerate() {
                list[len] = bin as u16;
                len += usize::from(cell.iter().fold(0, |any, lane| any | lane) != 0);
            }
        }
        inspect(cells, &list[..len]);
        if self.marked {
            list[..len].iter().for_each(|&bin| cells[usize::from(bin) * lanes..][..lanes].fill(0));
        } else {
            cells.fill(0);
        }
    }
}

/// How many entries past its result `list_bits` may write.
pub(super) const LIST_SLACK: usize = 4;

/// Writes `base` plus the position of each set bit, and returns how many there are. Writing in
/// fours, needed or not, spares a sparse word its mispredicted loop exit.
#[inline(always)]
fn list_bits(mut word: u64, base: usize, list: &mut [u16]) -> usize {
    let count = word.count_ones() as usize;
    for four in list.as_chunks_mut::<LIST_SLACK>().0 {
        for place in four {
            *place = (base + word.trailing_zeros() as usize) as u16;
            word &= word.wrapping_sub(1);
        }
        if word == 0 {
            break;
        }
    }
    count
}

type Kernel<B, T> =
    fn(&BinMatrix<B>, &[u32], usize, &T, &[<T as Tally>::Sample], &mut [u64], &mut [u64]);

#[inline(always)]
fn kernel_for<B: Bin, T: Tally, const MARK: bool>(features: usize) -> Kernel<B, T> {
    match features {
        1 => count::<B, T, MARK, 1>,
        2 => count::<B, T, MARK, 2>,
        3 => count::<B, T, MARK, 3>,
        4 => count::<B, T, MARK, 4>,
        5 => count::<B, T, MARK, 5>,
        6 => count::<B, T, MARK, 6>,
        7 => count::<B, T, MARK, 7>,
        _ => count::<B, T, MARK, GROUP>,
    }
}

/// The inner loop of training.
fn count<B: Bin, T: Tally, const MARK: bool, const FEATURES: usize>(
    matrix: &BinMatrix<B>,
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
    let columns: [usize; FEATURES] = std::array::from_fn(|slot| columns[slot] as usize);
    assert!(columns.iter().all(|&column| column < matrix.width()));
    for sample in samples {
        let (row, entry) = (matrix.row(sample.row()), tally.entry(sample));
        for (slot, &column) in columns.iter().enumerate() {
            let bin = usize::from(row[column].into());
            tally.add(&mut cells[(slot * room + bin) * lanes..][..lanes], entry);
            if MARK {
                touched[slot * words + bin / 64] |= 1 << (bin % 64);
            }
        }
    }
}
