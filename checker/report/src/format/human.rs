//! Diagnostics for a terminal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use codespan_reporting::diagnostic as codespan;

use super::excerpt::{add_labels, emit, painted};
use super::{Style, headline, patch};
use crate::Report;
use crate::diagnostic::{Cause, Diagnostic, Label, Severity, Trace};
use crate::sources::Sources;
use crate::text::{counted, listed};

/// Without `-v`, a path with more labels loses its minor ones, and a cause shows no more declarations.
const MOST_LABELS: usize = 6;
const MOST_DECLARATIONS: usize = 3;

pub(super) fn render(report: &Report, style: Style, short: bool) -> String {
    let (sources, mut text) = (&report.sources, String::new());
    let is_full = |it: &&Diagnostic| !short && (it.severity == Severity::Error || style.verbose);
    let (full, brief): (Vec<_>, Vec<_>) = report.diagnostics.iter().partition(is_full);
    let mut edits = BTreeSet::new();
    for group in by_cure(&full, sources) {
        let shared = group[0].cause.as_ref().filter(|_| group.len() > 1);
        text.extend(shared.map(|cause| cure(cause, group.len(), sources, style)));
        for diagnostic in &group {
            let is_repeat = diagnostic.suggestion.as_ref().is_some_and(|it| !edits.insert(&it.edits));
            text += &with_source(diagnostic, sources, style, shared.is_none(), is_repeat);
        }
    }
    text.extend(brief.iter().map(|diagnostic| line(diagnostic, sources, style)));
    if !short && !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    text + &report.summary(style)
}

/// The diagnostic with its source lines, and a blank line after it.
pub(super) fn in_full(diagnostic: &Diagnostic, sources: &Sources, style: Style, shows_cause: bool) -> String {
    with_source(diagnostic, sources, style, shows_cause, false)
}

/// `is_repeat` says that an earlier finding has shown the same edit.
fn with_source(diagnostic: &Diagnostic, sources: &Sources, style: Style, shows_cause: bool, is_repeat: bool) -> String {
    let severity = match diagnostic.severity {
        Severity::Error => codespan::Severity::Error,
        Severity::Warning => codespan::Severity::Warning,
    };
    let mut main = codespan::Diagnostic::new(severity).with_code(diagnostic.rule.name());
    main.message = diagnostic.message.clone();
    let (first, others) = (diagnostic.traces.first(), diagnostic.traces.get(1..).unwrap_or_default());
    let mut labels = first.map_or_else(|| vec![diagnostic.primary.clone()], |it| numbered(it, sources, style.verbose));
    let left_out = first.map_or(0, |it| it.labels.len() - labels.len());
    let declarations = diagnostic.all_related().skip(diagnostic.related.len()).filter(|_| shows_cause);
    labels.extend(diagnostic.related.iter().chain(declarations.take(most_declarations(style))).cloned());
    add_labels(&mut main, &labels, diagnostic.primary.span, sources);
    main.notes.extend((left_out > 0).then(|| format!("`-v` shows {}", counted(left_out, "more step"))));
    main.notes.extend(diagnostic.all_notes().cloned());
    if !others.is_empty() && !style.verbose {
        main.notes.push(other_sinks(others, sources));
    }
    main.notes.push(format!("help: {}", diagnostic.help));
    if let Some(suggestion) = &diagnostic.suggestion {
        let lines = if is_repeat {
            " (as above)".to_owned()
        } else {
            patch::lines(suggestion, diagnostic.primary.span.file, sources, style)
        };
        main.notes.push(format!("fix: {}{lines}", suggestion.title));
    }

    let mut text = emit(&main, sources, style);
    for trace in others.iter().filter(|_| style.verbose) {
        let mut note = codespan::Diagnostic::note();
        note.message = format!("it also reaches {}", trace.sink.unwrap_or("this"));
        add_labels(&mut note, &numbered(trace, sources, false)[1..], trace.end().span, sources);
        note.notes.extend(trace.notes.iter().cloned());
        text += &emit(&note, sources, style);
    }
    text
}

/// The findings that one change cures make a group. Errors come first, and among them the larger groups.
fn by_cure<'a>(diagnostics: &[&'a Diagnostic], sources: &Sources) -> Vec<Vec<&'a Diagnostic>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), BTreeMap::new());
    for diagnostic in diagnostics {
        let places = |cause: &Cause| cause.declarations.iter().map(|it| sources.sort_key(it.span)).collect::<Vec<_>>();
        let key = diagnostic.cause.as_ref().and_then(|it| Some((diagnostic.severity, it.cure.as_ref()?, places(it))));
        let position = key.map_or(groups.len(), |key| *positions.entry(key).or_insert(groups.len()));
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(*diagnostic);
    }
    groups.sort_by_key(|group| (group[0].severity, Reverse(group.len())));
    groups
}

fn cure(cause: &Cause, findings: usize, sources: &Sources, style: Style) -> String {
    let mut help = codespan::Diagnostic::help();
    help.message = format!("to cure the next {findings} findings, {}", cause.cure.as_deref().unwrap_or_default());
    let declarations = &cause.declarations[..cause.declarations.len().min(most_declarations(style))];
    add_labels(&mut help, declarations, declarations[0].span, sources);
    emit(&help, sources, style)
}

fn most_declarations(style: Style) -> usize {
    if style.verbose { usize::MAX } else { MOST_DECLARATIONS }
}

/// Source lines are shown in the order of the file, so the labels tell that of the flow unless it is plain.
fn numbered(trace: &Trace, sources: &Sources, is_whole: bool) -> Vec<Label> {
    let mut labels = trace.labels.clone();
    if !is_whole && labels.len() > MOST_LABELS {
        labels.retain(|label| !label.minor);
    }
    let line = |label: &Label| sources.region(label.span).0.line;
    if !matches!(&labels[..], [first, last] if first.span.file == last.span.file && line(first) <= line(last)) {
        labels.iter_mut().zip(1..).for_each(|(label, number)| label.text = format!("{number}. {}", label.text));
    }
    labels
}

fn line(diagnostic: &Diagnostic, sources: &Sources, style: Style) -> String {
    let heading = format!("{}[{}]", diagnostic.severity.name(), diagnostic.rule.name());
    let heading = painted(&heading, Some(diagnostic.severity), style);
    format!("{}: {heading}: {}\n", sources.place(diagnostic.primary.span), headline(diagnostic, sources))
}

fn other_sinks(traces: &[Trace], sources: &Sources) -> String {
    let named = |trace: &Trace| format!("{} at {}", trace.sink.unwrap_or("a sink"), sources.place(trace.end().span));
    let mut sinks: Vec<String> = traces.iter().take(2).map(named).collect();
    if traces.len() > sinks.len() {
        sinks.push(format!("{} more, which `-v` shows", traces.len() - sinks.len()));
    }
    format!("it also reaches {}", listed(&sinks))
}
