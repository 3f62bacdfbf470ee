//! What the report needs to know of the origins of the findings.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::remark::{Advice, Remark, RemarkKind};
use det_check_ir::{BinaryOp, Detail, Finding, Source, Span, Step, StepKind};
use rustc_hash::FxHashSet;

use super::causes::Causes;
use super::harmless::harmless;
use super::inflows::inflows;
use super::reached::Reached;
use super::traced::Traced;
use crate::facts::Types;
use crate::program::{Expr, ExprKind, TyKind};

pub(crate) fn remarks(reached: &Reached<'_>, traced: &Traced, findings: &[Finding], advice: &[Advice]) -> Vec<Remark> {
    let origins: Vec<_> = findings.iter().filter_map(origin_of).collect();
    let mut sightings: BTreeMap<Span, Vec<_>> = origins.iter().map(|(span, ..)| (*span, Vec::new())).collect();
    let mut seen = FxHashSet::default();
    for sighting in reached.all.iter().flat_map(|(_, evidence)| &evidence.notes.sightings) {
        if let Some(here) = sightings.get_mut(&sighting.span).filter(|_| seen.insert(sighting)) {
            here.push(sighting);
        }
    }
    let updates = origins.iter().flat_map(|(span, _, steps)| accumulations(*span, steps)).collect();
    let floats = float_arithmetic(reached.solver.facts.types, &updates);
    let (causes, mut remarks) = (Causes::new(reached.solver.facts, advice), shared_origins(reached, traced));
    for (span, source, steps) in &origins {
        let floats = accumulations(*span, steps).filter(|it| floats.contains(it)).map(RemarkKind::FloatArithmetic);
        let kinds = causes.explain(source, &sightings[span]).into_iter().chain(floats);
        remarks.extend(kinds.map(|kind| Remark { rule: source.rule, span: *span, kind }));
    }
    let found = origins.iter().map(|(span, source, _)| (*span, source.rule)).collect();
    remarks.extend(harmless(reached, &found).into_iter().chain(inflows(reached, &found)));
    remarks.sort();
    remarks.dedup();
    remarks
}

/// A finding's origin, with the steps of all its paths.
fn origin_of(finding: &Finding) -> Option<(Span, &Source, Vec<&Step>)> {
    match &finding.detail {
        Detail::Leak { source, flows } => Some((finding.span, source, flows.iter().flat_map(|it| &it.steps).collect())),
        Detail::Violation { cause: Some((source, steps)), .. } => {
            Some((steps.first()?.span, source, steps.iter().collect()))
        }
        _ => None,
    }
}

/// The places where the order may decide a sum. An origin can be one, as a parallel `sum` is.
fn accumulations(origin: Span, steps: &[&Step]) -> impl Iterator<Item = Span> {
    steps.iter().filter(|it| it.kind == StepKind::Accumulated).map(|it| it.span).chain([origin])
}

/// Those of the places that compute with floating-point numbers.
fn float_arithmetic(types: &Types<'_>, places: &BTreeSet<Span>) -> BTreeSet<Span> {
    let is_float = |expr: &Expr| types.kind(types.referent(expr.ty)) == TyKind::Float;
    let is_arithmetic = |op| matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div);
    let computes = |expr: &Expr| match &expr.kind {
        ExprKind::Update { op, place, .. } => is_arithmetic(*op) && is_float(place),
        ExprKind::Assign { value, .. } => {
            matches!(value.bare().kind, ExprKind::Binary(op, ..) if is_arithmetic(op)) && is_float(value)
        }
        ExprKind::Call { callee, args } if !types.program.has_own_body(callee.function) => {
            is_float(expr) || args.first().is_some_and(|it| types.pointee(it.ty).is_some() && is_float(it))
        }
        _ => false,
    };
    let mut found = BTreeSet::new();
    let files: BTreeSet<_> = places.iter().map(|span| span.file).collect();
    let is_near = |id: &&_| types.program.function(**id).span.is_some_and(|span| files.contains(&span.file));
    for id in types.program.functions.iter().filter(is_near) {
        types.program.for_each_expression(*id, &mut |expr| {
            found.extend((places.contains(&expr.span) && computes(expr)).then_some(expr.span));
        });
    }
    found
}

/// The functions of each origin that is in more than one.
fn shared_origins(reached: &Reached<'_>, traced: &Traced) -> Vec<Remark> {
    let mut items: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for origin in &traced.origins {
        let item = &reached.solver.facts.program.function(origin.function).path;
        items.entry((origin.source.rule, origin.span)).or_default().insert(item);
    }
    let remarks = |((rule, span), all): (_, BTreeSet<&String>)| {
        all.into_iter()
            .map(move |item| Remark { rule, span, kind: RemarkKind::AlsoIn(item.clone()) })
            .collect::<Vec<_>>()
    };
    items.into_iter().filter(|(_, all)| all.len() > 1).flat_map(remarks).collect()
}
