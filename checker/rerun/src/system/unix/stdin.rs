//! Gives every try the same standard input.
//!
//! The source is recorded only as fast as a try consumes it. Reading it to the end first would hang
//! on the pipe that a CI runner leaves open, and fill the disk behind `yes`.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use super::pipe::set_nonblocking;
use crate::system::CHUNK;

pub(crate) struct Recording<'a> {
    /// `None` once it has ended.
    source: Option<&'a File>,
    recorded: File,
    len: u64,
}

/// One try's way through a recording.
pub(crate) struct Playback<'r, 'a> {
    recording: &'r mut Recording<'a>,
    position: u64,
    /// `None` once everything is written, which is how the try sees the end.
    writer: Option<PipeWriter>,
    /// Held open, so that a try that ignores its input does not cause a `SIGPIPE` here.
    reader: PipeReader,
}

impl<'a> Recording<'a> {
    pub(crate) fn of_stream(source: &'a File) -> io::Result<Recording<'a>> {
        Ok(Recording { source: Some(source), recorded: tempfile::tempfile()?, len: 0 })
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> io::Result<Recording<'a>> {
        let mut recorded = tempfile::tempfile()?;
        recorded.write_all(bytes)?;
        Ok(Recording { source: None, recorded, len: bytes.len() as u64 })
    }

    pub(crate) fn play(&mut self) -> io::Result<Playback<'_, 'a>> {
        let (reader, writer) = io::pipe()?;
        set_nonblocking(&writer)?;
        Ok(Playback { recording: self, position: 0, writer: Some(writer), reader })
    }

    fn record_more(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let Some(mut source) = self.source else { return Ok(()) };
        match source.read(buffer) {
            Ok(0) => self.source = None,
            Ok(count) => {
                self.recorded.write_all(&buffer[..count])?;
                self.len += count as u64;
            }
            // `nohup` leaves an input that is not open for reading.
            Err(error) if error.raw_os_error() == Some(libc::EBADF) => self.source = None,
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Playback<'_, '_> {
    pub(crate) fn reader(&self) -> io::Result<PipeReader> {
        self.reader.try_clone()
    }

    /// What has to be ready before `advance` is called, or `None` when the input is complete.
    pub(crate) fn awaited(&mut self) -> Option<libc::pollfd> {
        // det-check: allow(process-id) the numbers only name the pipes to the kernel
        let (fd, events) = if self.position < self.recording.len {
            (self.writer.as_ref()?.as_raw_fd(), libc::POLLOUT)
        } else if let Some(source) = self.recording.source {
            (source.as_raw_fd(), libc::POLLIN)
        } else {
            self.writer = None;
            return None;
        };
        Some(libc::pollfd { fd, events, revents: 0 })
    }

    pub(crate) fn advance(&mut self, buffer: &mut [u8; CHUNK]) -> io::Result<()> {
        let result = match &mut self.writer {
            Some(writer) if self.position < self.recording.len => {
                let count = self.recording.recorded.read_at(buffer, self.position)?;
                writer.write(&buffer[..count]).map(|written| self.position += written as u64)
            }
            _ => self.recording.record_more(buffer),
        };
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(()),
            result => result,
        }
    }
}
