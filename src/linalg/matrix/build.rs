//! The constructors of local matrices.

use std::f64::consts::TAU;

use ndarray::{Array2, ShapeBuilder, s};

use super::Matrix;
use crate::engine::random::Key;
use crate::linalg::shape::{check_sparse, mismatch, zero_columns};
use crate::linalg::{Csr, Vector};
use crate::{Error, Result};

/// A row, a column and a value.
pub(in crate::linalg) type Entry = (u32, u32, f64);

/// Each of these refuses a matrix that is too large to hold.
impl Matrix {
    /// A dense matrix of `values`, which run down each column in turn. They are not copied.
    pub fn dense(rows: usize, cols: usize, values: impl Into<Vec<f64>>) -> Result<Self> {
        let values = values.into();
        let count = values.len();
        let array = Array2::from_shape_vec((rows, cols).f(), values);
        array.map(Self::from).map_err(|_| {
            Error::data(format!("{count} values do not make a dense {rows} × {cols} matrix"))
        })
    }

    /// A sparse matrix in compressed columns. Column j has the `row_indices` and `values` from
    /// position `col_starts[j]` up to `col_starts[j + 1]`, in any order. Repeated rows add.
    pub fn sparse(
        rows: usize,
        cols: usize,
        col_starts: &[usize],
        row_indices: &[usize],
        values: &[f64],
    ) -> Result<Self> {
        let (starts, indices, count) = (col_starts.len(), row_indices.len(), values.len());
        let problem = if starts.checked_sub(1) != Some(cols) {
            format!("one column start more than it has columns, but has {starts}")
        } else if indices != count {
            format!("a row index for each of its {count} values, but has {indices}")
        } else if col_starts[0] != 0 || col_starts[cols] != count || !col_starts.is_sorted() {
            format!("column starts that rise from 0 to {count}, the number of its values")
        } else {
            let column = |j: usize| {
                (col_starts[j]..col_starts[j + 1]).map(move |at| (row_indices[at], j, values[at]))
            };
            return Self::from_entries(rows, cols, (0..cols).flat_map(column));
        };
        Err(Error::data(format!("a sparse {rows} × {cols} matrix needs {problem}")))
    }

    /// A sparse matrix of (row, column, value) entries, in any order. Repeated entries add.
    pub fn from_entries(
        rows: usize,
        cols: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        let entries = entries.into_iter();
        check_sparse((rows as u64, cols as u64), cols as u64, entries.size_hint().0 as u64)?;
        let transposed = |(i, j, value)| match i < rows && j < cols {
            true => Ok((j as u32, i as u32, value)),
            false => {
                Err(Error::data(format!("entry ({i}, {j}) is outside a {rows} × {cols} matrix")))
            }
        };
        let entries = entries.map(transposed).collect::<Result<Vec<_>>>()?;
        Ok(Self::of_rows(compress((cols, rows), || entries.iter().copied())).transpose())
    }

    /// Dense zeros.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        zero_columns(rows as u64, cols as u64).map(Self::from)
    }

    /// Dense ones.
    pub fn ones(rows: usize, cols: usize) -> Result<Self> {
        Self::filled(rows, cols, |_| 1.0)
    }

    /// The dense identity.
    pub fn eye(size: usize) -> Result<Self> {
        let mut identity = zero_columns(size as u64, size as u64)?;
        identity.diag_mut().fill(1.0);
        Ok(identity.into())
    }

    /// The sparse identity.
    pub fn speye(size: usize) -> Result<Self> {
        Self::from_entries(size, size, (0..size).map(|i| (i, i, 1.0)))
    }

    /// A square matrix with `diagonal` on its diagonal. It is sparse if the vector is.
    pub fn diag(diagonal: &Vector) -> Result<Self> {
        let entries = diagonal.actives().map(|(i, value)| (i, i, value));
        let matrix = Self::from_entries(diagonal.size(), diagonal.size(), entries)?;
        if diagonal.is_sparse() { Ok(matrix) } else { matrix.to_dense() }
    }

    /// Dense values, uniform in [0, 1).
    pub fn rand(rows: usize, cols: usize, seed: u64) -> Result<Self> {
        let key = Key::new(seed, "matrix values");
        Self::filled(rows, cols, |at| key.child(at).unit())
    }

    /// Dense standard normal values.
    pub fn randn(rows: usize, cols: usize, seed: u64) -> Result<Self> {
        let key = Key::new(seed, "matrix values");
        Self::filled(rows, cols, |at| normal(key.child(at)))
    }

    /// A sparse matrix that stores each value with probability `density`, uniform in [0, 1).
    pub fn sprand(rows: usize, cols: usize, density: f64, seed: u64) -> Result<Self> {
        Self::scattered((rows, cols), density, seed, Key::unit)
    }

    /// Like [`sprand`](Self::sprand), with standard normal values.
    pub fn sprandn(rows: usize, cols: usize, density: f64, seed: u64) -> Result<Self> {
        Self::scattered((rows, cols), density, seed, normal)
    }

    /// The matrices side by side. The result is sparse if any of them is.
    pub fn horzcat(parts: &[Self]) -> Result<Self> {
        if let Some(odd) = parts.iter().find(|part| part.num_rows() != parts[0].num_rows()) {
            return Err(mismatch("horzcat", parts[0].shape(), odd.shape()));
        }
        let rows = parts.first().map_or(0, Self::num_rows);
        let mut cols = 0_usize;
        let placed = Vec::from_iter(parts.iter().map(|part| {
            let first = cols;
            cols = cols.saturating_add(part.num_cols());
            (part, first)
        }));
        if parts.iter().any(Self::is_sparse) {
            let entries = placed.into_iter().flat_map(|(part, first)| {
                let kept = part.actives().filter(|entry| entry.2 != 0.0 || part.is_sparse());
                kept.map(move |(i, j, value)| (i, first + j, value))
            });
            return Self::from_entries(rows, cols, entries);
        }
        let mut whole = zero_columns(rows as u64, cols as u64)?;
        for (part, first) in placed {
            part.write_to(whole.slice_mut(s![.., first..first + part.num_cols()]));
        }
        Ok(whole.into())
    }

    /// The matrices one above another. The result is sparse if any of them is.
    pub fn vertcat(parts: &[Self]) -> Result<Self> {
        if let Some(odd) = parts.iter().find(|part| part.num_cols() != parts[0].num_cols()) {
            return Err(mismatch("vertcat", parts[0].shape(), odd.shape()));
        }
        Ok(Self::horzcat(&Vec::from_iter(parts.iter().map(Self::transpose)))?.transpose())
    }

    /// A dense matrix of the `value` for each position, counted down the columns.
    fn filled(rows: usize, cols: usize, value: impl Fn(u64) -> f64) -> Result<Self> {
        let mut columns = zero_columns(rows as u64, cols as u64)?.reversed_axes();
        columns.iter_mut().zip(0..).for_each(|(place, at)| *place = value(at));
        Ok(columns.reversed_axes().into())
    }

    fn scattered(
        (rows, cols): (usize, usize),
        density: f64,
        seed: u64,
        value: fn(Key) -> f64,
    ) -> Result<Self> {
        if !(0.0..=1.0).contains(&density) {
            return Err(Error::parameter("density", "between 0 and 1", density));
        }
        let expected = rows as f64 * cols as f64 * density;
        check_sparse((rows as u64, cols as u64), cols as u64, expected as u64)?;
        let cells = if density > 0.0 { rows * cols } else { 0 };
        let (gaps, values) = (Key::new(seed, "matrix pattern"), Key::new(seed, "matrix values"));
        // The gaps between stored values are geometric, so the time follows the stored values.
        let positions = (0..).scan(0_usize, |next, draw| {
            let gap = (-gaps.child(draw).unit()).ln_1p() / (-density).ln_1p();
            let at = next.saturating_add(gap as usize);
            *next = at.saturating_add(1);
            (at < cells).then_some(at)
        });
        let entry = |at: usize| (at % rows, at / rows, value(values.child(at as u64)));
        Self::from_entries(rows, cols, positions.map(entry))
    }
}

/// By the transform of Box and Muller.
fn normal(key: Key) -> f64 {
    (-2.0 * (-key.child(0).unit()).ln_1p()).sqrt() * (TAU * key.child(1).unit()).cos()
}

/// Compressed rows of `entries`, which lie within `shape`. Repeated ones add, in their order.
pub(in crate::linalg) fn compress<I: Iterator<Item = Entry>>(
    shape: (usize, usize),
    entries: impl Fn() -> I,
) -> Csr {
    // A counting sort by row. Afterwards each row's cursor has moved to its end.
    let mut cursors = vec![0; shape.0 + 1];
    entries().for_each(|(row, _, _)| cursors[row as usize + 1] += 1);
    (0..shape.0).for_each(|row| cursors[row + 1] += cursors[row]);
    let mut sorted = vec![(0, 0.0); cursors[shape.0]];
    entries().for_each(|(row, col, value)| {
        sorted[cursors[row as usize]] = (col, value);
        cursors[row as usize] += 1;
    });

    let (mut indices, mut values) =
        (Vec::with_capacity(sorted.len()), Vec::with_capacity(sorted.len()));
    let mut start = 0;
    for cursor in &mut cursors[..shape.0] {
        let end = std::mem::replace(cursor, indices.len());
        for (col, value) in add_repeats(&mut sorted[start..end]) {
            indices.push(col);
            values.push(value);
        }
        start = end;
    }
    cursors[shape.0] = indices.len();
    Csr::new(shape, cursors, indices, values)
}

/// The (index, value) pairs of one row by rising index. Those with one index add, in their order.
pub(super) fn add_repeats(row: &mut [(u32, f64)]) -> impl Iterator<Item = (u32, f64)> {
    row.sort_by_key(|&(index, _)| index);
    row.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.iter().map(|&(_, value)| value).sum()))
}
