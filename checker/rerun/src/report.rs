//! What was seen. These types are also the JSON format.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

const FORMAT_VERSION: u32 = 1;
const CONFIDENCE: f64 = 0.95;

#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
    pub(crate) verdict: Verdict,
    pub(crate) tries: u32,
    /// One for a command or a program, and one for each test.
    pub(crate) series: Vec<Series>,
    /// What agreement shows, if any series agreed.
    pub(crate) evidence: Option<Evidence>,
    /// `None` unless tests were run.
    pub(crate) ignored_tests: Option<usize>,
    pub(crate) reduction: Option<Reduction>,
    #[serde(flatten)]
    pub(crate) remarks: Remarks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Agrees,
    Varies,
    /// No difference was seen, but something that was asked for could not be compared.
    Incomplete,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CargoTarget {
    pub package: String,
    pub kind: TargetKind,
    pub name: String,
    /// It was built with its tests.
    pub as_test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    Lib,
    Bin,
    Example,
    Test,
    Bench,
}

/// A static finding that may explain a difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cause {
    pub rule: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
    /// The names of the sinks that it reaches, such as `stdout`.
    pub sinks: Vec<String>,
}

/// The tries of one command.
#[derive(Debug, Serialize)]
pub(crate) struct Series {
    pub(crate) command: Vec<String>,
    pub(crate) target: Option<CargoTarget>,
    pub(crate) test: Option<String>,
    pub(crate) varies: bool,
    /// The share of tries that did not have the most common outcome.
    pub(crate) rate: f64,
    /// The most common first.
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) differences: Vec<Difference>,
    pub(crate) more_differences: usize,
    pub(crate) causes: Option<Causes>,
    #[serde(skip)]
    pub(crate) start_of_stderr: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Outcome {
    pub(crate) count: u32,
    pub(crate) first_try: u32,
    pub(crate) status: Status,
    /// Digests in hex.
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) artifacts: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Status {
    Exited {
        code: i32,
    },
    #[cfg_attr(windows, allow(dead_code))]
    Signaled {
        signal: i32,
    },
    TimedOut,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Status,
    Stdout,
    Stderr,
    Artifact(PathBuf),
}

/// The first two tries that differed in one part.
#[derive(Debug, Serialize)]
pub(crate) struct Difference {
    #[serde(flatten)]
    pub(crate) part: Part,
    pub(crate) tries: [u32; 2],
    /// What `--vary-env` set in each of them.
    pub(crate) variables: [BTreeMap<String, Option<String>>; 2],
    pub(crate) line: Option<u64>,
    pub(crate) offset: Option<u64>,
    /// This holds for all the tries, not only for these two.
    pub(crate) reordered: Option<Reordered>,
    pub(crate) diff: Vec<String>,
}

/// The weaker claim comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reordered {
    Words,
    Lines,
}

#[derive(Debug, Serialize)]
pub(crate) struct Causes {
    pub(crate) findings: Vec<Cause>,
    /// Why the static check gave no answer.
    pub(crate) error: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Evidence {
    pub(crate) confidence: f64,
    /// If this share of all runs or more missed the most common outcome, the tries would have shown it.
    pub(crate) ruled_out_rate: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Reduction {
    pub(crate) input: String,
    pub(crate) output: String,
    pub(crate) delivery: Delivery,
    pub(crate) before: Size,
    pub(crate) after: Size,
    pub(crate) runs: u64,
    pub(crate) probability: Option<f64>,
    /// Pairs of runs on the result, and how many of them differed.
    pub(crate) samples: u32,
    pub(crate) differing: u32,
}

/// How the command was given the input that is reduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Delivery {
    Argument,
    /// In its place in the copied folder, and on stdin.
    Copy,
    Stdin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Size {
    pub(crate) lines: usize,
    pub(crate) bytes: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Remarks {
    pub(crate) warnings: Vec<String>,
    /// What could not be compared.
    pub(crate) errors: Vec<String>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys") + "\n"
    }

    pub(crate) fn new(tries: u32, series: Vec<Series>, mut remarks: Remarks) -> Report {
        remarks.warnings.extend(series.iter().filter_map(Series::steady_failure));
        let verdict = match series.iter().any(|series| series.varies) {
            true => Verdict::Varies,
            false if remarks.errors.is_empty() => Verdict::Agrees,
            false => Verdict::Incomplete,
        };
        // Whatever the first try showed, each later one matches it with at most the chance of the
        // most common outcome.
        let ruled_out_rate = 1.0 - (1.0 - CONFIDENCE).powf(1.0 / f64::from(tries - 1));
        let evidence =
            series.iter().any(|it| !it.varies).then_some(Evidence { confidence: CONFIDENCE, ruled_out_rate });
        Report {
            version: FORMAT_VERSION,
            verdict,
            tries,
            series,
            evidence,
            ignored_tests: None,
            reduction: None,
            remarks,
        }
    }
}

impl Series {
    /// Tries that all fail agree, but often only because they never got to the code in question.
    fn steady_failure(&self) -> Option<String> {
        let [Outcome { status, .. }] = self.outcomes[..] else { return None };
        let tries = self.test.as_ref().map_or("every try".to_owned(), |test| format!("every try of `{test}`"));
        match (status, &self.start_of_stderr) {
            (Status::Exited { code: 0 }, _) => None,
            (Status::TimedOut, _) => {
                Some(format!("{tries} timed out, so only the start of the output was compared; raise `--timeout`"))
            }
            (_, Some(stderr)) => Some(format!("{tries} failed ({status}), and stderr starts: {stderr}")),
            (_, None) => Some(format!("{tries} failed ({status})")),
        }
    }
}

impl Causes {
    /// Those that reach a part that differed come first.
    pub(crate) fn new(found: Result<Vec<Cause>, String>, differences: &[Difference]) -> Causes {
        let differed = |sink: &String| differences.iter().any(|it| it.part.sinks().contains(&sink.as_str()));
        match found {
            Ok(mut findings) => {
                findings.sort_by_key(|cause| !cause.sinks.iter().any(differed));
                Causes { findings, error: None }
            }
            Err(error) => Causes { findings: Vec::new(), error: Some(error) },
        }
    }
}

impl Part {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Part::Status => "status",
            Part::Stdout => "stdout",
            Part::Stderr => "stderr",
            Part::Artifact(_) => "artifact",
        }
    }

    fn sinks(&self) -> &'static [&'static str] {
        match self {
            Part::Status => &["exit-status", "panic"],
            Part::Stdout => &["stdout"],
            Part::Stderr => &["stderr", "panic", "log"],
            Part::Artifact(_) => &["file"],
        }
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("part", self.name())?;
        map.serialize_entry(
            "path",
            &if let Part::Artifact(path) = self { Some(path.to_string_lossy()) } else { None },
        )?;
        map.end()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Status::Exited { code } => write!(f, "exit status {code}"),
            Status::Signaled { signal } => write!(f, "killed by signal {signal}"),
            Status::TimedOut => f.write_str("timed out"),
        }
    }
}

impl fmt::Display for CargoTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            TargetKind::Lib => "lib",
            TargetKind::Bin => "bin",
            TargetKind::Example => "example",
            TargetKind::Test => "test",
            TargetKind::Bench => "bench",
        };
        write!(f, "{kind} `{}`", self.name)
    }
}
