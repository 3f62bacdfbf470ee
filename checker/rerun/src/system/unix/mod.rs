//! Linux, macOS and their kin.

mod pipe;
mod process;
mod stdin;

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

pub(crate) use self::process::run;
pub(crate) use self::stdin::{Playback, Recording};

pub(crate) fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(fs::read_link(from)?, to)
}

/// Which file it is, and when it last changed.
// det-check: allow(fs-metadata) a stamp is only compared with an earlier one of the same file
pub(crate) fn version_of(file: &Metadata) -> (u64, Duration) {
    (file.ino(), Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32))
}
