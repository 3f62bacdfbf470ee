//! Values that the workspace's impls make for a library, as a deserialiser has them do.
//!
//! A library that knows nothing of their type can only move them into its result. So they keep their shape, and a
//! field that varies does not taint the others.

use det_check_ir::spec::Class;

use crate::body::frame::{Frame, Typed};
use crate::domain::{FieldIndex, Projection, Sequence, Taint, Value};
use crate::facts::{Content, Types};
use crate::limits::DEEPEST_NESTING;
use crate::program::Ty;

/// What a library learns from the result of a call that it has made. The rest is kept for its own result.
pub(super) fn set_aside(frame: &mut Frame<'_>, result: &Typed) -> Taint {
    let (types, ty) = (frame.types, frame.types.type_arg(result.ty, 0));
    let payload = result.value.field(FieldIndex::payload(0));
    let is_made = types.class(result.ty) == Class::Optional { present: 0 }
        && payload.as_data().is_some()
        && !payload.measure().referents;
    let has_a_place = |whole| {
        placed(types, &Value::Det, whole, &Typed::new(payload.clone(), ty), 0).is_some_and(|it| it != Value::Det)
    };
    match &mut frame.made {
        Some((whole, made)) if is_made && types.is_local_adt(ty) && has_a_place(*whole) => {
            made.push(Typed::new(payload, ty));
            result.value.outline(None).union(&frame.store.taint_of(&result.value.field(FieldIndex::payload(1))))
        }
        _ => frame.store.taint_of(&result.value),
    }
}

/// A result of type `ty`, with a value wherever that has room for it. Absent if some such place has no shape.
pub(super) fn placed(types: &Types<'_>, result: &Value, ty: Ty, made: &Typed, depth: u32) -> Option<Value> {
    let ty = types.peeled(ty);
    if ty == made.ty || !types.holds(ty, Content::Local) || !types.local_parts(ty).contains(&made.ty) {
        return Some(if ty == made.ty { result.join(&made.value) } else { result.clone() });
    }
    let inside = |part: Value, ty| placed(types, &part.or_det(), ty, made, depth + 1);
    match (types.class(ty), types.fields(ty)) {
        _ if depth >= DEEPEST_NESTING => None,
        (Class::Map(_), _) if types.holds(types.type_arg(ty, 0), Content::Local) => None,
        (Class::Sequence | Class::Map(_), _) => {
            Some(Sequence { element: inside(result.element(), types.element_type(ty))?, ..result.to_sequence() }.into())
        }
        (_, Some(fields)) => fields.iter().try_fold(result.clone(), |whole, &(field, ty)| {
            let new = inside(result.field(field), ty)?;
            Some(whole.modified(&[Projection::Field(field)], &mut |_| new.clone()))
        }),
        _ => None,
    }
}
