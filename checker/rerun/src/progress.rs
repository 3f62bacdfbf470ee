//! A status line on a terminal.

use std::fmt::Arguments;
use std::io::Write;
use std::time::{Duration, Instant};

pub(crate) struct Progress {
    enabled: bool,
    last_shown: Option<Instant>,
}

impl Progress {
    pub(crate) fn new(enabled: bool) -> Progress {
        Progress { enabled, last_shown: None }
    }

    // det-check: allow(time) it only limits how often a line is drawn that is erased again
    pub(crate) fn show(&mut self, status: Arguments<'_>) {
        if self.enabled && self.last_shown.is_none_or(|shown| shown.elapsed() > Duration::from_millis(50)) {
            self.last_shown = Some(Instant::now());
            // Wrapping is off while the line is drawn, since only one row can be erased later.
            draw(&format!("\r\x1b[?7l{:>12} {status}\x1b[K\x1b[?7h", "Running"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.last_shown.is_some() {
            draw("\r\x1b[K");
        }
    }
}

fn draw(text: &str) {
    // A terminal that has gone away is no reason to stop.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
