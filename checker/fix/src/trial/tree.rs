//! Writes edits so that each file is whole at every moment, and takes back those that were not kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, process, thread};

use det_check_ir::edit::{self, Edit};
use det_check_report::{Report, printable, replace_file};
use det_check_rerun::shared::{Caught, catch_signals, check_signals};

use super::mirror::Mirror;
use crate::syntax::File;

const TICK: Duration = Duration::from_millis(20);

/// The files under trial. What is not kept is undone when this is dropped, and at Ctrl-C.
pub struct Tree {
    pending: Arc<Mutex<Changes>>,
    kept: Changes,
    mirror: Option<PathBuf>,
    _signals: Caught,
}

/// The old and the new text of each file.
type Changes = BTreeMap<PathBuf, (Arc<str>, String)>;

impl Tree {
    /// The mirror, if the files are in one, is removed at a signal too.
    pub fn new(mirror: Option<&Mirror>) -> Tree {
        let (pending, mirror) = (Arc::default(), mirror.map(|it| it.root.clone()));
        let (watched, folder, _signals) = (Arc::downgrade(&pending), mirror.clone(), catch_signals());
        // An analysis cannot be stopped, so this thread ends the process around it.
        // det-check: allow(concurrency) it only acts on a signal
        thread::spawn(move || {
            while watched.upgrade().map(|pending| end_if_signalled(&pending, folder.as_deref())).is_some() {
                thread::sleep(TICK);
            }
        });
        Tree { pending, kept: Changes::new(), mirror, _signals }
    }

    /// Writes and keeps an `allow` comment for each finding that can have one, and returns how many those are.
    pub fn add_allow(&mut self, report: &Report, files: &[File], reason: &str) -> Result<usize, String> {
        let is_editable = |id| files.iter().any(|it| it.id == id && it.protection().is_none() && is_writable(it));
        let (edits, count) = report.allow_comments(reason, &is_editable);
        self.write(&edits, files)?;
        self.keep();
        Ok(count)
    }

    pub fn edited_files(&self) -> usize {
        self.kept.len()
    }

    /// What was kept, for `patch -p1` in the folder `root`.
    pub fn diff(&self, root: &Path) -> String {
        let of_file = |(path, (old, new)): (&PathBuf, &(Arc<str>, String))| {
            let common = root.ancestors().position(|it| path.starts_with(it)).unwrap_or(0);
            let rest = path.strip_prefix(root.ancestors().nth(common).unwrap_or(root)).unwrap_or(path);
            let name =
                printable(&("../".repeat(common) + &rest.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")));
            let diff = similar::TextDiff::from_lines(&**old, new);
            diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
        };
        self.kept.iter().map(of_file).collect()
    }

    /// `edits` are sorted.
    pub(super) fn write(&mut self, edits: &[Edit], files: &[File]) -> Result<(), String> {
        let mut pending = lock(&self.pending);
        for edits in edits.chunk_by(|one, other| one.span.file == other.span.file) {
            let Some(file) = files.iter().find(|it| it.id == edits[0].span.file) else { continue };
            let new = edit::apply(&file.text, edits);
            exchange(&file.path, &file.text, &new)?;
            pending.insert(file.path.clone(), (file.text.clone(), new));
        }
        Ok(())
    }

    pub(super) fn keep(&mut self) {
        for (path, (old, new)) in std::mem::take(&mut *lock(&self.pending)) {
            self.kept.entry(path).or_insert((old, String::new())).1 = new;
        }
    }

    pub(super) fn undo(&mut self) -> Result<(), String> {
        undo(&mut lock(&self.pending))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        end_if_signalled(&self.pending, self.mirror.as_deref());
        _ = self.undo();
    }
}

pub(super) fn is_writable(file: &File) -> bool {
    // det-check: allow(fs-metadata) a read-only file is the user's way to protect it
    file.path.metadata().is_ok_and(|it| !it.permissions().readonly())
}

fn end_if_signalled(pending: &Mutex<Changes>, mirror: Option<&Path>) {
    if let Err(det_check_rerun::Error::Interrupted { signal, .. }) = check_signals() {
        let mut pending = lock(pending);
        _ = undo(&mut pending);
        // The thread that runs Cargo needs a moment to stop it.
        thread::sleep(TICK * 5);
        mirror.iter().for_each(|it| _ = fs::remove_dir_all(it));
        process::exit(128 + signal);
    }
}

/// Goes on after a failure, and returns the first.
fn undo(pending: &mut Changes) -> Result<(), String> {
    let results: Vec<_> = std::mem::take(pending).iter().map(|(path, (old, new))| exchange(path, new, old)).collect();
    results.into_iter().collect()
}

/// What somebody else has saved meanwhile is never overwritten.
fn exchange(path: &Path, expected: &str, new: &str) -> Result<(), String> {
    if !fs::read(path).is_ok_and(|it| it == expected.as_bytes()) {
        return Err(format!("{} was changed while it was being fixed\nhelp: review it, and run again", path.display()));
    }
    replace_file(path, new)
        .map_err(|error| format!("cannot write {}: {error}\nhelp: make its folder writable", path.display()))
}

fn lock(pending: &Mutex<Changes>) -> MutexGuard<'_, Changes> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}
