//! Makes strips of entries that come in any order.

use super::sources::{BLOCK_VALUES, runs, strip_of};
use super::{Rows, Strip, check_width};
use crate::linalg::RowBlock;
use crate::linalg::distributed::tiles::Grid;
use crate::linalg::distributed::{Fill, MatrixEntry, Tile, Tiles};
use crate::{Rdd, Result};

/// The entries of an average band of rows.
const BAND_ENTRIES: u64 = 1 << 17;
/// All entries may fall into one band, so only this many, which a task can hold, go by bands.
const MOST_BANDED: u64 = 1 << 24;

impl Rows {
    /// About `count` entries, which lie within `shape`. Those in one place add.
    pub fn of_entries(entries: &Rdd<MatrixEntry>, shape: (u64, u64), count: u64) -> Result<Self> {
        let (height, width) = (shape.0, check_width(shape.1)?);
        let strips = match (height.max(1)..=MOST_BANDED).contains(&count) {
            true => by_bands(entries, shape, count),
            false => by_sorting(entries, width, count),
        };
        let is_dense = RowBlock::suits_dense(shape.0.saturating_mul(shape.1), count);
        let fill = if is_dense { Fill::dense(count) } else { Fill::sparse(count) };
        Ok(Self { strips: strips.cache(), height, width, fill, has_gaps: true })
    }
}

/// Counting entries into their rows beats sorting them, but takes a pointer for every row.
fn by_bands(entries: &Rdd<MatrixEntry>, shape: (u64, u64), count: u64) -> Rdd<Strip> {
    let size = ((shape.0 * BAND_ENTRIES / count).max(1) as usize, shape.1.max(1) as usize);
    let grid = Grid { shape, size };
    Tiles::of_entries(entries, grid, count).tiles.flat_map(move |Tile { key, matrix }| {
        let (first, band) = (grid.corner(key).0, matrix.row_block(0..matrix.num_rows()));
        let filled = (0..band.height()).filter(|&row| band.row(row).actives().len() > 0);
        let filled = Vec::from_iter(filled);
        let strip = |rows: &[usize]| {
            let block = RowBlock::pack(band.width(), rows.iter().map(|&row| band.row(row)));
            Strip::listed(rows.iter().map(|&row| first + row as u64).collect(), block)
        };
        let step = RowBlock::height_for(band.stored() / filled.len().max(1));
        Vec::from_iter(filled.chunks(step).map(strip))
    })
}

fn by_sorting(entries: &Rdd<MatrixEntry>, width: usize, count: u64) -> Rdd<Strip> {
    let partitions = entries.context().partitions_for(count, BLOCK_VALUES as u64, 4 << 20);
    let pairs = entries.map(|entry| (entry.row, (entry.col as u32, entry.value)));
    pairs.sort_by_key_with(partitions).stream("pack rows", move |_, pairs| {
        let pack = move |run: Vec<(u64, (u32, f64))>| pack_entries(width, &run);
        Ok(runs(pairs, |_| 1).map(move |run| run.map(pack)))
    })
}

fn pack_entries(width: usize, run: &[(u64, (u32, f64))]) -> Strip {
    let rows = run.chunk_by(|a, b| a.0 == b.0);
    let entries = || {
        rows.clone().zip(0..).flat_map(|(entries, row)| {
            entries.iter().map(move |&(_, (col, value))| (row, col, value))
        })
    };
    strip_of(width, rows.clone().map(|entries| entries[0].0).collect(), entries)
}
