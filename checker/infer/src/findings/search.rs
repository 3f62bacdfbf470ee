//! The way from where an origin is handed to a callee to the sinks inside that callee.
//!
//! A summary says that a sink of some kind is reached, but not where. The evidence of each body says by
//! which port each label goes on, and a search for the shortest paths follows those.

use std::collections::BTreeMap;

use det_check_ir::{Span, StepKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::archive::Lazy;
use crate::domain::{Facets, Hop, InputLabel, Label, Origin, Taint, Trace};
use crate::limits::{MOST_CALLS_ON_A_SURE_PATH, MOST_FLOWS, MOST_ORIGINS_ON_A_SURE_PATH, MOST_PORTS_SEARCHED};
use crate::solve::Purpose;
use crate::summary::{Output, Outputs, Port, Via};

/// The bodies with outputs to one kind of sink.
pub(super) struct Network(pub(super) Vec<Station>);

pub(super) struct Station {
    pub(super) purpose: Purpose,
    pub(super) outputs: Lazy<Outputs>,
    /// The position of each callee that those go on into.
    pub(super) onward: Vec<Option<usize>>,
}

/// An origin among the outputs of some body.
pub(super) struct Arrival<'r> {
    pub(super) station: &'r Station,
    pub(super) via: Via,
    pub(super) output: &'r Output,
}

/// One way to a sink.
#[derive(Clone, Serialize, Deserialize)]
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
type Entrance<'r> = (usize, &'r Port);

#[derive(Default)]
struct Search<'r> {
    /// By cost, and then in the order in which they were found.
    queue: BTreeMap<(u32, usize), (Option<Entrance<'r>>, Route)>,
    found: usize,
    /// The cost of the best way to each entrance so far. None is better than one that has been taken.
    costs: FxHashMap<Entrance<'r>, Option<u32>>,
}

/// How what comes in by a port gets into a taint.
enum Passage<'r> {
    Trace(&'r Trace),
    Hop(Option<Hop>),
}

impl Network {
    /// The best way to each of the nearest sinks.
    pub(super) fn routes(&self, origin: &Origin, arrivals: &[Arrival<'_>]) -> Vec<Route> {
        let (mut search, port) = (Search::default(), Port::Label(Label::Origin(origin.clone())));
        for Arrival { station, via, output } in arrivals {
            let (span, trace, purpose) = (origin.span, Trace::default(), station.purpose);
            search.follow(
                station,
                *via,
                output,
                &port,
                &Route { span, trace, purpose, is_doubtful: false, calls: 0, decides: false },
            );
        }
        let (mut routes, mut places, mut entered) = (Vec::new(), FxHashSet::default(), 0);
        while let Some((_, (callee, route))) = search.queue.pop_first().filter(|_| routes.len() < MOST_FLOWS) {
            match callee {
                None => routes.extend(places.insert(route.span).then_some(route)),
                Some(_) if !routes.is_empty() && entered > MOST_PORTS_SEARCHED => {}
                Some(entrance) if search.costs.insert(entrance, None).flatten().is_some() => {
                    entered += 1;
                    search.enter(&self.0[entrance.0], entrance, route);
                }
                Some(_) => {}
            }
        }
        routes
    }
}

impl<'r> Search<'r> {
    fn enter(&mut self, station: &'r Station, (position, port): Entrance<'r>, route: Route) {
        let before = self.found;
        station
            .outputs
            .iter()
            .for_each(|(destination, output)| self.follow(station, destination.via, output, port, &route));
        // The summary of a recursive function may have merged what its last evaluation kept apart.
        if self.found == before {
            let entrance = (*port != Port::Control).then_some((position, &Port::Control));
            self.push(entrance, Route { is_doubtful: true, ..route });
        }
    }

    /// Goes on to an output, if what comes in by `port` is part of it.
    fn follow(&mut self, station: &Station, via: Via, output: &'r Output, port: &Port, route: &Route) {
        let by_control = passage(port, &output.condition);
        let decides = route.decides || by_control.is_some();
        let Some(direct) = passage(port, &output.value).or(by_control) else { return };
        let extended = |(passage, is_doubtful): (Passage<'_>, bool), span: Span| Route {
            // The sinks of a shim or a dependency are shown at its call.
            span: if span.file.is_foreign() { route.span } else { span },
            trace: match passage {
                Passage::Trace(trace) => route.trace.then(trace),
                Passage::Hop(hop) => route.trace.with(hop),
            },
            is_doubtful: route.is_doubtful || is_doubtful,
            decides,
            ..*route
        };
        let (callee, span) = match via {
            Via::Expression(span) => return self.push(None, extended(direct, span)),
            Via::Anywhere { .. } => return self.push(None, extended(direct, route.span)),
            Via::Call { callee, span, .. } => (station.onward[callee as usize], span),
        };
        let Some(callee) = callee else {
            return self.push(None, Route { is_doubtful: true, ..extended(direct, span) });
        };
        let before = self.found;
        for (inner, taint) in output.ports.iter().filter(|_| *port != Port::Control) {
            let Some(passage) = passage(port, taint) else { continue };
            // The callee has all of the way of an origin of its own.
            let starts_anew = matches!(inner, Port::Label(Label::Origin(_)));
            if !self.improves((callee, inner), if starts_anew { 0 } else { route.cost() }) {
                self.found += 1;
                continue;
            }
            let next = extended(passage, span);
            let trace = match inner {
                Port::Control => next.trace,
                _ if starts_anew => Trace::default(),
                _ => next.trace.with(Some(Hop::step(next.span, StepKind::Passed))),
            };
            self.push(Some((callee, inner)), Route { trace, ..next });
        }
        if self.found == before {
            self.push(Some((callee, &Port::Control)), extended(direct, span));
        }
    }

    fn improves(&self, entrance: Entrance<'r>, cost: u32) -> bool {
        self.costs.get(&entrance).is_none_or(|known| Some(cost) < *known)
    }

    fn push(&mut self, callee: Option<Entrance<'r>>, mut route: Route) {
        // Without a port of data, any sink of the callee's may be the one.
        route.is_doubtful |= matches!(callee, Some((_, Port::Control)));
        route.calls += u32::from(callee.is_some());
        route.is_doubtful |= route.calls > MOST_CALLS_ON_A_SURE_PATH;
        self.found += 1;
        if callee.is_none_or(|it| self.improves(it, route.cost())) {
            self.costs.extend(callee.map(|it| (it, Some(route.cost()))));
            self.queue.insert((route.cost(), self.found), (callee, route));
        }
    }
}

impl Route {
    pub(super) fn cost(&self) -> u32 {
        self.trace.cost() + if self.is_doubtful { Trace::COST_OF_A_DOUBT } else { 0 }
    }
}

/// Absent if what comes in by `port` is no part of the taint. With whether that casts doubt on a route.
fn passage<'t>(port: &Port, taint: &'t Taint) -> Option<(Passage<'t>, bool)> {
    match port {
        Port::Control => Some((Passage::Hop(None), false)),
        Port::Label(label) => {
            let (_, trace) = &taint.entries()[taint.entries().binary_search_by(|(it, _)| it.cmp(label)).ok()?];
            Some((Passage::Trace(trace), taint.entries().len() > MOST_ORIGINS_ON_A_SURE_PATH))
        }
        Port::Input { path, facets, is_blurred } => {
            let given = InputLabel { path: *path, facets: *facets, hop: None };
            let overlapping = taint.inputs().iter().filter(|it| it.overlaps(&given));
            let is_part = |label: &InputLabel| {
                !(label.implies(&given) || label.path == *path && label.facets.contains(Facets::WHOLE))
            };
            let label = overlapping.min_by_key(|it| (is_part(it), it.hop.is_some()))?;
            Some((Passage::Hop(label.hop), *is_blurred || is_part(label)))
        }
    }
}
