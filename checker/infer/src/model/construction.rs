//! `Clone`, `Default` and `From`, which follow the structure of a type unless the workspace says otherwise.

use det_check_ir::spec::{Class, Role};
use det_check_ir::{Ty, TyKind};

use crate::domain::{Fact, Handle, Projection, Sequence, Value, hash_of};
use crate::interpret::{Frame, Typed};
use crate::types::Content;

/// How far into a recursive type a value is built.
const DEEPEST: u32 = 6;

impl Frame<'_> {
    pub(super) fn cloned(&mut self, original: &Typed) -> Value {
        self.clone_at(&original.value, original.ty, &[])
    }

    /// A recursive type is copied as it is where it turns up inside the types `around` it.
    fn clone_at(&mut self, value: &Value, ty: Ty, around: &[Ty]) -> Value {
        let engine = self.engine;
        let inside = &[around, &[ty]].concat();
        let is_own = engine.library.role(Role::Clone).iter().any(|it| engine.holds(ty, Content::Special(*it)));
        let is_shared = matches!(engine.kind(ty), TyKind::Ref { .. })
            || matches!(engine.class(ty), Class::Pointer { shared: true } | Class::SharedCell);
        if value.is_never()
            || is_shared
            || around.len() > DEEPEST as usize
            || around.contains(&ty)
            || !(is_own || engine.holds(ty, Content::OwnCell))
        {
            return value.clone();
        }
        if let Some(own) = engine.role_impl(Role::Clone, &[ty]) {
            return self.call_body(&own, std::slice::from_ref(value));
        }
        match (engine.fields(ty), engine.class(ty)) {
            (Some(fields), _) => fields.into_iter().fold(value.clone(), |copy, (field, ty)| {
                let part = value.field(field);
                let cloned = self.salted(field, |frame| frame.clone_at(&part, ty, inside));
                if cloned == part || cloned.is_never() {
                    copy
                } else {
                    copy.modified(&[Projection::Field(field)], &mut |_| cloned.clone())
                }
            }),
            (_, Class::Cell) => {
                let contents = self.open_cell(value, ty);
                let contents = self.load(&contents);
                let contents = self.clone_at(&contents, engine.type_arg(ty, 0), inside);
                Handle::Cell(self.allocate(contents)).into()
            }
            (_, Class::Pointer { .. }) => self.clone_at(value, engine.type_arg(ty, 0), inside),
            (_, Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_)) => {
                let element_type = engine.element_type(ty);
                let sequence = if is_own { self.items(&Typed::new(value.clone(), ty)) } else { value.to_sequence() };
                let copies =
                    self.mapped(&sequence, &mut |frame, element| frame.clone_at(&element, element_type, inside));
                Sequence { pending: Value::Never, order: value.to_sequence().order, ..copies }.into()
            }
            _ => value.clone(),
        }
    }

    pub(crate) fn default_value(&mut self, ty: Ty) -> Value {
        self.default_at(ty, 0)
    }

    fn default_at(&mut self, ty: Ty, depth: u32) -> Value {
        let engine = self.engine;
        for method in engine.library.role(Role::Default) {
            if engine.local_impl(*method, &[ty]).is_some() || engine.library.for_type(*method, ty).is_some() {
                return self.call(&engine.method_at(*method, &[ty]), &[], ty);
            }
        }
        match (engine.class(ty), engine.fields(ty)) {
            _ if depth > DEEPEST => Value::Det,
            // An array has elements from the start.
            _ if let TyKind::Slice(element) = engine.kind(ty) => {
                Value::sequence_of(self.default_at(element, depth + 1))
            }
            (Class::Sequence | Class::Heap | Class::Text | Class::Set(_) | Class::Map(_), _) => {
                Sequence::default().into()
            }
            (Class::Optional { present }, _) => Value::data(1 - present, false, Vec::new()),
            (Class::Pointer { .. }, _) => self.default_at(engine.type_arg(ty, 0), depth + 1),
            (Class::Cell, _) => {
                let contents = self.default_at(engine.type_arg(ty, 0), depth + 1);
                Handle::Cell(self.allocate(contents.opened(false))).into()
            }
            (_, Some(fields)) if engine.has_one_variant(ty) => {
                let fields =
                    fields.into_iter().map(|(field, ty)| self.salted(field, |frame| frame.default_at(ty, depth + 1)));
                Value::tuple(fields.collect())
            }
            _ => Fact::Constant(hash_of(ty)).into(),
        }
    }

    pub(super) fn converted(&mut self, source: &Typed, ty: Ty) -> Value {
        let engine = self.engine;
        if source.ty == ty {
            return source.value.clone();
        }
        for method in engine.library.role(Role::From) {
            if engine.local_impl(*method, &[ty, source.ty]).is_some() || engine.library.for_type(*method, ty).is_some()
            {
                return self.call(&engine.method_at(*method, &[ty, source.ty]), std::slice::from_ref(source), ty);
            }
        }
        let (from, to) = (engine.referent(source.ty), engine.peeled(ty));
        let is_collection =
            |ty| matches!(engine.class(ty), Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_));
        match (engine.class(to), engine.kind(to)) {
            _ if engine.peeled(source.ty) == to => source.value.clone(),
            (_, TyKind::Dyn(_)) if engine.holds(from, Content::Local) && !source.value.is_failure() => {
                self.erase(&source.value, from, false)
            }
            (Class::Cell, _) => Handle::Cell(self.allocate(source.value.clone())).into(),
            (Class::Optional { present }, _) if engine.class(from) != engine.class(to) => {
                Value::data(present, false, vec![source.value.clone()])
            }
            _ if is_collection(to) && is_collection(from) => self.collected(source, to),
            (Class::Text, _) | (_, TyKind::Int { .. }) => self.image(&source.value, &[]),
            _ if is_collection(from) => {
                let elements = self.items(source).into();
                self.holding(&[elements])
            }
            _ if source.value.measure().handles && source.value.fact().is_none() => {
                self.holding(std::slice::from_ref(&source.value))
            }
            _ => self.image(&source.value, &[]),
        }
    }
}
