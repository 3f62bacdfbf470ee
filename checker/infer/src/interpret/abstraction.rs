//! Reducing the input of a call to its shape, so that calls which differ only in their origins,
//! walks and locations share one analysis.

use det_check_ir::Instance;

use super::Frame;
use crate::contract::Checking;
use crate::domain::{
    Fact, Handle, Ident, Keys, Label, Leaf, Location, Node, Place, Projection, Shape, Slot, Symbol, Taint, Track, Value,
};

/// All that the analysis of a call depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    pub(crate) instance: Instance,
    pub(crate) args: Vec<Value>,
    pub(crate) memory: Vec<(Location, Slot)>,
    pub(crate) symbols: u32,
    pub(crate) checking: Option<Checking>,
}

/// What the names in a [`Context`] stand for in the caller.
#[derive(Default)]
pub(super) struct Bindings {
    pub(super) origins: Vec<Taint>,
    pub(super) parts: Vec<Taint>,
    pub(super) tracks: Vec<Track>,
    /// An input stands for several places if a value may be any of several cells.
    pub(super) inputs: Vec<Vec<Place>>,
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
}

struct Abstraction<'f, 'a> {
    frame: &'f mut Frame<'a>,
    coarseness: Coarseness,
    bindings: Bindings,
    memory: Vec<(Location, Slot)>,
    /// The variables that take in every further origin and part, when those are not told apart.
    shared: [Option<usize>; 2],
}

impl Frame<'_> {
    pub(super) fn abstract_call(
        &mut self,
        callee: &Instance,
        args: &[Value],
        globals: &[u32],
        coarseness: Coarseness,
    ) -> (Context, Bindings) {
        let checking = self.obligations.next_call;
        let mut abstraction = Abstraction {
            frame: self,
            coarseness,
            bindings: Bindings::default(),
            memory: Vec::new(),
            shared: [None; 2],
        };
        let args = args.iter().map(|arg| abstraction.argument(arg)).collect();
        globals.iter().for_each(|id| abstraction.global(*id));
        let Abstraction { bindings, mut memory, .. } = abstraction;
        memory.sort_by_key(|(location, _)| *location);
        (Context { instance: callee.clone(), args, memory, symbols: bindings.tracks.len() as u32, checking }, bindings)
    }
}

impl Abstraction<'_, '_> {
    fn argument(&mut self, value: &Value) -> Value {
        if self.coarseness < Coarseness::Flat {
            self.shared = [None; 2];
        }
        self.whole(value)
    }

    fn whole(&mut self, value: &Value) -> Value {
        let value = match self.coarseness {
            Coarseness::Exact | Coarseness::ByArgument => value.without_repeats(&Taint::NONE).bounded(),
            Coarseness::Shallow => value.cut(1),
            Coarseness::Flat => value.cut(0),
        };
        self.value(&value, false).or_det()
    }

    fn global(&mut self, id: u32) {
        let Some(slot) = self.frame.store.get(Location::Global(id)).cloned() else { return };
        let initial = self.frame.engine.initial(id);
        if slot.value.without_plain_parts() != initial.value || slot.sharing.is_some() {
            let value = self.whole(&slot.value);
            self.memory.push((Location::Global(id), Slot { value, ..slot }));
        }
    }

    fn value(&mut self, value: &Value, in_sequence: bool) -> Value {
        let is_constant = || value.constant().is_some() && !value.measure().handles && !value.measure().carried;
        let Some(node) = value.node() else { return value.clone() };
        if value.is_plain() && value.fact() == Some(&Fact::Failure) {
            return value.clone();
        }
        if value.is_plain() || is_constant() {
            return Value::Det;
        }
        let (taint, track) = (self.taint(&node.taint), node.track.as_ref().map(|track| self.track(track)));
        let in_sequence = in_sequence || matches!(node.shape, Shape::Sequence(_));
        let mut shape = node.shape.map_children(&mut |child| self.value(child, in_sequence));
        match &mut shape {
            Shape::Leaf(Leaf { handles, fact }) => {
                fact.take_if(|fact| !matches!(fact, Fact::InputName { .. } | Fact::Failure));
                let is_own_cell =
                    |handle: &mut Handle| matches!(handle, Handle::Cell(it) if !matches!(it, Location::Global(_)));
                let cells = handles
                    .extract_if(.., is_own_cell)
                    .filter_map(|it| if let Handle::Cell(cell) = it { Some(Place::at(cell)) } else { None });
                let cells: Vec<_> = cells.collect();
                let mut renamed: Vec<_> = handles.drain(..).map(|handle| self.handle(handle, in_sequence)).collect();
                renamed.extend((!cells.is_empty()).then(|| Handle::Cell(self.input(cells))));
                *handles = Handle::normalize(renamed);
            }
            Shape::Sequence(sequence) => {
                sequence.len = self.taint(&sequence.len);
                sequence.order = self.taint(&sequence.order);
            }
            Shape::Data(_) => {}
        }
        Node { taint, track, shape }.into()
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

    fn handle(&mut self, handle: Handle, in_sequence: bool) -> Handle {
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
                Handle::Pointer(Place::at(self.input(vec![place])).extended(&rest))
            }
            other => other,
        }
    }

    fn input(&mut self, places: Vec<Place>) -> Location {
        // Memory that two inputs stood for would not see its own writes.
        let is_same = |known: &Vec<Place>| places.iter().all(|place| known.contains(place));
        if let Some(known) = self.bindings.inputs.iter().position(is_same) {
            return Location::Input(known as u32);
        }
        let location = Location::Input(self.bindings.inputs.len() as u32);
        if self.bindings.inputs.len() >= self.coarseness.most_inputs() {
            places.into_iter().for_each(|place| self.overflow(location, place));
            return location;
        }
        let slots = places.iter().map(|place| {
            let slot = self.frame.slot(place.location);
            let value = slot.value.project(&place.path).or_det();
            if place.path.is_empty() { Slot { value, ..slot } } else { Slot::of(value) }
        });
        let mut slot = slots.reduce(|a, b| a.join(&b)).unwrap_or_default();
        slot.many |= places.len() > 1;
        let held = slot.value.clone();
        self.bindings.inputs.push(places);
        // What is pushed into an empty buffer can still be unique.
        let is_buffer = held.is_plain() && held.as_sequence().is_some_and(|it| it.element.is_never());
        let value = if is_buffer && self.coarseness == Coarseness::Exact { held } else { self.whole(&held) };
        self.memory.push((location, Slot { value, ..slot }));
        location
    }

    fn overflow(&mut self, location: Location, place: Place) {
        if self.bindings.overflow.contains(&place) {
            return;
        }
        let held = self.frame.peek(std::slice::from_ref(&place)).settled().untracked().cut(0);
        self.bindings.overflow.push(place);
        let slot = Slot { many: true, ..Slot::of(self.value(&held, false).or_det()) };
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
        }
    }
}

impl Context {
    pub(super) fn size(&self) -> u32 {
        self.args.iter().chain(self.memory.iter().map(|(_, slot)| &slot.value)).map(|value| value.measure().size).sum()
    }
}

impl Bindings {
    pub(super) fn names(&self) -> usize {
        self.origins.len() + self.parts.len() + self.tracks.len()
    }

    pub(super) fn places(&self, input: u32) -> Vec<Place> {
        match self.inputs.get(input as usize) {
            Some(places) => places.clone(),
            None => self.overflow.iter().map(|place| place.clone().project(Projection::Inside)).collect(),
        }
    }
}
