//! The caller of a library, who calls the exported functions in any sequence.
//!
//! Each round applies their summaries to what the rounds before have left in statics and private fields.
//! It runs no body, and no call sees what another has left in the same round. So if after an edit each call
//! leaves what it has left before, all rounds are as they were.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::entries::Start;
use super::host::{Hosts, Purpose, host, in_table, start};
use super::supply::{Supply, arguments, deterministic_arguments, param_types};
use super::witness::{Context, Witness, Witnessed};
use super::world::World;
use crate::archive::{Lazy, digest};
use crate::domain::{FieldIndex, Hop, HopKind, Location, Measure, Rewrite, Slot, Store, Taint, Value};
use crate::limits::{MOST_ORIGINS_KEPT_TOGETHER, MOST_ROUNDS};
use crate::program::{FnId, Ty};
use crate::shelf::Shelf;
use crate::summary::Evidence;

/// By the statics that the first round starts with.
pub(crate) type Histories = Shelf<Lazy<Store>, Witnessed<Lazy<History>>>;
/// The last of a function's calls in a history.
pub(crate) type Calls = Shelf<(FnId, Lazy<History>), Witnessed<Hosts>>;

pub(super) struct Caller<'c> {
    pub(super) context: Context<'c>,
    pub(super) functions: &'c [(FnId, Start)],
    pub(super) histories: &'c Histories,
    pub(super) calls: &'c Calls,
}

/// The calls of each function.
#[derive(Serialize, Deserialize)]
pub(crate) struct History(Vec<Lazy<Vec<Call>>>);

#[derive(Serialize, Deserialize)]
struct Call {
    round: Lazy<Round>,
    contents: Vec<Value>,
    left: Left,
}

#[derive(Serialize, Deserialize)]
struct Round {
    statics: Store,
    /// The same, with the cells that the arguments lead to.
    memory: Store,
}

/// All of a call that the later rounds depend on.
#[derive(Serialize, Deserialize)]
struct Left {
    slots: Vec<(Location, Slot)>,
    kept: Vec<(Ty, FieldIndex, Value)>,
    used: BTreeSet<Location>,
}

/// One function while the rounds go on.
struct Called<'c> {
    function: (FnId, Start),
    witness: Witness<'c>,
    calls: Vec<Call>,
    last: Hosts,
}

/// Notes a hop on the way of the origins that are mixed with many others.
struct Blur(Hop);

impl Caller<'_> {
    /// Absent if the state that the functions keep does not settle.
    pub(super) fn call_in_any_sequence(&self, statics: &Lazy<Store>) -> Option<Hosts> {
        let earlier = self.context.recall(self.histories, statics);
        earlier.and_then(|(history, _)| self.repeat(&history)).or_else(|| self.play(statics))
    }

    /// Makes those calls again whose summaries have changed. Absent if one of them leaves something else.
    fn repeat(&self, history: &Lazy<History>) -> Option<Hosts> {
        let repeat = |(function, calls): (&(FnId, Start), &Lazy<Vec<Call>>)| {
            let key = (function.0, history.clone());
            let (hosts, rows) = self.context.recall(self.calls, &key).or_else(|| {
                let (witness, mut last) = (self.context.witness(), Hosts::new());
                for Call { round, contents, left } in calls.iter() {
                    let (new, evidence) = call(&witness, *function, round, contents)?;
                    last = (digest(&new) == digest(left)).then(|| vec![(purpose(*function), evidence)])?;
                }
                Some((last.clone(), witness.file(self.calls, key, last)))
            })?;
            Some(in_table(&hosts, &rows))
        };
        Some(self.functions.par_iter().zip(&history.0).map(repeat).collect::<Option<Vec<_>>>()?.concat())
    }

    fn play(&self, statics: &Lazy<Store>) -> Option<Hosts> {
        let (program, supplier) = (self.context.facts.program, self.context.witness());
        let Some(first) = self.functions.iter().map(|it| it.0).find(|id| host(&supplier, *id, statics).is_some())
        else {
            return Some(Hosts::new());
        };
        let params: Vec<_> = self.functions.iter().map(|(id, _)| param_types(program, *id)).collect();
        let (mut world, (mut recurring, mut last_memory)) = (World::new(Store::clone(statics)), Default::default());
        let called =
            |&function| Called { function, witness: self.context.witness(), calls: Vec::new(), last: Hosts::new() };
        let mut all: Vec<_> = self.functions.iter().map(called).collect();
        for _ in 0..MOST_ROUNDS {
            let mut frame = host(&supplier, first, &world.statics)?;
            let mut supply = Supply::resumed(&world.stored, recurring);
            let blur = Blur(Hop { span: frame.span, kind: HopKind::Merged });
            let contents = supplier.watch(|| supply.contents(&mut frame, &params.concat()));
            let mut contents = contents.iter().map(|it| blur.value(it));
            recurring = supply.inner;
            let contents: Vec<Vec<_>> = params.iter().map(|own| contents.by_ref().take(own.len()).collect()).collect();
            let mut memory = std::mem::take(&mut frame.store);
            drop(frame);
            memory.rewrite(&blur);
            memory.edit_all(|location, slot| slot.many |= world.statics.get(location).is_none());
            let changed = changed_locations(&std::mem::replace(&mut last_memory, memory.clone()), &memory);
            let round = Lazy::new(Round { statics: world.statics.clone(), memory });
            let calls = all.par_iter_mut().zip(contents);
            let left: Vec<_> =
                calls.filter_map(|(called, contents)| called.call_again(&round, contents, &changed)).collect();
            let has_slots = world.add_slots(left.iter().flat_map(|it| &it.slots));
            if !(world.add_fields(program, left.iter().flat_map(|it| &it.kept)) || has_slots) {
                return Some(self.file(statics, supplier, all));
            }
        }
        None
    }

    fn file(&self, statics: &Lazy<Store>, supplier: Witness<'_>, mut all: Vec<Called<'_>>) -> Hosts {
        let history = Lazy::new(History(all.iter_mut().map(|it| Lazy::new(std::mem::take(&mut it.calls))).collect()));
        supplier.file(self.histories, statics.clone(), history.clone());
        let file = |Called { function, witness, last, .. }: Called<'_>| {
            in_table(&last, &witness.file(self.calls, (function.0, history.clone()), last.clone()))
        };
        all.into_iter().flat_map(file).collect()
    }
}

impl Called<'_> {
    /// Absent if nothing that the last call has seen has changed.
    fn call_again(
        &mut self,
        round: &Lazy<Round>,
        contents: Vec<Value>,
        changed: &FxHashSet<Location>,
    ) -> Option<&Left> {
        let is_current = |it: &Call| it.contents == contents && it.left.used.iter().all(|it| !changed.contains(it));
        if self.calls.last().is_some_and(is_current) {
            return None;
        }
        let (left, evidence) = call(&self.witness, self.function, round, &contents)?;
        self.last = vec![(purpose(self.function), evidence)];
        self.calls.push(Call { round: round.clone(), contents, left });
        self.calls.last().map(|it| &it.left)
    }
}

fn call(
    witness: &Witness<'_>,
    (id, how): (FnId, Start),
    round: &Round,
    contents: &[Value],
) -> Option<(Left, Evidence)> {
    let mut ended = witness.watch(|| {
        let mut frame = host(witness, id, &round.memory)?;
        let args =
            if how == Start::Api { arguments(&mut frame, contents, true) } else { deterministic_arguments(&mut frame) };
        Some(start(frame, how, &args))
    })?;
    // There may be any number of calls, so the cells that they make are only told apart by type.
    let cells = ended.store.slots().iter().map(|(it, _)| *it);
    let new: Vec<_> = cells.filter(|it| it.input().is_none() && round.statics.get(*it).is_none()).collect();
    ended.store.merge_cells(&new, 0);
    let is_left =
        |(location, slot): &&(Location, Slot)| location.input().is_none() || round.memory.get(*location) != Some(slot);
    let slots = ended.store.slots().iter().filter(is_left).cloned().collect();
    Some((Left { slots, kept: ended.kept, used: ended.used }, ended.evidence))
}

fn purpose((id, how): (FnId, Start)) -> Purpose {
    if how == Start::Unobserved { Purpose::Program } else { Purpose::Exported(id) }
}

/// The memory that differs between two rounds, and all that leads to it.
fn changed_locations(before: &Store, after: &Store) -> FxHashSet<Location> {
    let differs = |location: &Location| before.get(*location) != after.get(*location);
    let leads_to_one =
        |(location, slot): &&(Location, Slot)| differs(location) || after.reachable([&slot.value]).iter().any(differs);
    let changed = after.slots().iter().filter(leads_to_one).map(|(location, _)| *location);
    changed.flat_map(|it| [it, it.input().map_or(it, |path| Location::Input(path.root_path()))]).collect()
}

impl Rewrite for Blur {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels
    }

    fn taint(&self, taint: &Taint) -> Taint {
        taint.with_hop((taint.entries().len() > MOST_ORIGINS_KEPT_TOGETHER).then_some(self.0))
    }
}
