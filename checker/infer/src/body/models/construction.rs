//! `Clone`, `Default` and `From`, which follow the structure of a type unless the workspace says otherwise.

use det_check_ir::spec::{Class, Role};

use super::{collection, sequence, state};
use crate::body::apply::Operands;
use crate::body::frame::{Frame, Typed};
use crate::body::order::walk;
use crate::body::{apply, control, dependency, memory, operations};
use crate::domain::{Fact, FieldIndex, Part, Path, Projection, Referent, Sequence, Taint, Value, Variant};
use crate::facts::Content;
use crate::limits::DEEPEST_NESTING;
use crate::program::{Ty, TyKind, hash_of};
use crate::summary::Subject;

pub(crate) fn cloned(frame: &mut Frame<'_>, value: &Value, ty: Ty) -> Value {
    let types = frame.types;
    let is_shared = matches!(types.kind(ty), TyKind::Ref { .. })
        || matches!(types.class(ty), Class::Pointer { shared: true } | Class::SharedCell);
    if types.class(ty) == (Class::Pointer { shared: true }) {
        state::note_use(frame, &Typed::new(value.clone(), ty));
    }
    if value.is_never() || is_shared || !(types.is_special_for(Role::Clone, ty) || types.holds(ty, Content::OwnCell)) {
        return value.clone();
    }
    match types.role_impl(Role::Clone, &[ty]) {
        Some(own) => apply::call_body(frame, &own, std::slice::from_ref(value)),
        None if types.may_recur(ty) && !value.is_closed() => {
            apply::call_subject(frame, Subject::Clone(ty), std::slice::from_ref(value), Operands::default())
        }
        None => clone_parts(frame, value, ty),
    }
}

/// The body of [`Subject::Clone`].
pub(crate) fn clone_parts(frame: &mut Frame<'_>, value: &Value, ty: Ty) -> Value {
    let types = frame.types;
    match (types.fields(ty), types.class(ty)) {
        (Some(fields), _) => fields.iter().fold(value.clone(), |copy, &(field, ty)| {
            let part = value.field(field);
            let cloned = frame.with_subsite(field, |frame| match field.only {
                true => cloned(frame, &part, ty),
                false if types.is_special_for(Role::Clone, ty) || types.holds(ty, Content::OwnCell) => {
                    control::perhaps(frame, &Taint::NONE, |frame| cloned(frame, &part, ty))
                }
                false => part.clone(),
            });
            if cloned == part || cloned.is_never() {
                copy
            } else {
                copy.modified(&[Projection::Field(field)], &mut |_| cloned.clone())
            }
        }),
        (_, Class::Cell) => {
            let contents = memory::open_cell(frame, value, ty);
            let contents = frame.store.load(&contents);
            let contents = cloned(frame, &contents, types.type_arg(ty, 0));
            Referent::Cell(memory::allocate(frame, contents, types.cell_tag(ty))).into()
        }
        (_, Class::Pointer { .. }) => cloned(frame, value, types.type_arg(ty, 0)),
        (_, Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_)) => {
            let element_type = types.element_type(ty);
            let sequence = if types.is_special_for(Role::Clone, ty) {
                sequence::items(frame, &Typed::new(value.clone(), ty))
            } else {
                value.to_sequence()
            };
            let copies =
                sequence::mapped(frame, &sequence, &mut |frame, element| cloned(frame, &element, element_type));
            Sequence { pending: Value::Never, order: value.to_sequence().order, ..copies }.into()
        }
        _ => value.clone(),
    }
}

pub(crate) fn default_value(frame: &mut Frame<'_>, ty: Ty) -> Value {
    default_at(frame, ty, 0)
}

fn default_at(frame: &mut Frame<'_>, ty: Ty, depth: u32) -> Value {
    let types = frame.types;
    dependency::note_impl(frame, types.library.role(Role::Default), &[ty]);
    for method in types.library.role(Role::Default) {
        if types.local_impl(*method, &[ty]).is_some() || types.library.for_type(*method, ty).is_some() {
            return frame.call(&types.method_at(*method, &[ty]), &[], ty);
        }
    }
    let derived = || types.library.role(Role::Default).iter().find_map(|method| types.fields_for(*method, ty));
    match (types.class(ty), derived()) {
        _ if depth > DEEPEST_NESTING => Value::Det,
        // An array has elements from the start.
        _ if let TyKind::Slice(element) = types.kind(ty) => Value::sequence_of(default_at(frame, element, depth + 1)),
        (Class::Sequence | Class::Heap | Class::Text | Class::Set(_) | Class::Map(_), _) => Sequence::default().into(),
        (Class::Optional { present }, _) => Value::data(1 - present, false, Vec::new()),
        (Class::Pointer { .. }, _) => default_at(frame, types.type_arg(ty, 0), depth + 1),
        (Class::Cell, _) => {
            let contents = default_at(frame, types.type_arg(ty, 0), depth + 1);
            Referent::Cell(memory::allocate(frame, contents.opened(false), types.cell_tag(ty))).into()
        }
        (_, Some(fields)) if types.has_one_variant(ty) => {
            // The seed of a dependency's table is its own affair.
            let is_muted = |part| types.is_seeded_table(ty) && types.is_seed(part);
            let fields = fields.iter().map(|&(field, ty)| match is_muted(ty) {
                true => Value::Det,
                false => frame.with_subsite(field, |frame| default_at(frame, ty, depth + 1)),
            });
            Value::tuple(fields.collect())
        }
        _ => Fact::Constant(hash_of(ty)).into(),
    }
}

pub(crate) fn converted(frame: &mut Frame<'_>, source: &Typed, ty: Ty) -> Value {
    let types = frame.types;
    if source.ty == ty {
        return source.value.clone();
    }
    dependency::note_impl(frame, types.library.role(Role::From), &[ty, source.ty]);
    for method in types.library.role(Role::From) {
        if types.local_impl(*method, &[ty, source.ty]).is_some() || types.library.for_type(*method, ty).is_some() {
            return frame.call(&types.method_at(*method, &[ty, source.ty]), std::slice::from_ref(source), ty);
        }
    }
    let (from, to) = (types.referent(source.ty), types.peeled(ty));
    let is_collection = |ty| matches!(types.class(ty), Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_));
    match (types.class(to), types.kind(to)) {
        _ if types.peeled(source.ty) == to => source.value.clone(),
        (_, TyKind::Dyn(_)) if types.holds(from, Content::Local) && !source.value.is_failure() => {
            frame.summaries.note_erasure(from, to);
            operations::erase(frame, &source.value, from, false)
        }
        (Class::Cell, _) => Referent::Cell(memory::allocate(frame, source.value.clone(), types.cell_tag(to))).into(),
        (Class::Optional { present }, _) if types.class(from) != types.class(to) => {
            Value::data(present, false, vec![source.value.clone()])
        }
        _ if is_collection(to) && is_collection(from) => collected(frame, source, to),
        (Class::Text, _) | (_, TyKind::Int { .. }) => operations::image(frame, &source.value, &[]),
        _ if is_collection(from) => {
            let elements = sequence::items(frame, source).into();
            operations::holding(frame, &[elements])
        }
        _ if types.has_referents(&source.value, source.ty)
            && source.value.fact().is_none_or(|it| *it == Fact::Input) =>
        {
            operations::holding(frame, std::slice::from_ref(&source.value))
        }
        _ => operations::image(frame, &source.value, &[]),
    }
}

pub(crate) fn collected(frame: &mut Frame<'_>, source: &Typed, ty: Ty) -> Value {
    let types = frame.types;
    let (sequence, element_type) = (sequence::items(frame, source), types.element_type(source.ty));
    let sequence = Sequence { pending: Value::Never, complete: false, ..sequence };
    let list = source.with(sequence.clone().into(), types.slice(element_type));
    dependency::note_impl(frame, types.library.role(Role::FromIter), &[ty, element_type]);
    if let Some(from_iter) = types.role_impl(Role::FromIter, &[ty, element_type]) {
        return apply::call_body(frame, &from_iter, &[list.value]);
    }
    let ty = types.peeled(ty);
    if let Some(method) =
        types.library.role(Role::FromIter).iter().find(|it| types.library.for_type(**it, ty).is_some())
    {
        return frame.call(&types.method_at(*method, &[ty]), &[list], ty);
    }
    match (types.class(ty), types.kind(ty)) {
        (Class::Sequence, _) => list.value,
        (Class::Heap, _) => sequence.without_runs().into(),
        (Class::Text, _) => {
            let element =
                if sequence.element.is_never() { Value::Never } else { operations::mix(frame, &[sequence.element], 0) };
            Sequence { len: sequence.len, order: sequence.order, element, ..Sequence::default() }.into()
        }
        (Class::Optional { present }, _) => collected_unless_absent(frame, &list, present, types.type_arg(ty, 0)),
        (Class::Set(_) | Class::Map(_), _) | (_, TyKind::Tuple(_)) => {
            let empty = default_value(frame, ty);
            let (_, filled) = memory::lend(frame, empty, |frame, pointer| {
                let collection = Typed::new(pointer, types.reference(ty, true));
                walk::walk(frame, &sequence, None, &mut |frame, element| {
                    collection::add(frame, &collection, &Typed::new(element, element_type));
                    Value::Det
                });
                Value::Det
            });
            if sequence.single && types.is_collection(ty) { filled.with_one_at_most() } else { filled }
        }
        _ => operations::holding(frame, &[list.value]),
    }
}

/// Collects what the elements hold, or stops at the first that holds nothing.
fn collected_unless_absent(frame: &mut Frame<'_>, list: &Typed, present: u32, inner: Ty) -> Value {
    let (depth, absent) = (frame.depth(), 1 - present);
    let element_type = frame.types.element_type(list.ty);
    let fields = frame.types.fields(frame.types.peeled(element_type)).unwrap_or_default();
    let has_error = fields.iter().any(|(field, _)| field.variant == Variant::at(absent)) || present == 0;
    control::scoped(frame, None, |frame| {
        walk::walk(frame, &list.value.to_sequence(), None, &mut |frame, element| {
            let (can_stop, can_go_on) = element.can_be(absent);
            let error = has_error.then(|| element.field(FieldIndex::payload(absent)).or_det());
            let paths = [can_stop.then_some(true), can_go_on.then_some(false)];
            control::choose(frame, &element.outline(None), paths.into_iter().flatten(), |frame, stops| match stops {
                true => control::exit(frame, depth, Value::data(absent, false, error.iter().cloned().collect())),
                false => Value::Det,
            })
        });
        let sequence = list.value.to_sequence();
        let payload = [Part::Field(FieldIndex::payload(present))];
        let unique = sequence.unique.iter().filter_map(|it| Some(Path::new(it.parts().strip_prefix(&payload)?)));
        let element = sequence.element.field(FieldIndex::payload(present));
        let payloads = Sequence { element, unique: unique.collect(), sorted_by: Vec::new(), ..sequence.clone() };
        let payloads = list.with(payloads.into(), frame.types.slice(frame.types.type_arg(element_type, 0)));
        Value::data(present, false, vec![collected(frame, &payloads, inner).or_det()])
    })
}
