//! Keeps one stream or file of a try: a digest to compare, and a copy on disk to show differences from.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::rc::Rc;

use crate::error::{Context, Result};
use crate::mask::Masker;
use crate::signals;
use crate::system::CHUNK;

/// A command that prints without end must not fill the disk. The rest is still in the digest.
const MOST_KEPT: u64 = 4 << 30;

/// A file without a name, so that nothing is left of it however this process ends. Captures are
/// written to it one after another.
pub(crate) struct Spool {
    file: Rc<File>,
    len: u64,
}

pub(crate) struct Recorder<'a> {
    masker: Masker<'a>,
    masked: Vec<u8>,
    store: Store<'a>,
}

/// Output after masking.
pub(crate) struct Capture {
    pub(crate) digest: blake3::Hash,
    pub(crate) len: u64,
    /// How much of it is on disk.
    pub(crate) kept: u64,
    file: Rc<File>,
    start: u64,
}

struct Store<'a> {
    spool: &'a mut Spool,
    start: u64,
    hasher: blake3::Hasher,
}

impl Spool {
    pub(crate) fn new() -> Result<Spool> {
        let file = tempfile::tempfile().could_not("create a temporary file (set TMPDIR to a writable folder)")?;
        Ok(Spool { file: Rc::new(file), len: 0 })
    }

    pub(crate) fn recorder<'a>(&'a mut self, masker: Masker<'a>) -> Recorder<'a> {
        let store = Store { start: self.len, spool: self, hasher: blake3::Hasher::new() };
        Recorder { masker, masked: Vec::new(), store }
    }
}

impl Recorder<'_> {
    pub(crate) fn push(&mut self, chunk: &[u8]) {
        self.masker.push(chunk, &mut self.masked);
        self.store.append(&self.masked);
        self.masked.clear();
    }

    pub(crate) fn finish(mut self, cut_off: bool) -> Capture {
        if !cut_off {
            self.masker.finish(&mut self.masked);
            self.store.append(&self.masked);
        }
        let Store { spool, start, hasher } = self.store;
        Capture {
            digest: hasher.finalize(),
            len: hasher.count(),
            kept: spool.len - start,
            file: spool.file.clone(),
            start,
        }
    }
}

impl Store<'_> {
    /// A full disk ends the copy as the limit does, and the report says so if a diff needed more.
    fn append(&mut self, bytes: &[u8]) {
        let whole_so_far = self.spool.len - self.start == self.hasher.count();
        if whole_so_far
            && self.spool.len < MOST_KEPT
            && at(&self.spool.file, self.spool.len).and_then(|mut it| it.write_all(bytes)).is_ok()
        {
            self.spool.len += bytes.len() as u64;
        }
        self.hasher.update(bytes);
    }
}

impl Capture {
    /// Up to `count` bytes: fewer only at the end of what was kept.
    pub(crate) fn read(&self, offset: u64, count: usize) -> Result<Vec<u8>> {
        signals::check()?;
        let mut bytes = vec![0; self.kept.saturating_sub(offset).min(count as u64) as usize];
        at(&self.file, self.start + offset)
            .and_then(|mut it| it.read_exact(&mut bytes))
            .could_not("read a temporary file")?;
        Ok(bytes)
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = Result<Vec<u8>>> {
        (0..self.kept).step_by(CHUNK).map(|offset| self.read(offset, CHUNK))
    }
}

#[cfg(test)]
impl Capture {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Capture {
        let masks = crate::mask::Masks::new(&[], false).unwrap();
        let mut spool = Spool::new().unwrap();
        let mut recorder = spool.recorder(masks.masker(false));
        recorder.push(bytes.as_ref());
        recorder.finish(false)
    }
}

fn at(mut file: &File, offset: u64) -> io::Result<&File> {
    file.seek(SeekFrom::Start(offset)).map(|_| file)
}
