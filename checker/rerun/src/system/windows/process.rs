//! A job object, which holds a process and all that it starts.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use crate::error::{Context, Result};
use crate::report::Status;
use crate::signals::{self, TICK};
use crate::system::CHUNK;
use crate::system::streams::{Ended, GRACE, Streams, not_started};

/// It is stopped on every way out, errors and signals included.
struct Job(Box<dyn ChildWrapper>);

// det-check: allow(time, concurrency) whether a try ends in time is part of what is observed, and each stream keeps its order
pub(crate) fn run(mut command: Command, streams: Streams<'_, '_, '_>, timeout: Duration) -> Result<Ended> {
    signals::check()?;
    let Streams { stdin, stdout, mut stderr } = streams;
    let input = stdin.as_ref().map(|it| it.reader()).transpose().could_not("open a pipe")?;
    command.stdin(input.map_or_else(Stdio::null, Stdio::from)).stdout(Stdio::piped());
    command.stderr(if stderr.is_some() { Stdio::piped() } else { Stdio::inherit() });
    let mut command = CommandWrap::from(command);
    let mut job = Job(command.wrap(JobObject).spawn().map_err(|error| not_started(command.command(), &error))?);

    let (sender, pieces) = mpsc::sync_channel(4);
    forward(job.0.stdout().take(), false, sender.clone());
    forward(job.0.stderr().take(), true, sender);
    let start = Instant::now();
    let (mut quiet_since, mut status, mut is_open) = (start, None, true);
    while start.elapsed() < timeout && (status.is_none() || is_open && quiet_since.elapsed() < GRACE) {
        signals::check()?;
        match pieces.recv_timeout(TICK) {
            Ok((is_stderr, piece)) => {
                if let (true, Some(stderr)) = (is_stderr, &mut stderr) {
                    stderr(&piece)
                } else {
                    stdout(&piece)
                }
                quiet_since = Instant::now();
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                is_open = false;
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        if status.is_none() {
            (status, quiet_since) = (job.0.inner_mut().try_wait().could_not("wait for the command")?, Instant::now());
        }
    }
    let exited = status.map(|it| Status::Exited { code: it.code().unwrap_or(1) });
    Ok(Ended { left_running: is_open && exited.is_some(), status: exited.unwrap_or(Status::TimedOut) })
}

fn forward(pipe: Option<impl Read + Send + 'static>, is_stderr: bool, pieces: SyncSender<(bool, Vec<u8>)>) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        while let Ok(count @ 1..) = pipe.read(&mut buffer)
            && pieces.send((is_stderr, buffer[..count].to_vec())).is_ok()
        {}
    });
}

impl Drop for Job {
    fn drop(&mut self) {
        // The error that led here is the one to report.
        _ = self.0.kill();
    }
}
