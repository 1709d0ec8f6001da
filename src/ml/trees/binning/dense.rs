//! The bins of features that are stored for every row.

use std::ops::Range;

use bytemuck::Pod;
use ndarray::{ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::pages::Pages;
use crate::Result;

/// A node with less than one row in this many reads by row. The 400,000-row benchmark is as fast
/// with 16, and slower with 64.
const SCATTERED: usize = 32;

/// Bins, stored twice, since no one order suits all nodes.
///
/// A node near the root holds a good share of all rows. By column, it reads just the features that
/// it drew, and uses most of each cache line. A deep node's rows are scattered. By row, each costs
/// one cache line for all features, and the whole subtree then finds it in the cache.
pub(in crate::ml::trees) struct BinMatrix<B> {
    by_row: Pages<B>,
    by_column: Pages<B>,
    rows: usize,
    /// The feature in each column.
    pub features: Vec<u32>,
}

/// One of the two orders of a [`BinMatrix`].
#[derive(Clone, Copy)]
pub(in crate::ml::trees) struct BinView<'a, B> {
    bins: &'a [B],
    column_step: usize,
    /// Row `r` is at `r * row_step` of a [`column`](Self::column).
    pub row_step: usize,
    /// The length of every column.
    pub span: usize,
    /// Whether the node's rows are too far apart for the processor to prefetch them itself.
    pub is_scattered: bool,
}

impl<'a, B> BinView<'a, B> {
    #[inline(always)]
    pub fn column(self, column: u32) -> &'a [B] {
        &self.bins[column as usize * self.column_step..][..self.span]
    }
}

impl<B: Pod + Send + Sync> BinMatrix<B> {
    /// Joins `parts`, which are row-major and hold `rows` rows in all.
    pub(super) fn new(parts: Vec<Vec<B>>, rows: usize, features: Vec<u32>) -> Result<Self> {
        let width = features.len();
        let mut by_row = Pages::zeroed(rows * width)?;
        concat_into(&mut by_row, parts);
        let mut by_column = Pages::zeroed(rows * width)?;
        if let Some(band) = (16_usize << 10).checked_div(width) {
            // Bands of rows that fit the L1 cache, if they are not too wide for that.
            let band = band.max(64);
            let mut columns = ArrayViewMut2::from_shape((width, rows), &mut by_column[..])
                .expect("as long as `by_row`");
            let bands: Vec<_> = columns.axis_chunks_iter_mut(Axis(1), band).collect();
            bands.into_par_iter().zip(by_row.par_chunks(band * width)).for_each(
                |(mut band, rows)| {
                    for (index, column) in band.outer_iter_mut().enumerate() {
                        let column = column.into_slice().expect("a column is contiguous");
                        column
                            .iter_mut()
                            .zip(rows.chunks_exact(width))
                            .for_each(|(bin, row)| *bin = row[index]);
                    }
                },
            );
        }
        Ok(Self { by_row, by_column, rows, features })
    }

    pub fn width(&self) -> usize {
        self.features.len()
    }

    #[inline(always)]
    pub fn row(&self, row: u32) -> &[B] {
        &self.by_row[row as usize * self.width()..][..self.width()]
    }

    /// Fills `bins` with those that the first of `rows` have in `column`.
    #[inline(always)]
    pub fn gather(&self, column: u32, rows: &[u32], bins: &mut [u16])
    where
        B: Into<u16>,
    {
        let (all, width) = (&self.by_row[column as usize..], self.width());
        for (bin, &row) in bins.iter_mut().zip(rows) {
            *bin = all[row as usize * width].into();
        }
    }

    pub fn column(&self, column: u32, rows: Range<u32>) -> &[B] {
        &self.by_column[column as usize * self.rows..][rows.start as usize..rows.end as usize]
    }

    /// The order that suits a node of `node_rows` rows. The matrix must have a column.
    #[inline(always)]
    pub fn view_for(&self, node_rows: usize) -> BinView<'_, B> {
        let (rows, width) = (self.rows, self.width());
        if node_rows * SCATTERED > rows {
            BinView {
                bins: &self.by_column,
                column_step: rows,
                row_step: 1,
                span: rows,
                is_scattered: node_rows * 8 < rows,
            }
        } else {
            BinView {
                bins: &self.by_row,
                column_step: 1,
                row_step: width,
                span: (rows - 1) * width + 1,
                is_scattered: true,
            }
        }
    }
}

/// Fills `whole` with `parts` in parallel, freeing each as it is copied.
pub(super) fn concat_into<T: Copy + Send>(mut whole: &mut [T], parts: Vec<Vec<T>>) {
    let places: Vec<_> =
        parts.iter().filter_map(|part| whole.split_off_mut(..part.len())).collect();
    places.into_par_iter().zip(parts).for_each(|(place, part)| place.copy_from_slice(&part));
}
