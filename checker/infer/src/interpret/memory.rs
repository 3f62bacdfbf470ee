//! Reading and writing places, and the life of cells and statics.

use det_check_ir::{Instance, StaticId, Ty};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Frame, Output};
use crate::domain::{
    Handle, Keys, Label, Location, Place, Projection, Retarget, Rewrite, Slot, Store, Taint, Value, effort,
};
use crate::record::Destination;

/// The places that a pointer or a place expression may stand for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    pub(crate) places: SmallVec<[Place; 1]>,
    /// What decides which memory it is.
    pub(crate) taint: Taint,
}

impl Target {
    pub(crate) fn at(location: Location) -> Target {
        Target { places: smallvec![Place::at(location)], taint: Taint::NONE }
    }

    pub(crate) fn of(pointer: &Value) -> Target {
        let places = pointer.handles().iter().filter_map(|handle| match handle {
            Handle::Pointer(place) => Some(place.clone()),
            _ => None,
        });
        Target { places: places.collect(), taint: pointer.own_taint(&[], None) }
    }

    pub(crate) fn project(mut self, projection: Projection) -> Target {
        self.places = self.places.into_iter().map(|place| place.project(projection.clone())).collect();
        self
    }

    pub(crate) fn under(mut self, taint: &Taint) -> Target {
        self.taint.add(taint);
        self
    }

    pub(crate) fn pointer(&self) -> Value {
        Value::leaf(self.taint.clone(), self.places.iter().cloned().map(Handle::Pointer).collect())
    }
}

impl Frame<'_> {
    pub(crate) fn slot(&mut self, location: Location) -> Slot {
        if let Location::Global(id) = location {
            self.effects.globals.insert(id);
            return self.store.get(location).cloned().unwrap_or_else(|| self.engine.initial(id));
        }
        self.store.get(location).cloned().unwrap_or_else(|| Slot::of(Value::Det))
    }

    /// What the places hold, for changing it in place.
    pub(crate) fn peek(&mut self, places: &[Place]) -> Value {
        places.iter().fold(Value::Never, |all, place| all.join(&self.slot(place.location).value.project(&place.path)))
    }

    pub(crate) fn load(&mut self, target: &Target) -> Value {
        let value = self.peek(&target.places);
        let value = if target.places.iter().any(Place::is_summary) { value.settled() } else { value };
        value.or_det().under(&target.taint)
    }

    /// What a pointer leads to. One that leads nowhere known stands for its target.
    pub(crate) fn dereference(&mut self, pointer: &Value) -> Value {
        let target = Target::of(pointer);
        if target.places.is_empty() {
            return pointer.clone();
        }
        let value = self.load(&target);
        // A leaf without a shape may be a pointer and other things besides.
        let others: Vec<_> = pointer.handles().iter().filter(|it| !matches!(it, Handle::Pointer(_))).cloned().collect();
        if others.is_empty() { value } else { value.join(&Value::leaf(Taint::NONE, others)) }
    }

    pub(crate) fn assign(&mut self, target: &Target, value: &Value) {
        let mut token = self.lazy_token();
        self.modify(target, &mut |old| old.assigned(&value.clone().or_det(), &mut token));
    }

    /// Replaces what the target holds, under the conditions in force.
    pub(crate) fn modify(&mut self, target: &Target, change: &mut dyn FnMut(&Value) -> Value) {
        for place in &target.places {
            let condition = self.condition_for(place.location).union(&target.taint);
            let certain = target.places.len() == 1 && !place.is_summary();
            self.write(place, certain, &mut |old| change(old).under(&condition));
        }
    }

    pub(crate) fn condition_for(&self, location: Location) -> Taint {
        self.flow.control.from(match location {
            Location::Local(local) => self.depths[local.0 as usize] as usize,
            Location::Scratch { depth, .. } => depth as usize,
            _ => 0,
        })
    }

    pub(crate) fn write(&mut self, place: &Place, certain: bool, change: &mut dyn FnMut(&Value) -> Value) {
        self.overwrite(place, certain, change);
        self.note_write(place);
    }

    /// Like [`Frame::write`], but leaves it to the caller to note what was written.
    pub(super) fn overwrite(&mut self, place: &Place, certain: bool, change: &mut dyn FnMut(&Value) -> Value) {
        if !self.store.live {
            return;
        }
        let mut slot = self.slot(place.location);
        let (certain, span) = (certain && !slot.many, self.span);
        let is_vague = slot.value == Value::Det
            && place.path.iter().any(|it| !matches!(it, Projection::Field(field) if field.only));
        slot.value = slot.value.clone().or_det().modified(&place.path, &mut |old| {
            let new = change(old).changed_at(span);
            if certain { new } else { old.join(&new) }
        });
        // One element or variant says little about a value of which nothing else is known.
        if is_vague && slot.value.is_plain() {
            slot.value = Value::Det;
        }
        slot.value = slot.value.restrained();
        self.publish(&slot);
        self.store.set(place.location, slot);
    }

    pub(crate) fn note_write(&mut self, place: &Place) {
        let mut place = place.clone();
        for projection in &mut place.path {
            if let Projection::Element(keys) = projection {
                *keys = Keys::default();
            }
        }
        self.obligations.note_write(&place);
        self.effects.written.insert(place);
    }

    /// Lets the threads that read a cell see what it holds now.
    pub(crate) fn publish(&mut self, slot: &Slot) {
        let Some(sharing) = slot.sharing.as_ref().filter(|it| !it.readers.is_empty()) else { return };
        let value = self.taint_of(&slot.value).union(&self.flow.control.from(0));
        for &(_, latent) in &sharing.readers {
            self.engine.record.borrow_mut().race(latent);
            self.deliver(Destination::Thread(latent), Output { value: value.clone(), ..Output::default() });
        }
    }

    /// Everything that a value depends on, through its pointers and cells too.
    pub(crate) fn taint_of(&mut self, value: &Value) -> Taint {
        let mut taint = value.taint();
        let mut found = Places::default();
        found.add_from(value);
        while let Some(place) = found.pending.pop() {
            let slot = self.slot(place.location);
            let inner = slot.value.project(&place.path);
            taint.add(&inner.taint());
            if place.path.is_empty() {
                taint.add(&races(&slot));
            }
            found.add_from(&inner);
        }
        taint
    }

    /// A value of a type of this body, without what that type cannot hold.
    pub(crate) fn fitted(&self, value: Value, ty: Ty) -> Value {
        if value.measure().handles { self.engine.fitted(value, self.ty(ty)) } else { value }
    }

    pub(crate) fn scratch(&mut self, value: Value) -> Location {
        let location = Location::Scratch { id: self.next_scratch, depth: self.depth() as u32 };
        self.next_scratch += 1;
        self.store.set(location, Slot::of(value.or_det()));
        location
    }

    /// Lends a value to `run` through a pointer, and returns the result and what the value became.
    pub(crate) fn lend(&mut self, value: Value, run: impl FnOnce(&mut Self, Value) -> Value) -> (Value, Value) {
        let location = self.scratch(value);
        let first_exit = self.flow.exits.len();
        let result = run(self, Target::at(location).pointer());
        let after = self.store.get(location).map_or(Value::Never, |slot| slot.value.clone());
        (self.release(location, result, first_exit), after)
    }

    /// Frees scratch memory. If `result` still points into it, it moves to the heap.
    pub(crate) fn release(&mut self, location: Location, result: Value, first_exit: usize) -> Value {
        if let Location::Scratch { id, .. } = location {
            self.next_scratch = id;
        }
        self.effects.written.retain(|place| place.location != location);
        self.flow.exits.iter_mut().skip(first_exit).for_each(|exit| drop(exit.store.remove(location)));
        let mut escapes = false;
        result.for_each_location(&mut |reached| escapes |= reached == location);
        match self.store.remove(location) {
            Some(slot) if escapes => {
                let home = self.salted("released", |frame| frame.allocate(slot.value));
                Retarget(&[(location, vec![Place::at(home)])]).value(&result)
            }
            _ => result,
        }
    }

    /// A cell made by the current expression.
    pub(crate) fn allocate(&mut self, value: Value) -> Location {
        let location = Location::Heap { site: self.engine.site_number(self.site), calls: 0 };
        self.install(location, Slot::of(value.settled().or_det()));
        location
    }

    /// Adds a new cell, which may share its name with an older one.
    pub(crate) fn install(&mut self, location: Location, mut slot: Slot) {
        if let Some(older) = self.store.get(location) {
            slot = Slot { value: older.value.join(&slot.value), many: true, sharing: slot.sharing };
        }
        self.store.set(location, slot);
    }

    /// At the end of an iteration, forgets the new cells that nothing leads to. Each of the others
    /// now stands for one from every iteration.
    pub(crate) fn age_cells(&mut self, entry: &Store, results: &Value) {
        let is_new = |location: Location| matches!(location, Location::Heap { .. }) && entry.get(location).is_none();
        let (new, old): (Vec<_>, Vec<_>) = self.store.slots().iter().partition(|(location, _)| is_new(*location));
        if new.is_empty() {
            return;
        }
        let reachable = self.store.reachable(old.iter().map(|(_, slot)| &slot.value).chain([results]));
        for (location, slot) in new.into_iter().cloned().collect::<Vec<_>>() {
            match reachable.contains(&location) {
                true => self.store.set(location, Slot { many: true, ..slot }),
                false => drop(self.store.remove(location)),
            }
        }
    }

    /// The contents of the cells that a value of type `ty` may be.
    pub(crate) fn cells(&mut self, cell: &Value, ty: Ty) -> Target {
        let cell = self.dereference(cell);
        let locations = cell.all_handles().into_iter().filter_map(|handle| match handle {
            Handle::Cell(location) => Some(Place::at(location)),
            _ => None,
        });
        let mut target = Target { places: locations.collect(), taint: cell.taint() };
        if target.places.is_empty() {
            target.places.push(Place::at(self.lost_cell(ty)));
        }
        target
    }

    /// The contents of a cell, as a thread that does not own it finds them.
    pub(crate) fn open_cell(&mut self, cell: &Value, ty: Ty) -> Target {
        let mut target = self.cells(cell, ty);
        for place in &target.places {
            target.taint.add(&races(&self.slot(place.location)));
        }
        target
    }

    /// Stands for every cell of a type that is not known to be a particular one.
    pub(crate) fn lost_cell(&mut self, ty: Ty) -> Location {
        let ty = self.engine.referent(ty);
        let known = self.engine.globals.borrow().lost_cells.get(&ty).copied();
        Location::Global(known.unwrap_or_else(|| {
            let id = self.engine.new_global(Slot { many: true, ..Slot::of(Value::Det) }, false);
            self.engine.globals.borrow_mut().lost_cells.insert(ty, id);
            id
        }))
    }

    pub(crate) fn static_location(&mut self, id: StaticId) -> Location {
        let engine = self.engine;
        if let Some(known) = engine.globals.borrow().statics.get(&id) {
            return Location::Global(*known);
        }
        let declared = engine.program.static_(id);
        let global = engine.new_global(Slot::of(Value::Det), declared.thread_local);
        engine.globals.borrow_mut().statics.insert(id, global);
        if let Some(function) = declared.initializer {
            let instance = Instance { function, args: [].into() };
            let mut frame = Frame::new(engine, instance.clone(), self.span);
            let value = frame.scoped(None, |frame| frame.call_body(&instance, &[]));
            let value = frame.check_initializer(&declared, value);
            frame.flush();
            let cells = frame.store.slots().iter().filter(|(location, _)| !matches!(location, Location::Global(_)));
            let homes: Vec<_> = cells
                .map(|(location, slot)| {
                    (*location, slot.clone(), engine.new_global(Slot::default(), declared.thread_local))
                })
                .collect();
            let moves: Vec<_> =
                homes.iter().map(|(from, _, to)| (*from, vec![Place::at(Location::Global(*to))])).collect();
            for (slot, home) in homes.into_iter().map(|(_, slot, home)| (slot, home)).chain([(Slot::of(value), global)])
            {
                let value = Retarget(&moves).value(&slot.value).without_plain_parts().or_det();
                engine.globals.borrow_mut().all[home as usize].initial = Slot { value, ..slot };
            }
        }
        Location::Global(global)
    }
}

/// The places that some values lead to, each taken once.
#[derive(Default)]
struct Places {
    seen: FxHashSet<Place>,
    pending: Vec<Place>,
}

impl Places {
    fn add_from(&mut self, value: &Value) {
        let Some(node) = value.node().filter(|_| value.measure().locations) else { return };
        effort::spend(value.handles().len());
        for handle in value.handles() {
            match handle {
                Handle::Pointer(place) => self.add(place),
                Handle::Cell(location) => self.add(&Place::at(*location)),
                _ => {}
            }
        }
        node.shape.for_each_child(&mut |child| self.add_from(child));
    }

    fn add(&mut self, place: &Place) {
        if !self.seen.contains(place) {
            self.seen.insert(place.clone());
            self.pending.push(place.clone());
        }
    }
}

/// The other threads that may be writing a cell.
fn races(slot: &Slot) -> Taint {
    let threads = slot.sharing.iter().flat_map(|sharing| sharing.writers.iter().chain(&sharing.watched));
    threads.fold(Taint::NONE, |all, thread| all.union(&Taint::of(Label::Origin(*thread))))
}
