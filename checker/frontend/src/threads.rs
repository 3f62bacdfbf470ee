//! Threads whose stacks suit deeply nested source, and a guard against panics.

use std::panic::{self, AssertUnwindSafe};
use std::thread::Builder;

use rayon::iter::{ParallelBridge, ParallelIterator};
use rayon::{ThreadBuilder, ThreadPoolBuilder};

/// Enough for source at the limits of [`crate::limits`]. Only the part that is used takes memory.
const STACK_BYTES: usize = 1 << 27;
const THREADS_START: &str = "the system can start a thread";

pub(crate) fn builder() -> Builder {
    Builder::new().stack_size(STACK_BYTES)
}

pub(crate) fn with_large_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    with_large_stack_while(work, || {})
}

/// `meanwhile` runs on this thread.
pub(crate) fn with_large_stack_while<R: Send>(work: impl FnOnce() -> R + Send, meanwhile: impl FnOnce()) -> R {
    std::thread::scope(|scope| {
        let worker = builder().spawn_scoped(scope, work).expect(THREADS_START);
        meanwhile();
        worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Applies `work` to each item on up to `jobs` threads, which have a clone of `state` each. The items
/// are started in their order, and the results keep it.
pub(crate) fn map<S: Clone + Send, T: Sync, R: Send>(
    jobs: usize,
    state: S,
    items: &[T],
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    if items.is_empty() {
        return Vec::new();
    }
    let numbered = items.iter().enumerate().par_bridge();
    let run = || numbered.map_with(state, |state, (index, item)| (index, work(state, item))).collect();
    let pool = ThreadPoolBuilder::new().num_threads(jobs.min(items.len())).stack_size(STACK_BYTES);
    let mut results: Vec<(usize, R)> =
        pool.build_scoped(ThreadBuilder::run, |pool| pool.install(run)).expect(THREADS_START);
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Turns a panic into its message. Whether it is also printed is up to the program's panic hook.
pub(crate) fn guard<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        message.and_then(|message| message.lines().next()).unwrap_or("no message").to_owned()
    })
}
