//! Holding a value or a place to a qualifier.

use det_check_ir::spec::Class;
use det_check_ir::{Detail, Determinism, Rule, Source, Span, Step, StepKind};

use crate::body::frame::{Frame, Typed};
use crate::body::memory;
use crate::body::obligations::Guard;
use crate::domain::{Origin, OriginDescription, OriginKind, Taint, Target, Value};
use crate::facts::{Blame, Declared, Demand, Excess, Fixed, Position};
use crate::program::{FnId, Ty};
use crate::summary::{Channel, Destination, Output};

/// What can be written through a value of this type, and the type of that.
pub(crate) fn writable_part(frame: &mut Frame<'_>, value: &Value, ty: Ty) -> Option<(Target, Ty)> {
    let types = frame.types;
    if types.class(types.referent(ty)) == Class::Cell {
        return Some((memory::cells_of(frame, value, ty), types.type_arg(types.referent(ty), 0)));
    }
    Some((types.pointee(ty).map(|_| Target::of(value))?, types.pointee(ty)?))
        .filter(|(target, _)| !target.places.is_empty())
}

/// Sends what exceeds a qualifier to a demand, and returns the rest.
pub(crate) fn demand(frame: &mut Frame<'_>, typed: &Typed, declared: &Declared, fixed: &Fixed, blame: Blame) -> Value {
    let mut excess = Excess::default();
    let value = frame.facts.contracts.conform(&typed.value, typed.ty, fixed, &mut excess);
    let (whole, is_host) = (typed.span.unwrap_or(frame.span), frame.obligations.is_host);
    let instantiation = frame.obligations.checking.filter(|_| declared.poly().is_some()).map(|it| it.variable);
    for (taint, found) in [(excess.value, Determinism::NonDet), (excess.order, Determinism::OrderNonDet)] {
        let labels = taint
            .entries()
            .iter()
            .map(|(label, trace)| (taint.without_inputs().filter(|it| it == label), trace.steps()));
        for (taint, steps) in
            labels.chain([(taint.only_inputs(), Vec::new())]).filter(|(it, _)| !is_host && !it.is_empty())
        {
            // After a walk, the statement to blame is the one inside it that wrote.
            let is_write =
                |it: &Step| matches!(it.kind, StepKind::Collected | StepKind::Accumulated) && whole.contains(it.span);
            let span =
                steps.into_iter().rfind(is_write).filter(|_| typed.span.is_none()).map_or(whole, |step| step.span);
            let demand = Demand {
                span,
                function: frame.instance.function,
                declared: declared.clone(),
                found,
                instantiation,
                blame,
            };
            frame.effects.add_output(Destination::anywhere(Channel::Demand(demand.into())), Output::of(taint));
        }
    }
    value
}

/// A qualifier on something that this function declares, unless it has a variable with no meaning here.
pub(crate) fn fix_here(frame: &Frame<'_>, declared: &Declared, ty: Ty, position: Position) -> Option<Fixed> {
    let variable = frame
        .obligations
        .checking
        .map(|it| it.variable)
        .or(declared.poly().is_none().then_some(Determinism::NonDet))?;
    Some(frame.facts.contracts.fix(&declared.qualifier, variable, ty, position))
}

pub(crate) fn add_guard(
    frame: &mut Frame<'_>,
    target: Target,
    ty: Ty,
    declared: Declared,
    position: Position,
    blame: Blame,
    is_part: bool,
) {
    let Some(fixed) = fix_here(frame, &declared, ty, position) else { return };
    frame.obligations.guards.retain(|guard| guard.target.places != target.places);
    frame.obligations.guards.push(Guard { target, ty, declared, fixed, blame, is_part, is_excused: false });
}

pub(crate) fn declared_origin(frame: &Frame<'_>, name: &str, span: Span, fixed: &Fixed, kind: OriginKind) -> Taint {
    let source = Source {
        rule: Rule::Annotated,
        order_only: fixed.level == Determinism::OrderNonDet,
        name: name.to_owned(),
        subject: None,
    };
    Origin::from(OriginDescription { source, span, function: frame.instance.function, kind }).into()
}

pub(crate) fn parameter_origin(frame: &Frame<'_>, function: FnId, at: usize, fixed: &Fixed) -> Taint {
    let types = frame.types;
    let span = frame.facts.contracts.contract(function).param(at).map_or(frame.span, |it| it.subject);
    declared_origin(frame, &types.program.function(function).params[at].name, span, fixed, OriginKind::Declared)
}

pub(crate) fn declaration_of(frame: &Frame<'_>, target: &Target) -> Option<(Declared, Fixed)> {
    let is_own = |guard: &&Guard| {
        guard.target.places == target.places && (guard.is_part || !guard.declared.subject.starts_with("what "))
    };
    frame.obligations.guards.iter().find(is_own).map(|guard| (guard.declared.clone(), guard.fixed.clone()))
}

pub(crate) fn excuse_guard(frame: &mut Frame<'_>, target: &Target) {
    frame
        .obligations
        .guards
        .iter_mut()
        .filter(|it| it.target.places == target.places)
        .for_each(|it| it.is_excused = true);
    frame.obligations.recent.extend(target.places.iter().cloned());
}

pub(crate) fn check_invariance(
    frame: &mut Frame<'_>,
    target: &Target,
    ty: Ty,
    declared: &Declared,
    fixed: &Fixed,
    span: Span,
) {
    // Nobody else can see a cell that is moved.
    if frame.types.class(ty) == Class::Cell {
        return;
    }
    let Some((own, held)) = declaration_of(frame, target).filter(|(_, held)| !held.is_like(fixed)) else { return };
    let detail = Detail::Violation {
        subject: declared.subject.clone(),
        found: held.to_string(),
        required: fixed.to_string(),
        declared: declared.span.unwrap_or(span),
        cause: None,
        notes: vec![format!("this can write to {}, which is `{}`", own.subject, own.qualifier)],
    };
    frame.observations.notes.faults.push(frame.facts.finding(Rule::Invariance, span, frame.instance.function, detail));
    excuse_guard(frame, target);
}
