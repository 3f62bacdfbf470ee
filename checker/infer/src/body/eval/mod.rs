//! Evaluating the expressions of a body.

pub(crate) mod block;
pub(crate) mod condition;
pub(crate) mod expr;
mod idioms;
pub(crate) mod looping;
pub(crate) mod pattern;
