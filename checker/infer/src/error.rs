//! Why a program could not be checked.

use std::fmt;

/// Why a program could not be checked.
#[derive(Debug)]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn probe() -> Error {
        Error("the standard library did not resolve, so leaks would go unseen; make sure that its source (`RUST_SRC_PATH`, or the `rust-src` or `rust-docs` component) is that of the compiler".to_owned())
    }

    pub(crate) fn bug(what: &str) -> Error {
        Error(format!(
            "{what}; this is a bug in cargo-det-check, so please report it with the output of `RUST_BACKTRACE=full`"
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
