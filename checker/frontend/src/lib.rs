//! Cargo and rust-analyzer, behind [`Program`](det_check_ir::Program).

mod error;
mod project;
mod selection;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use det_check_ir::{FileId, Program};

pub use error::Error;
pub use project::{Member, Project};
pub use selection::Selection;

/// Call this first in `main`, and exit with its answer if it has one: [`Workspace::load`] makes
/// Cargo start this same executable in place of `rustc`.
pub fn wrap_rustc() -> Option<ExitCode> {
    None
}

/// A workspace whose names are resolved and whose bodies are typed.
pub struct Workspace {
    sources: Vec<SourceFile>,
    timings: Vec<Timing>,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub id: FileId,
    /// Absolute.
    pub path: PathBuf,
    /// Exactly as on disk, with any byte-order mark and carriage returns. Spans index into it.
    pub text: Arc<str>,
    /// The member that compiles it. Absent for a file outside the workspace.
    pub package: Option<String>,
    /// A selected crate compiles it.
    pub selected: bool,
}

/// How long one phase of loading took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub phase: &'static str,
    pub duration: Duration,
}

impl Workspace {
    /// Runs the build scripts, builds the proc macros and reads the source. `progress` gets a short
    /// line, such as "Compiling syn v2.0.1", whenever the work moves on.
    pub fn load(project: &Project, _selection: &Selection, _progress: &dyn Fn(&str)) -> Result<Workspace, Error> {
        Err(Error::new(format!("cannot load {}", project.manifest_path.display()), "loading is not written yet"))
    }

    /// Runs `analyze` on a thread with a large stack. The handles belong to this one call, except
    /// each `FileId`, which stays valid for [`file`](Workspace::file).
    pub fn with_program<R: Send>(&self, _analyze: impl FnOnce(&dyn Program) -> R + Send) -> R {
        unreachable!("no workspace loads yet")
    }

    /// The source files of the workspace's crates, sorted by path.
    pub fn sources(&self) -> &[SourceFile] {
        &self.sources
    }

    /// Any file that a span refers to. That may be a dependency's, for a qualifier declared there.
    pub fn file(&self, id: FileId) -> Option<SourceFile> {
        self.sources.get(id.0 as usize).cloned()
    }

    /// Every file that has been read or looked for so far, the standard library's aside, sorted.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.sources.iter().map(|file| file.path.clone()).collect()
    }

    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }
}
