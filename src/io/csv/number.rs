//! Numbers as people write them: with a decimal point or comma, and digits grouped or not.

use std::slice;

/// What may stand between groups of three digits, besides the mark that is not the decimal one.
const GROUP_SEPARATORS: [&str; 6] = [" ", "'", "\u{a0}", "\u{2009}", "\u{2019}", "\u{202f}"];

const CURRENCIES: [&str; 4] = ["$", "€", "£", "¥"];

const MINUS_SIGN: &str = "\u{2212}";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Integer(i64),
    Float(f64),
}

/// What points and commas mean in a column's numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Notation {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
    /// A point is decimal, but nothing shows what a comma is.
    PointOnly,
    /// Nothing shows what either is.
    Unknown,
}

impl Notation {
    pub fn decimal_mark(self) -> Option<u8> {
        match self {
            Self::Point | Self::PointOnly => Some(b'.'),
            Self::Comma => Some(b','),
            Self::Unknown => None,
        }
    }

    /// Floats are correctly rounded. `nan` is no number.
    pub fn parse(self, text: &[u8]) -> Option<Number> {
        match self {
            // Most words are refused at once. Only `inf` starts with a letter.
            _ if matches!(text.first()?.to_ascii_lowercase(), b'a'..=b'h' | b'j'..=b'z') => None,
            Self::Comma => plain(&respell(text, b',', b'.')?),
            Self::PointOnly | Self::Unknown if text.contains(&b',') => None,
            Self::Unknown if text.contains(&b'.') => None,
            _ => plain(text).or_else(|| plain(&respell(text, b'.', b',')?)),
        }
    }

    /// Says why `text`, a number in some notation, is none in this one.
    pub fn objection(self, text: &[u8]) -> &'static str {
        match (self, Evidence::of(text)) {
            (Self::Comma, _) => "has a decimal point, unlike the numbers in the first rows",
            (_, Evidence { comma: 1.., .. }) => {
                "has a decimal comma, unlike the numbers in the first rows"
            }
            _ => "may have a decimal mark or a thousands separator",
        }
    }
}

/// How many values are numbers in just one of the two notations, and how many in both but with
/// different meanings.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub point: usize,
    pub comma: usize,
    pub ambiguous: usize,
}

impl Evidence {
    pub fn of(text: &[u8]) -> Self {
        let none = Self::default();
        if memchr::memchr2(b'.', b',', text).is_none() {
            return none;
        }
        match (Notation::Point.parse(text), Notation::Comma.parse(text)) {
            (Some(_), None) => Self { point: 1, ..none },
            (None, Some(_)) => Self { comma: 1, ..none },
            (Some(_), Some(_)) => Self { ambiguous: 1, ..none },
            (None, None) => none,
        }
    }

    pub fn add(self, other: Self) -> Self {
        Self {
            point: self.point + other.point,
            comma: self.comma + other.comma,
            ambiguous: self.ambiguous + other.ambiguous,
        }
    }

    pub fn majority(self) -> Option<Notation> {
        let notation = if self.point >= self.comma { Notation::Point } else { Notation::Comma };
        (self.point + self.comma > 0).then_some(notation)
    }
}

/// A number as a program writes it.
fn plain(text: &[u8]) -> Option<Number> {
    let float = plain_float(text)?;
    let integer = || str::from_utf8(text).ok()?.parse().ok();
    // An integer would lose the sign of -0.
    let is_integer = float.fract() == 0.0 && float.to_bits() != (-0.0_f64).to_bits();
    Some(is_integer.then(integer).flatten().map_or(Number::Float(float), Number::Integer))
}

#[inline]
pub(super) fn plain_float(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan())
}

/// Takes off a number's sign and currency symbol, and says whether it is negative.
fn undress(text: &[u8]) -> (bool, &[u8]) {
    let (is_negative, text) = match text {
        // Accountants write -5 as (5) or 5-.
        [b'-', rest @ ..] | [b'(', rest @ .., b')'] | [rest @ .., b'-'] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => text.strip_prefix(MINUS_SIGN.as_bytes()).map_or((false, text), |rest| (true, rest)),
    };
    let without = |symbol: &str| {
        text.strip_prefix(symbol.as_bytes()).or_else(|| text.strip_suffix(symbol.as_bytes()))
    };
    (is_negative, CURRENCIES.into_iter().find_map(without).map_or(text, <[u8]>::trim_ascii))
}

/// Rewrites a number as [`plain`] takes it. Groups of digits must be regular.
fn respell(text: &[u8], decimal: u8, grouping: u8) -> Option<Vec<u8>> {
    let (is_negative, text) = undress(text);
    let (mut rest, exponent) = match text {
        [percent @ .., b'%'] => (percent.trim_ascii(), &b"e-2"[..]),
        _ => (text, &[][..]),
    };
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let leading = digits(rest);
    if leading == 0 && rest.first() != Some(&decimal) && !rest.eq_ignore_ascii_case(b"inf") {
        return None;
    }
    let mut plain = Vec::with_capacity(text.len() + 4);
    plain.extend(is_negative.then_some(b'-'));
    plain.extend(&rest[..leading]);
    let may_be_grouped = (1..=3).contains(&leading) && rest[0] != b'0';
    rest = &rest[leading..];

    let mut separators =
        GROUP_SEPARATORS.iter().map(|s| s.as_bytes()).chain([slice::from_ref(&grouping)]);
    if may_be_grouped && let Some(separator) = separators.find(|&s| rest.starts_with(s)) {
        while let Some(group) = rest.strip_prefix(separator).filter(|group| digits(group) == 3) {
            plain.extend(&group[..3]);
            rest = &group[3..];
        }
    }
    plain.extend(rest.iter().map(|&byte| if byte == decimal { b'.' } else { byte }));
    plain.extend(exponent);
    (!rest.contains(&grouping)).then_some(plain)
}
