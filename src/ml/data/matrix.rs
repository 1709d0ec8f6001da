//! Takes features from ndarray and sprs.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArcArray2, Array2, ArrayBase, ArrayView2, Axis, Data, Ix2};
use sprs::{CsMatI, CsMatViewI, SpIndex};

use crate::linalg::{Csr, MAX_SIZE, RowBlock};
use crate::{Error, Result};

/// A matrix with one row per example, in which NaN marks a missing value.
///
/// Made by `into()` from an ndarray array (owned, shared, borrowed or a view) or a borrowed sprs
/// matrix (CSR or CSC). Training uses an owned or shared row-major array without copying it.
pub struct FeatureMatrix<'a>(Storage<'a>);

enum Storage<'a> {
    Shared(ArcArray2<f64>),
    Borrowed(ArrayView2<'a, f64>),
    /// Rows may be wider than a `Csr` allows, which `shape` reports.
    Sparse {
        width: usize,
        starts: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f64>,
    },
}

impl FeatureMatrix<'_> {
    /// The numbers of rows and columns.
    pub(crate) fn shape(&self) -> Result<(usize, usize)> {
        let (height, width) = match &self.0 {
            Storage::Shared(array) => array.dim(),
            Storage::Borrowed(array) => array.dim(),
            Storage::Sparse { width, starts, .. } => (starts.len() - 1, *width),
        };
        if width > MAX_SIZE {
            return Err(Error::data(format!(
                "the matrix has {width} columns; the limit is {MAX_SIZE}"
            )));
        }
        Ok((height, width))
    }

    /// How many rows make a block.
    pub(crate) fn block_height(&self) -> usize {
        let per_row = match &self.0 {
            Storage::Shared(array) => array.ncols(),
            Storage::Borrowed(array) => array.ncols(),
            Storage::Sparse { starts, values, .. } => values.len() / starts.len(),
        };
        RowBlock::height_for(per_row)
    }

    pub(crate) fn block(&self, rows: Range<usize>) -> RowBlock {
        let copy = |view: ArrayView2<'_, f64>| {
            let view = view.slice_axis(Axis(0), rows.clone().into());
            RowBlock::Dense(view.as_standard_layout().into_owned().into_shared())
        };
        match &self.0 {
            Storage::Shared(array) if array.is_standard_layout() => {
                RowBlock::Dense(array.clone().slice_axis_move(Axis(0), rows.into()))
            }
            Storage::Shared(array) => copy(array.view()),
            Storage::Borrowed(array) => copy(array.view()),
            Storage::Sparse { width, starts, indices, values } => {
                let stored = starts[rows.start]..starts[rows.end];
                let starts =
                    starts[rows.start..=rows.end].iter().map(|s| s - stored.start).collect();
                let (indices, values) = (indices[stored.clone()].to_vec(), values[stored].to_vec());
                RowBlock::Sparse(Arc::new(Csr::new((rows.len(), *width), starts, indices, values)))
            }
        }
    }
}

impl From<Array2<f64>> for FeatureMatrix<'_> {
    fn from(array: Array2<f64>) -> Self {
        array.into_shared().into()
    }
}

impl From<ArcArray2<f64>> for FeatureMatrix<'_> {
    fn from(array: ArcArray2<f64>) -> Self {
        Self(Storage::Shared(array))
    }
}

impl<'a> From<ArrayView2<'a, f64>> for FeatureMatrix<'a> {
    fn from(array: ArrayView2<'a, f64>) -> Self {
        Self(Storage::Borrowed(array))
    }
}

impl<'a, S: Data<Elem = f64>> From<&'a ArrayBase<S, Ix2>> for FeatureMatrix<'a> {
    fn from(array: &'a ArrayBase<S, Ix2>) -> Self {
        array.view().into()
    }
}

impl<I: SpIndex, P: SpIndex> From<CsMatViewI<'_, f64, I, P>> for FeatureMatrix<'_> {
    fn from(matrix: CsMatViewI<'_, f64, I, P>) -> Self {
        if matrix.is_csc() {
            return matrix.to_csr().view().into();
        }
        Self(Storage::Sparse {
            width: matrix.cols(),
            starts: matrix.proper_indptr().iter().map(|start| start.index()).collect(),
            indices: matrix.indices().iter().map(|index| index.index() as u32).collect(),
            values: matrix.data().to_vec(),
        })
    }
}

impl<I: SpIndex, P: SpIndex> From<&CsMatI<f64, I, P>> for FeatureMatrix<'_> {
    fn from(matrix: &CsMatI<f64, I, P>) -> Self {
        matrix.view().into()
    }
}
