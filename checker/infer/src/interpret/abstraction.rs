//! Reducing the input of a call to its shape, so that calls which differ only in their origins,
//! walks and locations share one analysis.

use std::collections::BTreeSet;

use det_check_ir::Ty;
use det_check_ir::spec::Class;

use super::memo::Variant;
use super::{Frame, Target};
use crate::contract::Checking;
use crate::domain::{
    Fact, Footprint, Handle, Ident, Keys, Label, Leaf, Location, Node, Place, Projection, Shape, Slot, Store, Symbol,
    Taint, Track, Value,
};
use crate::engine::Engine;

/// All that the analysis of a call depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    pub(crate) callee: Variant,
    pub(crate) args: Vec<Value>,
    pub(crate) memory: Vec<(Location, Slot)>,
    pub(crate) symbols: u32,
    pub(crate) checking: Option<Checking>,
    pub(crate) sorts_maps: bool,
}

/// What the names in a [`Context`] stand for in the caller.
#[derive(Default)]
pub(super) struct Bindings {
    pub(super) origins: Vec<Taint>,
    pub(super) parts: Vec<Taint>,
    pub(super) tracks: Vec<Track>,
    /// An input stands for several places if a value may be any of several cells.
    pub(super) inputs: Vec<Vec<Place>>,
    /// The parts of each input that the callee was given.
    pub(super) footprints: Vec<Footprint>,
    /// Further memory, which one last input stands for.
    pub(super) overflow: Vec<Place>,
}

/// How much detail a context gives up, for a function that has many already.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Coarseness {
    Exact,
    /// The origins within one argument are not told apart.
    ByArgument,
    /// Nor is anything below its fields.
    Shallow,
    /// No origins and no parts are told apart.
    Flat,
    /// Only the memory that an argument points at directly is told apart. Every call has the same
    /// names, so that one context can stand for all of them.
    Joined,
}

struct Abstraction<'f, 'a> {
    frame: &'f mut Frame<'a>,
    coarseness: Coarseness,
    bindings: Bindings,
    memory: Vec<(Location, Slot)>,
    /// The variables that take in every further origin and part, when those are not told apart.
    shared: [Option<usize>; 2],
    /// In a joined context, the argument under way and the one location that it points at.
    pointed_at: Option<(usize, Location)>,
    /// Some memory turned out to be reached in two ways, after parts of it had been left out.
    is_aliased: bool,
}

/// What is known of a part of an argument besides its value.
#[derive(Clone, Copy)]
struct Role<'u> {
    ty: Option<Ty>,
    used: &'u Footprint,
}

const ANY_ROLE: Role<'static> = Role { ty: None, used: &Footprint::Whole };

impl Frame<'_> {
    pub(super) fn abstract_call(
        &mut self,
        callee: &Variant,
        args: &[(Value, Ty)],
        globals: &[u32],
        coarseness: Coarseness,
    ) -> (Context, Bindings) {
        let footprints = self.engine.footprints(&callee.instance);
        self.abstract_within(&footprints, callee, args, globals, coarseness).unwrap_or_else(|| {
            let whole = vec![Footprint::Whole; args.len()];
            self.abstract_within(&whole, callee, args, globals, coarseness).expect("nothing was left out")
        })
    }

    fn abstract_within(
        &mut self,
        footprints: &[Footprint],
        callee: &Variant,
        args: &[(Value, Ty)],
        globals: &[u32],
        coarseness: Coarseness,
    ) -> Option<(Context, Bindings)> {
        let checking = self.obligations.next_call;
        let sorts_maps = self.sorts_maps && self.engine.program.function(callee.instance.function).derived;
        let mut abstraction = Abstraction {
            frame: self,
            coarseness,
            bindings: Bindings::default(),
            memory: Vec::new(),
            shared: [None; 2],
            pointed_at: None,
            is_aliased: false,
        };
        if coarseness == Coarseness::Joined {
            let (origins, parts, inputs) = (vec![Taint::NONE], vec![Taint::NONE], vec![Vec::new(); args.len()]);
            abstraction.bindings = Bindings { origins, parts, inputs, ..Bindings::default() };
            abstraction.shared = [Some(0); 2];
        }
        let args = args.iter().zip(footprints).enumerate();
        let args =
            args.map(|(at, ((arg, ty), used))| abstraction.argument(at, arg, Role { ty: Some(*ty), used })).collect();
        globals.iter().for_each(|id| abstraction.global(*id));
        let Abstraction { bindings, mut memory, is_aliased, .. } = abstraction;
        memory.sort_by_key(|(location, _)| *location);
        let symbols = bindings.tracks.len() as u32;
        (!is_aliased)
            .then(|| (Context { callee: callee.clone(), args, memory, symbols, checking, sorts_maps }, bindings))
    }
}

impl Abstraction<'_, '_> {
    fn argument(&mut self, at: usize, value: &Value, role: Role<'_>) -> Value {
        if self.coarseness < Coarseness::Flat {
            self.shared = [None; 2];
        }
        if self.coarseness == Coarseness::Joined {
            let places = Target::of(value).places;
            self.pointed_at = places.first().filter(|_| places.len() == 1).map(|place| (at, place.location));
        }
        self.whole(value, role)
    }

    fn whole(&mut self, value: &Value, role: Role<'_>) -> Value {
        let value = value.within(role.used);
        let value = role.ty.map_or_else(|| value.clone(), |ty| self.frame.engine.fitted_in_depth(&value, ty));
        let value = match self.coarseness {
            Coarseness::Exact | Coarseness::ByArgument => value.without_repeats(&Taint::NONE).bounded(),
            Coarseness::Shallow => value.cut(1),
            Coarseness::Flat => value.cut(0),
            Coarseness::Joined => value.cut(0).untracked(),
        };
        self.value(&value, role, false).or_det()
    }

    fn global(&mut self, id: u32) {
        let Some(slot) = self.frame.store.get(Location::Global(id)).cloned() else { return };
        let initial = self.frame.engine.initial(id);
        if slot.value.without_plain_parts() != initial.value || slot.sharing.is_some() {
            let value = self.whole(&slot.value, ANY_ROLE);
            self.memory.push((Location::Global(id), Slot { value, ..slot }));
        }
    }

    fn value(&mut self, value: &Value, Role { ty, used }: Role<'_>, in_sequence: bool) -> Value {
        let is_constant = || value.constant().is_some() && !value.measure().handles && !value.measure().carried;
        let Some(node) = value.node() else { return value.clone() };
        if value.is_plain() && value.fact() == Some(&Fact::Failure) {
            return value.clone();
        }
        if value.is_plain() || is_constant() {
            return Value::Det;
        }
        let (taint, track) = (self.taint(&node.taint), node.track.as_ref().map(|track| self.track(track).into()));
        let in_sequence = in_sequence || matches!(node.shape, Shape::Sequence(_));
        let engine = self.frame.engine;
        let is_pending = |child: &Value| value.as_sequence().is_some_and(|it| std::ptr::eq(child, &it.pending));
        let mut fields = value.as_data().into_iter().flat_map(|data| data.fields()).map(|(field, _)| field);
        let mut shape = node.shape.map_children(&mut |child| {
            let field = fields.next();
            let ty = ty
                .filter(|_| child.measure().locations && !is_pending(child))
                .and_then(|ty| engine.part_type(value, ty, field));
            self.value(child, Role { ty, used: field.map_or(&Footprint::Whole, |it| used.field(it)) }, in_sequence)
        });
        match &mut shape {
            Shape::Leaf(Leaf { handles, fact }) => {
                fact.take_if(|fact| !matches!(fact, Fact::Name(_) | Fact::OwnProgram | Fact::Failure));
                let is_own_cell =
                    |handle: &mut Handle| matches!(handle, Handle::Cell(it) if !matches!(it, Location::Global(_)));
                let cells = handles
                    .extract_if(.., is_own_cell)
                    .filter_map(|it| if let Handle::Cell(cell) = it { Some(Place::at(cell)) } else { None });
                let cells: Vec<_> = cells.collect();
                let target = Role { ty: ty.and_then(|ty| engine.pointee(ty)), used: used.target() };
                let mut renamed: Vec<_> = handles.drain(..).map(|it| self.handle(it, target, in_sequence)).collect();
                let cell = ty.filter(|_| !cells.is_empty()).map(|ty| engine.peeled(ty));
                let contents = cell
                    .filter(|it| engine.class(*it) == Class::Cell)
                    .and_then(|it| engine.type_args(it).first().copied());
                let contents = contents.filter(|_| cells.len() == 1);
                renamed.extend(
                    (!cells.is_empty()).then(|| Handle::Cell(self.input(cells, Role { ty: contents, ..ANY_ROLE }))),
                );
                *handles = Handle::normalize(renamed);
            }
            Shape::Sequence(sequence) => {
                sequence.len = self.taint(&sequence.len);
                sequence.order = self.taint(&sequence.order);
            }
            Shape::Data(_) => {}
        }
        value.replaced_by(Node { taint, track, shape })
    }

    fn taint(&mut self, taint: &Taint) -> Taint {
        if taint.is_empty() {
            return Taint::NONE;
        }
        let merges = self.coarseness > Coarseness::Exact;
        let name = |taint: Taint, known: &mut Vec<Taint>, shared: &mut Option<usize>, label: fn(u32) -> Label| {
            if taint.is_empty() {
                return taint;
            }
            let at = if merges { *shared } else { known.iter().position(|other| *other == taint) };
            let at = at.unwrap_or_else(|| {
                known.push(Taint::NONE);
                known.len() - 1
            });
            *shared = Some(at);
            known[at].add(&taint);
            Taint::of(label(at as u32))
        };
        let origins = name(taint.across_runs(), &mut self.bindings.origins, &mut self.shared[0], Label::Input);
        origins.union(&name(taint.across_iterations(), &mut self.bindings.parts, &mut self.shared[1], Label::InputPart))
    }

    fn track(&mut self, track: &Track) -> Track {
        let tracks = &mut self.bindings.tracks;
        let id = tracks.iter().position(|known| known == track).unwrap_or_else(|| {
            tracks.push(track.clone());
            tracks.len() - 1
        });
        Track::of(Ident::whole(Symbol { id: id as u32, carried: track.is_carried() }))
    }

    fn handle(&mut self, handle: Handle, target: Role<'_>, in_sequence: bool) -> Handle {
        match handle {
            Handle::Pointer(mut place) => {
                // The pointers in a sequence lead to different elements, so the callee must see their collection.
                let elements = place.path.iter().rposition(|it| in_sequence && matches!(it, Projection::Element(_)));
                let view = place.path.iter().position(|it| matches!(it, Projection::Inside | Projection::Erased(_)));
                let split = elements.or(view).unwrap_or(place.path.len());
                let rest: Vec<_> = place
                    .path
                    .drain(split..)
                    .map(|projection| match projection {
                        Projection::Element(_) => Projection::Element(Keys::default()),
                        other => other,
                    })
                    .collect();
                Handle::Pointer(
                    Place::at(self.input(vec![place], if rest.is_empty() { target } else { ANY_ROLE })).extended(&rest),
                )
            }
            other => other,
        }
    }

    fn input(&mut self, places: Vec<Place>, role: Role<'_>) -> Location {
        // Memory that two inputs stood for would not see its own writes.
        let is_same = |known: &Vec<Place>| places.iter().all(|place| known.contains(place));
        if let Some(known) = self.bindings.inputs.iter().position(is_same) {
            let given = &self.bindings.footprints[known];
            self.is_aliased |= given.union(role.used) != *given;
            return Location::Input(known as u32);
        }
        let next = self.bindings.inputs.len();
        let at = match self.pointed_at.take_if(|(_, location)| places[0].location == *location) {
            Some((argument, _)) => argument,
            None if next < self.coarseness.most_inputs() => next,
            None => {
                let location = Location::Input(next as u32);
                places.into_iter().for_each(|place| self.overflow(location, place));
                return location;
            }
        };
        let location = Location::Input(at as u32);
        let slots = places.iter().map(|place| {
            let slot = self.frame.slot(place.location);
            let value = slot.value.project(&place.path).or_det();
            if place.path.is_empty() { Slot { value, ..slot } } else { Slot::of(value) }
        });
        let mut slot = slots.reduce(|a, b| a.join(&b)).unwrap_or_default();
        slot.many |= places.len() > 1;
        let held = slot.value.clone();
        self.bindings.inputs.resize(next.max(at + 1), Vec::new());
        self.bindings.inputs[at] = places;
        self.bindings.footprints.resize(next.max(at + 1), Footprint::Whole);
        self.bindings.footprints[at] = role.used.clone();
        // What is pushed into an empty buffer can still be unique.
        let is_buffer = held.is_plain() && held.as_sequence().is_some_and(|it| it.element.is_never());
        let value = if is_buffer && self.coarseness == Coarseness::Exact { held } else { self.whole(&held, role) };
        self.memory.push((location, Slot { value, ..slot }));
        location
    }

    fn overflow(&mut self, location: Location, place: Place) {
        if self.bindings.overflow.contains(&place) {
            return;
        }
        let held = self.frame.peek(std::slice::from_ref(&place)).cut(0).untracked();
        let sharing = self.frame.slot(place.location).sharing;
        self.bindings.overflow.push(place);
        let slot = Slot { value: self.value(&held, ANY_ROLE, false).or_det(), many: true, sharing };
        match self.memory.iter_mut().find(|(known, _)| *known == location) {
            Some((_, known)) => *known = known.join(&slot),
            None => self.memory.push((location, slot)),
        }
    }
}

impl Coarseness {
    /// A recursive function that wraps a pointer at each level would otherwise never run out of contexts.
    fn most_inputs(self) -> usize {
        match self {
            Coarseness::Exact | Coarseness::ByArgument => 48,
            Coarseness::Shallow => 12,
            Coarseness::Flat => 4,
            Coarseness::Joined => 0,
        }
    }
}

impl Context {
    /// A context that stands for both of these joined ones.
    pub(super) fn join(&self, other: &Context, engine: &Engine<'_>) -> Context {
        let store = |context: &Context| {
            let mut store = Store::empty();
            context.memory.iter().for_each(|(location, slot)| store.set(*location, slot.clone()));
            store
        };
        let mut memory = store(self);
        memory.join(&store(other), &|global| engine.initial(global));
        memory.edit_all(|_, slot| slot.value = slot.value.cut(0));
        let args = self.args.iter().zip(&other.args).map(|(own, other)| own.join(other)).collect();
        Context { args, memory: memory.slots().to_vec(), ..self.clone() }
    }

    pub(super) fn size(&self) -> u32 {
        self.args.iter().chain(self.memory.iter().map(|(_, slot)| &slot.value)).map(|value| value.measure().size).sum()
    }
}

impl Bindings {
    pub(super) fn names(&self) -> usize {
        self.origins.len() + self.parts.len() + self.tracks.len()
    }

    /// What the callee can have written of a location, given what its summary says.
    pub(super) fn written(&self, location: Location, reported: &BTreeSet<Place>) -> Vec<Place> {
        let footprint = if let Location::Input(at) = location { self.footprints.get(at as usize) } else { None };
        let mut places = Vec::new();
        for place in reported.range(Place::at(location)..).take_while(|it| it.location == location) {
            footprint.unwrap_or(&Footprint::Whole).restrict(place, &mut places);
        }
        places
    }

    pub(super) fn places(&self, input: u32) -> Vec<Place> {
        match self.inputs.get(input as usize) {
            Some(places) => places.clone(),
            None => self.overflow.iter().map(|place| place.clone().project(Projection::Inside)).collect(),
        }
    }
}
