//! Holding a body to the qualifiers on its result, parameters and variables.

use det_check_ir::spec::Role;
use det_check_ir::{Determinism, Level, Local, Span};

use super::{demand, member};
use crate::body::frame::{Frame, Typed};
use crate::body::memory;
use crate::body::models::sequence;
use crate::body::obligations::Guard;
use crate::domain::{Location, OriginKind, Place, Target, Value};
use crate::facts::{Blame, Checking, Declared, Excess, Position, without_origins};
use crate::program::{Body, Expr, ExprId, ExprKind, Ty, TyKind};

/// Makes an argument of the frame's own function as nondeterministic as it is declared to be.
pub(crate) fn suppose(frame: &mut Frame<'_>, arg: &mut Typed, at: usize, declared: &Declared, variable: Determinism) {
    let fixed = frame.facts.contracts.fix(&declared.qualifier, variable, arg.ty, Position::Parameter);
    let taint = match declared.poly() {
        None => demand::parameter_origin(frame, frame.instance.function, at, &fixed),
        Some(_) => {
            let span =
                frame.facts.contracts.contract(frame.instance.function).param(at).map_or(frame.span, |it| it.subject);
            demand::declared_origin(frame, &frame.function.params[at].name, span, &fixed, OriginKind::Supposed)
        }
    };
    match demand::writable_part(frame, &arg.value, arg.ty) {
        Some((target, ty)) => {
            memory::requalify(frame, &target, &mut |old| frame.facts.contracts.raise(old, ty, &fixed, &taint))
        }
        None => arg.value = frame.facts.contracts.raise(&arg.value, arg.ty, &fixed, &taint),
    }
}

pub(crate) fn enter_contract(frame: &mut Frame<'_>, checking: Option<Checking>) {
    let types = frame.types;
    if !frame.facts.contracts.in_use {
        return;
    }
    frame.obligations.checking = checking;
    let own = frame.facts.contracts.terms(frame.instance.function);
    for (at, param) in frame.function.params.iter().enumerate().filter(|_| own.is_some()) {
        let (terms, local, ty) = (own.as_ref().expect("checked above"), Local(at as u32), frame.ty(param.ty));
        if let Some(declared) = terms.param(at).filter(|it| terms.is_explicit(at) && it.poly().is_none()) {
            frame.obligations.has_parameters = true;
            redeclare(frame, local, at, ty, &declared);
        }
        let value = frame.store.slot(Location::Local(local)).value;
        match (checking, terms.is_explicit(at), demand::writable_part(frame, &value, ty)) {
            (_, true, _) => terms
                .param(at)
                .into_iter()
                .for_each(|it| guard_variable(frame, local, ty, it, Blame::Body(frame.instance.function))),
            (Some(_), false, Some((target, ty))) => terms.result.iter().for_each(|declared| {
                let declared = Declared {
                    subject: format!("what `{}` writes through `{}`", frame.function.name, param.name),
                    ..declared.clone()
                };
                demand::add_guard(
                    frame,
                    target.clone(),
                    ty,
                    declared,
                    Position::Result,
                    Blame::Body(frame.instance.function),
                    false,
                );
            }),
            _ => {}
        }
    }
    let Some(checking) = checking else { return };
    let (declared, ty) = (
        frame.facts.contracts.terms(checking.function).and_then(|it| it.result),
        types.program.function(checking.function).result,
    );
    let ty = match (types.kind(frame.ty(ty)), checking.function == frame.instance.function) {
        (TyKind::Future { .. }, true) => return,
        (TyKind::Future { output }, false) => output,
        _ => frame.ty(ty),
    };
    frame.obligations.result = declared
        .map(|it| (it.clone(), frame.facts.contracts.fix(&it.qualifier, checking.variable, ty, Position::Result), ty));
    if let Some((body, _)) = frame.body.clone().filter(|_| frame.obligations.result.is_some()) {
        find_arms(&body.value, false, &mut frame.obligations.arms);
    }
}

/// Gives a parameter its declared qualifier in a form that reads can see, whoever called.
fn redeclare(frame: &mut Frame<'_>, local: Local, at: usize, ty: Ty, declared: &Declared) {
    let fixed = frame.facts.contracts.fix(&declared.qualifier, Determinism::Det, ty, Position::Parameter);
    let taint = demand::parameter_origin(frame, frame.instance.function, at, &fixed);
    let value = frame.store.slot(Location::Local(local)).value;
    let (target, ty) = demand::writable_part(frame, &value, ty).unwrap_or((Target::at(Location::Local(local)), ty));
    if declared.qualifier.of.iter().all(|it| matches!(it.level, Level::Fixed(_))) {
        let held = without_origins(&frame.store.peek(&target.places));
        let held = member::with_declared_fields(frame, &held, ty);
        memory::requalify(frame, &target, &mut |_| frame.facts.contracts.raise(&held, ty, &fixed, &taint));
    }
}

pub(crate) fn leave_contract(frame: &mut Frame<'_>, value: Value) -> Value {
    let (Some(_), Some((body, _))) = (&frame.obligations.result, frame.body.clone()) else { return value };
    for at in 0..frame.flow.exits.len() {
        let exit = &frame.flow.exits[at];
        // A constant that is returned early differs from what would have been returned.
        let returned = if exit.condition.is_empty() {
            exit.value.clone()
        } else {
            exit.value.opened(false).under(&exit.condition)
        };
        check_result(frame, returned, exit.span);
    }
    if frame.store.live {
        check_result(frame, value.clone(), body.value.tail().span);
    }
    value
}

pub(crate) fn check_result(frame: &mut Frame<'_>, value: Value, span: Span) -> Value {
    let (Some((declared, fixed, ty)), Some(checking)) = (frame.obligations.result.clone(), frame.obligations.checking)
    else {
        return value;
    };
    let (value, ty) = demand::writable_part(frame, &value, ty)
        .map_or((value.clone(), ty), |(target, ty)| (frame.store.load(&target), ty));
    let value = match frame.types.role_impl(Role::Next, &[ty]) {
        Some(_) if frame.function.hides_result => sequence::items(frame, &Typed::new(value, ty)).into(),
        _ => value,
    };
    demand::demand(frame, &Typed::at(value, ty, Some(span)), &declared, &fixed, Blame::Body(checking.function))
}

fn guard_variable(frame: &mut Frame<'_>, local: Local, ty: Ty, declared: Declared, blame: Blame) {
    let value = frame.store.slot(Location::Local(local)).value;
    let (target, ty) = demand::writable_part(frame, &value, ty).unwrap_or((Target::at(Location::Local(local)), ty));
    demand::add_guard(frame, target, ty, declared, Position::Parameter, blame, false);
}

pub(crate) fn check_let(frame: &mut Frame<'_>, local: Local, span: Span, value: Value) -> Value {
    let variable = frame.local(local);
    let Some((annotation, ty)) = variable.annotation.as_ref().map(|it| (it, frame.ty(variable.ty))) else {
        return value;
    };
    let declared = Declared::new(annotation, "this variable".to_owned());
    let Some(fixed) = demand::fix_here(frame, &declared, ty, Position::Result).filter(|_| frame.store.live) else {
        return value;
    };
    let whole = ty;
    let value = match demand::writable_part(frame, &value, ty) {
        Some((target, ty)) => {
            demand::check_invariance(frame, &target, whole, &declared, &fixed, span);
            let held = frame.store.load(&target);
            demand::demand(frame, &Typed::at(held, ty, Some(span)), &declared, &fixed, Blame::Here);
            value
        }
        None => demand::demand(frame, &Typed::at(value, ty, Some(span)), &declared, &fixed, Blame::Here),
    };
    memory::initialize(frame, local, value.clone());
    guard_variable(frame, local, ty, declared, Blame::Here);
    value
}

/// Starts to watch a place that is about to be written, if it has a qualifier of its own.
pub(crate) fn guard_place(frame: &mut Frame<'_>, expr: &Expr, target: &Target) {
    if !frame.facts.contracts.in_use {
        return;
    }
    if let Some((declared, ty)) = member::member(frame, expr) {
        demand::add_guard(frame, target.clone(), ty, declared, Position::Result, Blame::Here, true);
    } else if let ExprKind::Local(local) = &expr.kind
        && let Some(annotation) = &frame.local(*local).annotation
        && frame.store.get(Location::Local(*local)).is_none()
    {
        guard_variable(
            frame,
            *local,
            frame.ty(expr.ty),
            Declared::new(annotation, "this variable".to_owned()),
            Blame::Here,
        );
    }
}

pub(crate) fn after_expression(frame: &mut Frame<'_>, expr: &Expr, value: Value) -> Value {
    if !frame.facts.contracts.in_use {
        return value;
    }
    let recent = std::mem::take(&mut frame.obligations.recent);
    for at in 0..if recent.is_empty() { 0 } else { frame.obligations.guards.len() } {
        let guard = frame.obligations.guards[at].clone();
        frame.obligations.guards[at].is_excused = false;
        let touches = |own: &Place, written: &Place| {
            own.overlaps(written) && !(guard.is_part && written.path.len() < own.path.len())
        };
        if guard.target.places.iter().any(|own| recent.iter().any(|written| touches(own, written))) {
            check_guard(frame, &guard);
        }
    }
    // The order of a walk only shows in what it wrote once it is over.
    if !frame.flow.walks.is_empty() {
        frame.obligations.recent = recent;
    }
    if frame.obligations.arms.contains(&expr.id) { check_result(frame, value, expr.span) } else { value }
}

fn check_guard(frame: &mut Frame<'_>, guard: &Guard) {
    let held = Typed::new(frame.store.peek(&guard.target.places).opened(false), guard.ty);
    if !guard.is_excused {
        demand::demand(frame, &held, &guard.declared, &guard.fixed, guard.blame);
    }
    memory::requalify(frame, &guard.target, &mut |old| {
        frame.facts.contracts.conform(old, guard.ty, &guard.fixed, &mut Excess::default())
    });
}

fn find_arms(expr: &Expr, is_arm: bool, found: &mut Vec<ExprId>) {
    let expr = expr.tail();
    match &expr.kind {
        ExprKind::If { then, otherwise, .. } => {
            [&**then].into_iter().chain(otherwise.as_deref()).for_each(|it| find_arms(it, true, found))
        }
        // The arms of `?` are nothing that the user wrote.
        ExprKind::Match { arms, .. } if arms.iter().all(|arm| arm.body.span != expr.span) => {
            arms.iter().for_each(|arm| find_arms(&arm.body, true, found));
        }
        _ => found.extend(is_arm.then_some(expr.id)),
    }
}

/// For a coarse summary: holds one value to every qualifier that the body must respect, and leaves
/// in memory all that its qualified reads yield.
pub(crate) fn check_everything(frame: &mut Frame<'_>, body: &Body, value: &Value) {
    if !frame.facts.contracts.in_use {
        return;
    }
    check_result(frame, value.clone(), body.value.tail().span);
    for at in body.params..body.locals.len() as u32 {
        check_let(frame, Local(at), body.value.span, value.clone());
    }
    body.value.for_each_inside(&mut |expr| {
        if let ExprKind::Construct { variant, fields, .. } = &expr.kind {
            fields.iter().for_each(|(index, field)| {
                _ = member::check_field(frame, expr.ty, *variant, *index, field, value.clone())
            });
        }
        if let Some((declared, ty)) = member::member(frame, expr) {
            let read = member::read_member(frame, &declared, ty, Value::Det, expr.span);
            memory::scratch(frame, read);
        }
        if let Some((declared, ty)) = expr.written_place().and_then(|place| member::member(frame, place)) {
            let fixed = frame.facts.contracts.fix(&declared.qualifier, Determinism::NonDet, ty, Position::Result);
            demand::demand(frame, &Typed::at(value.clone(), ty, Some(expr.span)), &declared, &fixed, Blame::Here);
        }
    });
    for guard in frame.obligations.guards.clone() {
        demand::demand(frame, &Typed::new(value.clone(), guard.ty), &guard.declared, &guard.fixed, guard.blame);
    }
}
