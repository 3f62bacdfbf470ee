//! The ways in which a run can end without an answer, which all give exit status 2.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use det_check_report::printable;

/// The engine follows calls by recursion. Only the pages that it touches take up memory.
const STACK_BYTES: usize = 1 << 27;

/// The problem with its place, and then the remedy on a line that starts with `help: `.
#[derive(Debug)]
pub(crate) struct Failure(String);

impl Failure {
    pub(crate) fn new(problem: impl fmt::Display, remedy: impl fmt::Display) -> Failure {
        Failure(format!("{problem}\nhelp: {remedy}"))
    }

    /// The reverse of [`of`](Failure::of).
    pub(crate) fn into_text(self) -> String {
        self.0
    }

    /// For the errors of the other crates, which bring their own remedy.
    pub(crate) fn of(error: impl fmt::Display) -> Failure {
        Failure(error.to_string())
    }
}

impl fmt::Display for Failure {
    /// The text can quote files and build scripts, so nothing in it may act on a terminal or a CI runner.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "error: ")?;
        for line in self.0.lines() {
            let guard = if line.trim_start().starts_with("::") { "| " } else { "" };
            writeln!(formatter, "{guard}{}", printable(&line.replace('\t', "    ")))?;
        }
        Ok(())
    }
}

/// Runs `work` on a large stack, and turns a panic into a failure.
///
/// The engine recovers from its own panics and reports them as findings, so a panic prints nothing
/// when it happens, unless `RUST_BACKTRACE` is `full`.
pub(crate) fn guard<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    let last_panic = || LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    let print_panic = std::panic::take_hook();
    let is_loud = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value == "full");
    std::panic::set_hook(Box::new(move |panic| {
        *last_panic() = panic.to_string();
        if is_loud {
            print_panic(panic);
        }
    }));
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).map_err(|error| {
                Failure::new(
                    format!("cannot start a thread with a {} MB stack: {error}", STACK_BYTES >> 20),
                    "raise the limit on virtual memory",
                )
            })?;
        thread.join().unwrap_or_else(|_| {
            let remedy = "this is a bug in cargo-det-check; please report it with the output of `RUST_BACKTRACE=full`";
            Err(Failure::new(format!("the checker {}", last_panic()), remedy))
        })
    })
}
