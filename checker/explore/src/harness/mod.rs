//! The one program that interprets all sequences.

mod process;
// It is compiled into the harness. Here it is only checked.
#[cfg(test)]
#[allow(dead_code)]
mod runtime;
mod source;

pub(crate) use process::{Harness, Seen, Status, Trace};
pub(crate) use source::compile;
