//! Tells the file formats apart.

use std::path::Path;

use super::input::Input;
use super::{libsvm, matrix_market};
use crate::Result;

/// How a file stores its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Text whose fields are separated by commas, semicolons, tabs or pipes.
    Csv,
    /// Apache Parquet.
    Parquet,
    /// Text whose lines are `label index:value index:value ...`.
    Libsvm,
    /// The Matrix Market exchange format.
    MatrixMarket,
}

impl Format {
    /// The format that the extension names, in any letter case and before any `.gz` or `.zst`. If
    /// it names none, the file's first bytes decide. A pipe can still be read afterwards.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_extension(path).map_or_else(|| Self::from_contents(&Input::peek(path)?), Ok)
    }

    pub(super) fn of_input(input: &Input) -> Result<Self> {
        Self::from_extension(input.path()).map_or_else(|| Self::from_contents(input), Ok)
    }

    pub(crate) fn from_extension(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.')?.1 {
            "csv" | "tsv" | "psv" => Some(Self::Csv),
            "parquet" | "pq" => Some(Self::Parquet),
            "libsvm" | "svm" | "svmlight" => Some(Self::Libsvm),
            "mtx" | "mm" => Some(Self::MatrixMarket),
            _ => None,
        }
    }

    fn from_contents(input: &Input) -> Result<Self> {
        let head = input.head()?;
        // A Parquet file goes on in binary, unlike a CSV file whose first column is PAR1.
        Ok(if head.starts_with(b"PAR1") && head.contains(&0) {
            Self::Parquet
        } else if matrix_market::resembles(&head) {
            Self::MatrixMarket
        } else if libsvm::resembles(&head) {
            Self::Libsvm
        } else {
            Self::Csv
        })
    }
}
