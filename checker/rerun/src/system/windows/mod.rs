//! Windows, where pipes cannot be polled and so each has a thread.

mod process;
mod stdin;

use std::fs::{self, Metadata};
use std::io;
use std::os::windows::fs::{MetadataExt, symlink_dir, symlink_file};
use std::path::Path;
use std::time::Duration;

pub(crate) use self::process::run;
pub(crate) use self::stdin::{Playback, Recording};

pub(crate) fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    let target = fs::read_link(from)?;
    if from.is_dir() { symlink_dir(target, to) } else { symlink_file(target, to) }
}

/// Which file it is, and when it last changed.
// det-check: allow(fs-metadata) a stamp is only compared with an earlier one of the same file
pub(crate) fn version_of(file: &Metadata) -> (u64, Duration) {
    (file.creation_time(), Duration::from_micros(file.last_write_time() / 10))
}
