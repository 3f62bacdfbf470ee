//! Formats, streams and exit statuses.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use expect_test::expect;
use serde_json::Value;

use crate::workspace::{CHECKER, HASH_ORDER, REPOSITORY, Run, Workspace, isolated};

#[test]
fn the_example_has_one_bug_at_any_number_of_jobs() {
    let target = Workspace::empty();
    let run = |arguments: &[&str]| {
        let mut command = isolated(CHECKER, Path::new(REPOSITORY));
        command.args(["det-check", "--manifest-path", "example/Cargo.toml", "--locked"]).args(arguments);
        Run::of(command.arg("--target-dir").arg(target.path("target")))
    };
    let first = run(&["--exit-zero", "--jobs", "1"]).exits_with(0);
    expect![[r#"
        error[hash-order]: the order of `self.visits` reaches stdout through ties in a comparison
           ┌─ tally/src/lib.rs:23:32
           │
        23 │         let mut rows: Vec<_> = self.visits.iter().collect();
           │                                ^^^^^^^^^^^^^^^^^^ 1. visited in a different order on each run
        24 │         rows.sort_by_key(|&(_, count)| Reverse(count));
           │                          ---------------------------- 2. entries with equal `count` keep their hash order
           │
           ┌─ top-pages/src/main.rs:25:26
           │
        25 │     for (page, count) in tally.ranking() {
           │                          --------------- 3. comes out of this call
        26 │         println!("{count:>4} {page}");
           │         ----------------------------- 4. printed here
           │
           = help: break the ties by also comparing something unique, such as the map's key; or make `visits` a `BTreeMap`
           = fix: break the ties by the map's key
             24 -         rows.sort_by_key(|&(_, count)| Reverse(count));
             24 +         rows.sort_by_key(|&(key, count)| (Reverse(count), key));

        det-check: 1 error (1 hash-order)
          `--fix` has an edit for 1 finding
          4 functions checked, 0 not analysed
    "#]]
    .assert_eq(&first.stdout);
    assert_eq!(first.stderr, "");
    assert_eq!(run(&["--jobs", "8"]).exits_with(1).stdout, first.stdout);
}

#[test]
fn a_format_for_machines_has_standard_output_to_itself() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let json = workspace.run("--format json --color always --timings").exits_with(1);
    let diagnostic: Value = serde_json::from_str(&json.stdout).unwrap();
    assert_eq!(diagnostic["spans"][0]["file_name"], "src/main.rs");
    assert!(json.stderr.contains("1 error") && json.stderr.ends_with(" s  total\n"), "{}", json.stderr);

    let github = workspace.run("--format github --quiet").exits_with(1);
    assert!(github.stdout.starts_with("::error file=src/main.rs,line=5,endLine=5,col="), "{}", github.stdout);
    assert_eq!((github.stdout.lines().count(), github.stderr.as_str()), (1, ""));
}

#[test]
fn output_goes_to_the_file_and_nothing_else_is_written() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let run = workspace.run("--format sarif --output reports/det.sarif --color always").exits_with(1);
    assert!(run.stdout.contains("error[hash-order]") && run.stdout.contains('\x1b'), "{}", run.stdout);
    let log: Value = serde_json::from_str(&workspace.read("reports/det.sarif")).unwrap();
    assert_eq!(log["runs"][0]["results"][0]["ruleId"], "hash-order");

    let entries = std::fs::read_dir(workspace.path("")).unwrap();
    let mut names: BTreeSet<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name != "target" && name != "Cargo.lock");
    assert_eq!(Vec::from_iter(names), ["Cargo.toml", "reports", "src"]);

    let run = workspace.run("--output src").exits_with(2);
    assert!(run.stdout.contains("error[hash-order]") && run.stderr.contains("cannot write src"), "{}", run.stderr);
}

#[test]
fn a_closed_pipe_changes_nothing() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(workspace.command("").stdout(writer).stderr(Stdio::piped())).exits_with(1);
    assert_eq!(run.stderr, "");
}

#[test]
fn the_order_of_a_table_in_the_text_of_a_failing_assertion_is_only_counted() {
    let workspace = Workspace::with_main(
        "use std::collections::HashSet;
fn main() {
    let words: HashSet<String> = std::env::args().collect();
    assert_eq!(words, HashSet::new());
    assert_eq!(words.iter().next(), None);
}",
    );
    let run = workspace.run("--format short").exits_with(1);
    assert_eq!(run.findings(), ["src/main.rs:5 error[hash-order]"]);
    assert!(run.stdout.contains("only counted: 1 hash-order"), "{}", run.stdout);
    assert_eq!(workspace.run("--format short --strict").findings().len(), 2);
}
