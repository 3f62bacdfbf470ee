//! One finding for each origin that reaches a sink.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{ApiExit, Detail, Finding, Flow, Remark, RemarkKind, Rule, Sink, Span, StepKind};
use rayon::prelude::*;

use super::reached::Reached;
use super::search::{Arrival, Route, routes};
use crate::domain::{Label, Origin, OriginKind};
use crate::facts::Facts;
use crate::limits::MOST_RELAYED_FLOWS;
use crate::solve::Purpose;
use crate::summary::Channel;

type SinkKind = (Sink, Option<ApiExit>);

/// The leaks, each with the coarsely summarised function on its first path, if there is one.
pub(crate) fn leaks(reached: &Reached<'_>) -> Vec<(Finding, Option<Span>)> {
    let facts = reached.solver.facts;
    let routes = all_routes(reached);
    let mut by_place: BTreeMap<(Span, Rule), (&Origin, Vec<_>)> = BTreeMap::new();
    let name = |origin: &Origin| {
        (origin.source.name.clone(), facts.program.function(origin.function).path.clone(), origin.source.subject)
    };
    for (origin, routes) in routes.iter().filter(|(it, _)| reached.counts(it) && it.kind != OriginKind::Supposed) {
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
    by_place.into_values().map(|(origin, routes)| finding(facts, origin, routes)).collect()
}

/// The functions of each origin that is in more than one.
pub(crate) fn shared_origins(reached: &Reached<'_>) -> Vec<Remark> {
    let outputs = reached.all.iter().flat_map(|(_, evidence)| &evidence.outputs);
    let labels = outputs.flat_map(|(_, output)| output.value.labels().chain(output.condition.labels()));
    let mut items: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for origin in labels.filter_map(Label::origin).collect::<BTreeSet<_>>() {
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

fn finding(facts: Facts<'_>, origin: &Origin, routes: Vec<(SinkKind, &Route)>) -> (Finding, Option<Span>) {
    let flow = |((sink, exit), route): (SinkKind, &Route)| {
        let mut steps = route.trace.steps();
        steps.retain(|it| {
            it.span != facts.probe.1 && (it.kind == StepKind::Ties || it.span != route.span && it.span != origin.span)
        });
        let entry = if let Purpose::Exported(id) = route.purpose {
            Some(facts.program.function(id).path.clone())
        } else {
            None
        };
        (Flow { sink, exit, sink_span: route.span, steps, entry }, route.trace.coarse(), route.is_doubtful)
    };
    let mut flows: Vec<_> = routes.into_iter().map(flow).collect();
    // A path that needs no guess about a caller is the most convincing, and a panic the least.
    flows.sort_by_key(|(flow, coarse, is_doubtful)| {
        let guesses = (flow.exit.is_some(), flow.exit == Some(ApiExit::Callback), flow.sink == Sink::Panic);
        (coarse.is_some(), guesses, *is_doubtful, flow.steps.len(), flow.sink, flow.sink_span)
    });
    let mut seen = BTreeSet::new();
    flows.retain(|(flow, ..)| seen.insert((flow.sink, flow.sink_span)));
    let coarse = flows[0].1;
    let detail =
        Detail::Leak { source: origin.source.clone(), flows: flows.into_iter().map(|(flow, ..)| flow).collect() };
    (facts.finding(origin.source.rule, origin.span, origin.function, detail), coarse)
}

/// The ways of each origin to a sink, also by way of a thread that was analysed before it was sent anything.
fn all_routes(reached: &Reached<'_>) -> BTreeMap<Origin, Vec<(SinkKind, Route)>> {
    let mut arrivals: BTreeMap<(&Origin, SinkKind), Vec<Arrival<'_>>> = BTreeMap::new();
    for &(purpose, evidence) in reached.all.iter().filter(|(purpose, _)| *purpose != Purpose::Contracts) {
        for (destination, output) in &evidence.outputs {
            let Channel::Sink(sink, exit) = destination.channel else { continue };
            let origins: BTreeSet<_> =
                output.value.labels().chain(output.condition.labels()).filter_map(Label::origin).collect();
            for origin in origins.into_iter().filter(|it| it.kind != OriginKind::Derived) {
                arrivals.entry((origin, (sink, exit))).or_default().push(Arrival {
                    purpose,
                    evidence,
                    via: destination.via,
                    output,
                });
            }
        }
    }
    let search = |((origin, kind), arrivals): (&(&Origin, SinkKind), &Vec<Arrival<'_>>)| {
        ((*origin).clone(), *kind, routes(reached.solver, origin, *kind, arrivals))
    };
    let mut direct: BTreeMap<Origin, Vec<_>> = BTreeMap::new();
    for (origin, kind, routes) in arrivals.par_iter().map(search).collect::<Vec<_>>() {
        direct.entry(origin).or_default().extend(routes.into_iter().map(|route| (kind, route)));
    }
    let mut all = direct.clone();
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for (origin, reader, trace) in reached.relays() {
        for (kind, route) in direct.get(reader).into_iter().flatten() {
            let count = counts.entry((origin, *kind)).or_default();
            if *count < MOST_RELAYED_FLOWS {
                *count += 1;
                all.entry(origin.clone())
                    .or_default()
                    .push((*kind, Route { trace: trace.then(&route.trace), ..route.clone() }));
            }
        }
    }
    all
}
