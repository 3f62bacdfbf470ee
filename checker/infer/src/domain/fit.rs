//! Keeping of a value only some kinds of referent.

use super::fact::Fact;
use super::field::FieldIndex;
use super::input::Tag;
use super::measure::Kinds;
use super::taint::Taint;
use super::value::{Code, Referent, Shape, Value};

impl Value {
    pub(crate) fn with_only(&self, kinds: Kinds) -> Value {
        if kinds.contains(self.measure().kinds) {
            return self.clone();
        }
        // A future whose type does not tell that it is one stands for its output.
        let is_lost = |referent: &Referent| {
            matches!(referent, Referent::Code(Code::Ready, _)) && !kinds.contains(referent.kind())
        };
        if self.referents().iter().any(is_lost) {
            let (lost, kept): (Vec<_>, Vec<_>) = self.referents().iter().cloned().partition(is_lost);
            let outputs =
                lost.into_iter().filter_map(|it| if let Referent::Code(_, it) = it { Some(it) } else { None });
            let rest = if kept.is_empty() { Value::Never } else { Value::leaf(Taint::NONE, kept) };
            return outputs.fold(rest, |all, it| all.join(&it)).under(&self.own_taint(&[], None)).with_only(kinds);
        }
        // Whatever can hold code can hold all that code may capture, unless it cannot borrow.
        let captured = if kinds.contains(Kinds::POINTER) { Kinds::ALL } else { Kinds::ALL.without(Kinds::POINTER) };
        self.edit(|node| match &mut node.shape {
            Shape::Leaf(leaf) => {
                leaf.referents = leaf.referents.iter().filter_map(|referent| referent.narrowed(kinds)).collect();
                for referent in &mut leaf.referents {
                    if let Referent::Code(_, captures) = referent {
                        *captures = captures.with_only(captured);
                    }
                }
            }
            Shape::Sequence(sequence) => sequence.element = sequence.element.with_only(kinds),
            shape => *shape = shape.map_children(&mut |child| child.with_only(kinds)),
        })
    }

    /// The value as the contents of a cell with this tag.
    pub(crate) fn fit_for(&self, tag: Tag) -> Value {
        if tag.is_self_contained() {
            self.with_only(Kinds::ALL.without(Kinds::POINTER.union(Kinds::CODE)))
        } else {
            self.clone()
        }
    }

    /// The value as it is kept in memory that stands for much else, which must not come to point at all the rest.
    pub(crate) fn without_memory(&self) -> Value {
        let is_code = |referent: &Referent| matches!(referent, Referent::Code(..));
        let referents = self.all_referents().into_iter().map(|it| if is_code(&it) { Referent::AnyImpl } else { it });
        let is_memory =
            |referent: &Referent| matches!(referent, Referent::Pointer(_) | Referent::Cell(_) | Referent::Inside(..));
        Value::leaf(self.taint(), referents.filter(|it| !is_memory(it)).collect())
    }

    /// The value where there is no caller, so that every input is deterministic.
    pub(crate) fn without_inputs(&self) -> Value {
        let measure = self.measure();
        if !(measure.labels || measure.inputs || measure.kinds.contains(Kinds::INSIDE)) {
            return self.clone();
        }
        self.map_children(&mut Value::without_inputs).edit(|node| {
            node.taint = node.taint.without_inputs();
            match &mut node.shape {
                Shape::Leaf(leaf) => {
                    leaf.inputs.clear();
                    leaf.referents.retain(|referent| !matches!(referent, Referent::Inside(..)));
                    leaf.fact.take_if(|fact| *fact == Fact::Input);
                }
                Shape::Sequence(it) => (it.len, it.order) = (it.len.without_inputs(), it.order.without_inputs()),
                Shape::Data(_) => {}
            }
        })
    }

    /// Maps the fields, or the element.
    pub(crate) fn map_parts(&self, map: &mut dyn FnMut(&Value, Option<FieldIndex>) -> Value) -> Value {
        let parts: Vec<_> = match self.as_data() {
            Some(data) => data.fields().map(|(field, _)| Some(field)).collect(),
            None => self.as_sequence().map(|_| None).into_iter().collect(),
        };
        let mut parts = parts.into_iter();
        self.map_children(&mut |child| parts.next().map_or_else(|| child.clone(), |field| map(child, field)))
    }
}
