//! Texts that are slow to make and the same for every workspace, kept in the user's cache folder.
//!
//! A name stands for all that its text is made from. Without the folder a run is only slower.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Absent if the entry is missing or damaged.
pub(crate) fn read(name: &str) -> Option<String> {
    read_at(&folder()?.join(name))
}

pub(crate) fn write(name: &str, text: &str) {
    _ = folder().map(|folder| write_at(&folder.join(name), text));
}

fn folder() -> Option<PathBuf> {
    let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let base = absolute("XDG_CACHE_HOME").or_else(|| absolute("LOCALAPPDATA"));
    Some(base.or_else(|| Some(absolute("HOME")?.join(in_home)))?.join("cargo-det-check"))
}

fn read_at(path: &Path) -> Option<String> {
    let mut bytes = fs::read(path).ok()?;
    let (text, checksum) = bytes.split_last_chunk::<{ blake3::OUT_LEN }>()?;
    let length = (blake3::hash(text) == *checksum).then_some(text.len())?;
    bytes.truncate(length);
    String::from_utf8(bytes).ok()
}

/// The entry appears whole or not at all, so runs need no lock.
fn write_at(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.write_all(blake3::hash(text.as_bytes()).as_bytes())?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/entry");
        write_at(&path, "fn a();").unwrap();
        assert_eq!(read_at(&path).as_deref(), Some("fn a();"));
        let whole = fs::read(&path).unwrap();
        for damaged in [&whole[1..], &whole[..whole.len() - 1], &[]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(read_at(&path), None);
        }
    }
}
