//! The summaries that the entry points lead to. The others were solved, but nothing came of them.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::AssumedCall;
use rustc_hash::FxHashSet;

use crate::domain::{Origin, OriginKind, Trace};
use crate::program::FnId;
use crate::solve::{Hosts, Purpose, Solved, Solver};
use crate::summary::{Channel, Evidence};

pub(crate) struct Reached<'r> {
    pub(crate) solver: &'r Solver<'r>,
    /// Each with the nearest entry point, and those of a program first.
    pub(crate) all: Vec<(Purpose, &'r Evidence)>,
    pub(crate) solved: Vec<&'r Solved>,
    pub(crate) functions: FxHashSet<FnId>,
    /// The latent origins whose cells are written while their threads run.
    raced: FxHashSet<&'r Origin>,
}

impl<'r> Reached<'r> {
    pub(crate) fn new(solver: &'r Solver<'r>, hosts: &'r Hosts) -> Reached<'r> {
        let (mut all, mut seen, mut functions) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let mut all_solved = Vec::new();
        let rank = |purpose: Purpose| {
            [Purpose::Program, Purpose::Contracts].iter().position(|it| *it == purpose).map_or(1, |at| 2 * at)
        };
        for wanted in 0..3 {
            let mut next = all.len();
            all.extend(
                hosts
                    .iter()
                    .filter(|(purpose, _)| rank(*purpose) == wanted)
                    .map(|(purpose, evidence)| (*purpose, evidence)),
            );
            while let Some(&(purpose, evidence)) = all.get(next) {
                for solved in evidence.callees.iter().filter(|id| seen.insert(**id)).map(|id| solver.solved(*id)) {
                    functions.extend(solved.subject.body().map(|it| it.function));
                    all_solved.push(solved);
                    all.push((purpose, &solved.evidence));
                }
                next += 1;
            }
        }
        let raced = all.iter().flat_map(|(_, evidence)| &evidence.raced).collect();
        Reached { solver, all, solved: all_solved, functions, raced }
    }

    /// Whether the origin stands for something that really varies.
    pub(crate) fn counts(&self, origin: &Origin) -> bool {
        match origin.kind {
            OriginKind::Latent(_) => self.raced.contains(origin),
            OriginKind::Relayed(_) | OriginKind::Derived => false,
            _ => true,
        }
    }

    /// Each origin that a thread may read from a cell or a channel, with an origin that stands for those
    /// reads in the thread, and the way to the write.
    pub(crate) fn relays(&self) -> Vec<(&'r Origin, &'r Origin, Trace)> {
        let outputs = || self.all.iter().flat_map(|(_, evidence)| &evidence.outputs);
        let mut readers: BTreeMap<&Origin, BTreeSet<&Origin>> = BTreeMap::new();
        let mut written: BTreeMap<&Origin, BTreeMap<&Origin, &Trace>> = BTreeMap::new();
        for (destination, output) in outputs() {
            for (label, trace) in output.value.entries().iter().chain(output.condition.entries()) {
                let Some(origin) = label.origin() else { continue };
                match &origin.kind {
                    OriginKind::Latent(_) => _ = readers.entry(origin).or_default().insert(origin),
                    OriginKind::Relayed(latent) => _ = readers.entry(latent).or_default().insert(origin),
                    _ => {}
                }
                if let Channel::Thread(latent) = &destination.channel {
                    written.entry(origin).or_default().entry(latent).or_insert(trace);
                }
            }
        }
        let mut relays = Vec::new();
        for origin in written.keys() {
            let (mut pending, mut seen) = (vec![(*origin, Trace::default())], BTreeSet::from([*origin]));
            while let Some((writer, before)) = pending.pop() {
                for (latent, trace) in written.get(writer).into_iter().flatten() {
                    for reader in readers.get(latent).into_iter().flatten().filter(|it| seen.insert(**it)) {
                        relays.push((*origin, *reader, before.then(trace)));
                        pending.push((*reader, before.then(trace)));
                    }
                }
            }
        }
        relays
    }

    pub(crate) fn assumed_calls(&self) -> Vec<AssumedCall> {
        let program = self.solver.facts.program;
        let calls = self
            .all
            .iter()
            .flat_map(|(_, evidence)| &evidence.assumed)
            .filter(|(_, span)| !span.file.is_foreign())
            .map(|(id, span)| {
                let function = program.function(*id);
                AssumedCall {
                    krate: program.krate(function.krate).name.clone(),
                    function: function.path.clone(),
                    span: *span,
                }
            });
        calls.collect::<BTreeSet<_>>().into_iter().collect()
    }
}
