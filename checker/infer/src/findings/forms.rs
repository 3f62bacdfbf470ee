//! Faults that show in the declarations alone: qualifiers that no value of their type can have, and
//! impls that promise less than their trait.

use std::collections::BTreeSet;

use det_check_ir::{Annotation, CrateId, Detail, Finding, Level, Qualifier, Rule, Span};

use crate::facts::{Facts, Fixed, Position};
use crate::program::{ExprKind, FnId, Owner, Ty};

pub(super) fn faults_of_form(facts: Facts<'_>) -> Vec<Finding> {
    let (program, mut faults) = (facts.program, Vec::new());
    if !facts.contracts.in_use {
        return faults;
    }
    // Each attribute, with its fault at each thing that it qualifies.
    let mut uses: Vec<(Span, Option<Finding>)> = Vec::new();
    for adt in program.adts.iter().map(|id| program.adt(*id)) {
        let fields = adt.variants.iter().flatten().filter_map(|it| Some((it.annotation.as_ref()?, it.ty)));
        uses.extend(fields.map(|(it, ty)| (it.span, member_fault(facts, it, ty, &adt.name, adt.krate))));
    }
    for declared in program.statics.iter().map(|id| program.static_(*id)) {
        let ty = if declared.thread_local { facts.types.type_arg(declared.ty, 0) } else { declared.ty };
        let annotated = declared.annotation.as_ref().zip(declared.initializer);
        uses.extend(
            annotated
                .map(|(it, id)| (it.span, member_fault(facts, it, ty, &declared.name, program.function(id).krate))),
        );
    }
    let declarations = program.traits.iter().flat_map(|id| &program.trait_(*id).methods);
    for id in program.functions.iter().chain(declarations).copied() {
        let function = program.function(id);
        let mut annotated = vec![(function.contract.result.as_ref(), function.result)];
        annotated.extend(function.params.iter().enumerate().map(|(at, param)| (function.contract.param(at), param.ty)));
        let mut bodies = vec![id];
        program.for_each_expression(id, &mut |expr| {
            bodies.extend(if let ExprKind::Closure { body, .. } = expr.kind { Some(body) } else { None })
        });
        let locals = bodies.into_iter().filter_map(|id| program.body(id)).flat_map(|body| &body.locals);
        annotated.extend(locals.map(|local| (local.annotation.as_deref(), local.ty)));
        let annotated = annotated.into_iter().filter_map(|(it, ty)| Some((it?, ty)));
        uses.extend(annotated.map(|(it, ty)| (it.span, form_fault(facts, it, ty, &function.path, function.krate))));
        faults.extend(faults_against_trait(facts, id));
    }
    // A default has a meaning if it fits one of the things that it stands for.
    let fitting: BTreeSet<_> = uses.iter().filter(|(_, fault)| fault.is_none()).map(|(span, _)| *span).collect();
    faults.extend(uses.into_iter().filter(|(span, _)| !fitting.contains(span)).filter_map(|(_, fault)| fault));
    let reason = "there is no function, field or static inside for this qualifier to apply to";
    faults.extend(
        program.idle_qualifiers().iter().filter_map(|(it, krate)| ill_formed(facts, it, reason.to_owned(), "", *krate)),
    );
    faults
}

fn member_fault(facts: Facts<'_>, annotation: &Annotation, ty: Ty, item: &str, krate: CrateId) -> Option<Finding> {
    fn is_polymorphic(qualifier: &Qualifier) -> bool {
        matches!(qualifier.level, Level::Poly(_)) || qualifier.of.iter().any(is_polymorphic)
    }
    match is_polymorphic(&annotation.qualifier) {
        true => ill_formed(facts, annotation, "`poly_det` has no meaning outside a function".to_owned(), item, krate),
        false => form_fault(facts, annotation, ty, item, krate),
    }
}

fn form_fault(facts: Facts<'_>, annotation: &Annotation, ty: Ty, item: &str, krate: CrateId) -> Option<Finding> {
    ill_formed(facts, annotation, facts.contracts.fault_in(&annotation.qualifier, ty)?, item, krate)
}

fn ill_formed(
    facts: Facts<'_>,
    annotation: &Annotation,
    reason: String,
    item: &str,
    krate: CrateId,
) -> Option<Finding> {
    let krate = facts.program.krate(krate);
    let (span, detail) = (annotation.span, Detail::Problem { reason });
    krate.selected.then(|| Finding {
        rule: Rule::IllFormed,
        span,
        item: item.to_owned(),
        package: krate.package.clone(),
        detail,
    })
}

fn faults_against_trait(facts: Facts<'_>, id: FnId) -> Vec<Finding> {
    let function = facts.program.function(id);
    let (Owner::Impl { declaration: Some(declaration), .. }, Some(span)) = (&function.owner, function.span) else {
        return Vec::new();
    };
    let (own, inherited) = (&function.contract, &facts.program.function(*declaration).contract);
    let result = (own.result.as_ref(), inherited.result.as_ref(), function.result, Position::Result);
    let params = function
        .params
        .iter()
        .enumerate()
        .map(|(at, it)| (own.param(at), inherited.param(at), it.ty, Position::Parameter));
    let fault = |(own, inherited, ty, position): (Option<&Annotation>, Option<&Annotation>, Ty, Position)| {
        let (own, inherited) = (own?, inherited?);
        let holds = Fixed::LEVELS.into_iter().all(|variable| {
            let [own, inherited] =
                [own, inherited].map(|it| facts.contracts.fix(&it.qualifier, variable, ty, position));
            if position == Position::Result { own.is_within(&inherited) } else { inherited.is_within(&own) }
        });
        let (what, note) = match position {
            Position::Result => ("the result", "an impl may promise more than its trait, but not less"),
            Position::Parameter => ("a parameter", "an impl may accept more than its trait, but not less"),
        };
        let detail = Detail::Violation {
            subject: format!("{what} of `{}`", function.name),
            found: own.qualifier.to_string(),
            required: inherited.qualifier.to_string(),
            declared: inherited.span,
            cause: None,
            notes: vec![note.to_owned()],
        };
        (!holds).then(|| facts.finding(Rule::Mismatch, span, id, detail))
    };
    [result].into_iter().chain(params).filter_map(fault).collect()
}
