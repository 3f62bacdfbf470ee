//! What to run, how often, and what to compare.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use crate::error::{Result, fail};

#[derive(Debug)]
pub struct Plan {
    pub subject: Subject,
    pub tries: u32,
    /// The wait between two tries.
    pub delay: Duration,
    /// How long one try may take.
    pub timeout: Duration,
    /// Read once, as far as the tries ask for it, and given to each of them. `None` is empty input.
    pub stdin: Option<File>,
    pub vary_env: Vec<VariedVariable>,
    /// Each try starts in a new copy of this folder.
    pub in_copy: Option<PathBuf>,
    /// Globs for the files to compare, relative to the folder that a try starts in.
    pub artifacts: Vec<String>,
    /// Regular expressions for the parts of a line that are expected to vary.
    pub opaque: Vec<String>,
    /// Whether to mask what the Rust runtime, libtest and Cargo are known to vary.
    pub default_masks: bool,
    pub reduce: Option<Reduce>,
    pub cargo: CargoOptions,
    /// Whether to keep a status line on stderr.
    pub progress: bool,
}

#[derive(Clone, Debug)]
pub enum Subject {
    /// A program and its arguments.
    Command(Vec<OsString>),
    Bin {
        name: String,
        arguments: Vec<OsString>,
    },
    Example {
        name: String,
        arguments: Vec<OsString>,
    },
    /// Each test whose name contains `filter`, alone.
    Tests {
        filter: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariedVariable {
    pub name: String,
    /// The tries take these in turn. With none, values are made up.
    pub values: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Reduce {
    pub input: PathBuf,
    /// A file that does not exist yet. The default is a free name beside `input`.
    pub output: Option<PathBuf>,
    /// Without one, an input is kept if it varies at all in the plan's number of tries.
    pub threshold: Option<Threshold>,
}

/// How often a smaller input must vary to be kept. One sample is a pair of runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold {
    /// The share of samples that must differ.
    pub probability: f64,
    pub samples: u32,
    /// How many sets of samples in a row must reach `probability`.
    pub replications: u32,
}

#[derive(Clone, Debug, Default)]
pub struct CargoOptions {
    pub manifest_path: Option<PathBuf>,
    /// Further flags for `cargo build` and `cargo test`, such as `--release`.
    pub flags: Vec<OsString>,
}

impl Plan {
    pub const DEFAULT_TRIES: u32 = 20;
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

    pub fn new(subject: Subject) -> Plan {
        Plan {
            subject,
            tries: Plan::DEFAULT_TRIES,
            delay: Duration::ZERO,
            timeout: Plan::DEFAULT_TIMEOUT,
            stdin: None,
            vary_env: Vec::new(),
            in_copy: None,
            artifacts: Vec::new(),
            opaque: Vec::new(),
            default_masks: true,
            reduce: None,
            cargo: CargoOptions::default(),
            progress: false,
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.tries < 2 {
            return fail("`--tries` must be at least 2, since one try has nothing to be compared with");
        }
        if self.timeout.is_zero() {
            return fail("`--timeout` must be more than 0");
        }
        for VariedVariable { name, values } in &self.vary_env {
            if name.is_empty() || name.contains(['=', '\0']) {
                return fail(format!("`--vary-env` needs the name of a variable, and `{name}` is none"));
            }
            if values.first().is_some_and(|first| values.iter().all(|value| value == first)) {
                return fail(format!(
                    "`--vary-env` has only one value for `{name}`\nhelp: write `{name}=A,B`, or `{name}` alone for made-up values"
                ));
            }
        }
        let Some(reduce) = &self.reduce else { return Ok(()) };
        if matches!(self.subject, Subject::Tests { .. }) {
            return fail("`--reduce` needs a command, `--bin` or `--example` to give the input to, and not `--tests`");
        }
        match reduce.threshold {
            Some(Threshold { probability, .. }) if !(probability > 0.0 && probability <= 1.0) => {
                fail(format!("`--probability` must be above 0 and at most 1, and not {probability}"))
            }
            Some(Threshold { samples: 0, .. }) => fail("`--samples` must be at least 1"),
            Some(Threshold { replications: 0, .. }) => fail("`--replications` must be at least 1"),
            _ => Ok(()),
        }
    }
}

impl VariedVariable {
    /// Reads `NAME` or `NAME=A,B`.
    pub fn parse(text: &str) -> VariedVariable {
        match text.split_once('=') {
            Some((name, values)) => {
                VariedVariable { name: name.to_owned(), values: values.split(',').map(str::to_owned).collect() }
            }
            None => VariedVariable { name: text.to_owned(), values: Vec::new() },
        }
    }
}

impl Default for Threshold {
    fn default() -> Threshold {
        Threshold { probability: 0.5, samples: 10, replications: 10 }
    }
}
