//! Starting each entry point.

use det_check_ir::StaticId;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::contracts::check_body;
use super::entries::{Entries, Start};
use super::host::{Hosts, Purpose, host, in_table, initial_statics, start};
use super::library::{Caller, Calls, Histories};
use super::solver::Solver;
use super::supply::deterministic_arguments;
use super::witness::{Witness, Witnessed};
use crate::archive::Lazy;
use crate::domain::Store;
use crate::program::FnId;
use crate::shelf::Shelf;

pub(crate) type Statics = Shelf<Vec<StaticId>, Witnessed<(Lazy<Store>, Hosts)>>;
/// By the function, and the statics that it starts with.
pub(crate) type Starts = Shelf<(FnId, Task, Lazy<Store>), Witnessed<Hosts>>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct HostShelves {
    pub(crate) statics: Statics,
    pub(crate) starts: Starts,
    pub(crate) histories: Histories,
    pub(crate) calls: Calls,
}

#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub(crate) enum Task {
    Alone(Start),
    Contracts,
}

/// Absent if the state that exported functions keep does not settle.
pub(crate) fn run_entries(solver: &Solver<'_>, entries: &Entries, shelves: &HostShelves) -> Option<Hosts> {
    let context = solver.context();
    let ((statics, hosts), rows) =
        context.remembering(&shelves.statics, solver.facts.program.statics.clone(), |witness, all| {
            let ((statics, hosts), earlier) = (initial_statics(witness), shelves.statics.earlier(all).next());
            (Lazy::new(statics).or_earlier(earlier.map(|it| &it.value.value.0)), hosts)
        });
    let mut hosts = in_table(&hosts, &rows);
    let run = |id, task| {
        let (hosts, rows) =
            context.remembering(&shelves.starts, (id, task, statics.clone()), |witness, _| match task {
                Task::Alone(how) => run_alone(witness, id, how, &statics),
                Task::Contracts => check_body(witness, id, &statics),
            });
        in_table(&hosts, &rows)
    };
    hosts.par_extend(entries.alone.par_iter().flat_map_iter(|(id, how)| run(*id, Task::Alone(*how))));
    let (functions, HostShelves { histories, calls, .. }) = (&entries.together, shelves);
    hosts.extend(Caller { context, functions, histories, calls }.call_in_any_sequence(&statics)?);
    hosts.par_extend(entries.checked.par_iter().flat_map_iter(|id| run(*id, Task::Contracts)));
    Some(hosts)
}

pub(crate) fn run_probe(solver: &Solver<'_>) -> Hosts {
    let run =
        |witness: &Witness<'_>, _: &()| run_alone(witness, solver.facts.probe.0, Start::Unobserved, &Store::empty());
    let (hosts, rows) = solver.context().remembering(&Shelf::default(), (), run);
    in_table(&hosts, &rows)
}

fn run_alone(witness: &Witness<'_>, id: FnId, how: Start, statics: &Store) -> Hosts {
    let Some(mut frame) = host(witness, id, statics) else { return Hosts::new() };
    let args = deterministic_arguments(&mut frame);
    vec![(Purpose::Program, start(frame, how, &args).evidence)]
}
