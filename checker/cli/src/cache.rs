//! Keeps the engine's last results, so that an unchanged workspace is answered without loading it.
//!
//! An entry is found by a hash of the flags and the settings, and lists the files and variables that it depends on.
//! Levels, suppressions and the baseline are applied afterwards, so they need not be part of it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use det_check_frontend::{Inputs, Project, Selection, mark_used, prune};

use crate::analysis::{Analysis, Groundwork};
use crate::config::Config;

const FOLDER: &str = "det-check/results";
const MOST_BYTES: u64 = 256 << 20;

/// The place of one run's result. Nothing here can fail a run, which is only slower without it.
pub(crate) struct Cache {
    path: PathBuf,
    root: PathBuf,
}

pub(crate) struct Entry {
    pub(crate) inputs: Inputs,
    pub(crate) analysis: Analysis,
    /// It is large, and only needed after an edit.
    groundwork: Vec<u8>,
}

impl Cache {
    pub(crate) fn find(project: &Project, selection: &Selection, config: &Config) -> Option<Cache> {
        let passes: Vec<_> = config.passes.iter().map(|pass| (&pass.settings, &pass.packages)).collect();
        let specs: Vec<_> = config.specs.iter().map(|it| &it.text).collect();
        let key = blake3::hash(
            format!("{:?}", (project.key(selection)?, passes, specs, config.reads_dependencies)).as_bytes(),
        );
        Some(Cache { path: project.target_dir.join(FOLDER).join(key.to_hex()), root: project.workspace_root.clone() })
    }

    /// Absent if there is no entry, or it is damaged. Its files may have changed.
    pub(crate) fn read(&self) -> Option<Entry> {
        let bytes = fs::read(&self.path).ok()?;
        let (checksum, content) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if self.checksum(content) != *checksum {
            return None;
        }
        let ((root, mut inputs, mut analysis), groundwork) =
            postcard::take_from_bytes::<(PathBuf, Inputs, Analysis)>(content).ok()?;
        if root != self.root {
            let place = |path: &Path| {
                path.strip_prefix(&root).map_or(path.to_owned(), |rest| self.root.join(rest).components().collect())
            };
            inputs.relocate(&place);
            analysis.files.iter_mut().for_each(|file| file.path = place(&file.path));
        }
        mark_used(&self.path);
        Some(Entry { inputs, analysis, groundwork: groundwork.to_vec() })
    }

    pub(crate) fn write(&self, inputs: &Inputs, analysis: &Analysis, groundwork: &Groundwork) {
        _ = self.replace_entry(inputs, analysis, groundwork);
    }

    /// The entry appears whole or not at all, so runs need no lock.
    fn replace_entry(&self, inputs: &Inputs, analysis: &Analysis, groundwork: &Groundwork) -> io::Result<()> {
        let content = postcard::to_allocvec(&(&self.root, inputs, analysis, groundwork)).map_err(io::Error::other)?;
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.checksum(&content).as_bytes())?;
        file.write_all(&content)?;
        file.persist(&self.path)?;
        prune(folder, MOST_BYTES);
        Ok(())
    }

    /// It covers the name too, so that an entry cannot stand in for another.
    fn checksum(&self, content: &[u8]) -> blake3::Hash {
        let name = self.path.file_name().unwrap_or_default();
        blake3::Hasher::new().update(name.as_encoded_bytes()).update(content).finalize()
    }
}

impl Entry {
    pub(crate) fn groundwork(&self) -> Option<Groundwork> {
        postcard::from_bytes(&self.groundwork).ok()
    }
}
