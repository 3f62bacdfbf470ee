//! Edits of one file in a random order. Each answer is that of a fresh run, and costs no more than it must.

use crate::workspace::{Run, Workspace, manifest};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    /// The text shows that the result stays.
    Text,
    /// The edited bodies are lowered, and the engine does not run.
    Bodies,
    Everything,
}

/// An edit that is as good as harmless stands beside a near twin that is not. Each is also undone later.
const EDITS: [(&str, &str, Work); 20] = [
    ("use std::collections", "// A licence.\n\n\nuse std::collections", Work::Text),
    ("/// In seconds.", "/// In seconds,\n/// and never zero.", Work::Text),
    ("/// Counts visits.", "/// A derive may read this.", Work::Everything),
    ("let process = std", "let   process =\n        /* ours */ std", Work::Text),
    ("pub fn stamp() {", "// det-check: allow(time) none is left\npub fn stamp() {", Work::Text),
    ("std::process::id();", "std::process::id(); // det-check: input it is recorded", Work::Everything),
    ("assert_eq!(super::retries(), 0);", "let none = 0;\n        assert!(super::retries() == none);", Work::Text),
    ("-> u32 {\n    0", "-> u32 {\n    1", Work::Text),
    ("\"unset\"", "\"not set at all\"", Work::Text),
    ("\"NO_COLOR\"", "\"NO_COLOUR\"", Work::Everything),
    (
        "< 10 {\n            return Err(\"out of range\")",
        "< 10 {\n            return Err(\"too small\")",
        Work::Everything,
    ),
    ("seconds = 30", "seconds = 1_000", Work::Text),
    ("sizes.len() == 1", "sizes.len() == 3", Work::Everything),
    ("started as {process}", "running as process {process}", Work::Bodies),
    ("*row.1 > 5", "*row.1 > 50", Work::Bodies),
    ("|row| *row.1);", "|pair| *pair.1);", Work::Bodies),
    ("        rows\n", "        rows.sort();\n        rows\n", Work::Everything),
    (
        "for id in &self.seen {\n            show!(id + 9);",
        "for number in &self.seen {\n            show!(number + 90);",
        Work::Bodies,
    ),
    ("println!(\"{:?}\", $value)", "drop($value)", Work::Everything),
    ("pub fn only(", "fn only(", Work::Everything),
];

fn work_of(run: &Run) -> Work {
    match (run.stderr.contains("s  names"), run.stderr.contains("summaries")) {
        (false, _) => Work::Text,
        (true, false) => Work::Bodies,
        (true, true) => Work::Everything,
    }
}

#[test]
fn each_answer_is_that_of_a_fresh_run() {
    let workspace = Workspace::empty();
    workspace.write("Cargo.toml", manifest("app", "[workspace]")).write("src/lib.rs", include_str!("edits.txt"));
    let run = |flags: &str| workspace.run(&format!("--strict --format json --verbose --timings {flags}"));
    run("").exits_with(1);
    let mut random = fastrand::Rng::with_seed(18);
    let mut order = [EDITS, EDITS.map(|(from, to, work)| (to, from, work))];
    order.iter_mut().for_each(|half| random.shuffle(half));
    for (from, to, work) in order.concat() {
        workspace.edit("src/lib.rs", from, to);
        let (cached, fresh) = (run(""), run("--no-cache"));
        assert_eq!((cached.status, &cached.stdout), (fresh.status, &fresh.stdout), "after {to:?}");
        // An `input` comment inside a body is only followed by its tokens.
        let has_input = to.contains("{process}") && workspace.read("src/lib.rs").contains("det-check: input");
        assert!(work_of(&cached) == work || has_input, "{to:?} took {:?}", work_of(&cached));
    }
}

#[test]
fn a_syntax_error_is_reported_even_in_a_test_that_is_not_built() {
    let workspace = Workspace::with_main("fn main() {}\n#[test]\nfn works() {}\n");
    workspace.run("").exits_with(0);
    workspace.edit("src/main.rs", "works() {}", "works() { let = ; }");
    workspace.run("").is_refused(&["syntax error"]);
}

#[test]
fn an_edit_of_a_test_counts_when_tests_are_checked() {
    let workspace = Workspace::with_main("fn main() {}\n#[test]\nfn works() { assert!(7 > 0) }\n");
    workspace.run("--all-targets").exits_with(0);
    workspace.edit("src/main.rs", "7 > 0", "std::process::id() > 0");
    workspace.run("--all-targets").exits_with(1);
}
