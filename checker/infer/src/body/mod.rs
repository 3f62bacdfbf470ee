//! The abstract interpreter, which runs one body on symbolic inputs and applies the summaries of its callees.
//!
//! Its state is a [`Frame`](frame::Frame). Everything else is a function on that, in layers:
//!
//! - `control`, `memory`, `operations`, `relations` and `outputs` are the primitive steps.
//! - `order` runs a body for each element of a sequence, and holds the order rule.
//! - `apply` applies the summary of a callee.
//! - `models` is what the words of the specs do.
//! - `contracts` holds values to qualifiers, and `export` finds what a library's caller sees of them.
//! - `calls` finds out what a call runs, and `eval` evaluates expressions.
//! - `summarise` and `coarse` make a summary.
//!
//! A layer reaches one above it only through the [`Interpreter`](frame::Interpreter) trait.

pub(crate) mod apply;
pub(crate) mod calls;
pub(crate) mod coarse;
pub(crate) mod contracts;
pub(crate) mod control;
mod dependency;
pub(crate) mod eval;
pub(crate) mod export;
pub(crate) mod flow;
pub(crate) mod frame;
pub(crate) mod interpreter;
pub(crate) mod memory;
pub(crate) mod models;
pub(crate) mod obligations;
pub(crate) mod operations;
pub(crate) mod order;
pub(crate) mod outputs;
pub(crate) mod relations;
pub(crate) mod summarise;
