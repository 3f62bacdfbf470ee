//! Evaluating the expressions of a body.

pub(crate) mod block;
pub(crate) mod condition;
pub(crate) mod expr;
pub(crate) mod looping;
pub(crate) mod pattern;
