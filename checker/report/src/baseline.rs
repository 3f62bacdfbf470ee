//! The file of known findings, which later runs do not report.

mod entry;
mod renaming;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Spanned;

pub(crate) use entry::{Entry, Key, Site};

use crate::sources::Sources;
use crate::text::{counted, place_in};

const VERSION: i64 = 1;
const HEADER: &str = "\
# Findings of cargo-det-check that are known and not yet fixed. Only new ones are reported.
# `cargo det-check baseline` writes this file.
";

#[derive(Clone, Debug)]
pub struct Baseline {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    /// Each with the bytes of its heading in `text`.
    pub(crate) entries: Vec<(Entry, Range<usize>)>,
}

/// What writing a baseline did, as a sentence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BaselineChange {
    pub(crate) total: usize,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// Entries that this run could not judge.
    pub(crate) unchecked: usize,
}

/// The problem with its place, and the remedy on a line that starts with `help: `.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaselineError(String);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<E> {
    version: i64,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    finding: Vec<E>,
}

impl Baseline {
    /// Gives `None` if there is no such file. `path` is absolute.
    pub fn read(path: &Path) -> Result<Option<Baseline>, BaselineError> {
        match std::fs::read_to_string(path) {
            Ok(text) => Baseline::parse(path, text).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(BaselineError(format!(
                "cannot read the baseline {}: {error}\nhelp: it must be a readable file in UTF-8",
                path.display()
            ))),
        }
    }

    fn parse(path: &Path, text: String) -> Result<Baseline, BaselineError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Spanned<i64>,
        }
        if text.trim_start_matches('\u{feff}').trim().is_empty() {
            return Ok(Baseline { path: path.to_owned(), text, entries: Vec::new() });
        }
        let place = |offset: usize| place_in(&path.to_string_lossy(), &text, offset);
        let invalid = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            let remedy = match text.lines().any(|line| line.starts_with("<<<<<<<")) {
                true => "resolve the merge conflict by keeping the entries of both sides",
                false => "correct the file, or delete it and run `cargo det-check baseline`",
            };
            BaselineError(format!("{}: invalid baseline: {}\nhelp: {remedy}", place(offset), error.message().trim()))
        };
        let Versioned { version } = toml::from_str(&text).map_err(invalid)?;
        if *version.get_ref() != VERSION {
            return Err(BaselineError(format!(
                "{}: the baseline has version {version}, and this checker reads version {VERSION}\n\
                 help: update cargo-det-check, or delete the file and run `cargo det-check baseline`",
                place(version.span().start),
            )));
        }
        let file: File<Spanned<Entry>> = toml::from_str(&text).map_err(invalid)?;
        let entries = file.finding.into_iter().map(|entry| (entry.get_ref().clone(), entry.span())).collect();
        Ok(Baseline { path: path.to_owned(), text, entries })
    }

    /// For each finding, the index of the entry that stands for it. No entry stands for two.
    pub(crate) fn assign(&self, findings: &[&Entry], sources: &Sources) -> Vec<Option<usize>> {
        let mut free: BTreeMap<Key, Vec<usize>> = BTreeMap::new();
        for (index, (entry, _)) in self.entries.iter().enumerate() {
            free.entry(entry.key()).or_default().push(index);
        }
        let mut assigned = vec![None; findings.len()];
        for needs_same_sink in [true, false] {
            for (finding, slot) in findings.iter().zip(&mut assigned).filter(|(_, slot)| slot.is_none()) {
                let Some(alike) = free.get_mut(&finding.key()) else { continue };
                let fits = |index: &usize| !needs_same_sink || self.entries[*index].0.has_sink_of(finding, sources);
                *slot = alike.iter().position(fits).map(|position| alike.remove(position));
            }
        }
        for (finding, slot) in findings.iter().zip(&mut assigned).filter(|(_, slot)| slot.is_none()) {
            let items = finding.site.iter().flat_map(|site| &site.other_items);
            let mut keys = items.map(|item| Entry { item: item.clone(), ..(*finding).clone() }.key());
            *slot = keys.find_map(|key| free.get_mut(&key)?.pop());
        }
        for (finding, slot) in findings.iter().zip(&mut assigned).filter(|(_, slot)| slot.is_none()) {
            let is_it = |index: &usize| renaming::is_renamed(&self.entries[*index].0, finding, sources);
            *slot = free.values_mut().find(|alike| alike.last().is_some_and(is_it)).and_then(Vec::pop);
        }
        assigned
    }
}

/// Replaces the file in one step, so that a run that is killed leaves the old one.
pub(crate) fn write(path: &Path, mut entries: Vec<&Entry>) -> Result<(), BaselineError> {
    entries.sort();
    let body = toml::to_string(&File { version: VERSION, finding: entries }).map_err(io::Error::other);
    body.and_then(|body| replace_file(path, &format!("{HEADER}{body}"))).map_err(|error| {
        let remedy = "check that its folder exists and can be written to";
        BaselineError(format!("cannot write the baseline {}: {error}\nhelp: {remedy}", path.display()))
    })
}

/// The file is the old one or the new one, whatever happens.
pub fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    // A symbolic link stays one.
    let path = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let as_any_new_file = |temporary: &Path| std::fs::File::create_new(temporary);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(Path::new(".")), as_any_new_file)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|error| error.error)
}

impl fmt::Display for BaselineChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({} added, {} removed", counted(self.total, "finding"), self.added, self.removed)?;
        if self.unchecked > 0 {
            write!(formatter, ", {} kept from code that this run did not check", self.unchecked)?;
        }
        write!(formatter, ")")
    }
}

impl fmt::Display for BaselineError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BaselineError {}
