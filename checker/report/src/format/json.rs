//! Diagnostics in the shape of `rustc --error-format=json`, which editors read.

use det_check_ir::edit::{Edit, Suggestion};
use serde_json::{Value, json};

use super::{Style, excerpt, human, inert_json};
use crate::Report;
use crate::diagnostic::{Diagnostic, Label};
use crate::sources::Sources;

/// Editors take the text from the file, so a huge span does not need to bring all of its own.
const MOST_QUOTED_LINES: usize = 20;

pub(super) fn render(report: &Report, style: Style) -> String {
    let style = Style { color: false, ..style };
    report.diagnostics.iter().map(|it| inert_json(&diagnostic(it, &report.sources, style).to_string())).collect()
}

fn diagnostic(diagnostic: &Diagnostic, sources: &Sources, style: Style) -> Value {
    let mut spans = vec![span(&diagnostic.primary, true, sources)];
    spans.extend(diagnostic.secondary().map(|label| span(label, false, sources)));
    let mut children: Vec<Value> = diagnostic.all_notes().map(|it| child("note", it, None)).collect();
    for trace in diagnostic.traces.iter().skip(1) {
        let message = format!("it also reaches {}", trace.sink.unwrap_or("this"));
        children.push(child("note", &message, Some(span(trace.end(), true, sources))));
    }
    children.push(child("help", &diagnostic.help, None));
    children.extend(diagnostic.suggestion.as_ref().map(|it| suggestion(it, sources)));
    json!({
        "$message_type": "diagnostic",
        "message": diagnostic.message,
        "code": { "code": diagnostic.rule.name(), "explanation": null },
        "level": diagnostic.severity.name(),
        "spans": spans,
        "children": children,
        "rendered": human::in_full(diagnostic, sources, style, true),
    })
}

fn suggestion(suggestion: &Suggestion, sources: &Sources) -> Value {
    let replacement = |edit: &Edit| {
        let mut span = span(&Label::new(edit.span, ""), true, sources);
        span["label"] = Value::Null;
        span["suggested_replacement"] = edit.text.as_str().into();
        span["suggestion_applicability"] =
            if suggestion.is_sure { "MachineApplicable" } else { "MaybeIncorrect" }.into();
        span
    };
    let mut child = child("help", &suggestion.title, None);
    child["spans"] = suggestion.edits.iter().map(replacement).collect();
    child
}

fn child(level: &str, message: &str, span: Option<Value>) -> Value {
    json!({
        "message": message,
        "code": null,
        "level": level,
        "spans": span.as_slice(),
        "children": [],
        "rendered": null,
    })
}

fn span(label: &Label, is_primary: bool, sources: &Sources) -> Value {
    let file = sources.file(label.span.file);
    let range = file.range(label.span);
    let (start, end) = sources.region(label.span);
    let quote = |line: usize| {
        let text = &file.text[file.line_range(line - 1)];
        json!({
            "text": excerpt::inert_source(text),
            "highlight_start": if line == start.line { start.column } else { 1 },
            "highlight_end": if line == end.line { end.column } else { text.chars().count() + 1 },
        })
    };
    json!({
        "file_name": sources.workspace_path(label.span.file),
        "byte_start": range.start,
        "byte_end": range.end,
        "line_start": start.line,
        "line_end": end.line,
        "column_start": start.column,
        "column_end": end.column,
        "is_primary": is_primary,
        "text": (start.line..=end.line).take(MOST_QUOTED_LINES).map(quote).collect::<Vec<_>>(),
        "label": label.text,
        "suggested_replacement": null,
        "suggestion_applicability": null,
        "expansion": null,
    })
}
