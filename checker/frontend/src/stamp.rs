//! What can be told about a file or a folder cheaply, to see later whether it has changed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Times count from the epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stamp {
    Absent,
    File {
        length: u64,
        modified: Duration,
        changed: Duration,
    },
    /// The hash of the names in it.
    Folder([u8; 32]),
}

/// A stamp, with what tells the same content under another stamp, as after a checkout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    stamp: Stamp,
    content: Option<[u8; 32]>,
}

/// The files that the checker writes. No build script or macro is taken to read them.
#[derive(Default)]
pub struct Outputs(BTreeSet<PathBuf>);

/// A list with a path on each line, which starts beside the target folder if it can.
const OUTPUTS: &str = "det-check/outputs";
const BASELINE: &str = "det-check-baseline.toml";

impl Stamp {
    pub fn of(path: &Path) -> Stamp {
        Stamp::without(path, &Outputs::default())
    }

    fn without(path: &Path, outputs: &Outputs) -> Stamp {
        let Ok(metadata) = fs::metadata(path) else { return Stamp::Absent };
        if !metadata.is_dir() {
            return Stamp::File { length: metadata.len(), modified: modified(&metadata), changed: changed(&metadata) };
        }
        let mut names: Vec<_> = fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.file_name()).collect();
        names.retain(|name| !outputs.ignores(&path.join(name)));
        names.sort();
        Stamp::Folder(blake3::hash(names.join(OsStr::new("/")).as_encoded_bytes()).into())
    }
}

impl Record {
    /// A file is read if its length is within the budget, which that uses up.
    pub(crate) fn of(path: &Path, outputs: &Outputs, budget: &mut u64) -> Record {
        let stamp = Stamp::without(path, outputs);
        let content = match stamp {
            Stamp::File { length, .. } if length <= *budget && path.is_file() => {
                *budget -= length;
                fs::read(path).ok().map(|it| blake3::hash(&it).into())
            }
            _ => None,
        };
        Record { stamp, content }
    }

    pub(crate) fn renewed(&self, path: &Path, outputs: &Outputs) -> Record {
        let mut budget = match self.stamp {
            _ if Stamp::without(path, outputs) == self.stamp => return self.clone(),
            Stamp::File { length, .. } if self.content.is_some() => length,
            _ => 0,
        };
        Record::of(path, outputs, &mut budget)
    }

    pub(crate) fn is_like(&self, other: &Record) -> bool {
        self.stamp == other.stamp || self.content.is_some() && self.content == other.content
    }

    pub(crate) fn is_at(&self, path: &Path, outputs: &Outputs) -> bool {
        self.renewed(path, outputs).is_like(self)
    }
}

impl Outputs {
    pub fn of(target_dir: &Path) -> Outputs {
        let list = fs::read_to_string(target_dir.join(OUTPUTS)).unwrap_or_default();
        Outputs(list.lines().map(|line| target_dir.with_file_name(line)).collect())
    }

    /// Adds a file for this run and later ones. The path is absolute.
    pub fn add(target_dir: &Path, path: &Path) {
        if !Outputs::of(target_dir).ignores(path) && !path.starts_with(target_dir) {
            let (list, path) =
                (target_dir.join(OUTPUTS), path.strip_prefix(target_dir.with_file_name("")).unwrap_or(path));
            let file = fs::create_dir_all(list.with_file_name(""))
                .and_then(|()| File::options().append(true).create(true).open(list));
            _ = file.and_then(|mut file| file.write_all(format!("{}\n", path.display()).as_bytes()));
        }
    }

    /// Also true of what editors and version control keep beside the files.
    pub fn ignores(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_scratch =
            name.starts_with(b".#") || [&b"~"[..], b".swp", b".swx"].iter().any(|suffix| name.ends_with(suffix));
        is_scratch || [BASELINE, ".git", ".hg", ".jj"].iter().any(|it| name == it.as_bytes()) || self.0.contains(path)
    }
}

/// Whether a file or folder may have been written at or after `start`.
pub(crate) fn is_written_since(path: &Path, start: Duration) -> bool {
    fs::metadata(path).is_ok_and(|metadata| {
        let time = changed(&metadata);
        // A file's clock lags by up to one tick, and some file systems keep only every other second.
        time + if time.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(10) } >= start
    })
}

fn modified(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

/// Unlike the time of modification, this one cannot be set back.
#[cfg(unix)]
fn changed(metadata: &Metadata) -> Duration {
    use std::os::unix::fs::MetadataExt;
    Duration::new(metadata.ctime().try_into().unwrap_or_default(), metadata.ctime_nsec().try_into().unwrap_or_default())
}

#[cfg(not(unix))]
fn changed(metadata: &Metadata) -> Duration {
    modified(metadata)
}
