//! Where the code at each place has gone after edits, and reading stored data with its spans at those places.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use crate::{FileId, Span};

/// It keeps the order of all spans that it can trace.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moves {
    /// For each edited file and each of its edits, the stretches of code that were kept, in order.
    files: Arc<BTreeMap<FileId, Vec<Arc<[Piece]>>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piece {
    pub old: Range<u32>,
    pub new: Range<u32>,
    /// The text is the same, so what is inside it can be traced too.
    pub is_intact: bool,
}

/// What a span is read as if its code is gone.
pub const GONE: Span = Span { file: FileId(u32::MAX), start: u32::MAX, end: u32::MAX };

thread_local! {
    static READING: RefCell<Option<Moves>> = const { RefCell::new(None) };
    static HAS_READ_GONE: Cell<bool> = const { Cell::new(false) };
}

impl Moves {
    /// One edit of each of the files.
    pub fn new(files: impl IntoIterator<Item = (FileId, Vec<Piece>)>) -> Moves {
        Moves { files: Arc::new(files.into_iter().map(|(file, pieces)| (file, vec![pieces.into()])).collect()) }
    }

    pub fn then(&self, later: &Moves) -> Moves {
        let mut files = BTreeMap::clone(&self.files);
        later.files.iter().for_each(|(file, edits)| files.entry(*file).or_default().extend(edits.iter().cloned()));
        Moves { files: Arc::new(files) }
    }

    /// Absent if the code is gone.
    pub fn span(&self, span: Span) -> Option<Span> {
        self.edits_of(span).try_fold(span, moved)
    }

    /// Whether the text at a span is exactly what it was.
    pub fn is_intact(&self, span: Span) -> bool {
        let step = |span: Span, pieces: &[Piece]| {
            pieces.iter().find(|it| it.is_intact && it.old.start <= span.start && span.end <= it.old.end)?;
            moved(span, pieces)
        };
        self.edits_of(span).try_fold(span, step).is_some()
    }

    /// Moves each span that is deserialised meanwhile, so that none is missed when some data grows a field.
    /// Also tells whether one was [`GONE`].
    pub fn reading<R>(&self, read: impl FnOnce() -> R) -> (R, bool) {
        let outer = (READING.replace(Some(self.clone())), HAS_READ_GONE.replace(false));
        let result = read();
        READING.set(outer.0);
        (result, HAS_READ_GONE.replace(outer.1))
    }

    fn edits_of(&self, span: Span) -> impl Iterator<Item = &[Piece]> {
        self.files.get(&span.file).into_iter().flatten().map(|it| &**it)
    }
}

fn moved(span: Span, pieces: &[Piece]) -> Option<Span> {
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
    match span.start == span.end {
        true => start().or_else(end).map(|at| Span { start: at, end: at, ..span }),
        false => Some(Span { start: start()?, end: end()?, ..span }),
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
        #[derive(Deserialize)]
        #[serde(remote = "Span")]
        struct Stored {
            file: FileId,
            start: u32,
            end: u32,
        }
        let span = Stored::deserialize(deserializer)?;
        let moved = READING.with_borrow(|moves| moves.as_ref().map_or(Some(span), |it| it.span(span)));
        Ok(moved.unwrap_or_else(|| {
            HAS_READ_GONE.set(true);
            GONE
        }))
    }
}
