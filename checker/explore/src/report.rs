//! What was found, for people, as JSON and as tests.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use det_check_ir::Rule;
use det_check_rerun::shared::{Context, Result};
use serde::Serialize;

use crate::catalog::OUT_OF_REACH;

const SHOWN_LINES: usize = 6;
const SHOWN_COLUMNS: usize = 160;
const SHOWN_NAMES: usize = 4;

#[derive(Default, Serialize)]
pub struct Report {
    pub(crate) findings: Vec<Finding>,
    pub(crate) libraries: Vec<Library>,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub(crate) kind: &'static str,
    pub(crate) package: String,
    pub(crate) function: String,
    pub(crate) message: String,
    pub(crate) program: String,
    pub(crate) calls: usize,
    pub(crate) outputs: Vec<String>,
    pub(crate) confirms: Vec<StaticFinding>,
    #[serde(skip)]
    pub(crate) test: String,
}

#[derive(Default, Serialize)]
pub(crate) struct Library {
    pub(crate) package: String,
    pub(crate) seed: u64,
    pub(crate) sequences: u64,
    /// Those that hung, took too much memory or ended the process.
    pub(crate) aborted: u64,
    pub(crate) exported: usize,
    pub(crate) safe: usize,
    pub(crate) called: usize,
    pub(crate) not_called: Vec<NotCalled>,
    pub(crate) static_findings: Vec<StaticFinding>,
    /// Functions with a fault in the harness that no program of its own showed.
    pub(crate) unconfirmed: Vec<String>,
    pub(crate) unexamined: usize,
}

#[derive(Serialize)]
pub(crate) struct NotCalled {
    pub(crate) function: String,
    pub(crate) reason: &'static str,
    pub(crate) detail: String,
    #[serde(rename = "safe")]
    pub(crate) is_safe: bool,
}

#[derive(Clone, Serialize)]
pub(crate) struct StaticFinding {
    pub(crate) rule: Rule,
    pub(crate) place: String,
    pub(crate) status: Proof,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Proof {
    Unconfirmed,
    /// A program that varies reaches it, and others too.
    Candidate,
    Confirmed,
}

impl Report {
    pub fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    pub fn has_calls(&self) -> bool {
        self.libraries.iter().any(|it| it.called > 0)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has only strings and numbers") + "\n"
    }

    /// Each line as a styled start and a rest, which may hold anything that the library printed.
    pub fn to_lines(&self, has_color: bool, is_verbose: bool) -> Vec<(String, String)> {
        let strong =
            |text: &str, color| if has_color { format!("\x1b[1;{color}m{text}\x1b[0m") } else { text.to_owned() };
        let mut lines = Vec::new();
        for finding in &self.findings {
            lines.push((strong(finding.kind, 31), format!(": {}", finding.message)));
            lines.extend(finding.lines().into_iter().map(|it| (String::new(), it)));
        }
        for library in &self.libraries {
            let found = self.findings.iter().filter(|it| it.package == library.package).count();
            let (package, sequences) = (&library.package, count(library.sequences as usize, "sequence"));
            let headline =
                format!(": {} in {package}, from {sequences} with seed {}", count(found, "finding"), library.seed);
            lines.push((strong("explore", 39), headline));
            lines.extend(library.lines(is_verbose).into_iter().map(|it| (String::new(), format!("  {it}"))));
        }
        lines
    }

    /// It replaces no file, and writes none that is there already.
    pub fn write_tests(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        fs::create_dir_all(folder).could_not(format_args!("create {}", folder.display()))?;
        let mut paths = Vec::new();
        for finding in &self.findings {
            let words = finding.function.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
            let stem = [finding.kind].into_iter().chain(words).collect::<Vec<_>>().join("_").to_lowercase();
            let text = format!(
                "// Written by `cargo det-check explore`. It fails while the fault is there.\n\n{}",
                finding.test
            );
            for number in 1.. {
                let path = folder.join(if number == 1 { format!("{stem}.rs") } else { format!("{stem}_{number}.rs") });
                match fs::File::create_new(&path).and_then(|mut it| it.write_all(text.as_bytes())) {
                    Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                        Err(error).could_not(format_args!("write {}", path.display()))?
                    }
                    Err(_) if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) => continue,
                    _ => paths.push(path),
                }
                break;
            }
        }
        Ok(paths)
    }
}

impl Finding {
    fn lines(&self) -> Vec<String> {
        let indented = |line: &str| if line.is_empty() { String::new() } else { format!("    {line}") };
        let mut lines: Vec<String> = [""].into_iter().chain(self.program.lines()).chain([""]).map(indented).collect();
        let labels = match self.kind {
            "varies" => ["one run", "another run"],
            "changed" => ["this version", "the other version"],
            _ => ["each run"; 2],
        };
        // Long outputs are shown from about where they part.
        let common = match &self.outputs[..] {
            [left, right] => left.chars().zip(right.chars()).take_while(|(left, right)| left == right).count(),
            _ => 0,
        };
        for (label, output) in labels.iter().zip(&self.outputs) {
            lines.push(format!("  {label}:"));
            let is_late = common > SHOWN_COLUMNS / 2
                || output.chars().take(common).filter(|it| *it == '\n').count() >= SHOWN_LINES;
            let rest = if is_late {
                "...".chars().chain(output.chars().skip(common.saturating_sub(8))).collect()
            } else {
                output.clone()
            };
            for line in rest.trim_end().lines().take(SHOWN_LINES) {
                let cut = if line.chars().count() > SHOWN_COLUMNS { "..." } else { "" };
                lines.push(format!("  | {}{cut}", line.chars().take(SHOWN_COLUMNS).collect::<String>()));
            }
            lines.extend((rest.trim_end().lines().count() > SHOWN_LINES).then(|| "  | ...".to_owned()));
        }
        let names: Vec<String> = self.confirms.iter().map(StaticFinding::name).collect();
        match &names[..] {
            [] => {}
            [only] => lines.push(format!("  = confirms the static finding at {only}")),
            _ => lines.push(format!("  = confirms one or more of the static findings at {}", names.join(", "))),
        }
        lines.push(String::new());
        lines
    }
}

impl Library {
    fn lines(&self, is_verbose: bool) -> Vec<String> {
        let list = |names: Vec<String>| match names.len().saturating_sub(SHOWN_NAMES) {
            more @ 1.. if !is_verbose => {
                format!("{} and {more} more (`-v` lists them)", names[..SHOWN_NAMES].join(", "))
            }
            _ => names.join(", "),
        };
        let mut lines = vec![format!(
            "called {} of the {} that are safe to call",
            self.called,
            count(self.safe, "exported function")
        )];
        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for NotCalled { function, reason, detail, is_safe } in &self.not_called {
            let name = if detail.is_empty() { format!("`{function}`") } else { format!("`{function}` ({detail})") };
            groups.entry((is_safe, reason)).or_default().push(name);
        }
        for ((is_safe, reason), names) in groups {
            let what = match *reason {
                _ if *is_safe => "not called",
                OUT_OF_REACH => "left out",
                _ => "left out without `--include`",
            };
            lines.push(format!("{} {what}, since {reason}: {}", names.len(), list(names)));
        }
        let statuses = [
            (Proof::Confirmed, "confirmed"),
            (Proof::Candidate, "reached by a program that varies, along with others"),
            (Proof::Unconfirmed, "not confirmed"),
        ];
        for (status, words) in statuses {
            let all: Vec<String> =
                self.static_findings.iter().filter(|it| it.status == status).map(StaticFinding::name).collect();
            lines.extend(
                (!all.is_empty()).then(|| format!("{} {words}: {}", count(all.len(), "static finding"), list(all))),
            );
        }
        if !self.unconfirmed.is_empty() {
            let names = self.unconfirmed.iter().map(|it| format!("`{it}`")).collect();
            lines.push(format!("seen in the harness, but not in a program of its own: {}", list(names)));
        }
        if self.unexamined > 0 {
            lines
                .push(format!("{} not examined, since there were too many", count(self.unexamined, "further suspect")));
        }
        if self.aborted > 0 {
            lines.push(format!("{} hung, took too much memory or aborted", count(self.aborted as usize, "sequence")));
        }
        lines
    }
}

impl StaticFinding {
    fn name(&self) -> String {
        format!("{} ({})", self.place, self.rule.name())
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
