//! Starting each entry point.

use rayon::prelude::*;

use super::contracts::check_body;
use super::entries::{Entries, Start};
use super::host::{Hosts, Purpose, host, initial_statics, start};
use super::library::call_in_any_sequence;
use super::solver::Solver;
use super::supply::deterministic_arguments;
use crate::domain::Store;
use crate::program::FnId;
use crate::summary::Evidence;

/// Absent if the state that exported functions keep does not settle.
pub(crate) fn run_entries(solver: &Solver<'_>, entries: &Entries) -> Option<Hosts> {
    let (statics, mut hosts) = initial_statics(solver);
    hosts.par_extend(entries.alone.par_iter().filter_map(|(id, how)| run_alone(solver, *id, *how, &statics)));
    hosts.extend(call_in_any_sequence(solver, &entries.together, &statics)?);
    hosts.par_extend(entries.checked.par_iter().flat_map_iter(|id| check_body(solver, *id, &statics)));
    Some(hosts)
}

pub(crate) fn run_contracts(solver: &Solver<'_>, functions: &[FnId]) -> Hosts {
    let (statics, _) = initial_statics(solver);
    functions.par_iter().flat_map_iter(|id| check_body(solver, *id, &statics)).collect()
}

pub(crate) fn run_probe(solver: &Solver<'_>) -> Hosts {
    run_alone(solver, solver.facts.probe.0, Start::Unobserved, &Store::empty()).into_iter().collect()
}

fn run_alone(solver: &Solver<'_>, id: FnId, how: Start, statics: &Store) -> Option<(Purpose, Evidence)> {
    let mut frame = host(solver, id, statics)?;
    let args = deterministic_arguments(&mut frame);
    Some((Purpose::Program, start(frame, how, &args).evidence))
}
