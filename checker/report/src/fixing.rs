//! What the fixer reads from a report, and adds to it.

use det_check_ir::edit::{Edit, Suggestion};
use det_check_ir::{FileId, Rule, Span};

use crate::Report;
use crate::comments::allow_comments;
use crate::diagnostic::Diagnostic;
use crate::text::printable;

/// An error or a warning about the code.
pub struct Shown {
    pub rule: Rule,
    pub span: Span,
    /// `src/main.rs:3:14`.
    pub place: String,
    pub message: String,
}

#[doc(hidden)]
impl Report {
    /// Stale entries of the baseline are left out.
    pub fn shown(&self) -> Vec<Shown> {
        let shown = |it: &Diagnostic| {
            let span = it.primary.span;
            Shown { rule: it.rule, span, place: self.sources.place(span), message: it.message.clone() }
        };
        self.diagnostics.iter().filter(|it| !it.fingerprint.ends_with(":stale")).map(shown).collect()
    }

    pub fn suggest(&mut self, rule: Rule, span: Span, suggestion: Suggestion) {
        if let Some(diagnostic) = self.find(rule, span) {
            diagnostic.suggestion = Some(Suggestion { title: printable(&suggestion.title), ..suggestion });
        }
    }

    pub fn leave_unfixed(&mut self, rule: Rule, span: Span, reason: &str) {
        if let Some(diagnostic) = self.find(rule, span) {
            diagnostic.suggestion = None;
            diagnostic.notes.push(printable(&format!("not fixed: {reason}")));
        }
    }

    /// The comments that suppress the findings, in order, and how many findings they are for. `reason` is one line.
    pub fn allow_comments(&self, reason: &str, is_editable: &dyn Fn(FileId) -> bool) -> (Vec<Edit>, usize) {
        // A finding whose origin cannot be edited is suppressed at its sinks.
        let places = |it: &Diagnostic| {
            let sinks = it.traces.iter().filter(|it| it.sink.is_some()).map(|it| it.end().span);
            let all: Vec<_> = if is_editable(it.primary.span.file) { vec![it.primary.span] } else { sinks.collect() };
            (!all.is_empty() && all.iter().all(|span| is_editable(span.file)))
                .then(|| all.into_iter().map(|span| (span, it.rule)).collect::<Vec<_>>())
        };
        let findings: Vec<_> =
            self.diagnostics.iter().filter(|it| it.rule != Rule::UnusedSuppression).filter_map(places).collect();
        (allow_comments(findings.concat(), reason, &self.sources), findings.len())
    }

    fn find(&mut self, rule: Rule, span: Span) -> Option<&mut Diagnostic> {
        self.diagnostics.iter_mut().find(|it| (it.rule, it.primary.span) == (rule, span))
    }
}
