//! The numbers and lists in the text forms of vectors and matrices.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use crate::{Error, Result};

/// A number as Java prints it, unless the formatter has a precision.
pub(super) struct Spelled(pub f64);

impl Display for Spelled {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(value) = *self;
        match (value.abs(), f.precision()) {
            (f64::INFINITY, _) => f.write_str(if value < 0.0 { "-Infinity" } else { "Infinity" }),
            (_, Some(digits)) => write!(f, "{value:.digits$}"),
            (0.0 | 1e-3..1e7, None) => write!(f, "{value:?}"),
            _ => match format!("{value:E}") {
                text if text.contains('.') => f.write_str(&text),
                text => f.write_str(&text.replace('E', ".0E")),
            },
        }
    }
}

pub(super) fn write_list(
    f: &mut Formatter<'_>,
    items: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    f.write_str("[")?;
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index > 0 { "," } else { "" })?;
        item.fmt(f)?;
    }
    f.write_str("]")
}

pub(super) fn between(open: char, text: &str, close: char) -> Option<&str> {
    text.trim().strip_prefix(open)?.strip_suffix(close)
}

pub(super) fn parse<T: FromStr>(text: &str, expected: &str) -> Result<T> {
    text.trim().parse().map_err(|_| unexpected(text, expected))
}

pub(super) fn parse_list<T: FromStr>(text: &str, expected: &str) -> Result<Vec<T>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    text.split(',').map(|item| parse(item, expected)).collect()
}

pub(super) fn unexpected(text: &str, expected: &str) -> Error {
    let start = String::from_iter(text.trim().chars().take(60));
    let ellipsis = if start.len() < text.trim().len() { "..." } else { "" };
    Error::data(format!("expected {expected}, but found {start:?}{ellipsis}"))
}
