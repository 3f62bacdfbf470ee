//! Iterators. Adapters run when they are made, which differs from running them lazily only in how
//! far their closures' effects get.

use det_check_ir::spec::{Arrangement, Class, Role};
use det_check_ir::{Rule, Span, StepKind};

use crate::body::frame::{Frame, Typed};
use crate::body::order::walk;
use crate::body::order::walk::{Iteration, varied_unless_sorted};
use crate::body::{apply, control, dependency, memory, operations};
use crate::domain::{
    Change, FieldIndex, Label, Part, Path, Place, Projection, Referent, Sequence, Taint, Target, Value, ties,
};
use crate::facts::Content;
use crate::program::{Expr, ExprKind, Ty, TyKind};
use crate::summary::{Question, Seen};

/// The elements that iterating over a value yields.
pub(crate) fn items(frame: &mut Frame<'_>, source: &Typed) -> Sequence {
    let types = frame.types;
    let ty = types.peeled(source.ty);
    if matches!(types.kind(ty), TyKind::Slice(_) | TyKind::Unknown) && source.value.as_sequence().is_some() {
        return listed(frame, &source.value, ty);
    }
    for role in [Role::IntoIter, Role::Next] {
        dependency::note_impl(frame, types.library.role(role), &[source.ty]);
    }
    if types.is_seeded_table(ty) {
        let sequence = source.value.to_sequence();
        return Sequence { order: sequence.order.union(&dependency::order_of(frame, source)), ..sequence };
    }
    let by_impl = types.library.role(Role::IntoIter).iter().find_map(|method| {
        let ty = [source.ty, ty, types.reference(ty, false)]
            .into_iter()
            .find(|ty| types.local_impl(*method, &[*ty]).is_some());
        let ty = ty.or_else(|| types.library.for_type(*method, source.ty).map(|_| source.ty))?;
        Some(types.method_at(*method, &[ty]))
    });
    if let Some(callee) = by_impl {
        let result = types.program.substitute(types.program.function(callee.function).result, &callee.args);
        let result = if types.local_impl(callee.function, &callee.args).is_some() && result != source.ty {
            result
        } else {
            types.unknown
        };
        let iterator = frame.call(&callee, std::slice::from_ref(source), result);
        return items(frame, &source.with(iterator, result));
    }
    if let Some(target) = types.pointee(ty) {
        return borrowed_items(frame, source, target, false);
    }
    match (types.class(ty), types.kind(ty)) {
        (Class::Set(_) | Class::Map(_), _) => table_items(frame, source, ty),
        (Class::Optional { present }, _) => optional_items(&source.value, present),
        (_, TyKind::Dyn(_)) => {
            let rest = source.value.unknown_part().unwrap_or_default();
            let parts = operations::possible_objects(frame, &source.value, ty, &|it| {
                types.role_impl(Role::Next, &[it]).is_some()
            });
            frame.ask(&rest, Question::Type);
            let all = parts
                .into_iter()
                .fold(rest, |all, part| all.join(&frame.with_subsite(part.ty, |frame| items(frame, &part)).into()));
            all.to_sequence()
        }
        _ if types.role_impl(Role::Next, &[ty]).is_some() => pulled(frame, &source.value, ty),
        // A stream is polled as a future is, for one item after another.
        _ if types.role_impl(Role::Poll, &[ty]).is_some() => {
            Sequence { single: false, ..optional_items(&frame.run_future(source, types.unknown), 1) }
        }
        _ => listed(frame, &source.value, ty),
    }
}

/// Swapping identical elements changes nothing, so the whole of a plain one is as good as unique.
fn listed(frame: &Frame<'_>, list: &Value, ty: Ty) -> Sequence {
    let (types, mut sequence) = (frame.types, frame.store.with_current_cells(list).to_sequence());
    if sequence.element.measure().inputs && sequence.order.is_certain() {
        sequence.element = types.with_evident_pointers(sequence.element, types.element_type(ty));
    }
    if sequence.unique.is_empty() && sequence.order.is_certain() && !sequence.element.measure().referents {
        let element = types.element_type(ty);
        let methods = [Role::Eq, Role::Cmp].into_iter().flat_map(|role| types.library.role(role));
        let mut unplain = methods.map(|it| Content::Special(*it)).chain([Content::Inexact, Content::Referent]);
        if !unplain.any(|content| types.holds(element, content)) {
            sequence.unique.push(Path::default());
        }
    }
    if sequence.order.is_certain() {
        let field = frame.linked().determining_fields.of(types, types.element_type(ty));
        sequence
            .unique
            .extend(field.map(|it| Path::new(&[Part::Field(it)])).filter(|it| !sequence.unique.contains(it)));
    }
    sequence
}

fn table_items(frame: &mut Frame<'_>, table: &Typed, ty: Ty) -> Sequence {
    let mut sequence = table.value.to_sequence();
    let key: &[Part] =
        if matches!(frame.types.class(ty), Class::Map(_)) { &[Part::Field(FieldIndex::KEY)] } else { &[] };
    sequence.unique = frame.identities(ty).iter().map(|it| Path::new(key).extended(it.parts())).collect();
    sequence.unique.extend(frame.linked().distinct_values.of(ty, table.expr.map(|it| (frame.instance.function, it))));
    frame.note(Seen::Walk {
        table: ty,
        subject: table.span,
        is_single: sequence.single || sequence.element.is_never(),
    });
    if let Some(rule) = frame.types.table_source(ty).filter(|_| !sequence.single && !sequence.element.is_never()) {
        sequence.order = frame.originate(rule, &frame.types.type_name(ty), true, table.span);
        sequence.sorted_by.clear();
    } else if matches!(frame.types.class(ty), Class::Set(Arrangement::Hashed) | Class::Map(Arrangement::Hashed)) {
        sequence.order.add(&frame.originate(Rule::Platform, &frame.types.type_name(ty), true, table.span));
    }
    sequence
}

/// The elements of what a pointer leads to: pointers into a collection, or the rest of an iterator.
/// If a fixed number of them `is_counted` out, the length of the rest does not depend on the order.
pub(crate) fn borrowed_items(frame: &mut Frame<'_>, source: &Typed, ty: Ty, is_counted: bool) -> Sequence {
    let target = Target::of(&source.value);
    let owner = source.with(frame.store.dereference(&source.value), ty);
    let mut sequence = items(frame, &owner);
    let ty = frame.types.peeled(ty);
    if target.places.is_empty() || sequence.element.is_never() {
        return sequence;
    }
    let elements = target.clone().project(Projection::Element(Default::default()));
    match frame.types.class(ty) {
        Class::Sequence => (sequence.element, sequence.unique) = (elements.pointer(), Vec::new()),
        Class::Map(_) => {
            let value = elements.project(Projection::Field(FieldIndex::VALUE)).pointer();
            sequence.element = Value::tuple(vec![sequence.element.field(FieldIndex::KEY).or_det(), value]);
        }
        Class::Optional { present } => {
            sequence.element = target.project(Projection::Field(FieldIndex::payload(present))).pointer()
        }
        Class::Set(_) | Class::Heap => return sequence,
        _ => {
            let len = if is_counted { sequence.len.clone() } else { sequence.len.union(&sequence.order) };
            advance(frame, &target, &owner, &Sequence { len, ..sequence.clone() });
            return sequence;
        }
    }
    Sequence { complete: true, sorted_by: Vec::new(), ..sequence }
}

/// Takes some of the elements out of an iterator.
fn advance(frame: &mut Frame<'_>, target: &Target, iterator: &Typed, taken: &Sequence) {
    let ty = frame.types.peeled(iterator.ty);
    let is_own = frame.types.is_local_adt(ty)
        || frame.types.role_impl(Role::Next, &[ty]).is_some()
        || matches!(frame.types.kind(ty), TyKind::Dyn(_) | TyKind::Caller);
    if iterator.value.as_sequence().is_none() && (is_own || iterator.value.inputs().is_empty()) {
        // What a workspace's own `next` does to the iterator is among what it yields.
        let taint = Value::from(Value::from(taken.clone()).taint());
        let is_shaped = (iterator.value.as_data().is_some() || iterator.value.measure().inputs)
            && frame.types.has_referents(&iterator.value, ty);
        return memory::modify(frame, target, &mut |old| match is_shaped {
            true => old.opened(true).under(&taint.taint()).changed(Change::Arbitrary, |_| {}),
            false => old.changed_arbitrarily(&taint),
        });
    }
    let rest = positional(frame, taken.clone());
    memory::modify(frame, target, &mut |old| {
        old.with_sequence(|_, sequence| *sequence = rest.clone()).changed(Change::Arbitrary, |_| {})
    });
}

/// Runs the workspace's own `next` until it has yielded all that it can.
fn pulled(frame: &mut Frame<'_>, iterator: &Value, ty: Ty) -> Sequence {
    // A wrapper around one unordered iterator is run on each element of that by itself.
    let is_unordered = |(_, field): &(FieldIndex, &Value)| field.order().is_certain();
    let inner: Vec<_> = iterator
        .as_data()
        .filter(|data| data.only)
        .into_iter()
        .flat_map(|data| data.fields())
        .filter(is_unordered)
        .collect();
    let [(field, _)] = inner[..] else { return pull_all(frame, iterator.clone(), ty).0 };
    let source = iterator.field(field).to_sequence();
    let mut keeps_state = false;
    let each = mapped(frame, &source, &mut |frame, element| {
        let one = Value::from(Sequence { element, single: true, ..Sequence::default() });
        let (yielded, written) =
            pull_all(frame, iterator.modified(&[Projection::Field(field)], &mut |_| one.clone()), ty);
        keeps_state |= written.iter().any(|path| path.first() != Some(&Projection::Field(field)));
        yielded.into()
    });
    // With anything but a plain call of the inner `next`, one element may affect another.
    if keeps_state || !takes_one_at_a_time(frame, ty) { pull_all(frame, iterator.clone(), ty).0 } else { flatten(each) }
}

/// Whether the type's `next` borrows anything mutably in one place only, outside any loop.
fn takes_one_at_a_time(frame: &Frame<'_>, ty: Ty) -> bool {
    fn calls(frame: &Frame<'_>, expr: &Expr, found: &mut Vec<bool>) {
        if let ExprKind::Call { callee, args } = &expr.kind
            && args.iter().any(|arg| frame.types.pointee(arg.ty).is_some())
        {
            found.push(frame.types.library.role(Role::Next).contains(&callee.function));
        }
        expr.for_each_child(&mut |child| calls(frame, child, found));
    }
    let body = frame.types.role_impl(Role::Next, &[ty]).and_then(|next| frame.types.program.body(next.function));
    let mut found = Vec::new();
    body.iter().for_each(|body| calls(frame, &body.value, &mut found));
    found == [true]
}

/// Also returns the paths inside the iterator that `next` writes.
fn pull_all(frame: &mut Frame<'_>, iterator: Value, ty: Ty) -> (Sequence, Vec<Vec<Projection>>) {
    let next = frame.types.role_impl(Role::Next, &[ty]).expect("the caller found the impl");
    let mut written = Vec::new();
    let (yielded, _) = memory::lend(frame, iterator, |frame, pointer| {
        let own = Target::of(&pointer).places[0].location;
        let yielded = control::any_times(frame, &Taint::NONE, |frame| {
            apply::call_body(frame, &next, std::slice::from_ref(&pointer)).detached()
        });
        written = frame.effects.written.iter().filter(|it| it.location == own).map(|it| it.path.to_vec()).collect();
        yielded
    });
    (Sequence { single: false, ..optional_items(&yielded, 1) }, written)
}

/// The same elements, now told apart by their positions.
pub(crate) fn positional(frame: &mut Frame<'_>, sequence: Sequence) -> Sequence {
    walk::abandon(frame, &sequence);
    let order = if sequence.single { Taint::NONE } else { sequence.order.step(frame.span, StepKind::Positional) };
    let pending = sequence.awaited_cells();
    let element = if order.is_empty() {
        sequence.element
    } else {
        varied_unless_sorted(&sequence.element, &Path::default(), &sequence.sorted_by, &order)
    };
    Sequence { pending, len: sequence.len, element, single: sequence.single, ..Sequence::default() }
}

/// The element at some position.
pub(crate) fn pick(frame: &mut Frame<'_>, collection: &Value) -> Value {
    let sequence = positional(frame, collection.to_sequence());
    sequence.element.or_det().under(&sequence.len)
}

pub(crate) fn position(frame: &mut Frame<'_>, collection: Target, index: &Value) -> Target {
    let value = frame.store.peek(&collection.places);
    let order = value.order().step(frame.span, StepKind::Positional);
    let taint = value.outline(None).union(&order).union(&index.taint());
    collection.project(Projection::Element(index.as_key())).under(&taint)
}

pub(crate) fn mapped<'a>(frame: &mut Frame<'a>, source: &Sequence, function: Iteration<'_, 'a>) -> Sequence {
    let walked = walk::walk(frame, source, None, &mut |frame, element| function(frame, element).detached());
    let pending = pending(source, walked.written);
    let order = if walked.ignores_element && pending.is_never() { Taint::NONE } else { source.order.clone() };
    let len = source.len.clone();
    let pointers =
        |it: &Value| Vec::from_iter(it.all_referents().into_iter().filter(|it| matches!(it, Referent::Pointer(_))));
    let complete = source.complete && pointers(&walked.results) == pointers(&source.element);
    Sequence {
        len,
        order,
        element: walked.results,
        unique: walked.unique,
        single: source.single,
        pending,
        complete,
        sorted_by: Vec::new(),
    }
}

pub(crate) fn zipped(frame: &mut Frame<'_>, left: &Typed, right: &Typed) -> Sequence {
    let [left, right] = [left, right].map(|side| {
        let sequence = items(frame, side);
        positional(frame, sequence)
    });
    Sequence {
        len: left.len.union(&right.len),
        pending: left.pending.join(&right.pending),
        element: Value::tuple(vec![left.element, right.element]),
        ..Sequence::default()
    }
}

pub(crate) fn filtered<'a>(frame: &mut Frame<'a>, source: Sequence, test: Iteration<'_, 'a>) -> Sequence {
    let walked = walk::walk(frame, &source, None, test);
    let (pending, len) = (pending(&source, walked.written), source.len.union(&walked.results.taint()));
    // Which of the sorted parts remain now depends on the others.
    let order = if walked.selects_one { Taint::NONE } else { source.order.clone() };
    Sequence { len, order, pending, complete: false, single: source.single || walked.selects_one, ..source }
}

fn pending(source: &Sequence, written: impl IntoIterator<Item = Place>) -> Value {
    let referents: Vec<_> = written.into_iter().filter(|_| source.order.is_certain()).map(Referent::Pointer).collect();
    if referents.is_empty() {
        source.pending.clone()
    } else {
        source.pending.join(&Value::leaf(Taint::NONE, referents))
    }
}

pub(crate) fn flattened(frame: &mut Frame<'_>, source: &Typed) -> Sequence {
    let (outer, ty) = (items(frame, source), frame.types.element_type(source.ty));
    let Class::Optional { present } = frame.types.class(frame.types.peeled(ty)) else {
        let inner = mapped(frame, &outer, &mut |frame, element| items(frame, &Typed::new(element, ty)).into());
        return flatten(inner);
    };
    let payload = [Part::Field(FieldIndex::payload(present))];
    let inside =
        |path: &Path| Some(Path::new(path.parts().strip_prefix(&payload).or(path.parts().is_empty().then_some(&[]))?));
    let inner = optional_items(&outer.element, present);
    let unique = outer.unique.iter().filter_map(inside).collect();
    Sequence {
        len: outer.len.union(&inner.len),
        element: inner.element,
        unique,
        sorted_by: Vec::new(),
        complete: false,
        ..outer
    }
}

pub(crate) fn folded<'a>(
    frame: &mut Frame<'a>,
    source: &Sequence,
    initial: Value,
    step: &mut dyn FnMut(&mut Frame<'a>, Value, Value) -> Value,
) -> Value {
    memory::lend(frame, initial, |frame, pointer| {
        let state = Target::of(&pointer);
        walk::walk(frame, source, None, &mut |frame, element| {
            let old = frame.store.load(&state);
            let new = step(frame, old, element);
            memory::assign(frame, &state, &new);
            Value::Det
        });
        Value::Det
    })
    .1
}

/// Sorts by a comparator. The order is gone if elements that tie cannot be told apart.
pub(crate) fn sorted<'a>(
    frame: &mut Frame<'a>,
    source: Sequence,
    key: Option<Span>,
    compare: &mut dyn FnMut(&mut Frame<'a>, Value, Value) -> Value,
) -> Sequence {
    let (mut compared, unruly) = compared_parts(frame, &source, &source.element, compare);
    let is_total =
        |known: &[Path]| source.unique.iter().chain([&Path::default()]).any(|part| part.is_covered_by(known));
    // Which I/O error comes first is an input, so only the entries of a listing must be told apart.
    let has_failures =
        || source.element.as_data().is_some() && source.element.field(FieldIndex::payload(1)).is_failure();
    if !is_total(&compared) && source.unique.contains(&Path::entry_name()) && has_failures() {
        let entry = Value::data(0, false, vec![source.element.field(FieldIndex::payload(0))]);
        let before = frame.store.clone();
        compared = frame.observing(|frame| compared_parts(frame, &source, &entry, compare)).0.0;
        frame.store = before;
    }
    let mut sorted_by = [compared, source.sorted_by.clone()].concat();
    sorted_by.sort();
    sorted_by.dedup();
    let tied =
        if is_total(&sorted_by) { Taint::NONE } else { source.order.step(key.unwrap_or(frame.span), StepKind::Ties) };
    let cleared = source.order.labels().filter_map(Label::origin).filter(|_| tied.is_empty());
    cleared.for_each(|origin| frame.note(Seen::Sorted(origin.span)));
    if tied.is_empty() || unruly.varies_across_runs() {
        sorted_by.clear();
    }
    Sequence { order: tied.union(&unruly), sorted_by, pending: Value::Never, ..source.without_runs() }
}

/// The parts in which two elements that tie are identical, and what their ordering depends on.
fn compared_parts<'a>(
    frame: &mut Frame<'a>,
    source: &Sequence,
    element: &Value,
    compare: &mut dyn FnMut(&mut Frame<'a>, Value, Value) -> Value,
) -> (Vec<Path>, Taint) {
    let (first, second) = ([Part::Field(FieldIndex::KEY)], [Part::Field(FieldIndex::VALUE)]);
    let pairs = Sequence {
        element: Value::tuple(vec![element.clone(); 2]),
        // What ties must be found out whether or not the order is known to vary.
        order: if source.order.inputs().is_empty() {
            source.order.clone()
        } else {
            source.order.union(&Taint::of(Label::Iteration))
        },
        ..Sequence::default()
    };
    let mut compared = Vec::new();
    let walked = walk::walk(frame, &pairs, None, &mut |frame, pair| {
        let ordering = compare(frame, pair.field(FieldIndex::KEY), pair.field(FieldIndex::VALUE));
        let is_own = |symbol| pair.symbolic().is_some_and(|symbolic| symbolic.base.symbol == symbol);
        let tied =
            ties(&ordering).unwrap_or_default().into_iter().filter(|(a, b)| is_own(a.symbol) && is_own(b.symbol));
        compared = tied
            .filter_map(|(a, b)| {
                let (a, b) = (a.path.clone().min(b.path.clone()), a.path.max(b.path));
                a.parts()
                    .strip_prefix(&first)
                    .filter(|part| b.parts().strip_prefix(&second) == Some(part))
                    .map(Path::new)
            })
            .collect();
        frame.store.taint_of(&ordering).into()
    });
    (compared, walked.results.taint())
}

fn optional_items(value: &Value, present: u32) -> Sequence {
    let (can_hold, can_be_empty) = value.can_be(present);
    let element = if can_hold { value.field(FieldIndex::payload(present)).detached() } else { Value::Never };
    Sequence {
        len: if can_be_empty { value.outline(None) } else { Taint::NONE },
        element,
        single: true,
        ..Sequence::default()
    }
}

fn flatten(outer: Sequence) -> Sequence {
    let inner = outer.element.to_sequence();
    let unique = match (outer.single, outer.order.is_empty()) {
        (true, _) => inner.unique.clone(),
        (_, true) => inner.unique.iter().map(Path::by_run).collect(),
        _ => Vec::new(),
    };
    Sequence { element: inner.element.clone(), unique, ..outer.chained(&inner) }
}
