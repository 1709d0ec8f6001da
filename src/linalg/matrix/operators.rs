//! Operators, indexing and comparisons of local matrices.

use std::ops::{Div, Index, Mul, Neg};

use approx::{AbsDiffEq, RelativeEq};

use super::{Matrix, Storage};
use crate::linalg::Vector;

/// An operator for owned and borrowed operands, by the method that returns the error instead.
macro_rules! checked_operator {
    ($operator:ident :: $name:ident ($right:ty) -> $output:ty, $method:ident) => {
        checked_operator!(@for $operator, $name, $output, $method,
            (Matrix, $right), (Matrix, &$right), (&Matrix, $right), (&Matrix, &$right));
    };
    (@for $operator:ident, $name:ident, $output:ty, $method:ident, $(($left:ty, $right:ty)),+) => {
        $(#[doc = concat!("Panics where [`Matrix::", stringify!($method), "`] returns an error.")]
        impl std::ops::$operator<$right> for $left {
            type Output = $output;

            #[track_caller]
            fn $name(self, other: $right) -> $output {
                match Matrix::$method(&self, &other) {
                    Ok(result) => result,
                    Err(error) => panic!("{error}"),
                }
            }
        })+
    };
}

checked_operator!(Add::add(Matrix) -> Matrix, checked_add);
checked_operator!(Sub::sub(Matrix) -> Matrix, checked_sub);
checked_operator!(Mul::mul(Matrix) -> Matrix, multiply);
checked_operator!(Mul::mul(Vector) -> Vector, multiply_vector);

macro_rules! scalar_operators {
    ($($matrix:ty),+) => {
        $(impl Mul<f64> for $matrix {
            type Output = Matrix;

            fn mul(self, factor: f64) -> Matrix {
                self.scale(factor)
            }
        }

        impl Mul<$matrix> for f64 {
            type Output = Matrix;

            fn mul(self, matrix: $matrix) -> Matrix {
                matrix.scale(self)
            }
        }

        impl Div<f64> for $matrix {
            type Output = Matrix;

            fn div(self, divisor: f64) -> Matrix {
                self.map_actives(|value| value / divisor)
            }
        }

        impl Neg for $matrix {
            type Output = Matrix;

            fn neg(self) -> Matrix {
                self.scale(-1.0)
            }
        })+
    };
}

scalar_operators!(Matrix, &Matrix);

/// By (row, column). Panics outside the matrix, where [`Matrix::get`] returns `None`.
impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[track_caller]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        let (rows, cols) = self.shape();
        assert!(i < rows && j < cols, "({i}, {j}) is outside a {rows} × {cols} matrix");
        match &self.0 {
            Storage::Dense(array) => &array[[i, j]],
            Storage::Sparse { lines, transposed: false } => lines.get(i, j).unwrap_or(&0.0),
            Storage::Sparse { lines, transposed: true } => lines.get(j, i).unwrap_or(&0.0),
        }
    }
}

impl Matrix {
    /// Whether the shapes agree, and the values are `close` wherever either matrix stores one.
    fn all_pairs(&self, other: &Self, close: impl Fn(f64, f64) -> bool) -> bool {
        let covers = |a: &Self, b: &Self| a.actives().all(|(i, j, value)| close(value, b[(i, j)]));
        self.shape() == other.shape() && covers(self, other) && covers(other, self)
    }
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.all_pairs(other, |a, b| a == b)
    }
}

impl AbsDiffEq for Matrix {
    type Epsilon = f64;

    fn default_epsilon() -> f64 {
        f64::default_epsilon()
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: f64) -> bool {
        self.all_pairs(other, |a, b| a.abs_diff_eq(&b, epsilon))
    }
}

impl RelativeEq for Matrix {
    fn default_max_relative() -> f64 {
        f64::default_max_relative()
    }

    fn relative_eq(&self, other: &Self, epsilon: f64, max_relative: f64) -> bool {
        self.all_pairs(other, |a, b| a.relative_eq(&b, epsilon, max_relative))
    }
}
