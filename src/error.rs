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

    /// A closure panicked inside a task.
    #[error("{operator} at {call_site} failed in partition {partition}: {message}")]
    Task {
        /// The transformation or action that was running.
        operator: &'static str,
        /// Where the program called it.
        call_site: &'static Location<'static>,
        /// The partition that the task was computing.
        partition: usize,
        /// The panic's message.
        message: String,
    },

    /// A task was stopped because another task of its job failed.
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
