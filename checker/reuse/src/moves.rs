//! Making the moves of an edit, and applying them to data.

use std::ops::Range;

use det_check_ir::moves::{Moves, Piece};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The data with each span in it moved. Absent if one of them is gone.
pub fn moved<T: Serialize + DeserializeOwned>(data: &T, moves: &Moves) -> Option<T> {
    let bytes = postcard::to_allocvec(data).ok()?;
    let (data, has_lost_a_span) = moves.reading(|| postcard::from_bytes(&bytes).ok());
    data.filter(|_| !has_lost_a_span)
}

/// The stretches of one file that an edit has kept.
pub(crate) struct Pieces<'a> {
    pub(crate) texts: [&'a str; 2],
    pub(crate) all: Vec<Piece>,
}

impl Pieces<'_> {
    /// They must come in order. Equal text between two of them joins them.
    pub(crate) fn add(&mut self, old: Range<u32>, new: Range<u32>) {
        let is_same = |old: Range<u32>, new: Range<u32>| {
            self.texts[0][old.start as usize..old.end as usize] == self.texts[1][new.start as usize..new.end as usize]
        };
        let is_intact = is_same(old.clone(), new.clone());
        match self.all.last_mut() {
            Some(last) if last.is_intact && is_intact && is_same(last.old.end..old.start, last.new.end..new.start) => {
                (last.old.end, last.new.end) = (old.end, new.end);
            }
            _ => self.all.push(Piece { old, new, is_intact }),
        }
    }
}

#[cfg(test)]
mod tests {
    use det_check_ir::remark::{Coarse, PathRemark};
    use det_check_ir::{FileId, Span};

    use super::*;

    #[test]
    fn data_comes_back_whole_with_its_spans_moved() {
        let (file, mut pieces) = (FileId(0), Pieces { texts: ["a bc", "  a  bc"], all: Vec::new() });
        pieces.add(0..1, 2..3);
        pieces.add(2..4, 5..7);
        let moves = Moves::new([(file, pieces.all)]);
        let remark = |start, end| PathRemark {
            coarse: Some(Coarse { function: None }),
            leaves_at: Some(Span { file, start, end }),
            ..PathRemark::default()
        };
        assert_eq!(moved(&remark(0, 3), &moves), Some(remark(2, 6)));
        assert_eq!(moved(&remark(1, 4), &moves), None);
    }
}
