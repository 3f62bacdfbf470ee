//! `Deref`, `AsMut` and their kin, which may lead through one pointer to the target of another.

use det_check_ir::Ty;
use det_check_ir::spec::Class;

use crate::domain::{Handle, Place, Value};
use crate::interpret::{Frame, Target, Typed};

impl Frame<'_> {
    /// The reference of type `result` that a value gives out to what it wraps.
    pub(super) fn reborrowed(&mut self, source: &Typed, result: Ty) -> Typed {
        let engine = self.engine;
        let levels = |ty| std::iter::successors(engine.pointee(ty), |it| engine.pointee(*it)).count();
        if engine.referent(result) == engine.unknown {
            return source.clone();
        }
        let mut value = source.value.clone();
        for _ in levels(result)..levels(source.ty) {
            value = self.dereference(&value);
        }
        let owner = engine.referent(source.ty);
        let is_wrapper = engine.class(owner) == Class::Opaque && engine.fields(owner).is_none();
        if is_wrapper && levels(result) > 0 && owner != engine.referent(result) {
            value = self.with_hidden_targets(value);
        }
        source.with(value, result)
    }

    /// A library's guard gives out a pointer into whatever it guards, and that is not known to be itself.
    fn with_hidden_targets(&mut self, pointer: Value) -> Value {
        let hidden =
            self.peek(&Target::of(&pointer).places).all_handles().into_iter().filter_map(|handle| match handle {
                Handle::Pointer(place) => Some(Handle::Pointer(place)),
                Handle::Cell(location) => Some(Handle::Pointer(Place::at(location))),
                _ => None,
            });
        let hidden: Vec<_> = hidden.collect();
        if hidden.is_empty() {
            return pointer;
        }
        let handles = pointer.handles().iter().cloned().chain(hidden).map(Handle::blurred);
        Value::leaf(pointer.taint(), handles.collect())
    }
}
