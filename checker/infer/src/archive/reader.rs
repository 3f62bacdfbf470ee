//! Decoding the nodes of an archive, on any thread.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use dashmap::DashMap;
use det_check_ir::moves::Moves;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::de::DeserializeOwned;

pub(crate) struct Reader {
    segments: Vec<Segment>,
    /// Each node that has been decoded, with its address.
    decoded: DashMap<u64, (usize, Box<dyn Any + Send + Sync>), FxBuildHasher>,
}

struct Segment {
    start: u64,
    bytes: Vec<u8>,
    /// From its time to the present.
    moves: Moves,
}

thread_local! {
    static READER: RefCell<Option<Arc<Reader>>> = const { RefCell::new(None) };
    /// The position of the segment whose moves apply.
    static SEGMENT: Cell<Option<usize>> = const { Cell::new(None) };
}

const INTACT: &str = "whoever stores an archive verifies it";

impl Reader {
    /// `moves` are those since the last segment.
    pub(crate) fn new(segments: Vec<Vec<u8>>, moves: &Moves) -> Arc<Reader> {
        let (mut end, mut moves) = (segments.iter().map(|it| it.len() as u64).sum::<u64>(), moves.clone());
        let segment = |bytes: Vec<u8>| {
            let earlier = postcard::from_bytes::<Moves>(&bytes).expect(INTACT).then(&moves);
            end -= bytes.len() as u64;
            Segment { start: end, bytes, moves: std::mem::replace(&mut moves, earlier) }
        };
        let mut segments: Vec<_> = segments.into_iter().rev().map(segment).collect();
        segments.reverse();
        Arc::new(Reader { segments, decoded: DashMap::default() })
    }

    /// What each segment was written for, the oldest first.
    pub(crate) fn roots<T: DeserializeOwned>(self: &Arc<Reader>) -> Vec<T> {
        let root = |segment: &Segment| u64::from_le_bytes(*segment.bytes.last_chunk().expect(INTACT));
        self.enter(|| self.segments.iter().map(|segment| self.decode(root(segment))).collect())
    }

    pub(super) fn end(&self) -> u64 {
        self.segments.last().map_or(0, |it| it.start + it.bytes.len() as u64)
    }

    /// The offset of each node that has been decoded, by its address.
    // det-check: allow(hash-order) nodes with one address are equal
    pub(super) fn decoded(&self) -> FxHashMap<usize, u64> {
        self.decoded.iter().map(|it| (it.0, *it.key())).collect()
    }

    pub(super) fn enter<R>(self: &Arc<Reader>, read: impl FnOnce() -> R) -> R {
        READER.set(Some(self.clone()));
        let result = read();
        READER.set(None);
        result
    }

    /// The reader that has been [entered](Reader::enter).
    pub(super) fn with_current<R>(read: impl FnOnce(&Arc<Reader>) -> R) -> R {
        READER.with_borrow(|reader| read(reader.as_ref().expect("only a reader decodes nodes")))
    }

    pub(super) fn node<T: ?Sized + Send + Sync + 'static>(&self, offset: u64) -> Arc<T>
    where
        Arc<T>: DeserializeOwned,
    {
        let known = self.decoded.get(&offset).and_then(|it| it.1.downcast_ref().cloned());
        known.unwrap_or_else(|| {
            let node: Arc<T> = self.decode(offset);
            let first = self.decoded.entry(offset).or_insert_with(|| (address(&node), Box::new(node.clone())));
            // Empty lists of different types can have one address, and so one node.
            first.1.downcast_ref().cloned().unwrap_or(node)
        })
    }

    fn decode<T: DeserializeOwned>(&self, offset: u64) -> T {
        let position = self.segments.partition_point(|it| it.start <= offset) - 1;
        let Segment { start, bytes, moves } = &self.segments[position];
        let decode = || postcard::from_bytes(&bytes[(offset - start) as usize..]).expect(INTACT);
        let outer = SEGMENT.replace(Some(position));
        let value = if outer == Some(position) { decode() } else { moves.reading(decode).0 };
        SEGMENT.set(outer);
        value
    }
}

// det-check: allow(address) it only tells which nodes are one
pub(super) fn address<T: ?Sized>(node: &Arc<T>) -> usize {
    Arc::as_ptr(node).addr()
}
