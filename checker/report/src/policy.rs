//! What the user chose to see, and how much of the workspace a run has looked at.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{FileId, Rule, Sink, Span};

/// How a rule's findings are treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Allow,
    /// They appear only as a number in the summary.
    Count,
    Warn,
    Deny,
}

impl Level {
    pub fn default_for(rule: Rule) -> Level {
        use Rule::*;
        match rule {
            HashOrder | FsOrder | Random | Address | ProcessId | Annotated => Level::Deny,
            Mismatch | IllFormed | Invariance => Level::Deny,
            Time | Env | Concurrency | FsMetadata | Unanalyzed | UnusedSuppression => Level::Warn,
            Network | ChildProcess | Foreign => Level::Count,
            Platform => Level::Allow,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// For code in no package of `packages`.
    pub workspace: PackagePolicy,
    pub packages: BTreeMap<String, PackagePolicy>,
    /// Findings that originate in these files are not reported.
    pub excluded: BTreeSet<FileId>,
}

/// The differences from the defaults.
#[derive(Clone, Debug, Default)]
pub struct PackagePolicy {
    pub levels: BTreeMap<Rule, Level>,
    pub sinks: BTreeMap<Sink, bool>,
}

impl Policy {
    pub(crate) fn of(&self, package: &str) -> &PackagePolicy {
        self.packages.get(package).unwrap_or(&self.workspace)
    }
}

impl PackagePolicy {
    pub fn level(&self, rule: Rule) -> Level {
        self.levels.get(&rule).copied().unwrap_or(Level::default_for(rule))
    }

    pub fn is_on(&self, sink: Sink) -> bool {
        self.sinks.get(&sink).copied().unwrap_or(sink != Sink::Log)
    }
}

/// What a run has looked at. A suppression or a baseline entry is only called unnecessary by a run
/// that would have seen its finding.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Every member of the workspace, and whether it was checked.
    pub packages: BTreeMap<String, bool>,
    /// The checked packages that an unchecked member depends on, so that some of their callers were
    /// not seen.
    pub partly_checked: BTreeSet<String>,
    /// The flags that make the run find more than a plain one, such as `--tests`.
    pub widened_by: BTreeSet<String>,
    /// The flags that can make it find less, such as `--lib`.
    pub narrowed_by: BTreeSet<String>,
    /// The files that the selected targets compile.
    pub files: BTreeSet<FileId>,
    /// The names of the functions that were compiled, which tell what `#[cfg]` has left out.
    pub functions: BTreeSet<Span>,
}

impl Coverage {
    pub(crate) fn is_checked(&self, package: &str) -> bool {
        self.packages.get(package) == Some(&true)
    }
}
