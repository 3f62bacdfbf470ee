//! What one run of a command costs.

use std::fmt;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) seconds: f64,
    /// With that of its children.
    pub(crate) cpu_seconds: f64,
    /// Of the largest process.
    pub(crate) peak_megabytes: i64,
}

impl Cost {
    /// Panics unless the command exits with 0 or 1.
    pub(crate) fn of(command: &mut Command) -> Cost {
        let start = Instant::now();
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the command starts");
        let (status, cpu_seconds, peak_megabytes) = wait(child);
        assert!(matches!(status, Some(0 | 1)), "{command:?} ended with {status:?}");
        Cost { seconds: start.elapsed().as_secs_f64(), cpu_seconds, peak_megabytes }
    }

    pub(crate) fn median(costs: impl Iterator<Item = Cost>) -> Cost {
        let mut costs: Vec<Cost> = costs.collect();
        costs.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
        costs[costs.len() / 2]
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:7.2} s {:7.2} s of CPU {:5} MB", self.seconds, self.cpu_seconds, self.peak_megabytes)
    }
}

#[cfg(unix)]
fn wait(child: Child) -> (Option<i32>, f64, i64) {
    let mut status = 0;
    // SAFETY: zeroes are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) > 0);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let shift = if cfg!(target_os = "macos") { 20 } else { 10 };
    let code = libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status));
    (code, seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss >> shift)
}

/// Only the wall time is measured here.
#[cfg(not(unix))]
fn wait(mut child: Child) -> (Option<i32>, f64, i64) {
    (child.wait().ok().and_then(|status| status.code()), f64::NAN, 0)
}
