//! Standard output and standard error: results, notes and timings.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::ColorChoice;

use crate::failure::Failure;

static IS_BROKEN: AtomicBool = AtomicBool::new(false);

/// Writes a result to standard output. A reader that has left wants no more, which is no failure.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write to standard output: {error}"), "check where it is redirected to"))
        }
        written => {
            IS_BROKEN.fetch_or(written.is_err(), Ordering::Relaxed);
            Ok(())
        }
    }
}

/// Whether the reader of standard output has left.
pub(crate) fn is_closed() -> bool {
    #[cfg(unix)]
    {
        let mut output = libc::pollfd { fd: libc::STDOUT_FILENO, events: libc::POLLOUT, revents: 0 };
        // SAFETY: the pointer is to one live value.
        if unsafe { libc::poll(&mut output, 1, 0) } > 0 && output.revents & (libc::POLLERR | libc::POLLHUP) != 0 {
            return true;
        }
    }
    IS_BROKEN.load(Ordering::Relaxed)
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub(crate) fn note(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(crate) fn has_color(choice: ColorChoice, stream: &impl IsTerminal) -> bool {
    match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => is_capable(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    }
}

pub(crate) fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// How long each phase of a run took.
pub(crate) struct Timings {
    start: Instant,
    phases: Vec<(&'static str, Duration)>,
    /// How much work there was, in terms that are the same on every machine.
    pub(crate) counts: Vec<(&'static str, u64)>,
}

impl Timings {
    pub(crate) fn start() -> Timings {
        Timings { start: now(), phases: Vec::new(), counts: Vec::new() }
    }

    pub(crate) fn measure<T>(&mut self, phase: &'static str, work: impl FnOnce() -> T) -> T {
        let start = now();
        let result = work();
        self.add(phase, now() - start);
        result
    }

    pub(crate) fn add(&mut self, phase: &'static str, duration: Duration) {
        self.phases.push((phase, duration));
    }

    pub(crate) fn show(&self) {
        self.counts.iter().for_each(|(what, count)| note(&format!("{count:>10}  {what}\n")));
        for (phase, duration) in self.phases.iter().chain([&("total", now() - self.start)]) {
            note(&format!("{:>8.3} s  {phase}\n", duration.as_secs_f64()));
        }
    }
}

fn now() -> Instant {
    // det-check: allow(time) it is only shown, and only with `--timings`
    Instant::now()
}
