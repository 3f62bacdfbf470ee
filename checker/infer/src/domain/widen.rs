//! What becomes of memory from one pass over a loop to the next.

use super::input::Tag;
use super::place::{Location, Place};
use super::rewrite::Retarget;
use super::store::{Slot, Store};
use super::value::Value;
use crate::limits::{CALLS_IN_A_NAME, LAST_PASS_BY_FIELD, PASSES_IN_DETAIL, SMALL_VALUE};

impl Store {
    /// Bounds the values that grew since `head`.
    pub(crate) fn widen(&mut self, head: &Store, pass: u32) {
        if self.slots() == head.slots() {
            return;
        }
        self.edit_all(|location, slot| {
            if head.get(location).is_none_or(|old| old.value != slot.value) {
                // Only a large value loses its shape early, since a small one is cheap to go on with.
                let patience =
                    if slot.value.measure().size > SMALL_VALUE { PASSES_IN_DETAIL } else { 3 * PASSES_IN_DETAIL };
                let depth = (patience + 2).saturating_sub(pass);
                let before = head.get(location).filter(|_| pass < LAST_PASS_BY_FIELD).map(|it| &it.value);
                slot.value = if pass < patience { slot.value.bounded() } else { slot.value.widened(before, depth) };
            }
        });
    }

    /// Adds a new cell, which may share its name with an older one.
    pub(crate) fn install(&mut self, location: Location, mut slot: Slot) {
        slot.value = slot.value.fit_for(location.tag());
        if let Some(older) = self.get(location) {
            slot = Slot { value: older.value.join(&slot.value), many: true, sharing: slot.sharing };
        }
        self.set(location, slot);
    }

    /// Replaces some cells by one for each type, named after `site`. Returns where each has gone.
    pub(crate) fn merge_cells(&mut self, cells: &[Location], site: u64) -> Vec<(Location, Vec<Place>)> {
        let merged = |cell: &Location| Location::Heap { site, calls: CALLS_IN_A_NAME, tag: cell.tag() };
        let slots: Vec<_> = cells.iter().filter_map(|it| Some((merged(it), self.remove(*it)?))).collect();
        for (location, mut slot) in slots {
            // Temporaries only seem to outlive a call, and together they would point to everything.
            if location.tag() == Tag::ANY {
                slot.value = slot.value.without_memory();
            }
            self.set(location, self.get(location).unwrap_or(&slot).join(&Slot { many: true, ..slot.clone() }));
        }
        let moves: Vec<_> = cells.iter().map(|cell| (*cell, vec![Place::at(merged(cell))])).collect();
        if !moves.is_empty() {
            self.rewrite(&Retarget(&moves));
        }
        moves
    }

    /// At the end of an iteration, forgets the new cells that nothing leads to. Each of the others
    /// now stands for one from every iteration.
    pub(crate) fn age_cells(&mut self, entry: &Store, results: &Value) {
        let is_new = |location: Location| matches!(location, Location::Heap { .. }) && entry.get(location).is_none();
        let (new, old): (Vec<_>, Vec<_>) = self.slots().iter().partition(|(location, _)| is_new(*location));
        if new.is_empty() {
            return;
        }
        let reachable = self.reachable(old.iter().map(|(_, slot)| &slot.value).chain([results]));
        for (location, slot) in new.into_iter().cloned().collect::<Vec<_>>() {
            match reachable.contains(&location) {
                true => self.set(location, Slot { many: true, ..slot }),
                false => drop(self.remove(location)),
            }
        }
    }
}
