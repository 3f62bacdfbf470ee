//! Writers, which may be buffers, streams, a caller's, or the workspace's own.

use det_check_ir::spec::Role;
use det_check_ir::{ApiExit, Sink};

use super::{collection, state};
use crate::body::frame::{Frame, Typed};
use crate::body::{apply, control, dependency, memory, operations, outputs};
use crate::domain::{Fact, FieldIndex, Keys, Kinds, Place, Projection, Referent, Shape, Target, Value};
use crate::facts::Content;
use crate::limits::DEEPEST_NESTING;
use crate::program::{Ty, TyKind};

pub(crate) fn write_to(frame: &mut Frame<'_>, writer: &Typed, data: &Value) {
    write_through(frame, writer, data, 0);
}

fn write_through(frame: &mut Frame<'_>, writer: &Typed, data: &Value, depth: u32) {
    let types = frame.types;
    let target = types.target(&writer.value, writer.ty);
    let ty = types.pointee(writer.ty).map_or(types.peeled(writer.ty), |ty| types.peeled(ty));
    let inner = memory::pointed_at(frame, writer);
    if depth > DEEPEST_NESTING {
        return memory::update(frame, &target, None, data);
    }
    if types.stream(ty) == Some(Sink::File)
        && (types.pointee(writer.ty).is_some_and(|it| types.is_shared_pointer(it)) || frame.linked().counts(types, ty))
    {
        let rivals = state::take_turn(frame, "shared files");
        return write_stream(
            frame,
            Sink::File,
            &inner,
            &if rivals.is_empty() { data.clone() } else { data.opened(false).under(&rivals) },
        );
    }
    if types.pointee(ty).is_some() {
        return write_through(frame, &writer.with(inner, ty), data, depth + 1);
    }
    if let Some(sink) = types.stream(ty) {
        // Threads that share a file take turns at it.
        let is_shared = |place: &Place| frame.store.get(place.location).is_some_and(|it| it.sharing.is_some());
        if sink == Sink::File && target.places.iter().any(is_shared) {
            memory::update(frame, &target, None, &Value::Det);
        }
        return write_stream(frame, sink, &inner, data);
    }
    dependency::note_impl(frame, types.library.role(Role::Write), &[ty]);
    if let Some(own) = types.role_impl(Role::Write, &[ty]) {
        apply::call_body(frame, &own, &[writer.value.clone(), data.clone()]);
        return;
    }
    let matters = |it: Ty| types.holds(it, Content::Surprise);
    let mut options: Vec<_> = operations::possible_objects(frame, &inner, ty, &matters).into_iter().map(Some).collect();
    options.extend(inner.unknown_part().map(|_| None));
    let condition = if options.len() > 1 { inner.outline(None) } else { Default::default() };
    control::choose(frame, &condition, options, |frame, option| {
        match option {
            Some(part) => {
                let view = Projection::Field(FieldIndex::erased(part.ty));
                let pointer =
                    if target.places.is_empty() { part.value } else { target.clone().project(view).pointer() };
                frame.with_subsite(part.ty, |frame| {
                    write_through(frame, &Typed::new(pointer, types.reference(part.ty, true)), data, depth + 1)
                });
            }
            None => write_unknown(frame, &target, &Typed::new(inner.clone(), ty), data),
        }
        Value::Det
    });
}

fn write_stream(frame: &mut Frame<'_>, sink: Sink, stream: &Value, data: &Value) {
    let stream = &opened(stream);
    let value = operations::mix(frame, &[stream.clone(), data.clone()], 0);
    let value = if stream.is_plain() { data.clone() } else { value };
    outputs::emit(frame, sink, None, &value, if sink == Sink::File { stream.as_key() } else { Keys::default() });
}

/// A buffer, or a library's writer around whatever it was given.
fn write_unknown(frame: &mut Frame<'_>, target: &Target, writer: &Typed, data: &Value) {
    if frame.types.room(writer.ty).contains(Kinds::CALLER) {
        outputs::emit_to_caller(frame, &writer.value, ApiExit::Writer, data);
    }
    if frame.types.kind(writer.ty) == TyKind::Caller || writer.value.referents().contains(&Referent::Caller) {
        return;
    }
    write_to_streams_in(frame, writer, data);
    let wrapped = Target::evident(&writer.value);
    if wrapped.places.is_empty() {
        collection::append_text(frame, target, data)
    } else {
        memory::update(frame, &wrapped, None, data)
    }
}

pub(crate) fn write_to_streams_in(frame: &mut Frame<'_>, holder: &Typed, data: &Value) {
    for sink in
        Sink::ALL.iter().filter(|sink| **sink != Sink::Api && frame.types.holds(holder.ty, Content::Stream(**sink)))
    {
        outputs::emit(frame, *sink, None, data, Keys::default());
    }
}

/// A path as far as opening it shows: a temporary one shows nothing of its name.
pub(crate) fn opened(path: &Value) -> Value {
    if path.fact() == Some(&Fact::Handle) {
        return path.taint().across_iterations().into();
    }
    if !path.all_referents().contains(&Referent::Temporary) {
        return path.clone();
    }
    path.edit(|node| match &mut node.shape {
        Shape::Leaf(leaf) => {
            leaf.referents.retain(|referent| *referent != Referent::Temporary);
            node.taint = node.taint.across_iterations();
        }
        shape => *shape = shape.map_children(&mut opened),
    })
}
