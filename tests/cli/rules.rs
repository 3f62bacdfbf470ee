//! The examples that `explain` shows.

use std::collections::BTreeSet;

use det_check_ir::Rule;
use det_check_report::RuleDoc;

use crate::workspace::{Run, Workspace, isolated};

#[test]
fn each_rule_reports_its_first_example_and_accepts_its_second() {
    let workspace = Workspace::empty();
    workspace.use_annotations();
    for &rule in Rule::ALL {
        let markdown = RuleDoc::of(rule).markdown();
        let examples = markdown.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for (example, verdict) in examples.zip(["reported", "accepted"]) {
            workspace.write(&format!("src/bin/{}_{verdict}.rs", rule.name()), example);
        }
    }

    let run = workspace.run("--format short --strict -W platform").exits_with(1);
    let without_line = |finding: String| {
        let (file, rest) = finding.split_once(':').unwrap();
        format!("{file} {}", &rest[rest.find('[').unwrap()..])
    };
    let mut found: BTreeSet<String> = run.findings().into_iter().map(without_line).collect();
    // That rule is off by default, so the examples of the others need not satisfy it.
    found.retain(|finding| finding.contains("/platform_") || !finding.ends_with("[platform]"));
    let expected = Rule::ALL.iter().map(|rule| format!("src/bin/{0}_reported.rs [{0}]", rule.name())).collect();
    assert_eq!(found, expected, "{}", run.stdout);

    std::fs::remove_file(workspace.path("src/bin/unanalyzed_reported.rs")).unwrap();
    Run::of(isolated(env!("CARGO"), &workspace.path("")).args(["check", "--quiet"])).exits_with(0);
}
