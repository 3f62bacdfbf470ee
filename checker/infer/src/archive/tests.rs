use std::sync::{Arc, mpsc};

use det_check_ir::moves::{GONE, Moves, Piece};
use det_check_ir::{FileId, Span};
use serde::{Deserialize, Serialize};

use super::{Lazy, Reader, digest, shared};

#[derive(Serialize, Deserialize)]
struct Pair(#[serde(with = "shared")] Arc<Vec<Span>>, #[serde(with = "shared")] Arc<Vec<Span>>);

fn segment(reader: &Reader, moves: &Moves, root: &impl Serialize) -> Vec<u8> {
    let (sender, chunks) = mpsc::sync_channel(2);
    super::segment(reader, moves, root, sender);
    chunks.into_iter().flatten().collect()
}

fn span(start: u32) -> Span {
    Span { file: FileId(0), start, end: start + 1 }
}

/// Keeps the bytes from 10 to 100, and moves them.
fn shift(by: u32) -> Moves {
    Moves::new([(FileId(0), vec![Piece { old: 10..100, new: 10 + by..100 + by, is_intact: true }])])
}

#[test]
fn each_node_is_read_with_the_moves_since_it_was_written() {
    let old = Arc::new(vec![span(5), span(20)]);
    let first = segment(&Reader::new(Vec::new(), &Moves::default()), &Moves::default(), &Pair(old.clone(), old));

    let reader = Reader::new(vec![first.clone()], &shift(1));
    let Pair(left, right) = reader.roots().remove(0);
    assert!(Arc::ptr_eq(&left, &right));
    assert_eq!(*left, [GONE, span(21)]);
    let second = segment(&reader, &shift(1), &Pair(left, Arc::new(vec![span(30)])));

    let roots: Vec<Pair> = Reader::new(vec![first, second], &shift(2)).roots();
    assert!(Arc::ptr_eq(&roots[0].0, &roots[1].0));
    assert_eq!((&roots[1].0[..], &roots[1].1[..]), (&[GONE, span(23)][..], &[span(32)][..]));
}

#[test]
fn a_new_value_gives_way_to_a_stored_one_only_if_that_has_moved_to_its_place() {
    let first = segment(&Reader::new(Vec::new(), &Moves::default()), &Moves::default(), &Lazy::new(span(20)));
    let reader = Reader::new(vec![first], &shift(3));
    let stored: Lazy<Span> = reader.roots().remove(0);
    assert!(Lazy::new(span(23)).or_earlier(Some(&stored)) == stored);
    assert!(Lazy::new(span(20)).or_earlier(Some(&stored)) != stored);
}

#[test]
fn a_digest_does_not_tell_what_is_shared() {
    let list = |start| Arc::new(vec![span(start)]);
    let one = list(1);
    assert_eq!(digest(&Pair(one.clone(), one)), digest(&Pair(list(1), list(1))));
    assert_ne!(digest(&Pair(list(1), list(2))), digest(&Pair(list(1), list(1))));
}
