//! Gives every try the same standard input, which is recorded only as fast as a try consumes it.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::system::CHUNK;

pub(crate) struct Recording<'a>(Arc<Tape>, PhantomData<&'a File>);

/// One try's way through a recording. Its thread ends when the pipe has no reader left.
pub(crate) struct Playback<'r, 'a>(PipeReader, PhantomData<&'r Recording<'a>>);

struct Tape {
    recorded: Mutex<Vec<u8>>,
    /// An earlier try's thread may still be waiting for this.
    source: Mutex<Option<File>>,
}

impl<'a> Recording<'a> {
    pub(crate) fn of_stream(source: &'a File) -> io::Result<Recording<'a>> {
        let tape = Tape { recorded: Mutex::default(), source: Mutex::new(Some(source.try_clone()?)) };
        Ok(Recording(Arc::new(tape), PhantomData))
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> io::Result<Recording<'a>> {
        Ok(Recording(Arc::new(Tape { recorded: Mutex::new(bytes.to_vec()), source: Mutex::default() }), PhantomData))
    }

    pub(crate) fn play(&mut self) -> io::Result<Playback<'_, 'a>> {
        let ((reader, writer), tape) = (io::pipe()?, self.0.clone());
        std::thread::Builder::new().spawn(move || tape.feed(writer))?;
        Ok(Playback(reader, PhantomData))
    }
}

impl Playback<'_, '_> {
    pub(super) fn reader(&self) -> io::Result<PipeReader> {
        self.0.try_clone()
    }
}

impl Tape {
    fn feed(&self, mut writer: PipeWriter) -> io::Result<()> {
        let mut position = 0;
        loop {
            let next: Vec<u8> = locked(&self.recorded)[position..].iter().take(CHUNK).copied().collect();
            position += next.len();
            writer.write_all(&next)?;
            if next.is_empty() && !self.record_past(position) {
                return Ok(());
            }
        }
    }

    fn record_past(&self, position: usize) -> bool {
        let mut source = locked(&self.source);
        if locked(&self.recorded).len() == position {
            let mut buffer = vec![0; CHUNK];
            match source.as_mut().and_then(|it| it.read(&mut buffer).ok()) {
                None | Some(0) => *source = None,
                Some(count) => locked(&self.recorded).extend(&buffer[..count]),
            }
        }
        locked(&self.recorded).len() > position
    }
}

fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}
