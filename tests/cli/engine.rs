//! The answer depends on the program alone, and is there at any budget.

use serde_json::Value;

use crate::workspace::{Run, Workspace};

/// A recursive group across three modules. Of what `Tree` holds, only `stamp` varies.
const MODULES: [(&str, &[&str]); 4] = [
    (
        "tree",
        &[
            "pub struct Tree { pub name: String, pub stamp: u32, pub children: Vec<Tree> }",
            "pub fn leaf(name: &str) -> Tree {\n Tree { name: name.into(), stamp: std::process::id(), children: vec![] }\n}",
            "pub fn walk(tree: &Tree, visit: &mut dyn FnMut(&str)) { visit(&tree.name); crate::lists::all(tree, visit) }",
        ],
    ),
    (
        "lists",
        &[
            "pub fn all(tree: &crate::tree::Tree, visit: &mut dyn FnMut(&str)) {\n for it in &tree.children { crate::tables::one(it, visit) }\n}",
            "pub fn sorted(names: &std::collections::HashSet<String>) {\n let mut all: Vec<_> = names.iter().collect(); all.sort(); println!(\"{all:?}\");\n}",
        ],
    ),
    (
        "tables",
        &[
            "pub fn one(tree: &crate::tree::Tree, visit: &mut dyn FnMut(&str)) { crate::tree::walk(tree, visit) }",
            "pub fn unsorted(names: &std::collections::HashSet<String>) {\n for name in names {\n crate::tree::walk(&crate::tree::leaf(name), &mut |it| eprintln!(\"{it}\"));\n }\n}",
        ],
    ),
    (
        "clock",
        &[
            "pub fn now() -> std::time::Instant {\n std::time::Instant::now()\n}",
            "pub fn show() { println!(\"{:?}\", now()) }",
            "pub fn hide() { let _ = now(); }",
        ],
    ),
];

const CALLS: [&str; 5] = [
    "lists::sorted(&names);",
    "tables::unsorted(&names);",
    "clock::show();",
    "clock::hide();",
    "tree::walk(&tree::leaf(\"root\"), &mut |it| println!(\"{it}\"));",
];

#[test]
fn the_order_of_files_items_and_calls_makes_no_difference() {
    for seed in 0..4 {
        let workspace = shuffled(seed);
        let run = |jobs| workspace.run(&format!("--strict --no-cache --format sarif --jobs {jobs}")).exits_with(1);
        let alone = run(1);
        assert_eq!(alone.stdout, run(8).stdout, "seed {seed}");
        let expected = ["hash-order: for name in names {", "time: std::time::Instant::now()"];
        assert_eq!(origins(&workspace, &alone), expected, "seed {seed}");
    }
}

#[test]
fn without_a_budget_every_leak_is_still_found_and_says_that_it_is_coarse() {
    let workspace = shuffled(0);
    let found = origins(&workspace, &workspace.run("--strict --no-cache --step-budget 0 --format sarif").exits_with(1));
    assert!(found.iter().any(|it| it == "hash-order: for name in names {"), "{found:?}");
    assert!(found.iter().any(|it| it == "time: std::time::Instant::now()"), "{found:?}");
    assert!(!found.iter().any(|it| it.starts_with("unanalyzed")), "{found:?}");

    let notes = |flags: &str| workspace.run(flags).exits_with(1).stdout.matches("which was analysed coarsely").count();
    assert_eq!(notes("--strict --no-cache --step-budget 0"), found.len());
    assert_eq!(notes("--strict --no-cache"), 0);
}

#[test]
fn coarse_code_keeps_each_static_that_its_callees_write() {
    for name in ["A", "B", "C"] {
        let workspace = Workspace::with_main(&format!(
            "use std::sync::atomic::{{AtomicU32, Ordering::SeqCst}};
            static A: AtomicU32 = AtomicU32::new(0);
            static B: AtomicU32 = AtomicU32::new(0);
            static C: AtomicU32 = AtomicU32::new(0);
            fn reset() {{ A.store(0, SeqCst); B.store(0, SeqCst); C.store(0, SeqCst); }}
            fn inner() {{ reset(); {name}.store(std::process::id(), SeqCst); }}
            fn outer() {{ inner() }}
            fn main() {{ outer(); println!(\"{{}}\", {name}.load(SeqCst)); }}"
        ));
        let run = workspace.run("--strict --no-cache --step-budget 0 --format short").exits_with(1);
        assert_eq!(run.findings(), ["src/main.rs:6 error[process-id]"], "{name}");
    }
}

#[test]
fn a_call_of_unknown_code_is_followed_through_a_huge_recursive_group() {
    const MEMBERS: usize = 200;
    let filler = ["n"; 60].join(" ^ ");
    let member = |at| format!("fn step{at}(n: u32) {{ if n > 0 {{ step{}(({filler}) / 2) }} }}\n", at + 1);
    let workspace = Workspace::with_main(&format!(
        "fn nest(n: u32, visit: &mut dyn FnMut(u32)) {{ if n > 0 {{ nest(n - 1, &mut |it| visit(it)) }} else {{ visit(1) }} }}
        fn last(n: u32) {{ println!(\"{{}}\", std::process::id()); step0(n); a() }}
        fn a() {{ b() }} fn b() {{ c() }} fn c() {{ d() }} fn d() {{}} // puts the group above `idle`
        {}fn step{MEMBERS}(n: u32) {{ last(n / 2) }}
        fn idle() {{ nest(9, &mut |_| ()) }}
        fn main() {{ idle(); nest(9, &mut |it| step0(it)) }}",
        (0..MEMBERS).map(member).collect::<String>()
    ));
    let run = |jobs| workspace.run(&format!("--strict --no-cache --format short --jobs {jobs}")).exits_with(1);
    assert_eq!(run(1).findings(), ["src/main.rs:2 error[process-id]"]);
    assert_eq!(run(1).stdout, run(8).stdout);
}

fn shuffled(seed: u64) -> Workspace {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut permuted = |lines: &[&str]| {
        let mut lines = lines.to_vec();
        random.shuffle(&mut lines);
        lines.join("\n")
    };
    let files = permuted(&["a", "b", "c", "d"]);
    let files: Vec<_> = files.lines().zip(MODULES).collect();
    let modules: Vec<_> =
        files.iter().map(|(file, (name, _))| format!("#[path = \"{file}.rs\"] mod {name};")).collect();
    let (modules, calls) = (permuted(&modules.iter().map(String::as_str).collect::<Vec<_>>()), permuted(&CALLS));
    let workspace =
        Workspace::with_main(&format!("{modules}\nfn main() {{\nlet names = std::env::args().collect();\n{calls}\n}}"));
    for (file, (_, items)) in files {
        workspace.write(&format!("src/{file}.rs"), permuted(items));
    }
    workspace
}

/// The rule of each finding with the text of its line, sorted.
fn origins(workspace: &Workspace, run: &Run) -> Vec<String> {
    let log: Value = serde_json::from_str(&run.stdout).unwrap();
    let origin = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let text = workspace.read(place["artifactLocation"]["uri"].as_str().unwrap());
        let line = text.lines().nth(place["region"]["startLine"].as_u64().unwrap() as usize - 1).unwrap();
        format!("{}: {}", result["ruleId"].as_str().unwrap(), line.trim())
    };
    let mut all: Vec<_> = log["runs"][0]["results"].as_array().unwrap().iter().map(origin).collect();
    all.sort();
    all
}
