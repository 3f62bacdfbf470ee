//! The checker and clippy on published crates: from cold, after an edit, unchanged and watching.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use crate::cost::Cost;
use crate::probe::{Probe, Step};
use crate::{checker, command, scratch};

/// A name, a version, and the file to edit.
type Crate = (&'static str, &'static str, &'static str);

pub(crate) const GROUPS: [(&str, &[Crate]); 2] = [("medium", &MEDIUM), ("large", &LARGE)];

const MEDIUM: [Crate; 6] = [
    ("ripgrep", "15.1.0", "crates/core/main.rs"),
    ("hyperfine", "1.20.0", "src/main.rs"),
    ("mini-redis", "0.4.1", "src/lib.rs"),
    ("regex-automata", "0.4.19", "src/lib.rs"),
    ("cbindgen", "0.29.4", "src/lib.rs"),
    ("lalrpop", "0.23.2", "src/lib.rs"),
];

const LARGE: [Crate; 5] = [
    ("rhai", "1.27.0", "src/lib.rs"),
    ("lightningcss", "1.0.0-alpha.72", "src/lib.rs"),
    ("jj-lib", "0.45.1", "src/lib.rs"),
    ("tantivy", "0.27.0", "src/lib.rs"),
    ("mdbook", "0.4.52", "src/lib.rs"),
];

pub(crate) fn measure(name: &str, version: &str, file: &str) {
    let folder = download(name, version);
    let original = fs::read_to_string(folder.join(file)).expect("the crate has this file");
    let mut edits = 0;
    let mut edit = || {
        edits += 1;
        let text = format!("{original}\n#[allow(dead_code)]\nfn edited() -> u32 {{ {edits} }}\n");
        fs::write(folder.join(file), text).expect("the copy can be written");
    };
    let mut clippy = command("cargo", &folder);
    clippy.args(["clippy", "--quiet"]);
    let mut tools = [checker(&folder), clippy];
    edit();
    // The two take turns, so that other load on the machine falls on both alike.
    let mut compare = |step: &str, rounds: usize, prepare: &mut dyn FnMut()| {
        let round = |_| {
            prepare();
            tools.each_mut().map(Cost::of)
        };
        let costs: Vec<[Cost; 2]> = (0..rounds).map(round).collect();
        let [ours, theirs] = [0, 1].map(|tool| Cost::median(costs.iter().map(|round| round[tool])));
        let (wall, cpu) = (ours.seconds / theirs.seconds, ours.cpu_seconds / theirs.cpu_seconds);
        println!("{name:15}{step:10}{ours} | clippy {theirs} | ratio {wall:.2}, of CPU {cpu:.2}");
        theirs.seconds
    };
    compare("cold", 1, &mut || {});
    compare("edit", 3, &mut edit);
    compare("unchanged", 5, &mut || {});

    let Some(mut probe) = Probe::at_a_finding(&folder) else { return println!("{name:15}no finding to edit at") };
    let clippy = Step::ALL.map(|step| compare(step.name(), 3, &mut || probe.edit(step)));
    for ((step, seconds), clippy) in watch(checker(&folder), &mut probe).into_iter().zip(clippy) {
        println!("{name:15}{:10}{seconds:7.2} s with --watch | ratio {:.2}", step.name(), seconds / clippy);
    }
}

/// For each step, the median time from a save to the end of its report.
fn watch(mut checker: Command, probe: &mut Probe) -> [(Step, f64); 4] {
    checker.arg("--watch").stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = checker.spawn().expect("the checker starts");
    let lines = BufReader::new(child.stderr.take().expect("it is piped")).lines().map_while(Result::ok);
    let mut reports = lines.filter(|line| line.contains("watching for changes"));
    reports.next().expect("the checker reports");
    let mut time = |step| {
        let start = Instant::now();
        probe.edit(step);
        reports.next().expect("the checker reports again");
        start.elapsed().as_secs_f64()
    };
    // The first report came from the cache, so this edit has the workspace loaded.
    time(Step::Rename);
    let medians = Step::ALL.map(|step| {
        let mut seconds: Vec<_> = (0..3).map(|_| time(step)).collect();
        seconds.sort_by(f64::total_cmp);
        (step, seconds[seconds.len() / 2])
    });
    child.kill().and_then(|()| child.wait()).expect("the checker can be stopped");
    medians
}

/// A copy of the crate that is a workspace of its own, with its dependencies fetched.
fn download(name: &str, version: &str) -> PathBuf {
    let folder = scratch(name);
    let cargo = |arguments: &[&str]| {
        let output = command("cargo", &folder).args(arguments).output().expect("Cargo starts");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    cargo(&["info", &format!("{name}@{version}")]);
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries = fs::read_dir(home.unwrap_or_default().join("registry/src")).expect("Cargo has unpacked it");
    let mut sources = registries.flatten().map(|registry| registry.path().join(format!("{name}-{version}")));
    copy(&sources.find(|source| source.is_dir()).expect("Cargo has unpacked it"), &folder);
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).expect("it has a manifest");
    if !manifest.contains("\n[workspace") {
        fs::write(folder.join("Cargo.toml"), manifest + "\n[workspace]\n").expect("the copy can be written");
    }
    cargo(&["fetch"]);
    folder
}

fn copy(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(from).expect("it is inside");
        if !name.starts_with(".cargo") && !name.to_string_lossy().starts_with("rust-toolchain") {
            let path = to.join(name);
            fs::create_dir_all(path.parent().unwrap_or(to)).expect("the copy can be written");
            fs::copy(entry.path(), path).expect("the copy can be written");
        }
    }
}
