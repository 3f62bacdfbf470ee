//! A stand-in for the file system in which edits can be tried, so that `--diff` leaves the user's files alone.
//!
//! It has copies of the given files, real folders on the way to them, and links to everything else. So any relative path
//! leads where it did, and no large folder is copied.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

pub struct Mirror {
    _folder: TempDir,
    pub(super) root: PathBuf,
}

impl Mirror {
    /// The paths are absolute.
    pub fn of(files: &BTreeSet<PathBuf>) -> Result<Mirror, String> {
        Mirror::make(files).map_err(|error| {
            let remedy = "make room in the temporary folder; on Windows, links need developer mode";
            format!("cannot make a trial copy of the workspace: {error}\nhelp: {remedy}")
        })
    }

    pub fn path(&self, real: &Path) -> PathBuf {
        let names = real.components().filter(|it| !matches!(it, Component::Prefix(_) | Component::RootDir));
        self.root.join(names.collect::<PathBuf>())
    }

    fn make(files: &BTreeSet<PathBuf>) -> io::Result<Mirror> {
        // det-check: allow(random) what is shown has paths relative to the workspace
        let folder = tempfile::Builder::new().prefix("det-check-trial").tempdir()?;
        let mirror = Mirror { root: dunce::canonicalize(folder.path())?, _folder: folder };
        let folders: BTreeSet<&Path> = files.iter().flat_map(|it| it.ancestors().skip(1)).collect();
        for folder in &folders {
            fs::create_dir_all(mirror.path(folder))?;
            // A folder above the workspace may be closed to listing.
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
            for real in entries.collect::<BTreeSet<_>>() {
                if files.contains(&real) {
                    fs::copy(&real, mirror.path(&real))?;
                } else if !folders.contains(real.as_path()) && !mirror.root.starts_with(&real) {
                    link(&real, mirror.path(&real))?;
                }
            }
        }
        Ok(mirror)
    }
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;

#[cfg(windows)]
fn link(real: &Path, link: PathBuf) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if real.is_dir() { symlink_dir(real, link) } else { symlink_file(real, link) }
}
