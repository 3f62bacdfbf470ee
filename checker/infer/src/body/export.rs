//! What the caller of a library can see of a value.

use det_check_ir::spec::{Class, Role};
use det_check_ir::{ApiExit, Rule};
use rustc_hash::FxHashSet;

use super::frame::{Frame, Typed};
use super::models::sequence;
use super::{memory, outputs};
use crate::domain::{FieldIndex, Kinds, Taint, Value};
use crate::facts::Content;
use crate::limits::MOST_PARTS_OF_A_CALLBACK;
use crate::program::{Ty, TyKind};
use crate::summary::{Channel, Destination, Output};

/// One look at a value.
pub(crate) struct Export {
    /// The parts so far, so that it goes round a recursive type once.
    seen: FxHashSet<(Ty, Value)>,
    most_parts: usize,
    /// The private fields of the value, by the type that has each.
    pub(crate) hidden: Vec<(Ty, FieldIndex, Typed)>,
}

impl Export {
    pub(crate) fn new(most_parts: usize) -> Export {
        Export { seen: FxHashSet::default(), most_parts, hidden: Vec::new() }
    }

    /// Goes on to another value, whose parts may be equal to some that have been looked at.
    pub(crate) fn start_over(&mut self) {
        self.seen.clear();
    }
}

/// Hands values to a callback, which the caller of a library may have supplied.
pub(crate) fn call_back(frame: &mut Frame<'_>, callback: &Value, args: &[Typed]) {
    if args.is_empty() || outputs::callers_in(frame, callback, ApiExit::Callback).is_empty() {
        return;
    }
    let mut export = Export::new(MOST_PARTS_OF_A_CALLBACK);
    let shown = args.iter().fold(Taint::NONE, |all, arg| all.union(&visible_taint(frame, arg, false, &mut export)));
    outputs::emit_to_caller(frame, callback, ApiExit::Callback, &shown.into());
    // What is hidden in an input is its owner's to account for.
    for (owner, field, part) in export.hidden.into_iter().filter(|(.., part)| part.value.measure().causes) {
        let output = Output::of(part.value.taint().without_inputs());
        frame.effects.add_output(Destination::anywhere(Channel::Field(owner, field)), output);
    }
}

/// What a caller can see of a value. Its type `is_hidden` behind `impl Trait` or `dyn`.
pub(crate) fn visible_taint(frame: &mut Frame<'_>, typed: &Typed, is_hidden: bool, export: &mut Export) -> Taint {
    let types = frame.types;
    let (value, ty) = (&typed.value, types.peeled(typed.ty));
    let is_own_iterator = is_hidden && types.role_impl(Role::Next, &[ty]).is_some();
    let is_cell = types.class(ty) == Class::Cell;
    if value.is_never() || (value.is_plain() && !is_own_iterator && !is_cell) || export.seen.len() > export.most_parts {
        return frame.store.taint_of(value);
    }
    if !export.seen.insert((ty, value.clone())) {
        return Taint::NONE;
    }
    if let Some(target) = types.pointee(ty) {
        return visible_taint(frame, &Typed::new(frame.store.dereference(value), target), is_hidden, export);
    }
    if let Some(rule) = types.properties(ty).says.filter(|_| !is_hidden && types.program.item_type(ty).is_none()) {
        return unsaid(frame, &value.taint(), rule);
    }
    match (types.kind(ty), types.class(ty), types.fields(ty).filter(|_| !is_own_iterator)) {
        // Whoever supplied code that is passed on answers for it.
        (TyKind::Callable { .. } | TyKind::Future { .. }, ..) if !value.inputs().is_empty() => value.outline(None),
        (TyKind::Callable { result, .. } | TyKind::Future { output: result }, ..) => {
            let own = value.with_only(Kinds::ALL.without(Kinds::CALLER));
            let returned = frame.call_with_anything(&Typed::new(own, ty), &Value::Det);
            visible_taint(frame, &Typed::new(returned, result), is_hidden, export)
        }
        (TyKind::Dyn(_), ..) => {
            let own =
                value.outline(None).union(&value.unknown_part().map_or(Taint::NONE, |it| frame.store.taint_of(&it)));
            value
                .concrete_parts()
                .into_iter()
                .fold(own, |all, (ty, it)| all.union(&visible_taint(frame, &Typed::new(it, ty), true, export)))
        }
        (_, Class::Cell, _) => {
            let contents = memory::open_cell(frame, value, ty);
            visible_taint(frame, &Typed::new(frame.store.load(&contents), types.type_arg(ty, 0)), is_hidden, export)
        }
        (_, _, Some(fields)) => visible_in_fields(frame, &Typed::new(value.clone(), ty), fields, is_hidden, export),
        (_, Class::Text, _) => frame.store.taint_of(value),
        _ if value.as_sequence().is_some() || is_own_iterator || value.measure().inputs && types.is_collection(ty) => {
            let sequence = if is_own_iterator { sequence::items(frame, typed) } else { value.to_sequence() };
            let is_said = |rule: &&Rule| {
                !is_hidden && types.holds(ty, Content::Saying(**rule)) && types.class(ty) == Class::Opaque
            };
            let order = Rule::ALL
                .iter()
                .filter(is_said)
                .fold(sequence.order.clone(), |order, rule| unsaid(frame, &order, *rule));
            let element =
                visible_taint(frame, &Typed::new(sequence.element, types.element_type(ty)), is_hidden, export);
            sequence.len.union(&order).union(&element)
        }
        _ => frame.store.taint_of(value),
    }
}

fn visible_in_fields(
    frame: &mut Frame<'_>,
    whole: &Typed,
    fields: &[(FieldIndex, Ty)],
    is_hidden: bool,
    export: &mut Export,
) -> Taint {
    let (types, value) = (frame.types, &whole.value);
    let mut taint =
        if types.has_one_variant(whole.ty) || value.constant().is_some() { Taint::NONE } else { value.outline(None) };
    let owner = if let TyKind::Adt(id, _) = types.kind(whole.ty) { Some(types.program.adt(id)) } else { None };
    for &(field, ty) in fields {
        let part = Typed::new(value.field(field), ty);
        match owner.map(|adt| &adt.variants[field.variant.position()][field.index as usize]) {
            Some(declared) if declared.annotation.is_some() => {}
            Some(declared) if !declared.public => {
                export.hidden.extend((!part.value.is_plain()).then_some((whole.ty, field, part)))
            }
            _ => taint.add(&visible_taint(frame, &part, is_hidden, export)),
        }
    }
    taint
}

/// The labels that a type which tells of `rule` does not account for.
fn unsaid(frame: &Frame<'_>, taint: &Taint, rule: Rule) -> Taint {
    // A deterministic core has no business with a clock, whatever its types say.
    if !frame.facts.settings.entry_points.is_empty() {
        return taint.clone();
    }
    let others = taint.without_inputs().filter(|label| label.origin().is_some_and(|it| it.source.rule != rule));
    others.union(&taint.across_iterations())
}
