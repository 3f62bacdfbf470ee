//! What the analysis of one body saw. Callers do not need it, but findings are made from it.

use std::collections::BTreeSet;

use det_check_ir::{Finding, Span};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::effects::{Destination, Output};
use crate::domain::Origin;
use crate::program::FnId;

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
    /// The calls into dependencies that have no spec.
    pub(crate) assumed: BTreeSet<(FnId, Span)>,
    /// Violations of contracts that are no matter of what arrives.
    pub(crate) faults: Vec<Finding>,
}
