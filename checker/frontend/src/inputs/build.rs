//! The files that Cargo, the build scripts and the proc macros depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::listing::Listing;
use crate::build::{self, Surroundings, Unit};
use crate::disk::{cargo_home, is_downloaded};
use crate::stamp::{self, Outputs, Record};
use crate::toolchain::Toolchain;
use crate::variables::Variables;
use crate::{Error, Project, Selection, proc_macros, stdlib};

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
    of_cargo: BTreeMap<PathBuf, Record>,
    /// The toolchain, the compiled proc macros and whatever those may read.
    of_expansion: BTreeMap<PathBuf, Record>,
    pub(super) variables: Variables,
    /// The hash of what Cargo compiles, and how.
    units: [u8; 32],
    target_dir: PathBuf,
    /// False if the lists may miss something, or a file changed while Cargo ran.
    pub(super) is_certain: bool,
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
        let outputs = &Outputs::of(&project.target_dir);
        let mut cargo = Listing::new(project, outputs);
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

        let mut expansion = Listing::new(project, outputs);
        expansion.paths.extend(toolchain.programs().chain(stdlib::samples(toolchain)));
        let used = units.iter().zip(proc_macros::reached_by_members(units)).filter(|(_, is_used)| *is_used);
        let macros: Vec<&Unit> = used.map(|(unit, _)| unit).filter(|unit| unit.dylib.is_some()).collect();
        expansion.paths.extend(macros.iter().filter_map(|unit| unit.dylib.clone()));
        // Nothing tells which files a proc macro reads, so it is taken to read any of the user's.
        if macros.iter().any(|unit| unit.member.is_some() || !PURE_MACROS.contains(&&*unit.invocation.crate_name)) {
            packages.retain(|package| !package.starts_with(&project.workspace_root));
            packages.into_iter().chain([&*project.workspace_root]).for_each(|folder| expansion.add_tree(folder));
        }

        let (of_cargo, of_expansion) = (cargo.records(), expansion.records());
        // Cargo writes these itself.
        let is_written_by_cargo = |path: &PathBuf| {
            path.starts_with(&project.target_dir)
                || *path == project.workspace_root
                || !start.had_lock_file && *path == lock_file(project)
        };
        let is_settled = |path| is_written_by_cargo(path) || !stamp::is_written_since(path, start.time);
        let is_certain = cargo.is_complete && expansion.is_complete && cargo.paths.iter().all(is_settled);
        let (units, target_dir) = (hash_of(project, units), project.target_dir.clone());
        BuildInputs { of_cargo, of_expansion, variables: cargo.variables, units, target_dir, is_certain }
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        let outputs = Outputs::of(&self.target_dir);
        self.is_certain && self.of_cargo.iter().chain(&self.of_expansion).all(|(path, it)| it.is_at(path, &outputs))
    }

    /// Whether macros expand as they did with `earlier`, leaving aside the files that `is_source` accepts.
    pub(crate) fn expands_like(&self, earlier: &BuildInputs, is_source: impl Fn(&Path) -> bool) -> bool {
        let (now, then) = (&self.of_expansion, &earlier.of_expansion);
        now.keys().eq(then.keys()) && now.iter().all(|(path, it)| it.is_like(&then[path]) || is_source(path))
    }

    /// Runs Cargo if it has anything to do. Absent if it then compiles other crates, or compiles them differently.
    pub(crate) fn brought_up_to_date(
        &self,
        project: &Project,
        selection: &Selection,
        progress: &dyn Fn(&str),
    ) -> Result<Option<BuildInputs>, Error> {
        let outputs = &Outputs::of(&self.target_dir);
        if self.is_certain && self.of_cargo.iter().all(|(path, it)| it.is_at(path, outputs)) {
            let renewed = |(path, it): (&PathBuf, &Record)| (path.clone(), it.renewed(path, outputs));
            return Ok(Some(BuildInputs {
                of_expansion: self.of_expansion.iter().map(renewed).collect(),
                ..self.clone()
            }));
        }
        let surroundings = Surroundings::of(project);
        let start = Start::now(project, &surroundings);
        let units = build::units(project, selection, &surroundings, progress)?;
        let Some(sample) = build::sample(&units).filter(|_| hash_of(project, &units) == self.units) else {
            return Ok(None);
        };
        let toolchain = Toolchain::of(&sample.invocation.rustc, units.iter().map(|unit| &unit.invocation))?;
        Ok(Some(BuildInputs::take(project, &units, &toolchain, &start)))
    }

    pub(super) fn relocate(&mut self, place: &dyn Fn(&Path) -> PathBuf) {
        for records in [&mut self.of_cargo, &mut self.of_expansion] {
            *records = std::mem::take(records).into_iter().map(|(path, it)| (place(&path), it)).collect();
        }
        self.target_dir = place(&self.target_dir);
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.of_cargo.keys().chain(self.of_expansion.keys()).map(PathBuf::as_path)
    }
}

fn hash_of(project: &Project, units: &[Unit]) -> [u8; 32] {
    blake3::hash(project.without_place(&format!("{units:?}")).as_bytes()).into()
}

fn lock_file(project: &Project) -> PathBuf {
    project.workspace_root.join("Cargo.lock")
}
