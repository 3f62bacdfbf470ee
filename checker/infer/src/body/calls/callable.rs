//! Calling closures, function values and futures.

use det_check_ir::spec::Role;

use crate::body::apply::Operands;
use crate::body::frame::{Frame, Typed, values_of};
use crate::body::models::assumed;
use crate::body::{apply, control, export, memory};
use crate::domain::{Change, Code, FieldIndex, Referent, Shape, Taint, Target, Value};
use crate::limits::DEEPEST_NESTING;
use crate::program::{Param, Ty, TyKind};
use crate::summary::{Question, Signature, Subject};

/// Calls the code of type `ty` at a place, and keeps there what it does to its captures.
pub(crate) fn call_at(frame: &mut Frame<'_>, home: &Target, ty: Ty, args: &[Typed], result: Ty) -> Value {
    let (home, value) = code_at(frame, home, ty);
    let ty = frame.types.referent(ty);
    let mut options: Vec<_> = codes_in(&value).map(Some).collect();
    match frame.types.code(ty) {
        Some(exact) if value.is_open() || options.is_empty() => options = vec![Some(exact)],
        Some(exact) if options.iter().flatten().any(|it| it.tag() == exact.tag()) => {
            options.retain(|it| it.as_ref().is_some_and(|it| it.tag() == exact.tag()));
        }
        _ if value.is_open() || options.is_empty() || value.referents().contains(&Referent::Caller) => {
            options.push(None)
        }
        _ => {}
    }
    let decider =
        if options.len() == 1 && options[0].is_some() { value.own_taint(&[], None) } else { value.outline(None) };
    control::choose(frame, &decider, options, |frame, option| match option {
        Some(code) => call_code(frame, &home, &value, &code, args, result),
        None => call_unknown(frame, &home, &Typed::new(value.clone(), ty), args, result),
    })
}

/// Follows the pointers to some code.
fn code_at(frame: &Frame<'_>, home: &Target, mut ty: Ty) -> (Target, Value) {
    let load = |home: &Target| {
        Some(frame.store.load(home)).filter(Value::is_leaf).unwrap_or_else(|| frame.store.load(home).flattened())
    };
    let (mut home, mut value) = (home.clone(), load(home));
    for _ in 0..DEEPEST_NESTING {
        let pointee = frame.types.pointee(ty);
        let inner = if pointee.is_some() { Target::of(&value) } else { Target::evident(&value) };
        if inner.places.is_empty() || codes_in(&value).next().is_some() || pointee.is_none() && value.is_open() {
            break;
        }
        (value, home, ty) = (load(&inner), inner, pointee.unwrap_or(ty));
    }
    (home, value)
}

/// Code that may be any of the workspace's with this signature, a library's, or a caller's.
fn call_unknown(frame: &mut Frame<'_>, home: &Target, callee: &Typed, args: &[Typed], result: Ty) -> Value {
    frame.ask(&callee.value, Question::Type);
    let signature =
        Signature::of(frame.types, callee.ty).filter(|it| callee.value.is_open() && it.params.len() == args.len());
    let options = signature.map(Some).into_iter().chain([None]);
    control::choose(frame, &Taint::NONE, options, |frame, signature| {
        if let Some(signature) = signature {
            let args = [vec![home.pointer()], values_of(args)].concat();
            return apply::call_subject(frame, Subject::Callable(signature), &args, Operands::default());
        }
        export::call_back(frame, &callee.value, args);
        let value = assumed::call_opaque(frame, args, result, frame.store.taint_of(&callee.value));
        // A library's future stands for its output.
        if matches!(frame.types.kind(callee.ty), TyKind::Future { .. }) {
            value.join(&callee.value.flattened())
        } else {
            value
        }
    })
}

/// The body of [`Subject::Callable`].
pub(crate) fn call_any_code(frame: &mut Frame<'_>, signature: &Signature, args: &[Typed]) -> Value {
    let (home, codes) = (Target::of(&args[0].value), frame.summaries.callables(signature));
    let value = frame.store.load(&home);
    control::choose(frame, &Taint::NONE, codes.iter(), |frame, code| {
        frame.with_subsite(code, |frame| call_code(frame, &home, &value, code, &args[1..], signature.result))
    })
}

fn call_code(frame: &mut Frame<'_>, home: &Target, value: &Value, code: &Code, args: &[Typed], result: Ty) -> Value {
    let program = frame.facts.program;
    let values = || args.iter().map(|arg| arg.value.clone().or_det());
    let captures = || value.with_symbolic(None).captures_of(code).or_det();
    match code {
        Code::Ready => captures(),
        Code::Constructor { variant, only } => Value::data(*variant, *only, values().collect()),
        Code::Function(instance) => {
            let function = program.function(instance.function);
            if function.params.len() != args.len() {
                return assumed::call_opaque(frame, args, result, Taint::NONE);
            }
            let typed = |(param, arg): (&Param, &Typed)| {
                arg.with(arg.value.clone(), program.substitute(param.ty, &instance.args))
            };
            let args: Vec<_> = function.params.iter().zip(args).map(typed).collect();
            frame.call(instance, &args, program.substitute(function.result, &instance.args))
        }
        Code::Closure(instance) => {
            let mut is_changed = false;
            let (value, after) = memory::lend(frame, captures(), |frame, pointer| {
                let own = Target::of(&pointer).places[0].location;
                let value =
                    apply::call_body(frame, instance, &[pointer].into_iter().chain(values()).collect::<Vec<_>>());
                is_changed = frame.effects.written.iter().any(|place| place.location == own);
                value
            });
            if is_changed {
                keep_captures(frame, home, code, &after);
            }
            value
        }
    }
}

fn keep_captures(frame: &mut Frame<'_>, home: &Target, code: &Code, captures: &Value) {
    let referent = Referent::Code(code.clone(), captures.detached().bounded());
    let may_be_it = |it: &Referent| {
        matches!(it, Referent::AnyImpl | Referent::Inside(..)) || matches!(it, Referent::Code(own, _) if own == code)
    };
    let mut home = home.clone();
    home.places.retain(|place| frame.store.peek(std::slice::from_ref(place)).all_referents().iter().any(may_be_it));
    memory::modify(frame, &home, &mut |old| {
        let grown = if old.is_leaf() { old.clone() } else { old.flattened() }.edit(|node| {
            if let Shape::Leaf(leaf) = &mut node.shape {
                leaf.referents = Referent::normalize([&leaf.referents[..], std::slice::from_ref(&referent)].concat());
                leaf.fact = None;
            }
        });
        grown.changed(Change::Arbitrary, |_| {})
    });
}

/// Calls each closure in a value with as many copies of `arg` as it takes, and runs the futures
/// that they return.
pub(crate) fn call_with_anything(frame: &mut Frame<'_>, callee: &Typed, arg: &Value) -> Value {
    let types = frame.types;
    let signature = Signature::of(types, types.referent(callee.ty)).filter(|_| callee.value.is_open());
    let options: Vec<_> = match signature {
        Some(signature) => vec![Some((callee.clone(), signature.params.len(), signature.result)), None],
        None => {
            frame.ask(&callee.value, Question::Type);
            let arity = |referent: &Referent| match referent {
                Referent::Code(Code::Closure(it), _) => {
                    Some(types.program.body_params(it.function).map_or(0, |params| params.len() - 1))
                }
                Referent::Code(Code::Function(it), _) => Some(types.program.function(it.function).params.len()),
                Referent::Code(..) | Referent::Caller => Some(1),
                _ => None,
            };
            let option = |referent: Referent| {
                Some(Some((frame.untyped(referent.clone().into()), arity(&referent)?, types.unknown)))
            };
            callee.value.all_referents().into_iter().filter_map(option).chain([None]).collect()
        }
    };
    control::choose(frame, &callee.value.own_taint(&[], None), options, |frame, option| {
        let Some((callee, arity, result)) = option else { return Value::Det };
        let value = apply::call_value(frame, &callee, &vec![frame.untyped(arg.clone()); arity], types.unknown);
        let ty = if types.is_code(result) { result } else { types.unknown };
        run_future(frame, &Typed::new(value, ty), types.unknown)
    })
}

pub(crate) fn run_future(frame: &mut Frame<'_>, future: &Typed, output: Ty) -> Value {
    let types = frame.types;
    let ty = types.referent(future.ty);
    let has_own_poll =
        |poll: &&_| types.library.for_type(**poll, ty).is_some() || types.local_impl(**poll, &[ty]).is_some();
    let is_pointer = |value: &Value| matches!(value.referents(), [Referent::Pointer(place)] if !place.is_summary());
    let start =
        if types.pointee(future.ty).is_some() { frame.store.dereference(&future.value) } else { future.value.clone() };
    let value = (0..DEEPEST_NESTING)
        .fold(start, |value, _| if is_pointer(&value) { frame.store.dereference(&value) } else { value });
    if let Some(poll) = types.library.role(Role::Poll).iter().find(has_own_poll) {
        let poll = types.method_at(*poll, &[ty]);
        let (polled, _) = memory::lend(frame, value, |frame, pointer| {
            let args = [Typed::new(pointer, types.reference(ty, true)), frame.untyped(Value::Det)];
            control::any_times(frame, &Taint::NONE, |frame| frame.call(&poll, &args, types.unknown))
        });
        return polled.field(FieldIndex::payload(0)).or_det();
    }
    // A library's future that was given none of the workspace's stands for its output.
    let is_future = |referent: &Referent| match referent {
        Referent::Code(Code::Closure(it), _) => types.program.body_params(it.function).is_some_and(|it| it.len() == 1),
        Referent::Code(code, _) => *code == Code::Ready,
        _ => false,
    };
    let is_erased = matches!(types.kind(ty), TyKind::Future { .. }) && value.is_open();
    if is_erased || value.all_referents().iter().any(is_future) {
        return apply::call_value(frame, &Typed::new(value, ty), &[], output);
    }
    if ty != types.unknown {
        frame.ask(&value, Question::Type);
    }
    value
}

fn codes_in(value: &Value) -> impl Iterator<Item = Code> {
    value
        .referents()
        .iter()
        .filter_map(|referent| if let Referent::Code(code, _) = referent { Some(code.clone()) } else { None })
}
