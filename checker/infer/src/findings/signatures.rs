//! Inferring contracts: each function gets the first qualifier that it checks under.

use det_check_ir::{Annotation, Determinism, Level, Poly, Qualifier, Signature as InferredSignature};
use rustc_hash::FxHashSet;

use super::reached::Reached;
use super::traced::{Tracings, trace};
use super::violations::broken_demands;
use crate::facts::{Blame, Content, Contracts, Facts};
use crate::graph::{CallGraph, Looks};
use crate::program::{FnId, Owner};
use crate::solve::{Entries, Groups, HostShelves, Hosts, Purpose, Solver, run_entries};

pub(crate) fn signatures(facts: Facts<'_>, filter: &str) -> Vec<InferredSignature> {
    let program = facts.program;
    let is_wanted = |id: &FnId| {
        let function = program.function(*id);
        facts.is_selected(*id) && !function.derived && function.span.is_some() && function.path.contains(filter)
    };
    let mut matching: Vec<_> = program.functions.iter().copied().filter(is_wanted).collect();
    matching.sort_by_key(|id| (program.function(*id).span, *id));
    matching.dedup_by_key(|id| program.function(*id).span);
    // A qualifier on a trait's method would bind its impls too.
    let is_open = |id: &FnId| {
        facts.contracts.contract(*id).result.is_none() && !matches!(program.function(*id).owner, Owner::Trait(_))
    };
    let entries = Entries { checked: matching.iter().copied().filter(is_open).collect(), ..Entries::default() };
    let graph = CallGraph::new(facts, entries.roots(facts), &Looks::default(), &|_, _| {});
    let mut open: Vec<_> = entries.checked.iter().map(|id| (*id, candidates(facts, *id))).collect();
    // Callers see a callee's qualifier and not its body, so one that is weakened may weaken theirs.
    loop {
        let supposed = open.iter().filter_map(|(id, levels)| {
            let span = program.function(*id).span?;
            Some((*id, Annotation { qualifier: Qualifier { level: levels[0], of: Vec::new() }, span, subject: span }))
        });
        let contracts = Contracts::supposing(facts.types, supposed.collect());
        let groups = Groups::default();
        let solver = Solver::new(Facts { contracts: &contracts, ..facts }, &graph, &groups);
        let hosts = run_entries(&solver, &entries, &HostShelves::default()).unwrap_or_default();
        let hosts: Hosts = hosts.into_iter().filter(|(purpose, _)| *purpose == Purpose::Contracts).collect();
        let reached = Reached::new(&solver, &hosts);
        let blamed: FxHashSet<_> =
            broken_demands(&reached, &trace(&reached, &Tracings::default())).iter().map(|it| it.demand.blame).collect();
        let failing = open.iter_mut().filter(|(id, levels)| levels.len() > 1 && blamed.contains(&Blame::Body(*id)));
        if failing.map(|(_, levels)| levels.remove(0)).count() == 0 {
            return matching.into_iter().filter_map(|id| signature(&contracts, id)).collect();
        }
    }
}

/// From the strongest to the weakest.
fn candidates(facts: Facts<'_>, id: FnId) -> Vec<Level> {
    let function = facts.program.function(id);
    let has_order = |ty| facts.types.holds(ty, Content::Order);
    let mut levels = match (function.params.is_empty(), function.params.iter().any(|param| has_order(param.ty))) {
        (true, _) => vec![Level::Fixed(Determinism::Det), Level::Fixed(Determinism::OrderNonDet)],
        (false, false) => vec![Level::Poly(Poly::Plain), Level::Poly(Poly::Shuffle)],
        (false, true) => [Poly::Down, Poly::Plain, Poly::Up, Poly::Shuffle].map(Level::Poly).to_vec(),
    };
    levels.retain(|level| {
        let is_useless = *level == Level::Poly(Poly::Shuffle) && !has_order(function.result);
        !is_useless && facts.contracts.fault_in(&Qualifier { level: *level, of: Vec::new() }, function.result).is_none()
    });
    levels.push(Level::Fixed(Determinism::NonDet));
    levels
}

fn signature(contracts: &Contracts<'_>, id: FnId) -> Option<InferredSignature> {
    let (function, contract) = (contracts.types.program.function(id), contracts.contract(id));
    let written = |at| contract.param(at).map(|it| it.qualifier.to_string());
    let params = function.params.iter().enumerate().map(|(at, param)| (param.name.clone(), written(at))).collect();
    Some(InferredSignature {
        path: function.path.clone(),
        span: function.span?,
        result: contract.result.as_ref()?.qualifier.to_string(),
        params,
    })
}
