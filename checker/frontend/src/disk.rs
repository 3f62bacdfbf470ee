//! Reads source files, and tells whether one is still what it was.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::{Error, limits};

/// What name resolution found at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Content {
    Absent,
    /// A file whose text nothing asked for.
    Unread,
    Unreadable,
    /// The hash of the text.
    Text([u8; 32]),
    /// A link to a folder that a path left by `..`, and where it led.
    Link(PathBuf),
}

impl Content {
    pub(crate) fn of_text(text: &[u8]) -> Content {
        Content::Text(blake3::hash(text).into())
    }

    pub(crate) fn is_at(&self, path: &Path) -> bool {
        match self {
            Content::Absent => !path.is_file(),
            Content::Unread => path.is_file(),
            Content::Unreadable => path.is_file() && read(path).is_err(),
            Content::Text(_) => path.is_file() && fs::read(path).is_ok_and(|text| Content::of_text(&text) == *self),
            Content::Link(target) => dunce::canonicalize(path).is_ok_and(|it| it == *target),
        }
    }
}

pub(crate) fn read(path: &Path) -> Result<Arc<str>, Error> {
    let text = read_text(path)?;
    limits::check_nesting(&text).map_err(|(offset, problem)| {
        Error::at(path, &text, offset, &problem, "split it into several statements or functions")
    })?;
    Ok(text)
}

pub(crate) fn read_text(path: &Path) -> Result<Arc<str>, Error> {
    let cannot_read = |error| Error::io("read", path, &error);
    if fs::metadata(path).map_err(cannot_read)?.len() > limits::MAX_FILE_BYTES {
        let problem = format!("{} is larger than the limit of {} MiB", path.display(), limits::MAX_FILE_BYTES >> 20);
        return Err(Error::new(problem, "split it into modules, or load its data with `include_bytes!`"));
    }
    let text = String::from_utf8(fs::read(path).map_err(cannot_read)?).map_err(|error| {
        let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::at(path, &valid, valid.len(), "the file is not valid UTF-8", "save it as UTF-8")
    })?;
    Ok(text.into())
}

pub(crate) fn cargo_home() -> Option<PathBuf> {
    let chosen = env::var_os("CARGO_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    std::path::absolute(chosen.or_else(|| Some(env::home_dir()?.join(".cargo")))?).ok()
}

/// The file in which Cargo keeps the output of the build script that has this `OUT_DIR`.
pub(crate) fn printed_by_script(generated: &Path) -> PathBuf {
    // Cargo's new layout of the build folder has the second name.
    let [usual, new] = ["output", "run/stdout"].map(|name| generated.with_file_name(name));
    if new.is_file() && !usual.is_file() { new } else { usual }
}

/// Where Cargo looks for its configuration, the nearest first.
pub(crate) fn cargo_configurations() -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let folders = here.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home());
    folders.flat_map(|it| [it.join("config"), it.join("config.toml")]).collect()
}

/// Whether the path is in a package that Cargo has downloaded.
pub fn is_download(path: &Path) -> bool {
    cargo_home().is_some_and(|home| is_downloaded(path, &home))
}

/// Cargo takes such a package never to change.
pub(crate) fn is_downloaded(package: &Path, cargo_home: &Path) -> bool {
    ["registry/src", "git/checkouts"].iter().any(|folder| package.starts_with(cargo_home.join(folder)))
}
