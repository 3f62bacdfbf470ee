//! Running the workspace's `Drop` impls where values end.

use det_check_ir::spec::Class;
use det_check_ir::{Expr, ExprKind, Instance, Local, Ty, TyKind};

use super::{Frame, Target, Typed};
use crate::domain::{Location, Value};
use crate::types::Content;

/// How far into a recursive type its destructors are followed.
const DEEPEST_DROP: u32 = 4;

impl Frame<'_> {
    pub(super) fn drop_local(&mut self, local: Local) {
        if let Some(body) = self.body.clone().filter(|_| self.engine.has_destructors) {
            // A variable ends at the closing brace, or at the jump that leaves its block.
            let span = self.span;
            self.span.start = span.end.saturating_sub(1).max(span.start);
            self.drop_at(&Target::at(Location::Local(local)), body.locals[local.0 as usize].ty);
            self.span = span;
        }
    }

    /// Drops what a place holds, unless that was moved out. The type is as the body declares it.
    pub(super) fn drop_at(&mut self, target: &Target, ty: Ty) {
        if !(self.engine.has_destructors && self.store.live && self.engine.holds(self.ty(ty), Content::Destructor)) {
            return;
        }
        if target
            .places
            .iter()
            .all(|place| !place.location.is_on_the_stack() || self.store.get(place.location).is_some())
        {
            let value = self.peek(&target.places);
            self.drop_value(&Typed::new(value, self.ty(ty)));
        }
    }

    /// Only whole variables are seen to move. After a field does, it is dropped twice at worst.
    pub(super) fn move_out(&mut self, place: &Expr) {
        if let ExprKind::Local(local) | ExprKind::Temporary(local, _) = place.kind {
            self.store.remove(Location::Local(local));
        }
    }

    pub(crate) fn drop_value(&mut self, value: &Typed) {
        if self.engine.has_destructors {
            self.destroy(value, 0);
        }
    }

    fn destroy(&mut self, typed: &Typed, depth: u32) {
        let (engine, ty) = (self.engine, typed.ty);
        if typed.value.is_never() || !self.store.live || depth > DEEPEST_DROP || !engine.holds(ty, Content::Destructor)
        {
            return;
        }
        let mut value = typed.value.clone();
        if let TyKind::Adt(id, args) = engine.kind(ty)
            && let Some(function) = engine.program.adt(id).destructor
        {
            let instance = Instance { function, args };
            value =
                self.salted(ty, |frame| frame.lend(value, |frame, pointer| frame.call_body(&instance, &[pointer])).1);
        }
        let part = |frame: &mut Self, value: Value, ty: Ty| {
            frame.destroy(&Typed::new(value, ty), depth + 1);
            Value::Det
        };
        match (engine.fields(ty), engine.class(ty)) {
            (Some(fields), _) => {
                for (field, ty) in fields.into_iter().filter(|(_, ty)| engine.holds(*ty, Content::Destructor)) {
                    match field.only {
                        true => part(self, value.field(field), ty),
                        false => self.perhaps(&value.outline(None), |frame| part(frame, value.field(field), ty)),
                    };
                }
            }
            _ if matches!(engine.kind(ty), TyKind::Dyn(_)) => {
                let known = super::call::concrete_parts(&value);
                known.into_iter().for_each(|inner| drop(part(self, inner.value, inner.ty)));
            }
            (_, Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_)) => {
                let (elements, element_type) = (self.items(&typed.with(value, ty)), engine.element_type(ty));
                self.walk(&elements, None, &mut |frame, element| part(frame, element, element_type));
            }
            (_, Class::Cell) => {
                let contents = self.cells(&value, ty);
                let contents = self.load(&contents);
                part(self, contents, engine.type_arg(ty, 0));
            }
            (_, Class::Pointer { .. }) => drop(part(self, value, engine.type_arg(ty, 0))),
            _ => engine.type_args(ty).iter().for_each(|ty| drop(part(self, value.flattened(), *ty))),
        }
    }
}
