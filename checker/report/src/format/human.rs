//! Diagnostics for a terminal.

use std::io::Write;
use std::ops::Range;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::termcolor::{Buffer, Color, ColorSpec, WriteColor};
use codespan_reporting::term::{Config, emit_to_write_style};
use det_check_ir::{FileId, Span};

use super::{Style, headline};
use crate::Report;
use crate::diagnostic::{Diagnostic, Label, Severity, Trace};
use crate::sources::Sources;
use crate::text::{counted, is_active, listed};

/// A longer line is generated code, which is no help on a screen.
const LONGEST_SHOWN_LINE: usize = 500;
/// Without `-v`, a path with more labels loses those that only pass the value on.
const MOST_LABELS: usize = 6;
/// With `-v`, this many further sinks get a path each.
const MOST_PATHS: usize = 20;

pub(super) fn render(report: &Report, style: Style, short: bool) -> String {
    let mut text = String::new();
    for diagnostic in &report.diagnostics {
        if short || (diagnostic.severity == Severity::Warning && !style.verbose) {
            text += &line(diagnostic, &report.sources, style);
        } else {
            text += &excerpt(diagnostic, &report.sources, style);
        }
    }
    if !short && !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    text + &report.summary(style)
}

/// The diagnostic with its source lines, and a blank line after it.
pub(super) fn excerpt(diagnostic: &Diagnostic, sources: &Sources, style: Style) -> String {
    let severity = match diagnostic.severity {
        Severity::Error => codespan::Severity::Error,
        Severity::Warning => codespan::Severity::Warning,
    };
    let mut main = codespan::Diagnostic::new(severity).with_code(diagnostic.rule.name());
    main.message = diagnostic.message.clone();
    add_label(&mut main, codespan::LabelStyle::Primary, &diagnostic.primary, sources);
    let mut labels: Vec<&Label> = diagnostic.secondary().collect();
    let all = labels.len();
    if !style.verbose && all > MOST_LABELS {
        labels.retain(|label| !label.minor);
    }
    for label in &labels {
        add_label(&mut main, codespan::LabelStyle::Secondary, label, sources);
    }
    if labels.len() < all {
        main.notes.push(format!("it passes through {}, which `-v` shows", counted(all - labels.len(), "call")));
    }
    main.notes.extend(diagnostic.traces.first().and_then(|trace| trace.entry.clone()));
    let others = diagnostic.traces.get(1..).unwrap_or_default();
    let (shown, listed) = others.split_at(if style.verbose { others.len().min(MOST_PATHS) } else { 0 });
    if !listed.is_empty() {
        main.notes.push(other_sinks(listed, sources, style));
    }
    main.notes.extend(diagnostic.notes.iter().cloned());
    main.notes.push(format!("help: {}", diagnostic.help));

    let mut text = emit(&main, sources, style);
    for trace in shown {
        let mut note = codespan::Diagnostic::note();
        note.message = format!("it also reaches {}", trace.sink.unwrap_or("this"));
        add_label(&mut note, codespan::LabelStyle::Primary, trace.end(), sources);
        for label in &trace.labels[1..trace.labels.len() - 1] {
            add_label(&mut note, codespan::LabelStyle::Secondary, label, sources);
        }
        note.notes.extend(trace.entry.clone());
        text += &emit(&note, sources, style);
    }
    text
}

/// `text` in the bold colour of a severity, or in green for none.
pub(super) fn painted(text: &str, severity: Option<Severity>, style: Style) -> String {
    let color = match severity {
        Some(Severity::Error) => Color::Red,
        Some(Severity::Warning) => Color::Yellow,
        None => Color::Green,
    };
    let mut buffer = buffer(style);
    buffer
        .set_color(ColorSpec::new().set_fg(Some(color)).set_bold(true).set_intense(true))
        .and_then(|()| buffer.write_all(text.as_bytes()))
        .and_then(|()| buffer.reset())
        .expect("writing to memory succeeds");
    String::from_utf8_lossy(buffer.as_slice()).into_owned()
}

/// A line of source with a stand-in of the same length for each character that is not safe to
/// show, so that offsets and columns stay right.
pub(super) fn inert_source(code: &str) -> String {
    let mut result = String::with_capacity(code.len());
    for character in code.chars() {
        let is_unsafe = is_active(character) && character != '\t';
        result.push(match character.len_utf8() {
            _ if character == '[' && result.ends_with("##") => '?',
            1 if is_unsafe => '?',
            2 if is_unsafe => '¿',
            _ if is_unsafe => '\u{fffd}',
            _ => character,
        });
    }
    result
}

fn line(diagnostic: &Diagnostic, sources: &Sources, style: Style) -> String {
    let heading = format!("{}[{}]", diagnostic.severity.name(), diagnostic.rule.name());
    let heading = painted(&heading, Some(diagnostic.severity), style);
    format!("{}: {heading}: {}\n", sources.place(diagnostic.primary.span), headline(diagnostic, sources))
}

fn other_sinks(traces: &[Trace], sources: &Sources, style: Style) -> String {
    let named = |trace: &Trace| format!("{} at {}", trace.sink.unwrap_or("a sink"), sources.place(trace.end().span));
    let mut sinks: Vec<String> = traces.iter().take(2).map(named).collect();
    if traces.len() > sinks.len() {
        let hint = match traces.len() {
            _ if style.verbose => "",
            ..=MOST_PATHS => ", which `-v` shows",
            _ => ", of which `-v` shows some",
        };
        sinks.push(format!("{} more{hint}", traces.len() - sinks.len()));
    }
    format!("it also reaches {}", listed(&sinks))
}

fn add_label(to: &mut codespan::Diagnostic<FileId>, style: codespan::LabelStyle, label: &Label, sources: &Sources) {
    match shown_range(label.span, sources) {
        Some(range) => to.labels.push(codespan::Label::new(style, label.span.file, range).with_message(&label.text)),
        None => to.notes.push(format!("{}: {}", sources.place(label.span), label.text)),
    }
}

/// What to underline, if its lines can be shown. Of a block, that is the first line.
fn shown_range(span: Span, sources: &Sources) -> Option<Range<usize>> {
    let file = sources.file(span.file);
    let mut range = file.range(span);
    let first_line = file.line_range(file.line_index(range.start));
    if file.text[range.clone()].ends_with('}') {
        range.end = range.end.min(first_line.end).max(range.start);
    }
    let mut lines = file.line_index(range.start)..=file.line_index(range.end);
    (!file.text.is_empty() && lines.all(|index| file.line_range(index).len() <= LONGEST_SHOWN_LINE)).then_some(range)
}

fn emit(diagnostic: &codespan::Diagnostic<FileId>, sources: &Sources, style: Style) -> String {
    let mut buffer = buffer(style);
    let config = Config { start_context_lines: 2, ..Config::default() };
    emit_to_write_style(&mut buffer, &config, &Excerpts::new(diagnostic, sources), diagnostic)
        .expect("every label lies inside its file");
    String::from_utf8_lossy(buffer.as_slice()).lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn buffer(style: Style) -> Buffer {
    if style.color { Buffer::ansi() } else { Buffer::no_color() }
}

/// The files of one diagnostic, with the lines that it can show made safe.
struct Excerpts<'a> {
    sources: &'a Sources,
    texts: Vec<(FileId, String)>,
}

impl<'a> Excerpts<'a> {
    fn new(diagnostic: &codespan::Diagnostic<FileId>, sources: &'a Sources) -> Excerpts<'a> {
        let mut texts: Vec<(FileId, String)> = Vec::new();
        for label in &diagnostic.labels {
            let file = sources.file(label.file_id);
            let known = texts.iter().position(|(id, _)| *id == label.file_id).unwrap_or_else(|| {
                texts.push((label.file_id, file.text.to_string()));
                texts.len() - 1
            });
            // A single line between two labels is shown as well.
            for index in file.line_index(label.range.start)..=file.line_index(label.range.end) + 1 {
                let line = file.line_range(index);
                texts[known].1.replace_range(line.clone(), &inert_source(&file.text[line]));
            }
        }
        Excerpts { sources, texts }
    }
}

impl<'a> Files<'a> for Excerpts<'_> {
    type FileId = FileId;
    type Name = String;
    type Source = &'a str;

    fn name(&'a self, id: FileId) -> Result<String, Error> {
        Ok(self.sources.shown_path(id))
    }

    fn source(&'a self, id: FileId) -> Result<&'a str, Error> {
        self.texts.iter().find(|(known, _)| *known == id).map(|(_, text)| text.as_str()).ok_or(Error::FileMissing)
    }

    fn line_index(&'a self, id: FileId, offset: usize) -> Result<usize, Error> {
        Ok(self.sources.file(id).line_index(offset))
    }

    fn line_range(&'a self, id: FileId, index: usize) -> Result<Range<usize>, Error> {
        Ok(self.sources.file(id).line_range(index))
    }
}
