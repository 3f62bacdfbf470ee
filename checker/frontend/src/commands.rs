//! Starts Cargo and the compiler.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Error;

/// The Cargo that started this process, or else the one on the path.
pub(crate) fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.stdin(Stdio::null());
    command
}

pub(crate) fn cannot_run(command: &Command, error: &std::io::Error) -> Error {
    Error::new(
        format!("cannot run {}: {error}", Path::new(command.get_program()).display()),
        "install Rust, and put `cargo` and `rustc` on the PATH",
    )
}

pub(crate) fn ask(rustc: &Path, question: &[&str], flags: &[String]) -> Result<String, Error> {
    let mut command = Command::new(rustc);
    // A stable compiler sets the unstable cfgs that the standard library needs, but does not print them.
    command.args(question).args(flags).env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::null());
    let output = command.output().map_err(|error| cannot_run(&command, &error))?;
    if !output.status.success() {
        let (rustc, complaint) = (rustc.display(), String::from_utf8_lossy(&output.stderr));
        return Err(Error::new(format!("{rustc} failed: {}", complaint.trim()), "repair the Rust installation"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
