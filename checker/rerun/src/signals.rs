//! Turns Ctrl-C and its like into an error.
//!
//! A try has a process group of its own, which the terminal's signal does not reach. So this process
//! has to outlive the signal for long enough to stop the try.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// The longest that any wait goes without looking for a signal.
pub(crate) const TICK: Duration = Duration::from_millis(20);

#[cfg(unix)]
const ENDING_SIGNALS: [libc::c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
#[cfg(windows)]
const ENDING_SIGNALS: [libc::c_int; 2] = [libc::SIGINT, libc::SIGTERM];

static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// Puts the earlier handlers back when it is dropped.
pub struct Caught(Vec<(libc::c_int, libc::sighandler_t)>);

pub fn catch() -> Caught {
    extern "C" fn record(signal: libc::c_int) {
        RECEIVED.store(signal, Ordering::Relaxed);
    }

    RECEIVED.store(0, Ordering::Relaxed);
    let install = |signal| {
        // det-check: allow(address) it only goes to the kernel
        // SAFETY: the handler only stores to an atomic.
        let earlier = unsafe { libc::signal(signal, record as extern "C" fn(libc::c_int) as libc::sighandler_t) };
        // Under `nohup` the run is meant to survive the terminal.
        #[cfg(unix)]
        if signal == libc::SIGHUP && earlier == libc::SIG_IGN {
            // SAFETY: ignoring a signal runs no code.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        (signal, earlier)
    };
    Caught(ENDING_SIGNALS.map(install).into())
}

pub fn check() -> Result<()> {
    match RECEIVED.load(Ordering::Relaxed) {
        0 => Ok(()),
        signal => Err(Error::Interrupted { signal, saved: None }),
    }
}

// det-check: allow(time) it only decides how long to wait
pub fn sleep(duration: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()).filter(|left| !left.is_zero()) {
        check()?;
        std::thread::sleep(left.min(TICK));
    }
    check()
}

impl Drop for Caught {
    fn drop(&mut self) {
        for &(signal, earlier) in &self.0 {
            // SAFETY: this is the handler that the process had before.
            unsafe { libc::signal(signal, earlier) };
        }
    }
}
