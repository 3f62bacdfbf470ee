//! The contracts that are broken.

use det_check_ir::remark::{Remark, RemarkKind};
use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{Detail, Finding, Rule, Span, Step, StepKind};

use super::forms::faults_of_form;
use super::paths::Functions;
use super::reached::Reached;
use super::traced::{Relay, Traced};
use crate::domain::{Origin, OriginKind, Trace};
use crate::facts::{Blame, Demand, Facts};
use crate::summary::Channel;

/// A demand that an origin arrives at, and is to blame for.
pub(super) struct Broken<'r> {
    pub(super) demand: &'r Demand,
    origin: &'r Origin,
    trace: Trace,
}

/// The violations, each with a remark on the way of its cause.
pub(crate) fn violations(
    reached: &Reached<'_>,
    traced: &Traced,
    functions: &Functions<'_>,
) -> Vec<(Finding, Vec<Remark>)> {
    let facts = reached.solver.facts;
    let mut by_span: BTreeMap<Span, (Finding, Vec<Remark>)> = BTreeMap::new();
    let faults = reached.all.iter().flat_map(|(_, evidence)| evidence.notes.faults.iter().cloned());
    for fault in faults_of_form(facts).into_iter().chain(faults) {
        by_span.entry(fault.span).or_insert((fault, Vec::new()));
    }
    let mut broken = broken_demands(reached, traced);
    broken.retain(|it| {
        it.demand.span != facts.probe.1 && facts.types.is_local(facts.program.function(it.demand.function).krate)
    });
    broken.sort_by_key(|it| {
        (it.demand.instantiation, std::cmp::Reverse(it.demand.found), it.trace.cost(), it.origin.span)
    });
    for it in broken {
        by_span.entry(it.demand.span).or_insert_with(|| {
            let kind = RemarkKind::Path(None, functions.remark_on_trace(&it.trace));
            (finding(facts, &it), vec![Remark { rule: Rule::Mismatch, span: it.demand.span, kind }])
        });
    }
    by_span.into_values().collect()
}

pub(super) fn broken_demands<'r>(reached: &Reached<'r>, traced: &'r Traced) -> Vec<Broken<'r>> {
    let mut arrivals = Vec::new();
    for (destination, output) in reached.inner_outputs() {
        let Channel::Demand(demand) = &destination.channel else { continue };
        let origins = output.value.entries().iter().filter_map(|(label, trace)| Some((label.origin()?, trace.clone())));
        arrivals.extend(origins.map(|(origin, trace)| Broken { demand, origin, trace }));
    }
    for Relay { origin, reader, trace } in &traced.relays {
        let onward = arrivals.iter().filter(|it| it.origin == reader).map(|it| Broken {
            origin,
            trace: trace.then(&it.trace),
            ..*it
        });
        arrivals.append(&mut onward.collect());
    }
    arrivals.retain(|it| {
        (reached.counts(it.origin) || it.origin.kind == OriginKind::Derived) && it.origin.source.rule != Rule::Platform
    });
    let place = |origin: &Origin| (origin.span, origin.source.rule);
    let by_the_body = |it: &Broken<'_>| {
        if let Blame::Body(function) = it.demand.blame { Some((function, place(it.origin))) } else { None }
    };
    let own: BTreeSet<_> = arrivals.iter().filter_map(by_the_body).collect();
    // What a parameter is declared to take is the body's to cope with, even a body that is not in sight.
    let is_parameter = |callee, origin: &Origin| {
        let contract = reached.solver.facts.contracts.contract(callee);
        origin.kind == OriginKind::Declared && contract.params.iter().flatten().any(|it| it.subject == origin.span)
    };
    arrivals.retain(|it| match it.demand.blame {
        Blame::Caller(callee) => !(own.contains(&(callee, place(it.origin))) || is_parameter(callee, it.origin)),
        _ => true,
    });
    arrivals
}

fn finding(facts: Facts<'_>, Broken { demand, origin, trace }: &Broken<'_>) -> Finding {
    let mut steps = trace.steps();
    steps.retain(|step| ![demand.span, origin.span].contains(&step.span) && !step.span.file.is_foreign());
    steps.insert(0, Step { span: origin.span, kind: StepKind::Origin });
    let mut notes = Vec::new();
    notes.extend(demand.instantiation.map(|it| format!("this is where `poly_det` stands for `{it}`")));
    if matches!(demand.blame, Blame::Caller(_)) {
        notes.push("the function's result depends on this argument, so callers must keep it deterministic".to_owned());
    }
    let detail = Detail::Violation {
        subject: demand.declared.subject.clone(),
        found: demand.found.to_string(),
        required: demand.declared.qualifier.to_string(),
        declared: demand.declared.span.unwrap_or(demand.span),
        cause: Some((origin.source.clone(), steps)),
        notes,
    };
    facts.finding(Rule::Mismatch, demand.span, demand.function, detail)
}
