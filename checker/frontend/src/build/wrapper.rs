//! Stands between Cargo and `rustc`. It records every unit, and compiles only those that must run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::io;
use std::process::{Command, ExitCode};
use std::{env, fs};

use rustc_hash::FxBuildHasher;

use super::invocation::Invocation;

/// Its presence makes this executable the wrapper. It lists a hash of each variable that Cargo
/// inherited, so that the records hold what Cargo added and none of the user's own environment.
const INHERITED: &str = "DET_CHECK_INHERITED_ENV";
const USERS_WRAPPER: &str = "DET_CHECK_NEXT_WRAPPER";
/// Cargo sets this for build scripts alone, whose experiments with `rustc` need real answers.
const INSIDE_BUILD_SCRIPT: &str = "CARGO_CFG_TARGET_ARCH";

/// Call this first in `main`, and exit with its answer if it has one:
/// [`Workspace::load`](crate::Workspace::load) makes Cargo start this same executable in place of `rustc`.
pub fn wrap_rustc() -> Option<ExitCode> {
    let inherited = env::var(INHERITED).ok()?;
    let command: Vec<OsString> = env::args_os().skip(1).collect();
    Some(run(&command, &inherited).unwrap_or_else(|error| {
        eprintln!("error: cargo-det-check could not stand in for rustc: {error}");
        ExitCode::FAILURE
    }))
}

/// Makes a Cargo command use the wrapper.
pub(super) fn install(cargo: &mut Command) -> io::Result<()> {
    let inherited: Vec<String> = env::vars_os().map(|(name, value)| fingerprint(&name, &value)).collect();
    let users = env::var_os("RUSTC_WRAPPER").or_else(|| env::var_os("CARGO_BUILD_RUSTC_WRAPPER"));
    cargo.env("RUSTC_WRAPPER", env::current_exe()?).env(USERS_WRAPPER, users.unwrap_or_default());
    cargo.env(INHERITED, inherited.join(",")).env_remove(INSIDE_BUILD_SCRIPT);
    Ok(())
}

fn run(command: &[OsString], inherited: &str) -> io::Result<ExitCode> {
    if env::var_os(INSIDE_BUILD_SCRIPT).is_none()
        && let Some(mut invocation) = Invocation::parse(&expand_argument_files(command)?)
    {
        invocation.cwd = env::current_dir()?;
        invocation.env = variables_from_cargo(inherited);
        fs::write(invocation.record_path(), serde_json::to_vec(&invocation)?)?;
        if invocation.is_check {
            write_empty_outputs(&invocation)?;
            return Ok(ExitCode::SUCCESS);
        }
    }
    let users = env::var_os(USERS_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let mut words = users.iter().chain(command);
    let program = words.next().ok_or_else(|| io::Error::other(format!("{INHERITED} is set, but not by Cargo")))?;
    let status = Command::new(program).args(words).status()?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// Cargo moves a very long command line into a file, which it names as `@path`.
fn expand_argument_files(command: &[OsString]) -> io::Result<Vec<String>> {
    let mut words = Vec::new();
    for word in command.iter().map(|word| word.to_string_lossy()) {
        match word.strip_prefix('@') {
            Some(path) => words.extend(fs::read_to_string(path)?.lines().map(str::to_owned)),
            None => words.push(word.into_owned()),
        }
    }
    Ok(words)
}

fn variables_from_cargo(inherited: &str) -> BTreeMap<String, String> {
    const ALWAYS: [&str; 3] = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
    const NEVER: [&str; 5] = ["DET_CHECK_", "RUSTC_WRAPPER", "CARGO_MAKEFLAGS", "LD_LIBRARY_PATH", "DYLD_"];
    let variables = env::vars_os().filter_map(|(name, value)| {
        let is_new = !inherited.contains(&fingerprint(&name, &value));
        let (name, value) = (name.into_string().ok()?, value.into_string().ok()?);
        let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        (starts_with_any(&ALWAYS) || is_new && !starts_with_any(&NEVER)).then_some((name, value))
    });
    variables.collect()
}

fn fingerprint(name: &OsStr, value: &OsStr) -> String {
    format!("{:016x}", FxBuildHasher.hash_one((name, value)))
}

/// The record does not depend on any source file, so neither do these: an edit leaves Cargo idle.
fn write_empty_outputs(invocation: &Invocation) -> io::Result<()> {
    let stem = invocation.stem();
    fs::write(invocation.out_dir.join(format!("{stem}.d")), format!("lib{stem}.rmeta: \n"))?;
    fs::write(invocation.out_dir.join(format!("lib{stem}.rmeta")), "")
}
