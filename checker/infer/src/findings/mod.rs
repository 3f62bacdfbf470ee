//! Turning the evidence of the summaries that were applied into findings.

mod causes;
mod declarations;
mod forms;
mod gaps;
mod harmless;
mod inflows;
mod leaks;
mod paths;
mod reached;
mod remarks;
mod search;
mod signatures;
mod traced;
mod violations;

pub(crate) use gaps::add_gaps;
pub(crate) use leaks::leaks;
pub(crate) use paths::Functions;
pub(crate) use reached::Reached;
pub(crate) use remarks::remarks;
pub(crate) use signatures::signatures;
pub(crate) use traced::{Tracings, trace};
pub(crate) use violations::violations;
