//! Writing into values, and recording on carried state how it changed.

use super::field::FieldIndex;
use super::place::{Projection, parts_of};
use super::symbol::{Keys, Part, SymbolPath};
use super::symbolic::{Change, EventId, Family, Symbolic};
use super::taint::Taint;
use super::value::{Data, Node, Referent, Sequence, Shape, Value};

impl Value {
    /// Applies `write` to the part at `path`, which arrives with the symbolic form that it inherits. Below
    /// an element, `write` has to keep what was there possible.
    pub(crate) fn modified(&self, path: &[Projection], write: &mut dyn FnMut(&Value) -> Value) -> Value {
        let Some((first, rest)) = path.split_first() else { return write(self) };
        match first {
            Projection::Field(field) => self.with_field(*field, &mut |child| child.modified(rest, write)),
            Projection::Element(keys) => self.with_sequence(|node, sequence| {
                let element = node.inherit(&sequence.element.clone().or_det(), Part::Element).keyed(keys);
                sequence.element = element.modified(rest, write);
                let written = parts_of(rest);
                sequence.unique.retain(|path| !path.overlaps(&written));
                sequence.sorted_by.retain(|path| !path.overlaps(&written));
            }),
            Projection::Inside => self.changed_arbitrarily(&write(&self.flattened().concretized())),
            Projection::Erased(ty) => write(&self.erased(*ty)).field(FieldIndex::erased(*ty)),
        }
    }

    /// Puts the part at `path`, which has just been written, under a condition. This is no further
    /// access, so it leaves the keys of that write as they are.
    pub(crate) fn under_at(&self, path: &[Projection], condition: &Taint) -> Value {
        match path.split_first() {
            Some((Projection::Field(field), rest)) => self.with_field(*field, &mut |it| it.under_at(rest, condition)),
            Some((Projection::Element(_), rest)) => self.with_sequence(|node, sequence| {
                let element = node.inherit(&sequence.element.clone().or_det(), Part::Element);
                sequence.element = element.under_at(rest, condition);
            }),
            _ => self.modified(path, &mut |part| part.under(condition)),
        }
    }

    fn with_field(&self, field: FieldIndex, write: &mut dyn FnMut(&Value) -> Value) -> Value {
        let fits = |data: &Data| {
            let known = data.variants.iter().find(|(variant, _)| *variant == field.variant);
            data.only == field.only
                && !data.mistakes(field.variant)
                && known.is_none_or(|(_, fields)| fields.len() == field.count as usize)
        };
        let mut node = self.unless_element().reshaped(|shape| matches!(shape, Shape::Data(data) if fits(data)));
        let mut data = match &node.shape {
            Shape::Data(data) => data.clone(),
            Shape::Leaf(leaf) => {
                Data { variants: Vec::new(), others: Shape::Leaf(leaf.whole()).into(), only: field.only }
            }
            Shape::Sequence(_) => unreachable!("it was flattened"),
        };
        let at = data.variants.binary_search_by_key(&field.variant, |(variant, _)| *variant).unwrap_or_else(|at| {
            let fields = (0..field.count).map(|index| data.others.field(FieldIndex { index, ..field }).or_det());
            data.variants.insert(at, (field.variant, fields.collect()));
            at
        });
        if field.only {
            // The other fields must not keep the new one tainted.
            data.others = Value::Never;
            data.variants[0].1.iter_mut().for_each(|child| *child = child.under(&node.taint));
            node.taint = Taint::NONE;
            node.shape = Shape::Data(data);
            node.hand_down_symbolic();
        } else {
            let child = &mut data.variants[at].1[field.index as usize];
            *child = node.inherit(child, Part::Field(field));
            node.shape = Shape::Data(data);
        }
        if let Shape::Data(data) = &mut node.shape {
            let child = &mut data.variants[at].1[field.index as usize];
            *child = write(child);
        }
        node.into()
    }

    /// Edits the value as a sequence in place.
    pub(crate) fn with_sequence(&self, edit: impl FnOnce(&Node, &mut Sequence)) -> Value {
        let mut node = self.unless_element().reshaped(|shape| matches!(shape, Shape::Sequence(_)));
        let mut sequence = match &node.shape {
            Shape::Sequence(sequence) => sequence.clone(),
            Shape::Leaf(leaf) => Box::new(leaf.sequence()),
            Shape::Data(_) => unreachable!("it was flattened"),
        };
        edit(&node, &mut sequence);
        node.shape = Shape::Sequence(sequence);
        node.into()
    }

    /// The collection, now known to have only one order.
    pub(crate) fn with_one_at_most(&self) -> Value {
        self.with_sequence(|_, sequence| (sequence.order, sequence.single) = (Taint::NONE, true))
    }

    fn reshaped(&self, fits: impl Fn(&Shape) -> bool) -> Node {
        if self.node().is_some_and(|node| matches!(node.shape, Shape::Leaf(_)) || fits(&node.shape)) {
            self.to_node()
        } else {
            self.flattened().to_node()
        }
    }

    /// A copy of an element stops being that element when it is written, except in the other fields
    /// of a struct.
    fn unless_element(&self) -> Value {
        let is_struct = self.as_data().is_some_and(|data| data.only);
        if self.carried().is_some() || is_struct { self.clone() } else { self.concretized() }
    }

    /// Notes that carried state inside this element is being reached under `keys`.
    pub(crate) fn keyed(&self, keys: &Keys) -> Value {
        if !self.measure().carried {
            return self.clone();
        }
        self.edit(|node| {
            if let Some(symbolic) = node.symbolic.as_mut().filter(|symbolic| symbolic.is_carried()) {
                symbolic.base.keys = match symbolic.change {
                    // The place stands in for a key that tells nothing, to show that there was one.
                    Change::None if keys.symbol_paths().is_empty() => {
                        symbolic.base.keys.then(&[SymbolPath::whole(symbolic.base.symbol)].into_iter().collect())
                    }
                    Change::None => symbolic.base.keys.then(keys),
                    _ => symbolic.base.keys.common(keys),
                };
            }
            node.shape = node.shape.map_children(&mut |child| child.keyed(keys));
        })
    }

    /// Records a change that was made to this value in place.
    pub(crate) fn changed(&self, change: Change, describe: impl FnOnce(&mut Symbolic)) -> Value {
        let Some(symbolic) = self.carried() else { return self.concretized() };
        let mut next = Symbolic { change, ..Symbolic::of(symbolic.base.clone()) };
        describe(&mut next);
        self.with_symbolic(Some(symbolic.then(&next)))
    }

    /// Notes where the changes that have no place yet were made.
    pub(crate) fn changed_at(&self, span: det_check_ir::Span) -> Value {
        if !self.measure().carried {
            return self.clone();
        }
        self.edit(|node| {
            if let Some(symbolic) = node.symbolic.as_mut().filter(|symbolic| symbolic.change != Change::None) {
                symbolic.at.0.get_or_insert(span);
            }
            node.shape = node.shape.map_children(&mut |child| child.changed_at(span));
        })
    }

    /// This collection with one more element, not counting how that changes its outline.
    pub(crate) fn with_element(&self, new: &Value) -> Value {
        self.with_sequence(|node, sequence| {
            let mut new = new.detached().or_det();
            let inherited = node.symbolic.as_ref().and_then(|symbolic| symbolic.child(Part::Element));
            if let Some(symbolic) = inherited.filter(|_| sequence.element.measure().carried) {
                sequence.element = node.inherit(&sequence.element, Part::Element);
                new = new.concretized().with_symbolic(Some(Symbolic::of(symbolic.base)));
            }
            let element = sequence.element.join(&new);
            let (len, order) = (sequence.len.clone(), sequence.order.clone());
            *sequence = Sequence { len, order, element, ..Sequence::default() };
        })
    }

    /// The value after something unknown mixed `operand` into it.
    pub(crate) fn changed_arbitrarily(&self, operand: &Value) -> Value {
        let referents = [self, operand].into_iter().flat_map(Value::all_referents).map(Referent::blurred).collect();
        let mixed = Value::leaf(self.taint().union(&operand.taint()), referents);
        if let Some(data) = self.as_data().filter(|data| data.only && data.fields().any(|(_, it)| it.measure().carried))
        {
            return Value::tuple(
                data.fields().map(|(field, _)| self.field(field).changed_arbitrarily(&mixed)).collect(),
            );
        }
        match self.carried() {
            Some(symbolic) => mixed.with_symbolic(Some(symbolic.clone())).changed(Change::Arbitrary, |_| {}),
            None => mixed,
        }
    }

    /// The result of an operation whose applications commute with each other.
    pub(crate) fn combined(&self, family: Family, operand: &Value, symmetric: bool) -> Value {
        let accumulates = |value: &Value| value.carried().is_some();
        if symmetric && accumulates(operand) && !accumulates(self) {
            return operand.combined(family, self, false);
        }
        let Some(symbolic) = self.carried() else { return self.taint().union(&operand.taint()).into() };
        let taint = self.with_symbolic(None).opened(false).taint().union(&operand.taint());
        Value::from(Node { taint, symbolic: Some(symbolic.clone().into()), ..Node::default() })
            .changed(Change::Commute(family), |_| {})
    }

    /// What a place that holds this value holds after `new` is assigned to it.
    pub(crate) fn assigned(&self, new: &Value, site: EventId) -> Value {
        if !self.measure().carried {
            return new.clone();
        }
        if let (Some(old), Some(symbolic)) = (self.carried(), new.carried())
            && old.base.same_place(&symbolic.base)
        {
            return new.clone();
        }
        let fields = [new, self].into_iter().find_map(|value| value.as_data().filter(|data| data.only));
        if let Some(data) = fields.filter(|data| !data.variants[0].1.is_empty()) {
            let assign = |(field, _)| self.field(field).assigned(&new.field(field).or_det(), site);
            return Value::tuple(data.fields().map(assign).collect());
        }
        let Some(old) = self.carried() else { return new.clone() };
        let value = new.detached().concretized();
        let event = value.event_or(|| site);
        value.with_symbolic(Some(old.clone())).changed(Change::Overwrite { always: true }, |symbolic| {
            (symbolic.chosen, symbolic.event) = (value.taint(), event);
        })
    }

    /// This entry of a map after `initial` was put there in case it was absent.
    pub(crate) fn filled(&self, initial: &Value, event: EventId) -> Value {
        let initial = initial.detached();
        if !self.measure().carried {
            return self.join(&initial);
        }
        if let Some(data) = [self, &initial].into_iter().find_map(|value| value.as_data().filter(|data| data.only)) {
            let fill = |(field, _)| self.field(field).filled(&initial.field(field).or_det(), event);
            return Value::tuple(data.fields().map(fill).collect());
        }
        let Some(symbolic) = self.carried() else { return self.join(&initial) };
        let joined = self.join(&initial.concretized().with_symbolic(Some(symbolic.clone())));
        joined.changed(Change::Fill, |symbolic| {
            (symbolic.chosen, symbolic.event) = (initial.taint(), initial.event_or(|| event))
        })
    }
}
