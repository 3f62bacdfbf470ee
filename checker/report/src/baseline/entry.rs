//! A finding described without positions, so that it is recognised after the code has moved.

use std::collections::BTreeSet;

use det_check_ir::{Rule, Span};
use serde::{Deserialize, Serialize};

use crate::policy::Coverage;
use crate::sources::Sources;
use crate::text::{one_line, printable};
use crate::tokens::{Kind, Tokens};

/// How many characters of an expression's shape are recorded.
const LONGEST_SHAPE: usize = 100;
/// Stands for a build script's output folder, whose name differs between machines.
const OUT_DIR: &str = "$OUT_DIR/";

/// The order of the fields is the order of the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Entry {
    pub(crate) package: String,
    pub(crate) file: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) item: String,
    pub(crate) rule: Rule,
    pub(crate) code: String,
    /// The code at the first sink. It only tells apart findings that are otherwise alike.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) reaches: String,
    /// The packages that must be checked for the finding to appear, if not just its own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) seen_from: BTreeSet<String>,
    /// The flags of the run that recorded it, as far as they change what is found.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) seen_with: BTreeSet<String>,
    /// The finding of this run that it describes, unless it was read from a file.
    #[serde(skip)]
    pub(crate) site: Option<Site>,
}

/// What must be equal for an entry to stand for a finding.
pub(crate) type Key = (String, String, String, Rule, String);

/// Where a finding is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Site {
    pub(crate) package: String,
    pub(crate) item: String,
    /// An origin in a macro is in several items, and an older entry may name any of them.
    pub(crate) other_items: Vec<String>,
    pub(crate) span: Span,
    /// The one that is shown comes first, and `steps` lead to it.
    pub(crate) sinks: Vec<Span>,
    pub(crate) steps: Vec<Span>,
}

impl Entry {
    pub(crate) fn new(rule: Rule, site: &Site, sources: &Sources, coverage: &Coverage) -> Entry {
        let spans = [site.span].into_iter().chain(site.sinks.first().copied()).chain(site.steps.iter().copied());
        let touched = spans.filter_map(|span| sources.file(span.file).package.clone()).chain([site.package.clone()]);
        let mut seen_from: BTreeSet<String> = touched.filter(|package| coverage.is_checked(package)).collect();
        if seen_from.is_empty() {
            seen_from = coverage.packages.keys().filter(|package| coverage.is_checked(package)).cloned().collect();
        } else if seen_from.iter().eq([&site.package]) {
            seen_from.clear();
        }
        Entry {
            package: site.package.clone(),
            file: portable(sources.workspace_path(site.span.file)),
            item: site.item.clone(),
            rule,
            code: quote(sources.text(site.span)),
            reaches: site.sinks.first().map(|sink| quote(sources.text(*sink))).unwrap_or_default(),
            seen_from,
            seen_with: coverage.widened_by.union(&coverage.narrowed_by).cloned().collect(),
            site: Some(site.clone()),
        }
    }

    pub(crate) fn key(&self) -> Key {
        (self.package.clone(), self.file.clone(), self.item.clone(), self.rule, shape(&self.code))
    }

    pub(crate) fn digest(&self) -> String {
        let (package, file, item, rule, code) = self.key();
        blake3::hash([&package, &file, &item, rule.name(), &code].join("\0").as_bytes()).to_hex()[..32].to_owned()
    }

    /// Any sink of the finding will do, since an entry names the one that its release showed first.
    pub(crate) fn has_sink_of(&self, finding: &Entry, sources: &Sources) -> bool {
        let (own, mut sinks) = (shape(&self.reaches), finding.site.iter().flat_map(|site| &site.sinks));
        own == shape(&finding.reaches) || sinks.any(|sink| own == shape(&quote(sources.text(*sink))))
    }

    /// Whether this run would have reported the finding, were it still there.
    pub(crate) fn would_be_seen(&self, sources: &Sources, coverage: &Coverage) -> bool {
        let is_covered = |package: &String| coverage.packages.get(package) != Some(&false);
        let is_given = |flag: &String| coverage.widened_by.contains(flag) || coverage.narrowed_by.contains(flag);
        let has_packages =
            if self.seen_from.is_empty() { is_covered(&self.package) } else { self.seen_from.iter().all(is_covered) };
        let has_flags = coverage.narrowed_by.is_subset(&self.seen_with) && self.seen_with.iter().all(is_given);
        (has_packages && has_flags) || (is_covered(&self.package) && self.is_deleted(sources))
    }

    /// Whether the code is gone, so that no flags could bring the finding back.
    fn is_deleted(&self, sources: &Sources) -> bool {
        let path = sources.workspace_root().join(&self.file);
        match sources.iter().find(|(_, file)| file.path == path) {
            Some((_, file)) => {
                // A quote can end inside a string, and leaves out the comments in its code.
                let start: String = shape(&self.code).chars().take_while(|it| it.is_ascii() && *it != '"').collect();
                !shape(&without_comments(&file.text)).contains(&start) && !shape(&file.text).contains(&start)
            }
            None => !self.file.starts_with(OUT_DIR) && !path.exists(),
        }
    }
}

/// The start of an expression, on one line, up to the first block or closure in it, so that edits
/// in there do not count.
fn quote(code: &str) -> String {
    let tokens = Tokens::new(code);
    let starts_body = |index: &usize| match tokens.kind(*index) {
        Kind::OpenBrace => true,
        Kind::Or => matches!(tokens.word(index - 1), "(" | "," | "move"),
        _ => false,
    };
    let end = (1..tokens.code.len()).find(starts_body).map_or(code.len(), |index| tokens.code[index].range.start);
    let code = if tokens.code.is_empty() { one_line(code) } else { one_line(&without_comments(&code[..end])) };
    let mut length = 0;
    let fits = |character: &char| {
        length += usize::from(is_shape(*character));
        length <= LONGEST_SHAPE
    };
    let start: String = code.chars().take_while(fits).collect();
    printable(start.trim_end()) + if end < tokens.text.len() || start.len() < code.len() { "…" } else { "" }
}

fn without_comments(code: &str) -> String {
    let mut result = String::with_capacity(code.len());
    let mut copied = 0;
    for comment in Tokens::new(code).comments {
        result.push_str(&code[copied..comment.start]);
        copied = comment.end;
    }
    result + &code[copied..]
}

/// Code without what a formatter adds and removes.
fn shape(code: &str) -> String {
    code.chars().filter(|character| is_shape(*character)).collect()
}

fn is_shape(character: char) -> bool {
    !character.is_whitespace() && !matches!(character, ',' | ';' | '{' | '}' | '…')
}

fn portable(path: String) -> String {
    let is_hashed = |folder: &str| {
        folder
            .rsplit_once('-')
            .is_some_and(|(_, hash)| hash.len() == 16 && hash.bytes().all(|it| it.is_ascii_hexdigit()))
    };
    let parts: Vec<&str> = path.split('/').collect();
    match parts.windows(3).position(|it| it[0] == "build" && is_hashed(it[1]) && it[2] == "out") {
        Some(build) => format!("{OUT_DIR}{}", parts[build + 3..].join("/")),
        None => path,
    }
}
