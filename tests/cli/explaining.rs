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
    expect![[r#"
        note: this walk is harmless: the order leaves `names`, but shows at no sink that is on
          ┌─ src/main.rs:8:5
          │
        8 │     stock.counts.keys().collect()
          │     ^^^^^^^^^^^^^^^^^^^ walked here

        note: this walk is harmless: all that `main` does with the elements has the same outcome in any order
           ┌─ src/main.rs:13:20
           │
        13 │     println!("{}", stock.counts.values().sum::<usize>());
           │                    ^^^^^^^^^^^^^^^^^^^^^ walked here

        note: this walk is harmless: the elements are sorted, and no two of them that differ can tie
           ┌─ src/main.rs:14:30
           │
        14 │     let mut sorted: Vec<_> = stock.counts.keys().collect();
           │                              ^^^^^^^^^^^^^^^^^^^ walked here
        15 │     sorted.sort();
           │     ------------- the order is gone after this

        note: this walk is harmless: the order of this `BTreeMap` does not depend on a hash
           ┌─ src/main.rs:17:17
           │
        17 │     for pair in &BTreeMap::from([(1, 2), (3, 4)]) {
           │                 ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ walked here

        warning[hash-order]: the order of `stock.counts` reaches stderr
           ┌─ src/main.rs:21:23
           │
        21 │     eprintln!("{:?}", stock.counts);
           │     ---------         ^^^^^^^^^^^^ `Debug` visits it in a different order on each run
           │     │
           │     printed here
           │
           = a check does not show it, because a comment suppresses it
           = help: make `counts` a `BTreeMap`

        error[hash-order]: the order of `stock.counts` reaches stdout
           ┌─ src/main.rs:22:17
           │
        22 │     let first = stock.counts.keys().next();
           │                 ^^^^^^^^^^^^^^^^^^^ ---- 2. the result depends on which element comes where
           │                 │
           │                 1. visited in a different order on each run
        23 │     println!("{first:?}");
           │     --------------------- 3. printed here
           │
           = help: make `counts` a `BTreeMap`, or sort the entries by key first
           = fix: make `counts` a `BTreeMap`
             1 - use std::collections::{BTreeMap, HashMap};
             1 + use std::collections::BTreeMap;
             4 -     counts: HashMap<String, usize>,
             4 +     counts: BTreeMap<String, usize>,

        src/main.rs:2: no finding touches this line, and the checked code has no walk over a table and no source on it
    "#]]
    .assert_eq(&text);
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
    expect![[r#"
        errors  warnings  rule
             2         0  hash-order
             0         1  time

        errors  warnings  file
             2         1  src/main.rs

        errors  warnings  cause
             2         0  `Stock::counts` at src/main.rs:4:5
             0         1  `Instant::now`

        det-check: 2 errors (2 hash-order), 1 warning (1 time)
          `--fix` has an edit for 2 findings
          not shown: 1 suppressed
          2 functions checked, 0 not analysed
    "#]]
    .assert_eq(&counts);
    let beside = workspace.run("--statistics --format sarif").exits_with(1);
    assert!(beside.stdout.starts_with('{') && beside.stderr == counts, "{}", beside.stderr);
}
