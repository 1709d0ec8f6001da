//! The one error type of the crate.

use std::fmt;
use std::panic::Location;
use std::path::{Path, PathBuf};

/// A `Result` whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting breaks its rule.
    #[error("{name} must be {rule}, but is {given}")]
    Parameter {
        /// The setting, spelled as its builder method.
        name: &'static str,
        /// What is allowed.
        rule: String,
        /// The value that was given.
        given: String,
    },

    /// Data cannot be used as asked. The message names the row, column or shapes.
    #[error("{0}")]
    Data(String),

    /// A file's contents cannot be used.
    #[error("{}{}: {message}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
    File {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1, where one is to blame.
        line: Option<u64>,
        /// What is wrong there.
        message: String,
    },

    /// The operating system refused to read or write a file.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's reason.
        cause: std::io::Error,
    },

    /// A writer that the caller supplied refused its bytes.
    #[error("cannot write the output: {0}")]
    Output(std::io::Error),

    /// A closure failed or panicked inside a task, or an operator could not go on.
    #[error("{operator} at {call_site} failed in partition {partition}: {cause}")]
    Task {
        /// The transformation or action that was running.
        operator: &'static str,
        /// Where the program called it.
        call_site: &'static Location<'static>,
        /// The partition of that operator that was being computed.
        partition: usize,
        /// The closure's own error, or the panic's message.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },

    /// Data that did not fit in memory could not be written to disk.
    #[error("cannot write a scratch file in {}: {cause}; free some space there, choose another scratch folder, or raise the memory limit", folder.display())]
    Scratch {
        /// The scratch folder.
        folder: PathBuf,
        /// The operating system's reason.
        cause: std::io::Error,
    },

    /// A scratch file could not be read back, and computing its data again was impossible or no help.
    #[error("cannot read back a scratch file in {}: {cause}", folder.display())]
    ScratchLost {
        /// The scratch folder.
        folder: PathBuf,
        /// What was wrong with the file.
        cause: std::io::Error,
    },

    /// The job was cancelled.
    #[error("the job was cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn parameter(
        name: &'static str,
        rule: impl Into<String>,
        given: impl fmt::Display,
    ) -> Self {
        Self::Parameter { name, rule: rule.into(), given: given.to_string() }
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::Data(message.into())
    }

    pub(crate) fn file(path: &Path, message: impl Into<String>) -> Self {
        Self::File { path: path.into(), line: None, message: message.into() }
    }

    pub(crate) fn at_line(path: &Path, line: u64, message: impl Into<String>) -> Self {
        Self::File { path: path.into(), line: Some(line), message: message.into() }
    }

    pub(crate) fn io(path: &Path, cause: std::io::Error) -> Self {
        Self::Io { path: path.into(), cause }
    }

    /// Names the file that faulty data came from, if it came from one.
    pub(crate) fn in_file(self, path: Option<&Path>) -> Self {
        match (self, path) {
            (Self::Data(message), Some(path)) => Self::file(path, message),
            (other, _) => other,
        }
    }
}
