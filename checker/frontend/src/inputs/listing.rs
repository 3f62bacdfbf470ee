//! Lists the files and the variables that Cargo, a build script or a proc macro may read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use det_check_ir::CrateKind;
use walkdir::{DirEntry, WalkDir};

use crate::build::Unit;
use crate::stamp::{Outputs, Record};
use crate::variables::Variables;
use crate::{Project, disk};

/// A folder with more entries than this is too slow to verify.
const MAX_TREE_ENTRIES: usize = 100_000;
/// The files after so many bytes are known by their stamps alone.
const MOST_HASHED_BYTES: u64 = 128 << 20;

pub(super) struct Listing<'a> {
    project: &'a Project,
    outputs: &'a Outputs,
    pub(super) paths: BTreeSet<PathBuf>,
    pub(super) variables: Variables,
    pub(super) is_complete: bool,
}

impl<'a> Listing<'a> {
    pub(super) fn new(project: &'a Project, outputs: &'a Outputs) -> Listing<'a> {
        Listing { project, outputs, paths: BTreeSet::new(), variables: Variables::default(), is_complete: true }
    }

    pub(super) fn records(&self) -> BTreeMap<PathBuf, Record> {
        let mut budget = MOST_HASHED_BYTES;
        self.paths.iter().map(|path| (path.clone(), Record::of(path, self.outputs, &mut budget))).collect()
    }

    pub(super) fn add_configuration(&mut self) {
        let here = env::current_dir().unwrap_or_default();
        for name in ["rust-toolchain", "rust-toolchain.toml"] {
            self.paths.extend(here.ancestors().map(|folder| folder.join(name)));
        }
        let given = self.project.settings().filter_map(|it| it.strip_prefix("--config=")).map(|it| here.join(it));
        for path in disk::cargo_configurations().into_iter().chain(given) {
            // What a configuration includes is left for Cargo to find, on every run.
            let text = fs::read_to_string(&path).unwrap_or_default();
            let is_include = |line: &str| line.trim_start_matches([' ', '\t', '[', '"', '\'']).starts_with("include");
            self.is_complete &= !text.lines().any(is_include);
            self.paths.insert(path);
        }
    }

    /// The files that the compiler listed for a unit that it really compiled.
    pub(super) fn add_compiled_sources(&mut self, Unit { invocation, kind, .. }: &Unit) {
        if invocation.is_check {
            return;
        }
        let listing = fs::read_to_string(invocation.out_dir.join(invocation.stem() + ".d")).unwrap_or_default();
        let names = listing.lines().filter(|line| !line.starts_with("# ")).filter_map(|line| line.strip_suffix(':'));
        let paths: Vec<PathBuf> = names.map(|name| invocation.cwd.join(name.replace("\\ ", " "))).collect();
        self.is_complete &= !paths.is_empty();
        let read = listing.lines().filter_map(|line| line.strip_prefix("# env-dep:")?.split('=').next());
        self.variables.names.extend(read.map(str::to_owned));
        // Nothing tells which variables a proc macro reads, but their names must be in its source.
        for path in paths.iter().filter(|_| *kind == CrateKind::ProcMacro) {
            self.variables.add_strings(&fs::read_to_string(path).unwrap_or_default());
        }
        self.paths.extend(paths);
    }

    /// Follows Cargo's rule: a script that names nothing to watch depends on its whole package.
    pub(super) fn add_script_inputs(&mut self, package: &Path, generated: &Path, is_local: bool) {
        let printed = disk::printed_by_script(generated);
        let text = fs::read(&printed).inspect_err(|_| self.is_complete = false).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let conditions = text
            .lines()
            .filter_map(|line| line.trim().strip_prefix("cargo:")?.trim_start_matches(':').strip_prefix("rerun-if-"));
        let conditions: Vec<&str> = conditions.collect();
        self.variables
            .names
            .extend(conditions.iter().filter_map(|it| it.strip_prefix("env-changed=")).map(str::to_owned));
        let paths = conditions.iter().filter_map(|it| it.strip_prefix("changed=")).map(|name| package.join(name));
        for path in paths.filter(|path| is_local || !path.starts_with(package) || !path.exists()) {
            // A script that names a missing file is run every time.
            self.is_complete &= path.exists();
            self.add_tree(&path);
        }
        if conditions.is_empty() && is_local {
            self.add_tree(package);
        }
        self.paths.insert(printed);
    }

    pub(super) fn add_tree(&mut self, root: &Path) {
        let target_dir = &self.project.target_dir;
        let is_wanted = |entry: &DirEntry| {
            let is_tool_folder = || entry.path() == target_dir || entry.path().join("CACHEDIR.TAG").exists();
            let is_skipped = self.outputs.ignores(entry.path()) || entry.file_type().is_dir() && is_tool_folder();
            entry.depth() == 0 || !is_skipped
        };
        // det-check: allow(fs-order) the paths form a set, and no result is reused if the listing is cut short
        let mut entries =
            WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_wanted).filter_map(|entry| {
                // A broken link may come to lead somewhere.
                entry.map_or_else(|error| error.path().map(Path::to_owned), |entry| Some(entry.into_path()))
            });
        self.paths.extend(entries.by_ref().take(MAX_TREE_ENTRIES));
        self.is_complete &= entries.next().is_none();
    }
}
