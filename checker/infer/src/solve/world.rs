//! What the calls of a library's functions have left in its statics and private fields.

use std::collections::BTreeSet;

use det_check_ir::AdtId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::supply::Stored;
use crate::domain::{FieldIndex, Location, Slot, Store, Taint, Value};
use crate::limits::{HEAVIEST_SUPPLIED, LARGEST_STORED, UPDATES_IN_DETAIL};
use crate::program::{Program, Ty, TyKind};

#[derive(Default)]
pub(super) struct World {
    pub(super) statics: Store,
    pub(super) stored: Stored,
    /// In how many rounds each static or cell, and each field, has grown.
    slot_updates: FxHashMap<Location, u32>,
    field_updates: FxHashMap<(AdtId, FieldIndex), u32>,
}

impl World {
    pub(super) fn new(statics: Store) -> World {
        World { statics, ..World::default() }
    }

    /// Returns whether anything has grown.
    pub(super) fn add_slots<'s>(&mut self, slots: impl Iterator<Item = &'s (Location, Slot)>) -> bool {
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
    pub(super) fn add_fields<'s>(
        &mut self,
        program: &Program,
        kept: impl Iterator<Item = &'s (Ty, FieldIndex, Value)>,
    ) -> bool {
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
