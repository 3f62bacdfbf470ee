//! The files that Cargo, the build scripts and the proc macros depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::build::{self, Surroundings, Unit};
use crate::disk::{cargo_home, is_downloaded};
use crate::stamp::{self, Stamp};
use crate::toolchain::Toolchain;
use crate::{Project, proc_macros, stdlib};

/// A folder with more entries than this is too slow to verify.
const MAX_TREE_ENTRIES: usize = 100_000;

/// The crates of proc macros that are known to look at nothing but their input.
const PURE_MACROS: [&str; 18] = [
    "async_stream_impl",
    "async_trait",
    "clap_derive",
    "derive_more_impl",
    proc_macros::ANNOTATIONS,
    "displaydoc",
    "futures_macro",
    "paste",
    "pin_project_internal",
    "serde_derive",
    "strum_macros",
    "thiserror_impl",
    "tokio_macros",
    "tracing_attributes",
    "yoke_derive",
    "zerocopy_derive",
    "zerofrom_derive",
    "zerovec_derive",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BuildInputs {
    /// While these stay as they are, Cargo has nothing to do.
    of_cargo: BTreeMap<PathBuf, Stamp>,
    /// The toolchain, the compiled proc macros and whatever those may read.
    of_expansion: BTreeMap<PathBuf, Stamp>,
    /// False if the lists may miss something, or a file changed while Cargo ran.
    is_certain: bool,
}

/// The moment before Cargo runs.
pub(crate) struct Start {
    time: Duration,
    had_lock_file: bool,
    wrappers: Vec<PathBuf>,
}

impl Start {
    pub(crate) fn now(project: &Project, surroundings: &Surroundings) -> Start {
        let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Start { time, had_lock_file: lock_file(project).exists(), wrappers: surroundings.programs.clone() }
    }
}

impl BuildInputs {
    /// To be called as soon as Cargo has finished, and before any macro is expanded.
    pub(crate) fn take(project: &Project, units: &[Unit], toolchain: &Toolchain, start: &Start) -> BuildInputs {
        let mut cargo = Listing::new(project);
        cargo.add_configuration();
        cargo.paths.extend(start.wrappers.iter().cloned());
        cargo.paths.extend([lock_file(project), project.manifest_path.clone()]);
        cargo.paths.extend(project.members.iter().map(|member| member.manifest_path.clone()));
        let home = cargo_home();
        let is_local = |package: &Path| home.as_ref().is_none_or(|home| !is_downloaded(package, home));
        let (mut packages, mut scripts) = (BTreeSet::new(), BTreeSet::new());
        for unit in units {
            let folder = |name: &str| unit.invocation.env.get(name).map(Path::new);
            let Some(package) = folder("CARGO_MANIFEST_DIR") else { continue };
            let generated = folder("OUT_DIR").filter(|it| it.starts_with(build::folder(project)));
            scripts.extend(generated.map(|generated| (package, generated)));
            if is_local(package) {
                packages.insert(package);
                cargo.add_compiled_sources(unit);
            }
        }
        for (package, generated) in scripts {
            cargo.add_script_inputs(package, generated, is_local(package));
        }
        for package in &packages {
            // A manifest can inherit from any workspace above it.
            cargo.paths.extend(package.ancestors().map(|folder| folder.join("Cargo.toml")));
            cargo.paths.insert(package.join("build.rs"));
        }

        let mut expansion = Listing::new(project);
        expansion.paths.extend(toolchain.programs().chain(stdlib::samples(toolchain)));
        let used = units.iter().zip(proc_macros::reached_by_members(units)).filter(|(_, is_used)| *is_used);
        let macros: Vec<&Unit> = used.map(|(unit, _)| unit).filter(|unit| unit.dylib.is_some()).collect();
        expansion.paths.extend(macros.iter().filter_map(|unit| unit.dylib.clone()));
        // Nothing tells which files a proc macro reads, so it is taken to read any of the user's.
        if macros.iter().any(|unit| unit.member.is_some() || !PURE_MACROS.contains(&&*unit.invocation.crate_name)) {
            packages.retain(|package| !package.starts_with(&project.workspace_root));
            packages.into_iter().chain([&*project.workspace_root]).for_each(|folder| expansion.add_tree(folder));
        }

        let (of_cargo, of_expansion) = (cargo.stamps(), expansion.stamps());
        // Cargo writes these itself.
        let is_written_by_cargo = |path: &PathBuf| {
            path.starts_with(&project.target_dir)
                || *path == project.workspace_root
                || !start.had_lock_file && *path == lock_file(project)
        };
        let is_settled = |path| is_written_by_cargo(path) || !stamp::is_written_since(path, start.time);
        let is_certain = cargo.is_complete && expansion.is_complete && cargo.paths.iter().all(is_settled);
        BuildInputs { of_cargo, of_expansion, is_certain }
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.is_certain && self.of_cargo.iter().chain(&self.of_expansion).all(|(path, it)| Stamp::of(path) == *it)
    }

    /// Whether macros expand as they did with `earlier`, leaving aside the files that `is_source` accepts.
    pub(crate) fn expands_like(&self, earlier: &BuildInputs, is_source: impl Fn(&Path) -> bool) -> bool {
        let (now, then) = (&self.of_expansion, &earlier.of_expansion);
        now.keys().eq(then.keys()) && now.iter().all(|(path, stamp)| then[path] == *stamp || is_source(path))
    }

    /// Stamps again the files that only expansion depends on, if Cargo has nothing to do.
    pub(crate) fn without_running_cargo(&self) -> Option<BuildInputs> {
        let is_idle = self.is_certain && self.of_cargo.iter().all(|(path, stamp)| Stamp::of(path) == *stamp);
        is_idle.then(|| BuildInputs {
            of_expansion: self.of_expansion.keys().map(|path| (path.clone(), Stamp::of(path))).collect(),
            ..self.clone()
        })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.of_cargo.keys().chain(self.of_expansion.keys()).map(PathBuf::as_path)
    }
}

fn lock_file(project: &Project) -> PathBuf {
    project.workspace_root.join("Cargo.lock")
}

struct Listing<'a> {
    project: &'a Project,
    paths: BTreeSet<PathBuf>,
    is_complete: bool,
}

impl<'a> Listing<'a> {
    fn new(project: &'a Project) -> Listing<'a> {
        Listing { project, paths: BTreeSet::new(), is_complete: true }
    }

    fn stamps(&self) -> BTreeMap<PathBuf, Stamp> {
        self.paths.iter().map(|path| (path.clone(), Stamp::of(path))).collect()
    }

    fn add_configuration(&mut self) {
        let here = env::current_dir().unwrap_or_default();
        for name in ["rust-toolchain", "rust-toolchain.toml"] {
            self.paths.extend(here.ancestors().map(|folder| folder.join(name)));
        }
        let folders = here.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home());
        let given = self.project.settings().filter_map(|it| it.strip_prefix("--config=")).map(|it| here.join(it));
        for path in folders.flat_map(|it| [it.join("config"), it.join("config.toml")]).chain(given) {
            // What a configuration includes is left for Cargo to find, on every run.
            let text = fs::read_to_string(&path).unwrap_or_default();
            let is_include = |line: &str| line.trim_start_matches([' ', '\t', '[', '"', '\'']).starts_with("include");
            self.is_complete &= !text.lines().any(is_include);
            self.paths.insert(path);
        }
    }

    /// The files that the compiler listed for a unit that it really compiled.
    fn add_compiled_sources(&mut self, Unit { invocation, .. }: &Unit) {
        if invocation.is_check {
            return;
        }
        let listing = fs::read_to_string(invocation.out_dir.join(invocation.stem() + ".d")).unwrap_or_default();
        let names = listing.lines().filter(|line| !line.starts_with("# ")).filter_map(|line| line.strip_suffix(':'));
        let paths: Vec<PathBuf> = names.map(|name| invocation.cwd.join(name.replace("\\ ", " "))).collect();
        self.is_complete &= !paths.is_empty();
        self.paths.extend(paths);
    }

    /// Follows Cargo's rule: a script that names nothing to watch depends on its whole package.
    fn add_script_inputs(&mut self, package: &Path, generated: &Path, is_local: bool) {
        // Cargo's new layout of the build folder has the second name.
        let names = ["output", "run/stdout"].map(|name| generated.with_file_name(name));
        let printed = names.iter().find(|it| it.is_file()).unwrap_or(&names[0]).clone();
        let text = fs::read(&printed).inspect_err(|_| self.is_complete = false).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let conditions = text
            .lines()
            .filter_map(|line| line.trim().strip_prefix("cargo:")?.trim_start_matches(':').strip_prefix("rerun-if-"));
        let conditions: Vec<&str> = conditions.collect();
        for path in conditions.iter().filter_map(|it| it.strip_prefix("changed=")).map(|name| package.join(name)) {
            // A script that names a missing file is run every time.
            self.is_complete &= path.exists();
            self.add_tree(&path);
        }
        if conditions.is_empty() && is_local {
            self.add_tree(package);
        }
        self.paths.insert(printed);
    }

    fn add_tree(&mut self, root: &Path) {
        let target_dir = &self.project.target_dir;
        let is_wanted = |entry: &DirEntry| {
            let is_tool_folder = || {
                [".git", ".hg", ".jj"].iter().any(|name| entry.file_name() == *name)
                    || entry.path() == target_dir
                    || entry.path().join("CACHEDIR.TAG").exists()
            };
            let is_skipped =
                stamp::is_editors_scratch(entry.file_name()) || entry.file_type().is_dir() && is_tool_folder();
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
