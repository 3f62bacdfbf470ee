//! Source files, read from disk when name resolution first reaches them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use ra_ap_base_db::FileText;
use ra_ap_syntax::TextRange;
use ra_ap_vfs::FileId;
use rustc_hash::FxHashMap;
use salsa::Durability;

use crate::dependencies::Package;
use crate::disk::{self, Content};
use crate::stdlib::{self, Library};
use crate::variables::Variables;
use crate::{Error, limits, mending, outline};

/// A longer file of a dependency is generated, and only its declarations are read.
const LONGEST_OPEN_FILE: usize = 1 << 20;

/// The numbers of files depend on which thread came first, so they never leave this crate.
pub(crate) struct Files {
    /// Files that exist only in memory, by their path under `built_in_root`.
    built_in: Arc<Library>,
    built_in_root: PathBuf,
    cargo_home: Option<PathBuf>,
    /// Where the build scripts of downloaded crates write.
    generated: Vec<PathBuf>,
    open: Vec<Package>,
    pub(crate) view: View,
    table: Mutex<Table>,
}

/// What only an earlier attempt at loading can tell.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub(crate) with_vector_code: bool,
    /// Spans may point into downloaded files, so those cannot be reduced to outlines.
    pub(crate) with_whole_downloads: bool,
    /// The rules of each macro that expands without end, which the parser is not shown.
    pub(crate) hidden: BTreeSet<(PathBuf, usize, usize)>,
}

pub(crate) struct File {
    pub(crate) path: PathBuf,
    pub(crate) input: OnceLock<FileText>,
    content: OnceLock<Result<Arc<str>, Error>>,
    hashed: OnceLock<Content>,
    /// How the text that the parser sees differs.
    pub(crate) pieces: OnceLock<mending::Pieces>,
}

impl File {
    fn unread(path: PathBuf, input: OnceLock<FileText>) -> Arc<File> {
        Arc::new(File { path, input, content: OnceLock::new(), hashed: OnceLock::new(), pieces: OnceLock::new() })
    }

    fn as_input(&self) -> Content {
        match self.content.get() {
            None => Content::Unread,
            Some(Err(_)) => Content::Unreadable,
            Some(Ok(text)) => self.hashed.get_or_init(|| Content::of_text(text.as_bytes())).clone(),
        }
    }
}

#[derive(Default)]
struct Table {
    files: Vec<Arc<File>>,
    /// Holds `None` for a path that was looked for in vain.
    by_path: FxHashMap<PathBuf, Option<FileId>>,
    /// Each link that a path left by `..`, and where it led.
    links: BTreeMap<PathBuf, PathBuf>,
    is_edited: bool,
}

impl Files {
    pub(crate) fn new(
        built_in: Arc<Library>,
        built_in_root: PathBuf,
        generated: Vec<PathBuf>,
        open: Vec<Package>,
        view: View,
    ) -> Files {
        Files {
            built_in,
            built_in_root,
            cargo_home: disk::cargo_home(),
            generated,
            open,
            view,
            table: Mutex::default(),
        }
    }

    pub(crate) fn find(&self, path: &Path) -> Option<FileId> {
        let path = self.normalize(path);
        let mut table = self.table();
        if let Some(&known) = table.by_path.get(&path) {
            return known;
        }
        let exists = if self.is_built_in(&path) { self.built_in_text(&path).is_some() } else { path.is_file() };
        let id = exists.then(|| FileId::from_raw(table.files.len() as u32));
        if exists {
            table.files.push(File::unread(path.clone(), OnceLock::new()));
        }
        table.by_path.insert(path, id);
        id
    }

    pub(crate) fn find_built_in(&self, name: &str) -> Option<FileId> {
        self.find(&self.built_in_root.join(name))
    }

    /// The files of a standard crate that every platform uses. They come backwards, so as to meet
    /// a thread that goes through them in order, and not to chase it.
    pub(crate) fn portable_files_of(&self, krate: &str) -> impl Iterator<Item = FileId> {
        let names = self.built_in.keys().rev().filter(move |name| name.split('/').next() == Some(krate));
        names.filter(|name| stdlib::is_on_every_platform(name)).filter_map(|name| self.find_built_in(name))
    }

    pub(crate) fn get(&self, id: FileId) -> Arc<File> {
        self.table().files[id.index() as usize].clone()
    }

    /// The text exactly as it is on disk.
    pub(crate) fn text(&self, id: FileId) -> Result<Arc<str>, Error> {
        let file = self.get(id);
        let load = || match self.built_in_text(&file.path) {
            Some(text) => Ok(text.into()),
            None if self.is_library_source(&file.path) => disk::read_text(&file.path),
            None => disk::read(&file.path),
        };
        file.content.get_or_init(load).clone()
    }

    /// An unreadable file counts as empty here, and is reported if it turns out to be code.
    pub(crate) fn parser_text(&self, id: FileId) -> String {
        let mut text = self.text(id).map(|text| for_parser(&text)).unwrap_or_default();
        let path = &self.get(id).path;
        if self.is_library_source(path) {
            let is_tractable = |text: &str| text.len() <= LONGEST_OPEN_FILE && limits::check_nesting(text).is_ok();
            if !(self.name_in_package(path).is_some() && is_tractable(&text)) {
                text = outline::of_download(&text);
                // Only what the parser gets has to be within the limits, and that is far less to go through.
                if limits::check_nesting(&text).is_err() {
                    text.clear();
                }
            }
        } else if !self.is_built_in(path) && path.extension() == Some("rs".as_ref()) {
            let (mended, pieces) = mending::mend(text);
            text = mended;
            _ = self.get(id).pieces.set(pieces);
        }
        for range in self.hidden_in(id) {
            if text.get(range.clone()).is_some() {
                text.replace_range(range.clone(), &" ".repeat(range.len()));
            }
        }
        text
    }

    /// The place on disk of a range of what the parser sees.
    pub(crate) fn original(&self, id: FileId, range: TextRange) -> Range<u32> {
        let range = range.start().into()..range.end().into();
        self.get(id).pieces.get().map_or(range.clone(), |it| it.original(range))
    }

    pub(crate) fn hidden_in(&self, id: FileId) -> impl Iterator<Item = Range<usize>> {
        let file = self.get(id);
        self.view.hidden.iter().filter(move |(path, ..)| *path == file.path).map(|&(_, start, end)| start..end)
    }

    /// What was at each path on disk that has been read or looked for.
    pub(crate) fn inputs(&self) -> BTreeMap<PathBuf, Content> {
        let table = self.table();
        let content =
            |id: &Option<FileId>| id.map_or(Content::Absent, |id| table.files[id.index() as usize].as_input());
        let on_disk = table.by_path.iter().filter(|(path, _)| !self.is_built_in(path));
        let links = table.links.iter().map(|(link, target)| (link.clone(), Content::Link(target.clone())));
        on_disk.map(|(path, id)| (path.clone(), content(id))).chain(links).collect()
    }

    /// The variables that the files which have been read ask for.
    pub(crate) fn variables(&self) -> Variables {
        let mut variables = Variables::default();
        for file in self.table().files.iter().filter(|it| !self.is_built_in(&it.path)) {
            let text = file.content.get().and_then(|it| it.as_deref().ok()).unwrap_or_default();
            variables.add_macro_calls(text, !self.belongs_to_download(&file.path));
        }
        variables
    }

    /// Forgets the text of a file, so that it is read again. Absent for a path that held none.
    pub(crate) fn forget(&self, path: &Path) -> Option<FileId> {
        let mut table = self.table();
        let id = (*table.by_path.get(path)?)?;
        table.is_edited = true;
        let file = &mut table.files[id.index() as usize];
        *file = File::unread(file.path.clone(), file.input.clone());
        Some(id)
    }

    /// Whether any file has been read a second time.
    pub(crate) fn is_edited(&self) -> bool {
        self.table().is_edited
    }

    /// After an edit, what depends only on durable files need not even be verified.
    pub(crate) fn durability(&self, path: &Path) -> Durability {
        if self.is_built_in(path) || self.is_downloaded(path) { Durability::HIGH } else { Durability::LOW }
    }

    pub(crate) fn is_downloaded(&self, path: &Path) -> bool {
        self.cargo_home.as_ref().is_some_and(|home| disk::is_downloaded(path, home))
    }

    /// Whether a downloaded crate has this file or generates it.
    pub(crate) fn belongs_to_download(&self, path: &Path) -> bool {
        self.is_downloaded(path) || self.generated.iter().any(|folder| path.starts_with(folder))
    }

    /// The name of a file of a dependency that is read whole.
    pub(crate) fn name_in_package(&self, path: &Path) -> Option<String> {
        self.open.iter().filter_map(|package| package.name_of(path)).min_by_key(|name| name.matches('/').count())
    }

    /// Whether the file is reduced to an outline, unless its package is read whole.
    fn is_library_source(&self, path: &Path) -> bool {
        !self.view.with_whole_downloads && self.belongs_to_download(path) && path.extension() == Some("rs".as_ref())
    }

    pub(crate) fn is_built_in(&self, path: &Path) -> bool {
        path.starts_with(&self.built_in_root)
    }

    fn built_in_text(&self, path: &Path) -> Option<&str> {
        let name = path.strip_prefix(&self.built_in_root).ok()?.to_str()?.replace('\\', "/");
        self.built_in
            .get(&name)
            .filter(|_| self.view.with_vector_code || !stdlib::is_vector_code(&name))
            .map(String::as_str)
    }

    /// Removes each `..`, so that one file has one path, and keeps links unless one is left by `..`.
    fn normalize(&self, path: &Path) -> PathBuf {
        let mut normal = PathBuf::new();
        for component in path.components() {
            if component != Component::ParentDir {
                normal.push(component);
                continue;
            }
            if !self.is_built_in(&normal) && normal.is_symlink() {
                let target = dunce::canonicalize(&normal).unwrap_or_else(|_| normal.clone());
                self.table().links.insert(normal, target.clone());
                normal = target;
            }
            normal.pop();
        }
        normal
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Hides a byte-order mark and CRLF line ends from the parser, and keeps every offset as it is.
pub(crate) fn for_parser(text: &str) -> String {
    // The space follows the line end, because a backslash in a string must be followed by one.
    let text = text.replace("\r\n", "\n ");
    match text.strip_prefix('\u{feff}') {
        Some(rest) => format!("   {rest}"),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_parser_sees_the_same_offsets() {
        let text = "\u{feff}fn a() {\r\n\"x\\\r\ny\" }\r\n";
        let seen = super::for_parser(text);
        assert_eq!(seen, "   fn a() {\n \"x\\\n y\" }\n ");
        assert_eq!(seen.find('y'), text.find('y'));
    }
}
