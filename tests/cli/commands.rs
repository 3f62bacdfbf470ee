//! The commands other than the check and the baseline.

use det_check_ir::Rule;

use crate::workspace::Workspace;

#[test]
fn help_has_examples_and_needs_no_workspace() {
    let nowhere = Workspace::empty();
    let help = nowhere.run("det-check --help").exits_with(0).stdout;
    assert!(help.contains("Usage: cargo det-check") && help.contains("Examples:"), "{help}");
    assert_eq!(nowhere.run("--version").stdout, format!("cargo-det-check {}\n", env!("CARGO_PKG_VERSION")));
    assert!(nowhere.run("--frobnicate").exits_with(2).stderr.contains("--frobnicate"));
}

#[test]
fn explain_lists_and_describes_the_rules() {
    let nowhere = Workspace::empty();
    assert_eq!(nowhere.run("explain").exits_with(0).stdout.lines().count(), Rule::ALL.len());
    assert!(nowhere.run("explain fs-order").exits_with(0).stdout.starts_with("fs-order (default: error)\n"));
    assert!(nowhere.run("explain hash_order").exits_with(2).stderr.contains("did you mean `hash-order`?"));
}

#[test]
fn completions_know_the_flags_and_the_rules() {
    let nowhere = Workspace::empty();
    for shell in ["bash", "zsh", "fish"] {
        let script = nowhere.run(&format!("completions {shell}")).exits_with(0).stdout;
        assert!(script.contains("no-baseline") && script.contains("child-process"), "{shell}");
    }
}

#[test]
fn infer_prints_the_matching_functions() {
    let workspace =
        Workspace::with_main("fn read_id() -> u32 {\n    std::process::id()\n}\nfn main() {\n    read_id();\n}");
    let run = workspace.run("infer read_").exits_with(0);
    assert_eq!(run.stdout, "// app::read_id at src/main.rs:1:4\n#[nondet]\nfn read_id()\n");
    workspace.run("infer write_").is_refused(&["`write_`"]);
}
