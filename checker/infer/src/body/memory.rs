//! Writing places, and the life of scratch memory and cells.

use std::collections::BTreeSet;

use det_check_ir::Local;

use super::frame::{Frame, Typed};
use crate::domain::{
    Family, InputPath, Keys, Kinds, Location, Measure, Origin, OriginKind, Place, Projection, Retarget, Rewrite, Root,
    Slot, Tag, Taint, Target, Value,
};
use crate::program::{Ty, hash_of};
use crate::summary::{Channel, Destination, Output};

pub(crate) fn assign(frame: &mut Frame<'_>, target: &Target, value: &Value) {
    let event = frame.event();
    modify(frame, target, &mut |old| old.assigned(&value.clone().or_det(), event));
}

/// Replaces what the target holds, under the conditions in force.
pub(crate) fn modify(frame: &mut Frame<'_>, target: &Target, change: &mut dyn FnMut(&Value) -> Value) {
    for place in &target.places {
        let condition = frame.flow.condition_for(place.location).union(&target.taint);
        let certain = target.places.len() == 1 && !place.is_summary();
        write(frame, place, certain, &mut |old| change(old).under(&condition));
    }
}

pub(crate) fn write(frame: &mut Frame<'_>, place: &Place, certain: bool, change: &mut dyn FnMut(&Value) -> Value) {
    overwrite(frame, place, certain, change);
    note_write(frame, place);
}

/// Like [`write`], but leaves it to the caller to note what was written.
pub(crate) fn overwrite(frame: &mut Frame<'_>, place: &Place, certain: bool, change: &mut dyn FnMut(&Value) -> Value) {
    if !frame.store.live {
        return;
    }
    if place.location.is_vague() {
        return add_to_vague(frame, place.location, change);
    }
    let mut slot = frame.store.slot(place.location);
    let (certain, span) = (certain && !slot.many, frame.span);
    // Memory that stands for many cells keeps all that was ever written to it.
    let (shared, mut stored) = (place.location.input().filter(|it| it.is_shared() && !it.is_many()), Taint::NONE);
    let mut weight = if place.path.contains(&Projection::Inside) { slot.value.weight() } else { 1 };
    let is_unknown =
        slot.value == Value::Det && place.path.iter().any(|it| !matches!(it, Projection::Field(field) if field.only));
    slot.value = slot.value.clone().or_det().modified(&place.path, &mut |old| {
        let new = storable(change(old), place.location).changed_at(span);
        weight += if certain { 0 } else { new.weight() };
        stored.add(&shared.map_or(Taint::NONE, |_| new.taint()));
        if certain { new } else { old.join(&new) }
    });
    // One element or variant says little about a value of which nothing else is known.
    if is_unknown && slot.value.is_plain() {
        slot.value = Value::Det;
    }
    frame.spend(weight);
    slot.value = slot.value.restrained();
    publish(frame, &slot);
    frame.store.set(place.location, slot);
    touch(frame, place.location);
    if let Some(path) = shared.filter(|_| !stored.is_empty()) {
        frame.effects.add_output(Destination::anywhere(Channel::Stored(path)), Output::of(stored));
    }
}

/// Such memory only learns what the new contents depend on, through their pointers too.
fn add_to_vague(frame: &mut Frame<'_>, location: Location, change: &mut dyn FnMut(&Value) -> Value) {
    let mut slot = frame.store.slot(location);
    let new = change(&slot.value.concretized()).detached();
    let others = new.all_referents().into_iter().filter(|it| !slot.value.referents().contains(it)).collect();
    let operand = new.without_memory().under(&frame.store.taint_of(&Value::leaf(Taint::NONE, others)));
    slot.value = slot.value.changed_arbitrarily(&operand).changed_at(frame.span);
    frame.spend(2 * slot.value.weight());
    publish(frame, &slot);
    frame.store.set(location, slot);
    touch(frame, location);
}

pub(crate) fn note_write(frame: &mut Frame<'_>, place: &Place) {
    let mut place = place.clone();
    for projection in &mut place.path {
        if let Projection::Element(keys) = projection {
            *keys = Keys::default();
        }
    }
    frame.obligations.note_write(&place);
    frame.effects.written.insert(place);
}

/// Changes memory by what has been found out about it, which is no write of the program's.
pub(crate) fn requalify(frame: &mut Frame<'_>, target: &Target, change: &mut dyn FnMut(&Value) -> Value) {
    for place in if frame.store.live { &target.places[..] } else { &[] } {
        let mut slot = frame.store.slot(place.location);
        let old = slot.value.project(&place.path);
        let new = change(&old);
        if new != old {
            slot.value = slot.value.modified(&place.path, &mut |_| new.clone());
            frame.store.set(place.location, slot);
        }
    }
}

/// Lets the threads that read a cell see what it holds now.
pub(crate) fn publish(frame: &mut Frame<'_>, slot: &Slot) {
    let Some(sharing) = slot.sharing.as_ref().filter(|it| !it.readers.is_empty()) else { return };
    let value = frame.store.taint_of(&slot.value).union(&frame.flow.control.from(0));
    frame.spend(sharing.readers.len() as u64 * u64::from(1 + value.weight()));
    for (reader, latent) in &sharing.readers {
        frame.observations.notes.raced.extend((reader.kind != OriginKind::Supposed).then(|| latent.clone()));
        frame.effects.add_output(Destination::anywhere(Channel::Thread(latent.clone())), Output::of(value.clone()));
    }
}

pub(crate) fn finish_threads(frame: &mut Frame<'_>, threads: &BTreeSet<Origin>) {
    if threads.is_empty() {
        return;
    }
    frame.effects.joined.extend(threads.iter().cloned());
    frame.store.printing_threads.retain(|thread| !threads.contains(thread));
    frame.store.edit_all(|_, slot| {
        slot.share(|sharing| {
            sharing.writers.retain(|thread| !threads.contains(thread));
            sharing.readers.retain(|(thread, _)| !threads.contains(thread));
        });
    });
}

pub(crate) fn scratch(frame: &mut Frame<'_>, value: Value) -> Location {
    let location = Location::Scratch { id: frame.next_scratch, depth: frame.depth() as u32 };
    frame.next_scratch += 1;
    frame.store.set(location, Slot::of(value.or_det()));
    location
}

/// Lends a value to `run` through a pointer, and returns the result and what the value became.
pub(crate) fn lend<'a>(
    frame: &mut Frame<'a>,
    value: Value,
    run: impl FnOnce(&mut Frame<'a>, Value) -> Value,
) -> (Value, Value) {
    let location = scratch(frame, value);
    let first_exit = frame.flow.exits.len();
    let result = run(frame, Target::at(location).pointer());
    let after = frame.store.get(location).map_or(Value::Never, |slot| slot.value.clone());
    (release(frame, location, result, first_exit), after)
}

/// Frees scratch memory. If `result` still points into it, it moves to the heap.
pub(crate) fn release(frame: &mut Frame<'_>, location: Location, result: Value, first_exit: usize) -> Value {
    if let Location::Scratch { id, .. } = location {
        frame.next_scratch = id;
    }
    frame.effects.written.retain(|place| place.location != location);
    frame.flow.exits.iter_mut().skip(first_exit).for_each(|exit| drop(exit.store.remove(location)));
    let mut escapes = false;
    result.for_each_location(&mut |reached| escapes |= reached == location);
    match frame.store.remove(location) {
        Some(slot) if escapes => {
            let home = frame.with_subsite("released", |frame| allocate(frame, slot.value, Tag::ANY));
            Retarget(&[(location, vec![Place::at(home)])]).value(&result)
        }
        _ => result,
    }
}

/// A cell made by the current expression.
pub(crate) fn allocate(frame: &mut Frame<'_>, value: Value, tag: Tag) -> Location {
    let location = Location::Heap { site: hash_of(frame.site), calls: 0, tag };
    frame.store.install(location, Slot::of(value.detached().or_det()));
    location
}

/// Notes a use of memory that other code may have too.
pub(crate) fn touch(frame: &mut Frame<'_>, location: Location) {
    frame.roots.iter_mut().for_each(|roots| roots.extend(location.input().map(|it| it.root_path())));
    let Some((touched, path)) = frame.touched.as_mut().zip(location.input()) else { return };
    let is_shared = matches!(path.root(), Root::Static(_)) || path.is_shared();
    touched.extend(is_shared.then_some(location));
}

/// The contents of the cells that a value of type `ty` may be.
pub(crate) fn cells_of(frame: &mut Frame<'_>, cell: &Value, ty: Ty) -> Target {
    let cell = if frame.types.pointee(ty).is_some() {
        frame.store.dereference(cell)
    } else {
        frame.store.dereference_if_evident(cell)
    };
    let target = Target::of_cell(&cell, frame.types.cell_tag(ty), true);
    target.places.iter().for_each(|place| touch(frame, place.location));
    target
}

/// What a value points to, or the value itself if its type says that it is no pointer.
pub(crate) fn pointed_at(frame: &Frame<'_>, typed: &Typed) -> Value {
    if frame.types.may_point(typed.ty) {
        frame.store.dereference(&typed.value)
    } else {
        frame.store.dereference_if_evident(&typed.value)
    }
}

pub(crate) fn initialize(frame: &mut Frame<'_>, local: Local, value: Value) {
    if frame.store.live {
        frame.store.set(Location::Local(local), Slot::of(value.or_det()));
    }
}

/// Mixes an operand into a place, by an update of the given family if it has one.
pub(crate) fn update(frame: &mut Frame<'_>, target: &Target, family: Option<Family>, operand: &Value) {
    modify(frame, target, &mut |old| match family {
        Some(family) => old.combined(family, &operand.detached(), false),
        None => old.changed_arbitrarily(operand),
    });
}

/// The contents of a cell, as a thread that does not own it finds them.
pub(crate) fn open_cell(frame: &mut Frame<'_>, cell: &Value, ty: Ty) -> Target {
    let mut target = cells_of(frame, cell, ty);
    for place in &target.places {
        target.taint.add(&frame.store.interference(place.location));
    }
    target
}

/// Drops the referents that a value without a shape may list, but that cannot be kept in this memory.
fn storable(value: Value, location: Location) -> Value {
    struct WithoutLoop(Location);

    impl Rewrite for WithoutLoop {
        fn affects(&self, measure: Measure) -> bool {
            measure.kinds.contains(Kinds::POINTER)
        }

        /// Nothing holds a `&mut` to itself, or to what owns it.
        fn place(&self, place: &Place) -> Vec<Place> {
            let is_owner = |(inner, outer): (InputPath, InputPath)| inner.starts_with(&outer) && !inner.is_shared();
            let is_loop = place.path.contains(&Projection::Inside)
                && self.0.input().zip(place.location.input()).is_some_and(is_owner);
            if is_loop { Vec::new() } else { vec![place.clone()] }
        }
    }
    let value = value.fit_for(location.tag());
    if location.input().is_some() { WithoutLoop(location).value(&value) } else { value }
}
