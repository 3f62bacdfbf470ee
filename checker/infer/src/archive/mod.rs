//! What one run leaves for the next, as bytes.
//!
//! An archive is a list of segments, of which each run adds one. A segment has the [moves](det_check_ir::moves) since the one
//! before, and then nodes, which refer to earlier nodes by their offsets. What is shared in memory is one node, and a node is
//! only decoded when it is needed, with its spans at their present places.

mod lazy;
mod reader;
pub(crate) mod shared;
mod writer;

pub(crate) use lazy::{Lazy, Node};
pub(crate) use reader::Reader;
pub(crate) use writer::{digest, segment};

#[cfg(test)]
mod tests;
