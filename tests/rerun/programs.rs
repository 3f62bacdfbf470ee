//! Confirms the verdict of each program in `fixtures/programs` by running it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, toml};

use crate::checker::Folder;
use crate::fixture::{self, Fixture};
use crate::workspace::{Run, Workspace};

/// A program that should vary gets more tries for as long as it has not. One that varies in 1 run of 50
/// is missed less than once in a billion times.
const TRIES_TO_VARY: [u32; 3] = [5, 50, 1000];
const TRIES_TO_AGREE: [u32; 1] = [20];

#[test]
fn every_program_has_its_verdict() {
    let programs: Vec<&Fixture> = fixture::selected().filter(|fixture| fixture.area() == "programs").collect();
    let package = Folder::open("rerun-programs");
    let executable = build(&package, &programs);
    let case = Workspace::empty();
    for letter in 'a'..='h' {
        case.write(&format!("data/{letter}.txt"), format!("{letter}.txt"));
    }
    let temporary = folder_that_lists_by_age();

    let mut wrong = Vec::new();
    for program in programs {
        let should_vary = program.header("verdict") == Some("nondet");
        let varies = |tries: &u32| {
            let artifact = program.header("artifact").map(|it| format!("--artifact {it} ")).unwrap_or_default();
            let mut command =
                case.command(&format!("rerun --tries {tries} --in-copy . --vary-env DET_CASE_VAR,TMPDIR {artifact}--"));
            command.arg(&executable).env("PROGRAM", program.stem());
            let run = Run::of(command.envs(temporary.iter().map(|folder| ("TMPDIR", folder))));
            assert!(
                run.status < 2 && !run.stdout.contains("timed out"),
                "{}: {}{}",
                program.path,
                run.stdout,
                run.stderr
            );
            (run.status == 1).then_some(run.stdout)
        };
        let report = if should_vary { &TRIES_TO_VARY[..] } else { &TRIES_TO_AGREE }.iter().find_map(varies);
        let cannot_vary_here = temporary.is_none() && program.header("kind") == Some("fs-order");
        if report.is_some() != should_vary && !(should_vary && cannot_vary_here) {
            wrong.push(format!("{}: {}", program.path, report.as_deref().unwrap_or("it never varied")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// One executable with a module for each program, since linking hundreds takes minutes. They read
/// their arguments, so a variable chooses among them.
fn build(package: &Folder, programs: &[&Fixture]) -> PathBuf {
    let (mut modules, mut arms) = (String::new(), String::new());
    for program in programs {
        let name = program.stem();
        // Twins export macros of the same name.
        let text = program.text.replace("#[macro_export]", "");
        let start = "pub fn start() -> std::process::ExitCode { std::process::Termination::report(main()) }";
        package.write(&format!("src/{name}.rs"), &format!("{text}\n{start}\n"));
        modules += &format!("mod {name};\n");
        arms += &format!("{name:?} => {name}::start(),\n");
    }
    let choice = format!("match std::env::var(\"PROGRAM\").unwrap().as_str() {{\n{arms}_ => unreachable!(),\n}}");
    let main = format!("#![allow(warnings)]\n{modules}fn main() -> std::process::ExitCode {{\n{choice}\n}}\n");
    package.write("src/main.rs", &main);

    let used: BTreeSet<&str> = programs.iter().flat_map(|program| program.published_crates()).collect();
    let mut dependencies: Table = fixture::read("fixtures/dependencies.toml").parse().unwrap();
    dependencies.retain(|name, _| used.contains(name));
    let mut manifest = toml! {
        workspace = {}
        package = { name = "programs", version = "0.0.0", edition = "2021" }
        profile = { dev = { debug = false, incremental = false } }
    };
    manifest.insert("dependencies".into(), dependencies.into());
    package.write("Cargo.toml", &manifest.to_string());
    package.write("Cargo.lock", &fixture::read("fixtures/dependencies.lock"));
    package.cargo(&["build", "--quiet"]).unwrap_or_else(|error| panic!("{error}"));
    package.root.join("target/debug/programs")
}

/// Most disk file systems list the same names in the same order, however they were created.
fn folder_that_lists_by_age() -> Option<PathBuf> {
    let listing = |parent: &Path, names: [&str; 2]| {
        let folder = tempfile::tempdir_in(parent).ok()?;
        names.iter().try_for_each(|name| fs::write(folder.path().join(name), "")).ok()?;
        Some(fs::read_dir(folder.path()).ok()?.flatten().map(|entry| entry.file_name()).collect::<Vec<_>>())
    };
    let candidates = [PathBuf::from("/dev/shm"), std::env::temp_dir()];
    candidates.into_iter().find(|parent| listing(parent, ["a", "b"]) != listing(parent, ["b", "a"]))
}
