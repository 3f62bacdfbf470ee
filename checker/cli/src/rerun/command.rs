//! Turns the flags into a plan, and the report into output and an exit status.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};

use std::process::ExitCode;

use det_check_rerun::{CargoOptions, Error, Plan, Reduce, Subject, Threshold, VariedVariable, Verdict};

use super::{FormatName, RerunArguments, causes};
use crate::failure::Failure;
use crate::terminal;

pub(crate) fn run(arguments: &RerunArguments) -> Result<ExitCode, Failure> {
    let result = det_check_rerun::run(&plan(arguments)?, |target, tests| {
        causes::find(arguments, target, tests).map_err(|failure| {
            let message = failure.to_string();
            message.trim_start_matches("error: ").trim_end().to_owned()
        })
    });
    let report = match result {
        Ok(report) => report,
        Err(error) => return end_with(error),
    };
    terminal::print(&match arguments.format {
        FormatName::Human => report.to_human(terminal::has_color(arguments.color, &io::stdout())),
        FormatName::Json => report.to_json(),
    })?;
    Ok(ExitCode::from(match report.verdict() {
        Verdict::Agrees => 0,
        Verdict::Varies => 1,
        Verdict::Incomplete => 2,
    }))
}

pub(crate) fn end_with(error: Error) -> Result<ExitCode, Failure> {
    let Error::Interrupted { signal, .. } = error else { return Err(Failure::of(error)) };
    terminal::note(&format!("det-check: {error}\n"));
    // A shell only leaves a loop on Ctrl-C if its command died of the signal.
    // SAFETY: `raise` touches no memory.
    unsafe { libc::raise(signal) };
    Ok(ExitCode::from(128 + signal as u8))
}

fn plan(arguments: &RerunArguments) -> Result<Plan, Failure> {
    let words = arguments.command.clone();
    let subject = match (arguments.bin.clone(), arguments.example.clone(), arguments.tests.clone()) {
        (Some(name), ..) => Subject::Bin { name, arguments: words },
        (_, Some(name), _) => Subject::Example { name, arguments: words },
        (.., Some(filter)) => Subject::Tests { filter },
        (None, None, None) => Subject::Command(words),
    };
    let reduce = |input| Reduce { input, output: arguments.reduce_to.clone(), threshold: threshold(arguments) };
    Ok(Plan {
        subject,
        tries: arguments.tries.unwrap_or(Plan::DEFAULT_TRIES),
        delay: arguments.delay.unwrap_or_default(),
        timeout: arguments.timeout.unwrap_or(Plan::DEFAULT_TIMEOUT),
        stdin: stdin()?,
        vary_env: arguments.vary_env.iter().flat_map(|text| varied_variables(text)).collect(),
        in_copy: arguments.in_copy.clone(),
        artifacts: arguments.artifact.clone(),
        opaque: arguments.opaque.clone(),
        default_masks: !arguments.no_default_masks,
        reduce: arguments.reduce.clone().map(reduce),
        cargo: CargoOptions { manifest_path: arguments.build.manifest_path.clone(), flags: cargo_flags(arguments) },
        progress: !arguments.quiet && terminal::is_capable(&io::stderr()),
    })
}

/// Without values, commas separate names, as they do for `--input-env`.
fn varied_variables(text: &str) -> Vec<VariedVariable> {
    if text.contains('=') {
        vec![VariedVariable::parse(text)]
    } else {
        text.split(',').map(VariedVariable::parse).collect()
    }
}

/// Nobody means to type a program's input at a status line, so a terminal is no input.
fn stdin() -> Result<Option<File>, Failure> {
    let stdin = io::stdin();
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&stdin);
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&stdin);
    let copy = (!stdin.is_terminal()).then(|| handle.try_clone_to_owned().map(File::from));
    copy.transpose().map_err(|error| Failure::new(format!("cannot read standard input: {error}"), "add `</dev/null`"))
}

fn threshold(&RerunArguments { probability, samples, replications, .. }: &RerunArguments) -> Option<Threshold> {
    let default = Threshold::default();
    (probability.is_some() || samples.is_some() || replications.is_some()).then(|| Threshold {
        probability: probability.unwrap_or(default.probability),
        samples: samples.unwrap_or(default.samples),
        replications: replications.unwrap_or(default.replications),
    })
}

fn cargo_flags(RerunArguments { build, quiet, color, .. }: &RerunArguments) -> Vec<OsString> {
    let switches = [
        ("--quiet", *quiet),
        ("--workspace", build.workspace),
        ("--all-features", build.all_features),
        ("--no-default-features", build.no_default_features),
        ("--release", build.release),
        ("--offline", build.offline),
        ("--locked", build.locked),
        ("--frozen", build.frozen),
    ];
    let options = [
        ("--package", build.package.as_slice()),
        ("--exclude", &build.exclude),
        ("--features", &build.features),
        ("--target", build.target.as_slice()),
        ("--profile", build.profile.as_slice()),
    ];
    let mut flags: Vec<OsString> = switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.into()).collect();
    for (flag, values) in options {
        flags.extend(values.iter().map(|value| format!("{flag}={value}").into()));
    }
    flags.extend(build.target_dir.iter().flat_map(|folder| ["--target-dir".into(), folder.into()]));
    flags.push(if terminal::has_color(*color, &io::stderr()) { "--color=always" } else { "--color=never" }.into());
    flags
}
