//! Puts a finding into words: what varies, how it gets to a sink, and what to do about it.

mod cause;
mod code;
mod fix;
mod harmless;
mod origin;
mod path;

use std::collections::BTreeSet;

use det_check_ir::remark::{PathRemark, is_control};
use det_check_ir::{ApiExit, Detail, Finding, Flow, Rule, Sink, Source, Step, StepKind};

pub(crate) use self::harmless::why_harmless;
use self::origin::Origin;
use crate::diagnostic::{Diagnostic, Label, Trace};
use crate::remarks::Remarks;
use crate::sources::Sources;
use crate::text::{listed, printable};

pub(crate) fn describe(finding: &Finding, sources: &Sources, remarks: &Remarks<'_>) -> Diagnostic {
    match &finding.detail {
        Detail::Leak { source, flows } => {
            leak(finding.rule, &Origin::new(source, finding.span, sources, remarks), flows)
        }
        Detail::Violation { subject, found, required, declared, cause, notes } => {
            let (message, help) = if finding.rule == Rule::Invariance {
                (
                    format!("{subject} can be written through, so it must be exactly `{required}`, not `{found}`"),
                    "give both sides the same qualifier, or pass a copy".to_owned(),
                )
            } else {
                (format!("{subject} must be `{required}`, but this is `{found}`"), fix::by_qualifier(found))
            };
            let primary = Label::new(finding.span, format!("this is `{found}`"));
            let mut diagnostic = Diagnostic::new(finding.rule, &message, primary, &help);
            diagnostic.related.push(Label::new(*declared, format!("`{required}` is required here")));
            diagnostic.notes.extend(notes.iter().map(|note| printable(note)));
            if let Some((source, steps)) = cause {
                add_cause(&mut diagnostic, source, steps, sources, remarks);
            }
            diagnostic
        }
        Detail::Problem { reason } => problem(finding, reason),
    }
}

fn leak(rule: Rule, origin: &Origin<'_>, flows: &[Flow]) -> Diagnostic {
    let steps = flows.first().map_or(&[][..], |flow| &flow.steps);
    let message =
        format!("{} reaches {}", origin.what(), flows.first().map_or("a sink".to_owned(), |it| arrival(origin, it)));
    let mut help = fix::for_source(origin, steps);
    if let Some(qualifier) = fix::honest_qualifier(origin.source, flows) {
        help = format!("{help}; if callers should expect this, declare the function `#[det_annotations::{qualifier}]`");
    }
    let mut diagnostic = Diagnostic::new(rule, &message, origin.label(), &help);
    diagnostic.notes.extend(origin.note().map(|note| printable(&note)));
    let mut kinds = BTreeSet::new();
    diagnostic.traces = flows.iter().filter(|flow| kinds.insert(flow.sink)).map(|flow| trace(origin, flow)).collect();
    diagnostic.cause = Some(cause::of(origin, steps));
    diagnostic
}

/// The sink, and what on the way there is worth a place in the title.
fn arrival(origin: &Origin<'_>, flow: &Flow) -> String {
    let ways = [
        path::step(&flow.steps, StepKind::Ties).map(|_| "ties in a comparison".to_owned()),
        origin.float_arithmetic(&flow.steps).map(|operation| format!("float {operation}")),
        is_control(flow).then(|| "a condition".to_owned()),
    ];
    let ways: Vec<_> = ways.into_iter().flatten().collect();
    format!("{}{}{}", sink_name(flow), if ways.is_empty() { "" } else { " through " }, listed(&ways))
}

fn trace(origin: &Origin<'_>, flow: &Flow) -> Trace {
    let remark = origin.said.path(Some(flow));
    let end = Label::new(remark.leaves_at.unwrap_or(flow.sink_span), sink_label(flow));
    let kind = if flow.sink == Sink::Macro { "macro" } else { "exported function" };
    let notes = [
        is_control(flow)
            .then(|| "this is a path of control only: the value is not shown, but decides what is".to_owned()),
        path::step(&flow.steps, StepKind::Stored)
            .map(|step| format!("`{}` keeps it for a later call", origin.sources.text(step.span))),
        flow.entry.as_ref().map(|entry| format!("reached from the {kind} `{entry}`")),
        doubt(&remark),
    ];
    let notes = notes.iter().flatten().map(|note| printable(note)).collect();
    Trace { sink: Some(sink_name(flow)), labels: path::labels(origin, &flow.steps, end, true), notes }
}

fn doubt(remark: &PathRemark) -> Option<String> {
    let way = match remark.coarse.as_ref().map(|it| &it.function) {
        Some(Some(name)) => format!("`{name}`, which was analysed coarsely"),
        Some(None) => "derived code or a dependency, which was analysed coarsely".to_owned(),
        None => remark.is_merged.then(|| "state whose parts were not told apart".to_owned())?,
    };
    Some(format!("it passes through {way}, so this path may not be real"))
}

fn add_cause(diagnostic: &mut Diagnostic, source: &Source, steps: &[Step], sources: &Sources, remarks: &Remarks<'_>) {
    let here = diagnostic.primary.span;
    let origin = Origin::new(source, path::step(steps, StepKind::Origin).map_or(here, |it| it.span), sources, remarks);
    let labels = path::labels(&origin, steps, diagnostic.primary.clone(), false);
    let notes = doubt(&remarks.about(diagnostic.rule, here).path(None)).iter().map(|it| printable(it)).collect();
    diagnostic.traces.push(Trace { sink: None, labels, notes });
    diagnostic.notes.insert(0, printable(&format!("it depends on {}", origin.what().trim_end_matches(','))));
    if diagnostic.rule == Rule::Mismatch && source.rule != Rule::Annotated {
        diagnostic.help = printable(&format!("{}; otherwise weaken the qualifier", fix::for_source(&origin, steps)));
        diagnostic.cause = Some(cause::of(&origin, steps));
    }
}

fn problem(finding: &Finding, reason: &str) -> Diagnostic {
    if finding.rule == Rule::Unanalyzed {
        let message = match finding.item.as_str() {
            "" => format!("this code was not checked: {reason}"),
            item => format!("part of `{item}` was not checked: {reason}"),
        };
        let help = "make sure that `cargo check` passes with the same flags; if it does, review this code by hand";
        Diagnostic::new(finding.rule, &message, Label::new(finding.span, "not understood"), help)
    } else {
        let label = Label::new(finding.span, "this qualifier does not fit the type");
        Diagnostic::new(finding.rule, reason, label, "change the qualifier or the type")
    }
}

fn sink_name(flow: &Flow) -> &'static str {
    match (flow.sink, flow.exit) {
        (Sink::Stdout, _) => "stdout",
        (Sink::Stderr, _) => "stderr",
        (Sink::ExitStatus, _) => "the exit status",
        (Sink::Panic, _) => "a panic or an assertion",
        (Sink::File, _) => "a file",
        (Sink::Socket, _) => "a socket",
        (Sink::Command, _) => "a child process",
        (Sink::Macro, _) => "a macro's output",
        (Sink::Log, _) => "the log",
        (Sink::Api, Some(ApiExit::Writer)) => "a caller's writer",
        (Sink::Api, Some(ApiExit::Argument)) => "a caller's mutable argument",
        (Sink::Api, Some(ApiExit::Callback)) => "a caller's callback",
        (Sink::Api, Some(ApiExit::Result) | None) => "a result that callers see",
    }
}

fn sink_label(flow: &Flow) -> &'static str {
    match (flow.sink, flow.exit) {
        (Sink::Stdout | Sink::Stderr, _) => "printed here",
        (Sink::ExitStatus, _) => "sets the exit status here",
        (Sink::Panic, _) => "decides whether this panics, or with what message",
        (Sink::File, _) | (Sink::Api, Some(ApiExit::Writer)) => "written here",
        (Sink::Socket, _) => "sent here",
        (Sink::Command, _) => "given to the child process here",
        (Sink::Macro, _) => "part of the tokens that this returns",
        (Sink::Log, _) => "logged here",
        (Sink::Api, Some(ApiExit::Argument)) => "left in the caller's data",
        (Sink::Api, Some(ApiExit::Callback)) => "passed to the caller's code here",
        (Sink::Api, Some(ApiExit::Result) | None) => "returned to the caller",
    }
}
