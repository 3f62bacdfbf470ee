//! Puts a finding into words: what varies, how it gets to a sink, and what to do about it.

mod code;
mod fix;

use det_check_ir::{ApiExit, Detail, Finding, Flow, Rule, Sink, Source, Span, Step, StepKind};

use crate::diagnostic::{Diagnostic, Label, Trace};
use crate::sources::Sources;
use crate::text::printable;

pub(crate) fn describe(finding: &Finding, sources: &Sources) -> Diagnostic {
    match &finding.detail {
        Detail::Leak { source, flows } => leak(finding.rule, &Origin { source, span: finding.span, sources }, flows),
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
                add_cause(&mut diagnostic, source, steps, sources);
            }
            diagnostic
        }
        Detail::Problem { reason } => problem(finding, reason),
    }
}

/// A source at its place in the user's code.
struct Origin<'a> {
    source: &'a Source,
    span: Span,
    sources: &'a Sources,
}

fn leak(rule: Rule, origin: &Origin<'_>, flows: &[Flow]) -> Diagnostic {
    let first = flows.first();
    let steps = first.map_or(&[][..], |flow| &flow.steps);
    let through = if has(steps, StepKind::Ties) { " through ties in a comparison" } else { "" };
    let message = format!("{} reaches {}{through}", origin.what(), first.map_or("a sink", sink_name));
    let mut help = fix::for_source(origin, steps);
    if let Some(qualifier) = first.and_then(|flow| fix::honest_qualifier(origin.source, flow)) {
        help = format!("{help}; if callers should expect this, declare the function `#[{qualifier}]`");
    }
    let mut diagnostic = Diagnostic::new(rule, &message, origin.label(), &help);
    diagnostic.traces = flows.iter().map(|flow| trace(origin, flow)).collect();
    diagnostic
}

fn trace(origin: &Origin<'_>, flow: &Flow) -> Trace {
    let mut labels = origin.path(&flow.steps);
    labels.retain(|label| !label.minor || label.span != flow.sink_span);
    labels.push(Label::new(flow.sink_span, sink_label(flow)));
    let kind = if flow.sink == Sink::Macro { "macro" } else { "exported function" };
    let entry = flow.entry.as_ref().map(|entry| printable(&format!("reached from the {kind} `{entry}`")));
    Trace { sink: Some(sink_name(flow)), labels, entry }
}

fn add_cause(diagnostic: &mut Diagnostic, source: &Source, steps: &[Step], sources: &Sources) {
    let here = diagnostic.primary.span;
    let span = steps.iter().find(|step| step.kind == StepKind::Origin).map_or(here, |step| step.span);
    let origin = Origin { source, span, sources };
    let mut labels = origin.path(steps);
    labels.retain(|label| !label.minor || label.span != here);
    labels.push(diagnostic.primary.clone());
    diagnostic.traces.push(Trace { sink: None, labels, entry: None });
    diagnostic.notes.insert(0, printable(&format!("it depends on {}", origin.what())));
    if diagnostic.rule == Rule::Mismatch && source.rule != Rule::Annotated {
        diagnostic.help = printable(&format!("{}; otherwise weaken the qualifier", fix::for_source(&origin, steps)));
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

impl Origin<'_> {
    /// What varies, as the subject of a sentence.
    fn what(&self) -> String {
        let name = &self.source.name;
        // The user wrote a placeholder, and has never seen the call that it expands to.
        let is_placeholder = name.starts_with("Argument::");
        match (self.source.rule, self.source.order_only) {
            (Rule::Address, _) if is_placeholder => "a memory address formatted with `{:p}`".to_owned(),
            (Rule::FsOrder, _) => format!("the order of the entries from `{name}`"),
            (Rule::HashOrder, _) | (_, true) => match self.subject() {
                Some(subject) => format!("the order of `{subject}`"),
                None if is_placeholder => "the order of this formatted value".to_owned(),
                None if name.contains("::") => format!("the order of `{name}`"),
                None => format!("the order of this `{name}`"),
            },
            (Rule::Random, _) => format!("a random value from `{name}`"),
            (Rule::Address, _) => format!("a memory address from `{name}`"),
            (Rule::ProcessId, _) => format!("an identifier from `{name}`"),
            (Rule::Time, _) => format!("the time from `{name}`"),
            (Rule::Env, _) => format!("the environment, read by `{}`,", self.call()),
            (Rule::Concurrency, _) => format!("the scheduling of threads, seen through `{name}`,"),
            (Rule::FsMetadata, _) => format!("file metadata from `{name}`"),
            (Rule::Network, _) => format!("network data from `{name}`"),
            (Rule::ChildProcess, _) => format!("a child process's result from `{name}`"),
            (Rule::Foreign, _) => format!("the result of the foreign code `{name}`"),
            (Rule::Platform, _) => format!("a platform-dependent value from `{name}`"),
            _ => format!("the `nondet` value of `{name}`"),
        }
    }

    /// The expression whose order varies, if it is short enough to quote.
    fn subject(&self) -> Option<String> {
        code::operand(self.sources.text(self.source.subject.unwrap_or(self.span)))
    }

    /// The call as it is written if that shows a name, as in `env::var("HOME")`.
    fn call(&self) -> String {
        let written = code::operand(self.sources.text(self.span));
        written.filter(|call| call.ends_with("\")")).unwrap_or_else(|| self.source.name.clone())
    }

    fn label(&self) -> Label {
        let text = match (self.source.rule, self.source.order_only) {
            (Rule::FsOrder, _) => "listed in whatever order the file system keeps",
            (Rule::Annotated, true) => "declared to come in any order",
            (Rule::Annotated, false) => "declared to be nondeterministic",
            (Rule::Platform, _) => "can differ between targets and versions",
            (Rule::Concurrency, true) => "ordered by which thread gets there first",
            (Rule::HashOrder, _) | (_, true) => "visited in a different order on each run",
            (Rule::Random | Rule::Time | Rule::ProcessId, _) => "different on each run",
            (Rule::Address, _) => "depends on where the value is in memory",
            (Rule::Env, _) => "depends on where and by whom the program is run",
            (Rule::Concurrency, _) => "depends on which thread gets there first",
            (Rule::FsMetadata, _) => "can differ between copies of the same files",
            (Rule::Network, _) => "depends on the network and the peer",
            (Rule::ChildProcess, _) => "depends on another program",
            _ => "cannot be checked",
        };
        Label::new(self.span, text)
    }

    /// The origin's label, and one for each step that adds something.
    fn path(&self, steps: &[Step]) -> Vec<Label> {
        let mut labels = vec![self.label()];
        for label in steps.iter().filter_map(|step| self.step(step)) {
            if !labels.iter().any(|seen| seen.span == label.span && (label.minor || seen.text == label.text)) {
                labels.push(label);
            }
        }
        labels
    }

    fn step(&self, step: &Step) -> Option<Label> {
        let written = self.sources.text(step.span);
        let text = match step.kind {
            StepKind::Origin => return None,
            StepKind::Passed => "passed to this call".to_owned(),
            StepKind::Returned => "comes out of this call".to_owned(),
            StepKind::Branch => "decides what runs here".to_owned(),
            StepKind::Positional => "the result depends on which element comes where".to_owned(),
            StepKind::Accumulated => "the outcome of this update depends on the order".to_owned(),
            StepKind::Collected => "elements are added in that order".to_owned(),
            StepKind::EarlyExit => "stops at whichever element comes first".to_owned(),
            StepKind::Stored => "kept for a later call".to_owned(),
            StepKind::Ties => {
                let order = match self.source.rule {
                    Rule::HashOrder => "hash order",
                    Rule::FsOrder => "listing order",
                    _ => "earlier order",
                };
                match code::sort_key(written) {
                    Some(key) => format!("entries with equal `{key}` keep their {order}"),
                    None => format!("entries that compare equal keep their {order}"),
                }
            }
        };
        let minor = matches!(step.kind, StepKind::Passed | StepKind::Returned);
        Some(Label { minor, ..Label::new(step.span, text) })
    }
}

fn has(steps: &[Step], kind: StepKind) -> bool {
    steps.iter().any(|step| step.kind == kind)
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

pub(crate) fn coarse_note(function: Option<&str>) -> String {
    let code = function.map_or("derived code".to_owned(), |name| format!("`{name}`"));
    printable(&format!("it passes through {code}, which was analysed coarsely, so this path may not be real"))
}
