//! All that follows from the outputs of the summaries that were applied. Those are most of the evidence, and most edits
//! leave them as they were for most kinds of sink.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::reached::Reached;
use super::search::{Arrival, Network, Route, Station};
use crate::archive::Lazy;
use crate::domain::{Label, Origin, OriginKind, Trace};
use crate::limits::MOST_RELAYED_FLOWS;
use crate::program::reads::Reads;
use crate::shelf::Shelf;
use crate::solve::Purpose;
use crate::summary::{Channel, Evidence, Outlet, Output, Outputs, SinkKind};

pub(super) type Routes = Vec<(SinkKind, Route)>;

/// By a kind of sink, and by the purpose and the ways on of each station.
pub(crate) type Tracings = Shelf<(SinkKind, Vec<(Purpose, Vec<Option<usize>>)>), (Vec<Lazy<Outputs>>, Lazy<Searched>)>;

pub(crate) struct Traced {
    /// The ways of each origin to a sink, also by way of a thread that was analysed before it was sent anything.
    pub(super) routes: BTreeMap<Origin, Routes>,
    /// Those in any output.
    pub(super) origins: BTreeSet<Origin>,
    pub(super) relays: Vec<Relay>,
}

/// An origin that a thread may read from a cell or a channel.
pub(super) struct Relay {
    pub(super) origin: Origin,
    /// Stands for those reads in the thread.
    pub(super) reader: Origin,
    /// The way to the write.
    pub(super) trace: Trace,
}

/// What is found for one kind of sink.
#[derive(Serialize, Deserialize)]
pub(crate) struct Searched {
    routes: Vec<(Origin, Vec<Route>)>,
    origins: Vec<Origin>,
}

pub(crate) fn trace(reached: &Reached<'_>, shelf: &Tracings) -> Traced {
    let outlets = reached.all.iter().flat_map(|(_, evidence)| evidence.outlets());
    let sinks: BTreeSet<_> = outlets.filter_map(|it| it.sink).collect();
    let searched: Vec<_> = sinks.into_par_iter().map(|sink| (sink, recall_or_search(reached, sink, shelf))).collect();
    let mut origins: BTreeSet<_> =
        reached.inner_outputs().flat_map(|(_, output)| origins_in(output)).cloned().collect();
    let mut direct: BTreeMap<Origin, Routes> = BTreeMap::new();
    for (sink, searched) in searched {
        origins.extend(searched.origins.iter().cloned());
        for (origin, routes) in &searched.routes {
            direct.entry(origin.clone()).or_default().extend(routes.iter().map(|route| (sink, route.clone())));
        }
    }
    let (relays, mut routes) = (relays(reached, &origins), direct.clone());
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for Relay { origin, reader, trace } in &relays {
        for (sink, route) in direct.get(reader).into_iter().flatten() {
            let count = counts.entry((origin, *sink)).or_default();
            if *count < MOST_RELAYED_FLOWS {
                *count += 1;
                let relayed = Route { trace: trace.then(&route.trace), ..route.clone() };
                routes.entry(origin.clone()).or_default().push((*sink, relayed));
            }
        }
    }
    Traced { routes, origins, relays }
}

fn recall_or_search(reached: &Reached<'_>, sink: SinkKind, shelf: &Tracings) -> Lazy<Searched> {
    let all = reached.all.iter().zip(&reached.ids);
    let with_outlet =
        all.filter_map(|(&(purpose, evidence), id)| Some((*id, purpose, evidence, evidence.outlet(Some(sink))?)));
    let positions: FxHashMap<_, _> = with_outlet.clone().enumerate().map(|(at, (id, ..))| (id, at)).collect();
    let station = |(_, purpose, evidence, outlet): (_, _, &Evidence, &Outlet)| Station {
        purpose,
        outputs: outlet.outputs.clone(),
        onward: evidence.onward(outlet).into_iter().map(|id| positions.get(&Some(id)).copied()).collect(),
    };
    let network = Network(with_outlet.map(station).collect());
    let key = (sink, network.0.iter().map(|it| (it.purpose, it.onward.clone())).collect());
    let outputs: Vec<_> = network.0.iter().map(|it| it.outputs.clone()).collect();
    let searched = match shelf.earlier(&key).next().map(|it| &it.value) {
        Some((earlier, searched)) if *earlier == outputs => return searched.clone(),
        Some((earlier, searched)) if earlier.iter().zip(&outputs).all(|(old, new)| old.is_like(new)) => {
            searched.clone()
        }
        _ => Lazy::new(search(&network)),
    };
    shelf.add(reached.solver.facts, key, &Reads::default(), (outputs, searched.clone()));
    searched
}

fn search(network: &Network) -> Searched {
    network.0.par_iter().for_each(|station| _ = station.outputs.shared());
    let mut arrivals: FxHashMap<&Origin, Vec<Arrival<'_>>> = FxHashMap::default();
    for station in &network.0 {
        for (destination, output) in station.outputs.iter() {
            let counts = station.purpose != Purpose::Contracts && matches!(destination.channel, Channel::Sink(..));
            for origin in origins_in(output).collect::<FxHashSet<_>>() {
                let is_arrival = counts && origin.kind != OriginKind::Derived;
                arrivals.entry(origin).or_default().extend(is_arrival.then_some(Arrival {
                    station,
                    via: destination.via,
                    output,
                }));
            }
        }
    }
    let arrivals: BTreeMap<_, _> = arrivals.into_iter().collect();
    let arriving = arrivals.par_iter().filter(|(_, all)| !all.is_empty());
    let routes = arriving.map(|(origin, all)| ((*origin).clone(), network.routes(origin, all))).collect();
    Searched { routes, origins: arrivals.into_keys().cloned().collect() }
}

fn origins_in(output: &Output) -> impl Iterator<Item = &Origin> {
    output.value.labels().chain(output.condition.labels()).filter_map(Label::origin)
}

fn relays(reached: &Reached<'_>, origins: &BTreeSet<Origin>) -> Vec<Relay> {
    let mut readers: BTreeMap<&Origin, Vec<&Origin>> = BTreeMap::new();
    for origin in origins {
        match &origin.kind {
            OriginKind::Latent(_) => readers.entry(origin).or_default().push(origin),
            OriginKind::Relayed(latent) => readers.entry(latent).or_default().push(origin),
            _ => {}
        }
    }
    let mut written: BTreeMap<&Origin, BTreeMap<&Origin, &Trace>> = BTreeMap::new();
    for (destination, output) in reached.inner_outputs() {
        let Channel::Thread(latent) = &destination.channel else { continue };
        for (label, trace) in output.value.entries().iter().chain(output.condition.entries()) {
            let Some(origin) = label.origin() else { continue };
            written.entry(origin).or_default().entry(latent).or_insert(trace);
        }
    }
    let mut relays = Vec::new();
    for origin in written.keys() {
        let (mut pending, mut seen) = (vec![(*origin, Trace::default())], BTreeSet::from([*origin]));
        while let Some((writer, before)) = pending.pop() {
            for (latent, trace) in written.get(writer).into_iter().flatten() {
                for reader in readers.get(latent).into_iter().flatten().filter(|it| seen.insert(**it)) {
                    relays.push(Relay {
                        origin: (*origin).clone(),
                        reader: (*reader).clone(),
                        trace: before.then(trace),
                    });
                    pending.push((*reader, before.then(trace)));
                }
            }
        }
    }
    relays
}
