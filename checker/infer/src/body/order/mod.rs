//! Walks over sequences, and the order rule.

pub(crate) mod guard;
pub(crate) mod rule;
pub(crate) mod walk;
