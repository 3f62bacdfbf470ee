use std::sync::LazyLock;

use det_check_rerun::{CargoOptions, CargoTarget, Cause, Plan, Subject, TargetKind, VariedVariable};
use expect_test::expect;
use serde_json::json;

use crate::{Folder, command, each, error, run};

const MANIFEST: &str = r#"
[package]
name = "demo"
version = "1.2.3"
edition = "2021"

[[test]]
name = "custom"
harness = false

[workspace]
members = ["derive"]
default-members = [".", "derive"]
"#;

const MAIN: &str = r#"
fn main() {
    println!("{:?} {}", std::env::args().nth(1), std::env::var("CARGO_PKG_VERSION").unwrap());
    println!("{}", std::env::var("MODE").unwrap_or_default());
}

#[cfg(test)]
mod tests {
    fn mode() -> String { std::env::var("MODE").unwrap_or_default() }
    #[test] fn steady() { assert!(std::path::Path::new("src/main.rs").exists()) }
    #[test] fn steady_but_noisy() { println!("mode {}", mode()) }
    #[test] fn flaky() { assert!(mode() != "b") }
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore] fn slow() { std::process::abort() }
    #[test] fn fails_first() { panic!("one") }
    #[test] fn fails_second() { panic!("two") }
}
"#;

/// Under Cargo's folder for the scratch files of tests, so that later runs find it built.
static MANIFEST_PATH: LazyLock<String> = LazyLock::new(|| {
    let root = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("rerun-demo");
    for (name, contents) in [
        ("Cargo.toml", MANIFEST),
        ("src/main.rs", MAIN),
        ("examples/hello.rs", "fn main() { println!(\"hello\") }"),
        ("tests/custom.rs", "fn main() {}"),
        ("derive/Cargo.toml", "[package]\nname = \"derive\"\nedition = \"2021\"\n[lib]\nproc-macro = true\n"),
        ("derive/src/lib.rs", "#[test] fn links_to_shared_std() {}"),
    ] {
        let path = root.join(name);
        if std::fs::read_to_string(&path).ok().as_deref() != Some(contents) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, contents).unwrap();
        }
    }
    root.join("Cargo.toml").to_str().unwrap().to_owned()
});

fn plan(subject: Subject) -> Plan {
    let target = MANIFEST_PATH.replace("Cargo.toml", "target");
    let flags = ["--quiet", "--target-dir", &target].map(Into::into).into();
    let cargo = CargoOptions { manifest_path: Some(MANIFEST_PATH.as_str().into()), flags };
    Plan { tries: 4, cargo, vary_env: vec![VariedVariable::parse("MODE=a,a,b,a")], ..Plan::new(subject) }
}

fn bin(name: &str) -> Plan {
    plan(Subject::Bin { name: name.to_owned(), arguments: vec!["first".into()] })
}

fn cause(rule: &str, sink: &str) -> Cause {
    let (file, message) = ("src/main.rs".to_owned(), format!("something reaches {sink}"));
    Cause { rule: rule.to_owned(), file, line: 4, column: 20, message, sinks: vec![sink.to_owned()] }
}

#[test]
fn a_difference_comes_with_the_causes_that_reach_it_first() {
    let report = det_check_rerun::run(&bin("demo"), |target, _| {
        let expected =
            CargoTarget { package: "demo".into(), kind: TargetKind::Bin, name: "demo".into(), as_test: false };
        assert_eq!(*target, expected);
        Ok(vec![cause("time", "file"), cause("env", "stdout")])
    });
    expect![[r#"
        varies: bin `demo` had 2 distinct outcomes in 4 tries
          3 of 4: exit status 0, stdout 79d7ca56 (first in try 1)
          1 of 4: exit status 0, stdout 525c0889 (first in try 3)

        stdout differs, first at line 2
          --- try 1, MODE=a
          +++ try 3, MODE=b
           Some("first") 1.2.3
          -a
          +b

        candidate causes, from the static check of bin `demo`:
          src/main.rs:4:20: [env] something reaches stdout
          src/main.rs:4:20: [time] something reaches file
    "#]]
    .assert_eq(&report.unwrap().to_human(false));
}

#[test]
fn no_findings_and_a_failed_static_check_are_told_apart() {
    let human = |answer: Result<Vec<Cause>, String>| {
        det_check_rerun::run(&bin("demo"), |_, _| answer.clone()).unwrap().to_human(false)
    };
    assert!(
        human(Ok(Vec::new())).contains("no candidate causes: the static check has no finding that bin `demo` reaches")
    );
    assert!(human(Err("no std".into())).contains("no candidate causes: the static check of bin `demo` failed: no std"));
}

#[test]
fn a_target_that_agrees_is_not_checked_statically() {
    let report = run(&plan(Subject::Example { name: "hello".into(), arguments: Vec::new() }));
    assert_eq!((&report["verdict"], &report["series"][0]["target"]["kind"]), (&json!("agrees"), &json!("example")));
}

#[test]
fn tests_run_alone_and_those_that_vary_are_listed_with_their_rate() {
    let mut checked = 0;
    let report = det_check_rerun::run(&plan(Subject::Tests { filter: None }), |target, tests| {
        assert!(target.as_test);
        assert_eq!(tests, ["tests::flaky", "tests::steady_but_noisy"]);
        checked += 1;
        Ok(Vec::new())
    });
    assert_eq!(checked, 1);
    let human = report.unwrap().to_human(false);
    let summary =
        human[human.rfind("varies: ").unwrap()..].lines().map(|line| line.split(", and stderr").next().unwrap());
    expect![[r#"
        varies: 2 of 8 tests varied in 4 tries each
          tests::flaky: the verdict varies, failing in 1 of 4 tries (25%)
          tests::steady_but_noisy: always passes, but the output varies in 1 of 4 tries (25%)
          Not run: 1 ignored test, and doc tests.
          The others' agreement is evidence, not proof. With 95% confidence, 4 tries rule out
          a variation that shows in 63.2% of runs or more, with this input on this machine.
        warning: every try of `tests::fails_first` failed (exit status 101)
        warning: every try of `tests::fails_second` failed (exit status 101)"#]]
    .assert_eq(&summary.collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_filter_selects_tests_and_must_select_one() {
    let filtered = |filter: &str| Plan { vary_env: Vec::new(), ..plan(Subject::Tests { filter: Some(filter.into()) }) };
    assert_eq!(each(&run(&filtered("steady"))["series"], "test"), json!(["tests::steady", "tests::steady_but_noisy"]));
    assert_eq!(each(&run(&filtered("custom"))["series"], "test"), json!(["custom"]));
    assert!(error(&filtered("absent")).starts_with("no test has `absent` in its name"));
    assert!(error(&filtered("slow")).starts_with("every selected test is ignored"));
}

#[test]
fn cargo_test_itself_agrees_under_the_default_masks() {
    let target = Folder::new();
    for format in ["--format=pretty", "--format=terse"] {
        let words =
            [env!("CARGO"), "test", "--bin=demo", "--manifest-path", &MANIFEST_PATH, "--target-dir", &target.text("")];
        let report = run(&Plan { tries: 4, ..command(&[&words[..], &["--", format, "--test-threads=4"]].concat()) });
        assert_eq!(report["verdict"], "agrees", "{report:#}");
        assert_eq!(report["series"][0]["outcomes"][0]["status"]["code"], 101);
    }
}

#[test]
fn a_failed_build_is_an_error() {
    assert_eq!(error(&bin("absent")), "the build failed (exit status 101), so nothing was run");
}
