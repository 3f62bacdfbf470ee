//! Labelled lines of source, made safe for a terminal.

use std::io::Write;
use std::ops::Range;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::termcolor::{Buffer, Color, ColorSpec, WriteColor};
use codespan_reporting::term::{Config, emit_to_write_style};
use det_check_ir::{FileId, Span};

use super::Style;
use crate::diagnostic::{Label, Severity};
use crate::sources::Sources;
use crate::text::is_active;

/// A longer line is generated code, which is no help on a screen.
const LONGEST_SHOWN_LINE: usize = 500;

/// Adds labels, of which those at `primary` are the main ones. Labels on one span become one.
pub(super) fn add_labels(to: &mut codespan::Diagnostic<FileId>, labels: &[Label], primary: Span, sources: &Sources) {
    let (main, others): (Vec<_>, Vec<_>) = labels.iter().partition(|label| label.span == primary);
    for label in main.into_iter().chain(others) {
        let Some(mut range) = shown_range(label.span, sources) else {
            to.notes.push(format!("{}: {}", sources.place(label.span), label.text));
            continue;
        };
        let inside = labels.iter().filter(|it| label.span.contains(it.span) && it.span.start > label.span.start);
        if let Some(start) =
            inside.map(|it| sources.file(it.span.file).range(it.span).start).min().filter(|it| range.contains(it))
        {
            let own = &sources.file(label.span.file).text[range.start..start];
            range.end = range.start
                + own.split(['|', '{']).next().unwrap_or(own).trim_end_matches(['(', ' ', '\n', '\r']).len();
        }
        match to.labels.iter_mut().find(|it| (it.file_id, &it.range) == (label.span.file, &range)) {
            Some(known) => known.message += &format!("; {}", label.text),
            None => {
                let style =
                    if label.span == primary { codespan::LabelStyle::Primary } else { codespan::LabelStyle::Secondary };
                to.labels.push(codespan::Label::new(style, label.span.file, range).with_message(&label.text));
            }
        }
    }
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

pub(super) fn emit(diagnostic: &codespan::Diagnostic<FileId>, sources: &Sources, style: Style) -> String {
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
