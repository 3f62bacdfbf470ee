//! What libraries do: the words of the specs, and what is assumed where there is no spec.

pub(crate) mod assumed;
pub(crate) mod collection;
pub(crate) mod comparison;
pub(crate) mod construction;
pub(crate) mod destructor;
pub(crate) mod environment;
mod extra;
mod files;
pub(crate) mod future;
mod made;
pub(crate) mod model;
pub(crate) mod observation;
pub(crate) mod output;
pub(crate) mod pointer;
pub(crate) mod sequence;
pub(crate) mod state;
pub(crate) mod term;
pub(crate) mod thread;
pub(crate) mod variants;
pub(crate) mod word;
