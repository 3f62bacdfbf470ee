//! Reading, filling and emptying collections.

use det_check_ir::spec::{Arrangement, Class, Role};

use super::{comparison, destructor, observation, sequence};
use crate::body::frame::{Frame, Typed};
use crate::body::order::walk;
use crate::body::order::walk::Iteration;
use crate::body::{apply, control, memory, operations};
use crate::domain::{
    Aspect, Change, Fact, FieldIndex, Keys, Part, Path, Projection, Sequence, Symbolic, Taint, Target, Value,
};
use crate::facts::Content;
use crate::program::TyKind;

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
        let part = |index| value.field(FieldIndex::of_struct(index, 4)).or_det();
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

pub(crate) fn find_entry(frame: &mut Frame<'_>, table: &Typed, key: &Typed) -> Value {
    let types = frame.types;
    let ty = types.referent(table.ty);
    let (Class::Set(arrangement) | Class::Map(arrangement)) = types.table_class(ty) else {
        return Value::tuple(vec![table.value.clone(), key.value.detached(), Value::Det, Value::Det]);
    };
    let key_type = types.type_arg(ty, 0);
    let is_random = types.table_source(ty).is_some();
    let placement = match arrangement {
        Arrangement::Sorted => Some(Role::Cmp),
        Arrangement::Hashed if !is_random => Some(Role::Hash),
        _ => None,
    };
    let order = placement.filter(|role| types.is_special_for(*role, key_type)).map_or(Value::Det, |role| {
        observation::shown(frame, types.library.role(role), &key.with(key.value.clone(), key_type))
    });
    let compared = comparison::key_parts(frame, ty);
    let is_faithful = Path::default().is_covered_by(&compared);
    let key =
        consulted(frame, table, &key.with(key.value.clone(), if key.ty == types.unknown { key_type } else { key.ty }));
    // Keys that differ only in what the comparison ignores are the same key.
    let key = match key.symbolic() {
        _ if is_faithful => key,
        Some(whole) if whole.is_exact() && whole.change == Change::None => {
            let identity = Symbolic::of(whole.base.child(&[Part::Aspect(Aspect::Identity)]));
            key.flattened().concretized().with_symbolic(Some(Symbolic { change: Change::Image, ..identity }))
        }
        _ if key.certain_parts().iter().all(|(path, _)| path.is_covered_by(&compared)) => key,
        _ => key.flattened().concretized(),
    };
    let reorders = arrangement != Arrangement::Sorted && !is_random;
    let flags = i64::from(matches!(types.table_class(ty), Class::Map(_)))
        | i64::from(reorders) << 1
        | i64::from(is_faithful) << 2;
    Value::tuple(vec![table.value.clone(), key.detached(), order.taint().across_runs().into(), Fact::Int(flags).into()])
}

/// Runs the key's own `Hash` and `Eq`, or its `Ord`. Where they walk a hash table, that decides what is found.
pub(crate) fn consulted(frame: &mut Frame<'_>, table: &Typed, key: &Typed) -> Value {
    let types = frame.types;
    let roles: &[_] = match types.class(types.referent(table.ty)) {
        Class::Set(Arrangement::Sorted) | Class::Map(Arrangement::Sorted) => &[Role::Cmp],
        _ => &[Role::Hash, Role::Eq],
    };
    let mut order = Taint::NONE;
    for role in roles.iter().filter(|it| types.holds(key.ty, Content::Local) && types.is_special_for(**it, key.ty)) {
        let shown = frame.with_subsite(role, |frame| observation::shown(frame, types.library.role(*role), key)).taint();
        order.add(&shown.without_inputs().filter(|label| label.origin().is_some_and(|it| it.source.order_only)));
    }
    // A constant is the same key whatever chose it, which this one is not.
    if order.is_empty() { key.value.clone() } else { key.value.opened(false).under(&order) }
}

/// What decides whether a set or map has a key.
pub(crate) fn has(frame: &mut Frame<'_>, table: &Typed, key: &Value) -> Taint {
    let keys = key.as_key();
    let element = table.value.element().keyed(&keys);
    let is_map = matches!(frame.types.table_class(table.ty), Class::Map(_));
    let known = if is_map { element.field(FieldIndex::KEY) } else { element };
    table.value.outline(Some(&keys)).union(&frame.store.taint_of(key)).union(&known.taint())
}

/// The element under a key.
pub(crate) fn get(frame: &mut Frame<'_>, table: &Typed, key: &Value) -> Value {
    let ty = frame.types.referent(table.ty);
    let element = table.value.element().keyed(&key.as_key()).detached().under(&has(frame, table, key));
    // The key that is found is the one that was looked for.
    let is_exact = key.symbolic().is_some_and(Symbolic::is_exact) && !element.is_never();
    match frame.types.table_class(ty) {
        Class::Map(_) if is_exact && comparison::key_parts(frame, ty) == [Path::default()] => {
            Value::tuple(vec![key.clone(), element.field(FieldIndex::VALUE).or_det()])
        }
        _ => element,
    }
}

pub(crate) fn value_slot(entry: &Value) -> Target {
    let Entry { table, key, .. } = Entry::of(entry);
    table.project(Projection::Element(key.as_key())).project(Projection::Field(FieldIndex::VALUE)).under(&key.taint())
}

/// Makes sure that an entry is there, with this value if it `overwrites` or was vacant.
pub(crate) fn put(frame: &mut Frame<'_>, entry_value: &Value, value: &Value, overwrites: bool) {
    let entry = Entry::of(entry_value);
    let (keys, taint) = (entry.key.as_key(), frame.store.taint_of(&entry.key));
    let change = if entry.is_faithful { Change::Grow { once: false } } else { Change::Arbitrary };
    let (mut is_first, guard) = (true, frame.guard);
    memory::modify(frame, &entry.table, &mut |old| {
        let is_empty = old.as_sequence().is_some_and(|it| it.element.is_never()) && !old.measure().carried;
        is_first &= is_empty;
        let grown = match (entry.is_map, is_empty) {
            (false, _) => old.with_element(&entry.key),
            (true, true) => old.with_element(&Value::tuple(vec![entry.key.clone(), value.clone().or_det()])),
            (true, false) => old
                .modified(&[Projection::Element(keys.clone()), Projection::Field(FieldIndex::KEY)], &mut |known| {
                    known.join(&entry.key.concretized().with_symbolic(known.carried().cloned()))
                }),
        };
        let grown = grown.with_sequence(|_, sequence| {
            sequence.len.add(&taint);
            sequence.order.add(&entry.order);
            sequence.single = false;
        });
        grown.changed(change, |symbolic| {
            (symbolic.members, symbolic.reorders, symbolic.guard) = (keys.clone(), entry.reorders, guard)
        })
    });
    if entry.is_map && !is_first {
        let (slot, event) = (value_slot(entry_value), frame.event());
        match overwrites {
            true => memory::assign(frame, &slot, &value.detached()),
            false => memory::modify(frame, &slot, &mut |old| old.filled(value, event)),
        }
    }
}

/// Changes an entry's value unless it is vacant.
pub(crate) fn amend(frame: &mut Frame<'_>, entry: &Value, change: &Typed) {
    control::perhaps(frame, &entry.outline(None), |frame| change_entry(frame, entry, change));
}

pub(crate) fn change_entry(frame: &mut Frame<'_>, entry: &Value, change: &Typed) -> Value {
    let slot = Typed::new(value_slot(entry).pointer(), frame.types.reference(frame.types.unknown, true));
    apply::call_value(frame, change, &[slot], frame.types.unknown)
}

pub(crate) fn remove(frame: &mut Frame<'_>, entry: &Value) {
    let entry = Entry::of(entry);
    let taint = frame.store.taint_of(&entry.key);
    shrink(frame, &entry.table, &taint, entry.key.as_key(), entry.reorders);
}

fn shrink(frame: &mut Frame<'_>, collection: &Target, decider: &Taint, keys: Keys, reorders: bool) {
    memory::modify(frame, collection, &mut |old| {
        let shrunk = old.with_sequence(|_, sequence| sequence.len.add(decider));
        shrunk.changed(Change::Shrink, |symbolic| (symbolic.members, symbolic.reorders) = (keys.clone(), reorders))
    });
}

pub(crate) fn retain<'a>(frame: &mut Frame<'a>, collection: &Typed, test: Iteration<'_, 'a>) {
    let elements = sequence::items(frame, collection);
    let ty = frame.types.element_type(frame.types.referent(collection.ty));
    let is_dropped = frame.types.has_destructors && frame.types.holds(ty, Content::Destructor);
    let stored = if is_dropped { memory::pointed_at(frame, collection).element().detached() } else { Value::Never };
    let walked = walk::walk(frame, &elements, None, &mut |frame, element| {
        let own = element.taint();
        let kept = test(frame, element);
        if is_dropped {
            let rejected = Typed::new(stored.opened(false).under(&own), ty);
            control::perhaps(frame, &kept.taint(), |frame| {
                destructor::drop_value(frame, &rejected);
                Value::Det
            });
        }
        kept
    });
    let decider = walked.results.taint();
    shrink(frame, &Target::of(&collection.value), &decider, Keys::default(), false);
}

/// Adds an element to whichever kind of collection a pointer leads to.
pub(crate) fn add(frame: &mut Frame<'_>, collection: &Typed, element: &Typed) {
    let types = frame.types;
    let (ty, target) = (types.referent(collection.ty), Target::of(&collection.value));
    match (types.class(ty), types.kind(ty)) {
        (Class::Sequence | Class::Heap, _) => append(frame, &target, &element.value),
        (Class::Text, _) => append_text(frame, &target, &element.value),
        (Class::Set(_), _) => {
            let entry = find_entry(frame, collection, element);
            put(frame, &entry, &Value::Det, false);
        }
        (Class::Map(_), _) => {
            let entry = find_entry(
                frame,
                collection,
                &element.with(element.value.field(FieldIndex::KEY).or_det(), types.unknown),
            );
            put(frame, &entry, &element.value.field(FieldIndex::VALUE), true);
        }
        (_, TyKind::Tuple(_)) => {
            for &(field, ty) in types.fields(ty).unwrap_or_default() {
                let part =
                    Typed::new(target.clone().project(Projection::Field(field)).pointer(), types.reference(ty, true));
                frame.with_subsite(field, |frame| {
                    add(frame, &part, &frame.untyped(element.value.field(field).or_det()))
                });
            }
        }
        _ => match types.role_impl(Role::Extend, &[ty, element.ty]) {
            Some(extend) => drop(apply::call_body(
                frame,
                &extend,
                &[collection.value.clone(), Value::sequence_of(element.value.detached())],
            )),
            None => {
                let operand = operations::holding(frame, std::slice::from_ref(&element.value));
                memory::update(frame, &target, None, &operand);
            }
        },
    }
}

pub(crate) fn append(frame: &mut Frame<'_>, target: &Target, element: &Value) {
    let guard = frame.guard;
    memory::modify(frame, target, &mut |old| appended(old, element, guard));
}

fn appended(old: &Value, element: &Value, guard: u32) -> Value {
    old.with_element(element).changed(Change::Grow { once: true }, |it| (it.reorders, it.guard) = (true, guard))
}

pub(crate) fn append_text(frame: &mut Frame<'_>, target: &Target, piece: &Value) {
    let before = frame.store.peek(&target.places);
    let is_image = !before.measure().carried && (before.measure().symbols || piece.measure().symbols);
    let image =
        is_image.then(|| operations::image(frame, &before, std::slice::from_ref(piece)).symbolic().cloned()).flatten();
    let piece = operations::mix(frame, std::slice::from_ref(piece), 0);
    let piece = if piece.constant().is_some() { piece } else { Value::leaf(piece.taint(), piece.referents().to_vec()) };
    memory::modify(frame, target, &mut |old| match &image {
        Some(image) => appended(old, &piece, 0).with_symbolic(Some(image.clone())),
        None => appended(old, &piece, 0),
    });
}

pub(crate) fn length(frame: &mut Frame<'_>, collection: &Typed) -> Value {
    let types = frame.types;
    let value = if types.pointee(collection.ty).is_some() {
        frame.store.dereference(&collection.value)
    } else {
        collection.value.clone()
    };
    if types.class(types.referent(collection.ty)) == Class::Text {
        return value.outline(None).union(&value.element().taint()).into();
    }
    let length = Value::from(if value.carried().is_some() { value.outline(None) } else { value.length() });
    collection
        .expr
        .and_then(|it| frame.number(it))
        .map_or_else(|| length.clone(), |it| length.with_fact(Fact::Count(it)))
}

/// `collection[index]`, or a pointer to it, if the collection is of a known kind.
pub(crate) fn indexed(frame: &mut Frame<'_>, collection: &Typed, index: &Typed) -> Option<Value> {
    let types = frame.types;
    let target = types.pointee(collection.ty).map(|_| Target::of(&collection.value));
    let is_number = matches!(types.kind(types.referent(index.ty)), TyKind::Int { .. } | TyKind::Unknown);
    let is_everything = types.fields(index.ty).is_some_and(|fields| fields.is_empty());
    Some(match (types.class(types.referent(collection.ty)), target) {
        (Class::Sequence | Class::Text, _) if is_everything => collection.value.clone(),
        (Class::Map(Arrangement::Insertion), None) if is_number => {
            sequence::pick(frame, &collection.value).field(FieldIndex::VALUE).under(&index.value.taint())
        }
        (Class::Map(_), None) => get(frame, collection, &index.value).field(FieldIndex::VALUE),
        (Class::Map(Arrangement::Insertion), Some(target)) if is_number => {
            sequence::position(frame, target, &index.value).project(Projection::Field(FieldIndex::VALUE)).pointer()
        }
        (Class::Map(_), Some(_)) => {
            let entry = find_entry(frame, collection, index);
            value_slot(&entry).pointer()
        }
        (Class::Sequence, None) if is_number => {
            let keys = index.value.as_key();
            let keyed = collection.value.with_sequence(|node, sequence| {
                sequence.element = Value::from(node.clone()).element().keyed(&keys);
            });
            sequence::pick(frame, if collection.value.measure().carried { &keyed } else { &collection.value })
                .under(&index.value.taint())
        }
        (Class::Sequence, Some(target)) if is_number => sequence::position(frame, target, &index.value).pointer(),
        (Class::Sequence, None) => {
            let sequence = sequence::positional(frame, collection.value.to_sequence());
            Sequence { len: sequence.len.union(&index.value.taint()), ..sequence }.into()
        }
        (Class::Sequence, Some(target)) => target.project(Projection::Inside).under(&index.value.taint()).pointer(),
        _ => return None,
    })
}

pub(crate) fn key_of(entry: &Value) -> Value {
    Entry::of(entry).key
}
