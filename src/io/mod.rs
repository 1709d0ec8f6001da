//! Reading and writing files.
//!
//! [`ReadFiles`] adds the readers to [`Context`]. Each opens an `input`, which gives positional
//! reads of plain bytes whatever the file's compression or encoding, and parses stretches of it in
//! parallel. [`SaveText`], [`SaveLibsvm`] and [`SaveMatrix`] add the writers. The formats are set
//! out in `docs/files.md`.

mod atomic;
mod compression;
mod csv;
mod digits;
mod draft;
mod format;
mod input;
mod libsvm;
mod matrix_market;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod paths;
pub(crate) mod spool;
mod streaming;
mod stretches;
mod tabulate;
mod text;
mod transcode;

use std::path::Path;

pub use atomic::write_atomically;
pub use format::Format;
pub use libsvm::{LibsvmFile, LibsvmOptions, SaveLibsvm};
pub use matrix_market::{MatrixMarketFile, SaveMatrix};
pub use options::ReadOptions;
pub use text::SaveText;

pub(crate) use csv::{DECIMAL_COMMA, csv_field, is_missing_marker};
pub(crate) use matrix_market::save_as_array;

use crate::table::Table;
use crate::{Context, Error, Rdd, Result};
use input::Input;

const BUFFER_BYTES: usize = 64 << 10;

/// The file readers of a [`Context`]. Any of them also takes a pipe, or a gzip or zstd file.
///
/// Data that would take over half of the context's memory limit is streamed: each action parses
/// it anew. Smaller data is held in memory. The results are the same, to the bit.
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
    /// Reads delimited text. Column types are inferred from the whole file.
    fn read_csv(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.read_table_with(path, &ReadOptions::new().format(Format::Csv))
    }

    /// Reads a Parquet file.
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

    /// Reads labelled sparse rows. Their width and index base are those of the file.
    fn read_libsvm(&self, path: impl AsRef<Path>) -> Result<LibsvmFile> {
        self.read_libsvm_with(path, &LibsvmOptions::new())
    }

    /// Like [`read_libsvm`](Self::read_libsvm), with the width and index base of another file.
    fn read_libsvm_with(
        &self,
        path: impl AsRef<Path>,
        options: &LibsvmOptions,
    ) -> Result<LibsvmFile>;

    /// Reads and checks a Matrix Market file of real or whole numbers, or of a pattern.
    fn read_matrix_market(&self, path: impl AsRef<Path>) -> Result<MatrixMarketFile> {
        self.read_matrix_market_with(path, &ReadOptions::new())
    }

    /// Like [`read_matrix_market`](Self::read_matrix_market). Of the options, only
    /// [`streaming`](ReadOptions::streaming) applies.
    fn read_matrix_market_with(
        &self,
        path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<MatrixMarketFile>;

    /// The lines of a file, of a folder's files or of those that a glob matches, without their
    /// endings. The files are listed now, in sorted order, and read by each action.
    ///
    /// Folders and globs skip names that start with `.` or `_`. A subfolder is an error, but the
    /// glob `folder/**` reads a whole tree. A compressed or UTF-16 file is one partition.
    ///
    /// ```
    /// # use firesteel::prelude::*;
    /// # let ctx = Context::new()?;
    /// let lines = ctx.text_file("examples/data/peng*.csv")?;
    /// assert_eq!(lines.filter(|line| line.contains("Gentoo")).count()?, 124);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    fn text_file(&self, path: impl AsRef<Path>) -> Result<Rdd<String>>;

    /// Like [`text_file`](Self::text_file), with the very partitions of Spark's
    /// `textFile(path, minPartitions)`.
    #[track_caller]
    fn text_file_with(&self, path: impl AsRef<Path>, min_partitions: usize) -> Result<Rdd<String>>;

    /// The path and the contents of each file that [`text_file`](Self::text_file) would read.
    /// Small files share a partition, and are read one at a time.
    #[track_caller]
    fn whole_text_files(&self, path: impl AsRef<Path>) -> Result<Rdd<(String, String)>>;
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
        libsvm::read(self, Input::open(path.as_ref())?, options)
    }

    fn read_matrix_market_with(
        &self,
        path: impl AsRef<Path>,
        options: &ReadOptions,
    ) -> Result<MatrixMarketFile> {
        matrix_market::read(self, Input::open(path.as_ref())?, options.streaming)
    }

    fn text_file(&self, path: impl AsRef<Path>) -> Result<Rdd<String>> {
        text::read_lines(self, path.as_ref(), None)
    }

    fn text_file_with(&self, path: impl AsRef<Path>, min_partitions: usize) -> Result<Rdd<String>> {
        text::read_lines(self, path.as_ref(), Some(min_partitions))
    }

    fn whole_text_files(&self, path: impl AsRef<Path>) -> Result<Rdd<(String, String)>> {
        text::read_whole(self, path.as_ref())
    }
}

fn not_a_table(input: &Input, format: Format) -> Error {
    let message = match format {
        Format::Libsvm => "a LIBSVM file holds labelled vectors, not a table of named columns",
        Format::MatrixMarket => "a Matrix Market file holds a matrix, not a table of named columns",
        _ => "reading Parquet needs firesteel's `parquet` feature",
    };
    Error::file(input.path(), message)
}

mod sealed {
    /// Keeps the extension traits free to gain methods.
    pub trait Sealed {}

    impl Sealed for crate::Context {}

    impl<T> Sealed for crate::Rdd<T> {}
}
