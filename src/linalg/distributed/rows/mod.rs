//! The layout of the two row matrices: strips of rows, in the order of their indices.

mod gaps;
mod products;
mod sources;

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;
use rayon::iter::Either;
use serde::{Deserialize, Serialize};

pub(super) use sources::{check_width, end_of};

use super::{Fill, IndexedRow, MatrixEntry};
use crate::engine::Portable;
use crate::linalg::shape::zeros;
use crate::linalg::workers::{Workers, cut_slice};
use crate::linalg::{RowBlock, Vector, VectorView};
use crate::{Context, Error, Rdd, Result};

/// Rows that no strip holds are zeros.
#[derive(Clone, Debug)]
pub(in crate::linalg) struct Rows {
    pub strips: Rdd<Strip>,
    pub height: u64,
    pub width: usize,
    pub fill: Fill,
    /// False only if every row is in a strip.
    pub has_gaps: bool,
}

/// One row or more, with their places in the matrix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::linalg) struct Strip {
    pub block: RowBlock,
    places: Places,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Places {
    From(u64),
    /// Rising.
    Listed(Arc<[u64]>),
}

impl Strip {
    pub fn starting_at(first: u64, block: RowBlock) -> Self {
        Self { block, places: Places::From(first) }
    }

    fn listed(indices: Vec<u64>, block: RowBlock) -> Self {
        let is_run = indices[indices.len() - 1] - indices[0] == indices.len() as u64 - 1;
        Self {
            block,
            places: if is_run { Places::From(indices[0]) } else { Places::Listed(indices.into()) },
        }
    }

    /// Other values for the same rows.
    pub fn with(&self, block: RowBlock) -> Self {
        Self { block, places: self.places.clone() }
    }

    /// The index in the matrix of one of its rows.
    #[inline]
    pub fn index(&self, row: usize) -> u64 {
        match &self.places {
            Places::From(first) => first + row as u64,
            Places::Listed(indices) => indices[row],
        }
    }

    /// From its first row to its last, gaps included.
    pub fn span(&self) -> Range<u64> {
        self.index(0)..self.index(self.block.height() - 1) + 1
    }

    pub fn has_gaps(&self) -> bool {
        matches!(self.places, Places::Listed(_))
    }

    pub fn rows(&self) -> impl Iterator<Item = (u64, VectorView<'_>)> {
        let indices = match &self.places {
            Places::From(first) => Either::Left(*first..),
            Places::Listed(indices) => Either::Right(indices.iter().copied()),
        };
        self.block.rows().zip(indices).map(|(row, index)| (index, row))
    }

    pub fn entries(&self) -> impl Iterator<Item = MatrixEntry> {
        self.rows().flat_map(|(index, row)| {
            row.actives().map(move |(col, value)| MatrixEntry::new(index, col as u64, value))
        })
    }
}

impl Rows {
    pub fn context(&self) -> &Context {
        self.strips.context()
    }

    pub fn shape(&self) -> (u64, u64) {
        (self.height, self.width as u64)
    }

    pub fn cache(&self) -> Self {
        Self { strips: self.strips.cache(), ..*self }
    }

    /// The same rows, with the values that `f` makes of each strip, `width` to a row.
    pub fn map(
        &self,
        name: &'static str,
        (width, fill): (usize, Fill),
        f: impl Fn(&Strip) -> Result<RowBlock> + Send + Sync + 'static,
    ) -> Self {
        let strips = self.strips.try_map_ref(name, move |strip| Ok(strip.with(f(strip)?)));
        Self { strips, width, fill, ..*self }
    }

    /// The width and fill of dense rows as many as these.
    pub fn dense_with(&self, width: usize) -> (usize, Fill) {
        (width, Fill::dense(self.height.min(self.fill.stored()).saturating_mul(width as u64)))
    }

    /// Folds the strips into a result of about `len` values. Also returns how many rows they lack.
    pub fn fold<A: Portable>(
        &self,
        name: &'static str,
        len: usize,
        start: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, &Strip) + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<(A, u64)> {
        let (result, present) = self.strips.fold_in_groups(
            name,
            self.fill.groups(len as u64),
            || (start(), 0),
            |(result, present), strip| {
                add(result, strip);
                *present += strip.block.height() as u64;
                Ok(())
            },
            |(a, a_rows), (b, b_rows)| (merge(a, b), a_rows + b_rows),
        )?;
        Ok((result, self.height.checked_sub(present).ok_or_else(source_changed)?))
    }

    /// The greatest magnitude of a value. One that is not finite is an error of `operation`.
    pub fn finite_magnitude(&self, operation: &str) -> Result<f64> {
        let magnitude = |most: &mut f64, strip: &Strip| {
            // As integers, magnitudes order as they do as floats, with NaN above all.
            let bits = strip.block.values().iter().map(|value| value.abs().to_bits()).max();
            let greatest = f64::from_bits(bits.unwrap_or(0));
            *most = most.max(greatest);
            if greatest.is_finite() {
                return Ok(());
            }
            let entry = strip.entries().find(|entry| !entry.value.is_finite());
            let MatrixEntry { row, col, value } = entry.expect("the greatest is among them");
            Err(Error::data(format!(
                "{operation} needs finite values, but row {row}, column {col} (counting from 0) is {value}"
            )))
        };
        self.strips.fold_in_groups("check values", usize::MAX, || 0.0, magnitude, f64::max)
    }

    pub fn indexed_rows(&self) -> Rdd<IndexedRow> {
        self.strips.flat_map(|strip| {
            (0..strip.block.height()).map(move |row| {
                let vector = Vector::from_view(strip.block.width(), strip.block.row(row));
                IndexedRow::new(strip.index(row), vector)
            })
        })
    }

    pub fn entries(&self) -> Rdd<MatrixEntry> {
        self.strips.flat_map(|strip| Vec::from_iter(strip.entries()))
    }

    pub fn to_array(&self) -> Result<Array2<f64>> {
        let mut array = zeros(self.height, self.width as u64)?;
        let strips = self.strips.collect()?;
        // Each strip is given the rows from the end of the one before it to its own end.
        let ends =
            Vec::from_iter([0].into_iter().chain(strips.iter().map(|strip| strip.span().end)));
        let lengths = ends.array_windows().map(|[start, end]| (end - start) as usize * self.width);
        let places = cut_slice(array.as_slice_mut().expect("row-major"), lengths);
        Workers::Of(self.context()).map(
            strips.iter().zip(&ends).zip(places),
            |((strip, start), place)| {
                for (index, row) in strip.rows() {
                    let place = &mut place[(index - start) as usize * self.width..][..self.width];
                    match row {
                        VectorView::Dense(values) => place.copy_from_slice(values),
                        sparse => sparse.actives().for_each(|(col, value)| place[col] = value),
                    }
                }
            },
        );
        Ok(array)
    }
}

pub(super) fn source_changed() -> Error {
    Error::data("the source of a matrix gave other data than it did when scanned; persist it first")
}
