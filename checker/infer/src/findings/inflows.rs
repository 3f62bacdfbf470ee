//! The calls by which something that varies comes out of a dependency.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::remark::{Inflow, Remark, RemarkKind};
use det_check_ir::{CrateKind, Rule, Span};
use rustc_hash::FxHashSet;

use super::reached::Reached;
use crate::domain::{Label, Origin, OriginKind, Taint};
use crate::program::FnId;
use crate::solve::Solved;
use crate::summary::{Seen, Sighting};

/// One remark for each such call and rule. Of the places inside, it has that of the first source by name, as the finding does.
pub(super) fn inflows(reached: &Reached<'_>, found: &BTreeSet<(Span, Rule)>) -> Vec<Remark> {
    let program = reached.solver.facts.program;
    let inflow = |id: FnId, inside| {
        let (function, krate) = (program.function(id), program.krate(program.function(id).krate));
        Inflow {
            package: krate.package.clone(),
            version: krate.version.clone(),
            function: function.path.clone(),
            inside,
        }
    };
    let mut all: BTreeMap<(Span, Rule), (String, Inflow)> = BTreeMap::new();
    let mut add = |place, inflow: (String, Inflow)| {
        let known = all.entry(place).or_insert_with(|| inflow.clone());
        *known = inflow.min(known.clone());
    };
    for sighting in reached.all.iter().flat_map(|(_, evidence)| &evidence.notes.sightings) {
        if let Seen::Source(callee, rule) = &sighting.seen {
            let krate = program.krate(program.function(callee.function).krate);
            if !krate.in_workspace && krate.kind != CrateKind::Standard && *rule != Rule::Platform {
                add((sighting.span, *rule), (String::new(), inflow(callee.function, None)));
            }
        }
    }
    for (sighting, solved) in entrances(reached) {
        let entered = solved.subject.body().map(|it| it.function).filter(|id| reached.solver.facts.types.is_open(*id));
        let threads =
            solved.summary.effects.spawned.iter().filter(|_| found.contains(&(sighting.span, Rule::Concurrency)));
        for origin in origins_that_leave(solved).iter().chain(threads) {
            let place = program
                .place(origin.function, origin.span)
                .map(|place| (program.function(origin.function).path.clone(), place));
            let named = entered.or(place.as_ref().map(|_| origin.function));
            let inside = place.or_else(|| {
                let function = program.function(entered?);
                Some((function.path.clone(), program.place(entered?, function.span?)?))
            });
            if let Some(id) = named {
                add((sighting.span, origin.source.rule), (origin.source.name.clone(), inflow(id, inside)));
            }
        }
    }
    all.into_iter().map(|((span, rule), (_, inflow))| Remark { rule, span, kind: RemarkKind::Inflow(inflow) }).collect()
}

/// The first call in the workspace that leads to this function of a dependency. A thread keeps the origin of
/// its spawn through all calls, so that it can be joined.
pub(super) fn entrance_to<'r>(reached: &Reached<'r>, function: FnId) -> Option<&'r Sighting> {
    let leads_there = |start: &Solved| {
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some(solved) = pending.pop() {
            match solved.subject.body().map(|it| it.function) {
                Some(id) if id == function => return true,
                Some(id) if !reached.solver.facts.types.is_open(id) => continue,
                _ => {}
            }
            let callees = solved.evidence.callees.iter().filter(|id| seen.insert(**id));
            pending.extend(callees.map(|id| reached.solver.solved(*id)));
        }
        false
    };
    entrances(reached)
        .filter(|(_, solved)| leads_there(solved))
        .map(|(it, _)| it)
        .min_by_key(|it| (it.span, it.function))
}

fn entrances<'r>(reached: &Reached<'r>) -> impl Iterator<Item = (&'r Sighting, &'r Solved)> {
    let solver = reached.solver;
    reached.all.iter().flat_map(move |&(_, evidence)| {
        evidence.notes.sightings.iter().filter_map(move |sighting| match sighting.seen {
            Seen::Entered(callee) => Some((sighting, solver.solved(evidence.callees[callee as usize]))),
            _ => None,
        })
    })
}

fn origins_that_leave(solved: &Solved) -> BTreeSet<Origin> {
    let summary = &solved.summary;
    let values = summary.store.slots().iter().map(|(_, slot)| &slot.value).chain([&summary.result]);
    let taints: Vec<Taint> =
        values.map(|it| it.taint()).chain(summary.effects.outputs.values().map(|it| it.taint())).collect();
    let origins = taints.iter().flat_map(|it| it.labels()).filter_map(Label::origin);
    origins.filter(|it| it.kind == OriginKind::Derived).cloned().collect()
}
