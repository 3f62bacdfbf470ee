//! The numbers of findings by rule, by file and by cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::Report;
use crate::diagnostic::{Diagnostic, Severity};

pub(super) fn render(report: &Report) -> String {
    let file = |it: &Diagnostic| Some(report.sources.shown_path(it.primary.span.file));
    let cause = |it: &Diagnostic| {
        let cause = it.cause.as_ref()?;
        let place = cause.declarations.first().map(|it| format!(" at {}", report.sources.place(it.span)));
        Some(format!("{}{}", cause.name, place.unwrap_or_default()))
    };
    [
        table(report, "rule", |it| Some(it.rule.name().to_owned())),
        table(report, "file", file),
        table(report, "cause", cause),
    ]
    .concat()
}

/// The rows with the most errors come first.
fn table(report: &Report, heading: &str, row_of: impl Fn(&Diagnostic) -> Option<String>) -> String {
    let mut counts: BTreeMap<String, [usize; 2]> = BTreeMap::new();
    for (row, diagnostic) in report.diagnostics.iter().filter_map(|it| Some((row_of(it)?, it))) {
        counts.entry(row).or_default()[usize::from(diagnostic.severity == Severity::Warning)] += 1;
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|(_, counts)| Reverse(*counts));
    let lines: String =
        rows.iter().map(|(row, [errors, warnings])| format!("{errors:6}  {warnings:8}  {row}\n")).collect();
    if rows.is_empty() { lines } else { format!("errors  warnings  {heading}\n{lines}\n") }
}
