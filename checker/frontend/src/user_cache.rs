//! Texts that are slow to make and the same for every workspace, kept in the user's cache folder.
//!
//! A name stands for all that its text is made from. Without the folder a run is only slower.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{env, fs};

use crate::pruning::{mark_used, prune};
use crate::stamp::Stamp;

const MOST_BYTES: u64 = 512 << 20;

/// Absent if the entry is missing or damaged.
pub(crate) fn read(name: &str) -> Option<String> {
    let path = folder()?.join(name);
    read_at(&path).inspect(|_| mark_used(&path))
}

pub(crate) fn write(name: &str, text: &str) {
    static PRUNED: Once = Once::new();
    let Some(folder) = folder() else { return };
    PRUNED.call_once(|| prune(&folder, MOST_BYTES));
    _ = write_at(&folder.join(name), text);
}

/// The hash of this executable, which is the same after it has been installed again.
pub(crate) fn checker_identity() -> Option<String> {
    let path = env::current_exe().ok()?;
    let name = format!("checkers/{}", blake3::hash(format!("{:?}", (&path, Stamp::of(&path))).as_bytes()));
    read(&name).or_else(|| {
        let hash = blake3::Hasher::new().update_reader(fs::File::open(&path).ok()?).ok()?.finalize().to_string();
        write(&name, &hash);
        Some(hash)
    })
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
