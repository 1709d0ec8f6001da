//! Text forms after those of vectors: `[[1.0,2.0],[3.0,4.0]]` by rows, and for compressed columns
//! `(rows,cols,[starts],[indices],[values])`.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::Matrix;
use crate::linalg::text::{Spelled, between, parse, parse_list, unexpected, write_list};
use crate::linalg::{Csr, RowBlock};
use crate::{Error, Result};

const EXPECTED: &str = "a matrix like [[1.0,0.0],[0.0,0.0]] or (2,2,[0,1,1],[0],[1.0])";

/// `{:#}` puts each row of a dense matrix on its own line.
impl Display for Matrix {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (rows, cols) = self.shape();
        // Without rows, only the sparse form can tell the width.
        if let Some(array) = self.as_array().filter(|_| rows > 0) {
            let separator = if f.alternate() { ",\n " } else { "," };
            for (index, row) in array.rows().into_iter().enumerate() {
                f.write_str(if index == 0 { "[" } else { separator })?;
                write_list(f, row.iter().copied().map(Spelled))?;
            }
            return f.write_str("]");
        }
        let columns = self.transpose();
        let columns = columns.compressed_rows().unwrap_or_else(|| Cow::Owned(Csr::zero((cols, 0))));
        write!(f, "({rows},{cols},")?;
        write_list(f, columns.proper_indptr().iter())?;
        f.write_str(",")?;
        write_list(f, columns.indices())?;
        f.write_str(",")?;
        write_list(f, columns.data().iter().copied().map(Spelled))?;
        f.write_str(")")
    }
}

impl FromStr for Matrix {
    type Err = Error;

    /// Takes what `Display` writes, with any spacing.
    fn from_str(text: &str) -> Result<Self> {
        let wrong = || unexpected(text, EXPECTED);
        if let Some(rows) = between('[', text, ']') {
            let rows =
                lists(rows).ok_or_else(wrong)?.into_iter().map(|row| parse_list(row, "a number"));
            let rows = rows.collect::<Result<Vec<Vec<f64>>>>()?;
            let width = rows.first().map_or(0, Vec::len);
            return match rows.iter().position(|row| row.len() != width) {
                None => Ok(RowBlock::dense(rows.len(), width, rows.concat()).into()),
                Some(odd) => Err(Error::data(format!(
                    "row {odd} (counting from 0) has {} values, but row 0 has {width}",
                    rows[odd].len()
                ))),
            };
        }
        let parts = || {
            let (rows, rest) = between('(', text, ')')?.split_once(',')?;
            let (cols, rest) = rest.split_once(',')?;
            Some((rows, cols, <[_; 3]>::try_from(lists(rest)?).ok()?))
        };
        let (rows, cols, [starts, indices, values]) = parts().ok_or_else(wrong)?;
        Self::sparse(
            parse(rows, "a size")?,
            parse(cols, "a size")?,
            &parse_list(starts, "a position")?,
            &parse_list(indices, "an index")?,
            &parse_list(values, "a number")?,
        )
    }
}

/// The insides of `[…],[…],…`.
fn lists(text: &str) -> Option<Vec<&str>> {
    let inside = |(index, list): (usize, _)| {
        let list = if index > 0 { str::trim_start(list).strip_prefix(',')? } else { list };
        between('[', list, ']')
    };
    text.trim().split_inclusive(']').enumerate().map(inside).collect()
}
