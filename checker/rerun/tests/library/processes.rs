use std::process::Command;
use std::time::Duration;

use det_check_rerun::Plan;
use serde_json::json;

use crate::{Folder, each, run};

/// Long enough for a script to start on a machine under heavy load.
const TIMEOUT: Duration = Duration::from_secs(3);

/// A killed process takes a moment to end, and then stays a zombie until it is collected.
fn assert_all_end(ids: &str) {
    assert!(!ids.is_empty());
    for id in ids.lines() {
        let has_ended = || {
            let zombie = std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z "));
            std::thread::sleep(Duration::from_millis(10));
            zombie || !Command::new("sh").args(["-c", &format!("kill -0 {id}")]).output().unwrap().status.success()
        };
        assert!((0..3000).any(|_| has_ended()), "process {id} is still running");
    }
}

#[test]
fn a_hang_is_an_outcome_and_takes_its_group_with_it() {
    let folder = Folder::new();
    let script = r#"echo start; [ $n != 1 ] || { trap '' TERM; sleep 600 & echo $! >"$d/ids"; wait; }; echo end"#;
    let series = &run(&Plan { timeout: TIMEOUT, ..folder.script(script, &[]) })["series"][0];
    assert_eq!(each(&series["outcomes"], "status"), json!([{ "kind": "exited", "code": 0 }, { "kind": "timed-out" }]));
    assert_eq!(each(&series["differences"], "part"), json!(["status"]));
    assert_all_end(&folder.read("ids"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_descendant_in_another_group_is_stopped_too() {
    let folder = Folder::new();
    let script = r#"[ $n != 1 ] || { setsid sleep 600 & echo $! >"$d/ids"; wait; }"#;
    run(&Plan { timeout: TIMEOUT, ..folder.script(script, &[]) });
    assert_all_end(&folder.read("ids"));
}

#[test]
fn hangs_agree_however_far_their_output_got() {
    let folder = Folder::new();
    let report =
        run(&Plan { tries: 2, timeout: TIMEOUT, ..folder.script("seq $n; printf half$n; exec sleep 600", &[]) });
    assert_eq!(each(&report["series"][0]["outcomes"], "count"), json!([2]));
    assert!(report["warnings"][0].as_str().unwrap().starts_with("every try timed out"));
}

#[test]
fn hangs_that_print_different_things_vary() {
    let folder = Folder::new();
    let report = run(&Plan { tries: 2, timeout: TIMEOUT, ..folder.script("echo $n; exec sleep 600 >&- 2>&-", &[]) });
    assert_eq!(each(&report["series"][0]["differences"], "diff"), json!([["-1", "+2"]]));
}

#[test]
fn what_a_finished_command_leaves_running_is_stopped() {
    let folder = Folder::new();
    let script = r#"if [ $n = 1 ]; then sleep 600 & else sleep 600 >/dev/null 2>&1 & fi; echo $! >>"$d/ids""#;
    let report = run(&folder.script(script, &[]));
    assert_eq!(report["verdict"], "agrees");
    assert!(report["warnings"][0].as_str().unwrap().starts_with("the command left processes running"));
    assert_all_end(&folder.read("ids"));
}
