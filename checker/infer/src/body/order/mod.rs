//! Walks over sequences, and the order rule.

pub(crate) mod rule;
pub(crate) mod walk;
