//! Types bodies on the spare threads: first the long ones, which would otherwise keep one thread busy
//! at the end, and then in the order in which they are listed and so will be lowered.
//!
//! No answer depends on who typed a body.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ra_ap_hir_def::DefWithBodyId;
use ra_ap_hir_ty::InferenceResult;
use rustc_hash::FxHashSet;

use crate::database::{Database, in_parallel};
use crate::inventory::Inventory;
use crate::threads;

pub(crate) struct Typing {
    queue: Mutex<Queue>,
}

struct Queue {
    /// The bodies that no thread has taken.
    waiting: std::vec::IntoIter<DefWithBodyId>,
    running: FxHashSet<DefWithBodyId>,
}

impl Typing {
    pub(crate) fn new(inventory: &Inventory) -> Typing {
        let functions = inventory.functions.iter().map(|&id| id.into());
        let others = inventory.bodies.iter().copied().filter(|it| !matches!(it, DefWithBodyId::FunctionId(_)));
        let waiting =
            inventory.long_bodies.iter().copied().chain(functions).chain(others).collect::<Vec<_>>().into_iter();
        Typing { queue: Mutex::new(Queue { waiting, running: FxHashSet::default() }) }
    }

    /// Returns when no body is left.
    pub(crate) fn run_ahead(&self, db: &Database, threads: usize) {
        in_parallel(db, threads, &vec![(); threads], |db, ()| while self.type_next(db) {});
    }

    /// The types of a body that is about to be lowered.
    pub(crate) fn types_of<'db>(&self, db: &'db Database, owner: DefWithBodyId) -> &'db InferenceResult<'db> {
        // Lowering is faster than typing, so this thread would mostly wait if it did not take its share.
        while self.is_running(owner) && self.type_next(db) {}
        let is_mine = self.queue().running.insert(owner);
        let infer = || InferenceResult::of(db, owner);
        let types = threads::guard(infer);
        if is_mine {
            self.queue().running.remove(&owner);
        }
        // If this waited for a thread that panicked, only a second try tells why.
        types.unwrap_or_else(|_| infer())
    }

    pub(crate) fn stop(&self) {
        self.queue().waiting = Vec::new().into_iter();
    }

    /// False if no body is left. A panic here comes back when the body is lowered, and is reported then.
    fn type_next(&self, db: &Database) -> bool {
        let Some(owner) = self.take() else { return false };
        _ = threads::guard(|| InferenceResult::of(db, owner));
        self.queue().running.remove(&owner);
        true
    }

    fn take(&self) -> Option<DefWithBodyId> {
        let Queue { waiting, running } = &mut *self.queue();
        waiting.find(|&owner| running.insert(owner))
    }

    fn is_running(&self, owner: DefWithBodyId) -> bool {
        self.queue().running.contains(&owner)
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
