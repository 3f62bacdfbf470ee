//! The arguments that a function is started with.
//!
//! They are deterministic, except that a library's caller passes its own writers and closures, and that
//! the private fields of a value hold whatever any exported function has left in them.

use det_check_ir::spec::Class;
use det_check_ir::{AdtId, Sink};
use rustc_hash::FxHashMap;

use crate::body::contracts::member;
use crate::body::frame::{Frame, Typed};
use crate::body::{memory, operations};
use crate::domain::{
    FieldIndex, InputPath, Kinds, Location, Measure, Place, Projection, Referent, Rewrite, Root, Slot, Tag, Taint,
    Target, Value,
};
use crate::facts::{Content, Types};
use crate::limits::{DEEPEST_GROWING_TYPE, HEAVIEST_SUPPLIED, MOST_VARIANTS};
use crate::program::{FnId, Program, Ty, TyKind};

/// What exported functions have left in each private field.
pub(super) type Stored = FxHashMap<(AdtId, FieldIndex), Value>;

/// Makes one value for each type. The memory inside those values is in the frame that it is given.
pub(super) struct Supply<'s> {
    /// Absent unless a library's caller passes the values.
    stored: Option<&'s Stored>,
    built: FxHashMap<Ty, Value>,
    /// What stands for a recursive type inside itself.
    pub(super) inner: FxHashMap<Ty, Value>,
    /// The types under way, and whether each has been met inside itself.
    open: FxHashMap<Ty, bool>,
    has_grown: bool,
}

impl<'s> Supply<'s> {
    fn deterministic() -> Supply<'s> {
        let (built, inner, open) = Default::default();
        Supply { stored: None, built, inner, open, has_grown: false }
    }

    /// What a library's caller passes. It goes on from the `inner` values of the round before.
    pub(super) fn resumed(stored: &'s Stored, inner: FxHashMap<Ty, Value>) -> Supply<'s> {
        Supply { stored: Some(stored), inner, ..Supply::deterministic() }
    }

    /// For each type, the value that a parameter holds or points to.
    pub(super) fn contents(&mut self, frame: &mut Frame<'_>, params: &[Ty]) -> Vec<Value> {
        let (types, before) = (frame.types, frame.store.clone());
        if self.stored.is_none() && !frame.facts.contracts.in_use {
            return vec![Value::Det; params.len()];
        }
        loop {
            let values = params
                .iter()
                .map(|ty| self.value(frame, lent_type(types, *ty, self.stored.is_some()).unwrap_or(*ty)))
                .collect();
            if !std::mem::take(&mut self.has_grown) {
                return values;
            }
            self.built.clear();
            frame.store = before.clone();
        }
    }

    fn value(&mut self, frame: &mut Frame<'_>, ty: Ty) -> Value {
        if let Some(known) = self.built.get(&ty) {
            return known.clone();
        }
        if let Some(is_recursive) = self.open.get_mut(&ty) {
            *is_recursive = true;
            return self.inner.get(&ty).cloned().unwrap_or(Value::Det);
        }
        if frame.facts.program.depth(ty) > DEEPEST_GROWING_TYPE {
            return Value::Det;
        }
        self.open.insert(ty, false);
        let value = frame.with_subsite(ty, |frame| self.build(frame, ty));
        let value = if value.is_plain() {
            Value::Det
        } else {
            value.without_repeats(&Taint::NONE).bounded().lightened(HEAVIEST_SUPPLIED)
        };
        if self.open.remove(&ty) == Some(true) {
            let inner = self.inner.entry(ty).or_insert(Value::Det);
            let flat = inner.join(&value.without_inputs().without_memory());
            self.has_grown |= flat != std::mem::replace(inner, flat.clone());
        }
        self.built.insert(ty, value.clone());
        value
    }

    fn build(&mut self, frame: &mut Frame<'_>, ty: Ty) -> Value {
        let types = frame.types;
        match (types.kind(ty), types.class(ty)) {
            _ if types.is_sealed(ty) && !types.room(ty).contains(Kinds::CALLER) => Value::Det,
            (TyKind::Caller | TyKind::Dyn(_) | TyKind::Callable { .. }, _) | (_, Class::Stream(Sink::Api)) => {
                self.stored.map_or(Value::Det, |_| Referent::Caller.into())
            }
            (TyKind::Ref { mutable: true, target }, _) => {
                let contents = self.value(frame, target);
                Target::at(memory::allocate(frame, contents, Tag::ANY)).pointer()
            }
            (TyKind::Ref { .. }, _) | (_, Class::Pointer { .. }) => self.value(frame, types.type_arg(ty, 0)),
            _ if types.is_collection(ty) => Value::sequence_of(self.value(frame, types.element_type(ty))),
            (_, Class::Cell) => {
                let contents = self.value(frame, types.type_arg(ty, 0));
                if self.stored.is_none() {
                    return Referent::Cell(memory::allocate(frame, contents, types.cell_tag(ty))).into();
                }
                add_to_lost_cells(frame, ty, &contents);
                Value::Det
            }
            (kind, _) => match types.fields(ty) {
                Some(fields) => self.build_fields(frame, ty, fields),
                None if matches!(kind, TyKind::Adt(..)) => {
                    let parts: Vec<_> = types.type_args(ty).iter().map(|ty| self.value(frame, *ty)).collect();
                    operations::holding(frame, &parts).opened(false).cut(0)
                }
                None => Value::Det,
            },
        }
    }

    fn build_fields(&mut self, frame: &mut Frame<'_>, ty: Ty, fields: &[(FieldIndex, Ty)]) -> Value {
        let mut parts = Vec::new();
        for &(field, own) in fields {
            // Fields of one type share their memory, except where a qualifier tells them apart.
            let mut part = match frame.facts.contracts.is_qualified(ty, field) && frame.types.holds(own, Content::Cell)
            {
                true => {
                    let shared = std::mem::take(&mut self.built);
                    let part = frame.with_subsite(field, |frame| self.value(frame, own));
                    self.built = shared;
                    part
                }
                false => self.value(frame, own),
            };
            if let (TyKind::Adt(id, _), Some(stored)) = (frame.types.kind(ty), self.stored) {
                part = part.join(&frame.types.fitted(stored.get(&(id, field)).cloned().unwrap_or_default(), own));
            }
            let part = member::declare_field(frame, ty, field, part);
            parts.extend((!part.is_plain()).then_some((field, part)));
        }
        if parts.chunk_by(|a, b| a.0.variant == b.0.variant).count() > MOST_VARIANTS {
            return Value::tuple(parts.into_iter().map(|(_, part)| part).collect()).flattened();
        }
        parts
            .into_iter()
            .fold(Value::Det, |value, (field, part)| value.modified(&[Projection::Field(field)], &mut |_| part.clone()))
    }
}

pub(super) fn param_types(program: &Program, id: FnId) -> Vec<Ty> {
    let instance = program.any_instance(id);
    program.function(id).params.iter().map(|param| program.substitute(param.ty, &instance.args)).collect()
}

/// The arguments of the frame's own function, each with memory of its own for its [contents](Supply::contents).
pub(super) fn arguments(frame: &mut Frame<'_>, contents: &[Value], by_caller: bool) -> Vec<Typed> {
    let params = param_types(frame.facts.program, frame.instance.function);
    let argument = |(at, (ty, value)): (usize, (Ty, &Value))| {
        let home = lent_type(frame.types, ty, by_caller)
            .map(|_| frame.with_subsite(at, |frame| memory::allocate(frame, value.clone(), Tag::ANY)));
        let is_pointer = frame.types.pointee(ty).is_some();
        Typed::new(
            home.map_or(
                value.clone(),
                |it| if is_pointer { Target::at(it).pointer() } else { Referent::Cell(it).into() },
            ),
            ty,
        )
    };
    params.into_iter().zip(contents).enumerate().map(argument).collect()
}

pub(super) fn deterministic_arguments(frame: &mut Frame<'_>) -> Vec<Typed> {
    let contents = Supply::deterministic().contents(frame, &param_types(frame.facts.program, frame.instance.function));
    arguments(frame, &contents, false)
}

/// The type of what a parameter leads to, if no other parameter does. A caller may pass one cell twice.
fn lent_type(types: &Types<'_>, ty: Ty, by_caller: bool) -> Option<Ty> {
    let ty = types.peeled(ty);
    match types.kind(ty) {
        TyKind::Ref { target, .. } => Some(target),
        _ => (!by_caller && types.class(ty) == Class::Cell).then(|| types.type_arg(ty, 0)),
    }
}

pub(super) fn add_to_lost_cells(frame: &mut Frame<'_>, cell: Ty, contents: &Value) {
    let (location, contents) =
        (Location::Input(InputPath::new(Root::LostCells(frame.types.cell_tag(cell)))), lasting(contents));
    if !contents.is_plain() {
        let slot = frame.store.slot(location);
        frame
            .store
            .set(location, Slot { value: slot.value.join(&contents).bounded().lightened(HEAVIEST_SUPPLIED), ..slot });
    }
}

/// What means the same in any other call.
pub(super) fn lasting(value: &Value) -> Value {
    struct WithoutMemory;

    impl Rewrite for WithoutMemory {
        fn affects(&self, measure: Measure) -> bool {
            measure.locations
        }

        fn location(&self, location: Location) -> Option<Vec<Place>> {
            location.input().is_none().then(Vec::new)
        }
    }
    WithoutMemory.value(&value.without_inputs()).without_plain_parts()
}
