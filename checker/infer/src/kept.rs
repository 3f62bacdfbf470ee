//! All that one run keeps for the next.

use std::sync::{Arc, mpsc};

use det_check_ir::moves::Moves;
use serde::{Deserialize, Serialize};

use crate::archive::{self, Reader};
use crate::findings::Tracings;
use crate::graph::Looks;
use crate::limits::STACK_BYTES;
use crate::program::Journal;
use crate::solve::{Groups, HostShelves};

const CHUNKS_AHEAD: usize = 24;

/// The bytes of what a run has added. They are made on a thread of their own, while the caller does other work.
pub struct Segment(mpsc::Receiver<Vec<u8>>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) journal: Journal,
    pub(crate) shelves: Shelves,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Shelves {
    pub(crate) looks: Looks,
    pub(crate) groups: Groups,
    pub(crate) hosts: HostShelves,
    pub(crate) tracings: Tracings,
}

impl Segment {
    /// Hands them over piece by piece. Absent if they are not all there, or `take` has failed.
    pub fn drain(self, mut take: impl FnMut(&[u8]) -> Option<()>) -> Option<()> {
        loop {
            match self.0.recv().ok()? {
                chunk if chunk.is_empty() => return Some(()),
                chunk => take(&chunk)?,
            }
        }
    }

    /// `moves` are those since the reader's last segment.
    pub(crate) fn of(kept: Kept, reader: Arc<Reader>, moves: Moves) -> Segment {
        let (sender, receiver) = mpsc::sync_channel(CHUNKS_AHEAD);
        // Nobody waits for all that to be freed afterwards.
        let encode = move || archive::segment(&reader, &moves, &kept, sender);
        _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(encode);
        Segment(receiver)
    }
}

impl Shelves {
    /// What the runs so far have kept, the oldest first. `facts` is their [digest](crate::facts::Bodies::digest) now.
    pub(crate) fn of(runs: Vec<Shelves>, facts: u64) -> Shelves {
        let mut all = Shelves::default();
        for Shelves { looks, groups, hosts, tracings } in runs.into_iter().chain([Shelves::default()]) {
            all.looks.stock(looks, facts);
            all.groups.stock(groups, facts);
            all.hosts.statics.stock(hosts.statics, facts);
            all.hosts.starts.stock(hosts.starts, facts);
            all.hosts.histories.stock(hosts.histories, facts);
            all.hosts.calls.stock(hosts.calls, facts);
            all.tracings.stock(tracings, facts);
        }
        all
    }
}
