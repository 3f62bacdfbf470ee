//! Learns the crate graph from a `cargo check` that compiles only build scripts and proc macros.

mod invocation;
mod signals;
mod status;
mod surroundings;
mod wrapper;

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, Message};
use det_check_ir::CrateKind;
use rustc_hash::FxHashMap;

pub(crate) use invocation::Invocation;
pub(crate) use surroundings::Surroundings;
pub use wrapper::wrap_rustc;

use crate::commands::{cannot_run, cargo};
use crate::{Error, Project, Selection};

/// One crate as Cargo would compile it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Unit {
    pub(crate) invocation: Invocation,
    pub(crate) root: PathBuf,
    pub(crate) kind: CrateKind,
    pub(crate) features: Vec<String>,
    /// An index into [`Project::members`].
    pub(crate) member: Option<usize>,
    /// Indexes into the list of units, with the name that this crate knows each by.
    pub(crate) dependencies: Vec<(String, usize)>,
    /// The compiled form of a proc macro.
    pub(crate) dylib: Option<PathBuf>,
}

/// Records outlive the checker that wrote them, so the number goes up when their format changes.
const BUILD_FOLDER: &str = "det-check/build-2";

pub(crate) fn folder(project: &Project) -> PathBuf {
    project.target_dir.join(BUILD_FOLDER)
}

/// Every unit of the build, in an order that does not depend on Cargo's scheduling.
pub(crate) fn units(
    project: &Project,
    selection: &Selection,
    surroundings: &Surroundings,
    progress: &dyn Fn(&str),
) -> Result<Vec<Unit>, Error> {
    let mut damaged = PathBuf::new();
    for _attempt in 0..2 {
        let mut recorded = Vec::new();
        let mut command = cargo_check(project, selection, surroundings, &folder(project));
        let _list = wrapper::install(&mut command, surroundings, &folder(project))
            .map_err(|error| Error::io("write to", &folder(project), &error))?;
        let remedy = "correct this first: `cargo check` with the same flags must be able to run build scripts and build proc macros";
        let artifacts = run_cargo(command, remedy, progress)?;
        let count = artifacts.len();
        for artifact in artifacts {
            match read_record(&artifact) {
                Some((path, invocation)) => recorded.push((artifact, path, invocation)),
                None => damaged = discard_outputs(&artifact, &folder(project)),
            }
        }
        if recorded.len() == count {
            return Ok(link(project, recorded));
        }
    }
    Err(Error::new(
        format!("there is no record of how Cargo made {}", damaged.display()),
        format!("delete {} and run again", folder(project).display()),
    ))
}

/// A member, and if possible one that is compiled for the target.
pub(crate) fn sample(units: &[Unit]) -> Option<&Unit> {
    let members = || units.iter().filter(|unit| unit.member.is_some());
    members().find(|unit| unit.invocation.is_check).or(members().next())
}

/// Has the compiler itself check the code, which is slow. It is for when the code looks as if it did not compile.
pub(crate) fn confirm(project: &Project, selection: &Selection, progress: &dyn Fn(&str)) -> Result<(), Error> {
    let command =
        cargo_check(project, selection, &Surroundings::of(project), &project.target_dir.join("det-check/confirm"));
    run_cargo(command, "correct this first: `cargo check` with the same flags must pass", progress).map(drop)
}

fn cargo_check(project: &Project, selection: &Selection, surroundings: &Surroundings, folder: &Path) -> Command {
    let mut command = cargo();
    command
        .args(["check", "--message-format=json", "--color=never"])
        .args(selection.check_flags())
        .args(&project.cargo_flags);
    command.arg("--target-dir").arg(folder).env("CARGO_INCREMENTAL", "0");
    // The empty outputs must never reach the user's own cache, wherever that is configured to be. Braces in this
    // setting would be read as a template.
    if surroundings.has_build_folder || !folder.to_string_lossy().contains(['{', '}']) {
        command.env("CARGO_BUILD_BUILD_DIR", folder);
    }
    command
}

fn run_cargo(mut command: Command, remedy: &str, progress: &dyn Fn(&str)) -> Result<Vec<Artifact>, Error> {
    progress("Building with Cargo");
    status::request(&mut command);
    let started = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.map_err(|error| cannot_run(&command, &error))?;
    let _tie = signals::tie(&child);

    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both streams are piped");
    let (messages, complaint) = std::thread::scope(|scope| {
        let messages = scope.spawn(|| Message::parse_stream(BufReader::new(stdout)).flatten().collect::<Vec<_>>());
        let complaint = status::follow(stderr, progress);
        (messages.join().unwrap_or_default(), complaint)
    });
    let status = child.wait().map_err(|error| cannot_run(&command, &error))?;

    let (mut artifacts, mut errors) = (Vec::new(), Vec::new());
    for message in messages {
        match message {
            Message::CompilerArtifact(artifact) => artifacts.push(artifact),
            Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
                errors.extend(it.message.rendered)
            }
            _ => {}
        }
    }
    if status.success() {
        return Ok(artifacts);
    }
    let problem = errors.into_iter().next().unwrap_or_default() + &complaint;
    let problem = if problem.is_empty() { format!("`cargo check` ended with {status}") } else { problem };
    Err(Error::new(problem.trim().trim_start_matches("error: "), remedy))
}

/// Absent if the record is missing or damaged, or was made before the package moved.
fn read_record(artifact: &Artifact) -> Option<(PathBuf, Invocation)> {
    let locate = match artifact.target.is_custom_build() {
        true => Invocation::record_of_build_script,
        false => Invocation::record_of_artifact,
    };
    let path = artifact.filenames.iter().find_map(|output| locate(output.as_std_path()))?;
    let invocation: Invocation = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
    let package = Path::new(invocation.env.get("CARGO_MANIFEST_DIR")?);
    let is_current = artifact.manifest_path.as_std_path().parent() == Some(package) && invocation.record_path() == path;
    is_current.then_some((path, invocation))
}

/// Makes Cargo compile a unit again. Returns one of its outputs.
fn discard_outputs(artifact: &Artifact, build_folder: &Path) -> PathBuf {
    for output in &artifact.filenames {
        // A build script is known to Cargo by a second name in the same folder.
        match output.parent().filter(|it| artifact.target.is_custom_build() && it.starts_with(build_folder)) {
            Some(own_folder) => _ = fs::remove_dir_all(own_folder),
            None => _ = fs::remove_file(output),
        }
    }
    artifact.filenames.first().map(PathBuf::from).unwrap_or_default()
}

fn link(project: &Project, mut recorded: Vec<(Artifact, PathBuf, Invocation)>) -> Vec<Unit> {
    recorded.sort_by_cached_key(|(artifact, path, invocation)| {
        (artifact.target.src_path.clone(), invocation.is_test, !invocation.is_check, path.clone())
    });
    let by_record: FxHashMap<PathBuf, usize> =
        recorded.iter().enumerate().map(|(index, (_, path, _))| (path.clone(), index)).collect();
    let unit = |(artifact, _, invocation): (Artifact, PathBuf, Invocation)| {
        let dependencies = invocation.externs.iter().filter_map(|(name, output)| {
            Some((name.clone(), *by_record.get(&Invocation::record_of_artifact(output.as_ref()?)?)?))
        });
        let kind = kind_of(&artifact, &invocation);
        let dylib =
            artifact.filenames.iter().find(|output| output.extension() == Some(std::env::consts::DLL_EXTENSION));
        Unit {
            dependencies: dependencies.collect(),
            dylib: dylib.filter(|_| kind == CrateKind::ProcMacro).map(PathBuf::from),
            member: project.members.iter().position(|member| member.manifest_path == artifact.manifest_path),
            root: artifact.target.src_path.into(),
            features: artifact.features,
            kind,
            invocation,
        }
    };
    recorded.into_iter().map(unit).collect()
}

fn kind_of(artifact: &Artifact, invocation: &Invocation) -> CrateKind {
    let has_type = |name: &str| invocation.crate_types.iter().any(|it| it == name);
    if artifact.target.is_custom_build() {
        CrateKind::BuildScript
    } else if invocation.is_test {
        CrateKind::Test
    } else if has_type("proc-macro") {
        CrateKind::ProcMacro
    } else if has_type("bin") || invocation.crate_types.is_empty() {
        CrateKind::Binary
    } else {
        CrateKind::Library
    }
}
