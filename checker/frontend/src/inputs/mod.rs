//! Everything on disk that a loaded workspace depends on, in a form that a later run can verify.
//!
//! Source is compared by content, with the very text that was parsed. What Cargo, a build script or
//! a proc macro reads is compared by its stamp, since that is how Cargo decides to run them again.

mod build;
mod stamp;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use self::build::{BuildInputs, Start, cargo_home, is_downloaded};
pub(crate) use self::stamp::Stamp;
use crate::files;

/// The files that a workspace was loaded from. With [`Project::key`](crate::Project::key), they
/// decide everything that the workspace can answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inputs {
    pub(crate) sources: BTreeMap<PathBuf, Content>,
    pub(crate) build: BuildInputs,
}

/// What name resolution found at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Content {
    Absent,
    /// A file whose text nothing asked for.
    Unread,
    Unreadable,
    /// The hash of the text.
    Text([u8; 32]),
    /// A link to a folder that a path left by `..`, and where it led.
    Link(PathBuf),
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

impl Content {
    pub(crate) fn of_text(text: &[u8]) -> Content {
        Content::Text(blake3::hash(text).into())
    }

    pub(crate) fn is_at(&self, path: &Path) -> bool {
        match self {
            Content::Absent => !path.is_file(),
            Content::Unread => path.is_file(),
            Content::Unreadable => path.is_file() && files::read(path).is_err(),
            Content::Text(_) => path.is_file() && fs::read(path).is_ok_and(|text| Content::of_text(&text) == *self),
            Content::Link(target) => path.canonicalize().is_ok_and(|it| it == *target),
        }
    }
}
