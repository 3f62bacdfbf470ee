//! From findings to edits, and from edits to proof that they worked.
//!
//! [`plan`] proposes the cures for each order leak from the program's types, and touches no file. [`suggest`] shows the
//! best of them in a report. [`repair`] tries them on disk, and keeps those that the compiler and the checker accept.

#![doc(hidden)]

mod atlas;
mod basis;
mod code;
mod cures;
mod imports;
mod leak;
mod plan;
mod proposal;
mod site;
mod suggest;
mod syntax;
mod trial;
mod types;

pub use atlas::Atlas;
pub use basis::Basis;
pub use plan::{Earlier, plan, settle};
pub use proposal::Plan;
pub use suggest::suggest;
pub use syntax::File;
pub use trial::{Allowed, Compiler, Mirror, Repaired, State, Tree, check_version_control, repair};
