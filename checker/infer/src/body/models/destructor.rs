//! Running `Drop` impls where values end.

use det_check_ir::spec::Class;
use det_check_ir::{CrateKind, Local, Span};

use super::{sequence, state};
use crate::body::apply::Operands;
use crate::body::frame::{Frame, Typed};
use crate::body::order::walk;
use crate::body::{apply, control, memory, operations};
use crate::domain::{InputPath, Location, Root, Taint, Target, Value};
use crate::facts::{Content, Types};
use crate::program::{Expr, ExprKind, Ty, TyKind};
use crate::summary::{Seen, Signature, Subject};

pub(crate) fn drop_local(frame: &mut Frame<'_>, local: Local) {
    if frame.body.as_ref().is_some_and(|(_, layout)| layout.is_upgraded(local)) {
        return;
    }
    // A variable ends at the closing brace, or at the jump that leaves its block.
    let span = frame.span;
    frame.span.start = span.end.saturating_sub(1).max(span.start);
    drop_at(frame, &Target::at(Location::Local(local)), frame.local(local).ty, Some(local), None);
    frame.span = span;
}

/// Drops what a place holds, unless that was moved out.
pub(crate) fn drop_place(frame: &mut Frame<'_>, target: &Target, place: &Expr) {
    drop_at(frame, target, place.ty, None, Some(place.span));
}

/// The type is as the body declares it.
fn drop_at(frame: &mut Frame<'_>, target: &Target, ty: Ty, variable: Option<Local>, subject: Option<Span>) {
    if !(frame.types.has_destructors && frame.store.live && frame.types.holds(frame.ty(ty), Content::Destructor)) {
        return;
    }
    if target.places.iter().all(|place| !place.location.is_on_the_stack() || frame.store.get(place.location).is_some())
    {
        let value = frame.store.peek(&target.places);
        note_tables(frame, frame.ty(ty), variable, subject);
        drop_part(frame, &Typed::new(value, frame.ty(ty)));
    }
}

/// Drops what the thread-local statics hold, as the end of a thread does.
pub(crate) fn drop_thread_locals(frame: &mut Frame<'_>) {
    let types = frame.types;
    let is_program = |krate| types.program.krate(krate).kind != CrateKind::Library;
    let own = frame.function.krate;
    let is_linked = |id| {
        let krate = types.program.static_(id).initializer.map_or(own, |it| types.program.function(it).krate);
        krate == own || !(is_program(krate) && is_program(own))
    };
    for (id, ty) in types.thread_locals_to_drop().filter(|(id, _)| is_linked(*id)) {
        let value = frame.store.slot(Location::Input(InputPath::new(Root::Static(id)))).value;
        frame.with_subsite(id, |frame| drop_value(frame, &Typed::new(value, ty)));
    }
}

/// Only whole variables are seen to move. After a field does, it is dropped twice at worst.
pub(crate) fn move_out(frame: &mut Frame<'_>, place: &Expr) {
    if let ExprKind::Local(local) | ExprKind::Temporary(local, _) = place.kind {
        frame.store.remove(Location::Local(local));
    }
}

pub(crate) fn drop_value(frame: &mut Frame<'_>, typed: &Typed) {
    note_tables(frame, typed.ty, None, typed.span);
    drop_part(frame, typed);
}

fn note_tables(frame: &mut Frame<'_>, ty: Ty, variable: Option<Local>, subject: Option<Span>) {
    let types = frame.types;
    if types.has_destructors && types.holds(ty, Content::Destructor) && types.holds(ty, Content::RandomTable) {
        frame.note(Seen::Dropped { ty, variable, subject });
    }
}

fn drop_part(frame: &mut Frame<'_>, typed: &Typed) {
    let (types, value) = (frame.types, &typed.value);
    if !(types.has_destructors && frame.store.live && !value.is_never() && types.holds(typed.ty, Content::Destructor)) {
        return;
    }
    // What is known of a value may rule out some of its destructors.
    if value.is_closed() || value.as_sequence().is_some_and(|it| it.element.is_never()) && types.is_collection(typed.ty)
    {
        destroy(frame, typed);
    } else {
        apply::call_subject(frame, Subject::Drop(typed.ty), std::slice::from_ref(value), Operands::default());
    }
}

/// The body of [`Subject::Drop`].
pub(crate) fn destroy<'a>(frame: &mut Frame<'a>, typed: &Typed) {
    let (types, ty) = (frame.types, typed.ty);
    let mut value = typed.value.clone();
    if let Some(instance) = types.destructor(ty) {
        value = frame.with_subsite(ty, |frame| {
            memory::lend(frame, value, |frame, pointer| apply::call_body(frame, &instance, &[pointer])).1
        });
    }
    let part = |frame: &mut Frame<'a>, value: Value, ty: Ty| {
        frame.with_subsite(ty, |frame| drop_part(frame, &Typed::new(value, ty)));
        Value::Det
    };
    match (types.fields(ty), types.class(ty)) {
        (Some(fields), _) => {
            for &(field, ty) in fields.iter().filter(|(_, ty)| types.holds(*ty, Content::Destructor)) {
                match field.only {
                    true => part(frame, value.field(field), ty),
                    false => control::perhaps(frame, &value.outline(None), |frame| part(frame, value.field(field), ty)),
                };
            }
        }
        _ if matches!(types.kind(ty), TyKind::Dyn(_)) => {
            let known = operations::possible_objects(frame, &value, ty, &|it| types.holds(it, Content::Destructor));
            known.into_iter().for_each(|inner| {
                _ = control::perhaps(frame, &value.outline(None), |frame| part(frame, inner.value.clone(), inner.ty))
            });
        }
        _ if let Some(signature) = Signature::of_erased(types, ty).filter(|_| types.peeled(ty) == ty) => {
            for code in frame.summaries.callables(&signature).iter() {
                let Some(ty) = types.captures_type(code).filter(|it| types.holds(*it, Content::Destructor)) else {
                    continue;
                };
                let captures = value.with_symbolic(None).captures_of(code).under(&value.own_taint(&[], None));
                control::perhaps(frame, &value.outline(None), |frame| part(frame, captures.clone(), ty));
            }
        }
        _ if types.is_collection(ty) || owns_its_items(types, ty) => {
            let (elements, element_type) = (sequence::items(frame, &Typed::new(value, ty)), types.element_type(ty));
            walk::walk(frame, &elements, None, &mut |frame, element| part(frame, element, element_type));
        }
        (_, Class::Cell) => {
            let contents = memory::cells_of(frame, &value, ty);
            let contents = frame.store.load(&contents);
            part(frame, contents, types.type_arg(ty, 0));
        }
        (_, Class::SharedCell) if types.is_receiver(ty) && types.is_counted(ty) => {
            state::note_use(frame, &Typed::new(value, ty))
        }
        (_, Class::Pointer { shared: true }) => {
            state::note_use(frame, &Typed::new(value.clone(), ty));
            // Only the last handle drops the value, which may hold a handle on itself.
            control::perhaps(frame, &Taint::NONE, |frame| part(frame, value.clone(), types.type_arg(ty, 0)));
        }
        (_, Class::Pointer { .. }) => drop(part(frame, value, types.type_arg(ty, 0))),
        // It may hold none, which is how a recursive type ends.
        _ => types
            .type_args(ty)
            .iter()
            .for_each(|ty| _ = control::perhaps(frame, &Taint::NONE, |frame| part(frame, value.flattened(), *ty))),
    }
}

/// An iterator of std's that holds nothing to drop but what it has yet to yield.
fn owns_its_items(types: &Types<'_>, ty: Ty) -> bool {
    let item = types.element_type(ty);
    let is_item =
        |part: &Ty| *part == item || types.type_args(item).contains(part) || !types.holds(*part, Content::Destructor);
    types.class(ty) == Class::Opaque
        && !types.is_open_adt(ty)
        && item != types.unknown
        && types.type_args(ty).iter().all(is_item)
}
