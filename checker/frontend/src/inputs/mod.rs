//! Everything outside the process that a loaded workspace depends on, in a form that a later run can verify.
//!
//! Source is compared by content, with the very text that was parsed. What Cargo, a build script or
//! a proc macro reads is compared by its stamp, and by its content where that has changed.

mod build;
mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::build::{BuildInputs, Start};
use crate::disk::{self, Content};
use crate::variables::Variables;
use crate::{Project, Selection};

/// The files that a workspace was loaded from. With [`Project::key`](crate::Project::key), they
/// decide everything that the workspace can answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inputs {
    sources: BTreeMap<PathBuf, Content>,
    build: BuildInputs,
    variables: Variables,
    values: [u8; 32],
}

impl Inputs {
    pub(crate) fn new(sources: BTreeMap<PathBuf, Content>, build: BuildInputs, mut variables: Variables) -> Inputs {
        variables.names.extend(build.variables.names.iter().cloned());
        Inputs { sources, build, values: variables.fingerprint(), variables }
    }

    /// Whether loading again would give the same workspace. It is false whenever that is not certain.
    pub fn are_unchanged(&self) -> bool {
        self.values == self.variables.fingerprint()
            && self.build.is_unchanged()
            && self.sources.iter().all(|(path, content)| content.is_at(path))
    }

    /// Every file and folder that was read or looked for. One may be listed twice.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.sources.keys().map(PathBuf::as_path).chain(self.build.paths())
    }

    /// The inputs as they are now, with the new text of each edited file, if nothing but the text of `editable` files has
    /// changed. It runs Cargo if a build script may depend on those.
    #[doc(hidden)]
    pub fn follow(
        &self,
        project: &Project,
        selection: &Selection,
        editable: &BTreeSet<&Path>,
        progress: &dyn Fn(&str),
    ) -> Option<(Inputs, BTreeMap<PathBuf, Arc<str>>)> {
        let is_foreign_edit =
            |(path, content): (&PathBuf, &Content)| !editable.contains(&**path) && !content.is_at(path);
        (self.build.is_certain && self.values == self.variables.fingerprint()).then_some(())?;
        let build = self.build.brought_up_to_date(project, selection, progress).ok()??;
        let is_source = |path: &Path| path.extension().is_some_and(|it| it == "rs") && editable.contains(path);
        if !build.expands_like(&self.build, is_source) || self.sources.iter().any(is_foreign_edit) {
            return None;
        }
        let (mut inputs, mut texts) = (Inputs { build, ..self.clone() }, BTreeMap::new());
        for (path, content) in
            inputs.sources.iter_mut().filter(|(path, it)| editable.contains(&***path) && !it.is_at(path))
        {
            let text = disk::read(path).ok()?;
            *content = Content::of_text(text.as_bytes());
            inputs.variables.add_macro_calls(&text, true);
            texts.insert(path.clone(), text);
        }
        inputs.values = inputs.variables.fingerprint();
        Some((inputs, texts))
    }

    /// With those that an earlier run has read, whose answers this one has used without reading them.
    #[doc(hidden)]
    pub fn with_earlier(self, earlier: Inputs) -> Inputs {
        let sources = earlier.sources.into_iter().chain(self.sources).collect();
        Inputs::new(sources, self.build, self.variables.with(earlier.variables))
    }

    /// The same inputs for a copy of the workspace in another folder.
    #[doc(hidden)]
    pub fn relocate(&mut self, place: &dyn Fn(&Path) -> PathBuf) {
        self.sources = std::mem::take(&mut self.sources).into_iter().map(|(path, it)| (place(&path), it)).collect();
        self.build.relocate(place);
    }
}
