//! A process group, whose pipes one thread polls.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::pipe::set_nonblocking;
use super::stdin::Playback;
use crate::error::{Context, Result};
use crate::report::Status;
use crate::signals::{self, TICK};
use crate::system::CHUNK;
use crate::system::streams::{Ended, GRACE, Receiver, Streams, not_started};

pub(crate) fn run(mut command: Command, streams: Streams<'_, '_, '_>, timeout: Duration) -> Result<Ended> {
    signals::check()?;
    let Streams { mut stdin, stdout, stderr } = streams;
    let input = match &stdin {
        Some(playback) => playback.reader().could_not("open a pipe")?.into(),
        None => Stdio::null(),
    };
    command.process_group(0).stdin(input).stdout(Stdio::piped());
    command.stderr(if stderr.is_some() { Stdio::piped() } else { Stdio::inherit() });
    let child = command.spawn().map_err(|error| not_started(&command, &error))?;
    let mut group = Group { leader: child, stopped: false };

    let mut outputs = Vec::new();
    let pipes = [group.leader.stdout.take().map(OwnedFd::from), group.leader.stderr.take().map(OwnedFd::from)];
    for (pipe, receiver) in pipes.into_iter().flatten().zip([Some(stdout), stderr].into_iter().flatten()) {
        set_nonblocking(&pipe).could_not("set up a pipe")?;
        outputs.push(Output { pipe: pipe.into(), receiver, ended: false });
    }

    let buffer = &mut [0; CHUNK];
    // det-check: allow(time) whether a try ends in time is part of what is observed
    let start = Instant::now();
    let mut quiet_since = start;
    let mut exited = false;
    // det-check: allow(time) whether a try ends in time is part of what is observed
    let timed_out = loop {
        signals::check()?;
        // With its output closed, a process is nearly always about to exit, so look again soon.
        let wait = if outputs.is_empty() { (quiet_since.elapsed() / 2).min(TICK) } else { TICK };
        let active = exchange(&mut outputs, stdin.as_mut(), buffer, wait)?;
        let just_exited = !exited && group.leader_has_exited().could_not("wait for the command")?;
        exited |= just_exited;
        if active || just_exited {
            quiet_since = Instant::now();
        }
        if exited && (outputs.is_empty() || quiet_since.elapsed() >= GRACE) {
            break false;
        }
        if start.elapsed() >= timeout {
            break !exited;
        }
    };

    // A pipe holds a bounded amount, and a writer that keeps refilling it must not keep us here.
    for output in &mut outputs {
        for _ in 0..32 {
            output.read(buffer)?;
        }
    }
    let still_open = outputs.iter().any(|output| !output.ended);
    let status = group.stop(timed_out || still_open).could_not("wait for the command")?;
    Ok(Ended { status: if timed_out { Status::TimedOut } else { status }, left_running: still_open && !timed_out })
}

struct Output<'a> {
    pipe: File,
    receiver: Receiver<'a>,
    ended: bool,
}

impl Output<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<()> {
        match self.pipe.read(buffer) {
            Ok(0) => self.ended = true,
            Ok(count) => (self.receiver)(&buffer[..count]),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error).could_not("read the command's output"),
        }
        Ok(())
    }
}

/// Waits for at most `wait`, moves what is ready, and tells whether any output was.
fn exchange(
    outputs: &mut Vec<Output<'_>>,
    mut stdin: Option<&mut Playback<'_, '_>>,
    buffer: &mut [u8; CHUNK],
    wait: Duration,
) -> Result<bool> {
    // det-check: allow(process-id) the number only names the pipe to the kernel
    let readable = |output: &Output<'_>| libc::pollfd { fd: output.pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut awaited: Vec<libc::pollfd> = outputs.iter().map(readable).collect();
    awaited.extend(stdin.as_mut().and_then(|playback| playback.awaited()));
    // SAFETY: the pointer and the length are those of a live vector.
    let ready = unsafe { libc::poll(awaited.as_mut_ptr(), awaited.len() as _, wait.as_millis() as _) };
    if ready <= 0 {
        // `poll` counts whole milliseconds, so a short wait was no wait.
        std::thread::sleep(Duration::from_micros(50));
        return Ok(false);
    }
    if let Some(playback) = stdin
        && awaited.get(outputs.len()).is_some_and(|input| input.revents != 0)
    {
        playback.advance(buffer).could_not("pass on the standard input")?;
    }
    let mut active = false;
    for (output, _) in outputs.iter_mut().zip(&awaited).filter(|(_, awaited)| awaited.revents != 0) {
        output.read(buffer)?;
        active = true;
    }
    outputs.retain(|output| !output.ended);
    Ok(active)
}

/// A process group that is stopped on every way out, errors and signals included.
struct Group {
    leader: Child,
    stopped: bool,
}

impl Group {
    /// Does not collect the leader: until then, no other process can be given the group's id.
    fn leader_has_exited(&self) -> io::Result<bool> {
        // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` writes only to it.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
            // det-check: allow(process-id) the number only names the child to the kernel
            match libc::waitid(libc::P_PID, self.leader.id() as libc::id_t, &mut info, flags) {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(info.si_signo != 0),
            }
        }
    }

    fn stop(&mut self, search_descendants: bool) -> io::Result<Status> {
        self.stopped = true;
        let id = self.leader.id() as libc::pid_t;
        let descendants = if search_descendants { descendants(id) } else { BTreeSet::new() };
        for target in [-id, id].into_iter().chain(descendants) {
            // SAFETY: `kill` touches no memory, and these processes are the ones that were started here.
            unsafe { libc::kill(target, libc::SIGKILL) };
        }
        let status = self.leader.wait()?;
        Ok(match status.code() {
            Some(code) => Status::Exited { code },
            None => Status::Signaled { signal: status.signal().unwrap_or_default() },
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.stopped {
            // The error that led here is the one to report.
            let _ = self.stop(true);
        }
    }
}

/// The members of a group and all that they started, since `timeout` and test runners move their
/// children to new groups. Empty where there is no `/proc`.
fn descendants(group: libc::pid_t) -> BTreeSet<libc::pid_t> {
    let read = |entry: fs::DirEntry| -> Option<[libc::pid_t; 3]> {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name before these fields may hold spaces and brackets. The state comes first.
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1);
        Some([id, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?])
    };
    let processes: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect();
    let mut found = BTreeSet::from([group]);
    loop {
        let before = found.len();
        for &[id, parent, its_group] in &processes {
            if found.contains(&parent) || found.contains(&its_group) {
                found.insert(id);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}
