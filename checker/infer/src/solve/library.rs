//! The caller of a library, who calls the exported functions in any sequence.
//!
//! Each round applies their summaries to what the rounds before have left in statics and private fields.
//! It runs no body, and no call sees what another has left in the same round.

use std::collections::BTreeSet;

use det_check_ir::AdtId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::Start;
use super::host::{Ended, Hosts, Purpose, host, start};
use super::solver::Solver;
use super::supply::{Stored, Supply, arguments, deterministic_arguments, param_types};
use crate::body::frame::Frame;
use crate::domain::{FieldIndex, Hop, HopKind, Location, Measure, Rewrite, Slot, Store, Taint, Value};
use crate::limits::{HEAVIEST_SUPPLIED, LARGEST_STORED, MOST_ORIGINS_KEPT_TOGETHER, MOST_ROUNDS, UPDATES_IN_DETAIL};
use crate::program::{FnId, Program, Ty, TyKind};

/// One function as it was last called.
struct Called {
    contents: Vec<Value>,
    ended: Ended,
}

/// What the calls so far have left behind.
struct World {
    statics: Store,
    stored: Stored,
    /// In how many rounds each static or cell, and each field, has grown.
    slot_updates: FxHashMap<Location, u32>,
    field_updates: FxHashMap<(AdtId, FieldIndex), u32>,
}

/// Notes a hop on the way of the origins that are mixed with many others.
struct Blur(Hop);

/// Absent if the state that the functions keep does not settle.
pub(super) fn call_in_any_sequence(solver: &Solver<'_>, functions: &[(FnId, Start)], statics: &Store) -> Option<Hosts> {
    let program = solver.facts.program;
    let Some(first) = functions.iter().map(|(id, _)| *id).find(|id| host(solver, *id, statics).is_some()) else {
        return Some(Hosts::new());
    };
    let params: Vec<_> = functions.iter().map(|(id, _)| param_types(program, *id)).collect();
    let (stored, slot_updates, field_updates, mut recurring, mut last_memory) = Default::default();
    let mut world = World { statics: statics.clone(), stored, slot_updates, field_updates };
    let mut calls: Vec<Option<Called>> = functions.iter().map(|_| None).collect();
    for _ in 0..MOST_ROUNDS {
        let mut supplier = host(solver, first, &world.statics)?;
        let mut supply = Supply::resumed(&world.stored, recurring);
        let blur = Blur(Hop { span: supplier.span, kind: HopKind::Merged });
        let mut contents = supply.contents(&mut supplier, &params.concat()).into_iter().map(|it| blur.value(&it));
        recurring = supply.inner;
        let contents: Vec<Vec<_>> = params.iter().map(|own| contents.by_ref().take(own.len()).collect()).collect();
        let mut memory = supplier.store;
        memory.rewrite(&blur);
        memory.edit_all(|location, slot| slot.many |= world.statics.get(location).is_none());
        let changed = changed_locations(&std::mem::replace(&mut last_memory, memory.clone()), &memory);
        let call = |((called, (id, how)), contents): ((&mut Option<Called>, &(_, _)), Vec<_>)| {
            let is_current =
                |it: &Called| it.contents == contents && it.ended.used.iter().all(|it| !changed.contains(it));
            if called.as_ref().is_some_and(is_current) {
                return None;
            }
            *called = host(solver, *id, &memory)
                .map(|frame| Called { ended: call_once(frame, *how, &contents, &world.statics), contents });
            called.as_ref().map(|it| (it.ended.store.clone(), it.ended.kept.clone()))
        };
        let left: Vec<_> = calls.par_iter_mut().zip(functions).zip(contents).filter_map(call).collect();
        let slots = left.iter().flat_map(|(store, _)| store.slots());
        let slots = slots.filter(|(location, slot)| location.input().is_none() || memory.get(*location) != Some(slot));
        if !(world.add_slots(slots) | world.add_fields(program, left.iter().flat_map(|(_, kept)| kept))) {
            let purpose = |(id, how): &(FnId, Start)| {
                if *how == Start::Unobserved { Purpose::Program } else { Purpose::Exported(*id) }
            };
            return Some(
                functions
                    .iter()
                    .zip(calls)
                    .filter_map(|(it, called)| Some((purpose(it), called?.ended.evidence)))
                    .collect(),
            );
        }
    }
    None
}

fn call_once(mut frame: Frame<'_>, how: Start, contents: &[Value], statics: &Store) -> Ended {
    let args =
        if how == Start::Api { arguments(&mut frame, contents, true) } else { deterministic_arguments(&mut frame) };
    let mut ended = start(frame, how, &args);
    // There may be any number of calls, so the cells that they make are only told apart by type.
    let cells = ended.store.slots().iter().map(|(it, _)| *it);
    let new: Vec<_> = cells.filter(|it| it.input().is_none() && statics.get(*it).is_none()).collect();
    ended.store.merge_cells(&new, 0);
    ended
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

impl World {
    /// Returns whether anything has grown.
    fn add_slots<'s>(&mut self, slots: impl Iterator<Item = &'s (Location, Slot)>) -> bool {
        let (before, mut seen) = (self.statics.clone(), FxHashSet::default());
        for (location, slot) in slots.filter(|it| seen.insert(*it)) {
            let known = self
                .statics
                .get(*location)
                .cloned()
                .or_else(|| location.input().map(|_| Slot::of(Value::Det)))
                .unwrap_or_default();
            let updates = self.slot_updates.get(location).copied().unwrap_or(0);
            let value = grown(&known.value, &slot.value.without_inputs().without_plain_parts(), updates);
            let sharing = Slot { value: Value::Never, ..slot.clone() };
            self.statics.set(*location, Slot { value, ..known }.join(&sharing));
        }
        let changed = self.statics.slots().iter().filter(|(location, slot)| before.get(*location) != Some(slot));
        changed.map(|(location, _)| *self.slot_updates.entry(*location).or_default() += 1).count() > 0
    }

    /// Returns whether anything has grown.
    fn add_fields<'s>(&mut self, program: &Program, kept: impl Iterator<Item = &'s (Ty, FieldIndex, Value)>) -> bool {
        let (mut changed, mut seen) = (BTreeSet::new(), FxHashSet::default());
        for (owner, field, value) in kept.filter(|it| seen.insert(*it)) {
            let TyKind::Adt(id, _) = program.kind(*owner) else { continue };
            let (known, updates) = (
                self.stored.entry((id, *field)).or_insert(Value::Det),
                self.field_updates.entry((id, *field)).or_default(),
            );
            let mut new = known.join(value).without_repeats(&Taint::NONE);
            // A field that has lost its shape does not get it back, or the rounds would never end.
            if new.measure().size > LARGEST_STORED || *updates >= UPDATES_IN_DETAIL {
                (new, *updates) = (known.without_memory().join(&value.without_memory()), UPDATES_IN_DETAIL);
            }
            changed.extend((std::mem::replace(known, new) != *known).then_some((id, *field)));
        }
        changed.iter().for_each(|field| *self.field_updates.entry(*field).or_default() += 1);
        !changed.is_empty()
    }
}

fn grown(known: &Value, more: &Value, updates: u32) -> Value {
    if updates < UPDATES_IN_DETAIL {
        known.join(more).bounded().lightened(HEAVIEST_SUPPLIED)
    } else {
        known.cut(0).join(&more.cut(0)).cut(0)
    }
}
