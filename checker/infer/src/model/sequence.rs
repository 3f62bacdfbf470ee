//! Iterators. Adapters run when they are made, which differs from running them lazily only in how
//! far their closures' effects get.

use det_check_ir::spec::{Arrangement, Class, Role};
use det_check_ir::{Rule, Span, StepKind, Ty, TyKind};

use crate::domain::{Change, Field, Handle, Part, Path, Projection, Sequence, Taint, Value};
use crate::interpret::{Frame, Iteration, Target, Typed, concrete_parts, ties, unknown_part, unsettled};
use crate::types::Content;

impl Sequence {
    pub(super) fn chained(&self, other: &Sequence) -> Sequence {
        Sequence {
            len: self.len.union(&other.len),
            order: self.order.union(&other.order),
            element: self.element.join(&other.element),
            pending: self.pending.join(&other.pending),
            unique: if other.element.is_never() { self.unique.clone() } else { Vec::new() },
            ..Sequence::default()
        }
    }
}

impl<'a> Frame<'a> {
    /// The elements that iterating over a value yields.
    pub(crate) fn items(&mut self, source: &Typed) -> Sequence {
        let engine = self.engine;
        let ty = engine.peeled(source.ty);
        if matches!(engine.kind(ty), TyKind::Slice(_) | TyKind::Unknown) && source.value.as_sequence().is_some() {
            return self.listed(&source.value, ty);
        }
        let by_impl = engine.library.role(Role::IntoIter).iter().find_map(|method| {
            let ty = [source.ty, ty, engine.reference(ty, false)]
                .into_iter()
                .find(|ty| engine.local_impl(*method, &[*ty]).is_some());
            let ty = ty.or_else(|| engine.library.for_type(*method, source.ty).map(|_| source.ty))?;
            Some(engine.method_at(*method, &[ty]))
        });
        if let Some(callee) = by_impl {
            let result = engine.substitute(engine.program.function(callee.function).result, &callee.args);
            let result = if engine.local_impl(callee.function, &callee.args).is_some() && result != source.ty {
                result
            } else {
                engine.unknown
            };
            let iterator = self.call(&callee, std::slice::from_ref(source), result);
            return self.items(&source.with(iterator, result));
        }
        if let Some(target) = engine.pointee(ty) {
            return self.borrowed_items(source, target, false);
        }
        match (engine.class(ty), engine.kind(ty)) {
            (Class::Set(_) | Class::Map(_), _) => self.table_items(source, ty),
            (Class::Optional { present }, _) => optional_items(&source.value, present),
            (_, TyKind::Dyn(_)) => {
                let rest = unknown_part(&source.value).unwrap_or_default();
                let all = concrete_parts(&source.value)
                    .into_iter()
                    .fold(rest, |all, part| all.join(&self.items(&part).into()));
                all.to_sequence()
            }
            _ if engine.role_impl(Role::Next, &[ty]).is_some() => self.pulled(&source.value, ty),
            _ => self.listed(&source.value, ty),
        }
    }

    /// Swapping identical elements changes nothing, so the whole of a plain one is as good as unique.
    fn listed(&self, list: &Value, ty: Ty) -> Sequence {
        let (engine, mut sequence) = (self.engine, list.to_sequence());
        if sequence.unique.is_empty() && !sequence.order.is_empty() && !sequence.element.measure().handles {
            let element = engine.element_type(ty);
            let methods = [Role::Eq, Role::Cmp].into_iter().flat_map(|role| engine.library.role(role));
            let mut unplain = methods.map(|it| Content::Special(*it)).chain([Content::Inexact, Content::Handle]);
            if !unplain.any(|content| engine.holds(element, content)) {
                sequence.unique.push(Path::default());
            }
        }
        sequence
    }

    fn table_items(&mut self, table: &Typed, ty: Ty) -> Sequence {
        let mut sequence = table.value.to_sequence();
        let key: &[Part] =
            if matches!(self.engine.class(ty), Class::Map(_)) { &[Part::Field(Field::KEY)] } else { &[] };
        sequence.unique = vec![Path::new(key)];
        if let Some(rule) = self.engine.table_source(ty).filter(|_| !sequence.single && !sequence.element.is_never()) {
            sequence.order = self.originate(rule, &self.engine.type_name(ty), true, table.span);
            sequence.settled.clear();
        } else if matches!(self.engine.class(ty), Class::Set(Arrangement::Hashed) | Class::Map(Arrangement::Hashed)) {
            sequence.order.add(&self.originate(Rule::Platform, &self.engine.type_name(ty), true, table.span));
        }
        sequence
    }

    /// The elements of what a pointer leads to: pointers into a collection, or the rest of an iterator.
    /// If a fixed number of them `is_counted` out, the length of the rest does not depend on the order.
    pub(super) fn borrowed_items(&mut self, source: &Typed, ty: Ty, is_counted: bool) -> Sequence {
        let target = Target::of(&source.value);
        let owner = source.with(self.dereference(&source.value), ty);
        let mut sequence = self.items(&owner);
        let ty = self.engine.peeled(ty);
        if target.places.is_empty() || sequence.element.is_never() {
            return sequence;
        }
        let elements = target.clone().project(Projection::Element(Default::default()));
        match self.engine.class(ty) {
            Class::Sequence => (sequence.element, sequence.unique) = (elements.pointer(), Vec::new()),
            Class::Map(_) => {
                let value = elements.project(Projection::Field(Field::VALUE)).pointer();
                sequence.element = Value::tuple(vec![sequence.element.field(Field::KEY).or_det(), value]);
            }
            Class::Optional { present } => {
                sequence.element = target.project(Projection::Field(Field::payload(present))).pointer()
            }
            Class::Set(_) | Class::Heap => return sequence,
            _ => {
                let len = if is_counted { sequence.len.clone() } else { sequence.len.union(&sequence.order) };
                self.advance(&target, &owner, &Sequence { len, ..sequence.clone() });
                return sequence;
            }
        }
        Sequence { complete: true, settled: Vec::new(), ..sequence }
    }

    /// Takes some of the elements out of an iterator.
    fn advance(&mut self, target: &Target, iterator: &Typed, taken: &Sequence) {
        if iterator.value.as_sequence().is_none() {
            // What a workspace's own `next` does to the iterator is among what it yields.
            let taint = Value::from(Value::from(taken.clone()).taint());
            let is_shaped = iterator.value.as_data().is_some() && iterator.value.measure().handles;
            return self.modify(target, &mut |old| match is_shaped {
                true => old.opened(true).under(&taint.taint()).changed(Change::Tangled, |_| {}),
                false => old.tangled(&taint),
            });
        }
        let rest = self.positional(taken.clone());
        self.modify(target, &mut |old| {
            old.with_sequence(|_, sequence| *sequence = rest.clone()).changed(Change::Tangled, |_| {})
        });
    }

    /// Runs the workspace's own `next` until it has yielded all that it can.
    fn pulled(&mut self, iterator: &Value, ty: Ty) -> Sequence {
        // A wrapper around one unordered iterator is run on each element of that by itself.
        let is_unordered = |(_, field): &(Field, &Value)| field.as_sequence().is_some_and(|it| !it.order.is_empty());
        let inner: Vec<_> = iterator
            .as_data()
            .filter(|data| data.only)
            .into_iter()
            .flat_map(|data| data.fields())
            .filter(is_unordered)
            .collect();
        let [(field, _)] = inner[..] else { return self.pull_all(iterator.clone(), ty).0 };
        let source = iterator.field(field).to_sequence();
        let mut keeps_state = false;
        let each = self.mapped(&source, &mut |frame, element| {
            let one = Value::from(Sequence { element, single: true, ..Sequence::default() });
            let (yielded, written) =
                frame.pull_all(iterator.modified(&[Projection::Field(field)], &mut |_| one.clone()), ty);
            keeps_state |= written.iter().any(|path| path.first() != Some(&Projection::Field(field)));
            yielded.into()
        });
        // With anything but a plain call of the inner `next`, one element may affect another.
        if keeps_state || !self.takes_one_at_a_time(ty) { self.pull_all(iterator.clone(), ty).0 } else { flatten(each) }
    }

    /// Whether the type's `next` borrows anything mutably in one place only, outside any loop.
    fn takes_one_at_a_time(&self, ty: Ty) -> bool {
        fn calls(frame: &Frame<'_>, expr: &det_check_ir::Expr, found: &mut Vec<bool>) {
            if let det_check_ir::ExprKind::Call { callee, args } = &expr.kind
                && args.iter().any(|arg| frame.engine.pointee(arg.ty).is_some())
            {
                found.push(frame.engine.library.role(Role::Next).contains(&callee.function));
            }
            expr.for_each_child(&mut |child| calls(frame, child, found));
        }
        let body = self.engine.role_impl(Role::Next, &[ty]).and_then(|next| self.engine.body(next.function));
        let mut found = Vec::new();
        body.iter().for_each(|body| calls(self, &body.value, &mut found));
        found == [true]
    }

    /// Also returns the paths inside the iterator that `next` writes.
    fn pull_all(&mut self, iterator: Value, ty: Ty) -> (Sequence, Vec<Vec<Projection>>) {
        let next = self.engine.role_impl(Role::Next, &[ty]).expect("the caller found the impl");
        let mut written = Vec::new();
        let (yielded, _) = self.lend(iterator, |frame, pointer| {
            let own = Target::of(&pointer).places[0].location;
            let yielded =
                frame.any_times(&Taint::NONE, |frame| frame.call_body(&next, std::slice::from_ref(&pointer)).settled());
            written = frame.effects.written.iter().filter(|it| it.location == own).map(|it| it.path.to_vec()).collect();
            yielded
        });
        (Sequence { single: false, ..optional_items(&yielded, 1) }, written)
    }

    /// The same elements, now told apart by their positions.
    pub(crate) fn positional(&mut self, sequence: Sequence) -> Sequence {
        self.abandon(&sequence);
        let order = if sequence.single { Taint::NONE } else { sequence.order.step(self.span, StepKind::Positional) };
        let element = if order.is_empty() {
            sequence.element
        } else {
            unsettled(&sequence.element, &Path::default(), &sequence.settled, &order)
        };
        Sequence { len: sequence.len, element, single: sequence.single, ..Sequence::default() }
    }

    /// The element at some position.
    pub(crate) fn pick(&mut self, collection: &Value) -> Value {
        let sequence = self.positional(collection.to_sequence());
        sequence.element.or_det().under(&sequence.len)
    }

    pub(crate) fn position(&mut self, collection: Target, index: &Value) -> Target {
        let value = self.peek(&collection.places);
        let order = value.as_sequence().map_or(Taint::NONE, |it| it.order.step(self.span, StepKind::Positional));
        let taint = value.outline(None).union(&order).union(&index.taint());
        collection.project(Projection::Element(index.as_key())).under(&taint)
    }

    pub(super) fn mapped(&mut self, source: &Sequence, function: Iteration<'_, 'a>) -> Sequence {
        let walked = self.walk(source, None, &mut |frame, element| function(frame, element).settled());
        let pending = self.pending(source, walked.written);
        let order = if walked.ignores_element && pending.is_never() { Taint::NONE } else { source.order.clone() };
        let len = source.len.clone();
        let complete = source.complete && walked.results.all_handles() == source.element.all_handles();
        Sequence {
            len,
            order,
            element: walked.results,
            unique: walked.unique,
            single: source.single,
            pending,
            complete,
            settled: Vec::new(),
        }
    }

    pub(super) fn zipped(&mut self, left: &Typed, right: &Typed) -> Sequence {
        let [left, right] = [left, right].map(|side| {
            let sequence = self.items(side);
            self.positional(sequence)
        });
        Sequence {
            len: left.len.union(&right.len),
            element: Value::tuple(vec![left.element, right.element]),
            ..Sequence::default()
        }
    }

    pub(super) fn filtered(&mut self, source: Sequence, test: Iteration<'_, 'a>) -> Sequence {
        let walked = self.walk(&source, None, test);
        let (pending, len) = (self.pending(&source, walked.written), source.len.union(&walked.results.taint()));
        // Which of the settled parts remain now depends on the others.
        let order = if walked.selects_one { Taint::NONE } else { source.order.clone() };
        Sequence { len, order, pending, complete: false, single: source.single || walked.selects_one, ..source }
    }

    fn pending(&self, source: &Sequence, written: impl IntoIterator<Item = crate::domain::Place>) -> Value {
        let handles: Vec<_> = written.into_iter().filter(|_| !source.order.is_empty()).map(Handle::Pointer).collect();
        if handles.is_empty() {
            source.pending.clone()
        } else {
            source.pending.join(&Value::leaf(Taint::NONE, handles))
        }
    }

    pub(super) fn flattened(&mut self, source: &Typed) -> Sequence {
        let (outer, ty) = (self.items(source), self.engine.element_type(source.ty));
        let Class::Optional { present } = self.engine.class(self.engine.peeled(ty)) else {
            let inner = self.mapped(&outer, &mut |frame, element| frame.items(&Typed::new(element, ty)).into());
            return flatten(inner);
        };
        let payload = [Part::Field(Field::payload(present))];
        let inside = |path: &Path| {
            Some(Path::new(path.parts().strip_prefix(&payload).or(path.parts().is_empty().then_some(&[]))?))
        };
        let inner = optional_items(&outer.element, present);
        let unique = outer.unique.iter().filter_map(inside).collect();
        Sequence {
            len: outer.len.union(&inner.len),
            element: inner.element,
            unique,
            settled: Vec::new(),
            complete: false,
            ..outer
        }
    }

    pub(super) fn folded(
        &mut self,
        source: &Sequence,
        initial: Value,
        step: &mut dyn FnMut(&mut Self, Value, Value) -> Value,
    ) -> Value {
        self.lend(initial, |frame, pointer| {
            let state = Target::of(&pointer);
            frame.walk(source, None, &mut |frame, element| {
                let old = frame.load(&state);
                let new = step(frame, old, element);
                frame.assign(&state, &new);
                Value::Det
            });
            Value::Det
        })
        .1
    }

    /// Sorts by a comparator. The order is gone if elements that tie cannot be told apart.
    pub(super) fn sorted(
        &mut self,
        source: Sequence,
        key: Option<Span>,
        compare: &mut dyn FnMut(&mut Self, Value, Value) -> Value,
    ) -> Sequence {
        let (first, second) = ([Part::Field(Field::KEY)], [Part::Field(Field::VALUE)]);
        let pairs = Sequence {
            element: Value::tuple(vec![source.element.clone(); 2]),
            order: source.order.clone(),
            ..Sequence::default()
        };
        let mut compared = Vec::new();
        let walked = self.walk(&pairs, None, &mut |frame, pair| {
            let ordering = compare(frame, pair.field(Field::KEY), pair.field(Field::VALUE));
            let is_own = |symbol| pair.track().is_some_and(|track| track.base.symbol == symbol);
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
            frame.taint_of(&ordering).into()
        });
        let is_total =
            |known: &[Path]| source.unique.iter().chain([&Path::default()]).any(|part| part.is_covered_by(known));
        let mut settled = [compared, source.settled.clone()].concat();
        settled.sort();
        settled.dedup();
        let ties =
            if is_total(&settled) { Taint::NONE } else { source.order.step(key.unwrap_or(self.span), StepKind::Ties) };
        let unruly = walked.results.taint();
        if ties.is_empty() || !unruly.across_runs().is_empty() {
            settled.clear();
        }
        Sequence { order: ties.union(&unruly), settled, pending: Value::Never, ..source }
    }
}

fn optional_items(value: &Value, present: u32) -> Sequence {
    let (can_hold, can_be_empty) = value.can_be(present);
    let element = if can_hold { value.field(Field::payload(present)).settled() } else { Value::Never };
    Sequence {
        len: if can_be_empty { value.outline(None) } else { Taint::NONE },
        element,
        single: true,
        ..Sequence::default()
    }
}

fn flatten(outer: Sequence) -> Sequence {
    let inner = outer.element.to_sequence();
    Sequence { element: inner.element.clone(), ..Sequence { unique: Vec::new(), ..outer }.chained(&inner) }
}
