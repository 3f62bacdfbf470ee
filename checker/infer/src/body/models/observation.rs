//! What a library learns of a value through a trait, such as by formatting, hashing or serialising it.
//!
//! The workspace's own impls are called. Derived impls and those of libraries visit every part.

use det_check_ir::spec::{Class, TraitClass};
use det_check_ir::{CrateKind, Span};

use super::{made, sequence};
use crate::body::apply::Operands;
use crate::body::frame::{Frame, Typed};
use crate::body::{apply, control, dependency, memory, operations};
use crate::domain::{Change, Fact, Sequence, Taint, Target, Value};
use crate::facts::Content;
use crate::program::{FnId, Instance, Ty, TyKind};
use crate::summary::{Question, Seen, Subject};

struct Observation {
    method: FnId,
    class: TraitClass,
    subject: Option<Span>,
    /// The observer sorts the entries of each map.
    sorts_maps: bool,
    /// What the library has to pass to the workspace's impls.
    ambient: Taint,
}

/// What a trait method shows of a value. A name has one method for each version of its crate.
pub(crate) fn shown(frame: &mut Frame<'_>, methods: &[FnId], subject: &Typed) -> Value {
    let types = frame.types;
    dependency::note_impl(frame, methods, &[types.referent(subject.ty)]);
    let special: Vec<_> = methods.iter().filter(|it| types.holds(subject.ty, Content::Special(**it))).collect();
    if special.is_empty() {
        let ty = types.referent(subject.ty);
        let is_literal = types.class(ty) == Class::Text || types.is_integer(ty) || is_text_of_std(frame, subject);
        return if is_literal {
            operations::image(frame, &subject.value, &[])
        } else {
            operations::mix(frame, std::slice::from_ref(&subject.value), 0)
        };
    }
    if let ([method], true) = (&special[..], subject.value.measure().symbols && types.pointee(subject.ty).is_none())
        && let Some(own) = types.local_impl(**method, &[types.peeled(subject.ty)])
        && !subject.value.is_failure()
    {
        new_observation(frame, **method, subject, &Taint::NONE, frame.sorts_maps);
        let (taint, text) =
            frame.with_subsite(own.function, |frame| call_with_buffer(frame, &own, &subject.value, &Taint::NONE));
        return Value::from(taint).with_symbolic(text.symbolic().filter(|it| it.is_exact()).cloned());
    }
    let taint =
        special.into_iter().fold(Taint::NONE, |all, method| all.union(&observe(frame, *method, subject, &Taint::NONE)));
    let value = Value::from(taint);
    if subject.value.is_failure() { value.with_fact(Fact::Failure) } else { value }
}

/// What std has made of a path or of text so as to show it, such as a `Cow<str>`.
fn is_text_of_std(frame: &Frame<'_>, subject: &Typed) -> bool {
    let program = frame.facts.program;
    let is_standard = |id| program.krate(program.adt(id).krate).kind == CrateKind::Standard;
    subject.value.symbolic().is_some_and(|it| it.change == Change::Image)
        && matches!(frame.types.kind(frame.types.referent(subject.ty)), TyKind::Adt(id, _) if is_standard(id))
        && !frame.types.holds(subject.ty, Content::Inexact)
}

pub(crate) fn shown_sorted(frame: &mut Frame<'_>, methods: &[FnId], subject: &Typed) -> Taint {
    let taints: Vec<_> = methods
        .iter()
        .map(|method| {
            let observation = new_observation(frame, *method, subject, &Taint::NONE, true);
            visit(frame, &observation, &subject.value, subject.ty)
        })
        .collect();
    taints.into_iter().reduce(|a, b| a.union(&b)).unwrap_or_else(|| frame.store.taint_of(&subject.value))
}

pub(crate) fn observe(frame: &mut Frame<'_>, method: FnId, subject: &Typed, ambient: &Taint) -> Taint {
    let observation = new_observation(frame, method, subject, ambient, frame.sorts_maps);
    visit(frame, &observation, &subject.value, subject.ty)
}

fn new_observation(
    frame: &mut Frame<'_>,
    method: FnId,
    subject: &Typed,
    ambient: &Taint,
    sorts_maps: bool,
) -> Observation {
    frame.note(Seen::Shown { method, ty: subject.ty, subject: subject.span, sorts_maps });
    let class = frame.types.trait_of(method).map_or(TraitClass::Active, |id| frame.types.library.trait_class(id));
    Observation { method, class, subject: subject.span, sorts_maps, ambient: ambient.clone() }
}

fn visit(frame: &mut Frame<'_>, observation: &Observation, value: &Value, ty: Ty) -> Taint {
    let types = frame.types;
    if value.is_never() || !types.holds(ty, Content::Special(observation.method)) {
        return frame.store.taint_of(value);
    }
    if types.is_seeded_table(ty) && observation.class == TraitClass::Showing && !observation.sorts_maps {
        let order = dependency::order_of(frame, &Typed::at(value.clone(), ty, observation.subject));
        return frame.store.taint_of(value).union(&order);
    }
    if let Some(own) = types.local_impl(observation.method, &[ty]) {
        let ambient = observation.ambient.clone();
        let outer = std::mem::replace(&mut frame.sorts_maps, observation.sorts_maps);
        let learned = frame.with_subsite(ty, |frame| call_blindly(frame, &own, value, &ambient));
        frame.sorts_maps = outer;
        return learned;
    }
    if let Some(rule) = types.shown_source(ty) {
        return value.taint().union(&frame.originate(rule, &types.type_name(ty), false, observation.subject));
    }
    let is_any_object = matches!(types.kind(ty), TyKind::Dyn(_)) && value.unknown_part().is_some_and(|it| it.is_open());
    if value.is_closed() || !(types.may_recur(ty) || is_any_object) {
        return visit_parts(frame, observation, value, ty);
    }
    let (subject, args) =
        (Subject::Observe(observation.method, ty), [value.clone(), observation.ambient.clone().into()]);
    let outer = std::mem::replace(&mut frame.sorts_maps, observation.sorts_maps);
    let learned = control::perhaps(frame, &Taint::NONE, |frame| {
        frame.with_subsite(ty, |frame| {
            apply::call_subject(frame, subject.clone(), &args, Operands { typed: &[], shown: observation.subject })
        })
    });
    frame.sorts_maps = outer;
    learned.taint()
}

/// The body of [`Subject::Observe`].
pub(crate) fn observe_parts(frame: &mut Frame<'_>, method: FnId, subject: &Typed, ambient: &Value) -> Taint {
    let observation = new_observation(frame, method, subject, &ambient.taint(), frame.sorts_maps);
    visit_parts(frame, &observation, &subject.value, subject.ty)
}

fn visit_parts(frame: &mut Frame<'_>, observation: &Observation, value: &Value, ty: Ty) -> Taint {
    let types = frame.types;
    if let Some(fields) = types.fields_for(observation.method, ty) {
        let outline = if types.has_one_variant(ty) { Taint::NONE } else { value.outline(None) };
        return fields
            .iter()
            .fold(outline, |all, &(field, ty)| all.union(&visit(frame, observation, &value.field(field), ty)));
    }
    let inner = types.type_arg(ty, 0);
    match (types.class(ty), types.kind(ty)) {
        (Class::Pointer { .. }, _) | (_, TyKind::Ref { mutable: false, .. }) => visit(frame, observation, value, inner),
        (Class::Guard, _) | (_, TyKind::Ref { .. }) => {
            let value = frame.store.dereference(value);
            visit(frame, observation, &value, inner)
        }
        (Class::Cell, _) => {
            let contents = memory::open_cell(frame, value, ty);
            let contents = frame.store.load(&contents);
            visit(frame, observation, &contents, inner)
        }
        (Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_), _) => {
            visit_elements(frame, observation, value, ty)
        }
        (_, TyKind::Dyn(_)) => {
            let method = observation.method;
            let parts = operations::possible_objects(frame, value, ty, &|it| types.holds(it, Content::Special(method)));
            let own =
                value.outline(None).union(&value.unknown_part().map_or(Taint::NONE, |it| frame.store.taint_of(&it)));
            parts.into_iter().fold(own, |all, part| all.union(&visit(frame, observation, &part.value, part.ty)))
        }
        _ => {
            let flat = value.flattened();
            types
                .args_for(observation.method, ty)
                .iter()
                .fold(frame.store.taint_of(value), |all, ty| all.union(&visit(frame, observation, &flat, *ty)))
        }
    }
}

fn visit_elements(frame: &mut Frame<'_>, observation: &Observation, value: &Value, ty: Ty) -> Taint {
    let types = frame.types;
    let ignores_order = match types.class(ty) {
        Class::Map(_) => observation.class == TraitClass::Blind || observation.sorts_maps,
        Class::Set(_) => observation.class == TraitClass::Blind,
        _ => false,
    };
    let sequence = match ignores_order {
        true => Sequence { order: Taint::NONE, ..value.to_sequence() },
        false => sequence::items(frame, &Typed::at(value.clone(), ty, observation.subject)),
    };
    let element_type = types.element_type(ty);
    if types.holds(element_type, Content::RandomTable) {
        frame.ask(value, Question::Empty);
    }
    let elements = control::perhaps(frame, &sequence.len.union(&sequence.order), |frame| {
        visit(frame, observation, &sequence.element, element_type).into()
    });
    elements.taint().union(&sequence.len).union(&sequence.order)
}

/// Calls a method as a library might, and returns all that the library could learn from it.
pub(crate) fn call_blindly(frame: &mut Frame<'_>, callee: &Instance, receiver: &Value, ambient: &Taint) -> Taint {
    call_with_buffer(frame, callee, receiver, ambient).0
}

/// Also returns what the method leaves behind its last `&mut` parameter.
fn call_with_buffer(frame: &mut Frame<'_>, callee: &Instance, receiver: &Value, ambient: &Taint) -> (Taint, Value) {
    let types = frame.types;
    let function = types.program.function(callee.function);
    let first_exit = frame.flow.exits.len();
    let mut lent = Vec::new();
    let args: Vec<_> = function
        .params
        .iter()
        .map(|param| {
            let ty = types.program.substitute(param.ty, &callee.args);
            let is_own = param.name == "self"
                || types.referent(param.ty) == types.referent(function.params[0].ty)
                    && function.params[0].name == "self";
            let value = if is_own { receiver.clone() } else { ambient.clone().into() };
            if types.pointee(ty).is_none() {
                return Typed::new(value, ty);
            }
            lent.push(memory::scratch(frame, value));
            Typed::new(Target::at(lent[lent.len() - 1]).pointer(), ty)
        })
        .collect();
    let (mut taint, mut buffer) = (Taint::NONE, Value::Det);
    // The library need not call it, so the code after it is reached even if it never returns.
    control::perhaps(frame, &Taint::NONE, |frame| {
        let ty = types.program.substitute(function.result, &callee.args);
        let mut result = frame.call(callee, &args, ty);
        if matches!(types.kind(ty), TyKind::Future { .. }) {
            result = frame.run_future(&Typed::new(result, ty), types.unknown);
        }
        taint = made::set_aside(frame, &Typed::new(result, ty)).union(&operations::taint_of_all(
            frame,
            &args.iter().filter(|it| types.pointee(it.ty).is_some()).cloned().collect::<Vec<_>>(),
        ));
        buffer = lent.last().map_or(Value::Det, |it| frame.store.slot(*it).value);
        Value::Det
    });
    lent.into_iter().rev().for_each(|location| drop(memory::release(frame, location, Value::Det, first_exit)));
    (taint, buffer)
}
