//! The summaries that the entry points lead to. The others were solved, but nothing came of them.

use std::collections::BTreeSet;

use det_check_ir::AssumedCall;
use rustc_hash::FxHashSet;

use crate::domain::{Origin, OriginKind};
use crate::program::FnId;
use crate::solve::{Hosts, Purpose, Solved, Solver};
use crate::summary::{Destination, Evidence, Output, SummaryId};

pub(crate) struct Reached<'r> {
    pub(crate) solver: &'r Solver<'r>,
    /// Each with the nearest entry point, and those of a program first.
    pub(crate) all: Vec<(Purpose, &'r Evidence)>,
    /// The summary of each of those, unless it is a host.
    pub(crate) ids: Vec<Option<SummaryId>>,
    pub(crate) solved: Vec<&'r Solved>,
    pub(crate) functions: FxHashSet<FnId>,
    /// The latent origins whose cells are written while their threads run.
    raced: FxHashSet<&'r Origin>,
}

impl<'r> Reached<'r> {
    pub(crate) fn new(solver: &'r Solver<'r>, hosts: &'r Hosts) -> Reached<'r> {
        let (mut all, mut seen, mut functions) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let (mut ids, mut all_solved) = (Vec::new(), Vec::new());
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
            ids.resize(all.len(), None);
            while let Some(&(purpose, evidence)) = all.get(next) {
                for id in evidence.callees.iter().filter(|id| seen.insert(**id)) {
                    let solved = solver.solved(*id);
                    ids.push(Some(*id));
                    functions.extend(solved.subject.body().map(|it| it.function));
                    all_solved.push(solved);
                    all.push((purpose, &solved.evidence));
                }
                next += 1;
            }
        }
        let raced = all.iter().flat_map(|(_, evidence)| &evidence.notes.raced).collect();
        Reached { solver, all, ids, solved: all_solved, functions, raced }
    }

    /// Whether the origin stands for something that really varies.
    pub(crate) fn counts(&self, origin: &Origin) -> bool {
        match origin.kind {
            OriginKind::Latent(_) => self.raced.contains(origin),
            OriginKind::Relayed(_) | OriginKind::Derived => false,
            _ => true,
        }
    }

    /// The outputs to threads and to demands.
    pub(crate) fn inner_outputs(&self) -> impl Iterator<Item = &'r (Destination, Output)> {
        self.all.iter().filter_map(|(_, evidence)| evidence.outlet(None)).flat_map(|it| it.outputs.iter())
    }

    pub(crate) fn assumed_calls(&self) -> Vec<AssumedCall> {
        let program = self.solver.facts.program;
        let calls = self
            .all
            .iter()
            .flat_map(|(_, evidence)| &evidence.notes.assumed)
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
