//! Parses the lines of data of a Matrix Market file.

use rayon::iter::Either;
use serde::{Deserialize, Serialize};

use super::header::{Header, Layout, Symmetry};
use crate::io::digits::Digits;
use crate::io::input::{Fault, excerpt};
use crate::linalg::MatrixEntry;

/// Lets a word be loaded from anywhere in the last line, and ends that line.
pub(super) const PADDING: &[u8] = b"\n\n\n\n\n\n\n\n";

/// Consecutive lines, as the file has them: without the entries that symmetry implies.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Lines {
    /// How many come before them in the file.
    pub position: u64,
    /// Counted from 0. An array has none.
    places: Vec<[u64; 2]>,
    pub values: Vec<f64>,
}

impl Lines {
    /// `text` is whole lines that start at `offset` in the file, and then [`PADDING`].
    pub fn parse(header: &Header, text: &[u8], offset: u64) -> Result<Self, Fault> {
        let expected = memchr::memchr_iter(b'\n', text).count();
        let places = Vec::with_capacity(if header.layout == Layout::Array { 0 } else { expected });
        let mut lines = Self { position: 0, places, values: Vec::with_capacity(expected) };
        let mut rest = text.trim_ascii_start();
        while let Some(&first) = rest.first() {
            let after = match first {
                b'%' => Some(&rest[line(rest).len()..]),
                _ => lines.push(header, rest),
            };
            let Some(after) = after else {
                let at = offset + (text.len() - rest.len()) as u64;
                return Err(Fault::at(at, objection(header, rest)));
            };
            rest = after.trim_ascii_start();
        }
        Ok(lines)
    }

    /// Takes one line off `text`.
    #[inline]
    fn push<'a>(&mut self, header: &Header, mut text: &'a [u8]) -> Option<&'a [u8]> {
        let (mut value, mut must_be_zero) = (1.0, false);
        if header.layout != Layout::Array {
            let (row, rest) = index(text)?;
            let (col, rest) = index(rest)?;
            if !((1..=header.shape.0).contains(&row) && (1..=header.shape.1).contains(&col)) {
                return None;
            }
            self.places.push([row - 1, col - 1]);
            (text, must_be_zero) = (rest, header.symmetry == Symmetry::Skew && row == col);
        }
        if header.layout != Layout::Pattern {
            (value, text) = number(text)?;
        }
        self.values.push(value);
        (ends_line(text) && !(must_be_zero && value != 0.0)).then_some(text)
    }

    /// Whether any entry lies below the diagonal, and whether any lies above.
    pub fn triangles(&self) -> [bool; 2] {
        let add = |[below, above]: [bool; 2], [i, j]: &[u64; 2]| [below | (i > j), above | (i < j)];
        self.places.iter().fold([false; 2], add)
    }

    /// The entries of the matrix that these lines give.
    pub fn entries(&self, header: Header) -> impl Iterator<Item = MatrixEntry> {
        let places = match header.layout {
            Layout::Array => Either::Left(header.places(self.position)),
            _ => Either::Right(self.places.iter().copied()),
        };
        let sign = match header.symmetry {
            Symmetry::General => None,
            Symmetry::Symmetric => Some(1.0),
            Symmetry::Skew => Some(-1.0),
        };
        self.values.iter().zip(places).flat_map(move |(&value, [row, col])| {
            let mirror =
                sign.filter(|_| row != col).map(|sign| MatrixEntry::new(col, row, sign * value));
            std::iter::once(MatrixEntry { row, col, value }).chain(mirror)
        })
    }
}

/// The whole number that is the first token of `text`, and the tokens after it.
#[inline]
fn index(text: &[u8]) -> Option<(u64, &[u8])> {
    match Digits::at(text)? {
        digits @ Digits { len: 1..8, .. } => {
            Some((digits.value() as u64, next_token(&text[digits.len..])?))
        }
        _ => {
            let token = token(text);
            Some((str::from_utf8(token).ok()?.parse().ok()?, next_token(&text[token.len()..])?))
        }
    }
}

/// The number that is the first token of `text`, and the tokens after it.
#[inline]
fn number(text: &[u8]) -> Option<(f64, &[u8])> {
    let (value, len) = fast_float2::parse_partial(text).ok()?;
    next_token(&text[len..]).map(|rest| (value, rest)).or_else(|| fortran(text, len))
}

/// Fortran writes `1.5D+03`, and drops the letter if it needs the room: `1.5-100`.
#[cold]
fn fortran(text: &[u8], mantissa: usize) -> Option<(f64, &[u8])> {
    let token = token(text);
    let exponent = match token.get(mantissa..)? {
        [b'D' | b'd' | b'Q' | b'q', exponent @ ..] => exponent,
        exponent @ [b'+' | b'-', _, _, _] => exponent,
        _ => return None,
    };
    let value = fast_float2::parse([&token[..mantissa], b"e", exponent].concat()).ok()?;
    Some((value, next_token(&text[token.len()..])?))
}

/// Skips to the next token or the end of the line, if `text` starts where a token may end.
#[inline]
fn next_token(text: &[u8]) -> Option<&[u8]> {
    let mut rest = text;
    while let [b' ' | b'\t', after @ ..] = rest {
        rest = after;
    }
    (rest.len() < text.len() || ends_line(rest)).then_some(rest)
}

fn ends_line(text: &[u8]) -> bool {
    matches!(text, [b'\n' | b'\r' | b'%', ..])
}

fn token(text: &[u8]) -> &[u8] {
    text.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

fn line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())]
}

/// Says why [`Lines::push`] refused.
#[cold]
fn objection(header: &Header, text: &[u8]) -> String {
    let (rows, cols) = header.shape;
    let place = index(text).and_then(|(row, rest)| Some((row, index(rest)?.0)));
    let expected = match (header.layout, place) {
        (Layout::Array, _) => "one number",
        (_, Some((0, _) | (_, 0))) => {
            return "an index is 0, but Matrix Market counts from 1".into();
        }
        (_, Some((row, col))) if row > rows || col > cols => {
            return format!("entry ({row}, {col}) is outside the {rows} × {cols} matrix");
        }
        (_, Some((row, col))) if row == col && header.symmetry == Symmetry::Skew => {
            "only zeros on the diagonal of a skew-symmetric matrix"
        }
        (Layout::Pattern, _) => "a row and a column",
        (Layout::Coordinate, _) => "a row, a column and a number",
    };
    format!("expected {expected}, but found {}", excerpt(line(text).trim_ascii()))
}
