//! The way from where an origin is handed to a callee to the sinks inside that callee.
//!
//! A summary says that a sink of some kind is reached, but not where. The evidence of each body says by
//! which port each label goes on, and a search for the shortest paths follows those.

use std::collections::BTreeMap;

use det_check_ir::{ApiExit, Sink, Span, StepKind};
use rustc_hash::FxHashSet;

use crate::domain::{Facets, Hop, InputLabel, Label, Origin, Taint, Trace};
use crate::limits::{MOST_CALLS_ON_A_SURE_PATH, MOST_FLOWS, MOST_ORIGINS_ON_A_SURE_PATH, MOST_PORTS_SEARCHED};
use crate::solve::{Purpose, Solver};
use crate::summary::{Evidence, Output, Port, SummaryId, Via};

/// An origin among the outputs of some body.
pub(super) struct Arrival<'r> {
    pub(super) purpose: Purpose,
    pub(super) evidence: &'r Evidence,
    pub(super) via: Via,
    pub(super) output: &'r Output,
}

/// One way to a sink.
#[derive(Clone)]
pub(super) struct Route {
    pub(super) span: Span,
    pub(super) trace: Trace,
    pub(super) purpose: Purpose,
    /// On the way, the origin is one of a crowd, only a part of what carries it is looked at, or it is
    /// handed down through many calls.
    pub(super) is_doubtful: bool,
    pub(super) calls: u32,
    /// The origin also decides whether the sink is reached.
    pub(super) decides: bool,
}

/// A way into a callee.
type Entrance = (SummaryId, Port);

struct Search<'r> {
    solver: &'r Solver<'r>,
    sink: (Sink, Option<ApiExit>),
    /// By cost, and then in the order in which they were found.
    queue: BTreeMap<(u32, usize), (Option<Entrance>, Route)>,
    found: usize,
    /// The ports that have been entered.
    seen: FxHashSet<Entrance>,
}

/// The best way to each of the nearest sinks of one kind.
pub(super) fn routes(
    solver: &Solver<'_>,
    origin: &Origin,
    sink: (Sink, Option<ApiExit>),
    arrivals: &[Arrival<'_>],
) -> Vec<Route> {
    let (mut search, port) = (
        Search { solver, sink, queue: BTreeMap::new(), found: 0, seen: FxHashSet::default() },
        Port::Label(Label::Origin(origin.clone())),
    );
    for Arrival { purpose, evidence, via, output } in arrivals {
        let start = Route {
            span: origin.span,
            trace: Trace::default(),
            purpose: *purpose,
            is_doubtful: false,
            calls: 0,
            decides: false,
        };
        search.follow(evidence, *via, output, &port, &start);
    }
    let (mut routes, mut places) = (Vec::new(), FxHashSet::default());
    while let Some((_, (callee, route))) = search.queue.pop_first().filter(|_| routes.len() < MOST_FLOWS) {
        match callee {
            None => routes.extend(places.insert(route.span).then_some(route)),
            Some(_) if !routes.is_empty() && search.seen.len() > MOST_PORTS_SEARCHED => {}
            Some((id, port)) if search.seen.insert((id, port.clone())) => search.enter(id, &port, route),
            Some(_) => {}
        }
    }
    routes
}

impl Search<'_> {
    fn enter(&mut self, id: SummaryId, port: &Port, route: Route) {
        let (evidence, before, sink) = (&self.solver.solved(id).evidence, self.found, self.sink);
        for (destination, output) in evidence.outputs.iter().filter(|(it, _)| it.channel.sink() == Some(sink)) {
            self.follow(evidence, destination.via, output, port, &route);
        }
        // The summary of a recursive function may have merged what its last evaluation kept apart.
        if self.found == before {
            self.push((*port != Port::Control).then_some((id, Port::Control)), Route { is_doubtful: true, ..route });
        }
    }

    /// Goes on to an output, if what comes in by `port` is part of it.
    fn follow(&mut self, evidence: &Evidence, via: Via, output: &Output, port: &Port, route: &Route) {
        let by_control = extended(route, port, &output.condition);
        let route = &Route { decides: route.decides || by_control.is_some(), ..route.clone() };
        let Some(direct) = extended(route, port, &output.value).or(by_control) else { return };
        let direct = Route { decides: route.decides, ..direct };
        // The sinks of a shim or a dependency are shown at its call.
        let at = |span: Span| if span.file.is_foreign() { route.span } else { span };
        match via {
            Via::Expression(span) => self.push(None, Route { span: at(span), ..direct }),
            Via::Anywhere { .. } => self.push(None, direct),
            Via::Call { callee, span, .. } => {
                let (callee, span, before) = (evidence.callees[callee as usize], at(span), self.found);
                for (inner, taint) in output.ports.iter().filter(|_| *port != Port::Control) {
                    let Some(next) = extended(route, port, taint) else { continue };
                    if self.seen.contains(&(callee, inner.clone())) {
                        self.found += 1;
                        continue;
                    }
                    let trace = match inner {
                        Port::Control => next.trace,
                        // The callee has all of the way of an origin of its own.
                        Port::Label(Label::Origin(_)) => Trace::default(),
                        _ => next.trace.with(Some(Hop::step(span, StepKind::Passed))),
                    };
                    self.push(Some((callee, inner.clone())), Route { span, trace, ..next });
                }
                if self.found == before {
                    self.push(Some((callee, Port::Control)), Route { span, ..direct });
                }
            }
        }
    }

    fn push(&mut self, callee: Option<Entrance>, mut route: Route) {
        // Without a port of data, any sink of the callee's may be the one.
        route.is_doubtful |= matches!(callee, Some((_, Port::Control)));
        route.calls += u32::from(callee.is_some());
        route.is_doubtful |= route.calls > MOST_CALLS_ON_A_SURE_PATH;
        self.found += 1;
        self.queue.insert((route.cost(), self.found), (callee, route));
    }
}

impl Route {
    pub(super) fn cost(&self) -> u32 {
        self.trace.cost() + if self.is_doubtful { Trace::COST_OF_A_DOUBT } else { 0 }
    }
}

/// The route as it goes on into a taint, if what comes in by `port` is part of that.
fn extended(route: &Route, port: &Port, taint: &Taint) -> Option<Route> {
    match port {
        Port::Control => Some(route.clone()),
        Port::Label(label) => {
            let (_, trace) = &taint.entries()[taint.entries().binary_search_by(|(it, _)| it.cmp(label)).ok()?];
            let is_doubtful = route.is_doubtful || taint.entries().len() > MOST_ORIGINS_ON_A_SURE_PATH;
            Some(Route { trace: route.trace.then(trace), is_doubtful, ..route.clone() })
        }
        Port::Input { path, facets, is_blurred } => {
            let given = InputLabel { path: *path, facets: *facets, hop: None };
            let overlapping = taint.inputs().iter().filter(|it| it.overlaps(&given));
            let is_part = |label: &InputLabel| {
                !(label.implies(&given) || label.path == *path && label.facets.contains(Facets::WHOLE))
            };
            let label = overlapping.min_by_key(|it| (is_part(it), it.hop.is_some()))?;
            Some(Route {
                trace: route.trace.with(label.hop),
                is_doubtful: route.is_doubtful || *is_blurred || is_part(label),
                ..route.clone()
            })
        }
    }
}
