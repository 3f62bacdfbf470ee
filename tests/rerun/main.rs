//! Runs of `cargo det-check rerun`. The mechanism has its own tests in `checker/rerun`; these cover
//! the flags, the exit status, the link to the static check, and the verdicts of `fixtures/programs`.
#![cfg(unix)]

mod causes;
#[allow(dead_code)]
#[path = "../fixtures/checker.rs"]
mod checker;
#[allow(dead_code)]
#[path = "../fixtures/fixture.rs"]
mod fixture;
mod flags;
mod programs;
#[allow(dead_code)]
#[path = "../cli/workspace.rs"]
mod workspace;

use serde_json::Value;

fn json(run: &workspace::Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", run.stdout, run.stderr))
}
