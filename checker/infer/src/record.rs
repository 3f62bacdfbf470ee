//! The origins that the analysis has met, and the sinks that each of them reaches.

use std::collections::BTreeMap;

use det_check_ir::{ApiExit, FnId, Gap, Rule, Sink, Source, Span};
use rustc_hash::FxHashMap;

use crate::domain::{Label, OriginId, Taint, Trace};

#[derive(Default)]
pub(crate) struct Record {
    origins: Vec<Origin>,
    by_place: FxHashMap<(Rule, Span, Standing), OriginId>,
    pub(crate) arrivals: BTreeMap<(OriginId, Destination), Arrival>,
    /// Functions that the engine gave up on.
    pub(crate) failures: BTreeMap<FnId, Gap>,
    /// The exported function or macro that is being analysed.
    pub(crate) entry: Option<FnId>,
    /// The code under analysis is not known to run, so only its contracts count.
    pub(crate) contracts_only: bool,
}

#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) source: Source,
    pub(crate) span: Span,
    pub(crate) function: FnId,
    pub(crate) standing: Standing,
    /// For a latent origin, another thread has been seen to write what it reads.
    pub(crate) raced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Standing {
    Real,
    /// Inside derived code: it moves to the first call that the user wrote.
    Derived,
    /// A thread's reads of the cell with this number, which only count once it is raced.
    Latent(u32),
    /// What a thread receives from a channel, which is whatever reaches this latent origin.
    Relayed(OriginId),
    /// The declared qualifier of a parameter, which moves to where it is read.
    Declared,
    /// Only contracts look at it, as at a `poly_det` parameter under one instantiation.
    Supposed,
}

/// Somewhere that it matters for a value to arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Destination {
    Sink(Sink, Option<ApiExit>, Span),
    /// The thread whose reads have this latent origin.
    Thread(OriginId),
    /// The demand with this number in the table of contracts.
    Demand(u32),
}

pub(crate) struct Arrival {
    pub(crate) trace: Trace,
    pub(crate) entry: Option<FnId>,
}

impl Record {
    pub(crate) fn origin(&self, id: OriginId) -> &Origin {
        &self.origins[id.0 as usize]
    }

    pub(crate) fn intern(&mut self, origin: Origin) -> OriginId {
        *self.by_place.entry((origin.source.rule, origin.span, origin.standing)).or_insert_with(|| {
            self.origins.push(origin);
            OriginId(self.origins.len() as u32 - 1)
        })
    }

    pub(crate) fn race(&mut self, latent: OriginId) {
        self.origins[latent.0 as usize].raced = true;
    }

    /// Notes that the origins in `taint` arrive, and returns its other labels.
    pub(crate) fn arrive(&mut self, destination: Destination, taint: &Taint) -> Taint {
        let stays = |label: &Label| match label {
            Label::Origin(id) => {
                self.origin(*id).standing == Standing::Derived && !matches!(destination, Destination::Demand(_))
            }
            _ => true,
        };
        let rest = taint.filter(stays);
        if self.contracts_only && !matches!(destination, Destination::Demand(_)) {
            return rest;
        }
        for (label, trace) in taint.entries() {
            let Label::Origin(id) = label else { continue };
            let known = self.arrivals.get(&(*id, destination));
            if rest.labels().all(|kept| kept != label) && known.is_none_or(|known| trace.len() < known.trace.len()) {
                self.arrivals.insert((*id, destination), Arrival { trace: trace.clone(), entry: self.entry });
            }
        }
        rest
    }
}
