//! Builds Cargo targets, and works out how Cargo itself would start them.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use cargo_metadata::{Artifact, BuildScript, Message, Metadata, Package};

use crate::error::{Context, Result, fail};
use crate::invocation::Invocation;
use crate::plan::CargoOptions;
use crate::report::{CargoTarget, Status, TargetKind};
use crate::system::{self, Streams};

const LIBRARY_PATH: &str = if cfg!(target_os = "macos") { "DYLD_FALLBACK_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };

/// `flag` is `--bin` or `--example`.
pub(crate) fn build_program(
    options: &CargoOptions,
    flag: &str,
    name: &str,
    arguments: &[OsString],
) -> Result<Invocation> {
    let build = Build::run(options, &["build", flag, name])?;
    let mut programs = build.executables.iter().filter(|artifact| artifact.target.name == name);
    match (programs.next(), programs.next()) {
        (Some(program), None) => Ok(Invocation { arguments: arguments.to_vec(), ..build.invocation(program)? }),
        (Some(_), Some(_)) => {
            fail(format!("several packages have a target named `{name}`\nhelp: choose one with `--package`"))
        }
        (None, _) => fail(format!("`{flag} {name}` does not name a program that can be run")),
    }
}

/// Each test executable without arguments, in a fixed order.
pub(crate) fn build_tests(options: &CargoOptions) -> Result<Vec<Invocation>> {
    let build = Build::run(options, &["test", "--no-run"])?;
    let mut executables = Vec::new();
    for artifact in build.executables.iter().filter(|artifact| artifact.profile.test) {
        let folder = build.package(artifact)?.manifest_path.parent().map(PathBuf::from);
        executables.push(Invocation { folder, ..build.invocation(artifact)? });
    }
    executables.sort_by(|a, b| a.target.cmp(&b.target));
    Ok(executables)
}

struct Build {
    executables: Vec<Artifact>,
    scripts: Vec<BuildScript>,
    metadata: Metadata,
    /// Where the shared standard library is, which the tests of a proc macro link to.
    std_folder: Option<PathBuf>,
}

impl Build {
    fn run(options: &CargoOptions, arguments: &[&str]) -> Result<Build> {
        let mut command = cargo(options, arguments);
        command.args(&options.flags).arg("--message-format=json-render-diagnostics");
        let messages = output(command, "the build")?;
        let (mut executables, mut scripts) = (Vec::new(), Vec::new());
        for message in Message::parse_stream(&messages[..]).flatten() {
            match message {
                Message::CompilerArtifact(artifact) if artifact.executable.is_some() => executables.push(artifact),
                Message::BuildScriptExecuted(script) => scripts.push(script),
                _ => {}
            }
        }
        let metadata = output(cargo(options, &["metadata", "--no-deps", "--format-version=1"]), "`cargo metadata`")?;
        let metadata = serde_json::from_slice(&metadata).could_not("understand `cargo metadata`")?;

        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        rustc.args(["--print", "target-libdir"]);
        // Few programs need the folder, and those say what they miss.
        let std_folder = output(rustc, "rustc").ok().map(|line| String::from_utf8_lossy(&line).trim_end().into());
        Ok(Build { executables, scripts, metadata, std_folder })
    }

    fn package(&self, artifact: &Artifact) -> Result<&Package> {
        match self.metadata.packages.iter().find(|package| package.id == artifact.package_id) {
            Some(package) => Ok(package),
            None => fail(format!("`{}` is not in this workspace\nhelp: use `--manifest-path`", artifact.target.name)),
        }
    }

    fn invocation(&self, artifact: &Artifact) -> Result<Invocation> {
        let package = self.package(artifact)?;
        let program = PathBuf::from(artifact.executable.clone().unwrap_or_default());
        let target = &artifact.target;
        let kinds = [
            (target.is_bin(), TargetKind::Bin),
            (target.is_example(), TargetKind::Example),
            (target.is_test(), TargetKind::Test),
            (target.is_bench(), TargetKind::Bench),
        ];
        let target = CargoTarget {
            package: package.name.to_string(),
            kind: kinds.into_iter().find(|(is, _)| *is).map_or(TargetKind::Lib, |(_, kind)| kind),
            name: target.name.clone(),
            as_test: artifact.profile.test,
        };
        Ok(Invocation {
            variables: self.variables(package, &program).into_iter().collect(),
            program: program.into(),
            arguments: Vec::new(),
            folder: None,
            target: Some(target),
            test: None,
        })
    }

    /// What `cargo run` and `cargo test` put in a program's environment.
    fn variables(&self, package: &Package, program: &Path) -> BTreeMap<String, OsString> {
        let optional = |value: &Option<String>| value.clone().unwrap_or_default();
        let mut variables = vec![
            ("CARGO_MANIFEST_DIR", package.manifest_path.parent().map(|it| it.to_string()).unwrap_or_default()),
            ("CARGO_MANIFEST_PATH", package.manifest_path.to_string()),
            ("CARGO_PKG_NAME", package.name.to_string()),
            ("CARGO_PKG_VERSION", package.version.to_string()),
            ("CARGO_PKG_VERSION_MAJOR", package.version.major.to_string()),
            ("CARGO_PKG_VERSION_MINOR", package.version.minor.to_string()),
            ("CARGO_PKG_VERSION_PATCH", package.version.patch.to_string()),
            ("CARGO_PKG_VERSION_PRE", package.version.pre.to_string()),
            ("CARGO_PKG_AUTHORS", package.authors.join(":")),
            ("CARGO_PKG_DESCRIPTION", optional(&package.description)),
            ("CARGO_PKG_HOMEPAGE", optional(&package.homepage)),
            ("CARGO_PKG_REPOSITORY", optional(&package.repository)),
            ("CARGO_PKG_LICENSE", optional(&package.license)),
        ];
        for script in self.scripts.iter().filter(|script| script.package_id == package.id) {
            variables.push(("OUT_DIR", script.out_dir.to_string()));
            variables.extend(script.env.iter().map(|(name, value)| (name.as_str(), value.clone())));
        }
        let mut variables: BTreeMap<String, OsString> =
            variables.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        for bin in self.executables.iter().filter(|it| it.package_id == package.id && it.target.is_bin()) {
            if let Some(path) = bin.executable.as_ref().filter(|_| !bin.profile.test) {
                variables.insert(format!("CARGO_BIN_EXE_{}", bin.target.name), path.into());
            }
        }
        variables.insert("CARGO".to_owned(), cargo_program());
        variables.extend(self.library_path(program).map(|path| (LIBRARY_PATH.to_owned(), path)));
        variables
    }

    // det-check: allow(env) the program inherits the library path, as it would from Cargo
    fn library_path(&self, program: &Path) -> Option<OsString> {
        let profile = program.ancestors().skip(1).find(|it| !it.ends_with("deps") && !it.ends_with("examples"))?;
        let mut folders: Vec<PathBuf> = (self.scripts.iter().flat_map(|script| &script.linked_paths))
            .map(|path| PathBuf::from(path.as_str().split_once('=').map_or(path.as_str(), |(_kind, path)| path)))
            .filter(|path| path.starts_with(profile))
            .collect();
        folders.sort();
        folders.extend([profile.join("deps"), profile.to_owned()]);
        folders.extend(self.std_folder.clone());
        folders.extend(env::var_os(LIBRARY_PATH).iter().filter(|it| !it.is_empty()).flat_map(env::split_paths));
        env::join_paths(folders).ok()
    }
}

pub fn cargo_program() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

fn cargo(options: &CargoOptions, arguments: &[&str]) -> Command {
    let mut command = Command::new(cargo_program());
    command.args(arguments);
    if let Some(path) = &options.manifest_path {
        command.arg("--manifest-path").arg(path);
    }
    command
}

/// The user sees stderr, and so the reason for a failure.
fn output(command: Command, what: &str) -> Result<Vec<u8>> {
    let mut stdout = Vec::new();
    let streams = Streams { stdin: None, stdout: &mut |chunk| stdout.extend_from_slice(chunk), stderr: None };
    match system::run(command, streams, Duration::MAX)?.status {
        Status::Exited { code: 0 } => Ok(stdout),
        status => fail(format!("{what} failed ({status}), so nothing was run")),
    }
}
