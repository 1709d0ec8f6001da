//! Decompositions of a matrix that one thread can handle, such as a Gramian or an R.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{ComputeSvdVectors, svd_scratch};
use faer::{Par, Spec};
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder};

use super::{as_faer, as_faer_mut};
use crate::{Error, Result};

/// Values in falling order, each with a column of `vectors`.
pub(crate) struct Spectrum {
    pub values: Vec<f64>,
    pub vectors: Array2<f64>,
}

/// The eigenvalues and eigenvectors of a symmetric matrix.
pub(crate) fn symmetric_eigen(a: ArrayView2<'_, f64>) -> Result<Spectrum> {
    let n = a.nrows();
    let scratch =
        self_adjoint_evd_scratch::<f64>(n, ComputeEigenvectors::Yes, Par::Seq, Spec::default());
    let mut spectrum = at_unit_scale(a, |a, spectrum| {
        let values = DiagMut::from_slice_mut(&mut spectrum.values);
        let vectors = Some(as_faer_mut(spectrum.vectors.view_mut()));
        let mut memory = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut memory);
        self_adjoint_evd(as_faer(a), values, vectors, Par::Seq, stack, Spec::default()).is_ok()
    })?;
    spectrum.values.reverse();
    spectrum.vectors.invert_axis(Axis(1));
    Ok(spectrum)
}

/// The singular values and right singular vectors of a matrix. For the left ones, transpose it.
pub(crate) fn svd(a: ArrayView2<'_, f64>) -> Result<Spectrum> {
    use ComputeSvdVectors::{No, Thin};
    let scratch = svd_scratch::<f64>(a.nrows(), a.ncols(), No, Thin, Par::Seq, Spec::default());
    at_unit_scale(a, |a, spectrum| {
        let values = DiagMut::from_slice_mut(&mut spectrum.values);
        let vectors = Some(as_faer_mut(spectrum.vectors.view_mut()));
        let mut memory = MemBuffer::new(scratch);
        let stack = MemStack::new(&mut memory);
        faer::linalg::svd::svd(as_faer(a), values, None, vectors, Par::Seq, stack, Spec::default())
            .is_ok()
    })
}

/// A power of two that brings `magnitude` near 1, so that squares neither overflow nor vanish.
pub(crate) fn unit_scale(magnitude: f64) -> f64 {
    if magnitude > 0.0 {
        2_f64.powi(-(magnitude.log2().clamp(-1000.0, 1000.0) as i32))
    } else {
        1.0
    }
}

/// Refuses sums of finite values that have overflowed.
pub(crate) fn check_sums(sums: ArrayView2<'_, f64>) -> Result<()> {
    if !sums.iter().all(|value| value.is_finite()) {
        return Err(Error::data("the values are too large to decompose: their sums overflow"));
    }
    Ok(())
}

/// Has `decompose` fill in the spectrum of a scaled `a`, and say whether it converged.
fn at_unit_scale(
    a: ArrayView2<'_, f64>,
    decompose: impl FnOnce(ArrayView2<'_, f64>, &mut Spectrum) -> bool,
) -> Result<Spectrum> {
    let (rows, cols) = a.dim();
    check_sums(a)?;
    let count = rows.min(cols);
    let mut spectrum =
        Spectrum { values: vec![0.0; count], vectors: Array2::zeros((cols, count).f()) };
    let scale = unit_scale(a.fold(0.0, |most, value| value.abs().max(most)));
    if count > 0 && !decompose((&a * scale).view(), &mut spectrum) {
        return Err(Error::data(format!("decomposing a {rows} × {cols} matrix did not converge")));
    }
    spectrum.values.iter_mut().for_each(|value| *value /= scale);
    Ok(spectrum)
}
