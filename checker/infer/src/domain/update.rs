//! Writing into values, and recording on carried state how it changed.

use super::{
    Change, Data, Family, Field, Handle, Ident, Keys, Node, Part, Projection, Sequence, Shape, Taint, Token, Track,
    Value, parts_of,
};

impl Value {
    /// Applies `write` to the part at `path`, which arrives with the track that it inherits. Below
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
                sequence.settled.retain(|path| !path.overlaps(&written));
            }),
            Projection::Inside => self.tangled(&write(&self.flattened().untracked())),
            Projection::Erased(ty) => write(&self.erased(*ty)).field(Field::erased(*ty)),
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

    fn with_field(&self, field: Field, write: &mut dyn FnMut(&Value) -> Value) -> Value {
        let fits = |data: &Data| {
            let known = data.variants.iter().find(|(variant, _)| *variant == field.variant);
            data.only == field.only
                && !data.mistakes(field.variant)
                && known.is_none_or(|(_, fields)| fields.len() == field.count as usize)
        };
        let mut node = self.unless_element().reshaped(|shape| matches!(shape, Shape::Data(data) if fits(data)));
        let mut data = match &node.shape {
            Shape::Data(data) => data.clone(),
            Shape::Leaf(leaf) => Data { variants: Vec::new(), others: leaf.part(), only: field.only },
            Shape::Sequence(_) => unreachable!("it was flattened"),
        };
        let at = data.variants.binary_search_by_key(&field.variant, |(variant, _)| *variant).unwrap_or_else(|at| {
            data.variants.insert(at, (field.variant, vec![data.others.clone().or_det(); field.count as usize]));
            at
        });
        if field.only {
            // The other fields must not keep the new one tainted.
            data.others = Value::Never;
            data.variants[0].1.iter_mut().for_each(|child| *child = child.under(&node.taint));
            node.taint = Taint::NONE;
            node.shape = Shape::Data(data);
            node.hand_down_track();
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
            Shape::Leaf(leaf) => Box::new(Sequence { element: leaf.part(), ..Sequence::default() }),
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
        if self.node().is_some_and(|node| fits(&node.shape)) { self.to_node() } else { self.flattened().to_node() }
    }

    /// A copy of an element stops being that element when it is written, except in the other fields
    /// of a struct.
    fn unless_element(&self) -> Value {
        let is_struct = self.as_data().is_some_and(|data| data.only);
        if self.carried().is_some() || is_struct { self.clone() } else { self.untracked() }
    }

    /// Notes that carried state inside this element is being reached under `keys`.
    pub(crate) fn keyed(&self, keys: &Keys) -> Value {
        if !self.measure().carried {
            return self.clone();
        }
        self.edit(|node| {
            if let Some(track) = node.track.as_mut().filter(|track| track.is_carried()) {
                track.base.keys = match track.change {
                    // The place stands in for a key that tells nothing, to show that there was one.
                    Change::None if keys.idents().is_empty() => {
                        track.base.keys.then(&[Ident::whole(track.base.symbol)].into_iter().collect())
                    }
                    Change::None => track.base.keys.then(keys),
                    _ => track.base.keys.common(keys),
                };
            }
            node.shape = node.shape.map_children(&mut |child| child.keyed(keys));
        })
    }

    /// Records a change that was made to this value in place.
    pub(crate) fn changed(&self, change: Change, describe: impl FnOnce(&mut Track)) -> Value {
        let Some(track) = self.carried() else { return self.untracked() };
        let mut next = Track { change, ..Track::of(track.base.clone()) };
        describe(&mut next);
        self.with_track(Some(track.then(&next)))
    }

    /// Notes where the changes that have no place yet were made.
    pub(crate) fn changed_at(&self, span: det_check_ir::Span) -> Value {
        if !self.measure().carried {
            return self.clone();
        }
        self.edit(|node| {
            if let Some(track) = node.track.as_mut().filter(|track| track.change != Change::None) {
                track.at.0.get_or_insert(span);
            }
            node.shape = node.shape.map_children(&mut |child| child.changed_at(span));
        })
    }

    /// This collection with one more element, not counting how that changes its outline.
    pub(crate) fn with_element(&self, new: &Value) -> Value {
        self.with_sequence(|node, sequence| {
            let mut new = new.settled().or_det();
            let inherited = node.track.as_ref().and_then(|track| track.child(Part::Element));
            if let Some(track) = inherited.filter(|_| sequence.element.measure().carried) {
                sequence.element = node.inherit(&sequence.element, Part::Element);
                new = new.untracked().with_track(Some(Track::of(track.base)));
            }
            let element = sequence.element.join(&new);
            let (len, order) = (sequence.len.clone(), sequence.order.clone());
            *sequence = Sequence { len, order, element, ..Sequence::default() };
        })
    }

    /// The value after something unknown mixed `operand` into it.
    pub(crate) fn tangled(&self, operand: &Value) -> Value {
        let handles = [self, operand].into_iter().flat_map(Value::all_handles).map(Handle::blurred).collect();
        let mixed = Value::leaf(self.taint().union(&operand.taint()), handles);
        if let Some(data) = self.as_data().filter(|data| data.only && data.fields().any(|(_, it)| it.measure().carried))
        {
            return Value::tuple(data.fields().map(|(field, _)| self.field(field).tangled(&mixed)).collect());
        }
        match self.carried() {
            Some(track) => mixed.with_track(Some(track.clone())).changed(Change::Tangled, |_| {}),
            None => mixed,
        }
    }

    /// The result of an operation whose applications commute with each other.
    pub(crate) fn combined(&self, family: Family, operand: &Value, symmetric: bool) -> Value {
        let accumulates = |value: &Value| value.carried().is_some();
        if symmetric && accumulates(operand) && !accumulates(self) {
            return operand.combined(family, self, false);
        }
        let Some(track) = self.carried() else { return self.taint().union(&operand.taint()).into() };
        let taint = self.with_track(None).opened(false).taint().union(&operand.taint());
        Value::from(Node { taint, track: Some(track.clone().into()), ..Node::default() })
            .changed(Change::Commute(family), |_| {})
    }

    /// What a place that holds this value holds after `new` is assigned to it.
    pub(crate) fn assigned(&self, new: &Value, site: &mut dyn FnMut() -> Token) -> Value {
        if !self.measure().carried {
            return new.clone();
        }
        if let (Some(old), Some(track)) = (self.carried(), new.carried())
            && old.base.same_place(&track.base)
        {
            return new.clone();
        }
        let fields = [new, self].into_iter().find_map(|value| value.as_data().filter(|data| data.only));
        if let Some(data) = fields.filter(|data| !data.variants[0].1.is_empty()) {
            let assign = |(field, _)| self.field(field).assigned(&new.field(field).or_det(), site);
            return Value::tuple(data.fields().map(assign).collect());
        }
        let Some(old) = self.carried() else { return new.clone() };
        let value = new.settled().untracked();
        let token = value.token_or(site);
        value.with_track(Some(old.clone())).changed(Change::Overwrite { always: true }, |track| {
            (track.chosen, track.token) = (value.taint(), token);
        })
    }

    /// This entry of a map after `initial` was put there in case it was absent.
    pub(crate) fn filled(&self, initial: &Value, token: Token) -> Value {
        let initial = initial.settled();
        if !self.measure().carried {
            return self.join(&initial);
        }
        if let Some(data) = [self, &initial].into_iter().find_map(|value| value.as_data().filter(|data| data.only)) {
            let fill = |(field, _)| self.field(field).filled(&initial.field(field).or_det(), token);
            return Value::tuple(data.fields().map(fill).collect());
        }
        let Some(track) = self.carried() else { return self.join(&initial) };
        let joined = self.join(&initial.untracked().with_track(Some(track.clone())));
        joined
            .changed(Change::Fill, |track| (track.chosen, track.token) = (initial.taint(), initial.token_or(|| token)))
    }
}
