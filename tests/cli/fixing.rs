//! `--fix`, `--diff`, `--add-allow`, and the edits in reports.

use std::collections::HashSet;

use expect_test::{expect, expect_file};
use rustfix::Filter;
use serde_json::Value;

use crate::workspace::{HASH_ORDER, Run, Workspace, isolated, manifest};

const CURES: &str = include_str!("fixing/cures.txt");

fn library(text: &str) -> Workspace {
    let workspace = Workspace::empty();
    workspace.write("Cargo.toml", manifest("app", "[workspace]")).write("src/lib.rs", text);
    workspace
}

fn git(workspace: &Workspace, arguments: &str) {
    let mut command = isolated("git", &workspace.path(""));
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
    Run::of(command.args(arguments.split(' '))).exits_with(0);
}

#[test]
fn the_diff_is_what_a_fix_writes_and_a_second_run_changes_nothing() {
    let workspace = library(CURES);
    let shown = workspace.run("--diff").exits_with(1);
    assert_eq!(workspace.read("src/lib.rs"), CURES);
    expect_file!["fixing/cures.diff"].assert_eq(&shown.stdout);
    expect_file!["fixing/cures.log"].assert_eq(&shown.stderr);

    let fixed = workspace.run("--fix --allow-no-vcs").exits_with(1);
    assert_eq!(fixed.stdout.matches("= not fixed: ").count(), shown.stderr.matches("not fixed ").count());
    let text = workspace.read("src/lib.rs");
    workspace.run("--fix --allow-no-vcs").exits_with(1);
    assert_eq!(workspace.read("src/lib.rs"), text);

    workspace.write("src/lib.rs", CURES).write("cures.diff", &shown.stdout);
    git(&workspace, "apply cures.diff");
    assert_eq!(workspace.read("src/lib.rs"), text);
}

#[test]
fn rustfix_applies_the_suggestions_to_a_file_as_windows_saves_it() {
    let text = format!("\u{feff}{}", CURES.replace('\n', "\r\n"));
    let workspace = library(&text);
    let json = workspace.run("--format json").exits_with(1).stdout;
    let suggestions =
        rustfix::get_suggestions_from_json(&json, &HashSet::<String>::new(), Filter::MachineApplicableOnly);
    let fixed = rustfix::apply_suggestions(&text, &suggestions.unwrap()).unwrap();
    assert!(fixed.starts_with('\u{feff}') && !fixed.replace("\r\n", "").contains(['\r', '\n']));
    workspace.write("src/lib.rs", &fixed);
    Run::of(isolated(env!("CARGO"), &workspace.path("")).arg("check")).exits_with(0);
    let left = include_str!("fixing/cures.log").matches("not fixed ").count();
    assert_eq!(workspace.run("--format short").findings().len(), left);
}

#[test]
fn every_format_shows_the_same_edit() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let human = workspace.run("").exits_with(1).stdout;
    expect![[r#"
        = fix: make `ages` a `BTreeMap`
            1 - use std::collections::HashMap;
            1 + use std::collections::BTreeMap;
            4 -     let ages = HashMap::from([("ada", 36), ("alan", 41)]);
            4 +     let ages = BTreeMap::from([("ada", 36), ("alan", 41)]);

        det-check: 1 error (1 hash-order)
          `--fix` has an edit for 1 finding
          1 function checked, 0 not analysed
    "#]]
    .assert_eq(&human[human.find("= fix").unwrap()..]);

    let sarif: Value = serde_json::from_str(&workspace.run("--format sarif").stdout).unwrap();
    let change = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "src/main.rs");
    expect![[r#"[{"deletedRegion":{"endColumn":30,"endLine":1,"startColumn":23,"startLine":1},"insertedContent":{"text":"BTreeMap"}},{"deletedRegion":{"endColumn":23,"endLine":4,"startColumn":16,"startLine":4},"insertedContent":{"text":"BTreeMap"}}]"#]].assert_eq(&change["replacements"].to_string());
}

#[test]
fn only_committed_files_are_edited_unasked() {
    let workspace = Workspace::with_main(HASH_ORDER);
    workspace.write(".gitignore", "target\nCargo.lock\n");
    workspace.run("--fix").is_refused(&["not under version control", "--allow-no-vcs"]);
    git(&workspace, "init --quiet");
    workspace.run("--add-allow why").is_refused(&["src/ (dirty)", "--allow-dirty"]);
    git(&workspace, "add .");
    workspace.run("--fix").is_refused(&["src/main.rs (staged)"]);
    workspace.write("notes.txt", "");
    workspace.run("--fix --allow-staged").is_refused(&["notes.txt (dirty)"]);
    assert_eq!(workspace.read("src/main.rs"), HASH_ORDER);

    git(&workspace, "add .");
    workspace.run("--fix --allow-staged").exits_with(0);
    assert_eq!(workspace.read("src/main.rs"), HASH_ORDER.replace("HashMap", "BTreeMap"));
    workspace.write("src/main.rs", format!("{HASH_ORDER}\n"));
    workspace.run("--fix --allow-dirty").exits_with(0);
    git(&workspace, "commit --quiet --all --message=fixed");
    workspace.run("--fix").exits_with(0);
}

#[test]
fn an_edit_that_breaks_a_test_is_undone_and_generated_code_stays() {
    let text = "use std::collections::HashMap;
mod table;
pub struct Cache { entries: HashMap<u32, u32> }
impl Cache {
    pub fn fill(&mut self) { self.entries.extend([(1, 1), (2, 2)]) }
    pub fn trim(&mut self) { self.entries.retain(|key, _| { println!(\"{key}\"); false }) }
}
#[test]
fn has_room() { Cache { entries: Default::default() }.entries.reserve(1) }
pub use table::show;
";
    let generated = "// @generated\npub fn show(all: &std::collections::HashSet<u8>) { all.iter().for_each(|it| println!(\"{it}\")) }\n";
    let workspace = library(text);
    workspace.write("src/table.rs", generated);
    let run = workspace.run("--fix --allow-no-vcs").exits_with(1);
    assert!(run.stdout.contains("was undone, as the compiler rejects it: no method named `reserve`"), "{}", run.stdout);
    assert!(run.stdout.contains("not fixed: its file is generated"), "{}", run.stdout);
    assert_eq!([workspace.read("src/lib.rs"), workspace.read("src/table.rs")], [text, generated]);

    workspace.write("src/lib.rs", format!("{text}pub fn broken() -> u8 {{ \"\" }}\n"));
    let run = workspace.run("--fix --allow-no-vcs --quiet");
    run.is_refused(&["the code does not compile: mismatched types"]);
}

#[test]
fn comments_suppress_each_finding_and_keep_the_reason_as_text() {
    let text = "use std::collections::HashSet;\r
pub fn show(tags: &HashSet<u8>) {\r
\tlet line = format!(\r
\t\t\"{:?} {}\",\r
\t\ttags.iter().next(),\r
\t\tstd::process::id(),\r
\t);\r
\tprintln!(\"{line}\");\r
}\r
pub fn id() -> u32 { std::process::id() }\r
";
    let workspace = library(text);
    let with_reason = |reason: &str| Run::of(workspace.command("--allow-no-vcs --add-allow").arg(reason));
    for reason in ["one\nfn two() {}", " - "] {
        assert_eq!(with_reason(reason).status, 2);
    }
    let run = with_reason("known */ issue").exits_with(0);
    assert!(run.stdout.contains("no findings") && run.stdout.contains("3 suppressed"), "{}", run.stdout);
    let expected = text
        .replace("\tlet", "\t// det-check: allow(hash-order, process-id) known */ issue\r\n\tlet")
        .replace("{ std", "{ /* det-check: allow(process-id) known * / issue */ std");
    assert_eq!(workspace.read("src/lib.rs"), expected);
    with_reason("again").exits_with(0);
    assert_eq!(workspace.read("src/lib.rs"), expected);
}

/// The compiler's wrapper interrupts the checker as soon as it meets the edit.
#[cfg(unix)]
#[test]
fn an_interrupted_trial_is_undone() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let stop = "if grep -q BTreeMap src/main.rs; then kill -INT $(cat pid); sleep 60; fi\nexec \"$@\"";
    crate::workspace::script(&workspace, "wrapper", stop);
    let mut command = workspace.command("--fix --allow-no-vcs --quiet");
    let mut child = command.env("RUSTC_WORKSPACE_WRAPPER", workspace.path("wrapper")).spawn().unwrap();
    workspace.write("pid", child.id().to_string());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(workspace.read("src/main.rs"), HASH_ORDER);
}
