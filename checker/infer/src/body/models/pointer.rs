//! `Deref`, `AsMut` and their kin, which may lead through one pointer to the target of another.

use det_check_ir::spec::Class;

use crate::body::frame::{Frame, Typed};
use crate::domain::{Access, Kinds, Location, Place, Referent, Target, Value};
use crate::program::Ty;

/// The reference of type `result` that a value gives out to what it wraps.
pub(crate) fn reborrowed(frame: &mut Frame<'_>, source: &Typed, result: Ty) -> Typed {
    let types = frame.types;
    let levels = |ty| std::iter::successors(types.pointee(ty), |it| types.pointee(*it)).count();
    if types.referent(result) == types.unknown {
        return source.clone();
    }
    let mut value = source.value.clone();
    for _ in levels(result)..levels(source.ty) {
        value = frame.store.dereference(&value);
    }
    let owner = types.referent(source.ty);
    let is_wrapper = types.class(owner) == Class::Opaque && types.fields(owner).is_none();
    if is_wrapper && levels(result) > 0 && owner != types.referent(result) {
        value = with_hidden_targets(frame, value, owner);
    }
    source.with(value, result)
}

/// A library's guard gives out a pointer into whatever it guards, and that is not known to be itself.
fn with_hidden_targets(frame: &mut Frame<'_>, pointer: Value, guard: Ty) -> Value {
    let may_lead = frame.types.room(guard).contains(Kinds::POINTER);
    let hidden =
        frame.store.peek(&Target::of(&pointer).places).all_referents().into_iter().filter_map(
            |referent| match referent {
                Referent::Pointer(place) => Some(Referent::Pointer(place)),
                Referent::Inside(path, kinds) if may_lead && kinds.contains(Kinds::POINTER) => {
                    Some(Referent::Pointer(Place::at(Location::Input(path.through(Access::Deref)))))
                }
                Referent::Cell(location) => Some(Referent::Pointer(Place::at(location))),
                _ => None,
            },
        );
    let hidden: Vec<_> = hidden.collect();
    if hidden.is_empty() {
        return pointer;
    }
    let referents = pointer.referents().iter().cloned().chain(hidden).map(Referent::blurred);
    Value::leaf(pointer.taint(), referents.collect())
}
