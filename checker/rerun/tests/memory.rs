//! Peak memory belongs to the whole process, so this test has an executable to itself.
#![cfg(target_os = "linux")]

use det_check_rerun::{Plan, Subject, VariedVariable};
use serde_json::{Value, json};

#[test]
fn output_much_larger_than_the_memory_used_is_compared_to_its_end() {
    // Stdout is many lines and stderr is a single one, each of 100 MB.
    let script =
        r#"yes "$(printf %099d 0)" | head -n 1000000; echo $END; head -c 100000000 /dev/zero >&2; echo $END >&2"#;
    let plan = Plan {
        tries: 2,
        timeout: std::time::Duration::MAX,
        vary_env: vec![VariedVariable::parse("END=a,b")],
        ..Plan::new(Subject::Command(["sh", "-c", script].map(Into::into).into()))
    };
    let report: Value =
        serde_json::from_str(&det_check_rerun::run(&plan, |_, _| Ok(Vec::new())).unwrap().to_json()).unwrap();
    let differences = &report["series"][0]["differences"];
    assert_eq!((&differences[0]["line"], &differences[1]["offset"]), (&json!(1_000_001), &json!(100_000_000)));

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() < 40_000, "{peak}");
}
