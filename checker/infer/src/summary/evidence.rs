//! What the analysis of one body saw. Callers do not need it, but findings are made from it.

use std::collections::BTreeSet;

use det_check_ir::{Finding, Local, Rule, Span};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::effects::{Destination, Output, SinkKind, Via};
use crate::archive::Lazy;
use crate::domain::Origin;
use crate::program::{FnId, Instance, Ty};

/// Names a summary among those that one piece of work has seen, and afterwards in the solver's table. Its number there
/// follows the timing of threads, so it orders nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SummaryId(pub(crate) usize);

pub(crate) type Outputs = Vec<(Destination, Output)>;

/// Evidence in the making.
#[derive(Default)]
pub(crate) struct Observations {
    pub(crate) callees: IndexSet<SummaryId, FxBuildHasher>,
    pub(crate) outputs: Outputs,
    pub(crate) notes: Notes,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// The summaries that were applied.
    pub(crate) callees: Vec<SummaryId>,
    outlets: Vec<Outlet>,
    pub(crate) notes: Lazy<Notes>,
}

/// The outputs to one kind of sink. They stay the same when the body gains a call that has none of these.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outlet {
    pub(crate) sink: Option<SinkKind>,
    pub(crate) outputs: Lazy<Outputs>,
    /// The positions of the callees that they go on into.
    onward: Vec<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    /// The latent origins whose cells were written while their threads ran.
    pub(crate) raced: BTreeSet<Origin>,
    /// The calls into dependencies that have no spec, and are not analysed in full.
    pub(crate) assumed: BTreeSet<(FnId, Span)>,
    /// Violations of contracts that are no matter of what arrives.
    pub(crate) faults: Vec<Finding>,
    /// What explains a finding, or that there is none.
    pub(crate) sightings: IndexSet<Sighting, FxBuildHasher>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub(crate) span: Span,
    pub(crate) function: FnId,
    pub(crate) seen: Seen,
}

/// What happens at an expression that the user wrote. The `subject` is the operand that it happens to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Seen {
    /// A set or a map is walked.
    Walk { table: Ty, subject: Option<Span>, is_single: bool },
    /// A trait method visits all of a value.
    Shown { method: FnId, ty: Ty, subject: Option<Span>, sorts_maps: bool },
    /// A function without a spec gets a value that holds a hash table.
    Handed { callee: FnId, ty: Ty, subject: Option<Span> },
    /// A value that holds a hash table is dropped, which may be that of a variable.
    Dropped { ty: Ty, variable: Option<Local>, subject: Option<Span> },
    /// The spec of this function makes an origin.
    Source(Instance, Rule),
    /// The callee at this position is applied, which is or may lead to code of a dependency.
    Entered(u32),
    /// A hasher of this type is used.
    Hasher(Ty),
    /// A sort does away with the order from the origin at this place.
    Sorted(Span),
}

impl From<Observations> for Evidence {
    fn from(Observations { callees, mut outputs, notes }: Observations) -> Evidence {
        let mut outlets = Vec::new();
        while let Some(sink) = outputs.iter().map(|(it, _)| it.channel.sink()).min() {
            let mut outputs: Outputs = outputs.extract_if(.., |(it, _)| it.channel.sink() == sink).collect();
            let mut onward: IndexSet<u32, FxBuildHasher> = IndexSet::default();
            for (destination, _) in &mut outputs {
                if let Via::Call { callee, .. } = &mut destination.via {
                    *callee = onward.insert_full(*callee).0 as u32;
                }
            }
            outlets.push(Outlet { sink, outputs: Lazy::new(outputs), onward: onward.into_iter().collect() });
        }
        Evidence { callees: callees.into_iter().collect(), outlets, notes: Lazy::new(notes) }
    }
}

impl Evidence {
    pub(crate) fn outlets(&self) -> &[Outlet] {
        &self.outlets
    }

    pub(crate) fn outlet(&self, sink: Option<SinkKind>) -> Option<&Outlet> {
        self.outlets.iter().find(|it| it.sink == sink)
    }

    /// The callees that the [`Via::Call`]s of an outlet name.
    pub(crate) fn onward(&self, outlet: &Outlet) -> Vec<SummaryId> {
        outlet.onward.iter().map(|at| self.callees[*at as usize]).collect()
    }

    pub(crate) fn renumbered(&self, number: impl Fn(SummaryId) -> SummaryId) -> Evidence {
        Evidence { callees: self.callees.iter().map(|id| number(*id)).collect(), ..self.clone() }
    }
}
