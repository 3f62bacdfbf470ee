//! Lets a signal that ends this process end Cargo too.

use std::process::Child;

/// While it lives, the child shares this process's fate.
pub(super) struct Tie(#[cfg(unix)] Vec<libc::c_int>);

#[cfg(unix)]
static CHILD: std::sync::atomic::AtomicI32 = std::sync::atomic::AtomicI32::new(0);

#[cfg(unix)]
pub(super) fn tie(child: &Child) -> Tie {
    use std::sync::atomic::Ordering::Relaxed;

    extern "C" fn pass_on(signal: libc::c_int) {
        // SAFETY: these three may be called in a handler, and touch no memory.
        unsafe {
            libc::kill(CHILD.load(Relaxed), signal);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    // det-check: allow(process-id) the number only names the child to the kernel
    CHILD.store(child.id().cast_signed(), Relaxed);
    // SAFETY: the handler is as above. One that the program had installed is put back.
    let take = |signal: &libc::c_int| unsafe {
        let earlier = libc::signal(*signal, pass_on as extern "C" fn(libc::c_int) as libc::sighandler_t);
        if earlier != libc::SIG_DFL {
            libc::signal(*signal, earlier);
        }
        earlier == libc::SIG_DFL
    };
    Tie([libc::SIGTERM, libc::SIGINT, libc::SIGHUP].into_iter().filter(take).collect())
}

/// On Windows, Ctrl-C reaches every process of the console.
#[cfg(not(unix))]
pub(super) fn tie(_: &Child) -> Tie {
    Tie()
}

#[cfg(unix)]
impl Drop for Tie {
    fn drop(&mut self) {
        // SAFETY: this is the handler that the process had before.
        self.0.iter().for_each(|signal| _ = unsafe { libc::signal(*signal, libc::SIG_DFL) });
    }
}
