//! Encoding values, with each shared part once.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use det_check_ir::moves::Moves;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::reader::{Reader, address};

#[derive(Default)]
struct Writer {
    /// What stands for the node at each address: its offset, or else its digest.
    known: FxHashMap<usize, u64>,
    /// Absent if a digest is wanted.
    segment: Option<Segment>,
    spare_buffers: Vec<Vec<u8>>,
}

struct Segment {
    /// The offset of the next node.
    end: u64,
    unsent: Vec<u8>,
    chunks: SyncSender<Vec<u8>>,
}

/// A large segment would add much to the peak of memory if it were held whole.
const CHUNK_BYTES: usize = 1 << 20;

thread_local! {
    static WRITER: RefCell<Writer> = RefCell::default();
}

const PLAIN: &str = "the engine's data has nothing that the format lacks";

/// Sends the next segment of the reader's archive, and then an empty chunk. `moves` are those since its last.
pub(crate) fn segment(reader: &Reader, moves: &Moves, root: &impl Serialize, chunks: SyncSender<Vec<u8>>) {
    let segment = Segment { end: reader.end(), unsent: Vec::new(), chunks };
    WRITER.set(Writer { known: reader.decoded(), segment: Some(segment), ..Writer::default() });
    add(moves);
    let offset = add(root);
    if let Some(Segment { mut unsent, chunks, .. }) = WRITER.take().segment {
        unsent.extend(offset.to_le_bytes());
        _ = chunks.send(unsent).and_then(|()| chunks.send(Vec::new()));
    }
}

/// Unlike equality, it covers all of a value, with its traces and spans.
pub(crate) fn digest(value: &impl Serialize) -> u64 {
    let digest = add(value);
    WRITER.with_borrow_mut(|writer| writer.known = FxHashMap::default());
    digest
}

pub(super) fn is_writing_a_segment() -> bool {
    WRITER.with_borrow(|writer| writer.segment.is_some())
}

/// What stands for a node where another refers to it. It is never 0.
pub(super) fn node<T: Serialize + ?Sized>(node: &Arc<T>) -> u64 {
    // det-check: allow(concurrency) a node with one handle is met once, so it need not be remembered
    if Arc::strong_count(node) == 1 {
        return add(node);
    }
    WRITER.with_borrow(|writer| writer.known.get(&address(node)).copied()).unwrap_or_else(|| {
        let name = add(node);
        WRITER.with_borrow_mut(|writer| writer.known.insert(address(node), name));
        name
    })
}

fn add(value: &impl Serialize) -> u64 {
    let buffer = WRITER.with_borrow_mut(|writer| writer.spare_buffers.pop()).unwrap_or_default();
    let mut buffer = postcard::to_extend(value, buffer).expect(PLAIN);
    WRITER.with_borrow_mut(|writer| {
        let name = match &mut writer.segment {
            Some(Segment { end, unsent, chunks }) => {
                unsent.extend_from_slice(&buffer);
                if unsent.len() >= CHUNK_BYTES {
                    _ = chunks.send(std::mem::take(unsent));
                }
                std::mem::replace(end, *end + buffer.len() as u64)
            }
            None => {
                let mut hasher = DefaultHasher::new();
                hasher.write(&buffer);
                hasher.finish() | 1
            }
        };
        buffer.clear();
        writer.spare_buffers.push(buffer);
        name
    })
}
