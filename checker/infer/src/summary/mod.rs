//! Summaries: what a call does, in terms of its input.
//!
//! A summary depends on nothing but its [`Request`], the code that this names, and the summaries of what
//! that code calls. The general one holds for any input. One with a [`Key`] holds for inputs of that
//! form and is more precise, so a caller may always fall back on the general one.

mod binding;
mod bound;
mod effects;
mod evidence;
mod footprint;
mod key;
mod request;
mod solved;
mod specialise;
mod substitute;

pub(crate) use binding::*;
pub(crate) use effects::*;
pub(crate) use evidence::*;
pub(crate) use footprint::*;
pub(crate) use request::*;
pub(crate) use solved::*;
pub(crate) use specialise::*;
pub(crate) use substitute::*;
