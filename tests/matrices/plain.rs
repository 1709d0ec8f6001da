//! The plain twins of the statistics, and comparisons with dense matrices.

use firesteel::Result;
use firesteel::prelude::*;
use nalgebra::{DMatrix, DMatrixView, Dyn};
use ndarray::{Array1, Array2};

pub type Dense = DMatrix<f64>;

/// Whatever can be compared with a dense matrix. A vector is a column.
pub trait Values {
    fn values(&self) -> Dense;
}

macro_rules! values {
    ($($($kind:ty),+ => |$it:ident| $values:expr;)+) => {
        $($(impl Values for $kind {
            #[track_caller]
            fn values(&self) -> Dense {
                let $it = self;
                $values
            }
        })+)+
    };
}

values! {
    Dense => |dense| dense.clone();
    Array2<f64> => |array| Dense::from_fn(array.nrows(), array.ncols(), |i, j| array[[i, j]]);
    Array1<f64>, Vector, Vec<f64> => |list| Dense::from_vec(list.to_vec().len(), 1, list.to_vec());
    Matrix, RowMatrix, IndexedRowMatrix, CoordinateMatrix, BlockMatrix =>
        |matrix| matrix.to_array().unwrap().values();
}

impl<T: Values> Values for &T {
    fn values(&self) -> Dense {
        T::values(self)
    }
}

impl<T: Values> Values for Result<T> {
    #[track_caller]
    fn values(&self) -> Dense {
        self.as_ref().unwrap().values()
    }
}

#[track_caller]
pub fn assert_same(actual: impl Values, expected: impl Values) {
    assert_close(actual, expected, 0.0);
}

/// The `tolerance` is a share of the largest expected magnitude. NaN matches NaN.
#[track_caller]
pub fn assert_close(actual: impl Values, expected: impl Values, tolerance: f64) {
    let (actual, expected) = (actual.values(), expected.values());
    assert_eq!(actual.shape(), expected.shape());
    let allowed = tolerance * expected.iter().fold(0.0, |most, value| value.abs().max(most));
    for (at, (a, b)) in actual.iter().zip(&expected).enumerate() {
        let (i, j) = (at % actual.nrows(), at / actual.nrows());
        let matches = a == b || (a - b).abs() <= allowed || (a.is_nan() && b.is_nan());
        assert!(matches, "({i}, {j}) of {:?} is {a:e}, not {b:e}", actual.shape());
    }
}

/// Each value is within its own share of the expected one.
#[track_caller]
pub fn assert_digits(actual: &Array1<f64>, expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "{actual:?}");
    for (index, (a, b)) in actual.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * b.abs(), "value {index} is {a:e}, not {b:e}");
    }
}

#[track_caller]
pub fn assert_orthonormal(columns: impl Values, tolerance: f64) {
    let columns = columns.values();
    let count = columns.ncols();
    assert_close(columns.transpose() * columns, Dense::identity(count, count), tolerance);
}

pub fn per_column(a: &Dense, f: impl Fn(DMatrixView<'_, f64, Dyn, Dyn>) -> f64) -> Vec<f64> {
    (0..a.ncols()).map(|j| f(a.columns(j, 1).as_view())).collect()
}

/// The first row goes first, which is exact for a large common offset.
pub fn centred(a: &Dense) -> Dense {
    let near = Dense::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] - a[(0, j)]);
    let means = per_column(&near, |column| column.mean());
    near.map_with_location(|_, j, value| value - means[j])
}

pub fn covariance(a: &Dense) -> Dense {
    let centred = centred(a);
    centred.transpose() * centred / (a.nrows() - 1) as f64
}

pub fn correlation(a: &Dense) -> Dense {
    let sums = covariance(a);
    let scaled = |i, j, sum: f64| sum / (sums[(i, i)] * sums[(j, j)]).sqrt();
    sums.map_with_location(|i, j, sum| if i == j { 1.0 } else { scaled(i, j, sum) })
}

pub fn sorted_columns(a: &Dense) -> Vec<Vec<f64>> {
    let mut columns = Vec::from_iter(a.column_iter().map(|c| Vec::from_iter(c.iter().copied())));
    columns.iter_mut().for_each(|column| column.sort_by(f64::total_cmp));
    columns
}

pub fn ranks(a: &Dense) -> Dense {
    let sorted = sorted_columns(a);
    a.map_with_location(|_, j, value| {
        let below = sorted[j].partition_point(|&other| other < value);
        (below + sorted[j].partition_point(|&other| other <= value)) as f64 / 2.0
    })
}

/// Above the diagonal.
pub fn cosines(a: &Dense) -> Dense {
    let sums = a.transpose() * a;
    let scaled = |i, j, sum: f64| sum / (sums[(i, i)] * sums[(j, j)]).sqrt();
    sums.map_with_location(|i, j, sum| if i < j && sum != 0.0 { scaled(i, j, sum) } else { 0.0 })
}

/// In falling order.
pub fn singular_values(a: &Dense) -> Vec<f64> {
    a.singular_values().as_slice().to_vec()
}

pub fn diagonal(values: &[f64]) -> Dense {
    Dense::from_diagonal(&nalgebra::DVector::from_column_slice(values))
}
