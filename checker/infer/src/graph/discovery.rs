//! Finding the subjects that some roots may lead to, and the calls between them.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use det_check_ir::TraitId;
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::erasures::{Erased, Erasure, scan};
use crate::body::coarse::find_callees;
use crate::domain::{Code, Store, Value};
use crate::facts::Facts;
use crate::program::Ty;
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

#[derive(Default)]
struct Found {
    callees: Vec<Subject>,
    erasures: Vec<Erasure>,
    /// The targets of dynamic calls that it went by, and how many there were.
    readings: Vec<(Targets, usize)>,
}

enum Targets {
    Objects(Option<TraitId>),
    Code(Signature),
}

/// `progress` hears how many subjects have been looked at, and how many are known.
pub(super) fn discover(
    facts: Facts<'_>,
    roots: Vec<Subject>,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> (Calls, Erased) {
    let mut calls: Calls = roots.into_iter().map(|root| (root, Vec::new())).collect();
    let (mut erased, mut readings) = (Erased::default(), Vec::new());
    let mut wave: Vec<_> = (0..calls.len()).collect();
    while !wave.is_empty() {
        let known = calls.len();
        progress(known.saturating_sub(wave.len()), known);
        let subject = |at: usize| calls.get_index(at).expect("a wave lists known subjects").0;
        let found: Vec<_> = wave.par_iter().map(|at| look_at(facts, &erased, subject(*at))).collect();
        for (at, found) in wave.into_iter().zip(found) {
            let position = |callee| {
                let entry = calls.entry(callee);
                let position = entry.index();
                entry.or_default();
                position
            };
            calls[at] = found.callees.into_iter().map(position).collect();
            found.erasures.into_iter().for_each(|erasure| erased.add(facts.types, erasure));
            readings.extend(found.readings.into_iter().map(|(targets, count)| (at, targets, count)));
        }
        wave = (known..calls.len()).collect();
        if wave.is_empty() {
            let has_grown = |(_, targets, count): &mut (usize, Targets, usize)| match targets {
                Targets::Objects(id) => erased.objects(facts.types, *id).len() != *count,
                Targets::Code(signature) => erased.callables(signature).len() != *count,
            };
            wave = readings.extract_if(.., has_grown).map(|(at, ..)| at).collect();
            wave.sort_unstable();
            wave.dedup();
        }
    }
    (calls, erased)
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
        let all = self.erased.objects(self.facts.types, id);
        self.found.borrow_mut().readings.push((Targets::Objects(id), all.len()));
        all
    }

    fn callables(&self, signature: &Signature) -> Arc<[Code]> {
        let all = self.erased.callables(signature);
        self.found.borrow_mut().readings.push((Targets::Code(signature.clone()), all.len()));
        all
    }

    fn note_erasure(&self, concrete: Ty, erased: Ty) {
        self.found.borrow_mut().erasures.extend(Erasure::of(self.facts.types, concrete, erased));
    }
}
