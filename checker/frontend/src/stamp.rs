//! What can be told about a file or a folder without reading any file.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::path::Path;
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

impl Stamp {
    pub fn of(path: &Path) -> Stamp {
        let Ok(metadata) = fs::metadata(path) else { return Stamp::Absent };
        if !metadata.is_dir() {
            return Stamp::File { length: metadata.len(), modified: modified(&metadata), changed: changed(&metadata) };
        }
        let mut names: Vec<_> = fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.file_name()).collect();
        names.retain(|name| !is_editors_scratch(name));
        names.sort();
        Stamp::Folder(blake3::hash(names.join(OsStr::new("/")).as_encoded_bytes()).into())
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

pub(crate) fn is_editors_scratch(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".#") || [&b"~"[..], b".swp", b".swx"].iter().any(|suffix| name.ends_with(suffix))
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
