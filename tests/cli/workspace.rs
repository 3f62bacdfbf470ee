//! A workspace in a temporary folder, and what the checker says about it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub(crate) const CHECKER: &str = env!("CARGO_BIN_EXE_cargo-det-check");
pub(crate) const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A program with one `hash-order` error, at 5:16.
pub(crate) const HASH_ORDER: &str = r#"use std::collections::HashMap;

fn main() {
    let ages = HashMap::from([("ada", 36), ("alan", 41)]);
    for age in &ages {
        println!("{age:?}");
    }
}
"#;

pub(crate) struct Workspace {
    folder: TempDir,
}

pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Workspace {
    pub(crate) fn empty() -> Workspace {
        Workspace { folder: TempDir::new().unwrap() }
    }

    /// The single package `app`.
    pub(crate) fn with_main(text: &str) -> Workspace {
        let workspace = Workspace::empty();
        workspace.write("Cargo.toml", manifest("app", "[workspace]")).write("src/main.rs", text);
        workspace
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Workspace {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no `{from}`");
        self.write(name, text.replacen(from, to, 1));
    }

    /// `arguments` are separated by spaces.
    pub(crate) fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = isolated(CHECKER, self.folder.path());
        command.args(arguments.split_whitespace());
        command
    }

    /// Lets the package `app` use `det-annotations`, whose dependencies this build has fetched.
    pub(crate) fn use_annotations(&self) {
        let path = Path::new(REPOSITORY).join("annotations");
        let tables = format!("[workspace]\n[dependencies]\ndet-annotations = {{ path = {path:?} }}");
        self.write("Cargo.toml", manifest("app", &tables));
        fs::copy(Path::new(REPOSITORY).join("Cargo.lock"), self.path("Cargo.lock")).unwrap();
    }
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Run {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: status.code().expect("no signal ended it"), stdout: text(stdout), stderr: text(stderr) }
    }

    #[track_caller]
    pub(crate) fn exits_with(self, status: i32) -> Run {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    /// The run gave no result, and one message with a remedy and each of `parts`.
    #[track_caller]
    pub(crate) fn is_refused(&self, parts: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        assert!(self.stderr.starts_with("error: ") && self.stderr.contains("\nhelp: "), "{}", self.stderr);
        for part in parts {
            assert!(self.stderr.contains(part), "`{part}` is not in: {}", self.stderr);
        }
    }

    /// `path:line severity[rule]` for each finding of a run with `--format short`.
    pub(crate) fn findings(&self) -> Vec<String> {
        let finding = |line: &str| {
            let (place, heading) = line[..=line.find("]: ")?].rsplit_once(": ")?;
            Some(format!("{} {heading}", place.rsplit_once(':')?.0))
        };
        self.stdout.lines().filter_map(finding).collect()
    }
}

#[cfg(unix)]
pub(crate) fn script(workspace: &Workspace, name: &str, text: &str) {
    workspace.write(name, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(workspace.path(name), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

pub(crate) fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n{rest}\n")
}

/// A command that has no network and none of the settings of whoever runs the tests.
pub(crate) fn isolated(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("CARGO_NET_OFFLINE", "true");
    for variable in ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "NO_COLOR", "RUST_BACKTRACE"] {
        command.env_remove(variable);
    }
    command
}
