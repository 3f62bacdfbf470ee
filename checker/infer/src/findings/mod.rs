//! Turning the evidence of the summaries that were applied into findings.

mod forms;
mod gaps;
mod leaks;
mod reached;
mod search;
mod signatures;
mod violations;

pub(crate) use gaps::add_gaps;
pub(crate) use leaks::{leaks, shared_origins};
pub(crate) use reached::Reached;
pub(crate) use signatures::signatures;
pub(crate) use violations::violations;
