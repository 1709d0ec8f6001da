//! Fast paths for the usual spellings. Each agrees with `Value::of` on whatever it accepts.
//!
//! Digits are converted eight at a time and signs without a branch, since a loop over the bytes
//! mispredicts its end in most fields.

use std::hint::select_unpredictable;

use super::number::plain_float;
use super::records::Field;
use crate::io::digits::Digits;

const POWERS_OF_TEN: [i64; 9] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

pub(super) fn boolean(field: Field<'_>) -> Option<bool> {
    let is = |word: &[u8]| field.trimmed().eq_ignore_ascii_case(word);
    is(b"true").then_some(true).or_else(|| is(b"false").then_some(false))
}

/// Up to eight digits, after a minus or a space. -0 is no integer.
#[inline]
pub(super) fn integer(field: Field<'_>) -> Option<i64> {
    let (is_negative, text, len) = unsigned(field)?;
    let digits = Digits::at(text)?;
    let value = digits.value();
    ((digits.len == len) & (len > 0) & !(is_negative & (value == 0)))
        .then_some(select_unpredictable(is_negative, -value, value))
}

#[inline]
pub(super) fn float(field: Field<'_>, decimal_mark: u8) -> Option<f64> {
    short_decimal(field, decimal_mark)
        .or_else(|| (decimal_mark == b'.').then(|| plain_float(field.trimmed()))?)
}

/// Up to eight digits on each side of the mark, and fifteen in all. Those and a power of ten are
/// both exact as floats, so their quotient is correctly rounded.
#[inline]
fn short_decimal(field: Field<'_>, decimal_mark: u8) -> Option<f64> {
    let (is_negative, text, len) = unsigned(field).filter(|&(_, _, len)| len <= 16)?;
    let whole = Digits::at(text)?;
    let has_mark = (whole.len < len) & (text[whole.len] == decimal_mark);
    // Without a mark this starts at the delimiter, and so has no digits.
    let fraction = Digits::at(&text[whole.len + usize::from(has_mark)..])?;
    let digits = whole.len + fraction.len;
    let is_whole_field = len == select_unpredictable(has_mark, digits + 1, whole.len);
    if !(is_whole_field & (1..=15).contains(&digits)) {
        return None;
    }
    let scale = POWERS_OF_TEN[fraction.len];
    let magnitude = (whole.value() * scale + fraction.value()) as f64 / scale as f64;
    Some(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))
}

/// Whether a field starts with a minus, the text after that or a space, and the field's share of it.
#[inline]
fn unsigned(Field { onward, len }: Field<'_>) -> Option<(bool, &[u8], usize)> {
    let is_negative = onward[0] == b'-';
    let skipped = usize::from(is_negative | (onward[0] == b' '));
    Some((is_negative, &onward[skipped..], len.checked_sub(skipped)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn fast_paths_agree_with_the_standard_library(
            text in "[- ]?[0-9]{0,10}[.:]?[0-9]{0,10}x?",
        ) {
            let onward = format!("{text},1234567890123456789");
            let field = Field { onward: onward.as_bytes(), len: text.len() };
            let expected = text.trim().parse().ok();
            prop_assert_eq!(float(field, b'.').map(f64::to_bits), expected.map(f64::to_bits));
            if let Some(integer) = integer(field) {
                prop_assert_eq!(Ok(integer), text.trim().parse());
            }
        }
    }
}
