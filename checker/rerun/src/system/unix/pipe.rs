//! Pipes that are read and written without blocking.

use std::io;
use std::os::fd::AsRawFd;

pub(super) fn set_nonblocking(pipe: &impl AsRawFd) -> io::Result<()> {
    // SAFETY: the descriptor is open, and this only sets a flag on it.
    match unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
