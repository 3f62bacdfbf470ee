//! Writers, which may be buffers, streams, a caller's, or the workspace's own.

use det_check_ir::spec::Role;
use det_check_ir::{ApiExit, Sink, TyKind};

use crate::domain::{Fact, Field, Handle, Keys, Projection, Value};
use crate::interpret::{Frame, Target, Typed, concrete_parts, unknown_part};
use crate::types::Content;

const DEEPEST_WRAPPING: u32 = 8;

impl Frame<'_> {
    pub(super) fn write_to(&mut self, writer: &Typed, data: &Value) {
        self.write_through(writer, data, 0);
    }

    fn write_through(&mut self, writer: &Typed, data: &Value, depth: u32) {
        let engine = self.engine;
        let target = Target::of(&writer.value);
        let ty = engine.pointee(writer.ty).map_or(engine.peeled(writer.ty), |ty| engine.peeled(ty));
        let inner = self.dereference(&writer.value);
        if depth > DEEPEST_WRAPPING {
            return self.update(&target, None, data);
        }
        if engine.pointee(ty).is_some() {
            return self.write_through(&writer.with(inner, ty), data, depth + 1);
        }
        if let Some(sink) = engine.stream(ty) {
            return self.write_stream(sink, &inner, data);
        }
        if let Some(own) = engine.role_impl(Role::Write, &[ty]) {
            self.call_body(&own, &[writer.value.clone(), data.clone()]);
            return;
        }
        let mut options: Vec<_> = concrete_parts(&inner).into_iter().map(Some).collect();
        if let Some(unknown) = unknown_part(&inner) {
            if let TyKind::Dyn(Some(owner)) = engine.kind(ty)
                && unknown.handles().contains(&Handle::AnyImpl)
            {
                options.extend(engine.program.impls(owner).iter().map(|it| Some(Typed::new(Value::Never, it.args[0]))));
                self.write_stream(Sink::Stdout, &unknown, data);
            }
            options.push(None);
        }
        let condition = if options.len() > 1 { inner.outline(None) } else { Default::default() };
        self.choose(&condition, options, |frame, option| {
            match option {
                Some(part) => {
                    let view = if part.value.is_never() {
                        Projection::Inside
                    } else {
                        Projection::Field(Field::erased(part.ty))
                    };
                    let pointer =
                        if target.places.is_empty() { part.value } else { target.clone().project(view).pointer() };
                    frame.salted(part.ty, |frame| {
                        frame.write_through(&Typed::new(pointer, engine.reference(part.ty, true)), data, depth + 1)
                    });
                }
                None => frame.write_unknown(&target, &Typed::new(inner.clone(), ty), data),
            }
            Value::Det
        });
    }

    fn write_stream(&mut self, sink: Sink, stream: &Value, data: &Value) {
        let stream = &opened(stream);
        let value = self.mix(&[stream.clone(), data.clone()], 0);
        let value = if stream.is_plain() { data.clone() } else { value };
        self.emit(sink, None, &value, if sink == Sink::File { stream.as_key() } else { Keys::default() });
    }

    /// A buffer, or a library's writer around whatever it was given.
    fn write_unknown(&mut self, target: &Target, writer: &Typed, data: &Value) {
        if self.is_from_caller(&writer.value) {
            return self.emit(Sink::Api, Some(ApiExit::Writer), data, Keys::default());
        }
        self.write_to_streams_in(writer, data);
        let wrapped = Target::of(&writer.value);
        if wrapped.places.is_empty() { self.append_text(target, data) } else { self.update(&wrapped, None, data) }
    }

    pub(super) fn write_to_streams_in(&mut self, holder: &Typed, data: &Value) {
        for sink in
            Sink::ALL.iter().filter(|sink| **sink != Sink::Api && self.engine.holds(holder.ty, Content::Stream(**sink)))
        {
            self.emit(*sink, None, data, Keys::default());
        }
    }
}

/// A path as far as opening it shows: a temporary one shows nothing of its name.
pub(super) fn opened(path: &Value) -> Value {
    if path.fact() == Some(&Fact::OwnProgram) {
        return path.taint().across_iterations().into();
    }
    if !path.all_handles().contains(&Handle::Temporary) {
        return path.clone();
    }
    path.edit(|node| match &mut node.shape {
        crate::domain::Shape::Leaf(leaf) => {
            leaf.handles.retain(|handle| *handle != Handle::Temporary);
            node.taint = node.taint.across_iterations();
        }
        shape => *shape = shape.map_children(&mut opened),
    })
}
