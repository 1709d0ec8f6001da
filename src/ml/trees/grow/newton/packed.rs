//! Features of at most 256 bins, packed into a few words a row, and the loop that counts them.
//!
//! Features with few bins share a byte, as the digits of one number. A row then takes one addition
//! for all of them, and their histograms are the margins of that byte's table.

use std::slice::Chunks;

use rayon::prelude::*;

use super::{Cell, plus};
use crate::cpu::{prefetch, vectorized, zeros};
use crate::ml::trees::binning::{Binned, MISSING};

/// The most words in a row. Their tables should stay in the L2 cache.
pub(super) const WORDS: usize = 4;
/// How many rows are gathered at a time. Each word's tables must then be fetched into the L1 cache
/// again, but a node's first tile has no earlier one to be prefetched during.
const TILE: usize = 1024;
/// How many rows are counted between bursts of prefetching. Any number of words divides it.
const BURST: usize = 12;

/// The odd cache line keeps the same bin of different tables from competing for one cache set.
type Table = [Cell; 256 + 4];

/// A feature's part of a byte.
#[derive(Clone, Copy)]
struct Digit {
    /// Its column in the narrow store.
    column: u32,
    /// The bin that 0 stands for. Without missing values, their bin takes no room.
    lowest: usize,
    radix: usize,
}

pub(super) struct Packed {
    /// The digits of each byte, the least significant first.
    bytes: Vec<Vec<Digit>>,
    words: Vec<u64>,
}

/// One thread's buffers. The tables are all zero between uses.
#[derive(Default)]
pub(super) struct Tile {
    cells: Vec<Cell>,
    words: Vec<[u64; TILE]>,
    tables: Vec<Table>,
}

impl Packed {
    /// Packs all the narrow features of `data`.
    pub fn all(data: &Binned) -> Vec<Self> {
        let digit = |(column, &feature): (usize, &u32)| {
            let bins = data.narrow.column(column as u32, 0..data.rows());
            let lowest = usize::from(!bins.contains(&(MISSING as u8)));
            let radix = data.features[feature as usize].bins() - lowest;
            Digit { column: column as u32, lowest, radix }
        };
        let mut digits: Vec<_> = data.narrow.features.par_iter().enumerate().map(digit).collect();
        digits.sort_by_key(|digit| digit.radix);
        let mut bytes: Vec<Vec<Digit>> = Vec::new();
        for digit in digits {
            match bytes.last_mut() {
                Some(byte) if values_of(byte) * digit.radix <= 256 => byte.push(digit),
                _ => bytes.push(vec![digit]),
            }
        }
        bytes.par_chunks(8 * WORDS).map(|bytes| Self::new(data, bytes.to_vec())).collect()
    }

    fn new(data: &Binned, bytes: Vec<Vec<Digit>>) -> Self {
        let width = bytes.len().div_ceil(8);
        let mut words = zeros(data.rows() as usize * width);
        words.par_chunks_mut(TILE * width).enumerate().for_each(|(index, words)| {
            let rows = (index * TILE) as u32..(index * TILE + words.len() / width) as u32;
            for (place, bytes) in bytes.chunks(8).enumerate() {
                let mut packed = [0; TILE];
                for (byte, digits) in bytes.iter().enumerate() {
                    let mut values = [0_u8; TILE];
                    for &Digit { column, lowest, radix } in digits.iter().rev() {
                        for (value, bin) in
                            values.iter_mut().zip(data.narrow.column(column, rows.clone()))
                        {
                            *value = value.wrapping_mul(radix as u8) + (bin - lowest as u8);
                        }
                    }
                    packed
                        .iter_mut()
                        .zip(values)
                        .for_each(|(word, v)| *word |= u64::from(v) << (8 * byte));
                }
                words.chunks_exact_mut(width).zip(packed).for_each(|(row, word)| row[place] = word);
            }
        });
        Self { bytes, words }
    }

    /// The narrow store's columns, in the order of their histograms.
    pub fn columns(&self) -> impl Iterator<Item = u32> {
        self.bytes.iter().flat_map(|digits| digits.iter().rev()).map(|digit| digit.column)
    }

    /// How many additions a row takes.
    pub fn width(&self) -> usize {
        self.bytes.len()
    }

    /// The histograms of `rows`, end to end. They take `len` cells.
    pub fn count(&self, rows: &[u32], cells: &[Cell], len: usize, tile: &mut Tile) -> Vec<Cell> {
        let words = self.width().div_ceil(8);
        tile.cells.resize(TILE, [0; 2]);
        tile.words.resize(tile.words.len().max(words), [0; TILE]);
        tile.tables.resize(tile.tables.len().max(self.width()), [[0; 2]; _]);
        let gather = [gather::<1>, gather::<2>, gather::<3>, gather::<WORDS>][words - 1];
        let kernels =
            [add::<1>, add::<2>, add::<3>, add::<4>, add::<5>, add::<6>, add::<7>, add::<8>];
        for (index, these) in rows.chunks(TILE).enumerate() {
            gather(&self.words, cells, these, tile);
            let next = &rows[index * TILE + these.len()..];
            let mut ahead =
                Ahead { rows: next.chunks(BURST / words), words: &self.words, width: words, cells };
            for (tables, words) in tile.tables[..self.width()].chunks_mut(8).zip(&tile.words) {
                kernels[tables.len() - 1](words, &tile.cells[..these.len()], tables, &mut ahead);
            }
        }
        let mut histograms = Vec::with_capacity(len);
        vectorized(
            #[inline(always)]
            || {
                for (digits, table) in self.bytes.iter().zip(&mut tile.tables) {
                    take_margins(digits, table, &mut histograms);
                }
            },
        );
        histograms
    }
}

fn values_of(digits: &[Digit]) -> usize {
    digits.iter().map(|digit| digit.radix).product()
}

/// Copies the words and cells of `rows` to the tile. With nothing else in the loop, the cache
/// misses of many rows overlap.
fn gather<const WIDTH: usize>(words: &[u64], cells: &[Cell], rows: &[u32], tile: &mut Tile) {
    let (words, gathered) =
        (&words.as_chunks::<WIDTH>().0[..cells.len()], &mut tile.words[..WIDTH]);
    for ((at, &row), cell) in (0..TILE).zip(rows).zip(&mut tile.cells) {
        let row = row as usize;
        *cell = cells[row];
        gathered.iter_mut().zip(words[row]).for_each(|(gathered, word)| gathered[at] = word);
    }
}

/// The rows of the next tile. They are fetched a few at a time while this one is counted, since
/// gathering them from memory would take as long as counting them.
struct Ahead<'a> {
    rows: Chunks<'a, u32>,
    words: &'a [u64],
    width: usize,
    cells: &'a [Cell],
}

impl Ahead<'_> {
    #[inline(always)]
    fn fetch_some(&mut self) {
        for &row in self.rows.next().unwrap_or_default() {
            prefetch(self.words, row as usize * self.width);
            prefetch(self.cells, row as usize);
        }
    }
}

/// The inner loop of boosting. As in `histogram`, loads come before stores: each row's word is
/// loaded during the row before.
fn add<const BYTES: usize>(
    words: &[u64; TILE],
    cells: &[Cell],
    tables: &mut [Table],
    ahead: &mut Ahead<'_>,
) {
    let (tables, mut next, mut at) = (&mut tables[..BYTES], words[0], 0);
    for cells in cells.chunks(BURST) {
        ahead.fetch_some();
        for &cell in cells {
            at = (at + 1) % TILE;
            let word = std::mem::replace(&mut next, words[at]);
            for (byte, table) in tables.iter_mut().enumerate() {
                let sum = &mut table[usize::from((word >> (8 * byte)) as u8)];
                *sum = plus(*sum, cell);
            }
        }
    }
}

/// Appends the histogram of each digit, the most significant first, and leaves `table` empty.
#[inline(always)]
fn take_margins(digits: &[Digit], table: &mut Table, histograms: &mut Vec<Cell>) {
    let mut table = &mut table[..values_of(digits)];
    for digit in digits[1..].iter().rev() {
        // The runs for this digit's values are folded onto the first, which is the others' table.
        let (first, others) = table.split_at_mut(table.len() / digit.radix);
        histograms.extend(std::iter::repeat_n([0; 2], digit.lowest));
        histograms.push(super::sum(first));
        for run in others.chunks_exact(first.len()) {
            first.iter_mut().zip(run).for_each(|(sum, &cell)| *sum = plus(*sum, cell));
            histograms.push(super::sum(run));
        }
        others.fill([0; 2]);
        table = first;
    }
    histograms.extend(std::iter::repeat_n([0; 2], digits[0].lowest));
    histograms.extend_from_slice(table);
    table.fill([0; 2]);
}
