//! `--watch`, through edits that it can apply in place and those that it cannot.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::sample::{Sample, Switch};
use crate::workspace::Run;

struct Watcher {
    child: Child,
    /// The lines of standard output and standard error.
    lines: Receiver<String>,
}

impl Watcher {
    fn start(sample: &Sample) -> Watcher {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = sample.command("--watch --format short --timings");
        let child = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Watcher { child, lines }
    }

    /// Skips any report of a file that was half saved.
    fn report_with(&self, part: &str) -> String {
        let mut all = String::new();
        loop {
            let next = || Some(self.lines.recv_timeout(Duration::from_secs(180)).expect(&all) + "\n");
            let report: String =
                std::iter::from_fn(next).take_while(|it| !it.contains("watching for changes")).collect();
            if report.contains(part) {
                return report;
            }
            all += &report;
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn each_save_gets_the_answer_of_a_fresh_run() {
    let mut sample = Sample::new();
    let watcher = Watcher::start(&sample);
    watcher.report_with("s  total");

    sample.workspace.edit("app/src/plain.rs", "-> u32 {", "-> u32 { let = ;");
    watcher.report_with("syntax error");
    sample.workspace.edit("app/src/plain.rs", " let = ;", "");
    watcher.report_with("s  total");

    for (switch, is_applied_in_place) in [
        (Switch::Expression("src/plain.rs"), true),
        (Switch::Expression("script-data/value"), false),
        (Switch::Expression("../outside/src/lib.rs"), true),
        (Switch::Expression("macro-data"), false),
        (Switch::NewModule, false),
        (Switch::NewTarget, false),
    ] {
        sample.flip(switch);
        let fresh = Run::of(&mut sample.command("--format short --no-cache")).exits_with(1);
        let report = watcher.report_with(&fresh.stdout);
        assert_eq!(!report.contains("s  toolchain"), is_applied_in_place, "{switch:?}: {report}");
    }
}
