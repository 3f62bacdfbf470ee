//! Instantiating a signature at a call. Users' attributes and specs' go through the same code.

use det_check_ir::spec::{Class, FunctionSpec};
use det_check_ir::{Determinism, Level, Poly, Rule};

use super::{demand, member};
use crate::body::frame::{Frame, Typed};
use crate::body::memory;
use crate::domain::{Code, FieldIndex, Projection, Referent, Taint, Value};
use crate::facts::{Blame, Content, Declared, Excess, Fixed, Position, Terms, without_origins};
use crate::program::{Instance, Ty, TyKind};
use crate::summary::Question;

/// What `poly_det` stands for at one call, and why.
struct Instantiation {
    level: Determinism,
    excess: Excess,
}

pub(crate) fn call_declared<'a>(
    frame: &mut Frame<'a>,
    callee: &Instance,
    args: &[Typed],
    result: Ty,
    run: impl FnOnce(&mut Frame<'a>, &[Typed]) -> Value,
) -> Value {
    match frame.facts.contracts.terms(callee.function) {
        Some(terms) => instantiate_terms(frame, &terms, callee, args, result, run),
        None => run(frame, args),
    }
}

pub(crate) fn call_specified<'a>(
    frame: &mut Frame<'a>,
    spec: &FunctionSpec,
    callee: &Instance,
    args: &[Typed],
    result: Ty,
    run: impl FnOnce(&mut Frame<'a>, &[Typed]) -> Value,
) -> Value {
    match frame.facts.contracts.terms_of_spec(spec, callee.function) {
        Some(terms) => instantiate_terms(frame, &terms, callee, args, result, run),
        None => run(frame, args),
    }
}

fn instantiate_terms<'a>(
    frame: &mut Frame<'a>,
    terms: &Terms,
    callee: &Instance,
    args: &[Typed],
    result: Ty,
    run: impl FnOnce(&mut Frame<'a>, &[Typed]) -> Value,
) -> Value {
    let types = frame.types;
    let variable = choose_variable(frame, terms, args);
    let args: Vec<_> =
        args.iter().enumerate().map(|(at, arg)| pass_argument(frame, terms, at, arg, variable.level)).collect();
    let ((value, result), effects) = frame.observing(|frame| match (run(frame, &args), types.kind(result)) {
        (future, TyKind::Future { output }) if terms.result.is_some() => {
            (frame.run_future(&Typed::new(future, result), output), Err(output))
        }
        (value, _) => (value, Ok(result)),
    });
    let written = effects.written.clone();
    frame.effects.absorb(effects);
    // What a closure or an impl adds is no part of any argument's qualifier.
    let is_open = args.iter().any(|arg| {
        types.is_code(arg.ty)
            || arg.value.all_referents().iter().any(|it| matches!(it, Referent::Code(..) | Referent::AnyImpl))
            || matches!(types.kind(types.referent(arg.ty)), TyKind::Dyn(_))
    }) || callee.args.iter().any(|ty| types.holds(*ty, Content::Local))
        && types.trait_of(callee.function).is_none();
    for (at, arg) in args.iter().enumerate() {
        let Some((target, ty)) = demand::writable_part(frame, &arg.value, arg.ty) else { continue };
        let is_written = written.iter().any(|place| target.places.iter().any(|it| it.overlaps(place)));
        let declared = match terms.is_explicit(at) {
            true => terms.param(at).filter(Declared::chooses).or(terms.param(at).filter(|it| it.poly().is_none())),
            false => terms.result.clone().filter(|_| is_written),
        };
        if let Some(declared) = declared {
            let held = frame.store.peek(&target.places);
            let held = yielded(frame, terms, &declared, &variable, &Typed::new(held, ty), is_open);
            memory::requalify(frame, &target, &mut |old| {
                if target.places.len() == 1 { held.clone() } else { old.join(&held) }
            });
        }
    }
    let Some(declared) = terms.result.as_ref().filter(|_| frame.store.live) else { return value };
    let value =
        yielded(frame, terms, declared, &variable, &Typed::new(value, result.unwrap_or_else(|output| output)), is_open);
    if result.is_ok() { value } else { Referent::Code(Code::Ready, value).into() }
}

/// The least qualifier that fits the arguments which take part in choosing it.
fn choose_variable(frame: &mut Frame<'_>, terms: &Terms, args: &[Typed]) -> Instantiation {
    let types = frame.types;
    let mut excess = Excess::default();
    for (arg, declared) in args.iter().enumerate().filter_map(|(at, arg)| Some((arg, terms.param(at)?))) {
        let (value, ty) = contents(frame, arg);
        if declared.chooses() {
            let mut own = Excess::default();
            frame.facts.contracts.conform(&value, ty, &Fixed::DET, &mut own);
            if let Some(rule) = types.table_source(frame.facts.contracts.collection_in(ty)) {
                own.order.add(&frame.originate(
                    rule,
                    &types.type_name(frame.facts.contracts.collection_in(ty)),
                    true,
                    arg.span,
                ));
            }
            excess.value.add(&own.value);
            excess.order.add(&own.order);
        } else if declared.poly().is_none() && declared.qualifier.of.iter().any(|it| matches!(it.level, Level::Poly(_)))
        {
            frame.facts.contracts.conform(&value.element(), types.element_type(ty), &Fixed::DET, &mut excess);
        }
    }
    if terms.has_no_order() {
        excess.value.add(&std::mem::take(&mut excess.order));
    }
    // A caller whose own arguments vary gets a summary that knows it.
    let inputs = excess.value.inputs().iter().chain(excess.order.inputs());
    frame.asked.extend(inputs.filter(|_| !terms.is_trusted).map(|label| (label.path, Question::Varies)));
    let level = match (excess.value.is_certain(), excess.order.is_certain()) {
        (true, _) => Determinism::NonDet,
        (false, true) => Determinism::OrderNonDet,
        (false, false) => Determinism::Det,
    };
    Instantiation { level, excess }
}

/// An argument, or what can be written through it.
fn contents(frame: &mut Frame<'_>, arg: &Typed) -> (Value, Ty) {
    match demand::writable_part(frame, &arg.value, arg.ty) {
        Some((target, ty)) => (frame.store.load(&target), ty),
        None => (arg.value.clone(), arg.ty),
    }
}

/// Holds an argument to its parameter's qualifier, which is what the callee then sees.
fn pass_argument(frame: &mut Frame<'_>, terms: &Terms, at: usize, arg: &Typed, variable: Determinism) -> Typed {
    let Some(declared) = terms.param(at).filter(|_| terms.is_explicit(at)) else { return arg.clone() };
    let variable = frame.facts.contracts.variable_at(terms, at, variable);
    let fixed = frame.facts.contracts.fix(&declared.qualifier, variable, arg.ty, Position::Parameter);
    let span = arg.span.unwrap_or(frame.span);
    let writable = demand::writable_part(frame, &arg.value, arg.ty);
    if let Some((target, _)) = &writable {
        demand::check_invariance(frame, target, arg.ty, &declared, &fixed, span);
    }
    let (value, ty) = contents(frame, arg);
    let mut value = if declared.chooses() {
        value
    } else {
        demand::demand(frame, &Typed::at(value, ty, Some(span)), &declared, &fixed, Blame::Here)
    };
    if declared.poly().is_none() && !terms.is_trusted {
        let taint = demand::parameter_origin(frame, terms.function, at, &fixed);
        value = frame.facts.contracts.raise(&without_origins(&value), ty, &fixed, &taint);
    }
    let Some((target, _)) = writable else { return arg.with(value, arg.ty) };
    if target.places.len() == 1 && !declared.chooses() {
        memory::requalify(frame, &target, &mut |old| if old.measure().carried { old.clone() } else { value.clone() });
    }
    arg.clone()
}

/// What a caller sees of a result, or of an argument that was written.
fn yielded(
    frame: &mut Frame<'_>,
    terms: &Terms,
    declared: &Declared,
    variable: &Instantiation,
    actual: &Typed,
    is_open: bool,
) -> Value {
    let types = frame.types;
    let fixed = frame.facts.contracts.fix(&declared.qualifier, variable.level, actual.ty, Position::Result);
    let name = types.short_name(terms.function);
    let is_polymorphic =
        declared.poly().is_some() || declared.qualifier.of.iter().any(|it| matches!(it.level, Level::Poly(_)));
    // A source adds to what its arguments bring. Any other qualifier replaces what the body has.
    let value = match (terms.is_trusted, is_polymorphic) {
        (true, false) if terms.rule != Rule::Annotated => actual.value.clone(),
        (false, true) if is_open => actual.value.clone(),
        (false, false) => {
            without_origins(&demand::demand(frame, actual, declared, &fixed, Blame::Caller(terms.function)))
        }
        _ => without_origins(&actual.value),
    };
    let value = if terms.is_trusted || fixed != Fixed::DET {
        value
    } else {
        member::with_declared_fields(frame, &value, actual.ty)
    };
    let Some(form) = declared.poly() else {
        let taint = match is_polymorphic {
            true => variable.excess.value.union(&variable.excess.order),
            false => Taint::NONE,
        };
        if fixed == Fixed::DET
            || (fixed.level == Determinism::Det && !is_polymorphic && fixed.of.iter().all(|it| *it == Fixed::DET))
        {
            return value;
        }
        let taint = taint.union(&frame.originate(terms.rule, &name, fixed.level == Determinism::OrderNonDet, None));
        return raise_success(frame, &value, actual.ty, &fixed, &taint, terms.rule != Rule::Annotated);
    };
    let mut order = if form == Poly::Down { Taint::NONE } else { variable.excess.order.clone() };
    if form == Poly::Shuffle && !order.is_certain() {
        order.add(&frame.originate(terms.rule, &name, true, None));
    }
    let for_order =
        frame.facts.contracts.fix(&declared.qualifier, Determinism::OrderNonDet, actual.ty, Position::Result);
    let for_value = frame.facts.contracts.fix(&declared.qualifier, Determinism::NonDet, actual.ty, Position::Result);
    frame.facts.contracts.raise(
        &frame.facts.contracts.raise(&value, actual.ty, &for_order, &order),
        actual.ty,
        &for_value,
        &variable.excess.value,
    )
}

/// Whether a source fails with an I/O error is an input.
fn raise_success(frame: &Frame<'_>, value: &Value, ty: Ty, fixed: &Fixed, taint: &Taint, is_source: bool) -> Value {
    let types = frame.types;
    match types.class(ty) {
        Class::Optional { present } if is_source && types.class(types.type_arg(ty, 1)) == Class::Failure => {
            let raise =
                &mut |payload: &Value| frame.facts.contracts.raise(payload, types.type_arg(ty, 0), fixed, taint);
            value.modified(&[Projection::Field(FieldIndex::payload(present))], raise)
        }
        _ => frame.facts.contracts.raise(value, ty, fixed, taint),
    }
}
