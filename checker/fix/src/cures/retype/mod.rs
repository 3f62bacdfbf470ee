//! Gives a private table a type that keeps an order, wherever its values go.

mod flow;
mod mentions;
mod rewrite;

pub(crate) use flow::Flows;
pub(crate) use rewrite::{keys_of_named_iterators, propose};
