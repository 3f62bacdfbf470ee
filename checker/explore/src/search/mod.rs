//! Generates sequences in batches, runs them, and keeps those that look faulty.

mod batches;
mod experience;
mod generator;
mod menu;

pub(crate) use batches::{Found, search};
