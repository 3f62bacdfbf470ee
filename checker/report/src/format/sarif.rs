//! SARIF 2.1.0, with what GitHub code scanning asks for on top of the standard.

use std::path::Path;

use det_check_ir::edit::{Edit, Suggestion};
use det_check_ir::{Rule, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::inert_json;
use crate::diagnostic::{Diagnostic, Label, Trace};
use crate::rules::RuleDoc;
use crate::sources::Sources;
use crate::{Level, Report};

/// GitHub rejects a log with more results. Errors come first, so they are the last to be cut.
const MOST_RESULTS: usize = 25_000;
/// A longer flow loses its minor steps, and then its last ones before the sink.
const MOST_FLOW_LOCATIONS: usize = 16;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn render(report: &Report) -> String {
    let results: Vec<Value> =
        report.diagnostics.iter().take(MOST_RESULTS).map(|diagnostic| result(diagnostic, &report.sources)).collect();
    let mut invocation = json!({ "executionSuccessful": true });
    if report.diagnostics.len() > results.len() {
        let text = format!("Only the first {MOST_RESULTS} of {} findings are listed.", report.diagnostics.len());
        invocation["toolExecutionNotifications"] = json!([{ "level": "warning", "message": { "text": text } }]);
    }
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": {
                    "name": "cargo-det-check",
                    "semanticVersion": env!("CARGO_PKG_VERSION"),
                    "rules": Rule::ALL.iter().map(|it| rule(*it)).collect::<Vec<_>>(),
                },
            },
            "invocations": [invocation],
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": {
                "functionsChecked": report.tally.functions_checked,
                "functionsUnanalyzed": report.tally.functions_unanalyzed,
            },
        }],
    });
    inert_json(&log.to_string())
}

fn rule(rule: Rule) -> Value {
    let doc = RuleDoc::of(rule);
    let (level, enabled) = match Level::default_for(rule) {
        Level::Deny => ("error", true),
        Level::Warn => ("warning", true),
        Level::Count | Level::Allow => ("note", false),
    };
    json!({
        "id": rule.name(),
        "shortDescription": { "text": doc.summary() },
        "fullDescription": { "text": doc.description() },
        "help": { "text": doc.plain_text(), "markdown": doc.markdown() },
        "defaultConfiguration": { "level": level, "enabled": enabled },
        "properties": { "tags": ["determinism"] },
    })
}

fn result(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    // GitHub shows a related location only if the message links to it.
    let mut text = escaped(&diagnostic.message) + ".";
    let mut related = Vec::new();
    let other_end = diagnostic.traces.first().map(|it| if it.sink.is_some() { it.end() } else { &it.labels[0] });
    for label in other_end.into_iter().chain(diagnostic.all_related()) {
        let mut location = labelled(label, sources);
        location["id"] = json!(related.len() + 1);
        related.push(location);
        text += &format!("\n[{}]({})", escaped(&label.text), related.len());
    }
    for note in diagnostic.all_notes() {
        text += &format!("\nnote: {}", escaped(note));
    }
    text += &format!("\nhelp: {}", escaped(&diagnostic.help));

    let mut result = json!({
        "ruleId": diagnostic.rule.name(),
        "ruleIndex": Rule::ALL.iter().position(|rule| *rule == diagnostic.rule),
        "level": diagnostic.severity.name(),
        "message": { "text": text },
        "locations": [labelled(&diagnostic.primary, sources)],
        "partialFingerprints": { "detCheckFinding/v1": diagnostic.fingerprint },
    });
    if !related.is_empty() {
        result["relatedLocations"] = related.into();
    }
    if !diagnostic.traces.is_empty() {
        result["codeFlows"] = diagnostic.traces.iter().map(|it| code_flow(it, sources)).collect();
    }
    if let Some(suggestion) = &diagnostic.suggestion {
        result["fixes"] = json!([fix(suggestion, sources)]);
    }
    result
}

fn fix(suggestion: &Suggestion, sources: &Sources) -> Value {
    let replacement = |edit: &Edit| json!({ "deletedRegion": physical_location(edit.span, sources)["region"], "insertedContent": { "text": edit.text } });
    let change = |edits: &[Edit]| {
        json!({
            "artifactLocation": { "uri": uri(&sources.repository_path(edits[0].span.file)) },
            "replacements": edits.iter().map(replacement).collect::<Vec<_>>(),
        })
    };
    let changes: Vec<_> =
        suggestion.edits.chunk_by(|one, other| one.span.file == other.span.file).map(change).collect();
    json!({ "description": { "text": escaped(&suggestion.title) }, "artifactChanges": changes })
}

fn code_flow(trace: &Trace, sources: &Sources) -> Value {
    let is_kept = |label: &&Label| !label.minor || trace.labels.len() <= MOST_FLOW_LOCATIONS;
    let before_end = trace.labels[..trace.labels.len() - 1].iter().filter(is_kept).take(MOST_FLOW_LOCATIONS - 1);
    let locations: Vec<Value> =
        before_end.chain([trace.end()]).map(|label| json!({ "location": labelled(label, sources) })).collect();
    json!({
        "message": { "text": format!("The way to {}", trace.sink.unwrap_or("the qualified value")) },
        "threadFlows": [{ "locations": locations }],
    })
}

fn labelled(label: &Label, sources: &Sources) -> Value {
    json!({ "physicalLocation": physical_location(label.span, sources), "message": { "text": escaped(&label.text) } })
}

fn physical_location(span: Span, sources: &Sources) -> Value {
    let (start, end) = sources.region(span);
    json!({
        "artifactLocation": { "uri": uri(&sources.repository_path(span.file)) },
        "region": { "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column },
    })
}

fn uri(path: &str) -> String {
    let encoded = utf8_percent_encode(path, ESCAPED_IN_PATH);
    if Path::new(path).is_absolute() {
        format!("file:///{}", encoded.to_string().trim_start_matches('/'))
    } else {
        encoded.to_string()
    }
}

/// In a message, square brackets make a link, and braces a placeholder.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}
