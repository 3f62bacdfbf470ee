//! The loops of the language, which are walks whenever they take the elements of something in turn.

use det_check_ir::Label as LoopLabel;
use det_check_ir::spec::{Class, Role};

use crate::body::frame::Frame;
use crate::body::models::{environment, sequence};
use crate::body::order::walk;
use crate::body::order::walk::Iteration;
use crate::body::{control, memory};
use crate::domain::{FieldIndex, Sequence, Store, Value};
use crate::facts::{Idiom, is_transposed, leading_pull, tested_pull};
use crate::limits::{MOST_PASSES, PASSES_IN_DETAIL};
use crate::program::{Expr, ExprKind, Ty, Walk, WalkSource};

pub(crate) fn loop_expression<'a>(frame: &mut Frame<'a>, label: LoopLabel, body: &Expr) -> Value {
    control::scoped(frame, Some(label), |frame| {
        let first_exit = frame.flow.exits.len();
        if let Some((call, iteration, end)) =
            tested_pull(frame.types, body).or_else(|| Some((leading_pull(frame.types, body)?.0, body, body)))
        {
            let run = |frame: &mut Frame<'a>, element: Option<Value>| {
                let code = if element.is_some() { iteration } else { end };
                let result = match is_transposed(frame.types, call) {
                    true => transposed(element),
                    false => pull_result(frame, call.ty, element),
                };
                frame.pulled = Some((call.id, result));
                let next = if let (ExprKind::Block(block), true) = (&body.kind, code.id != body.id) {
                    block.label
                } else {
                    None
                };
                let value = control::scoped(frame, next, |frame| frame.eval(code));
                frame.pulled = None;
                value
            };
            if drain(frame, call, &mut |frame, element| run(frame, Some(element))) {
                run(frame, None);
            }
        }
        if frame.store.live {
            control::repeat(frame, |frame| frame.eval(body));
        }
        // Other threads see what a loop without end writes, so its state must not be lost.
        if frame.flow.exits.len() == first_exit {
            control::exit(frame, 0, Value::Det);
        }
        frame.store = Store::default();
        Value::Never
    })
}

pub(crate) fn walk_expression<'a>(frame: &mut Frame<'a>, walk: &Walk) -> Value {
    let mut body = |frame: &mut Frame<'a>, element| {
        control::scoped(frame, None, |frame| {
            control::declare(frame, &[walk.element]);
            memory::initialize(frame, walk.element, element);
            frame.eval(&walk.body)
        })
    };
    match &walk.source {
        WalkSource::Iterable(source) => {
            let iterable = frame.typed(source);
            frame.at(source, |frame| {
                let mut iterable = iterable.clone();
                // The body may write a cell that the next element is made from.
                loop {
                    iterable.value = frame.store.with_current_cells(&iterable.value);
                    let sequence = sequence::items(frame, &iterable);
                    environment::for_each(frame, sequence, Some(walk.label), &mut body);
                    if frame.store.with_current_cells(&iterable.value) == iterable.value {
                        break;
                    }
                }
            });
        }
        WalkSource::Pull(call) => drop(control::scoped(frame, Some(walk.label), |frame| {
            if !drain(frame, call, &mut body) {
                pull(frame, call, walk.label, &mut body);
            }
            Value::Det
        })),
    }
    Value::tuple(Vec::new())
}

fn pull<'a>(frame: &mut Frame<'a>, call: &Expr, label: LoopLabel, body: Iteration<'_, 'a>) {
    let (present, absent) = presence(frame, call.ty);
    control::repeat(frame, |frame| {
        let next = frame.eval(call);
        let options = [present, absent].into_iter().filter(|variant| next.can_be(*variant).0);
        control::choose(frame, &next.outline(None), options, |frame, variant| match variant == present {
            true => body(frame, next.field(FieldIndex::payload(present)).or_det()),
            false => control::exit(frame, control::depth_of(frame, label), Value::tuple(Vec::new())),
        })
    });
    frame.store = Store::default();
}

/// What a call with a result of type `ty` returns when it finds this element, or none.
pub(crate) fn pull_result(frame: &Frame<'_>, ty: Ty, element: Option<Value>) -> Value {
    let (present, absent) = presence(frame, ty);
    match element {
        Some(element) => Value::data(present, false, vec![element]),
        None => Value::data(absent, false, if present == 0 { vec![Value::Det] } else { Vec::new() }),
    }
}

/// The same for a call that yields a `Result` of an `Option`, from elements that are `Result`s.
fn transposed(element: Option<Value>) -> Value {
    let wrapped = |variant, payload: Value| Value::data(variant, false, vec![payload.or_det()]);
    let Some(element) = element else { return wrapped(0, Value::data(0, false, Vec::new())) };
    let found = wrapped(0, wrapped(1, element.field(FieldIndex::payload(0))));
    match element.can_be(1).0 {
        true => found.join(&wrapped(1, element.field(FieldIndex::payload(1)))).under(&element.outline(None)),
        false => found,
    }
}

/// The variants of an `Option` or `Result` with and without an element.
fn presence(frame: &Frame<'_>, ty: Ty) -> (u32, u32) {
    match frame.types.class(frame.ty(ty)) {
        Class::Optional { present } => (present, 1 - present),
        _ => (1, 0),
    }
}

/// Runs a loop as a walk, if `call` takes the elements of something unordered one by one. Returns
/// whether that has used them all up.
fn drain<'a>(frame: &mut Frame<'a>, call: &Expr, body: Iteration<'_, 'a>) -> bool {
    let Some((_, source)) = leading_pull(frame.types, call).filter(|(pull, _)| pull.id == call.id) else {
        return false;
    };
    let call = if let ExprKind::Await(call) = &call.kind { call } else { call };
    if matches!(frame.idiom(call.id), Some(Idiom::WorkList)) {
        return work_off(frame, call, source, body);
    }
    let before = frame.store.clone();
    let source = frame.typed(source);
    let collection = source.with(memory::pointed_at(frame, &source), frame.types.referent(source.ty));
    let sequence = frame.at(call, |frame| sequence::items(frame, &collection));
    if !sequence.order.is_certain() {
        frame.store = before;
        return false;
    }
    let is_emptied = collection.value.as_sequence().is_some()
        || collection.value.referents().is_empty()
            && !frame.types.is_local_adt(collection.ty)
            && frame.types.role_impl(Role::Next, &[collection.ty]).is_none();
    let target = frame.types.target(&source.value, source.ty);
    let leave = |frame: &mut Frame<'a>, rest: Sequence| {
        if is_emptied {
            memory::assign(frame, &target, &rest.into());
            frame.obligations.forget_writes();
        }
    };
    // The body may look at what is left, and an early exit leaves it behind.
    let mut rest = sequence::positional(frame, sequence.clone());
    rest.len.add(&sequence.order);
    leave(frame, rest);
    let written = walk::walk(frame, &sequence, None, body).written;
    let refills = written.iter().any(|place| target.places.iter().any(|source| source.overlaps(place)));
    if !refills {
        leave(frame, Sequence::default());
    }
    !refills
}

/// Walks all that a list holds or is given on the way, which is the same whichever element is taken first.
fn work_off<'a>(frame: &mut Frame<'a>, call: &Expr, source: &Expr, body: Iteration<'_, 'a>) -> bool {
    let source = frame.typed(source);
    let (target, ty) = (frame.types.target(&source.value, source.ty), frame.types.referent(source.ty));
    let (before, control, first_exit) = (frame.store.clone(), frame.flow.control.clone(), frame.flow.exits.len());
    let mut work = Value::from(Sequence::default().chained(&memory::pointed_at(frame, &source).to_sequence()));
    for pass in 0.. {
        memory::assign(frame, &target, &Sequence::default().into());
        frame.obligations.forget_writes();
        let sequence = frame.at(call, |frame| sequence::items(frame, &source.with(work.clone(), ty)));
        let (_, effects) = frame.observing(|frame| walk::walk(frame, &sequence, None, body));
        let added = if frame.store.live { frame.store.load(&target).to_sequence() } else { Sequence::default() };
        let more = Value::from(Sequence { unique: Vec::new(), ..work.to_sequence().chained(&added) });
        let more = if pass < PASSES_IN_DETAIL { more.bounded() } else { more.cut(2).join(&work).cut(2) };
        if more == work {
            frame.effects.absorb(effects);
            let mut rest = frame.at(call, |frame| sequence::positional(frame, sequence.clone()));
            rest.len.add(&sequence.order);
            for at in first_exit..frame.flow.exits.len() {
                walk::in_exit(frame, at, |frame| memory::assign(frame, &target, &rest.clone().into()));
            }
            break;
        }
        frame.spend(if pass < MOST_PASSES { 1 } else { u64::MAX });
        (work, frame.store, frame.flow.control) = (more, before.clone(), control.clone());
        frame.flow.exits.truncate(first_exit);
    }
    memory::assign(frame, &target, &Sequence::default().into());
    true
}
