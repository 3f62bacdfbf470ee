//! Finding out what a call runs: a body, a spec, or one of several impls.

use det_check_ir::spec::{FunctionSpec, TraitClass};
use det_check_ir::{Rule, TraitId};

use crate::body::apply::Operands;
use crate::body::contracts::signature;
use crate::body::frame::{Frame, Typed, values_of};
use crate::body::models::{assumed, destructor, future, output, word};
use crate::body::{apply, control, dependency, export, operations, outputs};
use crate::domain::{Fact, FieldIndex, Keys, Projection, Taint, Target, Value};
use crate::facts::{Content, Types, without_origins};
use crate::program::{Instance, Owner, Ty, TyKind};
use crate::summary::{Question, Seen, Subject};

/// Whose method a dynamic call may run.
enum Impl {
    Of(Ty),
    /// Any type that the workspace makes an object of.
    Any,
    /// A library's or a caller's.
    Outside,
}

pub(crate) fn call(frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    if !frame.store.live {
        return Value::Never;
    }
    dependency::note_call(frame, callee);
    let muted = dependency::own_source(frame, callee, result);
    let outer = std::mem::replace(&mut frame.muted, muted);
    let value = dispatch(frame, callee, args, result);
    frame.muted = outer;
    let value = dependency::in_order_of(frame, args, value, result);
    let is_input = frame.facts.input_functions.contains(&callee.function) || frame.facts.is_input_code(frame.span);
    if is_input { without_origins(&value) } else { value }
}

fn dispatch(frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    let types = frame.types;
    let function = types.program.function(callee.function);
    let spec = types.library.function(callee.function, &callee.args);
    if let Some(spec) = spec.filter(|spec| !spec.provenance.built_in) {
        return call_spec(frame, spec, callee, args, result);
    }
    if let Owner::Trait(owner) = function.owner {
        if let Some(chosen) = types.resolve(callee) {
            return signature::call_declared(frame, &chosen, args, result, |frame, args| {
                call_code(frame, &chosen, args, result)
            });
        }
        let is_open = is_abstract(types, callee.args[0]);
        if is_open && spec.is_none() {
            return signature::call_declared(frame, callee, args, result, |frame, args| {
                call_dynamic(frame, owner, callee, args, result)
            });
        }
    }
    signature::call_declared(frame, callee, args, result, |frame, args| match spec {
        Some(spec) => call_spec(frame, spec, callee, args, result),
        None if function.owner == Owner::Foreign => {
            let source = frame.originate(Rule::Foreign, &function.name, false, None);
            let passed = |arg: &Typed| match arg.value.fact() {
                Some(Fact::Handle) => arg.with(output::opened(&arg.value), arg.ty),
                _ => arg.clone(),
            };
            assumed::call_opaque(frame, &args.iter().map(passed).collect::<Vec<_>>(), result, source)
        }
        None if matches!(function.owner, Owner::Trait(_)) => assumed::call_by_signature(frame, callee, args, result),
        None => call_code(frame, callee, args, result),
    })
}

fn call_code(frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    if !frame.types.is_analysed(callee) {
        return assumed::call_by_signature(frame, callee, args, result);
    }
    let types = frame.types;
    let must_return = types.is_open(callee.function)
        && types.kind(result) != TyKind::Never
        && !args.iter().any(|it| types.is_code(it.ty));
    let before = must_return.then(|| frame.store.clone());
    let value = apply::call_subject(
        frame,
        Subject::Body(callee.clone()),
        &values_of(args),
        Operands { typed: args, shown: None },
    );
    // Unsafe code can look as if it never returned, which would hide all that follows the call.
    let Some(before) = before.filter(|_| !frame.store.live) else { return value };
    frame.store = before;
    operations::holding(frame, &values_of(args))
}

/// A trait method on a type that only the value can tell.
fn call_dynamic(frame: &mut Frame<'_>, owner: TraitId, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    let types = frame.types;
    let function = types.program.function(callee.function);
    let receiver = args.first().filter(|_| function.params.first().is_some_and(|param| param.name == "self"));
    let Some(receiver) = receiver else { return assumed::call_by_signature(frame, callee, args, result) };
    let object = object_of(frame, receiver);
    let mut options: Vec<_> = object.concrete_parts().into_iter().map(|(ty, _)| Impl::Of(ty)).collect();
    if let Some(unknown) = object.unknown_part() {
        let kind = types.kind(callee.args[0]);
        if matches!(kind, TyKind::Dyn(_)) || kind == TyKind::Unknown && types.is_local(function.krate) {
            frame.ask(&unknown, Question::Type);
            options.push(Impl::Any);
        }
        options.extend((!has_only_own_impls(frame, callee.args[0])).then_some(Impl::Outside));
    }
    control::choose(frame, &object.outline(None), options, |frame, option| match option {
        Impl::Of(concrete) if !is_abstract(types, concrete) => call_impl(frame, concrete, callee, args, result),
        Impl::Any => apply::call_subject(frame, Subject::Method(callee.clone()), &values_of(args), Operands::default()),
        _ if types.kind(callee.args[0]) == TyKind::Caller && types.is_analysed(callee) => {
            call_code(frame, callee, args, result)
        }
        _ => {
            if types.library.trait_class(owner) == TraitClass::Active {
                export::call_back(frame, &object, &args[1..]);
            }
            assumed::call_by_signature(frame, callee, args, result)
        }
    })
}

/// The body of [`Subject::Method`].
pub(crate) fn call_any_impl(frame: &mut Frame<'_>, callee: &Instance, args: &[Typed]) -> Value {
    let types = frame.types;
    let result = types.program.substitute(types.program.function(callee.function).result, &callee.args);
    let owner =
        if let TyKind::Dyn(Some(id)) = types.kind(callee.args[0]) { Some(id) } else { types.trait_of(callee.function) };
    let objects = frame.summaries.objects(owner);
    if objects.is_empty() && has_only_own_impls(frame, callee.args[0]) {
        return assumed::call_by_signature(frame, callee, args, result);
    }
    control::choose(frame, &Taint::NONE, objects.iter(), |frame, concrete| {
        call_impl(frame, *concrete, callee, args, result)
    })
}

fn object_of(frame: &Frame<'_>, receiver: &Typed) -> Value {
    if frame.types.pointee(receiver.ty).is_some() {
        frame.store.dereference(&receiver.value)
    } else {
        receiver.value.clone()
    }
}

/// Nobody outside the workspace can have made an object of this type.
fn has_only_own_impls(frame: &Frame<'_>, object: Ty) -> bool {
    frame.types.is_sealed(object) || !frame.facts.has_callers() && frame.types.own_trait(object).is_some()
}

fn call_impl(frame: &mut Frame<'_>, concrete: Ty, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    let (program, receiver, field) = (frame.facts.program, &args[0], FieldIndex::erased(concrete));
    let pointer =
        frame.types.pointee(receiver.ty).map(|_| Target::of(&receiver.value)).filter(|it| !it.places.is_empty());
    let value = pointer
        .map_or_else(|| receiver.value.field(field).or_det(), |it| it.project(Projection::Field(field)).pointer());
    let instance =
        Instance { function: callee.function, args: [concrete].iter().chain(&callee.args[1..]).copied().collect() };
    let mut args = args.to_vec();
    args[0] = receiver.with(value, program.substitute(program.function(callee.function).params[0].ty, &instance.args));
    frame.with_subsite(concrete, |frame| dispatch(frame, &instance, &args, result))
}

fn is_abstract(types: &Types<'_>, ty: Ty) -> bool {
    matches!(types.kind(ty), TyKind::Dyn(_) | TyKind::Caller | TyKind::Unknown)
}

pub(crate) fn call_spec(
    frame: &mut Frame<'_>,
    spec: &FunctionSpec,
    callee: &Instance,
    args: &[Typed],
    result: Ty,
) -> Value {
    let types = frame.types;
    for (param, arg) in spec.params.iter().zip(args) {
        param.sink.into_iter().for_each(|sink| outputs::emit(frame, sink, None, &arg.value, Keys::default()));
    }
    spec.source.into_iter().for_each(|rule| frame.note(Seen::Source(callee.clone(), rule)));
    let value = signature::call_specified(frame, spec, callee, args, result, |frame, args| match &spec.model {
        Some(term) => match types.kind(result) {
            TyKind::Future { output } => {
                let output = word::run_model(frame, term, spec.params.len(), callee, args, output);
                future::finished(frame, output, args.first())
            }
            _ => word::run_model(frame, term, spec.params.len(), callee, args, result),
        },
        None => assumed::call_by_signature(frame, callee, args, result),
    });
    if !spec.forgets {
        drop_consumed(frame, args, result);
    }
    if types.kind(result) == TyKind::Never { control::diverge(frame) } else { value }
}

/// Drops the arguments that a library function has nowhere to keep.
pub(crate) fn drop_consumed(frame: &mut Frame<'_>, args: &[Typed], result: Ty) {
    let types = frame.types;
    if !types.has_destructors || types.holds(result, Content::Destructor) {
        return;
    }
    let can_keep = |arg: &Typed| types.pointee(arg.ty).is_some() || matches!(types.kind(arg.ty), TyKind::Ref { .. });
    if !args.first().is_some_and(can_keep) {
        args.iter().for_each(|arg| destructor::drop_value(frame, arg));
    }
}
