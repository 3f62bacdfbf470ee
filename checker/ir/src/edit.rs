//! Changes to source text.

use serde::{Deserialize, Serialize};

use crate::Span;

/// Replaces the text at a span, which is empty for an insertion.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// The edits that cure a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    /// An imperative clause: "sort the entries of `ages` by key".
    pub title: String,
    /// Sorted, and apart from each other.
    pub edits: Vec<Edit>,
    /// All the code that it affects was seen.
    pub is_sure: bool,
}

impl Edit {
    /// Whether the result of making both would depend on their order.
    pub fn overlaps(&self, other: &Edit) -> bool {
        let (own, other) = (self.span, other.span);
        own.file == other.file && (own.start == other.start || own.start < other.end && other.start < own.end)
    }
}

/// `edits` are sorted, apart from each other, and all in the file that has this text.
pub fn apply<'a>(text: &str, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        result += &text[done..edit.span.start as usize];
        result += &edit.text;
        done = edit.span.end as usize;
    }
    result + &text[done..]
}

/// Where the code at `span` is after the edits. An end that lies in replaced text goes to the start of the new text.
pub fn moved(span: Span, edits: &[Edit]) -> Span {
    let shift = |offset: u32, is_end: bool| {
        let mut new = i64::from(offset);
        for edit in edits.iter().filter(|it| it.span.file == span.file) {
            if edit.span.end <= offset && !(is_end && edit.span.start == offset) {
                new += edit.text.len() as i64 - i64::from(edit.span.end - edit.span.start);
            } else if edit.span.start < offset {
                new -= i64::from(offset - edit.span.start);
            }
        }
        new as u32
    };
    let start = shift(span.start, false);
    Span { start, end: shift(span.end, true).max(start), ..span }
}

/// The line ending of a file, by that of its first line.
pub fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::{Edit, apply, moved};
    use crate::{FileId, Span};

    fn span(start: u32, end: u32) -> Span {
        Span { file: FileId(0), start, end }
    }

    #[test]
    fn a_span_follows_its_text() {
        let edit = |start, end, text: &str| Edit { span: span(start, end), text: text.to_owned() };
        let edits = [edit(0, 3, "a"), edit(4, 4, "<"), edit(7, 7, ">")];
        assert_eq!(apply("one two three", &edits), "a <two> three");
        assert_eq!(moved(span(4, 7), &edits), span(3, 6));
        assert_eq!(moved(span(8, 13), &edits), span(8, 13));
    }
}
