use det_check_rerun::{Plan, Reduce, Threshold, VariedVariable};
use expect_test::expect;
use serde_json::json;

use crate::{Folder, error, human, run};

const INPUT: &str = "one\ntwo left three\nfour\nfive\n  six right\nseven\n";

/// Varies if the input holds both `left` and `right`.
fn needs_both(input: &str) -> String {
    format!("case $(cat {input}) in *left*right*) echo $n;; esac")
}

fn reducing(folder: &Folder, plan: Plan) -> Plan {
    let input = folder.write("input.txt", INPUT);
    Plan { tries: 2, reduce: Some(Reduce { input, output: None, threshold: None }), ..plan }
}

#[test]
fn the_input_shrinks_by_lines_and_then_by_words() {
    let folder = Folder::new();
    let report = human(&reducing(&folder, folder.script(&needs_both(""), &[])));
    expect![[r#"
        reduced: `input.txt` from 6 lines (47 bytes) to 2 lines (13 bytes) in 40 runs
          The result is in `input.reduced.txt`. With it, 2 of 2 new pairs of runs differed.
    "#]]
    .assert_eq(&report[report.find("reduced:").unwrap()..].replace(&folder.text(""), ""));
    assert_eq!(folder.read("input.reduced.txt"), "left\n  right\n");
}

#[test]
fn an_argument_can_carry_the_input_and_no_file_is_overwritten() {
    let folder = Folder::new();
    let arguments = [
        "{}".to_owned(),
        "--in={}".to_owned(),
        folder.text("./input.txt"),
        format!("--in={}", folder.text("input.txt")),
    ];
    folder.write("input.reduced.txt", "mine");
    for (argument, number) in arguments.iter().zip(2..) {
        // The command relies on the extension, and empties its input as a formatter might change it.
        let script = format!(r#"f=${{1#--in=}}; [ "${{f##*.}}" = txt ] || exit; {}; : >"$f""#, needs_both(r#""$f""#));
        let report = run(&reducing(&folder, folder.script(&script, &[argument])));
        assert_eq!(report["reduction"]["delivery"], "argument");
        assert_eq!(folder.read(&format!("input.reduced-{number}.txt")), "left\n  right\n");
        assert_eq!(folder.read("input.txt"), INPUT);
    }
    assert_eq!(folder.read("input.reduced.txt"), "mine");
}

#[test]
fn a_command_that_opens_a_fixed_name_gets_it_in_the_copy() {
    let folder = Folder::new();
    let plan =
        Plan { in_copy: Some(folder.path("")), ..reducing(&folder, folder.script(&needs_both("input.txt"), &[])) };
    assert_eq!(run(&plan)["reduction"]["delivery"], "copy");
    assert_eq!(
        (folder.read("input.reduced.txt").as_str(), folder.read("input.txt").as_str()),
        ("left\n  right\n", INPUT)
    );
}

#[test]
fn an_input_that_does_not_vary_is_left_alone() {
    let folder = Folder::new();
    let report = run(&reducing(&folder, folder.script("cat", &[])));
    assert_eq!((&report["verdict"], &report["reduction"]), (&json!("agrees"), &json!(null)));
    assert!(!folder.path("input.reduced.txt").exists());
}

#[test]
fn a_variation_that_needs_no_input_is_named_as_such() {
    let folder = Folder::new();
    let report = human(&reducing(&folder, folder.script("echo $n", &[])));
    assert!(report.contains("varies with an empty input") && report.contains("put `{}` among"), "{report}");
}

#[test]
fn the_search_does_not_drift_to_another_variation() {
    let folder = Folder::new();
    run(&reducing(&folder, folder.script(r#"if grep -q four; then echo $n; else echo "error $n" >&2; fi"#, &[])));
    assert_eq!(folder.read("input.reduced.txt"), "four\n");
}

#[test]
fn samples_repeat_the_variables_that_made_the_difference() {
    let folder = Folder::new();
    let plan = reducing(&folder, folder.script(r#"[ "$MODE" != c ] || grep -o five || true"#, &[]));
    run(&Plan { tries: 3, vary_env: vec![VariedVariable::parse("MODE=a,b,c")], ..plan });
    assert_eq!(folder.read("input.reduced.txt"), "five\n");
}

#[test]
fn a_threshold_keeps_the_input_that_varies_more_often() {
    // With three lines or more every run is different. With fewer, one run in eight is.
    let script = "k=$(wc -l); if [ $k -ge 3 ] || { [ $k -ge 1 ] && [ $((n % 8)) = 0 ]; }; then echo $n; fi";
    let reduction = |threshold| {
        let folder = Folder::new();
        let reduce =
            Reduce { input: folder.write("input", "a\n".repeat(8)), output: Some(folder.path("small")), threshold };
        let report = run(&Plan { tries: 8, reduce: Some(reduce), ..folder.script(script, &[]) });
        (folder.read("small").lines().count(), report["reduction"]["differing"].as_u64().unwrap())
    };
    assert_eq!(reduction(None), (1, 2));
    assert_eq!(reduction(Some(Threshold { probability: 0.5, samples: 4, replications: 2 })), (3, 8));
}

#[test]
fn bad_files_and_thresholds_are_refused_before_anything_runs() {
    let folder = Folder::new();
    let good = Reduce { input: folder.write("input.txt", INPUT), output: None, threshold: None };
    let with = |threshold| Reduce { threshold: Some(threshold), ..good.clone() };
    let refused = [
        Reduce { input: folder.path("missing"), ..good.clone() },
        Reduce { input: folder.write("folder/file", "").parent().unwrap().to_owned(), ..good.clone() },
        Reduce { output: Some(good.input.clone()), ..good.clone() },
        with(Threshold { probability: 1.5, ..Threshold::default() }),
        with(Threshold { probability: f64::NAN, ..Threshold::default() }),
        with(Threshold { samples: 0, ..Threshold::default() }),
        with(Threshold { replications: 0, ..Threshold::default() }),
    ];
    let refusal = |reduce| {
        let message = error(&Plan { reduce: Some(reduce), ..folder.script("true", &[]) });
        assert_eq!(folder.read("count"), "0\n");
        message.replace(&folder.text(""), "") + "\n"
    };
    assert!(
        refusal(Reduce { output: Some(folder.path("missing/out")), ..good.clone() }).contains("could not write to")
    );
    expect![[r#"
        could not read `missing` for `--reduce`: No such file or directory (os error 2)
        `--reduce` needs a regular file, and `folder` is none
        `input.txt` exists, and is not overwritten
        help: give `--reduce-to` a new name
        `--probability` must be above 0 and at most 1, and not 1.5
        `--probability` must be above 0 and at most 1, and not NaN
        `--samples` must be at least 1
        `--replications` must be at least 1
    "#]]
    .assert_eq(&refused.map(refusal).concat());
}
