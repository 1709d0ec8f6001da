//! Spark's text forms: `[1.0,0.0,3.0]` and `(3,[0,2],[1.0,3.0])`.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::{Vector, VectorView};
use crate::{Error, Result};

/// A number as Java prints it, unless the formatter has a precision.
pub(in crate::linalg) struct Spelled(pub f64);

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

impl Display for Vector {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let values = self.values().iter().copied().map(Spelled);
        let VectorView::Sparse { indices, .. } = self.view() else { return write_list(f, values) };
        write!(f, "({},", self.size())?;
        write_list(f, indices)?;
        f.write_str(",")?;
        write_list(f, values)?;
        f.write_str(")")
    }
}

fn write_list(f: &mut Formatter<'_>, items: impl IntoIterator<Item: Display>) -> fmt::Result {
    f.write_str("[")?;
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index > 0 { "," } else { "" })?;
        item.fmt(f)?;
    }
    f.write_str("]")
}

impl FromStr for Vector {
    type Err = Error;

    /// Takes what `Display` writes, with any spacing.
    fn from_str(text: &str) -> Result<Self> {
        if let Some(values) = between('[', text, ']') {
            return parse_list::<f64>(values, "a number").map(Self::dense);
        }
        let parts = || {
            let (size, lists) = between('(', text, ')')?.split_once(',')?;
            let (indices, values) = between('[', lists, ']')?.split_once(']')?;
            Some((
                size,
                indices,
                values.trim_start().strip_prefix(',')?.trim_start().strip_prefix('[')?,
            ))
        };
        let (size, indices, values) =
            parts().ok_or_else(|| unexpected(text, "a vector like [1.0,0.0] or (2,[0],[1.0])"))?;
        let (indices, values) = (parse_list(indices, "an index")?, parse_list(values, "a number")?);
        if indices.len() != values.len() {
            return Err(Error::data(format!(
                "a sparse vector needs as many values as indices, but has {} and {}",
                values.len(),
                indices.len()
            )));
        }
        Self::sparse(parse(size, "a size")?, indices.into_iter().zip(values))
    }
}

pub(in crate::linalg) fn between(open: char, text: &str, close: char) -> Option<&str> {
    text.trim().strip_prefix(open)?.strip_suffix(close)
}

pub(in crate::linalg) fn parse<T: FromStr>(text: &str, expected: &str) -> Result<T> {
    text.trim().parse().map_err(|_| unexpected(text, expected))
}

fn parse_list<T: FromStr>(text: &str, expected: &str) -> Result<Vec<T>> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    text.split(',').map(|item| parse(item, expected)).collect()
}

pub(in crate::linalg) fn unexpected(text: &str, expected: &str) -> Error {
    let start = String::from_iter(text.trim().chars().take(60));
    let ellipsis = if start.len() < text.trim().len() { "..." } else { "" };
    Error::data(format!("expected {expected}, but found {start:?}{ellipsis}"))
}
