//! The commands in the pre-commit hooks and in the action, run as those tools would run them.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::workspace::{CHECKER, HASH_ORDER, REPOSITORY, Run, Workspace, isolated, manifest};

fn repository_file(name: &str) -> String {
    std::fs::read_to_string(Path::new(REPOSITORY).join(name)).unwrap()
}

/// A shell in which the checker is installed.
fn bash(workspace: &Workspace, script: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap();
    let folders = [Path::new(CHECKER).parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(&path));
    let mut command = isolated("bash", &workspace.path(""));
    command.args(["-e", "-o", "pipefail", "-c", script]).env("PATH", std::env::join_paths(folders).unwrap());
    // Cargo prefers a subcommand in its home folder, where an older checker may be installed.
    command.env("CARGO_HOME", workspace.path("cargo-home"));
    command
}

#[test]
fn both_hooks_block_a_bug_and_watch_the_right_files() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let hooks = repository_file(".pre-commit-hooks.yaml");
    let hooks: Vec<&str> = hooks.split("- id: ").skip(1).collect();
    assert_eq!(hooks.len(), 2);
    for hook in hooks {
        let field = |name: &str| hook.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap();
        assert_eq!(field("pass_filenames: "), "false");
        let files = Regex::new(field("files: ")).unwrap();
        assert!(
            ["src/a.rs", "Cargo.lock", "a/Cargo.toml", "det-check-baseline.toml"].iter().all(|it| files.is_match(it))
        );
        assert!(!files.is_match("README.md"));
        let script = format!("{} {}", field("entry: "), field("args: ").replace(['[', ']', ','], ""));
        assert!(Run::of(&mut bash(&workspace, &script)).exits_with(1).stdout.contains("error[hash-order]"));
    }
}

#[test]
fn the_action_fails_on_a_bug_and_leaves_a_sarif_file() {
    let workspace = Workspace::empty();
    workspace.write(".git/HEAD", "").write("rust code/Cargo.toml", manifest("app", "[workspace]"));
    workspace.write("rust code/src/main.rs", HASH_ORDER);
    let action = repository_file("action.yml");
    let (_, script) = action.rsplit_once("run: |\n").unwrap();
    let run = |arguments: &str| {
        workspace.write("outputs", "");
        let inputs = [("ARGS", arguments), ("FOLDER", "rust code"), ("SARIF_FILE", "out.sarif")];
        Run::of(bash(&workspace, script).envs(inputs).env("GITHUB_OUTPUT", workspace.path("outputs")))
    };
    assert!(run("--workspace\n--strict").exits_with(1).stdout.contains("error[hash-order]"));
    assert!(workspace.read("out.sarif").contains("\"rust%20code/src/main.rs\""));
    assert!(workspace.read("outputs").ends_with("/out.sarif\n"));

    run("--package absent").exits_with(2);
    assert!(!workspace.path("out.sarif").exists() && workspace.read("outputs").is_empty());
}
