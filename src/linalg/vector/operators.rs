//! The operators of vectors, owned or borrowed. An owned left side lends its storage to the result.

use std::ops::{Add, AddAssign, Div, DivAssign, Index, Mul, MulAssign, Neg, Sub, SubAssign};

use super::{Vector, VectorView};

/// Derives `a ∘ b` from `a ∘= b`.
macro_rules! by_assigning {
    ($trait:ident::$method:ident, $assign:ident, $($right:ty),+) => {$(
        impl $trait<$right> for Vector {
            type Output = Vector;

            #[track_caller]
            fn $method(mut self, right: $right) -> Vector {
                self.$assign(right);
                self
            }
        }

        impl $trait<$right> for &Vector {
            type Output = Vector;

            #[track_caller]
            fn $method(self, right: $right) -> Vector {
                self.clone().$method(right)
            }
        }
    )+};
}

macro_rules! sum {
    ($trait:ident::$method:ident, $operation:literal, $factor:literal, $($right:ty),+) => {$(
        impl $trait<$right> for Vector {
            /// Panics if the sizes differ.
            #[track_caller]
            fn $method(&mut self, right: $right) {
                if let Err(error) = self.add_scaled($operation, $factor, &right) {
                    panic!("{error}");
                }
            }
        }
    )+};
}

sum!(AddAssign::add_assign, "add", 1.0, Vector, &Vector);
sum!(SubAssign::sub_assign, "subtract", -1.0, Vector, &Vector);
by_assigning!(Add::add, add_assign, Vector, &Vector);
by_assigning!(Sub::sub, sub_assign, Vector, &Vector);
by_assigning!(Mul::mul, mul_assign, f64);
by_assigning!(Div::div, div_assign, f64);

impl MulAssign<f64> for Vector {
    fn mul_assign(&mut self, factor: f64) {
        self.values_mut().for_each(|value| *value *= factor);
    }
}

impl DivAssign<f64> for Vector {
    fn div_assign(&mut self, divisor: f64) {
        self.values_mut().for_each(|value| *value /= divisor);
    }
}

impl Mul<Vector> for f64 {
    type Output = Vector;

    fn mul(self, vector: Vector) -> Vector {
        vector * self
    }
}

impl Mul<&Vector> for f64 {
    type Output = Vector;

    fn mul(self, vector: &Vector) -> Vector {
        vector * self
    }
}

impl Neg for Vector {
    type Output = Vector;

    fn neg(self) -> Vector {
        self * -1.0
    }
}

impl Neg for &Vector {
    type Output = Vector;

    fn neg(self) -> Vector {
        self * -1.0
    }
}

impl Index<usize> for Vector {
    type Output = f64;

    /// Panics past the end, unlike [`Vector::get`].
    #[track_caller]
    fn index(&self, index: usize) -> &f64 {
        let size = self.size();
        assert!(index < size, "index {index} is outside a vector of size {size}");
        match self.view() {
            VectorView::Dense(values) => &values[index],
            VectorView::Sparse { indices, values } => {
                indices.binary_search(&(index as u32)).map_or(&0.0, |at| &values[at])
            }
        }
    }
}
