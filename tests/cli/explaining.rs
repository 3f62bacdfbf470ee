//! `explain FILE:LINE` and `--statistics`.

use expect_test::expect;

use crate::workspace::Workspace;

const PROGRAM: &str = r#"use std::collections::{BTreeMap, HashMap};

struct Stock {
    counts: HashMap<String, usize>,
}

fn names(stock: &Stock) -> Vec<&String> {
    stock.counts.keys().collect()
}

fn main() {
    let stock = Stock { counts: std::env::args().zip(0..).collect() };
    println!("{}", stock.counts.values().sum::<usize>());
    let mut sorted: Vec<_> = stock.counts.keys().collect();
    sorted.sort();
    println!("{sorted:?} {}", names(&stock).len());
    for pair in &BTreeMap::from([(1, 2), (3, 4)]) {
        println!("{pair:?}");
    }
    // det-check: allow(hash-order) only for debugging
    eprintln!("{:?}", stock.counts);
    let first = stock.counts.keys().next();
    println!("{first:?}");
    println!("{:?} {:?}", stock.counts, std::time::Instant::now());
}
"#;

#[test]
fn a_line_has_its_finding_or_the_reason_for_none() {
    let workspace = Workspace::with_main(PROGRAM);
    let explain = |place: &str| workspace.run(&format!("explain {place}")).exits_with(0).stdout;
    let text = [8, 13, 14, 17, 21, 22, 2].map(|line| explain(&format!("src/main.rs:{line}"))).concat();
    expect![[r#""#]].assert_eq(&text);
    assert_eq!(explain("./src/main.rs:22:17:"), explain("src/main.rs:22"), "as copied from a report");
    assert_eq!(explain("src/main.rs:23"), explain("src/main.rs:22"), "the sink leads to the finding");

    workspace.write("src/unused.rs", "fn main() {}");
    workspace.run("explain src/unused.rs:1").is_refused(&["not in the code that was checked"]);
    workspace.run("explain src/gone.rs:1").is_refused(&["cannot read src/gone.rs"]);
    workspace.run("explain src/main.rs:99").is_refused(&["ends at line 25"]);
    assert!(workspace.run("explain src/main.rs").exits_with(2).stderr.contains("a place needs a line"));
}

#[test]
fn statistics_count_by_rule_file_and_cause() {
    let workspace = Workspace::with_main(PROGRAM);
    let counts = workspace.run("--statistics").exits_with(1).stdout;
    expect![[r#""#]].assert_eq(&counts);
    let beside = workspace.run("--statistics --format sarif").exits_with(1);
    assert!(beside.stdout.starts_with('{') && beside.stderr == counts, "{}", beside.stderr);
}
