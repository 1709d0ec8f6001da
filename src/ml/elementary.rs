//! The exponential and the logarithm without branches or tables, so that loops over them vectorize.
//!
//! Both are within two units in the last place. Subnormal numbers count as zero.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use crate::linalg::float::small_float;

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
const LN_2: (f64, f64) = (6.931_471_803_691_238e-1, 1.908_214_929_270_587_7e-10);
/// Adding this rounds a float to an integer, which is left in its low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// 1/2!, 1/3!, …
const EXP_SERIES: [f64; 12] = {
    let (mut series, mut index) = ([0.5; 12], 1);
    while index < series.len() {
        series[index] = series[index - 1] / (index + 2) as f64;
        index += 1;
    }
    series
};

/// 2/3, 2/5, …
const LN_SERIES: [f64; 10] = {
    let (mut series, mut index) = ([0.0; 10], 0);
    while index < series.len() {
        series[index] = 2.0 / (2 * index + 3) as f64;
        index += 1;
    }
    series
};

#[inline(always)]
pub(super) fn exp(x: f64) -> f64 {
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let rest = x - exponent * LN_2.0 - exponent * LN_2.1;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    let value = (1.0 + (rest + rest * rest * polynomial(&EXP_SERIES, rest))) * power;
    let value = if x < -708.0 { 0.0 } else { value };
    if x > 709.0 { f64::INFINITY } else { value }
}

/// The logarithm of a positive, finite number. NaN for any other.
#[inline(always)]
pub(super) fn ln(x: f64) -> f64 {
    // x = 2^exponent · (1 + rest), with the last factor between √½ and √2.
    let biased = x.to_bits().wrapping_add(1_f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let rest = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52)) - 1.0;
    let (exponent, ratio) = (small_float(biased) - 1023.0, rest / (2.0 + rest));
    let square = ratio * ratio;
    let correction = ratio * (rest - square * polynomial(&LN_SERIES, square));
    let value = exponent * LN_2.0 + (rest - (correction - exponent * LN_2.1));
    if (f64::MIN_POSITIVE..=f64::MAX).contains(&x) { value } else { f64::NAN }
}

/// Odd and even powers are summed apart, which halves the chain of operations that must wait.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let (square, mut even, mut odd) = (x * x, coefficients[N - 2], coefficients[N - 1]);
    for pair in 1..N / 2 {
        even = even * square + coefficients[N - 2 - 2 * pair];
        odd = odd * square + coefficients[N - 1 - 2 * pair];
    }
    even + odd * x
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::config(5000))]

        #[test]
        fn both_match_the_standard_library(x in -708.0..709.0_f64, small in -1.0..1.0_f64) {
            for x in [x, small, small * 1e-9] {
                prop_assert!(exp(x).to_bits().abs_diff(x.exp().to_bits()) <= 2);
                prop_assert!(ln(x.exp()).to_bits().abs_diff(x.exp().ln().to_bits()) <= 2);
            }
        }
    }

    #[test]
    fn the_ends_of_the_range() {
        assert_eq!([-1e300, -1000.0, 0.0, 1000.0].map(exp), [0.0, 0.0, 1.0, f64::INFINITY]);
        assert!(exp(f64::NAN).is_nan());
        assert!([0.0, -1.0, f64::INFINITY, f64::NAN].map(ln).iter().all(|value| value.is_nan()));
    }
}
