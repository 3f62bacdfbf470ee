use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use det_check_rerun::{Plan, VariedVariable};
use expect_test::expect;
use serde_json::json;

use crate::{Folder, command, each, error, human, run, try_run};

#[test]
fn agreement_is_evidence_and_arguments_meet_no_shell() {
    let report = try_run(&command(&["echo", "$$", "it's"])).unwrap();
    expect![[r#"
        agrees: `echo '$$' 'it'\''s'` had 1 outcome in 20 tries (exit status 0)
          Agreement is evidence, not proof. With 95% confidence, 20 tries rule out
          a variation that shows in 14.6% of runs or more, with this input on this machine.
    "#]]
    .assert_eq(&report.to_human(false));
    let ruled_out = crate::json(&report)["evidence"]["ruled_out_rate"].as_f64().unwrap();
    assert!(((1.0 - ruled_out).powi(19) - 0.05).abs() < 1e-9);
}

#[test]
fn outcomes_are_counted_and_each_part_gets_its_first_difference() {
    let script = "echo start; case $n in 3|6) echo b; echo a;; *) echo a; echo b;; esac; [ $n != 5 ] || { echo bad >&2; exit 3; }";
    let folder = Folder::new();
    expect![[r#"
          4 of 7: exit status 0, stdout fdf8e365, stderr af1349b9 (first in try 1)
          2 of 7: exit status 0, stdout 71a226fd, stderr af1349b9 (first in try 3)
          1 of 7: exit status 3, stdout fdf8e365, stderr d25ea0de (first in try 5)

        the exit status differs
          --- try 1
          +++ try 5
          -exit status 0
          +exit status 3

        stdout differs, first at line 2: the same lines in another order
          --- try 1
          +++ try 3
           start
          +b
           a
          -b

        stderr differs, first at line 1
          --- try 1
          +++ try 5
          +bad
    "#]]
    .assert_eq(&human(&Plan { tries: 7, ..folder.script(script, &[]) }));
}

#[test]
fn the_json_format() {
    let plan = Plan { tries: 3, vary_env: vec![VariedVariable::parse("MODE=a,b")], ..command(&["printenv", "MODE"]) };
    expect![[r#"
        {
          "version": 1,
          "verdict": "varies",
          "tries": 3,
          "series": [
            {
              "command": [
                "printenv",
                "MODE"
              ],
              "target": null,
              "test": null,
              "varies": true,
              "rate": 0.3333333333333333,
              "outcomes": [
                {
                  "count": 2,
                  "first_try": 1,
                  "status": {
                    "kind": "exited",
                    "code": 0
                  },
                  "stdout": "81c4b7f7e0549f15",
                  "stderr": "af1349b9f5f9a1a6",
                  "artifacts": "af1349b9f5f9a1a6"
                },
                {
                  "count": 1,
                  "first_try": 2,
                  "status": {
                    "kind": "exited",
                    "code": 0
                  },
                  "stdout": "9d902f9864f3043d",
                  "stderr": "af1349b9f5f9a1a6",
                  "artifacts": "af1349b9f5f9a1a6"
                }
              ],
              "differences": [
                {
                  "part": "stdout",
                  "path": null,
                  "tries": [
                    1,
                    2
                  ],
                  "variables": [
                    {
                      "MODE": "a"
                    },
                    {
                      "MODE": "b"
                    }
                  ],
                  "line": 1,
                  "offset": 0,
                  "reordered": null,
                  "diff": [
                    "-a",
                    "+b"
                  ]
                }
              ],
              "more_differences": 0,
              "causes": null
            }
          ],
          "evidence": null,
          "ignored_tests": null,
          "reduction": null,
          "warnings": [],
          "errors": []
        }
    "#]]
    .assert_eq(&try_run(&plan).unwrap().to_json());
}

#[test]
fn reordering_is_claimed_only_if_it_holds_for_every_try() {
    let folder = Folder::new();
    let reordered = |script| run(&folder.script(script, &[]))["series"][0]["differences"][0]["reordered"].clone();
    assert_eq!(reordered(r"case $n in 2) printf 'b\na\n';; *) printf 'a\nb\n';; esac"), "lines");
    assert_eq!(
        reordered(r"case $n in 2) printf 'b\na\n';; 4) printf 'a\nc\n';; *) printf 'a\nb\n';; esac"),
        json!(null)
    );
}

#[test]
fn death_by_a_signal_is_an_outcome() {
    let folder = Folder::new();
    let report = run(&folder.script("[ $n != 2 ] || kill -KILL $$", &[]));
    let expected = json!([{ "kind": "exited", "code": 0 }, { "kind": "signaled", "signal": 9 }]);
    assert_eq!(each(&report["series"][0]["outcomes"], "status"), expected);
}

#[test]
fn a_command_that_always_fails_agrees_with_a_warning() {
    let folder = Folder::new();
    let report = run(&folder.script("echo 'usage: tool FILE' >&2; exit 2", &[]));
    assert_eq!(report["verdict"], "agrees");
    assert_eq!(report["warnings"], json!(["every try failed (exit status 2), and stderr starts: usage: tool FILE"]));
}

#[test]
fn masks_hide_only_what_they_match() {
    let folder = Folder::new();
    let masked =
        |script| run(&Plan { opaque: vec![r"took \d+".into(), "absent".into()], ..folder.script(script, &[]) });
    let report = masked("echo took $n ms; echo took $n >&2");
    assert_eq!(report["verdict"], "agrees");
    assert_eq!(report["warnings"], json!(["`--opaque absent` matched nothing; it is applied to each line alone"]));
    assert_eq!(masked("echo took $n ms $n")["verdict"], "varies");

    let panics = || folder.script(r#"echo "thread 'main' ($n) panicked at a.rs:1:1:" >&2"#, &[]);
    assert_eq!(run(&panics())["verdict"], "agrees");
    assert_eq!(run(&Plan { default_masks: false, ..panics() })["verdict"], "varies");
}

#[test]
fn bytes_that_are_not_utf8_are_compared_exactly() {
    let folder = Folder::new();
    let report = run(&folder.script(r"if [ $n = 2 ]; then printf '\0\376'; else printf '\0\377'; fi", &[]));
    let difference = &report["series"][0]["differences"][0];
    assert_eq!((&difference["offset"], &difference["line"]), (&json!(1), &json!(null)));
}

#[test]
fn every_try_gets_all_of_stdin() {
    let folder = Folder::new();
    let input: String = (0..100_000).map(|number| format!("{number}\n")).collect();
    let stdin = File::open(folder.write("input", &input)).unwrap();
    // The first try leaves it unread, and the others write more than a pipe holds while they read.
    let plan = Plan { stdin: Some(stdin), ..folder.script(r#"[ $n = 1 ] || tee "$d/seen-$n""#, &[]) };
    assert_eq!(each(&run(&plan)["series"][0]["outcomes"], "count"), json!([3, 1]));
    assert!((2..=4).all(|number| folder.read(&format!("seen-{number}")) == input));
}

#[test]
fn a_stdin_that_never_ends_is_not_waited_for() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"first\n").unwrap();
    let folder = Folder::new();
    let plan = Plan { stdin: Some(OwnedFd::from(reader).into()), ..folder.script(r#"head -n 1 >>"$d/seen""#, &[]) };
    assert_eq!(run(&plan)["verdict"], "agrees");
    assert_eq!(folder.read("seen"), "first\n".repeat(4));
}

#[test]
fn a_varied_variable_takes_new_values_and_is_once_unset() {
    let folder = Folder::new();
    let script =
        r#"echo "${SEED-unset} $ZONE" >>"$d/seen"; ls -A "$TMPDIR"; touch "$TMPDIR/file" && echo "$TMPDIR" >"$d/tmp""#;
    let vary_env = ["SEED", "ZONE=east,west", "TMPDIR"].map(VariedVariable::parse).into();
    let report = run(&Plan { vary_env, ..folder.script(script, &[]) });
    assert_eq!((&report["verdict"], &report["warnings"]), (&json!("agrees"), &json!([])));
    let seen = folder.read("seen");
    let (seeds, zones): (Vec<_>, Vec<_>) = seen.lines().map(|line| line.split_once(' ').unwrap()).unzip();
    assert_eq!(zones, ["east", "west", "east", "west"]);
    assert_eq!(seeds[2], "unset");
    let numbers: std::collections::BTreeSet<i32> = seeds.iter().filter_map(|seed| seed.parse().ok()).collect();
    assert_eq!(numbers.len(), 3);
    assert!(!std::path::Path::new(folder.read("tmp").trim_end()).exists());
}

#[test]
fn the_delay_comes_between_tries() {
    let start = Instant::now();
    run(&Plan { tries: 3, delay: Duration::from_millis(150), ..command(&["true"]) });
    // A slow machine can only make this longer.
    assert!(start.elapsed() >= Duration::from_millis(300));
}

#[test]
fn bad_plans_are_refused_with_a_remedy() {
    let folder = Folder::new();
    let not_executable = folder.write("notes.txt", "");
    let plans = [
        command(&[]),
        command(&["det-check-no-such-program"]),
        command(&["echo hello | sort"]),
        command(&["./no/such/file"]),
        command(&[not_executable.to_str().unwrap()]),
        Plan { tries: 1, ..command(&["true"]) },
        Plan { timeout: Duration::ZERO, ..command(&["true"]) },
        Plan { opaque: vec!["(".into()], ..command(&["true"]) },
        Plan { artifacts: vec!["out/[a".into()], ..command(&["true"]) },
        Plan { vary_env: vec![VariedVariable::parse("=a,b")], ..command(&["true"]) },
        Plan { vary_env: vec![VariedVariable::parse("TZ=UTC")], ..command(&["true"]) },
        Plan { in_copy: Some("no-such-folder".into()), ..command(&["true"]) },
    ];
    let errors: String = plans.iter().map(|plan| error(plan).replace(&folder.text(""), "") + "\n").collect();
    expect![[r#"
        there is nothing to run
        help: give a command after `--`, or `--bin`, `--example` or `--tests`
        could not run `det-check-no-such-program`: there is no such program on the PATH
        help: check its spelling, or give its path
        could not run `echo hello | sort`: there is no such program
        help: no shell is involved, so give each argument as a word of its own
        could not run `./no/such/file`: there is no such file
        help: build it first, or check the path
        could not run `notes.txt`: it is not an executable file
        help: use `chmod +x`, or name its interpreter first
        `--tries` must be at least 2, since one try has nothing to be compared with
        `--timeout` must be more than 0
        could not understand `--opaque (`: regex parse error:
            (
            ^
        error: unclosed group
        could not understand `--artifact out/[a`: error parsing glob '[a': unclosed character class; missing ']'
        `--vary-env` needs the name of a variable, and `` is none
        `--vary-env` has only one value for `TZ`
        help: write `TZ=A,B`, or `TZ` alone for made-up values
        `--in-copy` needs a folder, and `no-such-folder` is none
    "#]]
    .assert_eq(&errors);
}
