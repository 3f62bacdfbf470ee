//! Types bodies on the spare threads, ahead of the engine.
//!
//! The engine has one thread, so whatever it has to type itself adds to the run's time. The others
//! therefore start with what its latest bodies call. No answer depends on who typed a body.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ra_ap_hir_def::signatures::FunctionSignature;
use ra_ap_hir_def::{CallableDefId, DefWithBodyId, FunctionId, ItemContainerId, Lookup};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::InferenceResult;
use ra_ap_hir_ty::next_solver::TyKind;
use ra_ap_rustc_type_ir::inherent::IntoKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::database::Database;
use crate::inventory::{Inventory, in_parallel};
use crate::threads;

pub(crate) struct Typing<'a> {
    inventory: &'a Inventory,
    queue: Mutex<Queue>,
}

struct Queue {
    /// The bodies that no thread has started on.
    waiting: FxHashSet<DefWithBodyId>,
    /// Typed, and read by the engine since a spare thread last looked.
    read: VecDeque<DefWithBodyId>,
    called: VecDeque<DefWithBodyId>,
    rest: std::vec::IntoIter<DefWithBodyId>,
}

/// The workspace's functions by their names, which stand in for the impls of its traits.
type ByName = FxHashMap<Name, Vec<FunctionId>>;

impl<'a> Typing<'a> {
    pub(crate) fn new(inventory: &'a Inventory) -> Typing<'a> {
        let (waiting, rest) = (inventory.bodies.iter().copied().collect(), inventory.bodies.clone().into_iter());
        Typing { inventory, queue: Mutex::new(Queue { waiting, read: VecDeque::new(), called: VecDeque::new(), rest }) }
    }

    /// Returns when no body is left. A panic here comes back when the body is lowered, and is reported then.
    pub(crate) fn run_ahead(&self, db: &Database, threads: usize) {
        let by_name = OnceLock::new();
        in_parallel(db, threads, &vec![(); threads], |db, ()| {
            let by_name = by_name.get_or_init(|| self.functions_by_name(db));
            while let Some((owner, is_read)) = self.next() {
                let callees = threads::guard(|| self.callees(db, owner, by_name)).unwrap_or_default();
                let Queue { waiting, called, .. } = &mut *self.queue();
                let callees = callees.into_iter().map(DefWithBodyId::from).filter(|it| waiting.contains(it));
                if is_read { callees.rev().for_each(|it| called.push_front(it)) } else { called.extend(callees) }
            }
        });
    }

    /// The types of a body that the engine is about to read.
    pub(crate) fn types_of<'db>(&self, db: &'db Database, owner: DefWithBodyId) -> &'db InferenceResult<'db> {
        self.queue().waiting.remove(&owner);
        let infer = || InferenceResult::of(db, owner);
        // If this waits for a thread that panics, only a second try tells why.
        let types = threads::guard(infer).unwrap_or_else(|_| infer());
        self.queue().read.push_back(owner);
        types
    }

    pub(crate) fn stop(&self) {
        self.queue().waiting.clear();
    }

    /// A body to look at, and whether the engine has read it.
    fn next(&self) -> Option<(DefWithBodyId, bool)> {
        let Queue { waiting, read, called, rest } = &mut *self.queue();
        if let Some(owner) = read.pop_front().filter(|_| !waiting.is_empty()) {
            return Some((owner, true));
        }
        let mut candidates = std::iter::from_fn(|| called.pop_front()).chain(rest);
        Some((candidates.find(|owner| waiting.remove(owner))?, false))
    }

    fn functions_by_name(&self, db: &Database) -> ByName {
        let mut by_name = ByName::default();
        for &id in &self.inventory.functions {
            by_name.entry(FunctionSignature::of(db, id).name.clone()).or_default().push(id);
        }
        by_name
    }

    fn callees(&self, db: &Database, owner: DefWithBodyId, by_name: &ByName) -> Vec<FunctionId> {
        let types = InferenceResult::of(db, owner);
        let named = types.expression_types().filter_map(|(expr, ty)| match ty.kind() {
            TyKind::FnDef(callable, _) if let CallableDefId::FunctionId(id) = callable.0 => Some(id),
            _ => Some(types.method_resolution(expr)?.0),
        });
        let mut callees = Vec::new();
        for id in named {
            match id.lookup(db).container {
                ItemContainerId::TraitId(owner) if self.inventory.traits.contains(&owner) => {
                    callees.extend(by_name.get(&FunctionSignature::of(db, id).name).into_iter().flatten())
                }
                _ => callees.push(id),
            }
        }
        callees
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
