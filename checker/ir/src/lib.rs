//! The data that the parts of the checker pass to each other.
//!
//! The front end implements [`Program`], the spec loader produces [`spec::Specs`], the engine turns
//! the two into an [`Outcome`], and the reporter shows that. This crate does no I/O.

#[doc(hidden)]
pub mod api;
mod body;
#[doc(hidden)]
pub mod constant;
#[doc(hidden)]
pub mod edit;
mod finding;
mod ids;
mod item;
#[doc(hidden)]
pub mod moves;
mod program;
mod qualifier;
#[doc(hidden)]
pub mod remark;
mod rule;
pub mod spec;
mod ty;

pub use body::*;
pub use finding::*;
pub use ids::*;
pub use item::*;
pub use program::*;
pub use qualifier::*;
pub use rule::*;
pub use ty::*;
