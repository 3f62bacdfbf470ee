//! Everything on disk that a loaded workspace depends on, in a form that a later run can verify.
//!
//! Source is compared by content, with the very text that was parsed. What Cargo, a build script or
//! a proc macro reads is compared by its stamp, since that is how Cargo decides to run them again.

mod build;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use self::build::{BuildInputs, Start};
use crate::disk::Content;

/// The files that a workspace was loaded from. With [`Project::key`](crate::Project::key), they
/// decide everything that the workspace can answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) sources: BTreeMap<PathBuf, Content>,
    pub(crate) build: BuildInputs,
}

impl Inputs {
    /// Whether loading again would give the same workspace. It is false whenever that is not certain.
    pub fn are_unchanged(&self) -> bool {
        self.build.is_unchanged() && self.sources.iter().all(|(path, content)| content.is_at(path))
    }

    /// Every file and folder that was read or looked for. One may be listed twice.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.sources.keys().map(PathBuf::as_path).chain(self.build.paths())
    }
}
