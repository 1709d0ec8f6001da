//! Checks of shapes and sizes, with the errors that all matrices share.

use std::fmt::Display;

use ndarray::Array2;

use super::MAX_SIZE;
use crate::engine::check_fits;
use crate::{Error, Result, cpu};

/// The bytes of a stored value of a sparse matrix, with its index.
pub(super) const ENTRY_BYTES: usize = size_of::<f64>() + size_of::<u32>();

/// The error for an `operation`, such as "multiply", on matrices whose shapes do not suit it.
pub(super) fn mismatch(
    operation: &str,
    (rows, cols): (impl Display, impl Display),
    (other_rows, other_cols): (impl Display, impl Display),
) -> Error {
    Error::data(format!(
        "cannot {operation} matrices of shapes {rows} × {cols} and {other_rows} × {other_cols}"
    ))
}

/// Checks that a vector of `size` values can multiply a matrix, or its transpose.
pub(super) fn check_vector((rows, cols): (u64, u64), transposed: bool, size: usize) -> Result<()> {
    let (needed, what) = if transposed { (rows, "the transpose of a") } else { (cols, "a") };
    if size as u64 != needed {
        return Err(Error::data(format!(
            "cannot multiply {what} {rows} × {cols} matrix by a vector of size {size}"
        )));
    }
    Ok(())
}

/// Refuses a dense matrix that is too large to hold.
pub(super) fn check_dense(rows: u64, cols: u64) -> Result<()> {
    let bytes = (u128::from(rows.max(1)) * u128::from(cols.max(1))).saturating_mul(8);
    check_fits(format_args!("a dense {rows} × {cols} matrix"), bytes)
}

/// Refuses a sparse matrix that is too large to index or to hold. It has `lines` compressed rows
/// or columns.
pub(super) fn check_sparse((rows, cols): (u64, u64), lines: u64, stored: u64) -> Result<()> {
    if rows.max(cols) > MAX_SIZE as u64 {
        return Err(Error::data(format!(
            "a local sparse matrix cannot be {rows} × {cols}; the limit is {MAX_SIZE} a side"
        )));
    }
    let bytes = u128::from(lines) * 8 + u128::from(stored) * ENTRY_BYTES as u128;
    check_fits(format_args!("a sparse {rows} × {cols} matrix of {stored} values"), bytes)
}

/// Row-major zeros, unless they are too many to hold.
pub(super) fn zeros(rows: u64, cols: u64) -> Result<Array2<f64>> {
    check_dense(rows, cols)?;
    let shape = (rows as usize, cols as usize);
    Array2::from_shape_vec(shape, cpu::zeros(shape.0 * shape.1))
        .map_err(|_| Error::data(format!("an array cannot be {rows} × {cols}")))
}

/// Column-major zeros, unless they are too many to hold.
pub(super) fn zero_columns(rows: u64, cols: u64) -> Result<Array2<f64>> {
    check_dense(rows, cols)?;
    zeros(cols, rows).map(Array2::reversed_axes)
}

/// A dense vector of zeros, unless they are too many to hold.
pub(super) fn zero_vector(size: u64) -> Result<Vec<f64>> {
    check_fits(format_args!("a dense vector of size {size}"), u128::from(size) * 8)?;
    Ok(cpu::zeros(size as usize))
}
