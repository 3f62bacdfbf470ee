//! Recording findings, and recognising them again.

use std::fs;
use std::path::PathBuf;

use det_check_ir::Rule;
use det_check_report::{Baseline, Format, Level};
use expect_test::expect;
use tempfile::TempDir;

use crate::scene::Scene;

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("baseline.toml")
    }

    fn text(&self) -> String {
        fs::read_to_string(self.path()).unwrap()
    }

    /// Moves the scene into the folder, under its baseline.
    fn adopt(&self, mut scene: Scene) -> Scene {
        scene.root = self.0.path().to_owned();
        scene.baseline = Baseline::read(&self.path()).unwrap();
        scene
    }

    fn record(&self, scene: Scene) -> String {
        self.adopt(scene).report().write_baseline(&self.path()).unwrap().to_string()
    }
}

/// A finding for each origin and sink.
fn scene(text: &str, findings: &[(&str, &str)]) -> Scene {
    let mut scene = Scene::new(text);
    for (origin, sink) in findings {
        scene.printed(Rule::HashOrder, origin, &[sink]);
    }
    scene
}

fn original() -> Scene {
    scene("let keys = index(a, b).keys();\nprint(keys);", &[("index(a, b).keys()", "print(keys)")])
}

fn two_packages() -> Scene {
    let mut scene = original().with_file("lib", "lib/a.rs", "log(now()); log(peer())");
    scene.printed(Rule::Time, "now()", &["log(now())"]);
    scene.printed(Rule::Network, "peer()", &["log(peer())"]);
    scene
}

#[test]
fn the_file_has_each_error_and_warning_and_no_positions() {
    let folder = Folder::new();
    assert_eq!(folder.record(two_packages()), "2 findings (2 added, 0 removed)");
    let text = folder.text();
    expect![[r##"
        # Findings of cargo-det-check that are known and not yet fixed. Only new ones are reported.
        # `cargo det-check baseline` writes this file.
        version = 1

        [[finding]]
        package = "app"
        file = "src/main.rs"
        item = "app::main"
        rule = "hash-order"
        code = "index(a, b).keys()"
        reaches = "print(keys)"

        [[finding]]
        package = "lib"
        file = "lib/a.rs"
        item = "lib::main"
        rule = "time"
        code = "now()"
        reaches = "log(now())"
    "##]]
    .assert_eq(&text);
    expect![[r#"
        det-check: no new findings
          only counted: 1 network (`-W RULE` shows them)
          not shown: 2 in the baseline
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&folder.adopt(two_packages()).render(Format::Human));

    assert_eq!(folder.record(two_packages()), "2 findings (0 added, 0 removed)");
    assert_eq!(folder.text(), text);
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 1);
}

#[test]
fn an_entry_survives_moves_reformatting_and_other_edits() {
    let folder = Folder::new();
    folder.record(original());
    let origin = "index(\r\n        a, // the first\r\n        b,\r\n    )\r\n    .keys()";
    let edited =
        scene(&format!("\r\n\r\nmore();\r\nlet names = {origin};\r\nshow(names);"), &[(origin, "show(names)")]);
    assert_eq!(folder.adopt(edited).shown(), [""; 0]);
}

#[test]
fn an_entry_survives_edits_in_its_closure() {
    let folder = Folder::new();
    let walk = |code: &str| scene(code, &[(code, code)]);
    folder.record(walk("map.retain(|k, _| print(k))"));
    assert_eq!(folder.adopt(walk("map.retain(|key, _| {\n    show(key)\n})")).shown(), [""; 0]);
}

#[test]
fn an_entry_does_not_hide_a_second_finding_of_its_shape() {
    let folder = Folder::new();
    folder.record(original());
    let text = "let new = index(a, b).keys();\nprint(new);\nlet keys = index(a, b).keys();\nprint(keys);";
    let findings = [("new = «index(a, b).keys()»", "print(new)"), ("keys = «index(a, b).keys()»", "print(keys)")];
    assert_eq!(folder.adopt(scene(text, &findings)).shown(), ["src/main.rs:1:11: error[hash-order]"]);
}

#[test]
fn a_stale_entry_is_a_warning_at_any_level() {
    let folder = Folder::new();
    folder.record(original());
    let fixed = || scene("let keys = index(a, b).keys();", &[]);
    let mut strict = folder.adopt(fixed());
    strict.policy.workspace.levels.insert(Rule::UnusedSuppression, Level::Deny);
    assert!(!strict.report().has_errors());
    expect![[r#"
        warning[unused-suppression]: stale baseline entry: `app::main` has no hash-order finding at `index(a, b).keys()`
          ┌─ baseline.toml:5:1
          │
        5 │ [[finding]]
          │ ^^^^^^^^^^^ matches nothing
          │
          = help: run `cargo det-check baseline` to remove it

        det-check: 1 warning (1 unused-suppression)
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&strict.verbose());
    assert_eq!(folder.record(fixed()), "0 findings (0 added, 1 removed)");
    assert_eq!(folder.adopt(fixed()).shown(), [""; 0]);
}

#[test]
fn a_run_on_some_packages_keeps_the_other_entries() {
    let folder = Folder::new();
    folder.record(two_packages());
    let only_app = || {
        let mut scene = scene("fixed();", &[]);
        scene.coverage.packages.insert("lib".into(), false);
        scene
    };
    assert_eq!(folder.adopt(only_app()).shown().len(), 1);
    assert_eq!(
        folder.record(only_app()),
        "1 finding (0 added, 1 removed, 1 kept from code that this run did not check)"
    );
    assert!(folder.text().contains("lib/a.rs"));
}

#[test]
fn a_finding_that_needs_another_package_is_kept_without_it() {
    let folder = Folder::new();
    let library = || Scene::empty().with_file("lib", "lib/a.rs", "map.keys()");
    let mut both = library().with_file("app", "src/main.rs", "print(keys)");
    both.printed(Rule::HashOrder, "map.keys()", &["print(keys)"]);
    folder.record(both);
    let mut alone = library();
    alone.coverage.packages.insert("app".into(), false);
    assert_eq!(folder.adopt(alone).shown(), [""; 0]);
}

#[test]
fn an_entry_that_needs_flags_is_kept_without_them_until_its_code_is_gone() {
    let folder = Folder::new();
    let mut with_tests = original();
    with_tests.coverage.widened_by.insert("--all-targets".into());
    folder.record(with_tests);
    assert_eq!(folder.adopt(scene("let keys = index(a, b).keys();", &[])).shown(), [""; 0]);
    assert_eq!(folder.adopt(scene("nothing();", &[])).shown().len(), 1);

    folder.record(original());
    let mut narrow = scene("let keys = index(a, b).keys();", &[]);
    narrow.coverage.narrowed_by.insert("--lib".into());
    assert_eq!(folder.adopt(narrow).shown(), [""; 0]);
}

#[test]
fn generated_code_has_the_same_entry_in_any_target_folder() {
    let folder = Folder::new();
    let generated = |path: &str| {
        let mut scene = Scene::empty().with_file("app", path, "print(&map)");
        scene.printed(Rule::HashOrder, "&map", &["print(&map)"]);
        scene
    };
    folder.record(generated("target/debug/build/app-0123456789abcdef/out/table.rs"));
    assert_eq!(folder.adopt(generated("/ci/release/build/app-fedcba9876543210/out/table.rs")).shown(), [""; 0]);
}

#[test]
fn the_file_may_have_been_saved_on_windows() {
    let folder = Folder::new();
    folder.record(original());
    fs::write(folder.path(), format!("\u{feff}{}", folder.text().replace('\n', "\r\n"))).unwrap();
    assert_eq!(folder.adopt(original()).shown(), [""; 0]);
}

#[test]
fn an_empty_file_has_no_entries() {
    let folder = Folder::new();
    fs::write(folder.path(), "\n").unwrap();
    assert_eq!(folder.record(original()), "1 finding (1 added, 0 removed)");
}

#[test]
fn a_damaged_file_gives_its_place_and_a_remedy() {
    let folder = Folder::new();
    folder.record(original());
    let good = folder.text();
    let mut errors = String::new();
    for text in [
        good.replace("version = 1", "version = 2\nfuture = true"),
        good.replace("[[finding]]", "<<<<<<< HEAD\n[[finding]]"),
        good.replace("item =", "iten ="),
        good.replace("version = 1", ""),
    ] {
        fs::write(folder.path(), text).unwrap();
        errors += &format!("{}\n", Baseline::read(&folder.path()).unwrap_err());
    }
    expect![[r#"
        baseline.toml:3:11: the baseline has version 2, and this checker reads version 1
        help: update cargo-det-check, or delete the file and run `cargo det-check baseline`
        baseline.toml:5:9: invalid baseline: key with no value, expected `=`
        help: resolve the merge conflict by keeping the entries of both sides
        baseline.toml:8:1: invalid baseline: unknown field `iten`, expected one of `package`, `file`, `item`, `rule`, `code`, `reaches`, `seen-from`, `seen-with`
        help: correct the file, or delete it and run `cargo det-check baseline`
        baseline.toml:1:1: invalid baseline: missing field `version`
        help: correct the file, or delete it and run `cargo det-check baseline`
    "#]].assert_eq(&errors.replace(folder.path().to_str().unwrap(), "baseline.toml"));
}

#[test]
fn an_entry_survives_the_renaming_of_a_variable() {
    let function = |body: &str, origin: &str| {
        scene(&format!("fn show(map: Map) {{ {body} print(it); }}"), &[(origin, "print(it)")])
    };
    let shown = |old: &str, new: &str, rest: &str| {
        let folder = Folder::new();
        folder.record(function(&format!("let it = {old};"), old));
        folder.adopt(function(&format!("let it = {new}; {rest}"), new)).shown().len()
    };
    for (old, new) in [
        ("map.keys()", "table.keys()"),
        ("&mut index(map, &key).rows", "&mut index(table, &name).rows"),
        (r#"format!("{map:?} is it")"#, r#"format!("{table:?} is it")"#),
        ("map.retain(|key, _| keep(key))", "table.retain(|name, _| keep(name))"),
    ] {
        assert_eq!(shown(old, new, ""), 0, "{new}");
        assert_eq!(shown(old, new, "sorted(map);"), 2, "`map` is still there, so {new} is new and the entry is stale");
    }
    for (old, new) in
        [("self.map.keys()", "self.table.keys()"), ("map.keys()", "table.values()"), ("map().keys()", "table().keys()")]
    {
        assert_eq!(shown(old, new, ""), 2, "{new} is no renaming");
    }
}
