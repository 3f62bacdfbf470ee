//! Fitting a value to its type.
//!
//! A value without a shape lists all that may be anywhere inside it, and hands that list to each of
//! its parts. Left alone, the lists spread until every value may point to everything.

use det_check_ir::spec::Class;

use super::types::Types;
use crate::domain::{Access, Code, Fact, InputPath, Kinds, Leaf, Place, Referent, Root, Shape, Tag, Target, Value};
use crate::program::{Ty, TyKind};

impl Types<'_> {
    /// Drops the referents that the type has no room for. An input of a type that is a referent becomes one.
    pub(crate) fn fitted(&self, value: Value, ty: Ty) -> Value {
        let value = if value.measure().kinds == Kinds::NONE { value } else { value.with_only(self.room(ty)) };
        if value.fact() != Some(&Fact::Input) {
            return value;
        }
        // The type may be erased next, and the value must then tell which code it is.
        if let Some(code) = self.code(self.peeled(ty)) {
            let captures = if matches!(code, Code::Closure(_)) {
                value.with_symbolic(None).captures_of(&code).or_det()
            } else {
                Value::Det
            };
            let leaf = Leaf { referents: vec![Referent::Code(code, captures)], ..Leaf::default() };
            return value
                .edit(|node| (node.taint, node.shape) = (value.with_symbolic(None).outline(None), Shape::Leaf(leaf)));
        }
        let (target, referent): (_, fn(Place) -> Referent) = match self.class(self.peeled(ty)) {
            _ if self.pointee(ty).is_some() => (Target::of(&value), Referent::Pointer),
            Class::Cell | Class::SharedCell => {
                (Target::of_cell(&value, self.cell_tag(ty), true), |it| Referent::Cell(it.location))
            }
            _ => return value,
        };
        if target.places.iter().any(|place| place.location.is_vague()) {
            return value;
        }
        let referents = target.places.into_iter().map(referent).collect();
        value.edit(|node| {
            node.shape = Shape::Leaf(Leaf { referents: Referent::normalize(referents), ..Leaf::default() })
        })
    }

    /// Judges each part of the value by its own type.
    pub(crate) fn fitted_in_depth(&self, value: &Value, ty: Ty) -> Value {
        if value.measure().kinds == Kinds::NONE {
            return value.clone();
        }
        let ty = self.peeled(ty);
        value.with_only(self.room(ty)).map_parts(&mut |part, field| {
            let element = || self.is_collection(ty).then(|| self.element_type(ty));
            let own = field.map_or_else(element, |field| self.field_type(ty, field));
            own.map_or_else(|| part.clone(), |ty| self.fitted_in_depth(part, ty))
        })
    }

    /// The type of the input at a path, if the path tells it.
    pub(crate) fn type_at(&self, params: &[Ty], path: InputPath) -> Option<Ty> {
        let root = match path.root() {
            Root::Param(at) => *params.get(at as usize)?,
            Root::Static(id) => Some(self.program.static_(id)).filter(|it| !it.thread_local)?.ty,
            Root::LostCells(_) | Root::Anything => return None,
        };
        path.accesses().try_fold(root, |ty, (access, _)| {
            let ty = self.peeled(ty);
            match access {
                Access::Deref => self.pointee(ty),
                Access::Cell(_) => {
                    (self.class(ty) == Class::Cell && self.type_args(ty).len() == 1).then(|| self.type_arg(ty, 0))
                }
                Access::Element => self.is_collection(ty).then(|| self.element_type(ty)),
                _ => self.fields(ty)?.iter().find(|(field, _)| field.access() == access).map(|(_, ty)| *ty),
            }
        })
    }

    /// An element whose pointers show, also those in a tuple.
    pub(crate) fn with_evident_pointers(&self, element: Value, ty: Ty) -> Value {
        match self.fields(ty).filter(|_| matches!(self.kind(ty), TyKind::Tuple(_)) && element.measure().inputs) {
            Some(fields) if fields.iter().any(|(_, ty)| self.pointee(*ty).is_some()) => {
                Value::tuple(fields.iter().map(|(field, ty)| self.fitted(element.field(*field), *ty)).collect())
            }
            _ => self.fitted(element, ty),
        }
    }

    /// Whether a value of the type has referents, or is an input that may have some.
    pub(crate) fn has_referents(&self, value: &Value, ty: Ty) -> bool {
        value.measure().referents || value.measure().inputs && self.room(ty).contains(Kinds::INSIDE)
    }

    /// What a value of the type points to. Only its type tells whether an input is a pointer.
    pub(crate) fn target(&self, value: &Value, ty: Ty) -> Target {
        if self.may_point(ty) { Target::of(value) } else { Target::evident(value) }
    }

    pub(crate) fn may_point(&self, ty: Ty) -> bool {
        self.pointee(ty).is_some()
            || matches!(self.kind(self.peeled(ty)), TyKind::RawPointer(_) | TyKind::Unknown)
            || self.class(ty) == Class::Address
    }

    pub(crate) fn cell_tag(&self, cell: Ty) -> Tag {
        let cell = self.referent(cell);
        let is_view = |ty: &Ty| {
            matches!(
                self.kind(*ty),
                TyKind::Dyn(_) | TyKind::Slice(_) | TyKind::Callable { .. } | TyKind::Future { .. } | TyKind::Unknown
            )
        };
        if self.class(cell) == Class::Cell && !self.type_args(cell).iter().any(is_view) {
            let is_self_contained = self.room(cell).intersection(Kinds::POINTER.union(Kinds::CODE)) == Kinds::NONE;
            if is_self_contained { Tag::of(cell).self_contained() } else { Tag::of(cell) }
        } else {
            Tag::of(cell).loose()
        }
    }

    /// Whether a library that is given a value of the type can write through a pointer inside it.
    pub(crate) fn shows_a_pointer(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            TyKind::Ref { mutable, .. } => mutable,
            TyKind::RawPointer(_) => true,
            TyKind::Adt(..) if self.is_local_adt(ty) => false,
            TyKind::Adt(id, _) if self.program.adt(id).borrows && self.class(ty) == Class::Opaque => {
                self.room(ty).contains(Kinds::POINTER)
            }
            _ => self.class(ty) == Class::Guard || self.type_args(ty).iter().any(|it| self.shows_a_pointer(*it)),
        }
    }
}
