//! The call graph: each subject that the entry points may lead to, in components that are ordered
//! callees first.
//!
//! The graph only schedules. A call that it lacks is solved all the same, at a higher cost.

mod components;
mod discovery;
mod erasures;
mod profiles;

pub(crate) use components::CallGraph;
pub(crate) use discovery::Looks;
pub(crate) use erasures::Targets;
pub(crate) use profiles::Surveyor;
