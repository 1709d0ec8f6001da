//! The layout of the two row matrices: strips of rows, in the order of their indices.

mod entries;
mod gaps;
mod products;
mod sources;
mod strip;

use ndarray::{Array1, Array2, ArrayView2};

pub(super) use sources::{check_width, end_of};
pub(in crate::linalg) use strip::Strip;

use super::tiles::{Piece, gather_sparse};
use super::{Fill, IndexedRow, MatrixEntry};
use crate::engine::Portable;
use crate::linalg::shape::zeros;
use crate::linalg::workers::{Workers, cut_slice};
use crate::linalg::{Csr, Matrix, RowBlock, Vector, VectorView};
use crate::{Context, Error, Rdd, Result};
use strip::Places;

/// The most values that a strip should have once it is made wider or dense.
const MOST_STRIP_VALUES: u64 = 1 << 20;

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
        let per_row =
            if fill.is_dense() { width as u64 } else { fill.stored() / self.height.max(1) };
        let strips = self.strips_to_widen(per_row);
        let strips = strips.try_map_ref(name, move |strip| Ok(strip.with(f(strip)?)));
        Self { strips, width, fill, ..*self }
    }

    /// The strips, cut so that each stays small when its rows grow to `per_row` values.
    pub fn strips_to_widen(&self, per_row: u64) -> Rdd<Strip> {
        let step = (MOST_STRIP_VALUES / per_row.max(1)).max(1) as usize;
        self.strips.stream("cut rows", move |_, strips| {
            Ok(strips.flat_map(move |strip| match strip {
                Ok(strip) if strip.block.height() > step => {
                    let height = strip.block.height();
                    let part = |first| Ok(strip.slice(first..height.min(first + step)));
                    (0..height).step_by(step).map(part).collect()
                }
                whole => vec![whole],
            }))
        })
    }

    /// Each column divided by its own number.
    pub fn divide_columns(&self, divisors: Array1<f64>) -> Self {
        self.map("scale columns", (self.width, self.fill), move |strip| {
            Ok(match &strip.block {
                RowBlock::Dense(array) => RowBlock::Dense((array / &divisors).into_shared()),
                RowBlock::Sparse(rows) => {
                    let mut scaled = Csr::clone(rows);
                    let values = scaled.data_mut().iter_mut().zip(rows.indices());
                    values.for_each(|(value, &col)| *value /= divisors[col as usize]);
                    RowBlock::Sparse(scaled.into())
                }
            })
        })
    }

    /// The width and fill of dense rows as many as these.
    pub fn dense_with(&self, width: usize) -> (usize, Fill) {
        let most = if self.has_gaps { self.fill.stored().max(1) } else { self.height };
        (width, Fill::dense(self.height.min(most).saturating_mul(width as u64)))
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

    /// Names the value that is to blame for a `result` that is not finite, if one is.
    pub fn check_outcome(&self, what: &str, result: ArrayView2<'_, f64>) -> Result<()> {
        match result.iter().all(|value| value.is_finite()) {
            true => Ok(()),
            false => self.finite_magnitude(what).map(drop),
        }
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

    pub fn to_matrix(&self) -> Result<Matrix> {
        if self.fill.suits_array(self.shape()) {
            return self.to_array().map(Matrix::from);
        }
        let piece = |strip: Strip| match strip.has_gaps() {
            true => Piece::of(strip.entries()),
            false => {
                Piece::Part { corner: (strip.index(0) as usize, 0), matrix: strip.block.into() }
            }
        };
        gather_sparse(&self.strips.map(piece), self.shape())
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
