//! What goes into running one process in a group of its own, and what comes of it.

use std::fs;
use std::io::{self, ErrorKind};
use std::process::Command;
use std::time::Duration;

use crate::error::Error;
use crate::report::Status;
use crate::system::Playback;

/// How long the output may stay open and silent after the process itself has exited. What it
/// started may still be writing, or may be a server that never stops.
pub(crate) const GRACE: Duration = Duration::from_secs(2);

pub(crate) type Receiver<'a> = &'a mut dyn FnMut(&[u8]);

pub(crate) struct Streams<'a, 'r, 's> {
    /// `None` is empty input.
    pub(crate) stdin: Option<Playback<'r, 's>>,
    pub(crate) stdout: Receiver<'a>,
    /// `None` lets the user see it.
    pub(crate) stderr: Option<Receiver<'a>>,
}

pub(crate) struct Ended {
    pub(crate) status: Status,
    /// Something that the process started still held its output open, and was stopped.
    pub(crate) left_running: bool,
}

pub(crate) fn not_started(command: &Command, error: &io::Error) -> Error {
    let program = command.get_program().to_string_lossy();
    let reason = match error.kind() {
        ErrorKind::NotFound if program.contains(char::is_whitespace) => {
            "there is no such program\nhelp: no shell is involved, so give each argument as a word of its own"
                .to_owned()
        }
        ErrorKind::NotFound if program.contains('/') && fs::metadata(&*program).is_ok() => {
            "the interpreter that it names does not exist".to_owned()
        }
        ErrorKind::NotFound if program.contains('/') => {
            "there is no such file\nhelp: build it first, or check the path".to_owned()
        }
        ErrorKind::NotFound if fs::metadata(&*program).is_ok_and(|metadata| metadata.is_file()) => {
            format!("it is not on the PATH\nhelp: write `./{program}` for the file in this folder")
        }
        ErrorKind::NotFound => {
            "there is no such program on the PATH\nhelp: check its spelling, or give its path".to_owned()
        }
        ErrorKind::PermissionDenied => {
            "it is not an executable file\nhelp: use `chmod +x`, or name its interpreter first".to_owned()
        }
        _ => error.to_string(),
    };
    Error::Failed(format!("could not run `{program}`: {reason}"))
}
