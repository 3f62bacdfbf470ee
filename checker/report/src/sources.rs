//! The files that spans point into, and positions in them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use det_check_ir::{FileId, Span};

use crate::text::printable;

/// Every file that a finding or a `det-check:` comment can be in.
#[derive(Clone, Debug)]
pub struct Sources {
    workspace_root: PathBuf,
    repository_root: PathBuf,
    files: BTreeMap<FileId, SourceFile>,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub(crate) path: PathBuf,
    pub(crate) text: Arc<str>,
    pub(crate) package: Option<String>,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    /// `path` is absolute, `text` is what spans count bytes of, and `package` is the workspace
    /// member that the file belongs to.
    pub fn new(path: PathBuf, text: impl Into<Arc<str>>, package: Option<String>) -> SourceFile {
        SourceFile { path, text: text.into(), package, line_starts: OnceLock::new() }
    }

    /// The first line starts after a byte-order mark, which editors give no column.
    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let first = if self.text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
            std::iter::once(first).chain(self.text.match_indices('\n').map(|(offset, _)| offset + 1)).collect()
        })
    }

    pub(crate) fn line_index(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// The bytes of a line, without its line ending.
    pub(crate) fn line_range(&self, index: usize) -> Range<usize> {
        let starts = self.line_starts();
        let start = starts.get(index).copied().unwrap_or(self.text.len());
        let end = starts.get(index + 1).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len()
    }

    /// The bytes of `span`, moved onto character boundaries inside the text.
    pub(crate) fn range(&self, span: Span) -> Range<usize> {
        let start = self.text.floor_char_boundary(span.start as usize).max(self.line_starts()[0]);
        start..self.text.ceil_char_boundary(span.end as usize).max(start)
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let index = self.line_index(offset);
        Position { line: index + 1, column: self.text[self.line_starts()[index]..offset].chars().count() + 1 }
    }
}

impl Sources {
    /// Paths are shown relative to `workspace_root`, and given to GitHub relative to
    /// `repository_root`.
    pub fn new(workspace_root: PathBuf, repository_root: PathBuf) -> Sources {
        Sources { workspace_root, repository_root, files: BTreeMap::new() }
    }

    pub fn insert(&mut self, id: FileId, file: SourceFile) {
        self.files.insert(id, file);
    }

    /// Adds a file that the compiler does not read.
    pub(crate) fn push(&mut self, file: SourceFile) -> FileId {
        let id = (0..=u32::MAX).rev().map(FileId).find(|id| !self.files.contains_key(id));
        let id = id.expect("there are fewer files than handles");
        self.insert(id, file);
        id
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        self.files.iter().map(|(id, file)| (*id, file))
    }

    /// A finding in a file that was not handed over is still worth showing, so it gets an empty one.
    pub(crate) fn file(&self, id: FileId) -> &SourceFile {
        static UNKNOWN: OnceLock<SourceFile> = OnceLock::new();
        self.files.get(&id).unwrap_or_else(|| UNKNOWN.get_or_init(|| SourceFile::new("<unknown>".into(), "", None)))
    }

    pub(crate) fn text(&self, span: Span) -> &str {
        let file = self.file(span.file);
        &file.text[file.range(span)]
    }

    /// The position of the span's first character, and the one after its last.
    pub(crate) fn region(&self, span: Span) -> (Position, Position) {
        let file = self.file(span.file);
        let range = file.range(span);
        (file.position(range.start), file.position(range.end))
    }

    pub(crate) fn workspace_root(&self) -> &Path {
        &self.workspace_root
    }

    pub(crate) fn workspace_path(&self, id: FileId) -> String {
        relative(&self.file(id).path, &self.workspace_root)
    }

    pub(crate) fn repository_path(&self, id: FileId) -> String {
        relative(&self.file(id).path, &self.repository_root)
    }

    /// The path for a terminal. It can start a line, where a leading `::` is a workflow command.
    pub(crate) fn shown_path(&self, id: FileId) -> String {
        let path = printable(&self.workspace_path(id));
        if path.trim_start().starts_with("::") { format!("./{path}") } else { path }
    }

    /// `src/main.rs:3:14`.
    #[doc(hidden)]
    pub fn place(&self, span: Span) -> String {
        let (start, _) = self.region(span);
        format!("{}:{}:{}", self.shown_path(span.file), start.line, start.column)
    }

    /// Orders spans by path, since the order of file handles is an accident of loading.
    pub(crate) fn sort_key(&self, span: Span) -> (&Path, u32, u32) {
        (&self.file(span.file).path, span.start, span.end)
    }
}

/// Both count from 1, and columns count code points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) column: usize,
}

/// With forward slashes. A path outside `root` stays absolute.
fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
