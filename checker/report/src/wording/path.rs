//! The labels along a path. Each tells something new, and no two of them overlap.

use std::ops::Range;

use det_check_ir::{Rule, Span, Step, StepKind};

use super::code;
use super::origin::Origin;
use crate::diagnostic::Label;
use crate::sources::Sources;

/// From the origin to `end`, with both. Only `is_sink` lets the end shrink, since otherwise it is the finding's place.
pub(super) fn labels(origin: &Origin<'_>, steps: &[Step], end: Label, is_sink: bool) -> Vec<Label> {
    let mut between: Vec<Label> = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let Some(text) = step_text(origin, step) else { continue };
        let only_passes = matches!(step.kind, StepKind::Passed | StepKind::Returned);
        let is_repeat = step.kind != StepKind::Ties && steps[..at].iter().any(|it| it.kind == step.kind);
        let is_cause = step.kind == StepKind::Ties
            || step.kind == StepKind::Accumulated && origin.float_operation_at(step.span).is_some();
        if is_cause || ![origin.span, end.span].contains(&step.span) {
            between.push(Label { minor: only_passes || is_repeat, ..Label::new(step.span, text) });
        }
    }
    let mut labels = vec![origin.label()];
    for (at, label) in between.iter().enumerate() {
        let outranks = |(other_at, other): (usize, &Label)| match label.minor {
            true => overlap(other.span, label.span) && (!other.minor || other_at < at),
            false => other.span == label.span && !other.minor && other_at < at,
        };
        let is_at_an_end = [origin.span, end.span].iter().any(|span| overlap(*span, label.span));
        labels.extend(
            (!(label.minor && is_at_an_end || between.iter().enumerate().any(outranks))).then(|| label.clone()),
        );
    }
    labels.push(end);
    let spans: Vec<Span> = labels.iter().map(|label| label.span).collect();
    let movable = if is_sink { 1..spans.len() } else { 0..spans.len() - 1 };
    for label in &mut labels[movable] {
        label.span = narrowed(label.span, &spans, origin.sources);
    }
    labels
}

pub(super) fn step(steps: &[Step], kind: StepKind) -> Option<&Step> {
    steps.iter().find(|step| step.kind == kind)
}

fn step_text(origin: &Origin<'_>, step: &Step) -> Option<String> {
    let text = match step.kind {
        StepKind::Origin | StepKind::Stored => return None,
        StepKind::Passed => "passed to this call",
        StepKind::Returned => "comes out of this call",
        StepKind::Branch => "decides what runs here",
        StepKind::Positional => "the result depends on which element comes where",
        StepKind::Accumulated if let Some(operation) = origin.float_operation_at(step.span) => {
            &format!("float {operation} rounds differently in another order")
        }
        StepKind::Accumulated => "the outcome of this update depends on the order",
        StepKind::Collected => "elements are added in that order",
        StepKind::EarlyExit => "stops at whichever element comes first",
        StepKind::Ties => {
            let order = match origin.source.rule {
                Rule::HashOrder => "hash order",
                Rule::FsOrder => "listing order",
                _ => "earlier order",
            };
            &match code::sort_key(origin.sources.text(step.span)) {
                Some(key) => format!("entries with equal `{key}` keep their {order}"),
                None => format!("entries that compare equal keep their {order}"),
            }
        }
    };
    Some(text.to_owned())
}

fn overlap(first: Span, second: Span) -> bool {
    first.file == second.file && first.start < second.end && second.start < first.end
}

/// A span that is long or has others inside it becomes its own part: the name that it calls, or what the others leave.
fn narrowed(span: Span, all: &[Span], sources: &Sources) -> Span {
    let inner: Vec<Span> = all.iter().copied().filter(|other| *other != span && span.contains(*other)).collect();
    let written = sources.text(span);
    if inner.is_empty() && !written.contains('\n') || written.len() != (span.end - span.start) as usize {
        return span;
    }
    let part = |range: Range<usize>| Span {
        start: span.start + range.start as u32,
        end: span.start + range.end as u32,
        ..span
    };
    let after = inner.iter().map(|it| (it.end - span.start) as usize).max().map(|start| start..written.len());
    let before = inner.iter().map(|it| (it.start - span.start) as usize).min().map(|end| 0..end);
    let rests = [after, before].into_iter().flatten().filter_map(|range| code::trimmed(written, range));
    let is_clear = |part: &Span| !inner.iter().any(|other| overlap(*other, *part));
    code::callee(written).into_iter().chain(rests).map(part).find(is_clear).unwrap_or(span)
}
