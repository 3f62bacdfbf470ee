//! Abstract memory at one point of a function.

use std::collections::BTreeSet;
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Location, OriginId, Pairs, Rewrite, Token, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Store {
    /// Sorted. A global that is absent has its initial value.
    slots: Rc<Vec<(Location, Slot)>>,
    /// The point can be reached.
    pub(crate) live: bool,
    /// The output on the way here, since the start of the function or of the iteration.
    pub(crate) said: Token,
    /// Threads that write to standard output or error and may still be running.
    pub(crate) speakers: BTreeSet<OriginId>,
    /// Whether all of some pairs are identical, where a condition has decided that.
    pub(crate) compared: Vec<(Pairs, bool)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub(crate) value: Value,
    /// The location stands for several cells.
    pub(crate) many: bool,
    pub(crate) sharing: Option<Rc<Sharing>>,
}

/// The threads that use a cell, each known by the origin of its spawn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sharing {
    /// Those that write it and may still be running.
    pub(crate) writers: Vec<OriginId>,
    /// Those that may still be running and only read it, each with the latent origin of its reads.
    pub(crate) readers: Vec<(OriginId, OriginId)>,
    /// While a reader itself is analysed, that latent origin.
    pub(crate) watched: Vec<OriginId>,
}

impl Slot {
    pub(crate) fn of(value: Value) -> Slot {
        Slot { value, ..Slot::default() }
    }

    fn is(&self, other: &Slot) -> bool {
        self.value.is(&other.value) && self.many == other.many && self.sharing == other.sharing
    }

    pub(crate) fn join(&self, other: &Slot) -> Slot {
        let mut slot =
            Slot { value: self.value.join(&other.value), many: self.many || other.many, sharing: self.sharing.clone() };
        if let Some(more) = other.sharing.as_deref().filter(|_| self.sharing != other.sharing) {
            slot.share(|sharing| {
                sharing.writers.extend(&more.writers);
                sharing.readers.extend(&more.readers);
                sharing.watched.extend(&more.watched);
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
        self.sharing = (sharing != Sharing::default()).then(|| Rc::new(sharing));
    }
}

impl Store {
    pub(crate) fn empty() -> Store {
        Store { live: true, ..Store::default() }
    }

    pub(crate) fn slots(&self) -> &[(Location, Slot)] {
        &self.slots
    }

    pub(crate) fn get(&self, location: Location) -> Option<&Slot> {
        self.position(location).ok().map(|at| &self.slots[at].1)
    }

    pub(crate) fn set(&mut self, location: Location, slot: Slot) {
        match self.position(location) {
            Ok(at) if self.slots[at].1.is(&slot) => {}
            Ok(at) => Rc::make_mut(&mut self.slots)[at].1 = slot,
            Err(at) => Rc::make_mut(&mut self.slots).insert(at, (location, slot)),
        }
    }

    pub(crate) fn remove(&mut self, location: Location) -> Option<Slot> {
        self.position(location).ok().map(|at| Rc::make_mut(&mut self.slots).remove(at).1)
    }

    pub(crate) fn edit_all(&mut self, mut edit: impl FnMut(Location, &mut Slot)) {
        Rc::make_mut(&mut self.slots).iter_mut().for_each(|(location, slot)| edit(*location, slot));
    }

    pub(crate) fn rewrite(&mut self, rewrite: &impl Rewrite) {
        if self.slots.iter().any(|(_, slot)| rewrite.affects(slot.value.measure())) {
            self.edit_all(|_, slot| slot.value = rewrite.value(&slot.value));
        }
    }

    /// Memory that is in either state. `initial` gives what a global holds while it is absent.
    pub(crate) fn join(&mut self, other: &Store, initial: &dyn Fn(u32) -> Slot) {
        if !other.live {
            return;
        }
        if !self.live {
            return self.clone_from(other);
        }
        self.said = self.said.either(other.said);
        self.speakers.extend(&other.speakers);
        self.compared.retain(|fact| other.compared.contains(fact));
        if Rc::ptr_eq(&self.slots, &other.slots) {
            return;
        }
        let alone = |location: Location, slot: &Slot| match location {
            Location::Global(id) => Some(slot.join(&initial(id))),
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
            changes.extend(joined.filter(|joined| !joined.is(slot)).map(|joined| (*location, joined)));
        }
        changes.extend(right.map(added));
        changes.into_iter().for_each(|(location, slot)| self.set(location, slot));
    }

    /// The locations that `roots` lead to, in the order in which they are found.
    pub(crate) fn reachable<'a>(&self, roots: impl IntoIterator<Item = &'a Value>) -> Vec<Location> {
        let mut found = Vec::new();
        let visit = |value: &Value, found: &mut Vec<Location>| {
            value.for_each_location(&mut |location| {
                if !found.contains(&location) {
                    found.push(location);
                }
            });
        };
        roots.into_iter().for_each(|root| visit(root, &mut found));
        let mut next = 0;
        while let Some(&location) = found.get(next) {
            if let Some(slot) = self.get(location) {
                visit(&slot.value, &mut found);
            }
            next += 1;
        }
        found
    }

    fn position(&self, location: Location) -> Result<usize, usize> {
        self.slots.binary_search_by_key(&location, |(known, _)| *known)
    }
}
