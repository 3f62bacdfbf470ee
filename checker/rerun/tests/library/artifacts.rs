use det_check_rerun::Plan;
use serde_json::{Value, json};

use crate::{Folder, each, run};

fn with_artifacts(folder: &Folder, glob: &str, script: &str) -> Value {
    run(&Plan { artifacts: vec![folder.text(glob)], ..folder.script(script, &[]) })
}

#[test]
fn rewriting_the_same_bytes_at_once_agrees() {
    let folder = Folder::new();
    let plan =
        Plan { tries: 12, artifacts: vec![folder.text("*.out")], ..folder.script(r#"echo same >"$d/a.out""#, &[]) };
    assert_eq!(run(&plan)["verdict"], "agrees");
}

#[test]
fn a_write_is_seen_even_if_its_time_is_set_back() {
    let folder = Folder::new();
    let report = with_artifacts(&folder, "a.out", r#"echo $((n / 4)) >"$d/a.out"; touch -t 200001010000 "$d/a.out""#);
    let difference = &report["series"][0]["differences"][0];
    assert_eq!(difference["path"], folder.text("a.out"));
    assert_eq!((&difference["tries"], &difference["diff"]), (&json!([1, 4]), &json!(["-0", "+1"])));
}

#[test]
fn a_file_left_by_an_earlier_try_is_neither_counted_nor_removed() {
    let folder = Folder::new();
    let report = with_artifacts(&folder, "*.out", r#"[ $n != 1 ] || echo once >"$d/a.out""#);
    assert_eq!(each(&report["series"][0]["outcomes"], "count"), json!([3, 1]));
    assert_eq!(report["series"][0]["differences"][0]["diff"], json!(["-(written)", "+(not written)"]));
    assert_eq!(folder.read("a.out"), "once\n");
}

#[test]
fn a_glob_that_only_matches_the_users_own_files_is_no_pass() {
    let folder = Folder::new();
    folder.write("mine.out", "mine");
    let report = with_artifacts(&folder, "*.out", "true");
    assert_eq!(report["verdict"], "incomplete");
    assert!(report["errors"][0].as_str().unwrap().starts_with("no try wrote a file that matches"));
    assert_eq!(folder.read("mine.out"), "mine");
}

#[test]
fn names_that_vary_are_a_difference_and_the_list_is_capped() {
    let folder = Folder::new();
    let script = r#"mkdir -p "$d/out"; for i in 1 2 3 4 5 6; do echo same >"$d/out/$n-$i"; done"#;
    let series = &with_artifacts(&folder, "out", script)["series"][0];
    assert_eq!(each(&series["outcomes"], "count"), json!([1, 1, 1, 1]));
    assert_eq!((series["differences"].as_array().unwrap().len(), &series["more_differences"]), (20, &json!(4)));
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), 24);
}

#[test]
fn pipes_are_skipped_and_dangling_links_are_compared_by_target() {
    let folder = Folder::new();
    let script = r#"mkdir -p "$d/out"; mkfifo "$d/out/pipe-$n"; ln -sf nowhere-$n "$d/out/link""#;
    let report = with_artifacts(&folder, "out/*", script);
    assert_eq!(each(&report["series"][0]["differences"], "diff"), json!([["-nowhere-1", "+nowhere-2"]]));
}

#[test]
fn a_fresh_copy_starts_each_try_from_the_same_files() {
    let folder = Folder::new();
    folder.write("project/data/log", "start\n");
    let in_copy = |script| {
        run(&Plan {
            in_copy: Some(folder.path("project")),
            artifacts: vec!["data/*".into()],
            ..folder.script(script, &[])
        })
    };
    let report = in_copy("echo more >>data/log; cat data/log");
    assert_eq!((&report["verdict"], &report["warnings"]), (&json!("agrees"), &json!([])));
    assert_eq!(folder.read("project/data/log"), "start\n");
    assert_eq!(each(&in_copy("pwd >data/place")["series"][0]["differences"], "path"), json!(["data/place"]));
}
