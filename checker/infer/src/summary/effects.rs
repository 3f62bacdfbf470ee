//! What a stretch of code does besides computing a value.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use det_check_ir::{ApiExit, Sink, Span};
use serde::{Deserialize, Serialize};

use crate::domain::{EventId, Facets, FieldIndex, InputPath, Keys, Label, Origin, Place, Projection, Taint};
use crate::facts::Demand;
use crate::limits::MOST_WRITTEN_PLACES;
use crate::program::{Ty, hash_of};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Effects {
    pub(crate) written: BTreeSet<Place>,
    pub(crate) outputs: BTreeMap<Destination, Output>,
    /// Merges the events of all the outputs.
    pub(crate) any_output: EventId,
    /// What was output on the paths that end the program, if there are any.
    pub(crate) output_before_exit: Option<EventId>,
    pub(crate) spawned: BTreeSet<Origin>,
    pub(crate) joined: BTreeSet<Origin>,
}

pub(crate) type SinkKind = (Sink, Option<ApiExit>);

/// Somewhere that it matters for a value to arrive.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Channel {
    Sink(Sink, Option<ApiExit>),
    /// The `api` sink, if the input at this path is a writer or a callback of the library's caller.
    Caller(InputPath, ApiExit),
    /// The thread whose reads have this latent origin.
    Thread(Origin),
    Demand(SharedDemand),
    /// A shared input, at any time. Another path to the same memory sees this.
    Stored(InputPath),
    /// A private field of a value that a library's caller gets to keep.
    Field(Ty, FieldIndex),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Destination {
    pub(crate) channel: Channel,
    pub(crate) via: Via,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Via {
    /// Where it happens does not matter. Outputs under different keys stay apart.
    Anywhere {
        keys: u64,
    },
    Expression(Span),
    /// Inside the callee with this position in the [`Observations`](super::Observations), or among the
    /// [`onward`](super::Evidence::onward) ones of the evidence.
    Call {
        callee: u32,
        span: Span,
        keys: u64,
    },
}

/// What arrives at one destination.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Output {
    pub(crate) value: Taint,
    /// What decides whether it arrives.
    pub(crate) condition: Taint,
    /// Outputs under different keys, such as the paths of files, do not interleave.
    pub(crate) keys: Keys,
    /// For a sink inside a callee, the same taints by their way in. Sorted.
    pub(crate) ports: Vec<(Port, Taint)>,
}

/// A way into a callee, in the callee's own terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Port {
    /// Whether the call is made.
    Control,
    Label(Label),
    Input {
        path: InputPath,
        facets: Facets,
        /// It is a field of a value whose fields the caller does not tell apart.
        is_blurred: bool,
    },
}

/// A demand that is cheap to copy and to compare.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Demand", into = "Demand")]
pub(crate) struct SharedDemand {
    fingerprint: u64,
    /// The same without any span, since the order must stay the same when code moves.
    rank: u64,
    demand: Arc<Demand>,
}

impl Channel {
    /// The sink that it is, or may turn out to be.
    pub(crate) fn sink(&self) -> Option<SinkKind> {
        match *self {
            Channel::Sink(sink, exit) => Some((sink, exit)),
            Channel::Caller(_, exit) => Some((Sink::Api, Some(exit))),
            _ => None,
        }
    }

    /// Whether a label that arrives here is for a caller to judge.
    pub(crate) fn leaves_open(&self, label: &Label) -> bool {
        let is_derived = |origin: &Origin| origin.kind == crate::domain::OriginKind::Derived;
        match self {
            Channel::Sink(..) | Channel::Thread(_) => label.origin().is_none_or(is_derived),
            Channel::Demand(_) => label.origin().is_none(),
            Channel::Caller(..) | Channel::Stored(_) | Channel::Field(..) => true,
        }
    }
}

impl Destination {
    pub(crate) fn anywhere(channel: Channel) -> Destination {
        Destination { channel, via: Via::Anywhere { keys: 0 } }
    }
}

impl Effects {
    pub(crate) fn add_output(&mut self, destination: Destination, output: Output) {
        let Some(known) = self.outputs.get_mut(&destination) else {
            self.outputs.insert(destination, output);
            return;
        };
        known.value.add(&output.value);
        known.condition.add(&output.condition);
        known.keys = known.keys.common(&output.keys);
        output.ports.into_iter().for_each(|(port, taint)| known.add_port(port, taint));
    }

    /// Nothing happens but writes to memory.
    pub(crate) fn is_silent(&self) -> bool {
        self.outputs.is_empty()
            && self.output_before_exit.is_none()
            && self.spawned.is_empty()
            && self.joined.is_empty()
    }

    pub(crate) fn note_exit(&mut self, output_so_far: EventId) {
        self.output_before_exit =
            Some(self.output_before_exit.map_or(output_so_far, |known| known.either(output_so_far)));
    }

    /// Names fewer and larger places if there are many.
    pub(crate) fn shorten_writes(&mut self) {
        for length in (1..=4).rev() {
            let mut shorter: Vec<Place> = Vec::new();
            for mut place in std::mem::take(&mut self.written) {
                // Below the second enum, a path is most likely going round a recursive type.
                let is_variant = |it: &&Projection| matches!(it, Projection::Field(field) if !field.only);
                let second = place.path.iter().enumerate().filter(|(_, it)| is_variant(it)).nth(1);
                place.path.truncate(second.map_or(length, |(at, _)| at.min(length)));
                shorter.push(place);
            }
            self.written.extend(shorter);
            if self.written.len() <= MOST_WRITTEN_PLACES {
                break;
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: Effects) {
        self.written.extend(other.written);
        other.outputs.into_iter().for_each(|(destination, output)| self.add_output(destination, output));
        self.any_output = self.any_output.merge(other.any_output);
        other.output_before_exit.into_iter().for_each(|output_so_far| self.note_exit(output_so_far));
        self.spawned.extend(other.spawned);
        self.joined.extend(other.joined);
    }
}

impl Output {
    pub(crate) fn of(value: Taint) -> Output {
        Output { value, ..Output::default() }
    }

    pub(crate) fn taint(&self) -> Taint {
        self.value.union(&self.condition)
    }

    pub(crate) fn add_port(&mut self, port: Port, taint: Taint) {
        match self.ports.binary_search_by(|(known, _)| known.cmp(&port)) {
            _ if taint.is_empty() => {}
            Ok(at) => self.ports[at].1.add(&taint),
            Err(at) => self.ports.insert(at, (port, taint)),
        }
    }

    /// Makes it depend on a condition of the body at hand.
    pub(crate) fn add_condition(&mut self, condition: &Taint, via: Via) {
        self.condition.add(condition);
        if matches!(via, Via::Call { .. }) {
            self.add_port(Port::Control, condition.clone());
        }
    }
}

impl From<Demand> for SharedDemand {
    fn from(demand: Demand) -> SharedDemand {
        let Demand { function, declared, found, instantiation, blame, .. } = &demand;
        let rank = hash_of((function, &declared.qualifier, &declared.subject, found, instantiation, blame));
        SharedDemand { fingerprint: hash_of(&demand), rank, demand: Arc::new(demand) }
    }
}

impl From<SharedDemand> for Demand {
    fn from(shared: SharedDemand) -> Demand {
        Arc::unwrap_or_clone(shared.demand)
    }
}

impl Deref for SharedDemand {
    type Target = Demand;

    fn deref(&self) -> &Demand {
        &self.demand
    }
}

impl PartialEq for SharedDemand {
    fn eq(&self, other: &SharedDemand) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Eq for SharedDemand {}

impl Ord for SharedDemand {
    fn cmp(&self, other: &SharedDemand) -> Ordering {
        (self.span, self.declared.span, self.rank).cmp(&(other.span, other.declared.span, other.rank))
    }
}

impl PartialOrd for SharedDemand {
    fn partial_cmp(&self, other: &SharedDemand) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
