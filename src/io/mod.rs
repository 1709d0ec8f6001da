//! Reading and writing files.
//!
//! [`ReadFiles`] adds the readers to [`Context`]. Each opens an `input`, which gives positional
//! reads of plain bytes whatever the file's compression or encoding, and parses stretches of it in
//! parallel. What the readers accept is set out in `docs/files.md`.

mod atomic;
mod csv;
mod format;
mod input;
mod libsvm;
mod options;
#[cfg(feature = "parquet")]
mod parquet;

use std::path::Path;

pub use atomic::write_atomically;
pub use format::Format;
pub use libsvm::{LibsvmFile, LibsvmOptions};
pub use options::ReadOptions;

use crate::table::Table;
use crate::{Context, Error, Result};
use input::Input;

/// The file readers of a [`Context`]. Any of them also takes a gzipped file or a pipe.
///
/// ```
/// use firesteel::prelude::*;
///
/// let ctx = Context::new()?;
/// let penguins = ctx.read_csv("examples/data/penguins.csv")?;
/// assert_eq!(penguins.count()?, 344);
///
/// let options = ReadOptions::new().columns(["species", "year"]).text(["year"]);
/// let two = ctx.read_table_with("examples/data/penguins.csv", &options)?;
/// assert_eq!(two.describe()?.columns[1].distinct, Some(3));
/// # Ok::<(), firesteel::Error>(())
/// ```
pub trait ReadFiles: sealed::Sealed {
    /// Reads delimited text into memory. Column types are inferred from the whole file.
    fn read_csv(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.read_table_with(path, &ReadOptions::new().format(Format::Csv))
    }

    /// Reads a Parquet file into memory.
    #[cfg(feature = "parquet")]
    fn read_parquet(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.read_table_with(path, &ReadOptions::new().format(Format::Parquet))
    }

    /// Reads a CSV or Parquet file, whichever [`Format::of`] says that it is.
    fn read_table(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.read_table_with(path, &ReadOptions::new())
    }

    /// Like [`read_table`](Self::read_table), with a choice of columns, types and dialect.
    fn read_table_with(&self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<Table>;

    /// The names of all columns of a CSV or Parquet file, whichever of them `options` chooses.
    ///
    /// This reads little of the file, and a pipe can still be read afterwards.
    fn read_column_names(
        &self,
        path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Vec<String>>;

    /// Reads labelled sparse rows into memory. Their width and index base are those of the file.
    fn read_libsvm(&self, path: impl AsRef<Path>) -> Result<LibsvmFile> {
        self.read_libsvm_with(path, &LibsvmOptions::new())
    }

    /// Like [`read_libsvm`](Self::read_libsvm), with the width and index base of another file.
    fn read_libsvm_with(
        &self,
        path: impl AsRef<Path>,
        options: &LibsvmOptions,
    ) -> Result<LibsvmFile>;
}

impl ReadFiles for Context {
    fn read_table_with(&self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
        let input = Input::open(path.as_ref())?;
        match options.format_of(&input)? {
            Format::Csv => csv::read(self, input, options),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::read(self, input, options),
            other => Err(not_a_table(&input, other)),
        }
        .map_err(|error| error.in_file(Some(path.as_ref())))
    }

    fn read_column_names(
        &self,
        path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<Vec<String>> {
        let input = Input::peek(path.as_ref())?;
        match options.format_of(&input)? {
            Format::Csv => csv::column_names(&input, options),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::column_names(&input),
            other => Err(not_a_table(&input, other)),
        }
        .map_err(|error| error.in_file(Some(path.as_ref())))
    }

    fn read_libsvm_with(
        &self,
        path: impl AsRef<Path>,
        options: &LibsvmOptions,
    ) -> Result<LibsvmFile> {
        libsvm::read(self, path.as_ref(), options)
    }
}

fn not_a_table(input: &Input, format: Format) -> Error {
    let message = match format {
        Format::Libsvm => "a LIBSVM file holds labelled vectors, not a table of named columns",
        _ => "reading Parquet needs firesteel's `parquet` feature",
    };
    Error::file(input.path(), message)
}

mod sealed {
    /// Keeps [`ReadFiles`](super::ReadFiles) free to gain readers.
    pub trait Sealed {}

    impl Sealed for crate::Context {}
}
