//! The steps of a team that starts to use the checker.

use crate::workspace::{HASH_ORDER, Workspace, manifest};

const NONE: [&str; 0] = [];

#[test]
fn record_a_baseline_then_add_a_bug_and_suppress_it() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let recorded = workspace.run("baseline").exits_with(0);
    assert_eq!(recorded.stdout, "det-check: det-check-baseline.toml now has 1 finding (1 added, 0 removed)\n");

    // The new walk has the shape of the recorded one, which moves down and is reformatted.
    workspace.edit(
        "src/main.rs",
        "    for age in &ages {",
        "    for age in &ages { eprintln!(\"{age:?}\") }\n\n    for age in\n&ages\n{",
    );
    let run = workspace.run("--format short").exits_with(1);
    assert_eq!(run.findings(), ["src/main.rs:5 error[hash-order]"]);

    workspace.edit("src/main.rs", "    for age", "    // det-check: allow(hash-order) a trace for people\n    for age");
    let run = workspace.run("").exits_with(0);
    assert!(run.stdout.starts_with("det-check: no new findings\n  not shown: 1 in the baseline, 1 suppressed\n"));
    assert_eq!(workspace.run("--no-baseline --format short").exits_with(1).findings().len(), 1);

    workspace.write("src/main.rs", workspace.read("src/main.rs").replace("HashMap", "BTreeMap"));
    assert_eq!(
        workspace.run("--format short").exits_with(0).findings(),
        ["det-check-baseline.toml:5 warning[unused-suppression]", "src/main.rs:5 warning[unused-suppression]"]
    );
}

#[test]
fn a_baseline_of_one_package_keeps_the_others() {
    let workspace = Workspace::empty();
    workspace.write("Cargo.toml", "[workspace]\nmembers = [\"one\", \"two\"]\nresolver = \"3\"");
    for name in ["one", "two"] {
        workspace
            .write(&format!("{name}/Cargo.toml"), manifest(name, ""))
            .write(&format!("{name}/src/main.rs"), HASH_ORDER);
    }
    workspace.run("--workspace baseline --baseline known.toml").exits_with(0);
    workspace.write("one/src/main.rs", "fn main() {}");
    workspace.run("baseline -p one --baseline known.toml").exits_with(0);
    let known = workspace.read("known.toml");
    assert!(known.contains("two/src/main.rs") && !known.contains("one/src/main.rs"), "{known}");
    assert_eq!(workspace.run("--baseline known.toml --format short").exits_with(0).findings(), NONE);
}

#[test]
fn a_comment_in_code_that_was_not_compiled_is_not_unused() {
    let workspace = Workspace::with_main(
        "fn main() {}

#[cfg(test)]
mod tests {
    #[test]
    fn quiet() {
        // det-check: allow(random) there is none
        assert!(true);
    }
}",
    );
    assert_eq!(workspace.run("--format short").findings(), NONE);
    assert_eq!(workspace.run("--format short --all-targets").findings(), ["src/main.rs:7 warning[unused-suppression]"]);
}

#[test]
fn a_deterministic_core_inside_a_server() {
    let workspace = Workspace::with_main(
        r#"use std::time::{Instant, SystemTime, UNIX_EPOCH as DEADLINE};

fn apply(total: &mut u64, amount: u64) -> bool {
    *total += amount;
    SystemTime::now() > DEADLINE
}

fn main() {
    let mut total = 0;
    let is_late = apply(&mut total, u64::from(std::process::id()));
    println!("{total} {is_late} {:?}", Instant::now());
}
"#,
    );
    let run = workspace.run("--entry app::apply --format short").exits_with(1);
    assert_eq!(run.findings(), ["src/main.rs:5 error[time]"]);

    workspace.edit("src/main.rs", "> DEADLINE", "> DEADLINE // det-check: input it is replayed");
    workspace.edit("Cargo.toml", "[workspace]", "[workspace.metadata.det-check]\nentry-points = [\"app::apply\"]");
    let run = workspace.run("").exits_with(0);
    assert!(run.stdout.starts_with("det-check: no findings\n  1 expression marked as input\n"), "{}", run.stdout);

    let run = workspace.run("--entry app::aply").exits_with(2);
    assert!(run.stderr.contains("app::aply"), "{}", run.stderr);
}

/// Commit `e02fbee` wrote the baseline for this program.
#[test]
fn a_baseline_of_the_first_release_still_matches() {
    let workspace = Workspace::with_main(include_str!("released/program.txt"));
    workspace.write("det-check-baseline.toml", include_str!("released/baseline-1.toml"));
    let run = workspace.run("--strict").exits_with(0);
    assert!(run.stdout.starts_with("det-check: no new findings\n  not shown: 9 in the baseline, 1 suppressed\n"));
}

#[test]
fn an_origin_in_a_macro_matches_an_entry_for_any_function_that_uses_it() {
    let program = "macro_rules! stamp { () => { println!(\"{}\", std::process::id()) } }
fn first() { stamp!() }
fn second() { stamp!() }
fn main() { first(); second() }";
    let workspace = Workspace::with_main(program);
    workspace.run("baseline").exits_with(0);
    workspace.edit("det-check-baseline.toml", "app::first", "app::second");
    assert_eq!(workspace.run("--format short").exits_with(0).findings(), NONE);
    workspace.edit("det-check-baseline.toml", "app::second", "app::main");
    workspace.run("").exits_with(1);
}
