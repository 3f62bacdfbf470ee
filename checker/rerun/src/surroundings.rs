//! What is changed on purpose between tries: environment variables and the working folder.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Context, Result};
use crate::plan::{Plan, VariedVariable};
use crate::signals;

/// The one try in which a variable with made-up values is not set at all. It is not among the first
/// two, so that even the shortest run sees two values.
const TRY_WITHOUT_VARIABLES: u32 = 3;

const PREFIX: &str = "det-check-rerun-";

pub(crate) struct Surroundings {
    /// `None` unsets the variable.
    pub(crate) variables: Vec<(String, Option<OsString>)>,
    /// The copy to start in.
    pub(crate) copy: Option<PathBuf>,
    /// Holds the copy, and the folders that variables name, until the try is over.
    folder: Option<TempDir>,
}

// det-check: allow(random, env) a temporary folder needs a new name in the place that the user chose
pub(crate) fn temporary_folder() -> Result<TempDir> {
    let parent = std::env::temp_dir();
    let folder =
        dunce::canonicalize(&parent).and_then(|parent| tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent));
    folder.could_not(format_args!("create a folder in `{}` (set TMPDIR to a writable folder)", parent.display()))
}

impl Surroundings {
    /// Tries are numbered from 1, and a number always stands for the same values.
    pub(crate) fn of_try(number: u32, plan: &Plan) -> Result<Surroundings> {
        let mut surroundings = Surroundings { variables: Vec::new(), copy: None, folder: None };
        for (index, VariedVariable { name, values }) in plan.vary_env.iter().enumerate() {
            let value = if !values.is_empty() {
                Some(values[(number as usize - 1) % values.len()].clone().into())
            } else if names_a_folder(name) {
                Some(surroundings.new_folder(&format!("folder-{index}"))?.into())
            } else {
                (number != TRY_WITHOUT_VARIABLES).then(|| made_up_value(name, number).into())
            };
            surroundings.variables.push((name.clone(), value));
        }
        if let Some(original) = &plan.in_copy {
            let copy = surroundings.new_folder("copy")?;
            let result = copy_shuffled(original, &copy, &mut fastrand::Rng::with_seed(number.into()));
            signals::check()?;
            result.could_not(format_args!("copy `{}`", original.display()))?;
            surroundings.copy = Some(copy);
        }
        Ok(surroundings)
    }

    fn new_folder(&mut self, name: &str) -> Result<PathBuf> {
        let parent = match &self.folder {
            Some(parent) => parent,
            None => self.folder.insert(temporary_folder()?),
        };
        let folder = parent.path().join(name);
        fs::create_dir(&folder).could_not(format_args!("create `{}`", folder.display()))?;
        Ok(folder)
    }
}

/// A number in one of these would only make the command fail.
fn names_a_folder(name: &str) -> bool {
    matches!(name, "HOME" | "TMP" | "TEMP" | "TMPDIR") || name.ends_with("_DIR") || name.ends_with("_HOME")
}

/// Digits, since they pass for a name, a seed and a time. They fit in an `i32`.
fn made_up_value(name: &str, number: u32) -> String {
    let seed = name.bytes().fold(u64::from(number), |seed, byte| seed.wrapping_mul(257).wrapping_add(byte.into()));
    // The length varies too, while the end keeps the values of any two tries apart.
    let mut rng = fastrand::Rng::with_seed(seed);
    let digits = rng.u32(1..=5);
    format!("{}{:04}", rng.u32(1..10u32.pow(digits)), number % 10_000)
}

/// Some file systems list a folder by the age of its entries, which the shuffle varies. This stops
/// early at a signal.
fn copy_shuffled(original: &Path, copy: &Path, rng: &mut fastrand::Rng) -> io::Result<()> {
    let mut pending = vec![(original.to_owned(), copy.to_owned())];
    while let Some((original, copy)) = pending.pop() {
        let mut entries = fs::read_dir(original)?.collect::<io::Result<Vec<_>>>()?;
        // The temporary folder may lie inside the original, and must not be copied into itself.
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
        entries.sort_by_key(fs::DirEntry::file_name);
        rng.shuffle(&mut entries);
        for entry in entries.into_iter().take_while(|_| signals::check().is_ok()) {
            let (from, to, kind) = (entry.path(), copy.join(entry.file_name()), entry.file_type()?);
            if kind.is_dir() {
                fs::create_dir(&to)?;
                pending.push((from, to));
            } else if kind.is_symlink() {
                crate::system::copy_link(&from, &to)?;
            } else if kind.is_file() {
                let named = |error: io::Error| io::Error::new(error.kind(), format!("`{}`: {error}", from.display()));
                fs::copy(&from, to).map_err(named)?;
            }
        }
    }
    Ok(())
}
