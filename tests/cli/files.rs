//! Files and folders as people save them.

use serde_json::{Value, json};

use crate::workspace::{Run, Workspace, manifest};

const MAIN: &str = "\u{feff}mod données;\r\nfn main() {\r\n\tdonnées::show();\r\n}\r\n";
const MODULE: &str = "\u{feff}pub fn show() { let é = \"😀\"; println!(\"{é}{}\", std::process::id());\r\n\
                      \t// det-check: allow(time) a note\r\n\
                      \tprintln!(\"{:?}\", std::time::Instant::now());\r\n}\r\n";

/// A workspace in a subfolder of a git repository.
fn saved_on_windows() -> Workspace {
    let workspace = Workspace::empty();
    let manifest = format!("\u{feff}{}", manifest("app", "[workspace.metadata.det-check]\nstrict = true"));
    workspace.write(".git/HEAD", "").write("my café/Cargo.toml", manifest.replace('\n', "\r\n"));
    workspace.write("my café/src/main.rs", MAIN.replace("mod ", "#[path = \"mes données.rs\"] mod "));
    workspace.write("my café/src/mes données.rs", MODULE);
    workspace
}

#[track_caller]
fn assert_location(run: Run) {
    let log: Value = serde_json::from_str(&run.exits_with(1).stdout).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let expected = json!({
        "artifactLocation": { "uri": "my%20caf%C3%A9/src/mes%20donn%C3%A9es.rs" },
        "region": { "startLine": 1, "startColumn": 48, "endLine": 1, "endColumn": 66 },
    });
    assert_eq!(results.iter().map(|it| &it["locations"][0]["physicalLocation"]).collect::<Vec<_>>(), [&expected]);
}

#[test]
fn places_are_right_from_a_subfolder() {
    let workspace = saved_on_windows();
    assert_location(Run::of(workspace.command("--format sarif").current_dir(workspace.path("my café/src"))));
    let run = Run::of(workspace.command("--format short").current_dir(workspace.path("my café/src")));
    assert!(run.stdout.starts_with("src/mes données.rs:1:48: error[process-id]"), "{}", run.stdout);
}

#[cfg(unix)]
#[test]
fn places_are_right_through_a_link() {
    let (workspace, elsewhere) = (saved_on_windows(), Workspace::empty());
    std::os::unix::fs::symlink(workspace.path("my café"), elsewhere.path("link")).unwrap();
    assert_location(elsewhere.run("--format sarif --manifest-path link/Cargo.toml"));
}
