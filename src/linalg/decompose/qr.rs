//! QR of a tall matrix, by Householder reflections on a tree (Demmel and others, 2012).
//!
//! A partition folds its strips into one R, and the partitions' are factored together. Q is never
//! A·R⁻¹, which loses its orthogonality with the condition of A. Each partition repeats its
//! reflections instead, and applies them backwards to its share of the top level's Q.

use ndarray::{Array2, ArrayView2, Axis, s};

use crate::Result;
use crate::engine::{Batches, Items, check_fits};
use crate::linalg::distributed::{Rows, Strip};
use crate::linalg::kernel::{Householder, Triangle, small};
use crate::linalg::{IndexedRow, Matrix, RowBlock, RowMatrix, Vector};

/// A = Q·R, from [`RowMatrix::tall_skinny_qr`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Qr {
    /// It has A's shape, and orthonormal columns even if A is singular. If A has fewer rows than
    /// columns, the surplus columns are zeros. It is lazy, and cached while memory allows.
    pub q: RowMatrix,
    /// Square and upper triangular, with no negative value on its diagonal.
    pub r: Array2<f64>,
}

impl RowMatrix {
    /// The QR decomposition. R takes one pass. Q takes another, in which a task holds a partition.
    pub fn tall_skinny_qr(&self) -> Result<Qr> {
        self.layout()?.qr()
    }

    /// The R of [`tall_skinny_qr`](Self::tall_skinny_qr) alone, in memory that does not grow with
    /// the rows.
    pub fn r_factor(&self) -> Result<Array2<f64>> {
        let mut r = self.layout()?.triangle("a QR decomposition", &[])?;
        make_diagonal_positive(&mut r);
        Ok(r)
    }
}

/// The reflections that folded some strips into the R of those before them.
struct Step {
    reflections: Householder,
    strips: Vec<Strip>,
}

impl Rows {
    /// The R of the rows less `shift`, with rows of either sign.
    pub(super) fn triangle(&self, what: &str, shift: &[f64]) -> Result<Array2<f64>> {
        let kernel = (Triangle::new, Triangle::add, Triangle::merge);
        let r = self.fold_design(what, shift, false, kernel)?.into_array();
        self.check_factor(what, r.view()).map(|()| r)
    }

    fn check_factor(&self, what: &str, r: ArrayView2<'_, f64>) -> Result<()> {
        self.check_outcome(what, r)?;
        small::check_sums(r)
    }

    pub(super) fn qr(&self) -> Result<Qr> {
        let (what, (height, width)) = ("a QR decomposition", (self.height, self.width));
        // Each partition should have many more rows than its R.
        let worthwhile = (height / (8 * width.max(1) as u64))
            .clamp(1, self.strips.num_partitions().max(1) as u64);
        let bytes = (3 * u128::from(worthwhile) + 1) * (width as u128).pow(2) * 8;
        check_fits(format_args!("{what} of a {height} × {width} matrix"), bytes)?;
        let strips = self.strips_to_widen(width as u64).coalesce(worthwhile as usize);
        let mut parts = strips.run("tall_skinny_qr", |_, strips: Batches<Strip>| {
            fold_strips(strips.items(), width, drop)
        })?;
        parts.push(Array2::zeros((0, width)));
        let (top, mut r) =
            Householder::factor(&Vec::from_iter(parts.iter().map(|part| part.view())));
        self.check_factor(what, r.view())?;
        let rank = r.nrows();
        if (rank as u64) < height.min(width as u64) {
            return self.with_first_rows_stored()?.qr();
        }

        let mut signs = Array2::zeros((rank, width));
        signs.diag_mut().assign(&ndarray::aview1(&make_diagonal_positive(&mut r)));
        r.append(Axis(0), Array2::zeros((width - rank, width)).view()).expect("the widths agree");
        let mut rest = top.times(signs.view()).into_shared();
        let shares = Vec::from_iter(parts.iter().map(|part| {
            let share = rest.clone().slice_move(s![..part.nrows(), ..]);
            rest.slice_collapse(s![part.nrows().., ..]);
            share
        }));
        let strips = strips.stream("form Q", move |partition, strips| {
            let mut steps = Vec::new();
            fold_strips(strips, width, |step| steps.push(step))?;
            Ok(unfold(steps, shares[partition].to_owned()).into_iter().map(Ok))
        });
        let q = Self { strips: strips.cache(), fill: self.dense_with(width).1, ..*self };
        Ok(Qr { q: RowMatrix::of(q), r })
    }

    /// Orthonormal columns need as many rows, even if those are zeros in A.
    fn with_first_rows_stored(&self) -> Result<Self> {
        let zeros = Vector::sparse(self.width, [])?;
        let first = self.context().range(0..self.height.min(self.width as u64));
        let rows = self
            .indexed_rows()
            .union(&first.map(move |index| IndexedRow::new(index, zeros.clone())));
        Self::of_indexed(&rows, (Some(self.height), Some(self.width)))
    }
}

/// The R of one partition. Its steps go to `keep`.
fn fold_strips(
    mut strips: Items<Strip>,
    width: usize,
    mut keep: impl FnMut(Step),
) -> Result<Array2<f64>> {
    let mut r = Array2::zeros((0, width));
    loop {
        let (mut taken, mut dense, mut height) = (Vec::new(), Vec::new(), 0);
        while height < Triangle::panel_rows(width)
            && let Some(strip) = strips.next().transpose()?
        {
            height += strip.block.height();
            dense.push(Matrix::from(strip.block.clone()).to_dense()?);
            taken.push(strip);
        }
        if taken.is_empty() {
            return Ok(r);
        }
        let parts = [r.view()].into_iter().chain(dense.iter().filter_map(Matrix::as_array));
        let reflections;
        (reflections, r) = Householder::factor(&Vec::from_iter(parts));
        keep(Step { reflections, strips: taken });
    }
}

/// The strips of one partition's Q, times `share`.
fn unfold(steps: Vec<Step>, mut share: Array2<f64>) -> Vec<Strip> {
    let mut result = Vec::new();
    for Step { reflections, strips } in steps.into_iter().rev() {
        let mut rest = reflections.times(share.view()).into_shared();
        for strip in strips.iter().rev() {
            let first = rest.nrows() - strip.block.height();
            result.push(strip.with(RowBlock::Dense(rest.clone().slice_move(s![first.., ..]))));
            rest.slice_collapse(s![..first, ..]);
        }
        share = rest.to_owned();
    }
    result.reverse();
    result
}

/// Returns the sign by which each row was multiplied.
fn make_diagonal_positive(r: &mut Array2<f64>) -> Vec<f64> {
    let signs = Vec::from_iter(r.diag().iter().map(|&value| if value < 0.0 { -1.0 } else { 1.0 }));
    for (i, sign) in signs.iter().enumerate() {
        r.slice_mut(s![i, i..]).mapv_inplace(|value| value * sign);
    }
    signs
}
