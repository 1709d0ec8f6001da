//! How the command ends when something goes wrong.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use firesteel::Error;

pub enum Failure {
    /// The arguments are at fault.
    Usage(String),
    Library(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Parameter { name, rule, given } => {
                // The others are variables of the environment.
                let is_option = name.starts_with(char::is_lowercase);
                let name =
                    if is_option { format!("--{}", name.replace('_', "-")) } else { name.into() };
                Self::Usage(format!("{name} must be {rule}, but is {given}"))
            }
            other => Self::Library(other),
        }
    }
}

impl Failure {
    pub fn exit(self) -> ExitCode {
        let (message, code) = match self {
            // Whoever was reading, such as `head`, has seen enough.
            Self::Library(Error::Output(cause)) if cause.kind() == ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Library(error) => (error.to_string(), 1),
            Self::Usage(message) => (message, 2),
        };
        // If standard error is closed too, the exit code is all that is left.
        let _ = writeln!(std::io::stderr(), "error: {message}");
        ExitCode::from(code)
    }
}
