//! An answer from the cache or from `--watch` is the one that a fresh run gives.

mod edits;
mod sample;
mod sharing;
mod watch;
#[allow(dead_code)]
#[path = "../cli/workspace.rs"]
mod workspace;

use std::fs;
use std::process::Stdio;

use sample::{SWITCHES, Sample};
use workspace::{HASH_ORDER, Run, Workspace};

fn is_from_cache(run: &Run) -> bool {
    assert!(run.stderr.contains("s  total"), "{}", run.stderr);
    !run.stderr.contains("s  names")
}

#[test]
fn no_edit_leaves_a_stale_answer() {
    let mut sample = Sample::new();
    let run = |sample: &Sample, flags: &str| Run::of(&mut sample.command(&format!("--format json --timings {flags}")));
    let mut last = run(&sample, "").exits_with(0);
    let mut order = SWITCHES;
    fastrand::Rng::with_seed(6).shuffle(&mut order);
    for switch in order {
        let again = run(&sample, "");
        assert!(is_from_cache(&again), "nothing was stored before {switch:?}");
        assert_eq!(again.stdout, last.stdout);

        sample.flip(switch);
        let cached = run(&sample, "--jobs 1");
        let fresh = run(&sample, "--jobs 8 --no-cache");
        assert!(!is_from_cache(&fresh));
        assert_ne!(fresh.stdout, last.stdout, "{switch:?} changes nothing");
        assert_eq!((cached.status, &cached.stdout), (fresh.status, &fresh.stdout), "after {switch:?}");
        last = cached;
    }
}

#[test]
fn an_entry_serves_only_whole_and_for_its_own_flags() {
    let workspace = Workspace::with_main(HASH_ORDER);
    let results = workspace.path("target/det-check/results");
    let expected = workspace.run("--no-cache").exits_with(1).stdout;
    assert!(!results.exists());

    let start = || workspace.command("").stdout(Stdio::piped()).spawn().unwrap();
    let (mut killed, together) = (start(), [start(), start()]);
    killed.kill().unwrap();
    killed.wait().unwrap();
    for run in together {
        assert_eq!(String::from_utf8(run.wait_with_output().unwrap().stdout).unwrap(), expected);
    }
    let hit = workspace.run("--timings");
    assert!(is_from_cache(&hit) && hit.stdout == expected);
    assert!(is_from_cache(&workspace.run("--timings -A hash-order").exits_with(0)));

    let entry =
        fs::read_dir(results).unwrap().map(|it| it.unwrap().path()).find(|it| it.extension().is_none()).unwrap();
    let whole = fs::read(&entry).unwrap();
    let mut altered = whole.clone();
    let name = altered.windows(4).rposition(|bytes| bytes == b"alan").unwrap();
    altered[name] = b'e';
    for damaged in [&whole[..whole.len() / 2], &altered] {
        fs::write(&entry, damaged).unwrap();
        let miss = workspace.run("--timings");
        assert!(!is_from_cache(&miss) && miss.stdout == expected);
    }
    workspace.run("--no-sink stdout").exits_with(0);
}
