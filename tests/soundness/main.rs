//! Soundness against execution: a generated program whose behaviour varies must have a finding.
//!
//! `DET_CHECK_SOUNDNESS_PROGRAMS` sets how many programs there are, and `DET_CHECK_SOUNDNESS_SEED` the
//! seed of the first. The others count up from it, so a failure's seed reproduces it alone.

#[path = "../fixtures/checker.rs"]
mod checker;
mod closures;
mod execution;
mod generator;
mod loops;
mod proofs;
mod steps;

use std::env;

use checker::{Finding, Folder};
use execution::Surroundings;
use generator::Program;

const QUICK_RUN: u64 = 150;
/// Steps for each expression. With none every summary is coarse, and with few the two kinds call each other.
const TINY_BUDGETS: [&str; 2] = ["0", "1"];
/// Bounds the memory that the compiler needs in a long run.
const PROGRAMS_PER_BINARY: usize = 500;

#[test]
fn a_program_that_varies_is_reported() {
    let first = setting("DET_CHECK_SOUNDNESS_SEED", 0);
    let count = setting("DET_CHECK_SOUNDNESS_PROGRAMS", QUICK_RUN);
    let programs: Vec<Program> = (0..count).map(|n| Program::generate(first.wrapping_add(n))).collect();
    let verdicts: Vec<Verdict<'_>> = programs.chunks(PROGRAMS_PER_BINARY).flat_map(judge).collect();

    let (varying, steady): (Vec<&Verdict<'_>>, Vec<&Verdict<'_>>) = verdicts.iter().partition(|it| it.varies);
    let missed: Vec<&&Verdict<'_>> = varying.iter().filter(|it| it.leaks.is_empty()).collect();
    let alarms: Vec<(u64, &Finding)> =
        steady.iter().filter_map(|it| Some((it.program.seed, it.leaks.first()?))).collect();
    println!("{count} programs from seed {first}: {} varied, and {} of those were missed", varying.len(), missed.len());
    // Equal runs do not prove determinism, so this rate is an upper bound.
    let rate = 100.0 * alarms.len() as f64 / steady.len().max(1) as f64;
    println!("false alarms: {} of {} steady programs ({rate:.1}%)", alarms.len(), steady.len());
    for (seed, finding) in alarms {
        println!("  seed {seed}: {} at {}:{}", finding.rule, finding.origin().uri, finding.origin().line);
    }

    let listing = |problem: &str, verdict: &Verdict<'_>| {
        format!("{problem}: DET_CHECK_SOUNDNESS_SEED={}\n{}\n", verdict.program.seed, verdict.program.text)
    };
    let misses = missed.iter().map(|verdict| listing("varies with no finding", verdict));
    let gaps = verdicts.iter().filter(|it| it.unanalyzed).map(|verdict| listing("not analysed", verdict));
    let coarse = varying.iter().filter(|it| !it.is_reported_coarsely);
    let coarse = coarse.map(|verdict| listing("varies with no finding at a tiny budget", verdict));
    let problems: Vec<String> = misses.chain(coarse).chain(gaps).collect();
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.concat());
    if count >= QUICK_RUN {
        let rarer = varying.len().min(steady.len());
        assert!(rarer * 5 >= verdicts.len(), "the generator must make both varying and steady programs");
    }
}

struct Verdict<'a> {
    program: &'a Program,
    varies: bool,
    leaks: Vec<Finding>,
    unanalyzed: bool,
    /// It has a leak at each of the tiny budgets.
    is_reported_coarsely: bool,
}

const MANIFEST: &str = r#"[package]
name = "generated"
version = "0.0.0"
edition = "2021"

[profile.dev]
debug = false
incremental = false
overflow-checks = false

[workspace]
"#;

fn judge(programs: &[Program]) -> Vec<Verdict<'_>> {
    let folder = Folder::open("soundness");
    folder.write("Cargo.toml", MANIFEST);
    folder.write("src/main.rs", &dispatcher(programs));
    let file = |at: usize| format!("src/program{at}.rs");
    for (at, program) in programs.iter().enumerate() {
        folder.write(&file(at), &program.text);
    }
    folder.cargo(&["build", "--quiet"]).unwrap_or_else(|error| panic!("{error}"));
    let check = |flags: &[&str]| folder.findings(flags).unwrap_or_else(|error| panic!("{error}"));
    let (findings, coarse) = (check(&[]), TINY_BUDGETS.map(|steps| check(&["--no-cache", "--step-budget", steps])));
    let binary = folder.root.join(format!("target/debug/generated{}", env::consts::EXE_SUFFIX));
    let surroundings = Surroundings::create();
    let verdict = |(at, program)| {
        let own = findings.iter().filter(|finding| finding.origin().is_in(&file(at)));
        let (gaps, leaks): (Vec<_>, Vec<_>) = own.cloned().partition(|finding| finding.rule == "unanalyzed");
        let varies = surroundings.varies(&binary, at, program);
        let is_leak = |finding: &Finding| finding.origin().is_in(&file(at)) && finding.rule != "unanalyzed";
        let is_reported_coarsely = coarse.iter().all(|findings| findings.iter().any(is_leak));
        Verdict { program, varies, leaks, unanalyzed: !gaps.is_empty(), is_reported_coarsely }
    };
    programs.iter().enumerate().map(verdict).collect()
}

/// A `main` that runs the program named by its argument.
fn dispatcher(programs: &[Program]) -> String {
    let each = |line: fn(usize) -> String| (0..programs.len()).map(line).collect::<String>();
    let modules = each(|at| format!("mod program{at};\n"));
    let arms = each(|at| format!("        \"{at}\" => program{at}::run(),\n"));
    format!(
        "#![allow(warnings)]\n{modules}\nfn main() {{\n    match std::env::args().nth(1).unwrap().as_str() {{\n{arms}        _ => {{}}\n    }}\n}}\n"
    )
}

fn setting(name: &str, default: u64) -> u64 {
    let Ok(text) = env::var(name) else { return default };
    text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not `{text}`"))
}
