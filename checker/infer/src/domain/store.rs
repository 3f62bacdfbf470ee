//! Abstract memory at one point of a function.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::fact::Relation;
use super::origin::Origin;
use super::place::Location;
use super::rewrite::Rewrite;
use super::symbol::Pairs;
use super::symbolic::EventId;
use super::value::Value;
use crate::archive::shared;
use crate::limits::MOST_COMPARISONS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Store {
    /// Sorted. An input that is absent is as it was on entry.
    #[serde(with = "shared")]
    slots: Arc<Vec<(Location, Slot)>>,
    /// The point can be reached.
    pub(crate) live: bool,
    /// The output on the way here, since the start of the function or of the iteration.
    pub(crate) output_so_far: EventId,
    /// Threads that write to standard output or error and may still be running.
    pub(crate) printing_threads: BTreeSet<Origin>,
    /// Whether all of some pairs are identical, where a condition has decided that.
    pub(crate) compared: Vec<(Pairs, bool)>,
    /// What the comparisons on the way here have found.
    pub(crate) assumed: Vec<Relation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) value: Value,
    /// The location stands for several cells.
    pub(crate) many: bool,
    #[serde(with = "shared")]
    pub(crate) sharing: Option<Arc<Sharing>>,
}

/// The threads that use a cell, each known by the origin of its spawn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Sharing {
    /// Those that write it and may still be running.
    pub(crate) writers: Vec<Origin>,
    /// Those that may still be running and only read it, each with the latent origin of its reads.
    pub(crate) readers: Vec<(Origin, Origin)>,
    /// While a reader itself is analysed, that latent origin.
    pub(crate) watched: Vec<Origin>,
}

impl Slot {
    pub(crate) fn of(value: Value) -> Slot {
        Slot { value, ..Slot::default() }
    }

    /// What a location holds until it is first written.
    pub(crate) fn initial(location: Location) -> Slot {
        match location {
            Location::Input(path) if path.is_vague() => {
                Slot { value: Value::input(path).flattened(), many: true, sharing: None }
            }
            Location::Input(path) => Slot { value: Value::input(path), many: path.is_many(), sharing: None },
            _ => Slot::of(Value::Det),
        }
    }

    fn is(&self, other: &Slot) -> bool {
        self.value.is(&other.value) && self.many == other.many && self.sharing == other.sharing
    }

    pub(crate) fn join(&self, other: &Slot) -> Slot {
        let mut slot =
            Slot { value: self.value.join(&other.value), many: self.many || other.many, sharing: self.sharing.clone() };
        if let Some(more) = other.sharing.as_deref().filter(|_| self.sharing != other.sharing) {
            slot.share(|sharing| {
                sharing.writers.extend_from_slice(&more.writers);
                sharing.readers.extend_from_slice(&more.readers);
                sharing.watched.extend_from_slice(&more.watched);
            });
        }
        slot
    }

    pub(crate) fn share(&mut self, edit: impl FnOnce(&mut Sharing)) {
        fn tidy<T: Ord>(list: &mut Vec<T>) {
            list.sort_unstable();
            list.dedup();
        }
        let mut sharing = self.sharing.as_deref().cloned().unwrap_or_default();
        edit(&mut sharing);
        tidy(&mut sharing.writers);
        tidy(&mut sharing.readers);
        tidy(&mut sharing.watched);
        self.sharing = (sharing != Sharing::default()).then(|| Arc::new(sharing));
    }
}

impl Store {
    pub(crate) fn empty() -> Store {
        Store { live: true, ..Store::default() }
    }

    pub(crate) fn slots(&self) -> &[(Location, Slot)] {
        &self.slots
    }

    /// The inputs that have been written or shared, in the order of their paths.
    pub(crate) fn inputs(&self) -> &[(Location, Slot)] {
        let start = self.slots.partition_point(|(location, _)| location.is_on_the_stack());
        &self.slots[start..][..self.slots[start..].partition_point(|(location, _)| location.input().is_some())]
    }

    pub(crate) fn get(&self, location: Location) -> Option<&Slot> {
        self.position(location).ok().map(|at| &self.slots[at].1)
    }

    pub(crate) fn set(&mut self, location: Location, slot: Slot) {
        match self.position(location) {
            Ok(at) if self.slots[at].1.is(&slot) => {}
            Ok(at) => Arc::make_mut(&mut self.slots)[at].1 = slot,
            Err(at) => Arc::make_mut(&mut self.slots).insert(at, (location, slot)),
        }
    }

    pub(crate) fn remove(&mut self, location: Location) -> Option<Slot> {
        self.position(location).ok().map(|at| Arc::make_mut(&mut self.slots).remove(at).1)
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(Location) -> bool) {
        if !self.slots.iter().all(|(location, _)| keep(*location)) {
            self.slots = Arc::new(self.slots.iter().filter(|(location, _)| keep(*location)).cloned().collect());
        }
    }

    pub(crate) fn assume(&mut self, relation: Option<Relation>) {
        if let Some(relation) = relation.filter(|it| self.live && !self.assumed.contains(it)) {
            self.assumed.drain(..self.assumed.len().saturating_sub(MOST_COMPARISONS));
            self.assumed.push(relation);
        }
    }

    pub(crate) fn edit_all(&mut self, mut edit: impl FnMut(Location, &mut Slot)) {
        Arc::make_mut(&mut self.slots).iter_mut().for_each(|(location, slot)| edit(*location, slot));
    }

    pub(crate) fn rewrite(&mut self, rewrite: &impl Rewrite) {
        if self.slots.iter().any(|(_, slot)| rewrite.affects(slot.value.measure())) {
            self.edit_all(|_, slot| slot.value = rewrite.value(&slot.value));
        }
    }

    /// Memory that is in either state. Returns the weight of the values that had to be joined.
    pub(crate) fn join(&mut self, other: &Store) -> u64 {
        if !other.live {
            return 0;
        }
        if !self.live {
            self.clone_from(other);
            return 0;
        }
        self.output_so_far = self.output_so_far.either(other.output_so_far);
        self.printing_threads.extend(other.printing_threads.iter().cloned());
        self.assumed.retain(|relation| other.assumed.contains(relation));
        self.compared.retain(|fact| other.compared.contains(fact));
        if Arc::ptr_eq(&self.slots, &other.slots) {
            return 0;
        }
        let mut weight = 0;
        let alone = |location: Location, slot: &Slot| match location {
            Location::Input(_) => Some(slot.join(&Slot::initial(location))),
            _ => None,
        };
        let mut changes: SmallVec<[(Location, Slot); 8]> = SmallVec::new();
        let added =
            |(location, slot): &(Location, Slot)| (*location, alone(*location, slot).unwrap_or_else(|| slot.clone()));
        let mut right = other.slots.iter().peekable();
        for (location, slot) in self.slots.iter() {
            changes.extend(std::iter::from_fn(|| right.next_if(|(next, _)| next < location)).map(added));
            let joined = match right.next_if(|(next, _)| next == location) {
                Some((_, theirs)) => (!slot.is(theirs)).then(|| slot.join(theirs)),
                None => alone(*location, slot),
            };
            weight += joined.as_ref().map_or(0, |it| it.value.weight());
            changes.extend(joined.filter(|joined| !joined.is(slot)).map(|joined| (*location, joined)));
        }
        changes.extend(right.map(added));
        changes.into_iter().for_each(|(location, slot)| self.set(location, slot));
        weight
    }

    /// The locations that `roots` lead to, in the order in which they are found.
    pub(crate) fn reachable<'a>(
        &self,
        roots: impl IntoIterator<Item = &'a Value>,
    ) -> IndexSet<Location, FxBuildHasher> {
        let mut found = IndexSet::default();
        roots.into_iter().for_each(|root| root.for_each_location(&mut |location| _ = found.insert(location)));
        let mut next = 0;
        while let Some(&location) = found.get_index(next) {
            if let Some(slot) = self.get(location) {
                slot.value.for_each_location(&mut |location| _ = found.insert(location));
            }
            next += 1;
        }
        found
    }

    fn position(&self, location: Location) -> Result<usize, usize> {
        self.slots.binary_search_by_key(&location, |(known, _)| *known)
    }
}
