//! The banner and the size line of a Matrix Market file.

use crate::io::input::{Fault, Input, excerpt};

const BANNER: &str = "%%MatrixMarket matrix coordinate real general";

/// How the lines stand for the matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// A row, a column and a value.
    Coordinate,
    /// A row and a column, whose value is 1.
    Pattern,
    /// Just a value, down each column in turn.
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub layout: Layout,
    pub symmetry: Symmetry,
    pub shape: (u64, u64),
    /// The number of lines of data.
    pub count: u64,
    /// Where the first of them may start.
    pub start: u64,
}

/// Whether `text` starts as a Matrix Market file does. Some writers put only one percent sign.
pub(in crate::io) fn resembles(text: &[u8]) -> bool {
    let name = text.trim_ascii_start().strip_prefix(b"%").unwrap_or_default();
    let name = name.strip_prefix(b"%").unwrap_or(name).trim_ascii_start();
    name.get(..12).is_some_and(|name| name.eq_ignore_ascii_case(b"MatrixMarket"))
}

impl Header {
    pub fn read(input: &Input) -> Result<Self, Fault> {
        let (mut start, mut line, mut kind) = (input.start(), Vec::new(), None);
        while start < input.end() {
            let (offset, end) = (start, input.line_start(start + 1)?);
            input.read(offset..end, &mut line)?;
            start = end;
            let fault = |message| Fault::at(offset, message);
            match (line.trim_ascii(), kind) {
                ([], _) | ([b'%', ..], Some(_)) => {}
                (banner, None) => kind = Some(parse_banner(banner).map_err(fault)?),
                (sizes, Some((layout, symmetry))) => {
                    let (shape, count) = parse_sizes(sizes, layout, symmetry).map_err(fault)?;
                    return Ok(Self { layout, symmetry, shape, count, start });
                }
            }
        }
        Err(crate::Error::file(input.path(), "the file ends before the size of its matrix").into())
    }

    /// The places of an array's values, from the one at `position` on.
    pub fn places(self, position: u64) -> impl Iterator<Item = [u64; 2]> {
        let top = move |col| match self.symmetry {
            Symmetry::General => 0,
            Symmetry::Symmetric => col,
            Symmetry::Skew => col + 1,
        };
        let (rows, cols) = self.shape;
        let (mut row, mut col) = match self.symmetry {
            Symmetry::General => (position % rows.max(1), position / rows.max(1)),
            // The last columns hold 1, 2, 3... values, so counting back from the end gives a root.
            _ => {
                let later = u128::from(self.count.saturating_sub(position + 1));
                let height = ((8 * later + 1).isqrt() - 1) / 2;
                let (height, below) = (height as u64, (later - height * (height + 1) / 2) as u64);
                (rows.saturating_sub(below + 1), cols.saturating_sub(height + 1 + top(0)))
            }
        };
        std::iter::repeat_with(move || {
            let place = [row, col];
            (row, col) = if row + 1 < rows { (row + 1, col) } else { (top(col + 1), col + 1) };
            place
        })
    }
}

fn parse_banner(line: &[u8]) -> Result<(Layout, Symmetry), String> {
    let text = String::from_utf8_lossy(line).to_lowercase();
    let words = Vec::from_iter(text.trim_start_matches('%').split_whitespace());
    let ["matrixmarket", object, layout, field, symmetry] = words[..] else {
        return Err(format!("expected a banner like \"{BANNER}\", but found {}", excerpt(line)));
    };
    let unknown = |word: &str, known| {
        Err(format!("the banner has {} where it should have {known}", excerpt(word.as_bytes())))
    };
    let layout = match (object, layout, field) {
        (_, _, "complex") => return Err("complex matrices are not supported".into()),
        ("matrix", "coordinate", "pattern") => Layout::Pattern,
        ("matrix", "coordinate", "real" | "double" | "integer") => Layout::Coordinate,
        ("matrix", "array", "real" | "double" | "integer") => Layout::Array,
        ("matrix", "coordinate", _) => return unknown(field, "real, integer or pattern"),
        ("matrix", "array", _) => return unknown(field, "real or integer"),
        ("matrix", ..) => return unknown(layout, "coordinate or array"),
        _ => return unknown(object, "matrix"),
    };
    match symmetry {
        "general" => Ok((layout, Symmetry::General)),
        // For real numbers they are the same.
        "symmetric" | "hermitian" => Ok((layout, Symmetry::Symmetric)),
        "skew-symmetric" => Ok((layout, Symmetry::Skew)),
        _ => unknown(symmetry, "general, symmetric or skew-symmetric"),
    }
}

fn parse_sizes(
    line: &[u8],
    layout: Layout,
    symmetry: Symmetry,
) -> Result<((u64, u64), u64), String> {
    let text = String::from_utf8_lossy(line);
    let sizes: Option<Vec<u64>> = text.split_whitespace().map(|size| size.parse().ok()).collect();
    let (rows, cols, count) = match (layout, sizes.as_deref()) {
        (Layout::Array, Some(&[rows, cols])) => {
            let (all, diagonal) = (u128::from(rows) * u128::from(cols), u128::from(rows.min(cols)));
            let count = match symmetry {
                Symmetry::General => all,
                Symmetry::Symmetric => (all + diagonal) / 2,
                Symmetry::Skew => (all - diagonal) / 2,
            };
            (rows, cols, u64::try_from(count).ok())
        }
        (Layout::Coordinate | Layout::Pattern, Some(&[rows, cols, count])) => {
            (rows, cols, Some(count))
        }
        _ => {
            let what = if layout == Layout::Array {
                "rows and columns"
            } else {
                "rows, columns and entries"
            };
            return Err(format!("expected the numbers of {what}, but found {}", excerpt(line)));
        }
    };
    if symmetry != Symmetry::General && rows != cols {
        return Err(format!("a symmetric matrix must be square, but this is {rows} × {cols}"));
    }
    let count = count.ok_or_else(|| format!("no file can hold an array of {rows} × {cols}"))?;
    Ok(((rows, cols), count))
}
