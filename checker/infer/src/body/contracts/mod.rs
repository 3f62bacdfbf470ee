//! Holding code to the qualifiers that are declared.

pub(crate) mod demand;
pub(crate) mod function;
pub(crate) mod member;
pub(crate) mod signature;
