//! Workflow commands, which GitHub Actions shows as annotations.

use super::headline;
use crate::Report;
use crate::text::printable;

pub(super) fn render(report: &Report) -> String {
    let sources = &report.sources;
    let mut text = String::new();
    for diagnostic in &report.diagnostics {
        let span = diagnostic.primary.span;
        let (start, end) = sources.region(span);
        // GitHub drops an annotation that has columns and more than one line.
        let columns = if start.line == end.line {
            format!(",col={},endColumn={}", start.column, end.column)
        } else {
            String::new()
        };
        let mut lines = vec![headline(diagnostic, sources)];
        lines.extend(diagnostic.secondary().map(|label| format!("{}: {}", sources.place(label.span), label.text)));
        lines.extend(diagnostic.all_notes().cloned());
        lines.push(format!("help: {}", diagnostic.help));
        text += &format!(
            "::{} file={},line={},endLine={}{columns},title={}::{}\n",
            diagnostic.severity.name(),
            property(&sources.repository_path(span.file)),
            start.line,
            end.line,
            property(&format!("det-check ({})", diagnostic.rule.name())),
            data(&lines.join("\n")),
        );
    }
    text
}

fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
