//! The commands in the pre-commit hooks and in the action, run as those tools would run them.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::workspace::{CHECKER, HASH_ORDER, REPOSITORY, Run, Workspace, isolated, manifest, script};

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
fn the_hooks_block_a_bug_and_watch_the_right_files() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let hooks = repository_file(".pre-commit-hooks.yaml");
    let hooks: Vec<&str> = hooks.split("- id: ").skip(1).collect();
    assert_eq!(hooks.len(), 4);
    // As pre-commit's own checkout is after the first use.
    workspace.write("integrations/hook.sh", repository_file("integrations/hook.sh"));
    script(&workspace, "target/hook/bin/cargo-det-check", &format!("exec {CHECKER:?} \"$@\""));
    for hook in hooks {
        let field = |name: &str| hook.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap();
        assert_eq!(field("pass_filenames: "), "false");
        let files = Regex::new(field("files: ")).unwrap();
        assert!(
            ["src/a.rs", "Cargo.lock", "a/Cargo.toml", "det-check-baseline.toml"].iter().all(|it| files.is_match(it))
        );
        assert!(!files.is_match("README.md"));
        let shell = if field("language: ") == "script" { "CI= bash " } else { "" };
        let script = format!("{shell}{} {}", field("entry: "), field("args: ").replace(['[', ']', ','], ""));
        if hook.starts_with("det-check-fix") {
            Run::of(&mut bash(&workspace, &format!("git init --quiet && {script}"))).exits_with(0);
            assert!(workspace.read("src/main.rs").contains("BTreeMap"));
        } else {
            assert!(Run::of(&mut bash(&workspace, &script)).exits_with(1).stdout.contains("error[hash-order]"));
        }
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

/// Runs the action's step of that name on a runner whose `rustc` has this version and no source, and returns what
/// `rustup` and `cargo` were asked to do.
fn step(workspace: &Workspace, name: &str, version: &str, variables: &[(&str, &str)]) -> String {
    let action = repository_file("action.yml");
    let text = action.split("    - name: ").find(|it| it.starts_with(name)).unwrap();
    let lines = text.split_once("run: |\n").unwrap().1.lines().take_while(|it| it.starts_with("        "));
    let log = workspace.write("log", "").path("log");
    script(workspace, "runner/rustc", &format!("[ \"$1\" = --version ] && echo rustc {version} || echo /minimal"));
    for tool in ["rustup", "cargo"] {
        let note = format!("echo \"{tool} $1 $2 $3 in $(basename \"$PWD\") ${{RUSTUP_TOOLCHAIN:-}}\" >> {log:?}");
        script(workspace, &format!("runner/{tool}"), &note);
    }
    let mut shell = bash(workspace, &format!("PATH=$PWD/runner:$PATH\n{}", lines.collect::<Vec<_>>().join("\n")));
    shell.env("GITHUB_ACTION_PATH", workspace.path("action")).env("RUNNER_TEMP", workspace.path("temp"));
    shell.env_remove("RUST_SRC_PATH").env("RUSTUP_TOOLCHAIN", "pinned").envs(variables.iter().copied());
    Run::of(&mut shell).exits_with(0);
    workspace.read("log")
}

fn runner() -> Workspace {
    let workspace = Workspace::empty();
    for name in ["Cargo.toml", "Cargo.lock", "integrations/install.sh", "integrations/add-source.sh"] {
        workspace.write(&format!("action/{name}"), repository_file(name));
    }
    workspace
}

#[test]
fn the_action_builds_with_its_own_toolchain_unless_there_is_a_binary() {
    let workspace = runner();
    let releases = format!("file://{}", workspace.path("releases").display());
    let install = |version, tag| step(&workspace, "Install", version, &[("RELEASES", &releases), ("REF", tag)]);
    assert_eq!(install("1.95.0", "main"), "cargo install --force --locked in action \n");
    let with_an_old_one = "rustup toolchain install 1.95 in action \nrustup run 1.95 cargo in action \n";
    assert_eq!(install("1.85.1", "v0.1.0"), with_an_old_one);

    script(&workspace, "releases/v0.1.0/cargo-det-check", "echo released");
    let pack = "cd releases/v0.1.0; tar -czf \"cargo-det-check-$(rustc --print host-tuple).tar.gz\" cargo-det-check";
    Run::of(&mut bash(&workspace, pack)).exits_with(0);
    assert_eq!(install("1.85.1", "v0.1.0"), "");
    assert!(workspace.read("temp/det-check/bin/cargo-det-check").contains("released"));
}

#[test]
fn the_action_adds_the_source_to_the_toolchain_of_the_package() {
    let workspace = runner();
    workspace.write("rust code/Cargo.toml", "");
    let asked = step(&workspace, "Add the source", "1.85.1", &[("FOLDER", "rust code")]);
    assert_eq!(asked, "rustup component add rust-src in rust code pinned\n");
}

#[test]
fn the_action_keys_its_cache_by_the_sources_and_not_by_the_toolchain() {
    let workspace = runner();
    let [outputs, paths] = ["outputs", "paths"].map(|it| workspace.path(it).display().to_string());
    let variables =
        [("GITHUB_OUTPUT", &*outputs), ("GITHUB_PATH", &*paths), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")];
    for (version, source) in [("1.85.1", "old"), ("1.95.0", "old"), ("1.95.0", "new")] {
        for folder in ["annotations", "checker", "stdlib-specs"] {
            workspace.write(&format!("action/{folder}/lib.rs"), source);
        }
        step(&workspace, "Identify", version, &variables);
    }
    let keys = workspace.read("outputs");
    let keys: Vec<_> = keys.lines().collect();
    assert!(keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}
