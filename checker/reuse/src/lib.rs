//! Proves that an edit leaves the engine's input as it was, apart from where things are and which constants they have.
//!
//! A [`Change`] compares the texts of the edited files. It settles comments, layout, literals and tests that are not
//! compiled, and names the bodies in which more has happened. The [`Index`] has a digest of each lowered body, against
//! which those are compared. If all agree, the earlier result holds, at the places that the [`Moves`] give.

#![doc(hidden)]

mod change;
mod digest;
mod index;
mod moves;
mod outline;

pub use change::{Change, Edited};
pub use index::{Index, IsName};
pub use moves::Moves;
