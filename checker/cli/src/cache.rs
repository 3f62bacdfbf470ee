//! Keeps the engine's last results, so that an unchanged workspace is answered without loading it.
//!
//! An entry is found by a hash of everything but files, and lists the files that it depends on.
//! Levels, suppressions and the baseline are applied afterwards, so they need not be part of it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use det_check_frontend::{Inputs, Project, Selection};

use crate::analysis::Analysis;
use crate::config::Config;

const FOLDER: &str = "det-check/results";
/// Enough for the flags and environments of a shell, an editor and a hook to be used in turn.
const KEPT_ENTRIES: usize = 8;

/// The place of one run's result. Nothing here can fail a run, which is only slower without it.
pub(crate) struct Cache {
    path: PathBuf,
}

impl Cache {
    pub(crate) fn find(project: &Project, selection: &Selection, config: &Config) -> Option<Cache> {
        let passes: Vec<_> = config.passes.iter().map(|pass| (&pass.settings, &pass.packages)).collect();
        let key = blake3::hash(
            format!("{:?}", (project.key(selection)?, passes, &config.specs, config.reads_dependencies)).as_bytes(),
        );
        Some(Cache { path: project.target_dir.join(FOLDER).join(key.to_hex()) })
    }

    /// Absent if there is no entry, it is damaged, or one of its files has changed.
    pub(crate) fn read(&self) -> Option<Analysis> {
        let bytes = fs::read(&self.path).ok()?;
        let (checksum, content) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if self.checksum(content) != *checksum {
            return None;
        }
        let (inputs, analysis) = content.split_at(content.iter().position(|&byte| byte == b'\n')?);
        let inputs: Inputs = serde_json::from_slice(inputs).ok()?;
        inputs.are_unchanged().then(|| serde_json::from_slice(analysis).ok())?
    }

    pub(crate) fn write(&self, inputs: &Inputs, analysis: &Analysis) {
        _ = self.replace_entry(inputs, analysis);
    }

    /// The entry appears whole or not at all, so runs need no lock.
    fn replace_entry(&self, inputs: &Inputs, analysis: &Analysis) -> io::Result<()> {
        let mut content = serde_json::to_vec(inputs)?;
        content.push(b'\n');
        serde_json::to_writer(&mut content, analysis)?;
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.checksum(&content).as_bytes())?;
        file.write_all(&content)?;
        file.persist(&self.path)?;
        remove_oldest(folder)
    }

    /// It covers the name too, so that an entry cannot stand in for another.
    fn checksum(&self, content: &[u8]) -> blake3::Hash {
        let name = self.path.file_name().unwrap_or_default();
        blake3::Hasher::new().update(name.as_encoded_bytes()).update(content).finalize()
    }
}

/// This also removes, in time, what a killed run has left.
fn remove_oldest(folder: &Path) -> io::Result<()> {
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(dated).collect();
    entries.sort();
    entries.iter().rev().skip(KEPT_ENTRIES).try_for_each(|(_, path)| fs::remove_file(path))
}
