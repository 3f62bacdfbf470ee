//! One finding for each origin that reaches a sink.

use det_check_ir::remark::{PathRemark, Remark, RemarkKind, rank};
use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{Detail, Finding, Flow, Rule, Sink, Span, StepKind};
use rayon::prelude::*;

use super::inflows::entrance_to;
use super::paths::Functions;
use super::reached::Reached;
use super::search::Route;
use super::traced::{Routes, Traced};
use crate::domain::{Origin, OriginDescription, OriginKind};
use crate::facts::Facts;
use crate::solve::Purpose;
use crate::summary::SinkKind;

/// The leaks, each with a remark on each of its paths.
pub(crate) fn leaks(reached: &Reached<'_>, traced: &Traced, functions: &Functions<'_>) -> Vec<(Finding, Vec<Remark>)> {
    let facts = reached.solver.facts;
    let routes: Vec<_> = traced
        .routes
        .iter()
        .filter(|(it, _)| reached.counts(it))
        .map(|(origin, routes)| (origin.clone(), routes.clone()))
        .filter_map(|it| in_the_workspace(reached, it))
        .collect();
    let mut by_place: BTreeMap<(Span, Rule), (&Origin, Vec<_>)> = BTreeMap::new();
    let name = |origin: &Origin| {
        (origin.source.name.clone(), facts.program.function(origin.function).path.clone(), origin.source.subject)
    };
    for (origin, routes) in routes.iter().filter(|(it, _)| it.kind != OriginKind::Supposed) {
        // A macro that picks one of its own branches at random also has a panic for when it has none.
        let is_own_panic = |sink, route: &Route| {
            (origin.source.rule, sink, route.span) == (Rule::Concurrency, Sink::Panic, origin.span)
        };
        for (kind, route) in routes.iter().filter(|(kind, route)| !is_own_panic(kind.0, route)) {
            let (first, all) = by_place.entry((origin.span, origin.source.rule)).or_insert((origin, Vec::new()));
            *first = if *first != origin && name(origin) < name(first) { origin } else { first };
            all.push((*kind, route));
        }
    }
    by_place.into_par_iter().map(|(_, (origin, routes))| finding(facts, functions, origin, routes)).collect()
}

/// Moves an origin inside a dependency to the user's call.
fn in_the_workspace(reached: &Reached<'_>, (origin, mut routes): (Origin, Routes)) -> Option<(Origin, Routes)> {
    if !reached.solver.facts.types.is_open(origin.function) {
        return Some((origin, routes));
    }
    let call = entrance_to(reached, origin.function)?;
    routes.iter_mut().filter(|(_, it)| it.span.file.is_foreign()).for_each(|(_, it)| it.span = call.span);
    Some((OriginDescription { span: call.span, function: call.function, ..(*origin).clone() }.into(), routes))
}

fn finding(
    facts: Facts<'_>,
    functions: &Functions<'_>,
    origin: &Origin,
    routes: Vec<(SinkKind, &Route)>,
) -> (Finding, Vec<Remark>) {
    let flow = |((sink, exit), route): (SinkKind, &Route)| {
        let mut steps = route.trace.steps();
        let is_minor = |kind| matches!(kind, StepKind::Passed | StepKind::Returned | StepKind::Stored);
        steps.retain(|it| {
            let is_at_an_end = is_minor(it.kind) && [route.span, origin.span].contains(&it.span);
            !it.span.file.is_foreign() && !is_at_an_end && !functions.tells_nothing(it)
        });
        let entry = if let Purpose::Exported(id) = route.purpose {
            Some(facts.program.function(id).path.clone())
        } else {
            None
        };
        (
            Flow { sink, exit, sink_span: route.span, steps, entry },
            functions.remark_on_route(origin.span, route, (sink, exit)),
        )
    };
    let mut flows: Vec<_> = routes.into_iter().map(flow).collect();
    flows.sort_by_cached_key(|(flow, remark)| (rank(flow, remark), flow.sink_span));
    let mut seen = BTreeSet::new();
    flows.retain(|(flow, _)| seen.insert((flow.sink, flow.sink_span)));
    let (rule, span) = (origin.source.rule, origin.span);
    let remarks = flows.iter().filter(|(_, remark)| *remark != PathRemark::default()).map(|(flow, remark)| Remark {
        rule,
        span,
        kind: RemarkKind::Path(Some((flow.sink, flow.sink_span)), remark.clone()),
    });
    let remarks = remarks.collect();
    let detail =
        Detail::Leak { source: origin.source.clone(), flows: flows.into_iter().map(|(flow, _)| flow).collect() };
    (facts.finding(rule, span, origin.function, detail), remarks)
}
