//! A finding in words, ready for any format.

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
    /// The one to show first comes first.
    pub(crate) traces: Vec<Trace>,
    pub(crate) notes: Vec<String>,
    pub(crate) help: String,
    /// Identifies the finding across edits.
    pub(crate) fingerprint: String,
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
    /// It only says that the value passes here, so it is the first to go from a long path.
    pub(crate) minor: bool,
}

/// The way from an origin to a sink or to a broken contract, with both ends.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    /// The sink, to follow "reaches". Absent on the way to a contract.
    pub(crate) sink: Option<&'static str>,
    pub(crate) labels: Vec<Label>,
    /// "reached from the exported function `f`".
    pub(crate) entry: Option<String>,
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
            notes: Vec::new(),
            help: crate::text::printable(help),
            fingerprint: String::new(),
        }
    }

    /// The labels besides the primary one that belong with the first trace.
    pub(crate) fn secondary(&self) -> impl Iterator<Item = &Label> {
        let on_path = self.traces.first().into_iter().flat_map(|trace| &trace.labels);
        on_path.filter(|label| label.span != self.primary.span || label.text != self.primary.text).chain(&self.related)
    }
}
