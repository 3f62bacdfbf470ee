//! Where the code at each place has gone.

use std::collections::BTreeMap;
use std::ops::Range;

use det_check_ir::{FileId, Span};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Default)]
pub struct Moves {
    /// For each edited file, the old and the new range of each stretch of code, in order.
    files: BTreeMap<FileId, Vec<Piece>>,
    /// For spans inside bodies whose tokens have changed.
    pub(crate) exact: BTreeMap<Span, Span>,
}

struct Piece {
    old: Range<u32>,
    new: Range<u32>,
    /// The text is the same, so what is inside it can be traced too.
    is_intact: bool,
}

impl Moves {
    /// Absent if the code is gone.
    pub fn span(&self, span: Span) -> Option<Span> {
        let Some(pieces) = self.files.get(&span.file) else { return Some(span) };
        let start = || {
            let piece = pieces.get(pieces.partition_point(|it| it.old.end <= span.start))?;
            let inside = span.start.checked_sub(piece.old.start)?;
            (inside == 0 || piece.is_intact).then_some(piece.new.start + inside)
        };
        let end = || {
            let piece = pieces.get(pieces.partition_point(|it| it.old.end < span.end))?;
            let inside = piece.old.end - span.end;
            (inside == 0 || piece.is_intact && span.end > piece.old.start).then(|| piece.new.end - inside)
        };
        self.exact.get(&span).copied().or_else(|| match span.start == span.end {
            true => start().or_else(end).map(|at| Span { start: at, end: at, ..span }),
            false => Some(Span { start: start()?, end: end()?, ..span }),
        })
    }

    /// Whether the text at a span is exactly what it was.
    pub fn is_intact(&self, span: Span) -> bool {
        let has_it = |it: &Piece| it.is_intact && it.old.start <= span.start && span.end <= it.old.end;
        self.files.get(&span.file).is_none_or(|pieces| pieces.iter().any(has_it))
    }

    /// The data with each span in it moved. Absent if one of them is gone.
    pub fn apply<T: Serialize + DeserializeOwned>(&self, data: &T) -> Option<T> {
        let (mut value, mut is_whole) = (serde_json::to_value(data).ok()?, true);
        for_each_span(&mut value, &mut |span| match self.span(*span) {
            Some(moved) => *span = moved,
            None => is_whole = false,
        });
        is_whole.then(|| serde_json::from_value(value).ok())?
    }

    /// The stretches of a file must come in order. Equal text between two of them joins them.
    pub(crate) fn add(&mut self, file: FileId, (old, new): (Range<u32>, Range<u32>), texts: [&str; 2]) {
        let is_same = |old: Range<u32>, new: Range<u32>| {
            texts[0][old.start as usize..old.end as usize] == texts[1][new.start as usize..new.end as usize]
        };
        let (pieces, is_intact) = (self.files.entry(file).or_default(), is_same(old.clone(), new.clone()));
        match pieces.last_mut() {
            Some(last) if last.is_intact && is_intact && is_same(last.old.end..old.start, last.new.end..new.start) => {
                (last.old.end, last.new.end) = (old.end, new.end);
            }
            _ => pieces.push(Piece { old, new, is_intact }),
        }
    }
}

/// Spans are found by their form, so that none is missed when the data grows a field.
pub(crate) fn for_each_span(value: &mut Value, visit: &mut dyn FnMut(&mut Span)) {
    match value {
        Value::Array(all) => all.iter_mut().for_each(|it| for_each_span(it, visit)),
        Value::Object(fields) => {
            let number = |name| u32::try_from(fields.get(name)?.as_u64()?).ok();
            let (3, Some(file), Some(start), Some(end)) =
                (fields.len(), number("file"), number("start"), number("end"))
            else {
                return fields.values_mut().for_each(|it| for_each_span(it, visit));
            };
            let mut span = Span { file: FileId(file), start, end };
            visit(&mut span);
            (fields["start"], fields["end"]) = (span.start.into(), span.end.into());
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use det_check_ir::remark::{Coarse, PathRemark};

    use super::*;

    #[test]
    fn data_comes_back_whole_with_its_spans_moved() {
        let (file, mut moves) = (FileId(0), Moves::default());
        moves.add(file, (0..1, 2..3), ["a bc", "  a  bc"]);
        moves.add(file, (2..4, 5..7), ["a bc", "  a  bc"]);
        let remark = |start, end| PathRemark {
            coarse: Some(Coarse { function: None }),
            leaves_at: Some(Span { file, start, end }),
            ..PathRemark::default()
        };
        assert_eq!(moves.apply(&remark(0, 3)), Some(remark(2, 6)));
        assert_eq!(moves.apply(&remark(1, 4)), None);
    }
}
