//! The qualifiers on fields and statics: what may be put there, and what a read yields.

use det_check_ir::spec::Class;
use det_check_ir::{Annotation, Determinism, Span};

use super::demand;
use crate::body::frame::{Frame, Typed};
use crate::body::memory;
use crate::domain::{FieldIndex, Label, OriginKind, Projection, Relabel, Rewrite, Target, Value, Variant};
use crate::facts::{Blame, Content, Declared, Excess, Position, without_origins};
use crate::program::{Expr, ExprKind, Static, Ty};

pub(crate) fn member(frame: &Frame<'_>, expr: &Expr) -> Option<(Declared, Ty)> {
    match &expr.kind {
        ExprKind::Field { base, index, count } => frame
            .facts
            .contracts
            .field_annotation(frame.types.peeled(frame.ty(base.ty)), FieldIndex::of_struct(*index, *count)),
        ExprKind::Static(id) => {
            let declared = frame.types.program.static_(*id);
            Some((static_declaration(declared, declared.annotation.as_ref()?), declared.ty))
        }
        _ => None,
    }
}

/// Gives what is read from a parameter, field or static its declared qualifier, which originates here.
pub(crate) fn after_read(frame: &mut Frame<'_>, expr: &Expr, value: Value) -> Value {
    if !frame.facts.contracts.in_use {
        return value;
    }
    if let Some((declared, ty)) = member(frame, expr) {
        return read_member(frame, &declared, ty, value, expr.span);
    }
    match frame.obligations.has_parameters && matches!(expr.kind, ExprKind::Local(_) | ExprKind::Deref(_)) {
        true => frame.at(expr, |frame| {
            let adopt = |label: &Label| {
                let origin = label.origin().filter(|it| it.kind == OriginKind::Declared)?;
                Some(frame.origin(origin.source.clone(), OriginKind::Real).into())
            };
            Relabel(adopt).value(&value)
        }),
        false => value,
    }
}

pub(crate) fn read_member(frame: &mut Frame<'_>, declared: &Declared, ty: Ty, value: Value, span: Span) -> Value {
    let types = frame.types;
    let fixed = frame.facts.contracts.fix(&declared.qualifier, Determinism::NonDet, ty, Position::Result);
    let name = declared.subject.split('`').nth(1).unwrap_or_default();
    let taint = demand::declared_origin(frame, name, span, &fixed, OriginKind::Real);
    if types.class(types.referent(ty)) == Class::Cell {
        let (cell, contents) = (memory::cells_of(frame, &value, ty), types.type_arg(types.referent(ty), 0));
        memory::requalify(frame, &cell, &mut |old| {
            frame.facts.contracts.raise(&without_origins(old), contents, &fixed, &taint)
        });
        demand::add_guard(frame, cell, contents, declared.clone(), Position::Result, Blame::Here, true);
        return value;
    }
    // What the qualifier allows is replaced. The rest comes from the struct around the field.
    let mut excess = Excess::default();
    frame.facts.contracts.conform(&value, ty, &fixed, &mut excess);
    frame.facts.contracts.raise(&without_origins(&value), ty, &fixed, &taint).under(&excess.value.union(&excess.order))
}

/// A field that a pattern looks at, and its type.
pub(crate) fn match_field(
    frame: &mut Frame<'_>,
    owner: Ty,
    field: FieldIndex,
    value: Value,
    target: Option<&Target>,
    span: Span,
) -> (Value, Ty) {
    let types = frame.types;
    if !frame.facts.contracts.in_use {
        return (value, owner);
    }
    let owner = types.referent(owner);
    let Some((declared, ty)) = frame.facts.contracts.field_annotation(owner, field) else {
        return (value, types.field_type(owner, field).unwrap_or(types.unknown));
    };
    target
        .into_iter()
        .for_each(|it| demand::add_guard(frame, it.clone(), ty, declared.clone(), Position::Result, Blame::Here, true));
    (read_member(frame, &declared, ty, value, span), ty)
}

pub(crate) fn check_field(
    frame: &mut Frame<'_>,
    owner: Ty,
    variant: u32,
    index: u32,
    expr: &Expr,
    value: Value,
) -> Value {
    let field = FieldIndex { variant: Variant::at(variant), index, count: 0, only: true };
    let Some((declared, ty)) =
        frame.facts.contracts.in_use.then(|| frame.facts.contracts.field_annotation(frame.ty(owner), field)).flatten()
    else {
        return value;
    };
    let fixed = frame.facts.contracts.fix(&declared.qualifier, Determinism::NonDet, ty, Position::Result);
    let value = demand::demand(frame, &Typed::at(value, ty, Some(expr.span)), &declared, &fixed, Blame::Here);
    declare_field(frame, frame.ty(owner), field, value)
}

/// What a field holds for code that reads it without naming it, as derived impls do.
pub(crate) fn declare_field(frame: &mut Frame<'_>, owner: Ty, field: FieldIndex, value: Value) -> Value {
    let Some((declared, ty)) = frame.facts.contracts.field_annotation(owner, field) else { return value };
    let fixed = frame.facts.contracts.fix(&declared.qualifier, Determinism::NonDet, ty, Position::Result);
    let name = declared.subject.split('`').nth(1).unwrap_or_default();
    let taint = demand::declared_origin(frame, name, declared.span.unwrap_or(frame.span), &fixed, OriginKind::Declared);
    if frame.types.holds(ty, Content::Cell) {
        value
    } else {
        frame.facts.contracts.raise(&without_origins(&value), ty, &fixed, &taint)
    }
}

pub(crate) fn with_declared_fields(frame: &mut Frame<'_>, value: &Value, ty: Ty) -> Value {
    let ty = frame.types.peeled(ty);
    let fields = frame
        .types
        .fields(ty)
        .unwrap_or_default()
        .iter()
        .copied()
        .filter(|(field, _)| frame.facts.contracts.field_annotation(ty, *field).is_some());
    fields.collect::<Vec<_>>().into_iter().fold(value.clone(), |whole, (field, _)| {
        let part = declare_field(frame, ty, field, whole.field(field));
        if part.is_never() { whole } else { whole.modified(&[Projection::Field(field)], &mut |_| part.clone()) }
    })
}

pub(crate) fn check_initializer(frame: &mut Frame<'_>, declared: &Static, value: Value) -> Value {
    let (Some(annotation), Some(body)) =
        (&declared.annotation, declared.initializer.and_then(|it| frame.facts.program.body(it)))
    else {
        return value;
    };
    let fixed = frame.facts.contracts.fix(&annotation.qualifier, Determinism::NonDet, declared.ty, Position::Result);
    let (held, ty) = demand::writable_part(frame, &value, declared.ty)
        .map_or((value.clone(), declared.ty), |(target, ty)| (frame.store.load(&target), ty));
    let typed = Typed::at(held, ty, Some(body.value.tail().span));
    demand::demand(frame, &typed, &static_declaration(declared, annotation), &fixed, Blame::Here);
    without_origins(&value)
}

fn static_declaration(declared: &Static, annotation: &Annotation) -> Declared {
    Declared::new(annotation, format!("the static `{}`", declared.name))
}
