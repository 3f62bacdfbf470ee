//! The output formats. Each is a pure function from a report to text.

mod dependencies;
mod excerpt;
mod explanation;
mod github;
mod human;
mod json;
mod patch;
mod sarif;
mod statistics;
mod summary;

use std::path::Path;

use crate::Report;
use crate::diagnostic::Diagnostic;
use crate::sources::Sources;
use crate::text::is_active;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Source excerpts for errors, a line for each warning, and the summary.
    Human,
    /// A line for each finding, and the summary.
    Short,
    Sarif,
    /// GitHub's workflow commands.
    Github,
    /// One diagnostic of rustc's shape on each line.
    Json,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub color: bool,
    /// Show warnings in full, a path to each kind of sink, and every assumed call.
    pub verbose: bool,
}

impl Report {
    pub fn render(&self, format: Format, style: Style) -> String {
        match format {
            Format::Human => human::render(self, style, false),
            Format::Short => human::render(self, style, true),
            Format::Sarif => sarif::render(self),
            Format::Github => github::render(self),
            Format::Json => json::render(self, style),
        }
    }

    /// The numbers of findings by rule, by file and by cause, and the summary.
    #[doc(hidden)]
    pub fn statistics(&self, style: Style) -> String {
        statistics::render(self) + &self.summary(style)
    }

    /// The dependencies through which nondeterminism enters, and those that are only assumed.
    #[doc(hidden)]
    pub fn dependencies(&self) -> String {
        dependencies::render(self)
    }

    /// The findings that touch a line in full, or else why there is none. Absent if no such file was checked.
    #[doc(hidden)]
    pub fn explain(&self, path: &Path, line: usize, style: Style) -> Option<String> {
        explanation::render(self, path, line, style)
    }

    /// The closing lines of the human formats, for showing beside one that has none.
    pub fn summary(&self, style: Style) -> String {
        summary::render(self, style)
    }
}

/// The message, and where the other end of the path is, for formats that show no source.
fn headline(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let line_of = |span| (span, sources.region(span).0.line);
    let (primary, line) = line_of(diagnostic.primary.span);
    let other_end = diagnostic.traces.first().map(|trace| match trace.sink {
        Some(_) => ("sink", line_of(trace.end().span)),
        None => ("origin", line_of(trace.labels[0].span)),
    });
    match other_end {
        Some((end, (span, other_line))) if span.file != primary.file || other_line != line => {
            format!("{} ({end} at {})", diagnostic.message, sources.place(span))
        }
        _ => diagnostic.message.clone(),
    }
}

/// Escapes what JSON allows in a string but a terminal or a CI runner would act on.
fn inert_json(json: &str) -> String {
    let mut result = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if (is_active(character) && character != '\n') || (character == '[' && result.ends_with("##")) {
            result.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            result.push(character);
        }
    }
    result + "\n"
}
