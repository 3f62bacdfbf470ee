//! Edits of one file in a random order. Each answer is that of a fresh run, and costs no more than it must.

use std::fs;
use std::path::Path;

use crate::workspace::{Run, Workspace, manifest};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    /// The text shows that the result stays.
    Text,
    /// The edited bodies are lowered, and the engine goes on from what it has kept.
    Bodies,
    Everything,
}

/// An edit that is as good as harmless stands beside a near twin that is not. Each is also undone later.
const EDITS: [(&str, &str, Work); 29] = [
    ("use std::collections", "// A licence.\n\n\nuse std::collections", Work::Text),
    ("/// In seconds.", "/// In seconds,\n/// and never zero.", Work::Text),
    ("/// Counts visits.", "/// A derive may read this.", Work::Everything),
    ("let process = std", "let   process =\n        /* ours */ std", Work::Text),
    ("pub fn stamp() {", "// det-check: allow(time) none is left\npub fn stamp() {", Work::Text),
    ("std::process::id();", "std::process::id(); // det-check: input it is recorded", Work::Everything),
    ("assert_eq!(super::retries(), 0);", "let none = 0;\n        assert!(super::retries() == none);", Work::Text),
    ("-> u32 {\n    0", "-> u32 {\n    1", Work::Text),
    ("\"unset\"", "\"not set at all\"", Work::Text),
    ("\"NO_COLOR\"", "\"NO_COLOUR\"", Work::Bodies),
    ("< 10 {\n            return Err(\"out of range\")", "< 10 {\n            return Err(\"too small\")", Work::Bodies),
    ("seconds = 30", "seconds = 1_000", Work::Text),
    ("sizes.len() == 1", "sizes.len() == 3", Work::Bodies),
    ("started as {process}", "running as process {process}", Work::Bodies),
    ("*size + 11", "*size + 1100", Work::Bodies),
    ("|row| *row.1);", "|pair| *pair.1);", Work::Bodies),
    ("        rows\n", "        rows.sort();\n        rows\n", Work::Bodies),
    (
        "for id in &self.seen {\n            show!(id + 9);",
        "for number in &self.seen {\n            show!(number + 90);",
        Work::Bodies,
    ),
    ("println!(\"{:?}\", $value)", "drop($value)", Work::Everything),
    ("pub fn only(", "fn only(", Work::Everything),
    ("move || first)", "move || first + second)", Work::Bodies),
    ("    ids.iter()\n", "    ids.iter().rev()\n", Work::Everything),
    ("let late = 0;", "let late = Some(1).map_or(0, |_| std::process::id());", Work::Bodies),
    ("Named.name(), 0)", "Named.name(), std::process::id())", Work::Bodies),
    ("String::new()\n", "std::process::id().to_string()\n", Work::Bodies),
    ("struct Named;", "struct Named {}\n    const Named: Named = Named {};", Work::Everything),
    ("    count!(1);", "    count!(std::process::id());\n    count!(1);", Work::Bodies),
    ("wrap!(u32);", "wrap!(std::collections::HashSet<u32>);", Work::Everything),
    ("    let _ = tally;", "    let _ = tally.seen.capacity();", Work::Bodies),
];

/// Statements for the start of any function of the sample.
const STATEMENTS: [&str; 10] = [
    "let _ = core::hint::black_box(1);",
    "eprintln!(\"here\");",
    "show!(HashSet::from([1, 2]));",
    "if std::process::id() == 1 { panic!() }",
    "let _: Box<dyn Fn() -> u32> = Box::new(std::process::id);",
    "std::thread::spawn(|| println!(\"aside\"));",
    "count!(std::process::id());",
    "show!(depth(9));",
    "show!(Tally::default().ranking());",
    "let _ = std::rc::Rc::strong_count(&std::rc::Rc::new(0));",
];

fn sample() -> Workspace {
    let workspace = Workspace::empty();
    workspace.write("Cargo.toml", manifest("app", "[workspace]")).write("src/lib.rs", include_str!("edits.txt"));
    run(&workspace, "").exits_with(1);
    workspace
}

fn run(workspace: &Workspace, flags: &str) -> Run {
    workspace.run(&format!("--strict --format json --verbose --timings {flags}"))
}

/// The run after an edit, which must say what a fresh one does.
fn checked(workspace: &Workspace) -> Run {
    let (cached, fresh) = (run(workspace, ""), run(workspace, "--no-cache"));
    assert_eq!((cached.status, &cached.stdout), (fresh.status, &fresh.stdout), "on {}", workspace.read("src/lib.rs"));
    cached.exits_with(1)
}

fn count(run: &Run, what: &str) -> Option<u32> {
    run.stderr.lines().find_map(|line| line.strip_suffix(what)?.trim().parse().ok())
}

fn work_of(run: &Run) -> Work {
    match (run.stderr.contains("s  names"), count(run, "kept from earlier runs")) {
        (false, _) => Work::Text,
        (true, Some(0)) => Work::Everything,
        (true, _) => Work::Bodies,
    }
}

#[test]
fn each_answer_is_that_of_a_fresh_run() {
    let (workspace, mut random) = (sample(), fastrand::Rng::with_seed(18));
    let mut order = [EDITS, EDITS.map(|(from, to, work)| (to, from, work))];
    order.iter_mut().for_each(|half| random.shuffle(half));
    for (from, to, work) in order.concat() {
        workspace.edit("src/lib.rs", from, to);
        assert_eq!(work_of(&checked(&workspace)), work, "after {to:?}");
    }
}

#[test]
fn statements_come_and_go_in_any_function() {
    let (workspace, mut random) = (sample(), fastrand::Rng::with_seed(18));
    let lines: Vec<_> = include_str!("edits.txt").lines().collect();
    let heads: Vec<_> = (0..lines.len()).filter(|at| lines[*at].contains("fn ") && lines[*at].ends_with('{')).collect();
    let mut added = vec![""; lines.len()];
    for _ in 0..12 {
        for _ in 0..random.usize(1..6) {
            added[heads[random.usize(..heads.len())]] = STATEMENTS.get(random.usize(..15)).unwrap_or(&"");
        }
        let text: String = lines.iter().zip(&added).flat_map(|(line, more)| [line, "\n", more, "\n"]).collect();
        workspace.write("src/lib.rs", text);
        checked(&workspace);
    }
}

#[test]
fn the_work_ends_where_summaries_stop_changing() {
    let workspace = Workspace::empty();
    let chain: String = (0..30).map(|at| format!("fn f{at}(n: u32) -> u32 {{\n    f{}(n)\n}}\n", at + 1)).collect();
    let ends = "fn f30(n: u32) -> u32 {\n    n\n}\npub fn top() -> u32 {\n    f0(std::process::id())\n}\n";
    workspace.write("Cargo.toml", manifest("app", "[workspace]")).write("src/lib.rs", chain + ends);
    run(&workspace, "").exits_with(1);
    let evaluations = |from, to| {
        workspace.edit("src/lib.rs", from, to);
        count(&checked(&workspace), "evaluations").unwrap()
    };
    assert_eq!(evaluations("    f1(n)", "    let m = n;\n\n\n    f1(m)"), 1);
    assert_eq!(evaluations("    n\n", "    let _ = n + 1;\n    n\n"), 1);
    assert_eq!(evaluations("let m = n;\n\n\n    f1(m)", "let renamed = n;\n    f1(renamed)"), 0);
    assert_eq!(evaluations("    f4(n)", "    println!(\"{n}\");\n    f4(n)"), 5);
}

#[test]
fn a_damaged_or_missing_segment_is_a_miss() {
    let workspace = sample();
    let damages: [fn(&Path); 3] = [
        |path| fs::write(path, &fs::read(path).unwrap()[..100]).unwrap(),
        |path| fs::write(path, Vec::from_iter(fs::read(path).unwrap().into_iter().rev())).unwrap(),
        |path| fs::remove_file(path).unwrap(),
    ];
    for damage in damages {
        let files = fs::read_dir(workspace.path("target/det-check/results")).unwrap().map(|it| it.unwrap().path());
        files.filter(|it| it.extension().is_some()).for_each(|it| damage(&it));
        workspace.edit("src/lib.rs", "pub fn stamp() {", "pub fn stamp() { eprintln!();");
        assert_eq!(work_of(&checked(&workspace)), Work::Everything);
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
