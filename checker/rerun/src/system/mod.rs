//! What differs between Unix and Windows: processes, pipes and a few things about files.

mod streams;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use self::streams::*;
#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;

pub(crate) const CHUNK: usize = 64 * 1024;
