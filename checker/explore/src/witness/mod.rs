//! The programs that show faults, and the tests that are made of them.

mod confirm;
mod program;
mod statements;

pub(crate) use confirm::{Compilers, Run, Witness, confirm};
pub(crate) use program::as_test;
