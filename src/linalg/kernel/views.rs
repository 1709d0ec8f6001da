//! Lends ndarray's views to faer.
//!
//! faer's safe constructors take a slice, which a tile of a larger array is not. Copying tiles out
//! and back would cost a tenth of a dense product.

#![allow(unsafe_code)]

use faer::{MatMut, MatRef};
use ndarray::{ArrayView2, ArrayViewMut2};

pub(crate) fn as_faer(view: ArrayView2<'_, f64>) -> MatRef<'_, f64> {
    let ((rows, cols), strides) = (view.dim(), view.strides());
    // SAFETY: both types address the same elements by the same strides, and borrow them as long.
    unsafe { MatRef::from_raw_parts(view.as_ptr(), rows, cols, strides[0], strides[1]) }
}

pub(crate) fn as_faer_mut(mut view: ArrayViewMut2<'_, f64>) -> MatMut<'_, f64> {
    let (start, (rows, cols), strides) = (view.as_mut_ptr(), view.dim(), view.strides());
    // SAFETY: as above. The view is consumed, and its elements are distinct, so access is unique.
    unsafe { MatMut::from_raw_parts_mut(start, rows, cols, strides[0], strides[1]) }
}
