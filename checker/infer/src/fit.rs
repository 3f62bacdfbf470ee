//! Keeping of a value only the handles that its type has room for.
//!
//! A value without a shape lists all that may be anywhere inside it, and hands that list to each of
//! its parts. Left alone, the lists spread until every value may point to everything.

use det_check_ir::Ty;
use det_check_ir::spec::Class;

use crate::domain::{Code, Data, Field, Handle, Kinds, Sequence, Shape, Taint, Value};
use crate::engine::Engine;
use crate::types::Content;

impl Engine<'_> {
    /// Judges all of the value by what the type can hold anywhere.
    pub(crate) fn fitted(&self, value: Value, ty: Ty) -> Value {
        if value.measure().kinds == Kinds::NONE { value } else { value.with_only(self.room(ty)) }
    }

    /// Judges each part of the value by its own type.
    pub(crate) fn fitted_in_depth(&self, value: &Value, ty: Ty) -> Value {
        if value.measure().kinds == Kinds::NONE {
            return value.clone();
        }
        let value = value.with_only(self.room(ty));
        if value.measure().kinds == Kinds::NONE || !value.handles().is_empty() {
            return value;
        }
        value.map_parts(&mut |part, field| match self.part_type(&value, ty, field) {
            Some(ty) => self.fitted_in_depth(part, ty),
            None => part.clone(),
        })
    }

    /// The type of a field of `whole`, or else of its elements.
    pub(crate) fn part_type(&self, whole: &Value, ty: Ty, field: Option<Field>) -> Option<Ty> {
        let ty = self.peeled(ty);
        match field {
            Some(field) => Field::erased_type(field.variant)
                .or_else(|| self.shared_fields(ty)?.iter().find(|(known, _)| *known == field).map(|(_, ty)| *ty)),
            None => {
                let is_collection =
                    matches!(self.class(ty), Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_));
                (is_collection && whole.as_sequence().is_some()).then(|| self.element_type(ty))
            }
        }
    }

    fn room(&self, ty: Ty) -> Kinds {
        if let Some(known) = self.types.room.borrow().get(&ty) {
            return *known;
        }
        let contents = [
            (Content::AnyPointer, Kinds::POINTER),
            (Content::AnyCell, Kinds::CELL),
            (Content::AnyCode, Kinds::CODE),
            (Content::AnyObject, Kinds::OBJECT),
            (Content::AnyOfTheCallers, Kinds::CALLER),
            (Content::AnyPath, Kinds::TEMPORARY),
        ];
        let held = contents.into_iter().filter(|(content, _)| self.holds(ty, *content));
        let room = held.fold(Kinds::NONE, |all, (_, kind)| all.union(kind));
        self.types.room.borrow_mut().insert(ty, room);
        room
    }
}

impl Value {
    fn with_only(&self, kinds: Kinds) -> Value {
        if kinds.contains(self.measure().kinds) {
            return self.clone();
        }
        // A future whose type does not tell that it is one stands for its output.
        let is_lost =
            |handle: &Handle| matches!(handle, Handle::Code(Code::Ready, _)) && !kinds.contains(handle.kind());
        if self.handles().iter().any(is_lost) {
            let (lost, kept): (Vec<_>, Vec<_>) = self.handles().iter().cloned().partition(is_lost);
            let outputs = lost.into_iter().filter_map(|it| if let Handle::Code(_, it) = it { Some(it) } else { None });
            let rest = if kept.is_empty() { Value::Never } else { Value::leaf(Taint::NONE, kept) };
            return outputs.fold(rest, |all, it| all.join(&it)).under(&self.own_taint(&[], None)).with_only(kinds);
        }
        // Whatever can hold code can hold all that code may capture, unless it cannot borrow.
        let captured = if kinds.contains(Kinds::POINTER) { Kinds::ALL } else { Kinds::ALL.without(Kinds::POINTER) };
        self.edit(|node| match &mut node.shape {
            Shape::Leaf(leaf) => {
                leaf.handles.retain(|handle| kinds.contains(handle.kind()));
                for handle in &mut leaf.handles {
                    if let Handle::Code(_, captures) = handle {
                        *captures = captures.with_only(captured);
                    }
                }
            }
            Shape::Sequence(sequence) => sequence.element = sequence.element.with_only(kinds),
            shape => *shape = shape.map_children(&mut |child| child.with_only(kinds)),
        })
    }

    /// Maps the fields, or the element. The value is only rebuilt if one of them changes.
    fn map_parts(&self, map: &mut dyn FnMut(&Value, Option<Field>) -> Value) -> Value {
        if let Some(sequence) = self.as_sequence() {
            let element = map(&sequence.element, None);
            if element == sequence.element {
                return self.clone();
            }
            return self.edit(|node| node.shape = Shape::Sequence(Box::new(Sequence { element, ..sequence.clone() })));
        }
        let Some(data) = self.as_data() else { return self.clone() };
        let mut changed: Option<Data> = None;
        for (field, part) in data.fields() {
            let new = map(part, Some(field));
            if new != *part {
                let variants = &mut changed.get_or_insert_with(|| data.clone()).variants;
                let fields = variants.iter_mut().find(|(variant, _)| *variant == field.variant);
                fields.expect("the field is of this value").1[field.index as usize] = new;
            }
        }
        changed.map_or_else(|| self.clone(), |data| self.edit(|node| node.shape = Shape::Data(data)))
    }
}
