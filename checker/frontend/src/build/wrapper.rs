//! Stands between Cargo and `rustc`. It records every unit, and compiles only those that must run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use rustc_hash::FxBuildHasher;
use tempfile::NamedTempFile;

use super::invocation::Invocation;
use super::surroundings::Surroundings;
use crate::disk::printed_by_script;

/// Its presence makes this executable the wrapper. It names a file with a hash of each variable that Cargo
/// inherited, so that the records hold what Cargo added and none of the user's own environment.
const INHERITED: &str = "DET_CHECK_INHERITED_ENV";
const USERS_WRAPPER: &str = "DET_CHECK_NEXT_WRAPPER";
/// Each record depends on this variable, so Cargo has it written again when the surroundings differ.
const SURROUNDINGS: &str = "DET_CHECK_SURROUNDINGS";
/// Cargo sets all of these for build scripts alone, whose experiments with `rustc` need real answers.
const INSIDE_BUILD_SCRIPT: [&str; 4] = ["CARGO_CFG_TARGET_ARCH", "CARGO_ENCODED_RUSTFLAGS", "NUM_JOBS", "RUSTDOC"];

/// Call this first in `main`, and exit with its answer if it has one:
/// [`Workspace::load`](crate::Workspace::load) makes Cargo start this same executable in place of `rustc`.
pub fn wrap_rustc() -> Option<ExitCode> {
    let Some(inherited) = env::var_os(INHERITED) else {
        // Only with this does rust-analyzer offer the protocol in which a proc macro can ask questions.
        // SAFETY: this is the start of `main`, where there is no other thread.
        unsafe { env::set_var("RUST_ANALYZER_USE_POSTCARD", "1") };
        return None;
    };
    let command: Vec<OsString> = env::args_os().skip(1).collect();
    Some(run(&command, Path::new(&inherited)).unwrap_or_else(|error| {
        eprintln!("error: cargo-det-check could not stand in for rustc: {error}");
        ExitCode::FAILURE
    }))
}

/// Makes a Cargo command use the wrapper. Returns a file that must be kept until it has ended.
pub(super) fn install(cargo: &mut Command, surroundings: &Surroundings, folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    let inherited = NamedTempFile::new_in(folder)?;
    let hashes: Vec<String> = env::vars_os().map(|(name, value)| fingerprint(&name, &value)).collect();
    fs::write(&inherited, hashes.join(","))?;
    cargo
        .env("RUSTC_WRAPPER", env::current_exe()?)
        .env(USERS_WRAPPER, surroundings.wrapper.clone().unwrap_or_default());
    cargo.env(INHERITED, inherited.path()).env(SURROUNDINGS, &surroundings.hash).env_remove(INSIDE_BUILD_SCRIPT[0]);
    Ok(inherited)
}

fn run(command: &[OsString], inherited: &Path) -> io::Result<ExitCode> {
    let users = env::var_os(USERS_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let words: Vec<_> = users.iter().chain(command).collect();
    let (program, arguments) =
        words.split_first().ok_or_else(|| io::Error::other(format!("{INHERITED} is set, but not by Cargo")))?;

    if !INSIDE_BUILD_SCRIPT.iter().all(|name| env::var_os(name).is_some())
        && let Some(mut invocation) = Invocation::parse(&expand_argument_files(command)?)
    {
        invocation.cwd = env::current_dir()?;
        invocation.env = variables_from_cargo(&fs::read_to_string(inherited)?);
        if invocation.rustc != **program {
            invocation.wrapped_cfgs = Some(cfgs_through(Command::new(program).args(arguments))?);
        }
        fs::write(invocation.record_path(), serde_json::to_vec(&invocation)?)?;
        if invocation.is_check {
            write_empty_outputs(&invocation)?;
            return Ok(ExitCode::SUCCESS);
        }
    }
    let status = Command::new(program).args(arguments).status()?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

fn cfgs_through(wrappers: &mut Command) -> io::Result<Vec<String>> {
    let answer = wrappers.arg("--print=cfg").env("RUSTC_BOOTSTRAP", "1").output()?;
    if !answer.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&answer.stderr)));
    }
    Ok(String::from_utf8_lossy(&answer.stdout).lines().map(str::to_owned).collect())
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
    // A build script may set a variable to what it is now, and the record must hold when the user's is gone.
    let printed =
        env::var_os("OUT_DIR").and_then(|it| fs::read(printed_by_script(Path::new(&it))).ok()).unwrap_or_default();
    let printed = String::from_utf8_lossy(&printed);
    let variables = env::vars_os().filter_map(|(name, value)| {
        let is_from_script = printed.contains(&format!("rustc-env={}=", name.display()));
        let is_new = is_from_script || !inherited.contains(&fingerprint(&name, &value));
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
    let (stem, surroundings) = (invocation.stem(), env::var(SURROUNDINGS).unwrap_or_default());
    fs::write(
        invocation.out_dir.join(format!("{stem}.d")),
        format!("lib{stem}.rmeta: \n\n# env-dep:{SURROUNDINGS}={surroundings}\n"),
    )?;
    fs::write(invocation.out_dir.join(format!("lib{stem}.rmeta")), "")
}
