//! Tells what an edit has done to the text, and whether that can change the engine's result.
//!
//! A [`Change`] compares the texts of the edited files. It names the functions whose bodies have other tokens, and tells where
//! all other code has gone. If only literals differ, the [`Index`] can prove that the earlier result holds at those places.

#![doc(hidden)]

mod change;
mod constants;
mod index;
mod moves;
mod outline;
mod pairs;

pub use change::{Change, Edited};
pub use constants::IsName;
pub use index::Index;
pub use moves::moved;
