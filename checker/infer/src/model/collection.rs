//! Reading, filling and emptying collections.

use det_check_ir::spec::{Arrangement, Class, Role};
use det_check_ir::{Ty, TyKind};

use crate::domain::{Change, Fact, Field, Keys, Part, Path, Projection, Sequence, Taint, Value};
use crate::interpret::{Frame, Iteration, Target, Typed};
use crate::types::Content;

/// A place in a set or map that may be vacant. As a value it is a tuple of the first three fields
/// and a number for the others.
struct Entry {
    table: Target,
    key: Value,
    /// What decides where in the table's order the key goes, besides the key itself.
    order: Taint,
    is_map: bool,
    reorders: bool,
    /// Which of two equal keys stays makes no difference.
    is_faithful: bool,
}

impl Entry {
    fn of(value: &Value) -> Entry {
        // Whether the entry is vacant makes no difference to where it is.
        let value = match value.as_data().filter(|data| !data.only) {
            Some(data) => data.fields().fold(data.others.clone(), |all, (_, payload)| all.join(payload)),
            None => value.clone(),
        };
        let part = |index| value.field(Field::of_struct(index, 4)).or_det();
        // Of an entry that was lost track of, the worst is assumed.
        let flags = if let Some(Fact::Int(flags)) = part(3).fact() { *flags } else { 0b011 };
        let flag = |bit: u32| flags & (1 << bit) != 0;
        Entry {
            table: Target::of(&part(0)),
            key: part(1),
            order: part(2).taint(),
            is_map: flag(0),
            reorders: flag(1),
            is_faithful: flag(2),
        }
    }
}

impl<'a> Frame<'a> {
    pub(super) fn entry(&mut self, table: &Typed, key: &Typed) -> Value {
        let engine = self.engine;
        let ty = engine.referent(table.ty);
        let (Class::Set(arrangement) | Class::Map(arrangement)) = engine.class(ty) else {
            return Value::tuple(vec![table.value.clone(), key.value.settled(), Value::Det, Value::Det]);
        };
        let key_type = engine.type_arg(ty, 0);
        let is_random = engine.table_source(ty).is_some();
        let (placement, equality) = match arrangement {
            Arrangement::Sorted => (engine.library.role(Role::Cmp), Role::Cmp),
            Arrangement::Hashed if !is_random => (engine.library.role(Role::Hash), Role::Eq),
            _ => (&[][..], Role::Eq),
        };
        let is_special = |methods: &[_]| methods.iter().any(|method| engine.holds(key_type, Content::Special(*method)));
        let order = if is_special(placement) {
            self.shown(placement, &key.with(key.value.clone(), key_type))
        } else {
            Value::Det
        };
        let compared = match (engine.holds(key_type, Content::Inexact), is_special(engine.library.role(equality))) {
            (false, false) => vec![Path::default()],
            _ => self.compared_parts(key_type),
        };
        let is_faithful = Path::default().is_covered_by(&compared);
        // Keys that differ only in what the comparison ignores are the same key.
        let is_own_key = key.value.track().is_some_and(|track| track.is_exact());
        let is_told_apart = key.value.certain_parts().iter().all(|(path, _)| path.is_covered_by(&compared));
        let key = &key.with(
            if is_faithful || is_own_key || is_told_apart {
                key.value.clone()
            } else {
                key.value.flattened().untracked()
            },
            key.ty,
        );
        let reorders = arrangement != Arrangement::Sorted && !is_random;
        let flags = i64::from(matches!(engine.class(ty), Class::Map(_)))
            | i64::from(reorders) << 1
            | i64::from(is_faithful) << 2;
        Value::tuple(vec![
            table.value.clone(),
            key.value.settled(),
            order.taint().across_runs().into(),
            Fact::Int(flags).into(),
        ])
    }

    /// What decides whether a set or map has a key.
    pub(super) fn has(&mut self, table: &Typed, key: &Value) -> Taint {
        let keys = key.as_key();
        let element = table.value.element().keyed(&keys);
        let is_map = matches!(self.engine.class(self.engine.referent(table.ty)), Class::Map(_));
        let known = if is_map { element.field(Field::KEY) } else { element };
        table.value.outline(Some(&keys)).union(&self.taint_of(key)).union(&known.taint())
    }

    /// The element under a key.
    pub(super) fn get(&mut self, table: &Typed, key: &Value) -> Value {
        table.value.element().keyed(&key.as_key()).settled().under(&self.has(table, key))
    }

    pub(crate) fn value_slot(&mut self, entry: &Value) -> Target {
        let Entry { table, key, .. } = Entry::of(entry);
        table.project(Projection::Element(key.as_key())).project(Projection::Field(Field::VALUE)).under(&key.taint())
    }

    /// Makes sure that an entry is there, with this value if it `overwrites` or was vacant.
    pub(crate) fn put(&mut self, entry_value: &Value, value: &Value, overwrites: bool) {
        let entry = Entry::of(entry_value);
        let (keys, taint) = (entry.key.as_key(), self.taint_of(&entry.key));
        let change = if entry.is_faithful { Change::Grow { once: false } } else { Change::Tangled };
        let mut is_first = true;
        self.modify(&entry.table, &mut |old| {
            let is_empty = old.as_sequence().is_some_and(|it| it.element.is_never()) && !old.measure().carried;
            is_first &= is_empty;
            let grown = match (entry.is_map, is_empty) {
                (false, _) => old.with_element(&entry.key),
                (true, true) => old.with_element(&Value::tuple(vec![entry.key.clone(), value.clone().or_det()])),
                (true, false) => old
                    .modified(&[Projection::Element(keys.clone()), Projection::Field(Field::KEY)], &mut |known| {
                        known.join(&entry.key.untracked().with_track(known.carried().cloned()))
                    }),
            };
            let grown = grown.with_sequence(|_, sequence| {
                sequence.len.add(&taint);
                sequence.order.add(&entry.order);
                sequence.single = false;
            });
            grown.changed(change, |track| (track.members, track.reorders) = (keys.clone(), entry.reorders))
        });
        if entry.is_map && !is_first {
            let (slot, token) = (self.value_slot(entry_value), self.token());
            match overwrites {
                true => self.assign(&slot, &value.settled()),
                false => self.modify(&slot, &mut |old| old.filled(value, token)),
            }
        }
    }

    /// Changes an entry's value unless it is vacant.
    pub(crate) fn amend(&mut self, entry: &Value, change: &Value) {
        self.perhaps(&entry.outline(None), |frame| frame.change_entry(entry, change));
    }

    pub(crate) fn change_entry(&mut self, entry: &Value, change: &Value) -> Value {
        let slot = Typed::new(self.value_slot(entry).pointer(), self.engine.reference(self.engine.unknown, true));
        self.call_value(change, &[slot], self.engine.unknown)
    }

    pub(super) fn remove(&mut self, entry: &Value) {
        let entry = Entry::of(entry);
        let taint = self.taint_of(&entry.key);
        self.shrink(&entry.table, &taint, entry.key.as_key(), entry.reorders);
    }

    fn shrink(&mut self, collection: &Target, decider: &Taint, keys: Keys, reorders: bool) {
        self.modify(collection, &mut |old| {
            let shrunk = old.with_sequence(|_, sequence| sequence.len.add(decider));
            shrunk.changed(Change::Shrink, |track| (track.members, track.reorders) = (keys.clone(), reorders))
        });
    }

    pub(super) fn retain(&mut self, collection: &Typed, test: Iteration<'_, 'a>) {
        let elements = self.items(collection);
        let decider = self.walk(&elements, None, test).results.taint();
        self.shrink(&Target::of(&collection.value), &decider, Keys::default(), false);
    }

    /// Adds an element to whichever kind of collection a pointer leads to.
    pub(super) fn add(&mut self, collection: &Typed, element: &Typed) {
        let engine = self.engine;
        let (ty, target) = (engine.referent(collection.ty), Target::of(&collection.value));
        match (engine.class(ty), engine.kind(ty)) {
            (Class::Sequence | Class::Heap, _) => self.append(&target, &element.value),
            (Class::Text, _) => self.append_text(&target, &element.value),
            (Class::Set(_), _) => {
                let entry = self.entry(collection, element);
                self.put(&entry, &Value::Det, false);
            }
            (Class::Map(_), _) => {
                let entry =
                    self.entry(collection, &element.with(element.value.field(Field::KEY).or_det(), engine.unknown));
                self.put(&entry, &element.value.field(Field::VALUE), true);
            }
            (_, TyKind::Tuple(_)) => {
                for (field, ty) in engine.fields(ty).unwrap_or_default() {
                    let part = Typed::new(
                        target.clone().project(Projection::Field(field)).pointer(),
                        engine.reference(ty, true),
                    );
                    self.salted(field, |frame| frame.add(&part, &frame.untyped(element.value.field(field).or_det())));
                }
            }
            _ => match engine.role_impl(Role::Extend, &[ty, element.ty]) {
                Some(extend) => drop(
                    self.call_body(&extend, &[collection.value.clone(), Value::sequence_of(element.value.settled())]),
                ),
                None => {
                    let operand = self.holding(std::slice::from_ref(&element.value));
                    self.update(&target, None, &operand);
                }
            },
        }
    }

    pub(crate) fn append(&mut self, target: &Target, element: &Value) {
        self.modify(target, &mut |old| {
            old.with_element(element).changed(Change::Grow { once: true }, |it| it.reorders = true)
        });
    }

    pub(super) fn append_text(&mut self, target: &Target, piece: &Value) {
        let piece = self.mix(std::slice::from_ref(piece), 0);
        let piece =
            if piece.constant().is_some() { piece } else { Value::leaf(piece.taint(), piece.handles().to_vec()) };
        self.append(target, &piece);
    }

    pub(super) fn length(&mut self, collection: &Typed) -> Taint {
        let engine = self.engine;
        let value = if engine.pointee(collection.ty).is_some() {
            self.dereference(&collection.value)
        } else {
            collection.value.clone()
        };
        match engine.class(engine.referent(collection.ty)) {
            Class::Text => value.outline(None).union(&value.element().taint()),
            _ if value.as_sequence().is_some() || value.carried().is_some() => value.outline(None),
            _ => value.taint(),
        }
    }

    /// `collection[index]`, or a pointer to it, if the collection is of a known kind.
    pub(super) fn indexed(&mut self, collection: &Typed, index: &Typed) -> Option<Value> {
        let engine = self.engine;
        let target = engine.pointee(collection.ty).map(|_| Target::of(&collection.value));
        let is_number = matches!(engine.kind(engine.referent(index.ty)), TyKind::Int { .. } | TyKind::Unknown);
        let is_everything = engine.fields(index.ty).is_some_and(|fields| fields.is_empty());
        Some(match (engine.class(engine.referent(collection.ty)), target) {
            (Class::Sequence | Class::Text, _) if is_everything => collection.value.clone(),
            (Class::Map(Arrangement::Insertion), None) if is_number => {
                self.pick(&collection.value).field(Field::VALUE).under(&index.value.taint())
            }
            (Class::Map(_), None) => self.get(collection, &index.value).field(Field::VALUE),
            (Class::Map(Arrangement::Insertion), Some(target)) if is_number => {
                self.position(target, &index.value).project(Projection::Field(Field::VALUE)).pointer()
            }
            (Class::Map(_), Some(_)) => {
                let entry = self.entry(collection, index);
                self.value_slot(&entry).pointer()
            }
            (Class::Sequence, None) if is_number => {
                let keys = index.value.as_key();
                let keyed = collection.value.with_sequence(|node, sequence| {
                    sequence.element = Value::from(node.clone()).element().keyed(&keys);
                });
                self.pick(if collection.value.measure().carried { &keyed } else { &collection.value })
                    .under(&index.value.taint())
            }
            (Class::Sequence, Some(target)) if is_number => self.position(target, &index.value).pointer(),
            (Class::Sequence, None) => {
                let sequence = self.positional(collection.value.to_sequence());
                Sequence { len: sequence.len.union(&index.value.taint()), ..sequence }.into()
            }
            (Class::Sequence, Some(target)) => target.project(Projection::Inside).under(&index.value.taint()).pointer(),
            _ => return None,
        })
    }

    pub(super) fn collected(&mut self, source: &Typed, ty: Ty) -> Value {
        let engine = self.engine;
        let (sequence, element_type) = (self.items(source), engine.element_type(source.ty));
        let sequence = Sequence { pending: Value::Never, complete: false, ..sequence };
        let list = source.with(sequence.clone().into(), engine.slice(element_type));
        if let Some(from_iter) = engine.role_impl(Role::FromIter, &[ty, element_type]) {
            return self.call_body(&from_iter, &[list.value]);
        }
        let ty = engine.peeled(ty);
        if let Some(method) =
            engine.library.role(Role::FromIter).iter().find(|it| engine.library.for_type(**it, ty).is_some())
        {
            return self.call(&engine.method_at(*method, &[ty]), &[list], ty);
        }
        match (engine.class(ty), engine.kind(ty)) {
            (Class::Sequence | Class::Heap, _) => list.value,
            (Class::Text, _) => {
                let element = if sequence.element.is_never() { Value::Never } else { self.mix(&[sequence.element], 0) };
                Sequence { len: sequence.len, order: sequence.order, element, ..Sequence::default() }.into()
            }
            (Class::Optional { present }, _) => self.collected_unless_absent(&list, present, engine.type_arg(ty, 0)),
            (Class::Set(_) | Class::Map(_), _) | (_, TyKind::Tuple(_)) => {
                let empty = self.default_value(ty);
                self.lend(empty, |frame, pointer| {
                    let collection = Typed::new(pointer, engine.reference(ty, true));
                    frame.walk(&sequence, None, &mut |frame, element| {
                        frame.add(&collection, &Typed::new(element, element_type));
                        Value::Det
                    });
                    Value::Det
                })
                .1
            }
            _ => self.holding(&[list.value]),
        }
    }

    /// Collects what the elements hold, or stops at the first that holds nothing.
    fn collected_unless_absent(&mut self, list: &Typed, present: u32, inner: Ty) -> Value {
        let (depth, absent) = (self.depth(), 1 - present);
        let element_type = self.engine.element_type(list.ty);
        let fields = self.engine.fields(self.engine.peeled(element_type)).unwrap_or_default();
        let has_error = fields.iter().any(|(field, _)| field.variant == absent) || present == 0;
        self.scoped(None, |frame| {
            frame.walk(&list.value.to_sequence(), None, &mut |frame, element| {
                let (can_stop, can_go_on) = element.can_be(absent);
                let error = has_error.then(|| element.field(Field::payload(absent)).or_det());
                let paths = [can_stop.then_some(true), can_go_on.then_some(false)];
                frame.choose(&element.outline(None), paths.into_iter().flatten(), |frame, stops| match stops {
                    true => frame.exit(depth, Value::data(absent, false, error.iter().cloned().collect())),
                    false => Value::Det,
                })
            });
            let sequence = list.value.to_sequence();
            let payload = [Part::Field(Field::payload(present))];
            let unique = sequence.unique.iter().filter_map(|it| Some(Path::new(it.parts().strip_prefix(&payload)?)));
            let element = sequence.element.field(Field::payload(present));
            let payloads = Sequence { element, unique: unique.collect(), settled: Vec::new(), ..sequence.clone() };
            let payloads = list.with(payloads.into(), frame.engine.slice(frame.engine.type_arg(element_type, 0)));
            Value::data(present, false, vec![frame.collected(&payloads, inner).or_det()])
        })
    }
}

pub(super) fn key_of(entry: &Value) -> Value {
    Entry::of(entry).key
}
