//! Why a workspace could not be loaded.

use std::fmt;
use std::path::Path;

/// Shown as the problem with its place, then the remedy on a line that starts with `help: `. It has
/// no `error: ` prefix and no final newline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    problem: String,
    remedy: String,
}

impl Error {
    pub(crate) fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        Error { problem: problem.into(), remedy: remedy.into() }
    }

    /// A problem at a byte offset of a file's text.
    pub(crate) fn at(path: &Path, text: &str, offset: usize, problem: &str, remedy: &str) -> Error {
        let before = text[..text.floor_char_boundary(offset)].trim_start_matches('\u{feff}');
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        Error::new(format!("{}:{line}:{column}: {problem}", path.display()), remedy)
    }

    pub(crate) fn io(action: &str, path: &Path, error: &std::io::Error) -> Error {
        Error::new(format!("cannot {action} {}: {error}", path.display()), "check the path and its permissions")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\nhelp: {}", self.problem, self.remedy)
    }
}

impl std::error::Error for Error {}
