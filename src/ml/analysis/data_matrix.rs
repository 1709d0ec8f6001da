//! Any supported file, or a table, as a matrix that is ready to decompose.

use std::path::Path;
use std::sync::Arc;

use super::missing::Gaps;
use crate::engine::StorageLevel;
use crate::io::{Format, LibsvmOptions, ReadFiles, ReadOptions};
use crate::linalg::{Matrix, Pca, RowBlock, RowMatrix, Svd, Vector};
use crate::ml::counted;
use crate::table::{Table, TableBatch, column};
use crate::{Context, Error, Result};

/// How many columns a notice names.
const NAMED: usize = 5;
/// A matrix with more columns is likely to be decomposed by iteration, in a hundred passes or more.
const WIDE: usize = 500;

/// The numbers of a table or a file as a [`RowMatrix`], with the names of its columns.
///
/// Every row stays, in order. A missing number becomes the mean of its column, and a table's
/// columns of text, or without any value, are left out. [`notices`](Self::notices) tell of both. An
/// infinite value is an error. Rows that do not fit in memory are kept on disk.
///
/// ```
/// use firesteel::prelude::*;
///
/// let data = DataMatrix::read(&Context::new()?, "examples/data/penguins.csv")?.scaled()?;
/// let pca = data.pca(2)?;
/// assert_eq!(data.column_name(0), "bill_length_mm");
/// assert_eq!(pca.transform(data.matrix())?.shape()?, (344, 2));
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct DataMatrix {
    matrix: RowMatrix,
    names: Names,
    pub(super) kept: Option<Kept>,
    notices: Vec<String>,
    origin: Option<Arc<Path>>,
}

#[derive(Clone, Debug)]
enum Names {
    Given(Arc<[String]>),
    NumberedFrom(usize),
}

/// Columns that go along with the rows. The table has the partitions of the matrix.
#[derive(Clone, Debug)]
pub(super) struct Kept {
    pub names: Vec<String>,
    pub table: Table,
}

impl DataMatrix {
    /// Reads a CSV, Parquet, LIBSVM or Matrix Market file. A LIBSVM file's labels are left out.
    pub fn read(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        Self::read_with(context, path, &ReadOptions::new(), &[])
    }

    /// Like [`read`](Self::read), with a choice of columns and dialect. A column that is chosen by
    /// name must hold numbers.
    ///
    /// The columns to `keep`, such as ids, are for [`save_rows`](Self::save_rows). They are no part
    /// of the matrix unless `options` chooses them by name.
    pub fn read_with(
        context: &Context,
        path: impl AsRef<Path>,
        options: &ReadOptions,
        keep: &[String],
    ) -> Result<Self> {
        let path = path.as_ref();
        let format = options.format_at(path)?;
        let numbered = |matrix, first| match options.names_columns() || !keep.is_empty() {
            true => {
                Err(Error::file(path, "this file has no named columns to choose, ignore or keep"))
            }
            false => Ok(Self::new(matrix, Names::NumberedFrom(first), Some(path))),
        };
        match format {
            Format::Libsvm => {
                let file = context.read_libsvm_with(path, &LibsvmOptions::like(options))?;
                numbered(file.to_row_matrix(), file.index_base() as usize)?.filled()
            }
            Format::MatrixMarket => {
                let file = context.read_matrix_market_with(path, options)?;
                let data = numbered(file.to_row_matrix(), 1)?;
                if file.is_finite() { data.checked() } else { data.filled() }
            }
            _ => Self::read_table(context, path, options, keep),
        }
    }

    fn read_table(
        context: &Context,
        path: &Path,
        options: &ReadOptions,
        keep: &[String],
    ) -> Result<Self> {
        let (features, kept) = options.read_keeping(context, path, keep)?;
        if options.chooses_columns()
            && let Some(name) = other_columns(&features).first()
        {
            return Err(Error::file(path, format!("column {name:?} does not hold numbers")));
        }
        let kept = kept.map(|table| Kept { names: keep.to_vec(), table });
        Ok(Self { kept, ..Self::from_table(&features)? })
    }

    /// The columns of `table` that hold numbers or booleans.
    pub fn from_table(table: &Table) -> Result<Self> {
        let (mut names, others) = (table.numeric_columns(), other_columns(table));
        let mut notices = Vec::from_iter(left_out(&others, "numbers"));
        loop {
            if names.is_empty() {
                let reasons = String::from_iter(notices.iter().map(|notice| format!("; {notice}")));
                let error = Error::data(format!("there is no column of numbers{reasons}"));
                return Err(error.in_file(table.origin()));
            }
            let blocks = table.select(&names)?.batches().try_map_ref("table rows", rows_of);
            let matrix =
                RowMatrix::from_blocks(blocks.persist(StorageLevel::MemoryAndDisk), names.len());
            let given = Names::Given(names.iter().map(|&name| name.into()).collect());
            let data = Self { notices, ..Self::new(matrix, given, table.origin()) }.checked()?;
            let gaps = data.gaps()?;
            let empty = Vec::from_iter(gaps.empty_columns().map(|col| names[col]));
            if empty.is_empty() {
                return data.fill(gaps);
            }
            notices = data.notices.into_iter().chain(left_out(&empty, "any value")).collect();
            names.retain(|name| !empty.contains(name));
        }
    }

    /// The values.
    pub fn matrix(&self) -> &RowMatrix {
        &self.matrix
    }

    /// The name of a column of the matrix, or the number that its file gives it.
    ///
    /// Panics if there is no such column in a table.
    pub fn column_name(&self, col: usize) -> String {
        match &self.names {
            Names::Given(names) => names[col].clone(),
            Names::NumberedFrom(first) => (first + col).to_string(),
        }
    }

    /// What was left out or filled in, one sentence each.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Divides each column that varies by its standard deviation, taken with n − 1. A PCA is then
    /// that of the correlations. Nothing is centred, so sparse rows stay sparse.
    pub fn scaled(&self) -> Result<Self> {
        let variances = self.matrix.column_stats().map_err(|error| self.locate(error))?.variance;
        if let Some(col) = variances.iter().position(|variance| !variance.is_finite()) {
            let name = self.column_name(col);
            return Err(
                self.locate(Error::data(format!("column {name:?} has values too large to scale")))
            );
        }
        let factor = |&variance: &f64| if variance > 0.0 { variance.sqrt().recip() } else { 1.0 };
        let factors = Matrix::diag(&Vector::from_iter(variances.iter().map(factor)).to_sparse()?)?;
        Ok(Self { matrix: kept_if_wide(self.matrix.multiply(&factors)?)?, ..self.clone() })
    }

    /// [`RowMatrix::svd`], with errors that name the file.
    pub fn svd(&self, k: usize) -> Result<Svd> {
        self.matrix.svd(k).map_err(|error| self.locate(error))
    }

    /// [`RowMatrix::pca`], with errors that name the file.
    pub fn pca(&self, k: usize) -> Result<Pca> {
        self.matrix.pca(k).map_err(|error| self.locate(error))
    }

    fn new(matrix: RowMatrix, names: Names, origin: Option<&Path>) -> Self {
        Self { matrix, names, kept: None, notices: Vec::new(), origin: origin.map(Arc::from) }
    }

    fn checked(self) -> Result<Self> {
        match self.matrix.shape().map_err(|error| self.locate(error))? {
            (0, _) => Err(self.locate(Error::data("there are no rows"))),
            (_, 0) => Err(self.locate(Error::data("there are no columns"))),
            _ => Ok(self),
        }
    }

    fn gaps(&self) -> Result<Gaps> {
        Gaps::find(&self.matrix, |col| self.column_name(col)).map_err(|error| self.locate(error))
    }

    fn filled(self) -> Result<Self> {
        let data = self.checked()?;
        let gaps = data.gaps()?;
        data.fill(gaps)
    }

    fn fill(mut self, gaps: Gaps) -> Result<Self> {
        if gaps.count() > 0 {
            let names = Vec::from_iter(gaps.columns().map(|col| self.column_name(col)));
            let values = counted(gaps.count(), "missing value");
            self.notices
                .push(format!("filled {values} with the column's mean, in {}", listed(&names)));
            self.matrix = kept_if_wide(gaps.fill(&self.matrix)?)?;
        }
        Ok(self)
    }

    fn locate(&self, error: Error) -> Error {
        error.in_file(self.origin.as_deref())
    }
}

fn kept_if_wide(matrix: RowMatrix) -> Result<RowMatrix> {
    Ok(if matrix.num_cols()? > WIDE { matrix.persist(StorageLevel::MemoryAndDisk) } else { matrix })
}

fn other_columns(table: &Table) -> Vec<&str> {
    let mut numeric = table.numeric_columns().into_iter().peekable();
    table.column_names().into_iter().filter(|name| numeric.next_if_eq(name).is_none()).collect()
}

fn left_out(names: &[&str], lacking: &str) -> Option<String> {
    let count = counted(names.len() as u64, "column");
    (!names.is_empty()).then(|| format!("left out {count} without {lacking}: {}", listed(names)))
}

fn listed(names: &[impl AsRef<str>]) -> String {
    let first = Vec::from_iter(names.iter().take(NAMED).map(|name| format!("{:?}", name.as_ref())));
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

fn rows_of(batch: &TableBatch) -> Result<RowBlock> {
    /// So many values of a column fill a cache line, and so many rows stay in the cache.
    const ROWS: usize = 8;
    let columns = batch.0.columns().iter().map(|array| column::numbers(array));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let (height, width) = (batch.height(), columns.len());
    let mut values = vec![0.0; height * width];
    for (rows, first) in values.chunks_mut(ROWS * width).zip((0..).step_by(ROWS)) {
        for (col, column) in columns.iter().enumerate() {
            for (row, &value) in column[first..height.min(first + ROWS)].iter().enumerate() {
                rows[row * width + col] = value;
            }
        }
    }
    Ok(RowBlock::dense(height, width, values))
}
