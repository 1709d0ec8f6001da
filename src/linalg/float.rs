//! Conversions between floats and integers that are faster than casts and comparisons.

use std::hint::select_unpredictable;

const SIGN: u64 = 1 << 63;
/// From here to its double, floats are the integers, and their low bits count up from zero.
const INTEGERS: f64 = (1_u64 << 52) as f64;
/// The middle of that stretch.
const SIGNED_ZERO: f64 = 1.5 * INTEGERS;

/// An integer that orders as `value` does. The two zeros give the same, and no number gives 0.
#[inline(always)]
pub(crate) fn ordered_bits(value: f64) -> u64 {
    let bits = value.to_bits();
    select_unpredictable(bits < SIGN, bits | SIGN, bits.wrapping_neg())
}

/// The inverse of [`ordered_bits`].
pub(crate) fn from_ordered_bits(key: u64) -> f64 {
    f64::from_bits(if key >= SIGN { key - SIGN } else { key.wrapping_neg() })
}

/// Converts an integer below 2⁶³. Most processors have an instruction only for signed ones.
#[inline(always)]
pub(crate) fn float(integer: u64) -> f64 {
    integer as i64 as f64
}

/// Converts an integer below 2⁵², in a way that vectorizes without AVX-512.
#[inline(always)]
pub(crate) fn small_float(integer: u64) -> f64 {
    f64::from_bits(INTEGERS.to_bits() | integer) - INTEGERS
}

/// Rounds a value from 0 to 2⁵². An addition is faster than a cast, which must saturate.
#[inline(always)]
pub(crate) fn small_integer(value: f64) -> u64 {
    (value + INTEGERS).to_bits() - INTEGERS.to_bits()
}

/// [`small_float`] for an integer of either sign, in two's complement, below 2⁵¹ in size.
#[inline(always)]
pub(crate) fn signed_float(integer: u64) -> f64 {
    f64::from_bits(integer.wrapping_add(SIGNED_ZERO.to_bits())) - SIGNED_ZERO
}

/// Rounds a value to what [`signed_float`] takes.
#[inline(always)]
pub(crate) fn signed_integer(value: f64) -> u64 {
    (value + SIGNED_ZERO).to_bits().wrapping_sub(SIGNED_ZERO.to_bits())
}

/// The larger of two numbers, or `b` if either is NaN. Unlike `f64::max`, it is one instruction.
#[inline(always)]
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The counterpart of [`larger`].
#[inline(always)]
pub(crate) fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
