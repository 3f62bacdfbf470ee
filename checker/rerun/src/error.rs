//! Why there is no report.

use std::fmt;
use std::path::PathBuf;

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// What could not be done, and then any remedy on a line that starts with `help: `.
    Failed(String),
    /// A signal such as Ctrl-C arrived, and the running try was stopped.
    Interrupted {
        signal: i32,
        /// The smallest input that a reduction had reached.
        saved: Option<PathBuf>,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Failed(message) => f.write_str(message),
            Error::Interrupted { saved: None, .. } => f.write_str("interrupted"),
            Error::Interrupted { saved: Some(path), .. } => {
                write!(f, "interrupted; the smallest input so far is in `{}`", path.display())
            }
        }
    }
}

impl std::error::Error for Error {}

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Failed(message.into()))
}

pub trait Context<T> {
    /// Completes the sentence "could not ...".
    fn could_not(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn could_not(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Error::Failed(format!("could not {action}: {error}")))
    }
}
