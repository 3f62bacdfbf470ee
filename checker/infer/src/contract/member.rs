//! The qualifiers on fields and statics: what may be put there, and what a read yields.

use det_check_ir::{Annotation, Determinism, Expr, ExprKind, Span, Static, Ty, TyKind};

use super::body::tail;
use super::qualify::{Excess, Position, without_origins};
use super::{Blame, Declared};
use crate::domain::{Field, Label, Relabel, Rewrite, Value};
use crate::engine::Engine;
use crate::interpret::{Frame, Target, Typed};
use crate::record::Standing;
use crate::types::Content;

impl Engine<'_> {
    pub(super) fn field_annotation(&self, ty: Ty, field: Field) -> Option<(Declared, Ty)> {
        let TyKind::Adt(id, args) = self.kind(ty) else { return None };
        let adt = self.contracts.in_use.then(|| self.program.adt(id))?;
        let declared = adt.variants.get(field.variant as usize)?.fields.get(field.index as usize)?;
        let annotation = declared.annotation.as_ref()?;
        Some((
            Declared::new(annotation, format!("the field `{}` of `{}`", declared.name, adt.name)),
            self.substitute(declared.ty, &args),
        ))
    }
}

impl Frame<'_> {
    pub(super) fn member(&self, expr: &Expr) -> Option<(Declared, Ty)> {
        match &expr.kind {
            ExprKind::Field { base, index, count } => {
                self.engine.field_annotation(self.engine.peeled(self.ty(base.ty)), Field::of_struct(*index, *count))
            }
            ExprKind::Static(id) => {
                let declared = self.engine.program.static_(*id);
                Some((static_declaration(&declared, declared.annotation.as_ref()?), declared.ty))
            }
            _ => None,
        }
    }

    /// Gives what is read from a parameter, field or static its declared qualifier, which originates here.
    pub(crate) fn after_read(&mut self, expr: &Expr, value: Value) -> Value {
        if !self.engine.contracts.in_use {
            return value;
        }
        if let Some((declared, ty)) = self.member(expr) {
            return self.read_member(&declared, ty, value, expr.span);
        }
        match self.obligations.has_parameters && matches!(expr.kind, ExprKind::Local(_) | ExprKind::Deref(_)) {
            true => {
                self.at(expr, |frame| Relabel(|label: &Label| frame.adopt(label, Standing::Declared)).value(&value))
            }
            false => value,
        }
    }

    fn read_member(&mut self, declared: &Declared, ty: Ty, value: Value, span: Span) -> Value {
        let engine = self.engine;
        let fixed = engine.fix(&declared.qualifier, Determinism::NonDet, ty, Position::Result);
        let name = declared.subject.split('`').nth(1).unwrap_or_default();
        let taint = self.declared_origin(name, span, &fixed, Standing::Real);
        if engine.class(engine.referent(ty)) == det_check_ir::spec::Class::Cell {
            let (cell, contents) = (self.cells(&value, ty), engine.type_arg(engine.referent(ty), 0));
            self.requalify(&cell, &mut |old| engine.raise(&without_origins(old), contents, &fixed, &taint));
            self.guard(cell, contents, declared.clone(), Position::Result, Blame::Here, true);
            return value;
        }
        // What the qualifier allows is replaced. The rest comes from the struct around the field.
        let mut excess = Excess::default();
        engine.conform(&value, ty, &fixed, &mut excess);
        engine.raise(&without_origins(&value), ty, &fixed, &taint).under(&excess.value.union(&excess.order))
    }

    /// A field that a pattern looks at, and its type.
    pub(crate) fn match_field(
        &mut self,
        owner: Ty,
        field: Field,
        value: Value,
        target: Option<&Target>,
        span: Span,
    ) -> (Value, Ty) {
        let engine = self.engine;
        if !engine.contracts.in_use {
            return (value, owner);
        }
        let owner = engine.referent(owner);
        let Some((declared, ty)) = engine.field_annotation(owner, field) else {
            let fields = engine.fields(owner).unwrap_or_default();
            return (value, fields.into_iter().find(|(it, _)| *it == field).map_or(engine.unknown, |(_, ty)| ty));
        };
        target
            .into_iter()
            .for_each(|it| self.guard(it.clone(), ty, declared.clone(), Position::Result, Blame::Here, true));
        (self.read_member(&declared, ty, value, span), ty)
    }

    pub(crate) fn check_field(&mut self, owner: Ty, variant: u32, index: u32, expr: &Expr, value: Value) -> Value {
        let engine = self.engine;
        let field = Field { variant, index, count: 0, only: true };
        let Some((declared, ty)) =
            engine.contracts.in_use.then(|| engine.field_annotation(self.ty(owner), field)).flatten()
        else {
            return value;
        };
        let fixed = engine.fix(&declared.qualifier, Determinism::NonDet, ty, Position::Result);
        let value = self.demand(&Typed { value, ty, span: Some(expr.span) }, &declared, &fixed, Blame::Here);
        self.declare_field(self.ty(owner), field, value)
    }

    /// What a field holds for code that reads it without naming it, as derived impls do.
    pub(crate) fn declare_field(&mut self, owner: Ty, field: Field, value: Value) -> Value {
        let Some((declared, ty)) = self.engine.field_annotation(owner, field) else { return value };
        let fixed = self.engine.fix(&declared.qualifier, Determinism::NonDet, ty, Position::Result);
        let name = declared.subject.split('`').nth(1).unwrap_or_default();
        let taint = self.declared_origin(name, declared.span.unwrap_or(self.span), &fixed, Standing::Declared);
        if self.engine.holds(ty, Content::Cell) {
            value
        } else {
            self.engine.raise(&without_origins(&value), ty, &fixed, &taint)
        }
    }

    pub(super) fn with_declared_fields(&mut self, value: &Value, ty: Ty) -> Value {
        let ty = self.engine.peeled(ty);
        let fields = self
            .engine
            .fields(ty)
            .unwrap_or_default()
            .into_iter()
            .filter(|(field, _)| self.engine.field_annotation(ty, *field).is_some());
        fields.collect::<Vec<_>>().into_iter().fold(value.clone(), |whole, (field, _)| {
            let part = self.declare_field(ty, field, whole.field(field));
            if part.is_never() {
                whole
            } else {
                whole.modified(&[crate::domain::Projection::Field(field)], &mut |_| part.clone())
            }
        })
    }

    pub(crate) fn check_initializer(&mut self, declared: &Static, value: Value) -> Value {
        let (Some(annotation), Some(body)) = (&declared.annotation, self.body.clone()) else { return value };
        let fixed = self.engine.fix(&annotation.qualifier, Determinism::NonDet, declared.ty, Position::Result);
        let (held, ty) = self
            .writable_part(&value, declared.ty)
            .map_or((value.clone(), declared.ty), |(target, ty)| (self.load(&target), ty));
        let typed = Typed { value: held, ty, span: Some(tail(&body.value).span) };
        self.demand(&typed, &static_declaration(declared, annotation), &fixed, Blame::Here);
        without_origins(&value)
    }
}

fn static_declaration(declared: &Static, annotation: &Annotation) -> Declared {
    Declared::new(annotation, format!("the static `{}`", declared.name))
}
