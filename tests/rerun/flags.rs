//! The command line, with shell scripts as the commands.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::json;
use crate::workspace::{Run, Workspace};

fn script(folder: &Workspace, flags: &str, script: &str) -> Command {
    let mut command = folder.command(&format!("det-check rerun {flags} -- sh -c"));
    command.arg(script);
    command
}

#[test]
fn the_exit_status_tells_agreement_from_variation_from_failure() {
    let folder = Workspace::empty();
    let agreed = folder.run("rerun -- echo --tries").exits_with(0);
    assert!(agreed.stdout.starts_with("agrees: `echo --tries` had 1 outcome in 20 tries"), "{}", agreed.stdout);
    let varied = Run::of(&mut script(&folder, "--tries 3", "echo $$")).exits_with(1);
    assert!(varied.stdout.contains("3 distinct outcomes in 3 tries") && !varied.stdout.contains('\x1b'));
    assert_eq!(varied.stderr, "");
    folder.run("rerun -- det-check-no-such-program").is_refused(&["det-check-no-such-program"]);
    assert!(folder.run("rerun --artifact *.out -- true").exits_with(2).stdout.contains("no try wrote"));
}

#[test]
fn flags_that_make_no_sense_are_refused() {
    let folder = Workspace::empty();
    for (flags, message) in [
        ("", "COMMAND"),
        ("--tries 1 -- true", "at least 2"),
        ("--timeout soon -- true", "number of seconds"),
        ("--delay=-1 -- true", "number of seconds"),
        ("--samples 5 -- true", "--reduce"),
        ("--release -- true", "--bin"),
        ("--bin a --example b", "cannot be used with"),
        ("--tests -- true", "cannot be used with"),
        ("--bin a", "Cargo.toml"),
    ] {
        let run = folder.run(&format!("rerun {flags}")).exits_with(2);
        assert!(run.stderr.contains(message), "{flags}: {}", run.stderr);
    }
}

#[test]
fn each_flag_of_the_comparison_arrives() {
    let folder = Workspace::empty();
    folder.write("input", "from stdin\n");
    let flags = "--format json --tries 2 --delay 1ms --timeout 10m --vary-env A,B --artifact *.out --opaque id=[0-9]+";
    let mut command = script(&folder, flags, "echo id=$$; cat >>seen; echo $A >a.out; echo $B >b.out; echo >c.out");
    let report = json(&Run::of(command.stdin(File::open(folder.path("input")).unwrap())).exits_with(1));
    let paths: Vec<_> = report["series"][0]["differences"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
    assert_eq!(paths, ["a.out", "b.out"]);
    assert_eq!(folder.read("seen"), "from stdin\n".repeat(2));

    let panic = r#"echo "thread 'main' ($$) panicked at""#;
    Run::of(&mut script(&folder, "--tries 2", panic)).exits_with(0);
    Run::of(&mut script(&folder, "--tries 2 --no-default-masks", panic)).exits_with(1);
    let hung = json(&folder.run("rerun --format json --tries 2 --timeout 0.05 -- sleep 600").exits_with(0));
    assert_eq!(hung["series"][0]["outcomes"][0]["status"], json!({ "kind": "timed-out" }));
}

#[test]
fn a_reduction_is_written_to_a_new_file() {
    let folder = Workspace::empty();
    folder.write("big.txt", "a b\nc needle d\ne\n");
    let reduce = |flags| Run::of(script(&folder, flags, r#"! grep -q needle "$0" || echo $$"#).arg("big.txt"));
    let report = json(&reduce("--format json --tries 2 --reduce big.txt --samples 2 --replications 3").exits_with(1));
    assert_eq!((&report["reduction"]["probability"], &report["reduction"]["samples"]), (&json!(0.5), &json!(6)));
    assert_eq!(folder.read("big.reduced.txt"), "needle\n");
    reduce("--reduce big.txt --reduce-to big.reduced.txt").is_refused(&["big.reduced.txt", "not overwritten"]);
}

#[test]
fn a_closed_pipe_is_no_crash() {
    let folder = Workspace::empty();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Run::of(script(&folder, "--tries 2", "echo $$").stdout(writer)).exits_with(1).stderr, "");
}

#[test]
fn ctrl_c_leaves_no_process_and_no_temporary_file() {
    let folder = Workspace::empty();
    std::fs::create_dir(folder.path("tmp")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path("alive")).status().unwrap().success());
    // The pipe ends when the last process that holds it does.
    let mut command = script(&folder, "--vary-env HOME", "exec >alive; trap '' INT TERM; sleep 600 & echo up; wait");
    // A shell starts its background jobs with the signal ignored, and that is inherited.
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut rerun =
        command.env("TMPDIR", folder.path("tmp")).stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut alive = BufReader::new(File::open(folder.path("alive")).unwrap()).lines();
    assert_eq!(alive.next().unwrap().unwrap(), "up");

    // SAFETY: `kill` touches no memory, and the id is that of a child that has not been waited for.
    unsafe { libc::kill(rerun.id() as libc::pid_t, libc::SIGINT) };
    assert_eq!(rerun.wait().unwrap().signal(), Some(libc::SIGINT));
    let (ended, has_ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || ended.send(alive.next().is_none()));
    assert_eq!(has_ended.recv_timeout(std::time::Duration::from_secs(120)), Ok(true));
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
}
