//! Conversions to and from ndarray, sprs and nalgebra. Owned values move where the layout allows.

use std::sync::Arc;

use nalgebra::DMatrix;
use ndarray::{ArcArray2, Array2, ArrayView2};
use sprs::{CsMatI, CsMatViewI, SpIndex};

use super::{Matrix, Storage};
use crate::linalg::Csr;
use crate::linalg::shape::check_sparse;
use crate::{Error, Result};

impl Matrix {
    /// The storage of a sparse matrix, as CSC or CSR.
    pub fn as_sprs(&self) -> Option<CsMatViewI<'_, f64, u32, usize>> {
        let Storage::Sparse { lines, transposed } = &self.0 else { return None };
        Some(if *transposed { lines.transpose_view() } else { lines.view() })
    }
}

impl From<Array2<f64>> for Matrix {
    fn from(array: Array2<f64>) -> Self {
        array.into_shared().into()
    }
}

impl From<ArcArray2<f64>> for Matrix {
    fn from(array: ArcArray2<f64>) -> Self {
        Self(Storage::Dense(array))
    }
}

impl From<ArrayView2<'_, f64>> for Matrix {
    fn from(view: ArrayView2<'_, f64>) -> Self {
        view.to_owned().into()
    }
}

impl From<DMatrix<f64>> for Matrix {
    fn from(matrix: DMatrix<f64>) -> Self {
        let (rows, cols) = matrix.shape();
        Self::dense(rows, cols, matrix.data).expect("both are column-major")
    }
}

/// The values move, and so do indices of type `u32`. A side of 2³¹ or more is an error.
impl<I: SpIndex, P: SpIndex> TryFrom<CsMatI<f64, I, P>> for Matrix {
    type Error = Error;

    fn try_from(matrix: CsMatI<f64, I, P>) -> Result<Self> {
        check_sparse((matrix.rows() as u64, matrix.cols() as u64), 0, 0)?;
        let (transposed, shape) = (matrix.is_csc(), (matrix.outer_dims(), matrix.inner_dims()));
        let (starts, indices, values) = matrix.into_raw_storage();
        let first = starts[0].index();
        let starts = starts.into_iter().map(|start| start.index() - first).collect();
        let indices = indices.into_iter().map(|index| index.index() as u32).collect();
        let lines = Arc::new(Csr::new(shape, starts, indices, values));
        Ok(Self(Storage::Sparse { lines, transposed }))
    }
}

/// A dense matrix that shares no storage moves. A sparse one too large to hold dense is an error.
impl TryFrom<Matrix> for Array2<f64> {
    type Error = Error;

    fn try_from(matrix: Matrix) -> Result<Self> {
        if let Storage::Dense(array) = matrix.0 {
            Ok(array.into_owned())
        } else {
            matrix.to_array()
        }
    }
}

/// A dense, column-major matrix that shares no storage moves.
impl TryFrom<Matrix> for DMatrix<f64> {
    type Error = Error;

    fn try_from(matrix: Matrix) -> Result<Self> {
        let (rows, cols) = matrix.shape();
        let mut columns = Array2::try_from(matrix)?.reversed_axes();
        if !columns.is_standard_layout() {
            columns = Matrix::from(columns).to_array()?;
        }
        let (mut values, first) = columns.into_raw_vec_and_offset();
        values.drain(..first.unwrap_or(0));
        values.truncate(rows * cols);
        Ok(Self::from_vec(rows, cols, values))
    }
}

/// A sparse matrix that shares no storage moves, and stays CSC or CSR. Indices other than `u32`
/// are converted, and one that does not fit is an error.
impl<I: SpIndex, P: SpIndex> TryFrom<Matrix> for CsMatI<f64, I, P> {
    type Error = Error;

    fn try_from(matrix: Matrix) -> Result<Self> {
        let ((rows, cols), stored) = (matrix.shape(), matrix.num_actives());
        let Storage::Sparse { lines, transposed } = matrix.0 else {
            return matrix.to_sparse()?.try_into();
        };
        let fits = I::try_from_usize(rows.max(cols))
            .and(P::try_from_usize(stored.max(rows).max(cols) + 1));
        if fits.is_none() {
            return Err(Error::data(format!(
                "a {rows} × {cols} matrix of {stored} values needs wider index types"
            )));
        }
        let shape = lines.shape();
        let (starts, indices, values) = Arc::unwrap_or_clone(lines).into_raw_storage();
        let starts = starts.into_iter().map(P::from_usize).collect();
        let indices = indices.into_iter().map(|index| I::from_usize(index as usize)).collect();
        let lines = Self::new(shape, starts, indices, values);
        Ok(if transposed { lines.transpose_into() } else { lines })
    }
}
