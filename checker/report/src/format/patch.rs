//! A suggested edit as the lines that go and come.

use det_check_ir::FileId;
use det_check_ir::edit::{self, Suggestion};
use similar::{ChangeTag, TextDiff};

use super::Style;
use super::excerpt::{inert_source, painted};
use crate::diagnostic::Severity;
use crate::sources::Sources;
use crate::text::counted;

/// Without `-v`, a longer diff is cut.
const MOST_LINES: usize = 12;
const LONGEST_LINE: usize = 200;

/// Each line follows a line break. A file is named unless all the edits are in `home`.
pub(super) fn lines(suggestion: &Suggestion, home: FileId, sources: &Sources, style: Style) -> String {
    let mut lines = Vec::new();
    for edits in suggestion.edits.chunk_by(|one, other| one.span.file == other.span.file) {
        let id = edits[0].span.file;
        if suggestion.edits.iter().any(|it| it.span.file != home) {
            lines.push(format!("in {}", sources.shown_path(id)));
        }
        let old = &*sources.file(id).text;
        let new = edit::apply(old, edits);
        let diff = TextDiff::from_lines(old, &new);
        let changes: Vec<_> = diff.iter_all_changes().filter(|it| it.tag() != ChangeTag::Equal).collect();
        let number = |it: &similar::Change<&str>| it.old_index().or(it.new_index()).unwrap_or_default() + 1;
        let width = changes.iter().map(|it| number(it).to_string().len()).max().unwrap_or(0);
        for change in &changes {
            let code = inert_source(change.value().trim_start_matches('\u{feff}').trim_end());
            let shown = &code[..code.floor_char_boundary(LONGEST_LINE)];
            let (sign, color) =
                if change.tag() == ChangeTag::Delete { ('-', Some(Severity::Error)) } else { ('+', None) };
            let text = format!("{sign} {shown}{}", if shown.len() < code.len() { "…" } else { "" });
            lines.push(format!("{:>width$} {}", number(change), painted(&text, color, style)));
        }
    }
    if !style.verbose && lines.len() > MOST_LINES + 1 {
        let rest = lines.split_off(MOST_LINES).len();
        lines.push(format!("`-v` shows {}", counted(rest, "more line")));
    }
    lines.iter().flat_map(|line| ["\n", line]).collect()
}
