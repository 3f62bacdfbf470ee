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
const MOST_BYTES: u64 = 1 << 30;
/// Each run of the engine adds a segment to its archive. Past these limits it starts again, with what is still of use.
const MOST_SEGMENTS: usize = 200;
const MOST_ADDED_BYTES: usize = 128 << 20;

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

    /// For each pass, the segments that the engine has kept. Absent if one is missing or damaged, or there are too many.
    pub(crate) fn archives(&self, groundwork: &Groundwork) -> Option<Vec<Vec<Vec<u8>>>> {
        let archive = |(pass, checksums): (usize, &Vec<[u8; 32]>)| {
            let segment = |(number, checksum): (usize, &[u8; 32])| {
                let path = self.path_of_segment(pass, number);
                mark_used(&path);
                fs::read(path).ok().filter(|bytes| blake3::hash(bytes) == *checksum)
            };
            let segments: Vec<_> = checksums.iter().enumerate().map(segment).collect::<Option<_>>()?;
            let added: usize = segments.get(1..)?.iter().map(Vec::len).sum();
            (segments.len() < MOST_SEGMENTS && added < MOST_ADDED_BYTES).then_some(segments)
        };
        groundwork.archives.iter().enumerate().map(archive).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
    }

    pub(crate) fn write(&self, inputs: &Inputs, analysis: &Analysis, groundwork: Groundwork) {
        _ = self.replace_entry(inputs, analysis, groundwork);
    }

    fn replace_entry(&self, inputs: &Inputs, analysis: &Analysis, mut groundwork: Groundwork) -> io::Result<()> {
        fs::create_dir_all(self.folder())?;
        for (pass, (checksums, segment)) in groundwork.archives.iter_mut().zip(groundwork.added.drain(..)).enumerate() {
            let mut checksum = blake3::Hasher::new();
            self.replace(&self.path_of_segment(pass, checksums.len()), |file| {
                let written =
                    segment.drain(|chunk| checksum.write_all(chunk).and_then(|()| file.write_all(chunk)).ok());
                written.ok_or(io::ErrorKind::Other.into())
            })?;
            checksums.push(checksum.finalize().into());
            // These are left from an archive that this one replaces.
            _ = (checksums.len()..).try_for_each(|number| fs::remove_file(self.path_of_segment(pass, number)));
        }
        let content = postcard::to_allocvec(&(&self.root, inputs, analysis, groundwork)).map_err(io::Error::other)?;
        self.replace(&self.path, |file| {
            file.write_all(self.checksum(&content).as_bytes()).and_then(|()| file.write_all(&content))
        })?;
        prune(self.folder(), MOST_BYTES);
        Ok(())
    }

    /// The file appears whole or not at all, so runs need no lock.
    fn replace(&self, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.folder())?;
        write(&mut file)?;
        Ok(file.persist(path).map(drop)?)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn path_of_segment(&self, pass: usize, number: usize) -> PathBuf {
        self.path.with_extension(format!("{pass}.{number}"))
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
