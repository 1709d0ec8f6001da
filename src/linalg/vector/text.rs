//! Spark's text forms: `[1.0,0.0,3.0]` and `(3,[0,2],[1.0,3.0])`.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::{Vector, VectorView};
use crate::linalg::text::{Spelled, between, parse, parse_list, unexpected, write_list};
use crate::{Error, Result};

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
