//! Reading memory through pointers and cells.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::dependence::Facets;
use super::input::{Access, InputPath, Root, Tag};
use super::measure::Kinds;
use super::place::{Location, Place, Projection};
use super::store::{Slot, Store};
use super::taint::{Taint, TaintBuilder};
use super::value::{Referent, Shape, Value};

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

    /// The target of a value that is known to be a pointer.
    pub(crate) fn of(pointer: &Value) -> Target {
        let mut target = Target::evident(pointer);
        let inside = pointer.referents().iter().filter_map(|it| it.holder(Kinds::POINTER));
        let behind = pointer.inputs().iter().chain(inside).map(|path| Location::Input(path.through(Access::Deref)));
        target.places.extend(behind.map(Place::at));
        target
    }

    /// The target of a value of any type, as far as the value shows that it has one.
    pub(crate) fn evident(pointer: &Value) -> Target {
        let places = pointer.referents().iter().filter_map(|referent| match referent {
            Referent::Pointer(place) => Some(place.clone()),
            _ => None,
        });
        Target { places: places.collect(), taint: pointer.own_taint(&[], None) }
    }

    /// The contents of the cells that a value may be. A cell that was lost track of is any of its type.
    /// If the value `is_exact`, it is known to be a cell and not only to hold one.
    pub(crate) fn of_cell(cell: &Value, tag: Tag, is_exact: bool) -> Target {
        let behind = |path: &InputPath| Location::Input(path.through(Access::Cell(tag)));
        let is_leaf = cell.as_data().is_none() && cell.as_sequence().is_none();
        let (inputs, referents) =
            if is_leaf { (cell.inputs(), cell.referents().to_vec()) } else { (&[][..], cell.all_referents()) };
        // A value without a shape lists its cells of other types too.
        let is_alone =
            is_exact && referents.iter().all(|it| matches!(it, Referent::Cell(own) if !own.tag().admits(tag)));
        let held = referents.iter().filter_map(|referent| match referent {
            Referent::Cell(location) if is_alone || location.tag().admits(tag) => Some(*location),
            Referent::Inside(..) => referent.holder(Kinds::CELL).map(behind),
            _ => None,
        });
        let mut places: SmallVec<_> = held.chain(inputs.iter().map(behind)).map(Place::at).collect();
        if places.is_empty() && ![Tag::ANY, Tag::FOREIGN].contains(&tag) {
            places.push(Place::at(Location::Input(InputPath::new(Root::LostCells(tag)))));
        }
        Target { places, taint: if is_leaf { cell.own_taint(&[], None) } else { cell.taint() } }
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
        Value::leaf(self.taint.clone(), self.places.iter().cloned().map(Referent::Pointer).collect())
    }
}

impl Store {
    pub(crate) fn slot(&self, location: Location) -> Slot {
        self.get(location).cloned().unwrap_or_else(|| Slot::initial(location))
    }

    /// What the places hold, for changing it in place.
    pub(crate) fn peek(&self, places: &[Place]) -> Value {
        places.iter().fold(Value::Never, |all, place| all.join(&self.slot(place.location).value.project(&place.path)))
    }

    pub(crate) fn load(&self, target: &Target) -> Value {
        let value = self.peek(&target.places);
        let value = if target.places.iter().any(Place::is_summary) { value.detached() } else { value };
        value.or_det().under(&target.taint)
    }

    /// What a pointer leads to. One that leads nowhere known stands for its target.
    pub(crate) fn dereference(&self, pointer: &Value) -> Value {
        self.behind(pointer, &Target::of(pointer))
    }

    /// The same, for a value that may be no pointer at all.
    pub(crate) fn dereference_if_evident(&self, value: &Value) -> Value {
        self.behind(value, &Target::evident(value))
    }

    /// The other threads that may be writing a cell, and for an input whatever else may.
    pub(crate) fn interference(&self, location: Location) -> Taint {
        let shared = location.input().filter(InputPath::is_shared);
        let mut taint = Taint::of_inputs(shared.as_slice(), Facets::INTERFERENCE);
        let sharing = self.get(location).and_then(|slot| slot.sharing.as_deref());
        for thread in sharing.iter().flat_map(|sharing| sharing.writers.iter().chain(&sharing.watched)) {
            taint.add(&thread.clone().into());
        }
        taint
    }

    /// Everything that a value depends on, through its pointers and cells too.
    pub(crate) fn taint_of(&self, value: &Value) -> Taint {
        self.weighed_taint_of(value).0
    }

    /// The same, with the weight of all that had to be looked at.
    pub(crate) fn weighed_taint_of(&self, value: &Value) -> (Taint, u64) {
        let measure = value.measure();
        if !(measure.referents || measure.inputs) {
            return (value.taint(), value.weight());
        }
        let mut all = TaintBuilder::default();
        let weight = self.for_each_reachable(value, &mut |reached| match reached {
            Reached::Value(value) => value.add_taint_to(&mut all),
            Reached::Location(location) => all.add(&self.interference(location), None),
            Reached::Inputs(paths) => all.add_inputs(paths, Facets::DEEP),
        });
        (all.finish(), weight)
    }

    /// A lazy iterator, which yields what its closures find in their cells by now.
    pub(crate) fn with_current_cells(&self, iterator: &Value) -> Value {
        let Some(pending) = iterator.as_sequence().map(|it| &it.pending).filter(|it| it.measure().locations) else {
            return iterator.clone();
        };
        let cells = pending.referents().iter().filter(|it| matches!(it, Referent::Cell(_))).cloned().collect();
        let new = self.taint_of(&Value::leaf(Taint::NONE, cells)).across_runs().beyond(&pending.own_taint(&[], None));
        iterator.with_sequence(|_, sequence| {
            sequence.len.add(&new);
            (sequence.element, sequence.pending) = (sequence.element.under(&new), sequence.pending.under(&new));
        })
    }

    /// The referents in a value and in all that it leads to, and the weight of that.
    pub(crate) fn referents_from(&self, value: &Value) -> (Vec<Referent>, u64) {
        let mut all = Vec::new();
        let weight = self.for_each_reachable(value, &mut |reached| {
            if let Reached::Value(value) = reached {
                let mut pending = value.all_referents();
                while let Some(referent) = pending.pop() {
                    if let Referent::Code(_, captures) = &referent {
                        pending.extend(captures.all_referents());
                    }
                    all.push(referent.blurred());
                }
            }
        });
        (Referent::normalize(all), weight)
    }

    fn behind(&self, pointer: &Value, target: &Target) -> Value {
        if target.places.is_empty() {
            return pointer.clone();
        }
        let value = self.load(target);
        // A leaf without a shape may be a pointer and other things besides.
        let others: Vec<_> =
            pointer.referents().iter().filter(|it| !matches!(it, Referent::Pointer(_))).cloned().collect();
        if others.is_empty() { value } else { value.join(&Value::leaf(Taint::NONE, others)) }
    }

    fn for_each_reachable(&self, value: &Value, visit: &mut dyn FnMut(Reached<'_>)) -> u64 {
        let mut weight = value.weight();
        let (seen_whole, seen_parts, pending, last) = Default::default();
        let mut found = Frontier { store: self, seen_whole, seen_parts, pending, last };
        visit(Reached::Value(value));
        found.add_from(value, visit);
        while let Some(place) = found.pending.pop() {
            let inner = self.slot(place.location).value.project(&place.path);
            visit(Reached::Value(&inner));
            if place.path.is_empty() {
                visit(Reached::Location(place.location));
            }
            found.add_from(&inner, visit);
            weight += inner.weight();
        }
        weight
    }
}

enum Reached<'r> {
    Value(&'r Value),
    Location(Location),
    /// All that these inputs lead to.
    Inputs(&'r [InputPath]),
}

/// The places that some values lead to, each taken once.
struct Frontier<'s> {
    store: &'s Store,
    seen_whole: FxHashSet<Location>,
    seen_parts: FxHashSet<Place>,
    pending: Vec<Place>,
    last: Value,
}

impl Frontier<'_> {
    fn add_from(&mut self, value: &Value, visit: &mut dyn FnMut(Reached<'_>)) {
        let Some(node) = value.node().filter(|_| value.measure().referents || value.measure().inputs) else { return };
        if let Shape::Leaf(leaf) = &node.shape {
            self.add_inputs(&leaf.inputs, visit);
        }
        // The parts of a value that has lost its shape mostly list the same referents.
        let is_repeat = value.referents().len() > 2 && self.last.referents() == value.referents();
        if is_repeat {
            return;
        }
        if value.referents().len() > 2 {
            self.last = value.clone();
        }
        for referent in value.referents() {
            match referent {
                Referent::Pointer(place) => self.add(place.location, &place.path),
                Referent::Cell(location) => self.add(*location, &[]),
                Referent::Inside(path, _) => self.add_inputs(&[*path], visit),
                _ => {}
            }
        }
        node.shape.for_each_child(&mut |child| self.add_from(child, visit));
    }

    /// What an input leads to is as it was on entry, apart from what the function has written there.
    fn add_inputs(&mut self, paths: &[InputPath], visit: &mut dyn FnMut(Reached<'_>)) {
        visit(Reached::Inputs(paths));
        let written = self.store.inputs();
        for path in paths.iter().filter(|_| !written.is_empty()).map(InputPath::outside) {
            let after = &written[written.partition_point(|(location, _)| *location <= Location::Input(path))..];
            let behind =
                after.iter().take_while(|(location, _)| location.input().is_some_and(|own| own.starts_with(&path)));
            behind.for_each(|(location, _)| self.add(*location, &[]));
        }
    }

    fn add(&mut self, location: Location, path: &[Projection]) {
        let path = path.strip_suffix(&[Projection::Inside]).unwrap_or(path);
        let is_new = match path {
            [] => self.seen_whole.insert(location),
            _ => !self.seen_whole.contains(&location) && self.seen_parts.insert(Place { location, path: path.into() }),
        };
        self.pending.extend(is_new.then(|| Place { location, path: path.into() }));
    }
}
