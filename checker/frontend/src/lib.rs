//! Cargo and rust-analyzer, behind [`Program`](det_check_ir::Program).
//!
//! Loading has four steps. `build` asks Cargo for the crates, `graph` hands them to rust-analyzer
//! with a slimmed `stdlib`, `inventory` lists the workspace's items, and `sources` checks
//! its files. After that, `program` answers the engine's questions, and lowers each body,
//! which `typing` tries to have typed by then.
//! `inputs` records what all this depended on, for the cache and for refreshing a workspace.

mod build;
mod commands;
mod configured_out;
mod database;
mod dependencies;
mod disk;
mod error;
mod faults;
mod files;
mod graph;
mod inputs;
mod inventory;
mod limits;
mod mending;
mod outline;
mod probe;
mod proc_macros;
mod program;
mod progress;
mod project;
mod pruning;
mod runaway;
mod scattered;
mod selection;
mod shadowing;
mod sources;
mod stamp;
mod stdlib;
mod threads;
mod toolchain;
mod typing;
mod user_cache;
mod variables;
mod workspace;

pub use build::wrap_rustc;
#[doc(hidden)]
pub use dependencies::Reading;
#[doc(hidden)]
pub use disk::is_download;
pub use error::Error;
pub use inputs::Inputs;
#[doc(hidden)]
pub use inventory::Shortcut;
pub use project::{Member, Project};
#[doc(hidden)]
pub use pruning::{mark_used, prune};
pub use selection::Selection;
pub use sources::SourceFile;
#[doc(hidden)]
pub use stamp::{Outputs, Stamp};
pub use workspace::{Timing, Workspace};
