//! Forgetting the detail of values, to keep them finite. No origin is ever forgotten.

use std::sync::atomic::Ordering::Relaxed;

use super::field::FieldIndex;
use super::measure::Measure;
use super::symbol::{Part, Path};
use super::symbolic::{Change, Symbolic};
use super::taint::Taint;
use super::value::{Data, Leaf, Node, Referent, Shape, Value};
use crate::limits::{
    DEEPEST_VALUE, HEAVIEST_VALUE, LARGEST_VALUE, LARGEST_VALUE_IN_DETAIL, MOST_VARIANTS_OF_A_HEAVY_VALUE,
};

impl Value {
    /// The value as a leaf. A change to carried state inside it becomes an unknown change to all of it.
    pub(crate) fn flattened(&self) -> Value {
        let Some(node) = self.node().filter(|node| !matches!(&node.shape, Shape::Leaf(leaf) if leaf.inputs.is_empty()))
        else {
            return self.clone();
        };
        let referents = self.all_referents().into_iter().map(Referent::blurred).collect();
        let taint = self.with_symbolic(None).taint().union(&node.taint);
        let symbolic = match self.first_change_inside() {
            Some(inner) => {
                let base = self.carried().map_or(inner.base, |own| own.base.clone());
                Some(Symbolic { change: Change::Arbitrary, at: inner.at, ..Symbolic::of(base) })
            }
            None => self.symbolic().cloned(),
        };
        Value::leaf(taint, referents).with_symbolic(symbolic)
    }

    fn first_change(&self) -> Option<Symbolic> {
        self.carried()
            .filter(|symbolic| symbolic.change != Change::None)
            .cloned()
            .or_else(|| self.first_change_inside())
    }

    /// A change to some part of the value, with the place of the whole value as its base.
    fn first_change_inside(&self) -> Option<Symbolic> {
        let node = self.node().filter(|_| self.measure().carried)?;
        let in_field = |(field, part): (FieldIndex, &Value)| {
            let mut symbolic = part.first_change()?;
            if let Some(whole) = symbolic.base.path.parts().strip_suffix(&[Part::Field(field)]) {
                symbolic.base.path = Path::new(whole);
            }
            Some(symbolic)
        };
        if let Some(found) = self.as_data().and_then(|data| data.fields().find_map(in_field)) {
            return Some(found);
        }
        let mut found = None;
        node.shape.for_each_child(&mut |child| found = found.take().or_else(|| child.first_change()));
        found
    }

    pub(crate) fn bounded(&self) -> Value {
        let Value::Other(measured) = self else { return self.clone() };
        let Measure { size, depth, .. } = self.measure();
        if measured.is_bounded.load(Relaxed) || size <= LARGEST_VALUE_IN_DETAIL && depth <= DEEPEST_VALUE {
            return self.clone();
        }
        let mut value = if size > LARGEST_VALUE_IN_DETAIL {
            self.hoisted().without_repeats(&Taint::NONE).without_large_plain_parts()
        } else {
            self.clone()
        };
        value = value.cut(DEEPEST_VALUE);
        if value.measure().size > LARGEST_VALUE {
            value = value.without_plain_parts();
        }
        value = value.shrunk(LARGEST_VALUE);
        measured.is_bounded.store(value.is(self), Relaxed);
        value
    }

    /// Forgets the shape of the largest parts until about `room` nodes are left. Small parts keep theirs.
    fn shrunk(&self, room: u32) -> Value {
        let Some(node) = self.node().filter(|_| self.measure().size > room) else { return self.clone() };
        let mut sizes = Vec::new();
        node.shape.for_each_child(&mut |child| sizes.push(child.measure().size));
        sizes.retain(|size| *size > 0);
        if matches!(node.shape, Shape::Leaf(_)) {
            return self.cut(2);
        }
        if sizes.len() as u32 >= room {
            return self.cut(u32::from(room == LARGEST_VALUE));
        }
        sizes.sort_unstable();
        let (mut left, mut share) = (room - 1, 1);
        for (size, count) in sizes.iter().zip((1..=sizes.len() as u32).rev()) {
            share = (left / count).max(1);
            if *size > share {
                break;
            }
            left -= size;
        }
        self.map_children(&mut |child| child.shrunk(share))
    }

    /// Forgets the shape below `depth` levels, but not of the fields that are as they were `before`.
    pub(crate) fn widened(&self, before: Option<&Value>, depth: u32) -> Value {
        fn fields(value: &Value) -> Option<&[Value]> {
            value.as_data().filter(|data| data.only).map(|data| &data.variants[0].1[..])
        }
        fn cut_changes(value: &Value, before: &Value, depth: u32) -> Value {
            match fields(value).zip(fields(before)) {
                _ if value == before => value.clone(),
                Some((new, old)) if new.len() == old.len() => {
                    let mut old = old.iter();
                    let cut = &mut |part: &Value| old.next().map_or(part.clone(), |old| cut_changes(part, old, depth));
                    value.map_children(cut)
                }
                _ => value.cut(depth),
            }
        }
        before.map_or_else(|| self.cut(depth), |before| cut_changes(self, before, depth)).bounded()
    }

    /// [`Value::bounded`], for a value that has grown far past the bounds on its way through a body.
    pub(crate) fn restrained(self) -> Value {
        let value = if self.measure().size > 2 * LARGEST_VALUE { self.bounded() } else { self };
        value.lightened(HEAVIEST_VALUE)
    }

    /// Each use of a value is paid for by its weight. If it is heavier than `room`, the variants of its
    /// wide enums merge, and then its heavy parts lose their shape. A struct keeps its fields.
    pub(crate) fn lightened(&self, room: usize) -> Value {
        fn without_wide_enums(value: &Value) -> Value {
            match value.as_data() {
                Some(data) if data.variants.len() > MOST_VARIANTS_OF_A_HEAVY_VALUE && !data.is_erased() => {
                    value.flattened()
                }
                _ if value.measure().depth == 0 => value.clone(),
                _ => value.map_children(&mut without_wide_enums),
            }
        }
        let room = room as u64;
        if self.weight() <= room {
            return self.clone();
        }
        let value = without_wide_enums(self);
        if value.weight() <= room {
            return value;
        }
        value.map_children(&mut |part| {
            let mut depths = (0..part.measure().depth).rev();
            std::iter::successors(Some(part.clone()), |it| depths.next().map(|depth| it.cut(depth)))
                .find(|it| it.weight() <= room / 2)
                .unwrap_or_else(|| part.cut(0))
        })
    }

    /// Forgets the shape below `depth` levels.
    pub(crate) fn cut(&self, depth: u32) -> Value {
        if self.measure().depth <= depth {
            return self.clone();
        }
        if depth > 0 {
            // A list that only waits to be sorted is small, and would be lost for good as a leaf.
            let is_unsorted =
                |it: &Value| it.measure().depth == 1 && it.as_sequence().is_some_and(|it| it.order.is_certain());
            let cut = &mut |child: &Value| if is_unsorted(child) { child.clone() } else { child.cut(depth - 1) };
            return self.map_children(cut);
        }
        // Closures may nest without end, so those among the captures move up beside their holder.
        let flat = self.flattened();
        let mut pending = flat.referents().to_vec();
        let mut referents = Vec::new();
        while let Some(referent) = pending.pop() {
            let Referent::Code(code, captures) = referent else {
                referents.push(referent);
                continue;
            };
            let (inner, memory) = captures.all_referents().into_iter().partition(|it| matches!(it, Referent::Code(..)));
            let (inner, memory): (Vec<_>, Vec<_>) = (inner, memory);
            pending.extend(inner);
            referents.push(Referent::Code(
                code,
                Value::leaf(captures.taint(), memory.into_iter().map(Referent::blurred).collect()),
            ));
        }
        let shape = Shape::Leaf(Leaf { referents: Referent::normalize(referents), ..Leaf::default() });
        flat.replaced_by(Node { shape, ..flat.to_node() }.with_few_alternatives())
    }

    /// Forgets constants, variants and emptiness wherever nothing varies.
    pub(crate) fn without_plain_parts(&self) -> Value {
        match self {
            Value::Other(_) if self.is_plain() => Value::Det,
            Value::Other(_) => self.map_children(&mut Value::without_plain_parts),
            _ => self.clone(),
        }
    }

    /// Gives each struct the origins that all of its fields have.
    fn hoisted(&self) -> Value {
        if !self.measure().labels || self.measure().depth == 0 {
            return self.clone();
        }
        let value = self.map_children(&mut Value::hoisted);
        let Some(Data { variants, only: true, .. }) = value.as_data() else { return value };
        let own =
            |field: &Value| field.node().map_or(Taint::NONE, |it| it.taint.filter(|label| !label.belongs_to_a_walk()));
        let common = variants[0].1.iter().map(own).reduce(|all, next| all.beyond(&all.beyond(&next)));
        value.under(&common.unwrap_or_default())
    }

    /// Drops from each part the origins that the value around it already has.
    pub(crate) fn without_repeats(&self, around: &Taint) -> Value {
        let Some(node) = self.node().filter(|_| self.measure().labels) else { return self.clone() };
        let taint = node.taint.beyond(around);
        if matches!(node.shape, Shape::Leaf(_)) && self.measure().depth == 0 {
            return self.with_taint(taint);
        }
        let around = around.union(&taint);
        let mut changed = node.shape.changed_children(&mut |child| child.without_repeats(&around));
        if let Shape::Sequence(old) = &node.shape
            && let (len, order) = (old.len.beyond(&around), old.order.beyond(&around))
            && !(len.is(&old.len) && order.is(&old.order))
            && let Shape::Sequence(new) = changed.get_or_insert_with(|| node.shape.clone())
        {
            (new.len, new.order) = (len, order);
        }
        // A shape in which nothing further varies is not worth keeping.
        if around.is_certain()
            && node.symbolic.is_none()
            && changed.as_ref().unwrap_or(&node.shape).has_only_plain_parts()
        {
            changed = Some(Shape::default());
        }
        match changed {
            Some(shape) => Node { taint, symbolic: node.symbolic.clone(), shape }.into(),
            None => self.with_taint(taint),
        }
    }

    fn without_large_plain_parts(&self) -> Value {
        match self.measure() {
            measure if measure.size <= LARGEST_VALUE_IN_DETAIL / 4 => self.clone(),
            // A fresh struct's empty collections are worth keeping, since what goes in can be unique.
            _ if self.is_plain() && !self.as_data().is_some_and(|data| data.only && self.measure().depth <= 2) => {
                Value::Det
            }
            _ => self.map_children(&mut Value::without_large_plain_parts),
        }
    }
}

impl Shape {
    fn has_only_plain_parts(&self) -> bool {
        let mut is_plain = match self {
            Shape::Leaf(_) => false,
            Shape::Data(data) => !data.is_erased(),
            Shape::Sequence(sequence) => sequence.len.is_empty() && sequence.order.is_empty(),
        };
        self.for_each_child(&mut |child| is_plain &= child.is_plain());
        is_plain
    }
}
