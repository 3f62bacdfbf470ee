//! What each word of the vocabulary does. The loader has checked the kinds of the operands.

use std::cell::Cell;

use det_check_ir::spec::{Class, Term, Word};
use det_check_ir::{Rule, Ty, TyKind};

use super::Model;
use crate::domain::{Code, Fact, Field, Handle, Keys, Path, Projection, Sequence, Taint, Value, hash_of};
use crate::engine::Engine;
use crate::interpret::{Frame, Output, Target, Typed};
use crate::record::Destination;
use crate::types::Content;

impl Frame<'_> {
    pub(super) fn word(&mut self, word: Word, operands: &[Term], model: &mut Model<'_>) -> Typed {
        let is_value = |term: &&Term| {
            !matches!(
                term,
                Term::Lambda(..) | Term::Number(_) | Term::Rule(_) | Term::Sink(_) | Term::Family(_) | Term::Method(_)
            )
        };
        let values: Vec<_> = operands.iter().filter(is_value).map(|term| self.term(term, model)).collect();
        if !self.store.live {
            return self.untyped(Value::Never);
        }
        self.typed_word(word, operands, &values, model).unwrap_or_else(|| {
            let value = self.untyped_word(word, operands, &values, model);
            self.untyped(value)
        })
    }

    /// The words whose result has a known type.
    fn typed_word(&mut self, word: Word, operands: &[Term], values: &[Typed], model: &mut Model<'_>) -> Option<Typed> {
        let engine = self.engine;
        let list =
            |sequence: Sequence, like: &Typed| like.with(sequence.into(), engine.slice(engine.element_type(like.ty)));
        Some(match (word, operands, values) {
            (Word::ResultType, ..) => Typed::new(Value::Det, model.result),
            (Word::TypeArg, [Term::Number(at), _], [of]) => {
                let ty = engine.pointee(of.ty).unwrap_or(of.ty);
                let ty = if let TyKind::Ref { target, .. } = engine.kind(ty) { target } else { ty };
                Typed::new(Value::Det, engine.type_arg(ty, *at as usize))
            }
            (Word::PointerTo, _, [like]) => Typed::new(Value::Det, engine.reference(like.ty, true)),
            (Word::Attempt, [_, stop], [outcome]) => self.attempt(outcome, stop, model),
            (Word::Edit, [_, change], [value]) => {
                let (_, edited) = self.lend(value.value.clone(), |frame, pointer| {
                    frame.with_variables(change, vec![Typed::new(pointer, engine.reference(value.ty, true))], model);
                    Value::Det
                });
                value.with(edited, value.ty)
            }
            (Word::Cell, _, [contents]) => {
                Typed::new(Handle::Cell(self.allocate(contents.value.clone())).into(), engine.slice(contents.ty))
            }
            (Word::OrderedBy, _, [source, by]) => {
                let sequence = self.items(source);
                list(Sequence { order: sequence.order.union(&self.taint_of(&by.value)), ..sequence }, source)
            }
            (Word::Lazily, _, [source, pointer]) => {
                let sequence = self.items(source);
                list(Sequence { pending: sequence.pending.join(&pointer.value), ..sequence }, source)
            }
            (Word::Zip, _, [left, right]) => {
                let types = [left, right].map(|side| engine.element_type(side.ty));
                Typed::new(
                    self.zipped(left, right).into(),
                    engine.slice(engine.program.make_type(TyKind::Tuple(types.into()))),
                )
            }
            (Word::Retype, _, [value, like]) => value.with(value.value.clone(), like.ty),
            (Word::Reborrow, _, [pointer, like]) => self.reborrowed(pointer, like.ty),
            (Word::Under, _, [value, condition]) => {
                value.with(value.value.under(&self.taint_of(&condition.value)), value.ty)
            }
            (Word::Either, _, [first, second]) => first.with(first.value.join(&second.value), first.ty),
            (Word::Case | Word::CaseMut, [_, arms @ ..], [subject]) => {
                self.case(subject, word == Word::CaseMut, arms, model)
            }
            (Word::Payload, [Term::Number(variant), _], [subject]) => self.part(subject, Field::payload(*variant)),
            (Word::Field, [Term::Number(index), Term::Number(count), _], [subject]) => {
                self.part(subject, Field::of_struct(*index, *count))
            }
            (Word::Commute, [Term::Family(family), ..], [left, right]) => {
                left.with(self.commute(*family, left, right), left.ty)
            }
            (Word::Clone, _, [original]) => {
                let ty = if let TyKind::Ref { target, .. } = engine.kind(original.ty) { target } else { original.ty };
                original.with(self.cloned(&original.with(original.value.clone(), ty)), ty)
            }
            (Word::Default, _, [like]) => Typed::new(self.default_value(like.ty), like.ty),
            (Word::Convert, _, [value, like]) => value.with(self.converted(value, like.ty), like.ty),
            (Word::Collect, _, [source, like]) => Typed::new(self.collected(source, like.ty), like.ty),

            (Word::Items, _, [source]) => list(self.items(source), source),
            (Word::Advance, _, [source]) => match engine.pointee(source.ty) {
                Some(iterator) => list(self.borrowed_items(source, iterator, true), source),
                None => list(self.items(source), source),
            },
            (Word::Sequence, _, [element]) => {
                Typed::new(Value::sequence_of(element.value.settled()), engine.slice(element.ty))
            }
            (Word::Element, _, [source]) => {
                let sequence = self.items(source);
                source.with(sequence.element.under(&sequence.len), engine.element_type(source.ty))
            }
            (Word::Positional, _, [source]) => {
                let sequence = self.items(source);
                list(self.positional(sequence), source)
            }
            (Word::Counted, _, [source, by]) => {
                let sequence = self.items(source);
                list(
                    Sequence { len: sequence.len.union(&self.taint_of(&by.value)), complete: false, ..sequence },
                    source,
                )
            }
            (Word::Unique, _, [source]) => {
                list(Sequence { unique: vec![Path::default()], ..self.items(source) }, source)
            }
            (Word::Shuffle, [Term::Rule(rule), _], [source]) => {
                let (sequence, order) = (self.items(source), self.source(*rule, true, model));
                list(Sequence { order: sequence.order.union(&order), settled: Vec::new(), ..sequence }, source)
            }
            (Word::Map, [_, function], [source]) => self.map_word(source, function, false, model),
            (Word::FlatMap, [_, function], [source]) => {
                let mapped = self.map_word(source, function, true, model);
                self.flatten_word(&mapped)
            }
            (Word::Filter, [_, test], [source]) => {
                let (sequence, ty) = (self.items(source), engine.element_type(source.ty));
                let test = &mut |frame: &mut Self, element| {
                    frame.with_variables(test, vec![Typed::new(element, ty)], model).value
                };
                let is_rejected = |kept: &Value| kept.fact() == Some(&Fact::Bool(false));
                let sequence = self.without_idle_variables(sequence, None, test, is_rejected);
                list(self.filtered(sequence, test), source)
            }
            (Word::Flatten, _, [source]) => self.flatten_word(source),
            (Word::Chain, _, [first, second]) => {
                let (left, right) = (self.items(first), self.items(second));
                list(left.chained(&right), first)
            }
            (Word::Sort, [_, comparator], [source]) => {
                let (sequence, ty) = (self.items(source), engine.element_type(source.ty));
                let key = model
                    .args
                    .last()
                    .filter(|arg| !arg.value.handles().is_empty() && model.args.len() > 1)
                    .and_then(|arg| arg.span);
                let compare = &mut |frame: &mut Self, a, b| {
                    frame.with_variables(comparator, vec![Typed::new(a, ty), Typed::new(b, ty)], model).value
                };
                list(self.sorted(sequence, key, compare), source)
            }
            (Word::Fold, [.., step], [source, initial]) => {
                let (sequence, ty) = (self.items(source), engine.element_type(source.ty));
                let step = &mut |frame: &mut Self, state, element| {
                    frame
                        .with_variables(step, vec![Typed::new(state, initial.ty), Typed::new(element, ty)], model)
                        .value
                };
                Typed::new(self.folded(&sequence, initial.value.clone(), step), initial.ty)
            }
            (Word::Get, _, [table, key]) => Typed::new(self.get(table, &key.value), engine.element_type(table.ty)),
            (Word::Slot, _, [entry]) => {
                Typed::new(self.value_slot(&entry.value).pointer(), engine.reference(engine.unknown, true))
            }
            (Word::Open, _, [cell]) => {
                let contents = engine.type_arg(engine.referent(cell.ty), 0);
                let contents = if contents == engine.unknown { cell.ty } else { contents };
                cell.with(self.open_cell(&cell.value, cell.ty).pointer(), engine.reference(contents, true))
            }
            (Word::Received, _, [channel]) => {
                channel.with(self.received(channel), engine.slice(engine.type_arg(engine.referent(channel.ty), 0)))
            }
            _ => return None,
        })
    }

    fn untyped_word(&mut self, word: Word, operands: &[Term], values: &[Typed], model: &mut Model<'_>) -> Value {
        let engine = self.engine;
        let plain = |values: &[Typed]| values.iter().map(|it| it.value.clone()).collect::<Vec<_>>();
        match (word, operands, values) {
            (Word::Mix, ..) => self.mix(&plain(values), hash_of(model.callee)),
            (Word::Hold, ..) => self.holding(&plain(values)),
            (Word::Image, _, [whole, rest @ ..]) => self.image(&whole.value, &plain(rest)),
            (Word::Assume, ..) => self.assume(model.callee, model.args, model.result),
            (Word::Outline, _, [subject]) => subject.value.outline(None).into(),
            (Word::IsVariant, [Term::Number(variant), _], [subject]) => match subject.value.can_be(*variant) {
                (true, true) => subject.value.outline(None).into(),
                (is_it, _) => Fact::Bool(is_it).into(),
            },
            (Word::Variant, [Term::Number(variant), ..], _) => Value::data(*variant, false, plain(values)),
            (Word::Repeat, [body], _) => {
                self.any_times(&Taint::NONE, |frame| frame.with_variables(body, Vec::new(), model).value)
            }
            (Word::Not, _, [truth]) => self.negated(truth.value.clone()),
            (Word::Succeed, _, [value, like]) => {
                Value::data(present(engine, like.ty), false, vec![value.value.clone()])
            }
            (Word::IsInexact, _, [like]) => Fact::Bool(engine.holds(like.ty, Content::Inexact)).into(),
            (Word::IsOptional, _, [like]) => Fact::Bool(matches!(engine.class(like.ty), Class::Optional { .. })).into(),
            (Word::Reinterpret, _, [value, like]) => {
                let is_pointer = engine.is_address(value.ty)
                    || engine.peeled(value.ty) != value.ty
                    || engine.pointee(value.ty).is_some();
                let shows_address = is_pointer && matches!(engine.kind(like.ty), TyKind::Int { .. } | TyKind::Slice(_));
                if shows_address { self.source(Rule::Address, false, model).into() } else { value.value.clone() }
            }
            (Word::Diverge, ..) => self.diverge(),
            (Word::Failure, ..) => Fact::Failure.into(),

            (Word::Source, [Term::Rule(rule)], _) => self.source(*rule, false, model).into(),
            (Word::SourceUnless, [Term::Rule(rule), _], [known]) => self.source_unless(*rule, &known.value, model),
            (Word::Seed, _, [hasher])
                if engine.is_random_hasher(hasher.ty) && engine.kind(engine.referent(hasher.ty)) != TyKind::Caller =>
            {
                self.source_unless(Rule::Random, &hasher.value, model)
            }
            (Word::Seed, _, [hasher]) => self.taint_of(&hasher.value).into(),
            (Word::Seeded, _, [hasher]) => {
                let order = if engine.is_random_hasher(hasher.ty) {
                    Taint::NONE
                } else {
                    self.taint_of(&hasher.value.opened(false))
                };
                Sequence { order, ..Sequence::default() }.into()
            }
            (Word::Variable, _, [name]) => self.taint_of(&name.value).union(&self.variable(&name.value, model)).into(),
            (Word::Variables, ..) => self.variables(model).into(),
            (Word::MayStartWith, _, [text, prefix]) => {
                Fact::Bool(self.may_start_with(&text.value, &prefix.value)).into()
            }
            (Word::Temporary, _, [path]) => Value::leaf(path.value.taint(), vec![Handle::Temporary]),
            (Word::OwnProgram, _, [path]) => Value::from(path.value.taint()).with_fact(Fact::OwnProgram),
            (Word::Opened, _, [path]) => super::output::opened(&path.value),

            (Word::Observe, [Term::Method(path), _], [subject]) => self.shown(engine.library.named(path), subject),
            (Word::ObserveSorted, [Term::Method(path), _], [subject]) => {
                self.shown_sorted(engine.library.named(path), subject).into()
            }
            (Word::Dispatch, [Term::Method(path), ..], [like, args @ ..]) => match engine.library.named(path).first() {
                Some(method) => self.call(&engine.method_at(*method, &[like.ty]), args, model.result),
                None => self.assume(model.callee, model.args, model.result),
            },
            (Word::Compare, _, [left, right]) => self.compared(model.callee.function, left, right),
            (Word::Identical, _, [left, right]) => self.identical(&left.value, &right.value),
            (Word::Then, _, [first, second]) => super::comparison::then(&first.value, &second.value),
            (Word::Equal, _, [left, right]) => self.equal(left, right),

            (Word::Empty, ..) => Sequence::default().into(),
            (Word::Length, _, [collection]) => self.length(collection).into(),
            (Word::Index, _, [collection, index]) => {
                self.indexed(collection, index).unwrap_or_else(|| self.assume(model.callee, model.args, model.result))
            }
            (Word::Entry, _, [table, key]) => self.entry(table, key),
            (Word::KeyOf, _, [entry]) => super::collection::key_of(&entry.value),
            (Word::Remainder, _, [_, range]) if engine.fields(range.ty).is_some_and(|fields| fields.is_empty()) => {
                Sequence::default().into()
            }
            (Word::Remainder, _, [collection, range]) => {
                Value::from(self.positional(collection.value.to_sequence())).under(&range.value.taint())
            }
            (Word::Has, _, [table, key]) => self.has(table, &key.value).into(),

            (Word::Contention, _, [cell]) => match self.is_shared(cell) {
                true => self.source(Rule::Concurrency, false, model).into(),
                false => Value::Det,
            },
            (Word::Spawn, [body], _) => {
                let (name, given) = (self.name_of(model), plain(model.args));
                self.spawn(&name, &given, &mut |frame| frame.with_variables(body, Vec::new(), model).value)
            }
            (Word::Join, _, [handle]) => self.join_thread(&handle.value),
            (Word::Scope, [body], _) => self.thread_scope(|frame| frame.with_variables(body, Vec::new(), model).value),
            (Word::Ready, _, [output]) => Handle::Code(Code::Ready, output.value.clone()).into(),
            (Word::Run, _, [future]) => self.run_future(future, engine.unknown),
            _ => {
                self.effect(word, operands, values, model);
                Value::Det
            }
        }
    }

    /// The words that yield nothing.
    fn effect(&mut self, word: Word, operands: &[Term], values: &[Typed], model: &mut Model<'_>) {
        let engine = self.engine;
        let plain = |values: &[Typed]| values.iter().map(|it| it.value.clone()).collect::<Vec<_>>();
        match (word, operands, values) {
            (Word::Update, [_, change], [pointer]) => {
                let target = Target::of(&pointer.value);
                let old = Typed::new(
                    self.peek(&target.places).or_det(),
                    engine.pointee(pointer.ty).unwrap_or(engine.unknown),
                );
                let new = self.with_variables(change, vec![old], model);
                self.assign(&target, &new.value);
            }
            (Word::Disturb, _, [pointer, rest @ ..]) => {
                let operand = self.holding(&plain(rest));
                self.update(&Target::of(&pointer.value), None, &operand);
            }
            (Word::Sink, [Term::Sink(sink), ..], _) => {
                let value = self.mix(&plain(values), 0);
                self.emit(*sink, None, &value, Keys::default());
            }
            (Word::SinkAt, [Term::Sink(sink), ..], [key, ..]) => {
                let value = self.mix(&plain(values), 0);
                self.emit(*sink, None, &value, key.value.as_key());
            }
            (Word::SinkOnce, [Term::Sink(sink), _], [value]) if engine.settings.sinks.contains(sink) => {
                let output = Output { value: self.taint_of(&value.value).across_runs(), ..Output::default() };
                self.deliver(Destination::Sink(*sink, None, self.span), output);
            }
            (Word::SinkOnce, ..) => {}
            (Word::Write, _, [writer, data]) => self.write_to(writer, &data.value),
            (Word::Drop, _, [value]) => self.drop_value(value),
            (Word::Add, _, [collection, element]) => self.add(collection, element),
            (Word::Retain, [_, test], [collection]) => {
                let ty = engine.element_type(collection.ty);
                self.retain(collection, &mut |frame, element| {
                    frame.with_variables(test, vec![Typed::new(element, ty)], model).value
                });
            }
            (Word::Put | Word::Fill, _, [entry, value]) => self.put(&entry.value, &value.value, word == Word::Put),
            (Word::Amend, _, [entry, change]) => self.amend(&entry.value, &change.value),
            (Word::Remove, _, [entry]) => self.remove(&entry.value),
            (Word::Send, _, [channel, message]) => self.send(channel, &message.value),
            _ => unreachable!("the loader checks the operands of {word:?}"),
        }
    }

    fn map_word(&mut self, source: &Typed, function: &Term, is_flattened: bool, model: &mut Model<'_>) -> Typed {
        let engine = self.engine;
        let (mut sequence, ty) = (self.items(source), engine.element_type(source.ty));
        let result = Cell::new(engine.unknown);
        let mut apply = |frame: &mut Self, element| {
            let typed = frame.with_variables(function, vec![source.with(element, ty)], model);
            result.set(typed.ty);
            typed.value
        };
        if is_flattened {
            let is_absent = |yielded: &Value| matches!(engine.class(result.get()), Class::Optional { present } if !yielded.can_be(present).0);
            sequence = self.without_idle_variables(sequence, None, &mut apply, is_absent);
        }
        let mapped = self.mapped(&sequence, &mut apply);
        source.with(mapped.into(), engine.slice(result.get()))
    }

    fn flatten_word(&mut self, source: &Typed) -> Typed {
        let inner = self.engine.element_type(source.ty);
        source.with(self.flattened(source).into(), self.engine.slice(self.engine.element_type(inner)))
    }

    fn case(&mut self, subject: &Typed, borrows: bool, arms: &[Term], model: &mut Model<'_>) -> Typed {
        let value = if borrows { self.dereference(&subject.value) } else { subject.value.clone() };
        let options = (0..).zip(arms).filter(|(variant, _)| value.can_be(*variant).0).collect::<Vec<_>>();
        let condition = if options.len() > 1 { value.outline(None) } else { Taint::NONE };
        let mut ty = self.engine.unknown;
        let value = self.choose(&condition, options, |frame, (variant, arm)| {
            let Term::Lambda(count, _) = *arm else { unreachable!("the loader checks the arms") };
            let fields = (0..count as u32).map(|index| Field { variant, index, count: count as u32, only: false });
            let fields = fields.map(|field| frame.part(subject, field)).collect();
            let typed = frame.with_variables(arm, fields, model);
            ty = if ty == frame.engine.unknown { typed.ty } else { ty };
            typed.value
        });
        Typed::new(value, ty)
    }

    /// What `?` does: yields the payload, or hands the whole outcome to `stop`.
    fn attempt(&mut self, outcome: &Typed, stop: &Term, model: &mut Model<'_>) -> Typed {
        let (variant, value) = (present(self.engine, outcome.ty), &outcome.value);
        let (can_go_on, can_stop) = value.can_be(variant);
        let has_error = self.engine.class(outcome.ty) != (Class::Optional { present: 1 });
        if can_stop {
            let error = has_error.then(|| value.field(Field::payload(1 - variant)).or_det());
            let stopped = outcome.with(Value::data(1 - variant, false, error.into_iter().collect()), outcome.ty);
            let condition = if can_go_on { value.outline(None) } else { Taint::NONE };
            self.perhaps(&condition, |frame| frame.with_variables(stop, vec![stopped.clone()], model).value);
        }
        self.part(outcome, Field::payload(variant))
    }

    /// A field of a value, or a pointer to the field if the value is a pointer.
    fn part(&mut self, subject: &Typed, field: Field) -> Typed {
        let engine = self.engine;
        let pointee = engine.pointee(subject.ty);
        let fields = engine.fields(engine.peeled(pointee.unwrap_or(subject.ty)));
        let ty = fields.into_iter().flatten().find(|(known, _)| *known == field).map_or(engine.unknown, |(_, ty)| ty);
        let target = Target::of(&subject.value);
        match pointee {
            Some(_) if !target.places.is_empty() => {
                subject.with(target.project(Projection::Field(field)).pointer(), engine.reference(ty, true))
            }
            _ => subject.with(subject.value.field(field).or_det(), ty),
        }
    }

    /// A value that depends on all of these, and may lead to whatever they do.
    pub(crate) fn holding(&mut self, values: &[Value]) -> Value {
        let handles: Vec<_> = values.iter().flat_map(Value::all_handles).map(Handle::blurred).collect();
        let mixed = self.mix(values, 2);
        if handles.is_empty() { mixed } else { Value::leaf(mixed.taint(), handles) }
    }

    pub(super) fn name_of(&self, model: &Model<'_>) -> String {
        self.engine.short_name(model.callee.function)
    }

    pub(super) fn source(&mut self, rule: Rule, order_only: bool, model: &Model<'_>) -> Taint {
        self.originate(rule, &self.name_of(model), order_only, None)
    }

    /// A second look at what already varies, as at a timer, is no new origin.
    fn source_unless(&mut self, rule: Rule, known: &Value, model: &Model<'_>) -> Value {
        let taint = self.taint_of(known);
        if taint.across_runs().is_empty() { taint.union(&self.source(rule, false, model)) } else { taint }.into()
    }
}

/// The variant in which an `Option`, a `Result` or a `ControlFlow` goes on.
fn present(engine: &Engine<'_>, ty: Ty) -> u32 {
    if let Class::Optional { present } = engine.class(ty) { present } else { 0 }
}
