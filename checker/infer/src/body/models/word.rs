//! What each word of the vocabulary does. The loader has checked the kinds of the operands.

use std::cell::Cell;

use det_check_ir::Rule;
use det_check_ir::spec::{Class, Term, Word};

use super::collection::key_of;
use super::comparison::then;
use super::model::Model;
use super::output::opened;
use super::{
    assumed, collection, comparison, construction, destructor, environment, extra, model, observation, output, pointer,
    sequence, term, thread, variants,
};
use crate::body::frame::{Frame, Typed, values_of};
use crate::body::{control, memory, operations, outputs};
use crate::domain::{
    Code, Fact, FieldIndex, Keys, Path, Projection, Referent, Sequence, Taint, Target, Value, Variant,
};
use crate::facts::{Content, Types};
use crate::program::{Instance, Kind, Ty, TyKind, hash_of};
use crate::summary::{Channel, Destination, Output, Seen, Via};

pub(crate) fn eval_word(frame: &mut Frame<'_>, word: Word, operands: &[Term], model: &mut Model<'_>) -> Typed {
    let is_value = |term: &&Term| {
        !matches!(
            term,
            Term::Lambda(..) | Term::Number(_) | Term::Rule(_) | Term::Sink(_) | Term::Family(_) | Term::Method(_)
        )
    };
    let values: Vec<_> = operands.iter().filter(is_value).map(|term| term::eval_term(frame, term, model)).collect();
    if !frame.store.live {
        return frame.untyped(Value::Never);
    }
    typed_word(frame, word, operands, &values, model).unwrap_or_else(|| {
        let value = untyped_word(frame, word, operands, &values, model);
        frame.untyped(value)
    })
}

/// The words whose result has a known type.
fn typed_word<'a>(
    frame: &mut Frame<'a>,
    word: Word,
    operands: &[Term],
    values: &[Typed],
    model: &mut Model<'_>,
) -> Option<Typed> {
    let types = frame.types;
    let list = |sequence: Sequence, like: &Typed| like.with(sequence.into(), types.slice(types.element_type(like.ty)));
    Some(match (word, operands, values) {
        (Word::ResultType, ..) => Typed::new(Value::Det, model.result),
        (Word::TypeArg, [Term::Number(at), _], [of]) => {
            let ty = types.pointee(of.ty).unwrap_or(of.ty);
            let ty = if let TyKind::Ref { target, .. } = types.kind(ty) { target } else { ty };
            let param = if let TyKind::Callable { params, .. } = types.kind(ty) {
                params.get(*at as usize).copied()
            } else {
                None
            };
            Typed::new(Value::Det, param.unwrap_or_else(|| types.type_arg(ty, *at as usize)))
        }
        (Word::PointerTo, _, [like]) => Typed::new(Value::Det, types.reference(like.ty, true)),
        (Word::Attempt, [_, stop], [outcome]) => attempt(frame, outcome, stop, model),
        (Word::Edit, [_, change], [value]) => {
            let (_, edited) = memory::lend(frame, value.value.clone(), |frame, pointer| {
                term::with_variables(frame, change, vec![Typed::new(pointer, types.reference(value.ty, true))], model);
                Value::Det
            });
            value.with(edited, value.ty)
        }
        (Word::Cell, _, [contents]) => Typed::new(
            Referent::Cell(memory::allocate(frame, contents.value.clone(), types.cell_tag(model.result))).into(),
            types.slice(contents.ty),
        ),
        (Word::OrderedBy, _, [source, by]) => {
            let sequence = sequence::items(frame, source);
            list(
                Sequence { order: sequence.order.union(&frame.store.taint_of(&by.value)), ..sequence.without_runs() },
                source,
            )
        }
        (Word::Lazily, _, [source, pointer]) => {
            let sequence = sequence::items(frame, source);
            list(Sequence { pending: sequence.pending.join(&pointer.value), ..sequence }, source)
        }
        (Word::Zip, _, [left, right]) => {
            let pair = [left, right].map(|side| types.element_type(side.ty));
            Typed::new(
                sequence::zipped(frame, left, right).into(),
                types.slice(types.program.make_type(Kind::Tuple(pair.into()))),
            )
        }
        (Word::Retype, _, [value, like]) => value.with(value.value.clone(), like.ty),
        (Word::Reborrow, _, [pointer, like]) => pointer::reborrowed(frame, pointer, like.ty),
        (Word::Under, _, [value, condition]) => {
            value.with(value.value.under(&frame.store.taint_of(&condition.value)), value.ty)
        }
        (Word::Either, _, [first, second]) => first.with(first.value.join(&second.value), first.ty),
        (Word::Case | Word::CaseMut, [_, arms @ ..], [subject]) => {
            case(frame, subject, word == Word::CaseMut, arms, model)
        }
        (Word::Payload, [Term::Number(variant), _], [subject]) => {
            part_of(frame, subject, FieldIndex::payload(*variant))
        }
        (Word::Field, [Term::Number(index), Term::Number(count), _], [subject]) => {
            part_of(frame, subject, FieldIndex::of_struct(*index, *count))
        }
        (Word::Commute, [Term::Family(family), ..], [left, right]) => {
            left.with(comparison::commute(frame, *family, left, right), left.ty)
        }
        (Word::Clone, _, [original]) => {
            let ty = if let TyKind::Ref { target, .. } = types.kind(original.ty) { target } else { original.ty };
            original.with(construction::cloned(frame, &original.value, ty), ty)
        }
        (Word::Default, _, [like]) => Typed::new(construction::default_value(frame, like.ty), like.ty),
        (Word::Convert, _, [value, like]) => value.with(construction::converted(frame, value, like.ty), like.ty),
        (Word::Collect, _, [source, like]) => Typed::new(construction::collected(frame, source, like.ty), like.ty),

        (Word::Items, _, [source]) => list(sequence::items(frame, source), source),
        (Word::Advance, _, [source]) => match types.pointee(source.ty) {
            Some(iterator) => list(sequence::borrowed_items(frame, source, iterator, true), source),
            None => list(sequence::items(frame, source), source),
        },
        (Word::Sequence, _, [element]) => {
            Typed::new(Value::sequence_of(element.value.detached()), types.slice(element.ty))
        }
        (Word::Element, _, [source]) => {
            let sequence = sequence::items(frame, source);
            source.with(sequence.element.under(&sequence.len), types.element_type(source.ty))
        }
        (Word::Positional, _, [source]) => {
            let sequence = sequence::items(frame, source);
            list(sequence::positional(frame, sequence), source)
        }
        (Word::Counted, _, [source, by]) => {
            let sequence = sequence::items(frame, source);
            list(
                Sequence { len: sequence.len.union(&frame.store.taint_of(&by.value)), complete: false, ..sequence },
                source,
            )
        }
        (Word::Unique, _, [source]) => {
            list(Sequence { unique: vec![Path::default()], ..sequence::items(frame, source) }, source)
        }
        (Word::Shuffle, [Term::Rule(rule), _], [source]) => {
            let (sequence, order) = (sequence::items(frame, source), model::new_source(frame, *rule, true, model));
            list(
                Sequence { order: sequence.order.union(&order), sorted_by: Vec::new(), ..sequence.without_runs() },
                source,
            )
        }
        (Word::Map, [_, function], [source]) => map_word(frame, source, function, false, model),
        (Word::FlatMap, [_, function], [source]) => {
            let mapped = map_word(frame, source, function, true, model);
            flatten_word(frame, &mapped)
        }
        (Word::Filter, [_, test], [source]) => {
            let (sequence, ty) = (sequence::items(frame, source), types.element_type(source.ty));
            let test = &mut |frame: &mut Frame<'a>, element: Value| {
                let kept = term::with_variables(frame, test, vec![Typed::new(element.clone(), ty)], model).value;
                if types.has_destructors
                    && !types.is_collection(types.referent(source.ty))
                    && types.holds(ty, Content::Destructor)
                {
                    control::perhaps(frame, &kept.taint(), |frame| {
                        destructor::drop_value(frame, &Typed::new(element.clone(), ty));
                        Value::Det
                    });
                }
                kept
            };
            let is_rejected = |kept: &Value| kept.fact() == Some(&Fact::Bool(false));
            let sequence = environment::without_idle_variables(frame, sequence, None, test, is_rejected);
            list(sequence::filtered(frame, sequence, test), source)
        }
        (Word::Flatten, _, [source]) => flatten_word(frame, source),
        (Word::Chain, _, [first, second]) => {
            let (left, right) = (sequence::items(frame, first), sequence::items(frame, second));
            list(left.followed_by(&right), first)
        }
        (Word::Sort, [_, comparator], [source]) => {
            let (sequence, ty) = (sequence::items(frame, source), types.element_type(source.ty));
            let key =
                model.args.last().filter(|arg| types.is_code(arg.ty) && model.args.len() > 1).and_then(|arg| arg.span);
            let compare = &mut |frame: &mut Frame<'a>, a, b| {
                term::with_variables(frame, comparator, vec![Typed::new(a, ty), Typed::new(b, ty)], model).value
            };
            list(sequence::sorted(frame, sequence, key, compare), source)
        }
        (Word::Fold, [.., step], [source, initial]) => {
            let (sequence, ty) = (sequence::items(frame, source), types.element_type(source.ty));
            let step = &mut |frame: &mut Frame<'a>, state, element| {
                term::with_variables(frame, step, vec![Typed::new(state, initial.ty), Typed::new(element, ty)], model)
                    .value
            };
            Typed::new(sequence::folded(frame, &sequence, initial.value.clone(), step), initial.ty)
        }
        (Word::Get, _, [table, key]) => {
            let key = collection::consulted(frame, table, key);
            Typed::new(collection::get(frame, table, &key), types.element_type(table.ty))
        }
        (Word::Slot, _, [entry]) => {
            Typed::new(collection::value_slot(&entry.value).pointer(), types.reference(types.unknown, true))
        }
        (Word::Open, _, [cell]) => {
            let contents = types.type_arg(types.referent(cell.ty), 0);
            let contents = if contents == types.unknown { cell.ty } else { contents };
            cell.with(memory::open_cell(frame, &cell.value, cell.ty).pointer(), types.reference(contents, true))
        }
        (Word::Received, _, [channel]) => {
            channel.with(thread::received(frame, channel), types.slice(types.type_arg(types.referent(channel.ty), 0)))
        }
        _ => return None,
    })
}

fn untyped_word(
    frame: &mut Frame<'_>,
    word: Word,
    operands: &[Term],
    values: &[Typed],
    model: &mut Model<'_>,
) -> Value {
    let types = frame.types;

    match (word, operands, values) {
        (Word::Mix, ..) => operations::mix(frame, &values_of(values), hash_of(model.callee)),
        (Word::Hold, ..) => operations::holding(frame, &values_of(values)),
        (Word::Image, _, [whole, rest @ ..]) => operations::image(frame, &whole.value, &values_of(rest)),
        (Word::Assume, ..) => assumed::call_by_signature(frame, model.callee, model.args, model.result),
        (Word::Outline, _, [subject]) => subject.value.outline(None).into(),
        (Word::IsVariant, [Term::Number(variant), _], [subject]) => match subject.value.can_be(*variant) {
            (true, true) => subject.value.outline(None).into(),
            (is_it, _) => Fact::Bool(is_it).into(),
        },
        (Word::Variant, [Term::Number(variant), ..], _) => Value::data(*variant, false, values_of(values)),
        (Word::Repeat, [body], _) => {
            control::any_times(frame, &Taint::NONE, |frame| term::with_variables(frame, body, Vec::new(), model).value)
        }
        (Word::Not, _, [truth]) => operations::negated(frame, truth.value.clone()),
        (Word::Succeed, _, [value, like]) => Value::data(present(types, like.ty), false, vec![value.value.clone()]),
        (Word::IsInexact, _, [like]) => Fact::Bool(types.holds(like.ty, Content::Inexact)).into(),
        (Word::IsOptional, _, [like]) => Fact::Bool(matches!(types.class(like.ty), Class::Optional { .. })).into(),
        (Word::Reinterpret, _, [value, like]) => {
            // A copy is made of what the argument refers to.
            let ty = model
                .callee
                .args
                .first()
                .copied()
                .filter(|it| types.reference(*it, false) == value.ty)
                .unwrap_or(value.ty);
            let is_inline = |ty| types.properties(ty).forgets && types.class(ty) == Class::Pointer { shared: false };
            let ty = if is_inline(ty) { types.type_arg(ty, 0) } else { ty };
            let is_pointer = types.is_address(ty) || types.peeled(ty) != ty || types.pointee(ty).is_some();
            let shows_address = is_pointer && matches!(types.kind(like.ty), TyKind::Int { .. } | TyKind::Slice(_));
            if shows_address {
                model::new_source(frame, Rule::Address, false, model).into()
            } else {
                value.value.clone()
            }
        }
        (Word::Diverge, ..) => control::diverge(frame),
        (Word::Failure, ..) => Fact::Failure.into(),

        (Word::Source, [Term::Rule(rule)], _) => model::new_source(frame, *rule, false, model).into(),
        (Word::SourceUnless, [Term::Rule(rule), _], [known]) => model::source_unless(frame, *rule, &known.value, model),
        (Word::Seed, _, [hasher])
            if types.is_random_hasher(hasher.ty)
                && hasher.value.fact() != Some(&Fact::FixedSeed)
                && types.kind(types.referent(hasher.ty)) != TyKind::Caller =>
        {
            frame.note(Seen::Hasher(types.referent(hasher.ty)));
            model::source_unless(frame, Rule::Random, &hasher.value, model)
        }
        (Word::Seed, _, [hasher]) => frame.store.taint_of(&hasher.value).into(),
        (Word::Seeded, _, [hasher]) => {
            let order = if types.is_random_hasher(hasher.ty) {
                Taint::NONE
            } else {
                frame.store.taint_of(&hasher.value.opened(false))
            };
            Sequence { order, ..Sequence::default() }.into()
        }
        (Word::Variable, _, [name]) => {
            frame.store.taint_of(&name.value).union(&environment::variable(frame, &name.value, model)).into()
        }
        (Word::Variables, ..) => environment::variables(frame, model).into(),
        (Word::MayStartWith, _, [text, prefix]) => {
            Fact::Bool(environment::may_start_with(frame, &text.value, &prefix.value)).into()
        }
        (Word::Temporary, _, [path]) => {
            let marked = Value::leaf(path.value.taint(), vec![Referent::Temporary]);
            if path.value.fact() == Some(&Fact::Handle) { marked.with_fact(Fact::Handle) } else { marked }
        }
        (Word::OwnProgram, _, [path]) => Value::from(path.value.taint()).with_fact(Fact::Handle),
        (Word::Opened, _, [path]) => opened(&path.value),

        (Word::Observe, [Term::Method(path), _], [subject]) => {
            observation::shown(frame, &types.methods_named(path, model.callee.function), subject)
        }
        (Word::ObserveSorted, [Term::Method(path), _], [subject]) => {
            observation::shown_sorted(frame, &types.methods_named(path, model.callee.function), subject).into()
        }
        (Word::Dispatch, [Term::Method(path), ..], [like, args @ ..]) => match types.library.named(path).first() {
            Some(method) => frame.call(&types.method_at(*method, &[like.ty]), args, model.result),
            None => assumed::call_by_signature(frame, model.callee, model.args, model.result),
        },
        (Word::Compare, _, [left, right]) => comparison::compared(frame, model.callee.function, left, right),
        (Word::Identical, _, [left, right]) => comparison::identical(&left.value, &right.value),
        (Word::Then, _, [first, second]) => then(&first.value, &second.value),
        (Word::Equal, _, [left, right]) => comparison::equal(frame, left, right),

        (Word::Empty, ..) => Sequence::default().into(),
        (Word::Length, _, [collection]) => collection::length(frame, collection),
        (Word::Index, _, [collection, index]) => collection::indexed(frame, collection, index)
            .unwrap_or_else(|| assumed::call_by_signature(frame, model.callee, model.args, model.result)),
        (Word::Entry, _, [table, key]) => collection::find_entry(frame, table, key),
        (Word::KeyOf, _, [entry]) => key_of(&entry.value),
        (Word::Remainder, _, [_, range]) if types.fields(range.ty).is_some_and(|fields| fields.is_empty()) => {
            Sequence::default().into()
        }
        (Word::Remainder, _, [collection, range]) => {
            Value::from(sequence::positional(frame, collection.value.to_sequence())).under(&range.value.taint())
        }
        (Word::Has, _, [table, key]) => {
            let key = collection::consulted(frame, table, key);
            collection::has(frame, table, &key).into()
        }

        (Word::Contention, _, [cell]) => match thread::is_shared(frame, cell) {
            true => model::new_source(frame, Rule::Concurrency, false, model).into(),
            false => memory::open_cell(frame, &cell.value, cell.ty).taint.only_inputs().into(),
        },
        (Word::Spawn, [body], _) => {
            let (name, given) = (model::name_of(frame, Rule::Concurrency, model), values_of(model.args));
            thread::spawn(frame, &name, &given, &mut |frame| term::with_variables(frame, body, Vec::new(), model).value)
        }
        (Word::Join, _, [thread]) => thread::join_thread(frame, thread),
        (Word::Scope, [body], _) => {
            thread::thread_scope(frame, |frame| term::with_variables(frame, body, Vec::new(), model).value)
        }
        (Word::Ready, _, [output]) => Referent::Code(Code::Ready, output.value.clone()).into(),
        (Word::Run, _, [future]) => frame.run_future(future, types.unknown),
        _ => {
            effect(frame, word, operands, values, model);
            Value::Det
        }
    }
}

/// The words that yield nothing.
fn effect(frame: &mut Frame<'_>, word: Word, operands: &[Term], values: &[Typed], model: &mut Model<'_>) {
    let types = frame.types;

    match (word, operands, values) {
        (Word::Update, [_, change], [pointer]) => {
            let target = Target::of(&pointer.value);
            let old = Typed::new(
                frame.store.peek(&target.places).or_det(),
                types.pointee(pointer.ty).unwrap_or(types.unknown),
            );
            let new = term::with_variables(frame, change, vec![old], model);
            memory::assign(frame, &target, &new.value);
        }
        (Word::Disturb, _, [pointer, rest @ ..]) => {
            let operand = operations::holding(frame, &values_of(rest));
            memory::update(frame, &Target::of(&pointer.value), None, &operand);
        }
        (Word::Sink, [Term::Sink(sink), ..], _) => {
            let value = operations::mix(frame, &values_of(values), 0);
            outputs::emit(frame, *sink, None, &value, Keys::default());
        }
        (Word::SinkAt, [Term::Sink(sink), ..], [key, ..]) => {
            let value = operations::mix(frame, &values_of(values), 0);
            outputs::emit(frame, *sink, None, &value, key.value.as_key());
        }
        (Word::SinkOnce, [Term::Sink(sink), _], [value]) if outputs::is_on(frame, *sink) => {
            let output = Output { value: frame.store.taint_of(&value.value).across_runs(), ..Output::default() };
            outputs::deliver(
                frame,
                Destination { channel: Channel::Sink(*sink, None), via: Via::Expression(frame.span) },
                output,
            );
        }
        (Word::SinkOnce, ..) => {}
        (Word::Write, _, [writer, data]) => output::write_to(frame, writer, &data.value),
        (Word::Drop, _, [value]) => destructor::drop_value(frame, value),
        (Word::Add, _, [collection, element]) => collection::add(frame, collection, element),
        (Word::Retain, [_, test], [collection]) => {
            let ty = types.element_type(collection.ty);
            collection::retain(frame, collection, &mut |frame, element| {
                term::with_variables(frame, test, vec![Typed::new(element, ty)], model).value
            });
        }
        (Word::Put | Word::Fill, _, [entry, value]) => {
            collection::put(frame, &entry.value, &value.value, word == Word::Put)
        }
        (Word::Amend, _, [entry, change]) => collection::amend(frame, &entry.value, change),
        (Word::Remove, _, [entry]) => collection::remove(frame, &entry.value),
        (Word::Send, _, [channel, message]) => thread::send(frame, channel, &message.value),
        _ => unreachable!("the loader checks the operands of {word:?}"),
    }
}

fn map_word<'a>(
    frame: &mut Frame<'a>,
    source: &Typed,
    function: &Term,
    is_flattened: bool,
    model: &mut Model<'_>,
) -> Typed {
    let types = frame.types;
    let (mut sequence, ty) = (sequence::items(frame, source), types.element_type(source.ty));
    let result = Cell::new(types.unknown);
    let mut apply = |frame: &mut Frame<'a>, element| {
        let typed = term::with_variables(frame, function, vec![source.with(element, ty)], model);
        result.set(typed.ty);
        typed.value
    };
    if is_flattened {
        let is_absent = |yielded: &Value| matches!(types.class(result.get()), Class::Optional { present } if !yielded.can_be(present).0);
        sequence = environment::without_idle_variables(frame, sequence, None, &mut apply, is_absent);
    }
    let mapped = sequence::mapped(frame, &sequence, &mut apply);
    source.with(mapped.into(), types.slice(result.get()))
}

fn flatten_word(frame: &mut Frame<'_>, source: &Typed) -> Typed {
    let inner = frame.types.element_type(source.ty);
    source.with(sequence::flattened(frame, source).into(), frame.types.slice(frame.types.element_type(inner)))
}

fn case(frame: &mut Frame<'_>, subject: &Typed, borrows: bool, arms: &[Term], model: &mut Model<'_>) -> Typed {
    let value = if borrows { frame.store.dereference(&subject.value) } else { subject.value.clone() };
    let options = (0..).zip(arms).filter(|(variant, _)| value.can_be(*variant).0).collect::<Vec<_>>();
    let condition = if options.len() > 1 { value.outline(None) } else { Taint::NONE };
    let mut ty = frame.types.unknown;
    let value = control::choose(frame, &condition, options, |frame, (variant, arm)| {
        let Term::Lambda(count, _) = *arm else { unreachable!("the loader checks the arms") };
        let fields = (0..count as u32).map(|index| FieldIndex {
            variant: Variant::at(variant),
            index,
            count: count as u32,
            only: false,
        });
        let fields = fields.map(|field| part_of(frame, subject, field)).collect();
        let typed = variants::asking(frame, &value, |frame| term::with_variables(frame, arm, fields, model));
        ty = if ty == frame.types.unknown { typed.ty } else { ty };
        typed.value
    });
    Typed::new(value, ty)
}

/// What `?` does: yields the payload, or hands the whole outcome to `stop`.
fn attempt(frame: &mut Frame<'_>, outcome: &Typed, stop: &Term, model: &mut Model<'_>) -> Typed {
    let (variant, value) = (present(frame.types, outcome.ty), &outcome.value);
    let (can_go_on, can_stop) = value.can_be(variant);
    let has_error = frame.types.class(outcome.ty) != (Class::Optional { present: 1 });
    if can_stop {
        let error = has_error.then(|| value.field(FieldIndex::payload(1 - variant)).or_det());
        let stopped = outcome.with(Value::data(1 - variant, false, error.into_iter().collect()), outcome.ty);
        let condition = if can_go_on { value.outline(None) } else { Taint::NONE };
        control::perhaps(frame, &condition, |frame| {
            term::with_variables(frame, stop, vec![stopped.clone()], model).value
        });
    }
    part_of(frame, outcome, FieldIndex::payload(variant))
}

/// A field of a value, or a pointer to the field if the value is a pointer.
fn part_of(frame: &mut Frame<'_>, subject: &Typed, field: FieldIndex) -> Typed {
    let types = frame.types;
    let pointee = types.pointee(subject.ty);
    let ty = types.field_type(types.peeled(pointee.unwrap_or(subject.ty)), field).unwrap_or(types.unknown);
    let target = Target::of(&subject.value);
    match pointee {
        Some(_) if !target.places.is_empty() => {
            subject.with(target.project(Projection::Field(field)).pointer(), types.reference(ty, true))
        }
        _ => subject.with(subject.value.field(field).or_det(), ty),
    }
}

/// The variant in which an `Option`, a `Result` or a `ControlFlow` goes on.
fn present(types: &Types<'_>, ty: Ty) -> u32 {
    if let Class::Optional { present } = types.class(ty) { present } else { 0 }
}

pub(crate) fn run_model(
    frame: &mut Frame<'_>,
    term: &Term,
    arity: usize,
    callee: &Instance,
    args: &[Typed],
    result: Ty,
) -> Value {
    if let Term::Variable(at) = term {
        return args.get(*at).map_or(Value::Det, |arg| arg.value.clone());
    }
    let (types, first_exit) = (frame.types, frame.flow.exits.len());
    let has_state = |arg: &Typed| {
        arg.value.referents().iter().any(|it| matches!(it, Referent::Code(Code::Closure(_), _)))
            || arg.value.is_open() && types.is_code(arg.ty)
    };
    let homes =
        args.iter().take(arity).map(|arg| has_state(arg).then(|| memory::scratch(frame, arg.value.clone()))).collect();
    let mut model = Model {
        callee,
        args,
        result,
        variables: args.to_vec(),
        homes,
        depth: frame.depth(),
        word: eval_word,
        extra_word: extra::eval_word,
    };
    // A spec may stand for functions with more or fewer parameters than it names.
    model.variables.resize(arity, frame.untyped(Value::Det));
    let value = control::scoped(frame, None, |frame| term::eval_term(frame, term, &mut model).value.or_det());
    model.homes.iter().rev().flatten().fold(value, |value, home| memory::release(frame, *home, value, first_exit))
}
