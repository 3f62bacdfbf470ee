//! Records what a piece of work asks of the solver, so that a later run can tell whether its result still holds.

use std::cell::RefCell;
use std::hash::Hash;
use std::sync::Arc;

use det_check_ir::TraitId;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::archive::{Lazy, Node};
use crate::domain::Code;
use crate::facts::Facts;
use crate::graph::{CallGraph, Targets};
use crate::program::Ty;
use crate::program::reads::{self, Reads};
use crate::shelf::Shelf;
use crate::summary::{Request, Signature, Subject, Summaries, Summary, SummaryId};

/// What a piece of work does not have to solve itself.
pub(super) trait Lower: Sync {
    fn solved(&self, request: &Request) -> Option<(SummaryId, &Lazy<Summary>)>;
    fn has(&self, request: &Request) -> bool;
}

#[derive(Clone, Copy)]
pub(super) struct Context<'c> {
    pub(super) facts: Facts<'c>,
    pub(super) graph: &'c CallGraph,
    pub(super) lower: &'c dyn Lower,
}

/// The work sees the summaries under numbers of its own, which are the same on every run.
pub(super) struct Witness<'w> {
    pub(super) facts: Facts<'w>,
    context: Context<'w>,
    log: RefCell<Log>,
}

#[derive(Default)]
struct Log {
    reads: Reads,
    told: IndexSet<Told, FxBuildHasher>,
    summaries: IndexMap<Request, Option<(SummaryId, Lazy<Summary>)>, FxBuildHasher>,
}

#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Told {
    Has(Request, bool),
    Size(Subject, u32),
    Specialises(Subject, bool),
    Targets(Targets, u64),
}

/// A result, with the answers that it was made from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Witnessed<V> {
    told: Vec<Told>,
    /// In the order of asking.
    summaries: Vec<(Request, Option<Lazy<Summary>>)>,
    pub(super) value: V,
}

/// For each summary that was asked for, its row in the solver's table if the work did not solve it itself.
pub(super) struct Rows(Vec<Option<SummaryId>>);

impl<'c> Context<'c> {
    pub(super) fn witness(self) -> Witness<'c> {
        Witness { facts: self.facts, context: self, log: RefCell::default() }
    }

    /// The result of an earlier run if that holds, and otherwise that of the work.
    pub(super) fn remembering<K: Node + Hash + PartialEq, V: Node + Clone>(
        self,
        shelf: &Shelf<K, Witnessed<V>>,
        key: K,
        work: impl FnOnce(&Witness<'_>, &K) -> V,
    ) -> (V, Rows) {
        self.recall(shelf, &key).unwrap_or_else(|| {
            let witness = self.witness();
            let value = witness.watch(|| work(&witness, &key));
            (value.clone(), witness.file(shelf, key, value))
        })
    }

    /// It asks in the same order as the work did, and stops at the first other answer. So it has nothing solved that the work
    /// would not ask for now.
    pub(super) fn recall<K: Node + Hash + PartialEq, V: Node + Clone>(
        self,
        shelf: &Shelf<K, Witnessed<V>>,
        key: &K,
    ) -> Option<(V, Rows)> {
        let row = |(request, earlier): &(Request, Option<Lazy<Summary>>)| {
            let solved = self.lower.solved(request);
            (solved.map(|it| it.1) == earlier.as_ref()).then_some(solved.map(|it| it.0))
        };
        shelf.current(self.facts, key).filter(|it| it.told.iter().all(|told| self.agrees(told))).find_map(|earlier| {
            let rows = earlier.summaries.iter().map(row).collect::<Option<_>>()?;
            Some((earlier.value.clone(), Rows(rows)))
        })
    }

    fn agrees(self, told: &Told) -> bool {
        match told {
            Told::Has(request, has) => self.lower.has(request) == *has,
            Told::Size(subject, size) => self.graph.size(self.facts, subject) == *size,
            Told::Specialises(subject, specialises) => self.graph.specialises(subject) == *specialises,
            Told::Targets(targets, digest) => self.graph.digest(self.facts.types, targets) == *digest,
        }
    }
}

impl Witness<'_> {
    /// The number of a summary that the work solves itself.
    pub(super) fn own_number(position: usize) -> SummaryId {
        SummaryId(2 * position + 1)
    }

    /// Runs a part of the work.
    pub(super) fn watch<R>(&self, work: impl FnOnce() -> R) -> R {
        let (result, reads) = reads::recording(work);
        self.log.borrow_mut().reads.extend(reads);
        result
    }

    pub(super) fn file<K: Node + Hash + PartialEq, V: Node>(
        self,
        shelf: &Shelf<K, Witnessed<V>>,
        key: K,
        value: V,
    ) -> Rows {
        let Log { reads, told, summaries } = self.log.into_inner();
        let rows = summaries.values().map(|solved| solved.as_ref().map(|it| it.0)).collect();
        let summaries = summaries.into_iter().map(|(request, solved)| (request, solved.map(|it| it.1))).collect();
        shelf.add(self.facts, key, &reads, Witnessed { told: told.into_iter().collect(), summaries, value });
        Rows(rows)
    }

    pub(super) fn solved(&self, request: &Request) -> Option<(SummaryId, Arc<Summary>)> {
        let known = self.log.borrow().summaries.get_index_of(request);
        let position = known.unwrap_or_else(|| {
            let solved = self.context.lower.solved(request).map(|(id, summary)| (id, summary.clone()));
            self.log.borrow_mut().summaries.insert_full(request.clone(), solved).0
        });
        self.log.borrow().summaries[position].as_ref().map(|(_, it)| (SummaryId(2 * position), it.shared().clone()))
    }

    pub(super) fn has(&self, request: &Request) -> bool {
        self.tell(self.context.lower.has(request), |has| Told::Has(request.clone(), has))
    }

    pub(super) fn size(&self, subject: &Subject) -> u32 {
        self.tell(self.context.graph.size(self.facts, subject), |size| Told::Size(subject.clone(), size))
    }

    fn tell<T: Copy>(&self, answer: T, told: impl FnOnce(T) -> Told) -> T {
        self.log.borrow_mut().told.insert(told(answer));
        answer
    }

    fn tell_targets(&self, targets: Targets) {
        self.tell(self.context.graph.digest(self.facts.types, &targets), |digest| Told::Targets(targets, digest));
    }
}

/// For work that solves nothing itself.
impl Summaries for Witness<'_> {
    fn summary(&self, request: &Request) -> (SummaryId, Arc<Summary>) {
        self.solved(request).expect("everything is below a host")
    }

    fn specialises(&self, subject: &Subject) -> bool {
        self.tell(self.context.graph.specialises(subject), |it| Told::Specialises(subject.clone(), it))
    }

    fn allows(&self, _: &Request) -> bool {
        true
    }

    fn objects(&self, id: Option<TraitId>) -> Arc<[Ty]> {
        self.tell_targets(Targets::Objects(id));
        self.context.graph.objects(self.facts.types, id)
    }

    fn callables(&self, signature: &Signature) -> Arc<[Code]> {
        self.tell_targets(Targets::Code(signature.clone()));
        self.context.graph.callables(signature)
    }
}

impl Rows {
    /// The row of a summary that the work has seen. Those that it has solved itself are at `own`.
    pub(super) fn of(&self, number: SummaryId, own: &[SummaryId]) -> SummaryId {
        match number.0 % 2 {
            0 => self.0[number.0 / 2].expect("only a summary from below has such a number"),
            _ => own[number.0 / 2],
        }
    }
}
