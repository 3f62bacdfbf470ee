//! Levels, sinks, exclusions, merging and order.

use det_check_ir::{FileId, Rule, Sink};
use det_check_report::{Format, Level, PackagePolicy};

use crate::scene::{Scene, source};

fn two_packages() -> Scene {
    let mut scene = Scene::new("print(clock()); print(&map); print(pid())").with_file("lib", "lib/a.rs", "log(now())");
    scene.printed(Rule::Time, "clock()", &["print(clock())"]);
    scene.printed(Rule::HashOrder, "&map", &["print(&map)"]);
    scene.printed(Rule::Time, "now()", &["log(now())"]);
    scene
}

#[test]
fn errors_come_first_and_then_paths_decide() {
    let scene = two_packages();
    assert!(scene.report().has_errors());
    assert_eq!(
        scene.shown(),
        ["src/main.rs:1:23: error[hash-order]", "lib/a.rs:1:5: warning[time]", "src/main.rs:1:7: warning[time]"]
    );
}

#[test]
fn the_origins_package_decides_the_level() {
    let mut scene = two_packages();
    scene.policy.workspace.levels.extend([(Rule::HashOrder, Level::Allow), (Rule::Time, Level::Allow)]);
    assert!(!scene.report().has_errors());
    let levels = [(Rule::Time, Level::Deny)].into();
    scene.policy.packages.insert("lib".into(), PackagePolicy { levels, ..PackagePolicy::default() });
    assert_eq!(scene.shown(), ["lib/a.rs:1:5: error[time]"]);
}

#[test]
fn the_sinks_package_decides_whether_it_is_on() {
    let mut scene = Scene::new("send(pid())").with_file("lib", "lib/a.rs", "print(value); log(value)");
    let flows = vec![scene.flow(Sink::Stdout, "print(value)", &[]), scene.flow(Sink::Log, "log(value)", &[])];
    scene.leak(source(Rule::ProcessId, "pid"), "pid()", flows);
    let mut with_sinks = |sinks: &[(Sink, bool)]| {
        let sinks = sinks.iter().copied().collect();
        scene.policy.packages.insert("lib".into(), PackagePolicy { sinks, ..PackagePolicy::default() });
        scene.render(Format::Short)
    };
    assert!(with_sinks(&[]).contains("reaches stdout"));
    assert!(with_sinks(&[(Sink::Stdout, false)]).starts_with("det-check: no findings"));
    assert!(with_sinks(&[(Sink::Stdout, false), (Sink::Log, true)]).contains("reaches the log"));
}

#[test]
fn an_excluded_file_is_counted() {
    let mut scene = two_packages();
    scene.policy.excluded.insert(FileId(0));
    assert_eq!(scene.shown(), ["lib/a.rs:1:5: warning[time]"]);
    assert!(scene.render(Format::Short).contains("not shown: 2 excluded"));
}

#[test]
fn one_origin_is_one_finding_in_whatever_order_they_come() {
    let mut scene = Scene::new("let id = pid(); first(id); second(id); id");
    let api = scene.flow(Sink::Api, "second(id); «id»", &[]);
    scene.leak(source(Rule::ProcessId, "source"), "pid()", vec![api]);
    scene.printed(Rule::ProcessId, "pid()", &["second(id)"]);
    scene.printed(Rule::ProcessId, "pid()", &["first(id)", "second(id)"]);
    assert_eq!(scene.shown(), ["src/main.rs:1:10: error[process-id]"]);
    assert!(scene.render(Format::Short).contains("reaches stdout"));

    let sarif = scene.render(Format::Sarif);
    assert_eq!(sarif.matches("threadFlows").count(), 2, "one for each kind of sink");
    scene.outcome.findings.reverse();
    assert_eq!(scene.render(Format::Sarif), sarif);
}
