//! A finding in words, ready for any format.

use det_check_ir::edit::Suggestion;
use det_check_ir::{Rule, Span};

/// Every string is one line of printable text.
#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    pub(crate) rule: Rule,
    pub(crate) severity: Severity,
    /// Stands alone.
    pub(crate) message: String,
    pub(crate) primary: Label,
    /// Places that are on no path, such as a contract's declaration.
    pub(crate) related: Vec<Label>,
    /// One for each kind of sink, with the one to show first.
    pub(crate) traces: Vec<Trace>,
    pub(crate) cause: Option<Cause>,
    pub(crate) notes: Vec<String>,
    pub(crate) help: String,
    /// The edit that `--fix` tries first.
    pub(crate) suggestion: Option<Suggestion>,
    /// Identifies the finding across edits.
    pub(crate) fingerprint: String,
}

/// What is behind an origin. Several findings may have one cause.
#[derive(Clone, Debug)]
pub(crate) struct Cause {
    /// Such as "`Page::extra`" or "`Instant::now`".
    pub(crate) name: String,
    /// The change to `declarations` that cures each finding with this cause, if there is one.
    pub(crate) cure: Option<String>,
    pub(crate) declarations: Vec<Label>,
    /// The code at the origin names it, so a reader needs no declaration.
    pub(crate) is_evident: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub(crate) span: Span,
    pub(crate) text: String,
    /// It adds little to the labels before it, so it is the first to go from a long path.
    pub(crate) minor: bool,
}

/// The way from an origin to a sink or to a broken contract, with both ends.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    /// The sink, to follow "reaches". Absent on the way to a contract.
    pub(crate) sink: Option<&'static str>,
    pub(crate) labels: Vec<Label>,
    /// Such as "reached from the exported function `f`".
    pub(crate) notes: Vec<String>,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

impl Label {
    pub(crate) fn new(span: Span, text: impl AsRef<str>) -> Label {
        Label { span, text: crate::text::printable(text.as_ref()), minor: false }
    }
}

impl Trace {
    pub(crate) fn end(&self) -> &Label {
        self.labels.last().expect("a trace has both of its ends")
    }
}

impl Diagnostic {
    /// A warning with nothing but a place, a message and a remedy.
    pub(crate) fn new(rule: Rule, message: &str, primary: Label, help: &str) -> Diagnostic {
        Diagnostic {
            rule,
            severity: Severity::Warning,
            message: crate::text::printable(message),
            primary,
            related: Vec::new(),
            traces: Vec::new(),
            cause: None,
            notes: Vec::new(),
            help: crate::text::printable(help),
            suggestion: None,
            fingerprint: String::new(),
        }
    }

    /// What is said of the first trace, and then of the finding.
    pub(crate) fn all_notes(&self) -> impl Iterator<Item = &String> {
        self.traces.first().into_iter().flat_map(|trace| &trace.notes).chain(&self.notes)
    }

    /// The places that are on no path: a contract's declaration, or those of the cause.
    pub(crate) fn all_related(&self) -> impl Iterator<Item = &Label> {
        self.related.iter().chain(self.cause.iter().filter(|it| !it.is_evident).flat_map(|it| &it.declarations))
    }

    /// The labels besides the primary one that belong with the first trace.
    pub(crate) fn secondary(&self) -> impl Iterator<Item = &Label> {
        let on_path = self.traces.first().into_iter().flat_map(|trace| &trace.labels);
        on_path
            .filter(|label| label.span != self.primary.span || label.text != self.primary.text)
            .chain(self.all_related())
    }
}
