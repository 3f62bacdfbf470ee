//! What does not make a stored result useless.

use std::fs::{self, File};

use crate::is_from_cache;
use crate::sample::Sample;
use crate::workspace::{Run, Workspace};

#[test]
fn only_the_variables_that_are_read_count() {
    let text = "fn main() { if option_env!(\"APP_MODE\").is_some() { println!(\"{}\", std::process::id()) } }";
    let workspace = Workspace::with_main(text);
    let with = |name: &str, value: &str| is_from_cache(&Run::of(workspace.command("--timings").env(name, value)));
    assert!(!with("EDITOR", "one"));
    assert!(with("EDITOR", "other") && with("GIT_INDEX_FILE", "index") && with("CARGO_TERM_COLOR", "never"));
    assert!(!with("APP_MODE", "loud"));
    assert!(!with("CARGO_BUILD_RUSTFLAGS", "--cfg=other"));
}

#[test]
fn a_result_outlives_reports_the_baseline_and_a_move() {
    let sample = Sample::new();
    let run = |arguments: &str| Run::of(&mut sample.command(&format!("{arguments} --timings")));
    let expected = run("--format json").stdout;
    assert!(is_from_cache(&run("--format sarif -o out.sarif")) && is_from_cache(&run("baseline")));
    assert!(is_from_cache(&run("baseline --baseline known.toml")));
    if cfg!(target_os = "linux") {
        let log = File::create(sample.workspace.path("app/log.txt")).unwrap();
        assert!(is_from_cache(&Run::of(sample.command("--timings").stdout(log))));
    }
    for name in ["out.sarif", "log.txt"] {
        _ = fs::remove_file(sample.workspace.path("app").join(name));
    }

    // A copy has new times, as a checkout does.
    let (old, new) = (sample.workspace.path("app"), sample.workspace.path("elsewhere"));
    for entry in walkdir::WalkDir::new(&old).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let copy = new.join(entry.path().strip_prefix(&old).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(entry.path(), copy).unwrap();
    }
    fs::remove_dir_all(old).unwrap();
    let elsewhere = || Run::of(sample.command("--format json --timings").current_dir(&new));
    assert!(is_from_cache(&elsewhere()) && elsewhere().stdout == expected);
    fs::write(new.join("macro-data"), "std::process::id()").unwrap();
    elsewhere().exits_with(1);
}
