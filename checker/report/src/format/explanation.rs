//! All that is known about one line of source.

use std::path::Path;

use codespan_reporting::diagnostic as codespan;
use det_check_ir::Span;

use super::excerpt::{add_labels, emit};
use super::{Style, human};
use crate::diagnostic::Diagnostic;
use crate::{Report, wording};

pub(super) fn render(report: &Report, path: &Path, line: usize, style: Style) -> Option<String> {
    let (sources, style) = (&report.sources, Style { verbose: true, ..style });
    let (file, _) = sources.iter().find(|(_, it)| it.path == path)?;
    let is_here = |span: Span| {
        let (start, end) = sources.region(span);
        span.file == file && (start.line..=end.line).contains(&line)
    };
    let all =
        || report.diagnostics.iter().map(|it| (it, None)).chain(report.hidden.iter().map(|(it, why)| (it, Some(why))));
    let in_full = |(diagnostic, why): (&Diagnostic, Option<_>)| {
        let mut diagnostic = diagnostic.clone();
        diagnostic.notes.extend(why.map(|why| format!("a check does not show it, because {why}")));
        human::in_full(&diagnostic, sources, style, true)
    };
    let mut text: String = all().filter(|(it, _)| is_here(it.primary.span)).map(in_full).collect();

    let is_reported = |rule, span| all().any(|(it, _)| (it.rule, it.primary.span) == (rule, span));
    let mut harmless: Vec<_> =
        report.harmless.iter().filter(|(rule, span, _)| is_here(*span) && !is_reported(*rule, *span)).collect();
    harmless.sort();
    harmless.dedup_by_key(|(rule, span, _)| (*rule, *span));
    for (rule, span, reason) in harmless {
        let Diagnostic { message, primary, related, .. } = wording::why_harmless(*rule, *span, reason, sources);
        let mut note = codespan::Diagnostic::note().with_message(message);
        add_labels(&mut note, &[vec![primary], related].concat(), *span, sources);
        text += &emit(&note, sources, style);
    }
    if text.is_empty() {
        let passes = |it: &Diagnostic| {
            let declarations = it.cause.iter().flat_map(|cause| &cause.declarations);
            it.traces
                .iter()
                .flat_map(|trace| &trace.labels)
                .chain(&it.related)
                .chain(declarations)
                .any(|label| is_here(label.span))
        };
        text = all().filter(|(it, _)| passes(it)).map(in_full).collect();
    }
    if text.is_empty() {
        text = format!(
            "{}:{line}: no finding touches this line, and the checked code has no walk over a table and no source on it\n",
            sources.shown_path(file)
        );
    }
    Some(text)
}
