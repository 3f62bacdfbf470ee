//! Finding the subjects that some roots may lead to, and the calls between them.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use det_check_ir::TraitId;
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::erasures::{Erased, Erasure, Targets, scan};
use crate::body::coarse::find_callees;
use crate::domain::{Code, Store, Value};
use crate::facts::Facts;
use crate::program::{Ty, reads};
use crate::shelf::Shelf;
use crate::summary::{Request, Signature, Subject, Summaries, Summary, SummaryId};

/// Each subject, with the positions of its callees.
pub(super) type Calls = IndexMap<Subject, Vec<usize>, FxBuildHasher>;

/// Answers each request with a summary that does nothing, and remembers it.
struct Recorder<'r> {
    facts: Facts<'r>,
    erased: &'r Erased,
    nothing: Arc<Summary>,
    found: RefCell<Found>,
}

pub(crate) type Looks = Shelf<Subject, Found>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Found {
    callees: Vec<Subject>,
    erasures: Vec<Erasure>,
    /// The targets of dynamic calls that it went by, and the digest of those that there were.
    readings: IndexMap<Targets, u64, FxBuildHasher>,
}

/// `progress` hears how many subjects have been looked at, and how many are known.
pub(super) fn discover(
    facts: Facts<'_>,
    roots: Vec<Subject>,
    looks: &Looks,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> (Calls, Erased) {
    let mut calls: Calls = roots.into_iter().map(|root| (root, Vec::new())).collect();
    let (mut erased, mut readings) = (Erased::default(), Vec::new());
    let mut wave: Vec<_> = (0..calls.len()).collect();
    while !wave.is_empty() {
        let known = calls.len();
        progress(known.saturating_sub(wave.len()), known);
        let subject = |at: usize| calls.get_index(at).expect("a wave lists known subjects").0;
        let found: Vec<_> = wave.par_iter().map(|at| found_in(facts, &erased, looks, subject(*at))).collect();
        for (at, found) in wave.into_iter().zip(found) {
            let position = |callee| {
                let entry = calls.entry(callee);
                let position = entry.index();
                entry.or_default();
                position
            };
            calls[at] = found.callees.into_iter().map(position).collect();
            found.erasures.into_iter().for_each(|erasure| erased.add(facts.types, erasure));
            readings.extend(found.readings.into_iter().map(|(targets, digest)| (at, targets, digest)));
        }
        wave = (known..calls.len()).collect();
        if wave.is_empty() {
            let has_grown =
                |(_, targets, digest): &mut (usize, Targets, u64)| erased.digest(facts.types, targets) != *digest;
            wave = readings.extract_if(.., has_grown).map(|(at, ..)| at).collect();
            wave.sort_unstable();
            wave.dedup();
        }
    }
    (calls, erased)
}

fn found_in(facts: Facts<'_>, erased: &Erased, looks: &Looks, subject: &Subject) -> Found {
    let holds = |found: &&Found| found.readings.iter().all(|(it, digest)| erased.digest(facts.types, it) == *digest);
    looks.current(facts, subject).find(holds).cloned().unwrap_or_else(|| {
        let (found, reads) = reads::recording(|| look_at(facts, erased, subject));
        looks.add(facts, subject.clone(), &reads, found.clone());
        found
    })
}

fn look_at(facts: Facts<'_>, erased: &Erased, subject: &Subject) -> Found {
    let nothing = Arc::new(Summary { result: Value::Det, store: Store::empty(), ..Summary::default() });
    let recorder = Recorder { facts, erased, nothing, found: RefCell::default() };
    // What a panic hides here is found when the subject is solved.
    _ = catch_unwind(AssertUnwindSafe(|| {
        if let Some((instance, body)) = subject.body().and_then(|it| Some((it, facts.program.body(it.function)?))) {
            let (erasures, called) = scan(facts.types, instance, body);
            let found = &mut *recorder.found.borrow_mut();
            (found.erasures, found.callees) = (erasures, called.into_iter().map(Subject::Callable).collect());
        }
        find_callees(facts, &recorder, subject);
    }));
    let mut found = recorder.found.into_inner();
    found.callees.sort_unstable();
    found.callees.dedup();
    found
}

impl Recorder<'_> {
    fn note(&self, targets: Targets) {
        self.found
            .borrow_mut()
            .readings
            .entry(targets)
            .or_insert_with_key(|it| self.erased.digest(self.facts.types, it));
    }
}

impl Summaries for Recorder<'_> {
    fn summary(&self, request: &Request) -> (SummaryId, Arc<Summary>) {
        // Here all code is unknown. Which of it really is shows in the form of the body.
        if !matches!(request.subject, Subject::Callable(_)) {
            self.found.borrow_mut().callees.push(request.subject.clone());
        }
        (SummaryId(0), self.nothing.clone())
    }

    fn specialises(&self, _: &Subject) -> bool {
        false
    }

    fn allows(&self, _: &Request) -> bool {
        false
    }

    fn objects(&self, id: Option<TraitId>) -> Arc<[Ty]> {
        self.note(Targets::Objects(id));
        self.erased.objects(self.facts.types, id)
    }

    fn callables(&self, signature: &Signature) -> Arc<[Code]> {
        self.note(Targets::Code(signature.clone()));
        self.erased.callables(signature)
    }

    fn note_erasure(&self, concrete: Ty, erased: Ty) {
        self.found.borrow_mut().erasures.extend(Erasure::of(self.facts.types, concrete, erased));
    }
}
