//! Specs.

/// The specs.
#[derive(Default)]
pub struct Specs {}
