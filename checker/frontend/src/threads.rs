//! Threads whose stacks suit deeply nested source, and a guard against panics.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{Builder, Scope, ScopedJoinHandle};

/// Enough for source at the limits of [`crate::limits`]. Only the part that is used takes memory.
const STACK_BYTES: usize = if cfg!(target_pointer_width = "64") { 1 << 30 } else { 1 << 27 };

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn builder() -> Builder {
    Builder::new().stack_size(STACK_BYTES)
}

pub(crate) fn with_large_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    with_large_stack_while(work, || {})
}

/// `meanwhile` runs on this thread.
pub(crate) fn with_large_stack_while<R: Send>(work: impl FnOnce() -> R + Send, meanwhile: impl FnOnce()) -> R {
    std::thread::scope(|scope| {
        let worker = spawn(scope, work);
        meanwhile();
        join(worker)
    })
}

/// Applies `work` to each item, on one thread for each of `states`. The results keep their order.
pub(crate) fn map<S: Send, T: Sync, R: Send>(
    states: Vec<S>,
    items: &[T],
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain = |mut state: S| {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes.map_while(|index| Some((index, work(&mut state, items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        let workers: Vec<_> = states.into_iter().take(items.len()).map(|state| spawn(scope, || drain(state))).collect();
        workers.into_iter().flat_map(join).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Turns a panic into its message, without the report that the panic hook would print.
pub(crate) fn guard<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    let outer = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(outer);
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        message.and_then(|message| message.lines().next()).unwrap_or("no message").to_owned()
    })
}

fn spawn<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> R + Send + 'scope,
) -> ScopedJoinHandle<'scope, R> {
    builder().spawn_scoped(scope, work).expect("the system can start a thread")
}

fn join<R>(thread: ScopedJoinHandle<'_, R>) -> R {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
