//! What the text of one field stands for.

use std::borrow::Cow;

use super::number::{Notation, Number};

/// Missing in any column, unless quoted.
const MARKERS: [&[u8]; 16] = [
    b"NA", b"N/A", b"n/a", b"#N/A", b"#NA", b"<NA>", b"NaN", b"nan", b"NAN", b"-nan", b"NaT",
    b"null", b"NULL", b"Null", b"\\N", b"?",
];

/// Missing among numbers or booleans, in any letter case, but a real category among texts.
const PLACEHOLDERS: [&[u8]; 4] = [b"None", b"-", b"--", b"."];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Missing,
    /// One of [`PLACEHOLDERS`], or a marker in quotes or in an unusual letter case.
    Placeholder,
    Number(Number),
    /// A number, but not in the column's notation.
    Misspelled,
    Boolean(bool),
    Word,
}

impl Value {
    /// `field` is trimmed, but still has its quotes.
    pub fn of(field: &[u8], notation: Notation) -> Self {
        if is_empty(field) || is_marker(field) {
            return Self::Missing;
        }
        let text = unquote(field);
        let text = text.trim_ascii();
        let is = |word: &[u8]| text.eq_ignore_ascii_case(word);
        if let Some(number) = notation.parse(text) {
            Self::Number(number)
        } else if is(b"true") || is(b"false") {
            Self::Boolean(is(b"true"))
        } else if text.is_empty() || MARKERS.into_iter().chain(PLACEHOLDERS).any(is) {
            Self::Placeholder
        } else if Notation::Point.parse(text).or_else(|| Notation::Comma.parse(text)).is_some() {
            Self::Misspelled
        } else {
            Self::Word
        }
    }

    /// Whether it is a number in any notation.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number(_) | Self::Misspelled)
    }
}

pub(super) fn is_empty(field: &[u8]) -> bool {
    matches!(field, b"" | b"\"\"")
}

pub(super) fn is_marker(field: &[u8]) -> bool {
    MARKERS.contains(&field)
}

/// The text of a trimmed field. One that is not properly quoted from end to end stands as it is.
pub(super) fn unquote(field: &[u8]) -> Cow<'_, [u8]> {
    let [b'"', inner @ .., b'"'] = field else { return field.into() };
    if !inner.contains(&b'"') {
        return inner.into();
    }
    let (mut text, mut bytes) = (Vec::with_capacity(inner.len()), inner.iter());
    while let Some(&byte) = bytes.next() {
        if byte == b'"' && bytes.next() != Some(&b'"') {
            return field.into();
        }
        text.push(byte);
    }
    text.into()
}
