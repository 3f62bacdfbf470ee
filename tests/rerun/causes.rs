//! Differences in Cargo targets, beside the static findings.

use serde_json::Value;

use crate::json;
use crate::workspace::Workspace;

const LIBRARY: &str = r#"use std::collections::HashSet;

pub fn print_all() {
    let numbers: HashSet<u32> = (0..30).collect();
    // det-check: allow(hash-order) nobody reads it
    for number in &numbers {
        println!("{number}");
    }
}

pub fn print_id() {
    println!("{}", std::process::id());
}

#[test]
fn walks() {
    print_all();
}

#[test]
fn names_itself() {
    print_id();
}

#[test]
fn steady() {}
"#;

/// Its only variation comes from a file, which the static check takes as an input.
const COUNTER: &str = r#"fn main() {
    let seen = std::fs::read_to_string("seen").unwrap_or_default() + "x";
    std::fs::write("seen", &seen).unwrap();
    println!("{seen}");
}
"#;

fn package() -> Workspace {
    let workspace = Workspace::with_main("fn main() {\n    app::print_all();\n}\n");
    workspace.write("src/lib.rs", LIBRARY).write("examples/counter.rs", COUNTER);
    workspace.write("build.rs", "fn main() {\n    eprintln!(\"{}\", std::process::id());\n}\n");
    workspace
}

fn places(series: &Value) -> Vec<String> {
    assert_eq!(series["causes"]["error"], Value::Null);
    let place =
        |it: &Value| format!("{}:{} {}", it["file"].as_str().unwrap(), it["line"], it["rule"].as_str().unwrap());
    series["causes"]["findings"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_binary_gets_the_findings_that_it_reaches_and_no_others() {
    let run = package().run("rerun --bin app").exits_with(1);
    assert!(run.stdout.contains("the same lines in another order"), "{}", run.stdout);
    let causes = &run.stdout[run.stdout.find("candidate causes").unwrap()..];
    let expected = "candidate causes, from the static check of bin `app`:\n  \
                    src/lib.rs:6:19: [hash-order] the order of `numbers` reaches stdout at src/lib.rs:7\n";
    assert_eq!(causes, expected);
}

#[test]
fn a_target_without_findings_says_so() {
    let run = package().run("rerun --example counter --tries 2").exits_with(1);
    assert!(run.stdout.contains("the static check has no finding that example `counter` reaches"), "{}", run.stdout);
}

#[test]
fn what_main_returns_is_the_exit_status() {
    let main = "fn main() -> std::process::ExitCode {\n    (std::process::id() as u8 % 101).into()\n}\n";
    let report = json(&Workspace::with_main(main).run("rerun --format json --bin app").exits_with(1));
    assert_eq!(places(&report["series"][0]), ["src/main.rs:2 process-id"]);
    assert_eq!(report["series"][0]["causes"]["findings"][0]["sinks"][0], "exit-status");
}

#[test]
fn tests_get_the_findings_that_the_varying_ones_reach() {
    let package = package();
    let report = json(&package.run("rerun --format json --tests walks").exits_with(1));
    assert_eq!(places(&report["series"][0]), ["src/lib.rs:6 hash-order"]);
    let steady = package.run("rerun --quiet --tests steady --tries 2").exits_with(0);
    assert!(steady.stdout.starts_with("agrees: 0 of 1 test varied") && steady.stderr.is_empty(), "{}", steady.stderr);
}

#[test]
fn a_static_check_that_fails_does_not_hide_the_difference() {
    let package = package();
    package.edit("Cargo.toml", "[workspace]", "[workspace]\n[package.metadata.det-check]\nno-such-key = true");
    let run = package.run("rerun --bin app").exits_with(1);
    assert!(run.stdout.contains("stdout differs") && run.stdout.contains("no-such-key"), "{}", run.stdout);
}
