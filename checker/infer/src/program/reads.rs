//! What a piece of work has read that an edit can change.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::ids::FnId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Read {
    Body(FnId),
    /// The digest of a function's idioms, if other bodies have a say in those.
    Idioms(FnId, u64),
}

pub(crate) type Reads = IndexSet<Read, FxBuildHasher>;

thread_local! {
    static READS: RefCell<Option<Reads>> = const { RefCell::new(None) };
}

/// Goes back to the outer recording, after a panic too.
struct Outer(Option<Reads>);

/// What the work reads on this thread does not count for any work around it.
pub(crate) fn recording<R>(work: impl FnOnce() -> R) -> (R, Reads) {
    let _outer = Outer(READS.replace(Some(Reads::default())));
    (work(), READS.take().unwrap_or_default())
}

pub(crate) fn note(read: Read) {
    READS.with_borrow_mut(|reads| reads.as_mut().map(|it| it.insert(read)));
}

impl Drop for Outer {
    fn drop(&mut self) {
        READS.set(self.0.take());
    }
}
