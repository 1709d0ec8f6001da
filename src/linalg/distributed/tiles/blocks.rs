//! Checks the blocks that a program supplies, and makes tiles of them.

use super::{Grid, Key, Tile, Tiles};
use crate::linalg::distributed::rows::source_changed;
use crate::linalg::distributed::{Fill, MatrixBlock};
use crate::{Error, Rdd, Result};

/// Blocks that already are suitable tiles stay in place.
pub(in crate::linalg) fn scan_blocks(
    blocks: &Rdd<MatrixBlock>,
    size: (usize, usize),
    declared: Option<(u64, u64)>,
) -> Result<Tiles> {
    let outline = |b: &MatrixBlock| Ok(((b.row, b.col), b.matrix.shape(), Fill::of(&b.matrix)));
    let mut outlines = blocks.try_map_ref("scan blocks", outline).collect()?;
    outlines.sort_by_key(|&(key, ..)| key);
    let furthest = |a: (u64, u64), b: (u64, u64)| (a.0.max(b.0), a.1.max(b.1));
    let last = outlines.iter().map(|&(key, ..)| key).fold((0, 0), furthest);

    let (mut shape, mut fill) = ((0, 0), Fill::default());
    for &(key @ (i, j), extent @ (rows, cols), stored) in &outlines {
        let fits = |len, size, is_last| len == size || (len < size && is_last);
        if !fits(rows, size.0, i == last.0) || !fits(cols, size.1, j == last.1) {
            return Err(Error::data(format!(
                "block ({i}, {j}) is {rows} × {cols}, but blocks are {} × {}; only those at the bottom and the right may be smaller",
                size.0, size.1
            )));
        }
        let (rows, cols) = declared.unwrap_or((u64::MAX, u64::MAX));
        let end = end_of(key, extent, size).filter(|end| end.0 <= rows && end.1 <= cols);
        let outside =
            || Error::data(format!("block ({i}, {j}) reaches outside a matrix of {rows} × {cols}"));
        (shape, fill) = (furthest(shape, end.ok_or_else(outside)?), fill.plus(stored));
    }

    let given = Grid { shape: declared.unwrap_or(shape), size };
    let grid = Grid::suiting(given.shape, fill, size);
    let are_tiles = grid.size == size
        && outlines.is_sorted_by(|a, b| a.0 < b.0)
        && outlines
            .iter()
            .all(|&(key, extent, _)| extent == grid.extent(key) && extent.0.min(extent.1) > 0);
    let tiles = blocks.try_map_ref("check blocks", move |MatrixBlock { row, col, matrix }| {
        let key = (*row, *col);
        let same_place = &outlines[outlines.partition_point(|outline| outline.0 < key)..];
        let mut seen = same_place.iter().take_while(|outline| outline.0 == key);
        let was_seen = seen.any(|outline| outline.1 == matrix.shape());
        was_seen.then(|| Tile { key, matrix: matrix.clone() }).ok_or_else(source_changed)
    });
    let tiles = Tiles { tiles, grid: given, fill };
    Ok(if are_tiles { tiles } else { Tiles::sum(&[tiles], grid, fill) })
}

/// The row and column just past a block, if they can be counted.
fn end_of(key: Key, extent: (usize, usize), size: (usize, usize)) -> Option<(u64, u64)> {
    let end = |index: u64, size: usize, len: usize| {
        index.checked_mul(size as u64)?.checked_add(len as u64)
    };
    end(key.0, size.0, extent.0).zip(end(key.1, size.1, extent.1))
}
