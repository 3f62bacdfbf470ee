//! What the analysis of one body saw. Callers do not need it, but findings are made from it.

use std::collections::BTreeSet;

use det_check_ir::{Finding, Local, Rule, Span};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::effects::{Destination, Output};
use crate::domain::Origin;
use crate::program::{FnId, Instance, Ty};

/// Names a summary in the solver's table. Its number follows the timing of threads, so it orders nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SummaryId(pub(crate) usize);

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    /// The summaries that were applied.
    pub(crate) callees: IndexSet<SummaryId, FxBuildHasher>,
    pub(crate) outputs: Vec<(Destination, Output)>,
    /// The latent origins whose cells were written while their threads ran.
    pub(crate) raced: BTreeSet<Origin>,
    /// The calls into dependencies that have no spec, and are not analysed in full.
    pub(crate) assumed: BTreeSet<(FnId, Span)>,
    /// Violations of contracts that are no matter of what arrives.
    pub(crate) faults: Vec<Finding>,
    /// What explains a finding, or that there is none.
    pub(crate) sightings: IndexSet<Sighting, FxBuildHasher>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sighting {
    pub(crate) span: Span,
    pub(crate) function: FnId,
    pub(crate) seen: Seen,
}

/// What happens at an expression that the user wrote. The `subject` is the operand that it happens to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
