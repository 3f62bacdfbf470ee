//! Finds the files that a try wrote.
//!
//! Nothing is deleted or moved to make room. A file is the work of a try if it is new, or if its
//! inode changed while the try ran. That time is the kernel's, and no program can set it back.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};

use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::capture::{Capture, Spool};
use crate::error::{Context, Result, fail};
use crate::mask::Masks;
use crate::signals;
use crate::system::CHUNK;

pub(crate) struct Artifacts(Vec<Pattern>);

/// The matching files at one moment, each under the path that its glob spells.
pub(crate) struct Snapshot(BTreeMap<PathBuf, Found>);

struct Pattern {
    text: String,
    /// The leading folders without wildcards, or the whole path if it has none.
    root: PathBuf,
    /// For paths below `root`.
    matcher: Option<GlobMatcher>,
    /// How far below `root` a match lies, if that is fixed.
    depth: Option<usize>,
    written: Cell<bool>,
}

struct Found {
    stamps: [Option<Stamp>; 2],
    patterns: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    len: u64,
    changed: Duration,
}

impl Artifacts {
    pub(crate) fn new(globs: &[String]) -> Result<Artifacts> {
        globs.iter().map(|glob| Pattern::new(glob)).collect::<Result<_>>().map(Artifacts)
    }

    /// Notes the files that exist, and waits until writing to one would change its time.
    pub(crate) fn before_try(&self, folder: &Path) -> Result<Snapshot> {
        let snapshot = self.snapshot(folder)?;
        if let Some(newest) = snapshot.0.values().flat_map(|found| found.stamps).flatten().map(|it| it.changed).max() {
            // A kernel's clock for files ticks every few milliseconds, and FAT's every two seconds.
            let tick = if newest.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(25) };
            // det-check: allow(time) it only decides how long to wait
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            signals::sleep((newest + tick).saturating_sub(now).min(tick))?;
        }
        Ok(snapshot)
    }

    pub(crate) fn written_since(
        &self,
        before: &Snapshot,
        folder: &Path,
        masks: &Masks,
    ) -> Result<Vec<(PathBuf, Capture)>> {
        let mut written = self.snapshot(folder)?.0;
        written.retain(|path, found| before.0.get(path).is_none_or(|earlier| earlier.stamps != found.stamps));
        if written.is_empty() {
            return Ok(Vec::new());
        }
        let mut spool = Spool::new()?;
        let mut captures = Vec::new();
        for (path, found) in written {
            found.patterns.iter().for_each(|&index| self.0[index].written.set(true));
            let mut recorder = spool.recorder(masks.masker(false));
            let result = read(&folder.join(&path), &mut |chunk| recorder.push(chunk));
            signals::check()?;
            result.could_not(format_args!("read the artifact `{}`", path.display()))?;
            captures.push((path, recorder.finish(false)));
        }
        Ok(captures)
    }

    pub(crate) fn never_written(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|pattern| !pattern.written.get()).map(|pattern| pattern.text.as_str())
    }

    fn snapshot(&self, folder: &Path) -> Result<Snapshot> {
        let mut files = BTreeMap::new();
        for (index, pattern) in self.0.iter().enumerate() {
            for path in pattern.files(folder)? {
                // A link counts as written when either it or its target is.
                let full = folder.join(&path);
                let stamps = [fs::symlink_metadata(&full).ok(), fs::metadata(&full).ok().filter(Metadata::is_file)]
                    .map(|metadata| metadata.map(Stamp::new));
                files.entry(path).or_insert(Found { stamps, patterns: Vec::new() }).patterns.push(index);
            }
        }
        Ok(Snapshot(files))
    }
}

impl Pattern {
    fn new(text: &str) -> Result<Pattern> {
        if text.is_empty() {
            return fail("`--artifact` needs a path or a glob, and was given an empty one");
        }
        let components = Path::new(text).components().filter(|component| *component != Component::CurDir);
        let is_literal = |component: &Component<'_>| {
            !component.as_os_str().as_encoded_bytes().iter().any(|it| b"*?[{\\".contains(it))
        };
        let root: PathBuf = components.clone().take_while(is_literal).collect();
        let rest: PathBuf = components.skip_while(is_literal).collect();
        let depth = rest.components().count();
        let rest = rest.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let glob = GlobBuilder::new(&rest).literal_separator(true).build();
        let glob = glob.could_not(format_args!("understand `--artifact {text}`"))?;
        let depth_is_open = rest.contains("**") || (rest.contains('{') && depth > 1);
        Ok(Pattern {
            text: text.to_owned(),
            root,
            matcher: (depth > 0).then(|| glob.compile_matcher()),
            depth: (!depth_is_open).then_some(depth),
            written: Cell::new(false),
        })
    }

    /// The files that match, and those in the folders that match.
    fn files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let root = folder.join(&self.root);
        let matches = |path: &Path| {
            let mut prefixes = path.strip_prefix(&root).unwrap_or(path).ancestors().filter(|it| *it != Path::new(""));
            self.matcher.as_ref().is_none_or(|matcher| prefixes.any(|prefix| matcher.is_match(prefix)))
        };
        let walk = WalkDir::new(&root).follow_root_links(root.is_dir()).sort_by_file_name().into_iter();
        let mut files = Vec::new();
        for entry in walk.filter_entry(|entry| Some(entry.depth()) != self.depth || matches(entry.path())) {
            signals::check()?;
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.io_error().is_some_and(is_absence) => continue,
                // A folder that the glob only passes through may well be someone else's.
                Err(error) if error.depth() > 0 && !error.path().is_some_and(matches) => continue,
                Err(error) => return Err(error).could_not(format_args!("search for `--artifact {}`", self.text)),
            };
            let is_walked_link = entry.depth() == 0 && root.is_dir();
            if (entry.file_type().is_file() || entry.file_type().is_symlink())
                && !is_walked_link
                && matches(entry.path())
            {
                let below = entry.path().strip_prefix(&root).unwrap_or(entry.path());
                files.push(self.root.components().chain(below.components()).collect());
            }
        }
        Ok(files)
    }
}

impl Stamp {
    fn new(metadata: Metadata) -> Stamp {
        let (inode, changed) = crate::system::version_of(&metadata);
        Stamp { inode, len: metadata.len(), changed }
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A link to anything but a file stands for its target's name. This stops early at a signal.
fn read(path: &Path, receive: &mut dyn FnMut(&[u8])) -> io::Result<()> {
    if !path.is_file() {
        receive(fs::read_link(path)?.as_os_str().as_encoded_bytes());
        return Ok(());
    }
    let mut file = File::open(path)?;
    let mut buffer = vec![0; CHUNK];
    while signals::check().is_ok() {
        match file.read(&mut buffer)? {
            0 => break,
            count => receive(&buffer[..count]),
        }
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn globs_select_files_and_the_contents_of_folders() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("out/deep")).unwrap();
        for file in ["a.txt", "b.log", "out/c.txt", "out/deep/d.txt"] {
            fs::write(folder.path().join(file), "").unwrap();
        }
        std::os::unix::fs::symlink("out/deep", folder.path().join("link")).unwrap();
        let files = |glob: &str| {
            let found = Artifacts::new(&[glob.to_owned()]).unwrap().snapshot(folder.path()).unwrap();
            found.0.keys().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(files("*.txt"), "a.txt");
        assert_eq!(files("./a.txt"), "a.txt");
        assert_eq!(files("**/*.txt"), "a.txt out/c.txt out/deep/d.txt");
        assert_eq!(files("*/*.txt"), "out/c.txt");
        assert_eq!(files("out/"), "out/c.txt out/deep/d.txt");
        assert_eq!(files("out/d*"), "out/deep/d.txt");
        assert_eq!(files("{b.log,out/c.txt}"), "b.log out/c.txt");
        assert_eq!(files("link"), "link/d.txt");
        assert_eq!(files("out/../?.log"), "out/../b.log");
        assert_eq!(files("missing/*") + &files("a.txt/*"), "");
        let absolute = folder.path().join("b.log");
        assert_eq!(files(&format!("{}/*.log", folder.path().display())), absolute.to_str().unwrap());
    }
}
