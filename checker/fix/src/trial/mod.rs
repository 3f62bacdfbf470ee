//! Trying edits on disk.

mod compiler;
mod mirror;
mod search;
mod tree;
mod version_control;

pub use compiler::Compiler;
pub use mirror::Mirror;
pub use search::{Repaired, State, repair};
pub use tree::Tree;
pub use version_control::{Allowed, check_version_control};
