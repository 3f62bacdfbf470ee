//! Keeps a folder of cached files from growing without bound.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST_REST: Duration = Duration::from_secs(30 * DAY.as_secs());

/// Removes the files that have not been used for a month, and then those used longest ago until the others fit. The newest
/// always stays. This also removes, in time, what a killed run has left.
// det-check: allow(time, fs-metadata) the clock only decides what must be computed again
pub fn prune(folder: &Path, most_bytes: u64) {
    let describe = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().ok().filter(|it| it.is_file())?;
        Some((metadata.modified().ok()?, entry.into_path(), metadata.len()))
    };
    let mut files: Vec<_> =
        WalkDir::new(folder).sort_by_file_name().into_iter().flatten().filter_map(describe).collect();
    files.sort();
    let mut total = 0;
    for (rank, (used, path, bytes)) in files.iter().rev().enumerate() {
        total += bytes;
        if rank > 0 && (total > most_bytes || used.elapsed().is_ok_and(|it| it > LONGEST_REST)) {
            _ = std::fs::remove_file(path);
        }
    }
}

/// Notes that a file is still of use.
// det-check: allow(time, fs-metadata) the clock only decides what must be computed again
pub fn mark_used(path: &Path) {
    let age = path.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
    if age.is_some_and(|it| it > DAY) {
        _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_files_go_and_then_the_least_used() {
        let folder = tempfile::tempdir().unwrap();
        let path = |days: u32| folder.path().join(days.to_string());
        for days in [0, 2, 3, 20, 40] {
            std::fs::write(path(days), "0123456789").unwrap();
            File::options().write(true).open(path(days)).unwrap().set_modified(SystemTime::now() - DAY * days).unwrap();
        }
        let left = || [0, 2, 3, 20, 40].map(|days| path(days).exists());
        prune(folder.path(), 1000);
        assert_eq!(left(), [true, true, true, true, false]);
        mark_used(&path(20));
        prune(folder.path(), 30);
        assert_eq!(left(), [true, true, false, true, false]);
    }
}
