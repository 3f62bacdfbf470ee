//! The control of processes and the reduction that `explore` uses too.

use std::process::Command;
use std::time::Duration;

pub use crate::cargo::cargo_program;
pub use crate::error::{Context, Result, fail};
use crate::report::Status;
pub use crate::shrink::{Demand, remove_runs};
pub use crate::signals::{Caught, catch as catch_signals, check as check_signals, sleep};
use crate::system::{self, Streams};

/// What a process prints past this is dropped.
const MOST_BYTES: usize = 1 << 27;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Output {
    /// Absent if it was killed or ran out of time.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs a command without input, and stops it with all that it started after `timeout` or at a signal.
pub fn output(command: Command, timeout: Duration) -> Result<Output> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let keep = |all: &mut Vec<u8>, chunk: &[u8]| all.extend(&chunk[..chunk.len().min(MOST_BYTES - all.len())]);
    let streams = Streams {
        stdin: None,
        stdout: &mut |chunk| keep(&mut stdout, chunk),
        stderr: Some(&mut |chunk| keep(&mut stderr, chunk)),
    };
    let code = match system::run(command, streams, timeout)?.status {
        Status::Exited { code } => Some(code),
        Status::Signaled { .. } | Status::TimedOut => None,
    };
    Ok(Output { code, stdout, stderr })
}
