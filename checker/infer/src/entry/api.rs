//! The caller of a library: what it can pass in, and what it can see of what comes out.
//!
//! It passes deterministic arguments, except that the private fields of a value hold whatever any
//! exported function has left in them.

use det_check_ir::spec::{Class, Role, TraitClass};
use det_check_ir::{AdtId, ApiExit, Rule, Sink, StepKind, Ty, TyKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::domain::{Field, Handle, Keys, Label, Location, Measure, Place, Rewrite, Slot, Taint, Value};
use crate::interpret::{Frame, Target, Typed, concrete_parts, unknown_part};
use crate::types::Content;

#[derive(Default)]
pub(crate) struct Stored {
    fields: FxHashMap<(AdtId, Field), Value>,
    /// A field that has lost its shape does not get it back, or the rounds would never end.
    flattened: FxHashSet<(AdtId, Field)>,
    /// The values that callers can pass in this round, for the types that are the same in every function.
    pub(super) supplied: FxHashMap<Ty, Value>,
    /// Grows with each change.
    pub(super) version: u64,
}

/// Builds the arguments of one function.
struct Supply {
    by_caller: bool,
    /// The type parameters with a bound through which the caller's code can see something.
    active: Vec<u32>,
    built: FxHashMap<Ty, Value>,
}

/// The parts that one export has looked at, so that it goes round a recursive type once.
type Seen = FxHashSet<(Ty, Value)>;

/// Every exported function is analysed again for each shape that a field takes, so a large one has none.
const LARGEST_STORED: u32 = 8;
const MOST_PARTS: usize = 5000;
const MOST_TYPES: usize = 600;
const DEEPEST_EXPORT: u32 = 8;

impl Frame<'_> {
    /// Arguments for the frame's own function. If a library's caller passes them, they hold its
    /// writers and closures, and what other calls have stored.
    pub(crate) fn arguments(&mut self, by_caller: bool) -> Vec<Typed> {
        let engine = self.engine;
        let is_active = |id| engine.library.trait_class(id) == TraitClass::Active;
        let bounds = engine.program.bounds(self.instance.function);
        let active = bounds
            .iter()
            .filter(|it| is_active(it.id))
            .filter_map(|it| if let TyKind::Param(at) = engine.kind(it.args[0]) { Some(at) } else { None });
        let mut supply = Supply { by_caller, active: active.collect(), built: FxHashMap::default() };
        let params = self.function.params.clone();
        let build = |(at, param): (usize, &det_check_ir::Param)| {
            supply.built.retain(|_, value| !value.measure().locations);
            Typed::new(self.salted(at, |frame| frame.supply(&mut supply, param.ty)).bounded(), self.ty(param.ty))
        };
        params.iter().enumerate().map(build).collect()
    }

    fn supply(&mut self, supply: &mut Supply, ty: Ty) -> Value {
        if let Some(known) = supply.built.get(&ty) {
            return known.clone();
        }
        let is_common = supply.by_caller && !self.engine.holds(ty, Content::Parameter);
        if let Some(known) = self.engine.stored.borrow().supplied.get(&ty).filter(|_| is_common) {
            return known.clone();
        }
        supply.built.insert(ty, Value::Det);
        let value =
            if supply.built.len() > MOST_TYPES { Value::Det } else { self.salted(ty, |frame| frame.build(supply, ty)) };
        let value = if value.is_plain() { Value::Det } else { value.without_repeats(&Taint::NONE).bounded() };
        supply.built.insert(ty, value.clone());
        if is_common && !value.measure().locations {
            self.engine.stored.borrow_mut().supplied.insert(ty, value.clone());
        }
        value
    }

    fn build(&mut self, supply: &mut Supply, ty: Ty) -> Value {
        let engine = self.engine;
        let callers = if supply.by_caller { Handle::Caller.into() } else { Value::Det };
        match (engine.kind(ty), engine.class(ty)) {
            (TyKind::Param(at), _) if supply.active.contains(&at) => callers,
            (TyKind::Dyn(_) | TyKind::Callable { .. }, _) | (_, Class::Stream(Sink::Api)) => callers,
            (TyKind::Ref { mutable: true, target }, _) => {
                let contents = self.supply(supply, target);
                Target::at(self.allocate(contents)).pointer()
            }
            (TyKind::Ref { .. }, _) | (_, Class::Pointer { .. }) => self.supply(supply, engine.type_arg(ty, 0)),
            (_, Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_)) => {
                Value::sequence_of(self.supply(supply, engine.element_type(ty)))
            }
            (_, Class::Cell) if supply.by_caller => {
                let (contents, cell) = (self.supply(supply, engine.type_arg(ty, 0)), self.lost_cell(self.ty(ty)));
                self.add_to_cell(cell, &Detached.value(&contents));
                Value::Det
            }
            (_, Class::Cell) => {
                let contents = self.supply(supply, engine.type_arg(ty, 0));
                Handle::Cell(self.allocate(contents)).into()
            }
            (kind, _) => match engine.fields(ty) {
                Some(fields) => self.build_fields(supply, ty, &fields),
                None if matches!(kind, TyKind::Adt(..)) => {
                    let parts: Vec<_> = engine.type_args(ty).iter().map(|ty| self.supply(supply, *ty)).collect();
                    self.holding(&parts).opened(false).cut(0)
                }
                None => Value::Det,
            },
        }
    }

    fn build_fields(&mut self, supply: &mut Supply, ty: Ty, fields: &[(Field, Ty)]) -> Value {
        let engine = self.engine;
        let mut value = Value::Det;
        for (field, field_type) in fields {
            // Fields of one type share their memory, except where a qualifier tells them apart.
            let mut part = if engine.is_qualified(ty, *field) && engine.holds(*field_type, Content::Cell) {
                let shared = supply.built.extract_if(|_, value| value.measure().locations).collect::<Vec<_>>();
                let own = self.salted(*field, |frame| frame.supply(supply, *field_type));
                supply.built.retain(|_, value| !value.measure().locations);
                supply.built.extend(shared);
                own
            } else {
                self.supply(supply, *field_type)
            };
            if let (TyKind::Adt(id, _), true) = (engine.kind(ty), supply.by_caller) {
                part = part.join(engine.stored.borrow().fields.get(&(id, *field)).unwrap_or(&Value::Never));
            }
            let part = self.declare_field(ty, *field, part);
            if !part.is_plain() {
                value = value.modified(&[crate::domain::Projection::Field(*field)], &mut |_| part.clone());
            }
        }
        value
    }

    fn add_to_cell(&mut self, cell: Location, contents: &Value) {
        if !contents.is_plain() {
            let slot = self.slot(cell);
            self.store.set(cell, Slot { value: slot.value.join(contents), ..slot });
        }
    }

    /// Shows the caller a function's result, and what it wrote through the arguments.
    pub(super) fn export_all(&mut self, args: &[Typed], result: &Typed) {
        if !self.store.live {
            return;
        }
        let declared = self.engine.contract(self.instance.function);
        let taint = self.export(result, self.function.hides_result, &mut Seen::default());
        // A declared qualifier tells the caller what to expect.
        if declared.result.is_none() {
            self.emit(Sink::Api, Some(ApiExit::Result), &taint.into(), Keys::default());
        }
        for (at, arg) in args.iter().enumerate() {
            let mut is_written = false;
            arg.value.for_each_location(&mut |location| {
                is_written |= self.effects.written.iter().any(|it| it.location == location)
            });
            let is_cell = self.engine.class(self.engine.peeled(arg.ty)) == Class::Cell;
            let taint = if is_written || is_cell { self.export(arg, false, &mut Seen::default()) } else { Taint::NONE };
            if declared.result.is_none() && declared.param(at).is_none() {
                self.emit(Sink::Api, Some(ApiExit::Argument), &taint.into(), Keys::default());
            }
        }
    }

    pub(crate) fn exported_taint(&mut self, value: &Typed) -> Taint {
        self.export(value, false, &mut Seen::default())
    }

    /// What a caller can see of a value. What it cannot see is kept for later calls.
    #[expect(clippy::mutable_key_type, reason = "the one cell in a value takes no part in its hash")]
    fn export(&mut self, typed: &Typed, is_hidden: bool, seen: &mut Seen) -> Taint {
        let engine = self.engine;
        let (value, ty) = (&typed.value, engine.peeled(typed.ty));
        let is_own_iterator = is_hidden && engine.role_impl(Role::Next, &[ty]).is_some();
        let is_cell = engine.class(ty) == Class::Cell;
        if value.is_never() || (value.is_plain() && !is_own_iterator && !is_cell) || seen.len() > MOST_PARTS {
            return self.taint_of(value);
        }
        if !seen.insert((ty, value.clone())) {
            return Taint::NONE;
        }
        let mut part = |frame: &mut Self, value: Value, ty: Ty| frame.export(&Typed::new(value, ty), is_hidden, seen);
        if let Some(target) = engine.pointee(ty) {
            let value = self.dereference(value);
            return part(self, value, target);
        }
        if let Some(rule) = engine.properties(ty).says.filter(|_| !is_hidden && engine.program.item_type(ty).is_none())
        {
            return self.unsaid(&value.taint(), rule);
        }
        match (engine.kind(ty), engine.class(ty), engine.fields(ty).filter(|_| !is_own_iterator)) {
            (TyKind::Callable { result, .. } | TyKind::Future { output: result }, ..) => {
                let own = value.edit(|node| {
                    if let crate::domain::Shape::Leaf(leaf) = &mut node.shape {
                        leaf.handles.retain(|it| *it != Handle::Caller)
                    }
                });
                let returned = self.call_with_anything(&own, &Value::Det);
                part(self, returned, result)
            }
            (TyKind::Dyn(_), ..) => {
                let own = value.outline(None).union(&unknown_part(value).map_or(Taint::NONE, |it| self.taint_of(&it)));
                concrete_parts(value).into_iter().fold(own, |all, it| all.union(&self.export(&it, true, seen)))
            }
            (_, Class::Cell, _) => {
                let contents = self.open_cell(value, ty);
                let contents = self.load(&contents);
                part(self, contents, engine.type_arg(ty, 0))
            }
            (kind, _, Some(fields)) => {
                let mut taint = if engine.has_one_variant(ty) || value.constant().is_some() {
                    Taint::NONE
                } else {
                    value.outline(None)
                };
                let owner = if let TyKind::Adt(id, _) = kind { Some((id, engine.program.adt(id))) } else { None };
                for (field, ty) in fields {
                    match owner
                        .as_ref()
                        .map(|(id, adt)| (*id, &adt.variants[field.variant as usize].fields[field.index as usize]))
                    {
                        Some((_, declared)) if declared.annotation.is_some() => {}
                        Some((id, declared)) if !declared.public => {
                            self.store_field(id, field, &Typed::new(value.field(field), ty))
                        }
                        _ => taint.add(&part(self, value.field(field), ty)),
                    }
                }
                taint
            }
            (_, Class::Text, _) => self.taint_of(value),
            _ if value.as_sequence().is_some() || is_own_iterator => {
                let sequence = if is_own_iterator { self.items(typed) } else { value.to_sequence() };
                let said = Rule::ALL.iter().filter(|rule| {
                    !is_hidden && engine.holds(ty, Content::Saying(**rule)) && engine.class(ty) == Class::Opaque
                });
                let order = said.fold(sequence.order.clone(), |order, rule| self.unsaid(&order, *rule));
                sequence.len.union(&order).union(&part(self, sequence.element, engine.element_type(ty)))
            }
            _ => self.taint_of(value),
        }
    }

    /// The labels that a type which tells of `rule` does not account for.
    fn unsaid(&self, taint: &Taint, rule: Rule) -> Taint {
        // A deterministic core has no business with a clock, whatever its types say.
        if !self.engine.settings.entry_points.is_empty() {
            return taint.clone();
        }
        let record = self.engine.record.borrow();
        taint.filter(|label| match label {
            Label::Origin(id) => record.origin(*id).source.rule != rule,
            other => other.belongs_to_a_walk(),
        })
    }

    fn store_field(&mut self, owner: AdtId, field: Field, typed: &Typed) {
        if typed.value.is_plain() {
            return;
        }
        self.store_cells(typed, 0);
        let (value, span) = (Detached.value(&typed.value), self.span);
        let value = StoredAt(span).value(&value).without_plain_parts();
        let mut stored = self.engine.stored.borrow_mut();
        let Stored { fields, flattened, version, .. } = &mut *stored;
        let known = fields.entry((owner, field)).or_insert(Value::Det);
        let joined = known.join(&value).without_repeats(&Taint::NONE);
        if joined.measure().size > LARGEST_STORED {
            flattened.insert((owner, field));
        }
        let joined = if flattened.contains(&(owner, field)) { joined.cut(0) } else { joined };
        if joined != *known {
            *known = joined;
            *version += 1;
        }
    }

    /// Later calls find the cells of a stored value by their type.
    fn store_cells(&mut self, typed: &Typed, depth: u32) {
        let engine = self.engine;
        let ty = engine.peeled(typed.ty);
        if !typed.value.measure().locations || depth > DEEPEST_EXPORT || !engine.holds(ty, Content::Cell) {
            return;
        }
        let parts = match (engine.class(ty), engine.fields(ty)) {
            (Class::Cell | Class::SharedCell, _) => {
                let contents = self.open_cell(&typed.value, ty);
                let (contents, cell) = (self.load(&contents), self.lost_cell(ty));
                self.add_to_cell(cell, &Detached.value(&contents));
                vec![Typed::new(contents, engine.type_arg(ty, 0))]
            }
            (_, Some(fields)) => {
                fields.into_iter().map(|(field, ty)| Typed::new(typed.value.field(field), ty)).collect()
            }
            _ => vec![Typed::new(typed.value.element(), engine.element_type(ty))],
        };
        parts.iter().for_each(|part| self.store_cells(part, depth + 1));
    }
}

/// Keeps of a value what means the same in any other call.
struct Detached;

impl Rewrite for Detached {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels || measure.symbols || measure.locations
    }

    fn symbol(&self, _: crate::domain::Symbol) -> crate::domain::Meaning<'_> {
        crate::domain::Meaning::Nothing
    }

    fn label(&self, label: &Label) -> Option<Taint> {
        (!matches!(label, Label::Origin(_))).then_some(Taint::NONE)
    }

    fn location(&self, location: Location) -> Option<Vec<Place>> {
        (!matches!(location, Location::Global(_))).then(Vec::new)
    }
}

struct StoredAt(det_check_ir::Span);

impl Rewrite for StoredAt {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels
    }

    fn taint(&self, taint: &Taint) -> Taint {
        taint.step(self.0, StepKind::Stored)
    }
}
