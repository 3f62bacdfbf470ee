//! One line on a terminal that says what is being done, how far it is, and the time so far.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use det_check_report::printable;

use crate::terminal;

/// A run that is over by then shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
/// Keeps the line from wrapping, which would leave its start behind when it is cleared.
const WIDTH: usize = 72;
const CLEAR_LINE: &str = "\r\x1b[K";

/// A thread of its own draws the line, so the time moves while the work is silent. Dropping this
/// removes the line.
pub(crate) struct Progress {
    /// Absent if nothing is shown.
    ticker: Option<Ticker>,
}

impl Progress {
    pub(crate) fn new(quiet: bool) -> Progress {
        let is_shown = !quiet && terminal::is_capable(&io::stderr());
        Progress { ticker: is_shown.then(|| Ticker::start(DELAY, terminal::note)).flatten() }
    }

    /// Names an activity whose length is not known.
    pub(crate) fn show(&self, activity: &str) {
        self.step(activity, 0, 0);
    }

    /// Only records its arguments, so any thread may call it at any rate. A `total` of 0 is not shown.
    pub(crate) fn step(&self, activity: &str, done: usize, total: usize) {
        if let Some(ticker) = &self.ticker {
            lock(&ticker.status).set(activity, done, total);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(Ticker { stop, thread, .. }) = self.ticker.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

struct Ticker {
    status: Arc<Mutex<Status>>,
    /// The thread ends when this is dropped.
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl Ticker {
    // det-check: allow(time, concurrency) the line is for people, and is erased again
    fn start(delay: Duration, write: impl Fn(&str) + Send + 'static) -> Option<Ticker> {
        let (status, (stop, stopped), start) = (Arc::<Mutex<Status>>::default(), mpsc::channel(), Instant::now());
        let shown = status.clone();
        let draw = move || {
            let outlasts = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            let mut is_running = outlasts(delay);
            while is_running {
                let line = lock(&shown).line(start.elapsed());
                write(&format!("{CLEAR_LINE}{line}"));
                is_running = outlasts(TICK);
                if !is_running {
                    write(CLEAR_LINE);
                }
            }
        };
        Some(Ticker { status, stop, thread: thread::Builder::new().spawn(draw).ok()? })
    }
}

#[derive(Default)]
struct Status {
    activity: String,
    done: usize,
    total: usize,
}

impl Status {
    fn set(&mut self, activity: &str, done: usize, total: usize) {
        activity.clone_into(&mut self.activity);
        (self.done, self.total) = (done, total);
    }

    fn line(&self, elapsed: Duration) -> String {
        let time = format!("{:>6.1} s  ", elapsed.as_secs_f64());
        let count = if self.total > 0 { format!(": {} of {}", self.done, self.total) } else { String::new() };
        let room = WIDTH.saturating_sub(time.len() + count.len());
        format!("{time}{}{count}", printable(&self.activity).chars().take(room).collect::<String>())
    }
}

fn lock(status: &Mutex<Status>) -> MutexGuard<'_, Status> {
    status.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(delay: Duration) -> (Progress, mpsc::Receiver<String>) {
        let (screen, writes) = mpsc::channel();
        (Progress { ticker: Ticker::start(delay, move |text| screen.send(text.to_owned()).unwrap()) }, writes)
    }

    fn line(activity: &str, done: usize, total: usize) -> String {
        Status { activity: activity.to_owned(), done, total }.line(Duration::from_millis(12_340))
    }

    #[test]
    fn a_line_has_the_time_the_activity_and_any_count() {
        assert_eq!(line("Solving", 3, 40), "  12.3 s  Solving: 3 of 40");
        assert_eq!(line("Checking", 0, 0), "  12.3 s  Checking");
    }

    #[test]
    fn an_activity_cannot_wrap_the_line_or_act_on_the_terminal() {
        let long = line(&"\x1b[2J\n".repeat(50), 3, 40);
        assert!(long.ends_with(": 3 of 40") && !long.contains(char::is_control), "{long:?}");
        assert_eq!(long.chars().count(), WIDTH);
    }

    #[test]
    fn a_silent_phase_is_drawn_again_and_cleared_at_the_end() {
        let (progress, writes) = recorded(Duration::ZERO);
        thread::scope(|scope| _ = scope.spawn(|| progress.step("Solving", 1, 2)));
        let drawn: Vec<String> = writes.iter().filter(|text| text.ends_with("Solving: 1 of 2")).take(2).collect();
        assert!(drawn.iter().all(|text| text.starts_with(CLEAR_LINE)), "{drawn:?}");
        drop(progress);
        assert_eq!(writes.iter().last().as_deref(), Some(CLEAR_LINE));
    }

    #[test]
    fn a_run_that_ends_before_the_delay_writes_nothing() {
        let (progress, writes) = recorded(Duration::MAX);
        progress.step("Solving", 1, 2);
        drop(progress);
        assert_eq!(writes.iter().count(), 0);
    }

    #[test]
    fn a_quiet_run_draws_nothing() {
        assert!(Progress::new(true).ticker.is_none());
    }
}
