//! What cannot be checked gets one clear message, and what can be still is.

use crate::workspace::{HASH_ORDER, Workspace};

#[test]
fn no_manifest_or_a_broken_one() {
    let workspace = Workspace::empty();
    workspace.run("--manifest-path Cargo.toml").is_refused(&["Cargo.toml", "--manifest-path"]);
    workspace.write("Cargo.toml", "[package]\nname = ");
    workspace.run("--format sarif --exit-zero").is_refused(&["Cargo.toml:2:"]);
}

#[test]
fn a_package_that_is_no_member() {
    Workspace::with_main("fn main() {}").run("-p other").is_refused(&["`other`", "app"]);
}

#[test]
fn a_syntax_error() {
    Workspace::with_main("fn main() {\n    let = 1;\n}").run("").is_refused(&["main.rs:2:"]);
}

#[test]
fn a_missing_module_file() {
    Workspace::with_main("fn main() {}\nmod absent;").run("").is_refused(&["main.rs:2:", "absent"]);
}

#[test]
fn a_file_that_is_not_utf8() {
    let workspace = Workspace::with_main("mod latin;\nfn main() {}");
    workspace.write("src/latin.rs", b"// caf\xe9\n").run("").is_refused(&["latin.rs", "UTF-8"]);
}

#[test]
fn nesting_past_the_limit() {
    let text = format!("fn main() {{ {}1{}; }}", "(".repeat(100_000), ")".repeat(100_000));
    Workspace::with_main(&text).run("").is_refused(&["main.rs:1:", "nest"]);
}

#[test]
fn a_baseline_that_is_missing_or_damaged_is_left_alone() {
    let workspace = Workspace::with_main(HASH_ORDER);
    workspace.run("--baseline absent.toml").is_refused(&["absent.toml"]);
    workspace.write("det-check-baseline.toml", "version = 1\n<<<<<<< HEAD\n");
    for command in ["", "baseline"] {
        workspace.run(command).is_refused(&["det-check-baseline.toml:2:", "merge conflict"]);
    }
    assert_eq!(workspace.read("det-check-baseline.toml"), "version = 1\n<<<<<<< HEAD\n");
}

#[test]
fn code_that_is_not_understood_is_a_warning_beside_the_other_findings() {
    let odd =
        "macro_rules! again { () => { again!() } }\npub fn endless() { again!() }\npub fn lost() { absent::call() }\n";
    let main = HASH_ORDER.replace("fn main() {", "fn main() { endless(); lost();");
    let run = Workspace::with_main(&format!("{main}{odd}")).run("--format short").exits_with(1);
    let findings = run.findings();
    assert_eq!(findings.len(), 3, "{}", run.stdout);
    assert_eq!(findings[0], "src/main.rs:5 error[hash-order]");
    assert!(findings[1..].iter().all(|finding| finding.ends_with("warning[unanalyzed]")), "{}", run.stdout);
    assert!(run.stdout.ends_with(" 2 not analysed\n"), "{}", run.stdout);
    assert_eq!(run.stderr, "");
}
