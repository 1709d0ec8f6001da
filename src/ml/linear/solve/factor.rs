//! A triangular factor of a Gramian or Hessian, which may be singular.
//!
//! Columns are brought to one size and then pivoted, so that the rank does not depend on their
//! units. Of the many solutions of a singular system, it gives the shortest.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Par, Spec};
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, aview1, s};

use super::{Lasso, Penalty};
use crate::linalg::kernel::dense::{gemm, product};
use crate::linalg::kernel::{Householder, as_faer, as_faer_mut};
use crate::ml::linear::data::Rows;

/// In sums of products, a smaller pivot cannot be told from rounding.
const LEAST_PIVOT: f64 = 1e-11;
/// Below this, a solution has fewer than ten digits.
const DOUBTFUL_PIVOT: f64 = 1e-6;
/// Pivoting a triangle this wide takes about a second.
const WIDEST_QR: usize = 1500;
/// A combination of parameters with more than this share of its square in the null space is not
/// determined by the data.
const UNDETERMINED: f64 = 1e-10;

pub(in crate::ml::linear) struct Factor {
    /// The columns that are not zero, in the order of their pivots, and what they were multiplied by.
    order: Vec<(usize, f64)>,
    /// The factor of the independent columns, which come first.
    lower: Array2<f64>,
    /// An orthonormal basis, in the order of the pivots, of the smaller of two complementary spaces.
    basis: Basis,
}

enum Basis {
    NullSpace(Array2<f64>),
    RowSpace(Array2<f64>),
}

impl Factor {
    /// Factors a symmetric matrix with no negative eigenvalues, after adding `ridge` to its diagonal.
    pub fn of_matrix(matrix: ArrayView2<'_, f64>, ridge: &[f64]) -> Self {
        let columns =
            equilibrate(matrix.diag().iter().zip(ridge).map(|(square, ridge)| square + ridge));
        let size = columns.len();
        let mut lower =
            Array2::from_shape_fn((size, size).f(), |(i, j)| match (columns[i], columns[j]) {
                _ if i == j => 1.0,
                ((row, a), (column, b)) => matrix[[column, row]] * a * b,
            });
        let (mut order, mut inverse) = (vec![0_usize; size], vec![0; size]);
        let mut memory = MemBuffer::new(cholesky_in_place_scratch::<usize, f64>(
            size,
            Par::Seq,
            Spec::default(),
        ));
        let (target, stack) = (as_faer_mut(lower.view_mut()), MemStack::new(&mut memory));
        let factored =
            cholesky_in_place(target, &mut order, &mut inverse, Par::Seq, stack, Spec::default());
        let found = factored.map_or(0, |(info, _)| info.rank);
        let rank = (0..found).take_while(|&at| lower[[at, at]].powi(2) > LEAST_PIVOT).count();
        Self::new(order.into_iter().map(|at| columns[at]).collect(), lower, rank)
    }

    /// Factors `rootᵀ·root`, plus `ridge`, without forming it. A column is dependent if less than
    /// `tolerance` of its length is its own.
    pub fn of_root(root: ArrayView2<'_, f64>, ridge: &[f64], tolerance: f64) -> Self {
        let squares = root
            .columns()
            .into_iter()
            .zip(ridge)
            .map(|(column, ridge)| column.dot(&column) + ridge);
        let (columns, height) = (equilibrate(squares), root.nrows());
        let size = columns.len();
        let stacked = faer::Mat::from_fn(height + size, size, |row, at| match columns[at] {
            (column, scale) if row < height => root[[row, column]] * scale,
            (column, scale) => {
                if row == height + at {
                    ridge[column].sqrt() * scale
                } else {
                    0.0
                }
            }
        });
        let qr = stacked.col_piv_qr();
        let lower = Array2::from_shape_fn((size, size).f(), |(i, j)| qr.R()[(j, i)]);
        let rank = (0..size).take_while(|&at| lower[[at, at]].abs() > tolerance).count();
        Self::new(qr.P().arrays().0.iter().map(|&at| columns[at]).collect(), lower, rank)
    }

    fn new(order: Vec<(usize, f64)>, mut lower: Array2<f64>, rank: usize) -> Self {
        let size = order.len();
        (1..rank).for_each(|column| lower.slice_mut(s![..column, column]).fill(0.0));
        let (independent, dependent) = lower.slice(s![.., ..rank]).split_at(Axis(0), rank);
        let scales = Array2::from_shape_fn((size, 1), |(at, _)| order[at].1);
        let basis = if 2 * rank < size {
            Basis::RowSpace(orthonormal(&lower.slice(s![.., ..rank]) / &scales))
        } else {
            let mut null = Array2::zeros((size, size - rank));
            let (mut top, mut bottom) = null.view_mut().split_at(Axis(0), rank);
            top.assign(&dependent.t());
            bottom.diag_mut().fill(-1.0);
            solve_upper_triangular_in_place(as_faer(independent.t()), as_faer_mut(top), Par::Seq);
            Basis::NullSpace(orthonormal(null * &scales))
        };
        Self { order, lower: lower.slice_move(s![..rank, ..rank]), basis }
    }

    pub fn rank(&self) -> usize {
        self.lower.nrows()
    }

    fn is_singular(&self) -> bool {
        self.rank() < self.order.len()
    }

    /// The least share of an independent column's square that the earlier ones do not explain. Its
    /// reciprocal estimates the condition number.
    pub fn least_pivot(&self) -> f64 {
        self.lower.diag().fold(1.0, |least: f64, pivot| least.min(pivot * pivot))
    }

    /// Whether to factor `rows` by QR instead. Sums of products cannot tell columns that are
    /// collinear from those that nearly are, but QR is dear, and makes sparse rows dense. It is
    /// spared more readily if it would be `repeated`.
    pub fn calls_for_qr(&self, rows: &Rows, repeated: bool) -> bool {
        let (is_doubtful, work) =
            (self.least_pivot() < DOUBTFUL_PIVOT, rows.count * (rows.width as f64).powi(2));
        let is_affordable = match rows.is_sparse() || repeated && !is_doubtful {
            true => work < if is_doubtful { 1e10 } else { 1e7 },
            false => true,
        };
        (is_doubtful || self.is_singular()) && is_affordable && rows.width <= WIDEST_QR
    }

    /// Multiplies `vector` by the pseudo-inverse.
    pub fn solve(&self, vector: &mut [f64]) {
        let mut work = self.pivoted(aview1(vector).insert_axis(Axis(1)));
        self.project(&mut work);
        self.whiten(&mut work);
        let (top, mut bottom) = work.view_mut().split_at(Axis(0), self.rank());
        solve_upper_triangular_in_place(as_faer(self.lower.t()), as_faer_mut(top), Par::Seq);
        bottom.fill(0.0);
        self.scale(&mut work);
        self.project(&mut work);
        vector.fill(0.0);
        self.order.iter().zip(work).for_each(|(&(column, _), value)| vector[column] = value);
    }

    /// cᵀ·inverse·c for each column c of `contrasts`, or NaN where the data does not determine it.
    pub fn variances(&self, contrasts: ArrayView2<'_, f64>) -> Vec<f64> {
        let squares =
            |all: ArrayView2<'_, f64>| Vec::from_iter(all.columns().into_iter().map(|c| c.dot(&c)));
        let mut work = self.pivoted(contrasts);
        self.project(&mut work);
        let (whole, determined) = (squares(contrasts), squares(work.view()));
        self.whiten(&mut work);
        let mut variances = squares(work.slice(s![..self.rank(), ..]));
        for ((variance, whole), determined) in variances.iter_mut().zip(whole).zip(determined) {
            if whole == 0.0 || whole - determined > UNDETERMINED * whole {
                *variance = f64::NAN;
            }
        }
        variances
    }

    /// A step that differs from `step` only within the null space, and moves few parameters.
    pub fn sparsest(&self, step: &[f64]) -> Vec<f64> {
        if !self.is_singular() {
            return step.to_vec();
        }
        let size = self.order.len();
        let mut projection = Array2::eye(size);
        self.project(&mut projection);
        let position = Vec::from_iter(self.order.iter().map(|&(column, _)| step[column]));
        let slight = 1e-6 * position.iter().fold(0.0, |most: f64, by| most.max(by.abs()));
        let penalty = &Penalty { l1: vec![slight; size], l2: vec![0.0; size] };
        let mut lasso =
            Lasso { hessian: projection.view(), penalty, position, gradient: vec![0.0; size] };
        lasso.minimize((1e-3 * slight).powi(2), 2000);
        let mut sparsest = vec![0.0; step.len()];
        self.order.iter().zip(lasso.position).for_each(|(&(column, _), by)| sparsest[column] = by);
        sparsest
    }

    fn pivoted(&self, rows: ArrayView2<'_, f64>) -> Array2<f64> {
        Array2::from_shape_fn((self.order.len(), rows.ncols()).f(), |(at, column)| {
            rows[[self.order[at].0, column]]
        })
    }

    fn scale(&self, work: &mut Array2<f64>) {
        for column in work.columns_mut() {
            column.into_iter().zip(&self.order).for_each(|(value, (_, scale))| *value *= scale);
        }
    }

    /// Solves with the lower factor alone. The rows past the rank are left meaningless.
    fn whiten(&self, work: &mut Array2<f64>) {
        self.scale(work);
        let top = as_faer_mut(work.slice_mut(s![..self.rank(), ..]));
        solve_lower_triangular_in_place(as_faer(self.lower.view()), top, Par::Seq);
    }

    /// Removes what lies in the null space.
    fn project(&self, work: &mut Array2<f64>) {
        let (basis, sign) = match &self.basis {
            _ if !self.is_singular() => return,
            Basis::NullSpace(basis) => (basis, -1.0),
            Basis::RowSpace(basis) => (basis, 1.0),
        };
        let overlaps = product(basis.t(), work.view());
        if sign > 0.0 {
            work.fill(0.0);
        }
        gemm(sign, basis.view(), overlaps.view(), work.view_mut());
    }
}

/// The columns whose `squares` are not zero, each with the factor that gives it unit length.
fn equilibrate(squares: impl Iterator<Item = f64>) -> Vec<(usize, f64)> {
    let present = squares.enumerate().filter(|&(_, square)| square > 0.0 && square.is_normal());
    present.map(|(column, square)| (column, square.sqrt().recip())).collect()
}

fn orthonormal(columns: Array2<f64>) -> Array2<f64> {
    if columns.is_empty() {
        return columns;
    }
    Householder::factor(&[columns.view()]).0.times(Array2::eye(columns.ncols()).view())
}
