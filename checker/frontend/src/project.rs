//! The members of a workspace, which Cargo can list without building anything.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Output;

use cargo_metadata::{DependencyKind, Metadata, Package};

use crate::commands::{ask, cannot_run, cargo};
use crate::{Error, Selection, disk, user_cache, variables};

/// A workspace as its manifests describe it. All paths are absolute.
#[derive(Clone, Debug)]
pub struct Project {
    pub workspace_root: PathBuf,
    /// The manifest in the workspace's root.
    pub manifest_path: PathBuf,
    /// Cargo's target folder. The front end writes only under its `det-check` subfolder.
    pub target_dir: PathBuf,
    /// The whole `[workspace.metadata]` table, or null.
    pub metadata: serde_json::Value,
    /// Sorted by name.
    pub members: Vec<Member>,
    /// The hash of all that Cargo said, apart from where the workspace is.
    pub(crate) description: blake3::Hash,
    /// The flags of `cargo check` that a [`Selection`] has no field for.
    pub(crate) cargo_flags: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub manifest_path: PathBuf,
    /// The whole `[package.metadata]` table, or null.
    pub metadata: serde_json::Value,
    /// It does not say `publish = false`.
    pub publishable: bool,
    pub selected: bool,
    /// Another member depends on it.
    pub depended_on: bool,
}

impl Project {
    pub fn discover(selection: &Selection) -> Result<Project, Error> {
        Project::discover_with(selection, Vec::new())
    }

    /// Each of the flags is one word.
    #[doc(hidden)]
    pub fn discover_with(selection: &Selection, cargo_flags: Vec<String>) -> Result<Project, Error> {
        let (metadata, description) = read_metadata(selection, &cargo_flags)?;
        if let Some(unknown) =
            selection.packages.iter().find(|spec| !metadata.packages.iter().any(|it| names(spec, it)))
        {
            let mut known: Vec<&str> = metadata.packages.iter().map(|package| package.name.as_str()).collect();
            known.sort_unstable();
            return Err(Error::new(
                format!("`{unknown}` is not a member of the workspace at {}", metadata.workspace_root),
                format!("give `--package` one of: {}", known.join(", ")),
            ));
        }
        let mut members: Vec<Member> =
            metadata.packages.iter().map(|package| describe(package, &metadata, selection)).collect();
        members.sort_by(|left, right| left.name.cmp(&right.name));
        let target_dir = match &selection.target_dir {
            Some(folder) => std::path::absolute(folder).map_err(|error| Error::io("use", folder, &error))?,
            None => metadata.target_directory.into(),
        };
        Ok(Project {
            manifest_path: metadata.workspace_root.join("Cargo.toml").into(),
            workspace_root: metadata.workspace_root.into(),
            target_dir,
            metadata: metadata.workspace_metadata,
            members,
            description,
            cargo_flags,
        })
    }

    /// A hash of all that loading depends on, apart from its [`Inputs`](crate::Inputs): the members and
    /// their targets, the flags, Cargo's settings, the compiler's version and this executable.
    /// Absent if one of them cannot be told.
    pub fn key(&self, selection: &Selection) -> Option<String> {
        // A target can be described by a file, which only the compiler knows how to find.
        if selection.target.as_ref().is_some_and(|target| target.ends_with(".json")) {
            return None;
        }
        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        let version = ask(Path::new(&rustc), &["-vV"], &[]).ok()?;
        let selected: Vec<_> = self.members.iter().filter(|it| it.selected).map(|it| &it.name).collect();
        let selection = Selection {
            jobs: None,
            manifest_path: None,
            offline: false,
            locked: false,
            frozen: false,
            ..selection.clone()
        };
        let mut configurations: Vec<_> =
            disk::cargo_configurations().iter().filter_map(|it| fs::read(it).ok()).collect();
        configurations.dedup();
        let flags = (selected, selection, &self.cargo_flags, configurations, variables::settings());
        let all = (self.description, flags, disk::cargo_home(), version, user_cache::checker_identity()?);
        Some(blake3::hash(self.without_place(&format!("{all:?}")).as_bytes()).to_hex().to_string())
    }

    /// The text without the path of the workspace, so that it is the same for a copy elsewhere.
    pub(crate) fn without_place(&self, debug_text: &str) -> String {
        debug_text.replace(format!("{:?}", self.workspace_root).trim_matches('"'), "")
    }

    /// Waits until no other run uses the build folder, and keeps it for as long as the file is open. Build scripts
    /// write there, and their output is read until the analysis ends.
    #[doc(hidden)]
    pub fn lock(&self, progress: &dyn Fn(&str)) -> Option<File> {
        let folder = self.target_dir.join("det-check");
        let file = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock"))).ok()?;
        if file.try_lock().is_err() {
            progress("Waiting for another run of the checker");
            file.lock().ok()?;
        }
        Some(file)
    }

    /// The flags with which Cargo builds what is selected, apart from the target folder.
    #[doc(hidden)]
    pub fn build_flags(&self, selection: &Selection) -> Vec<OsString> {
        selection.check_flags().into_iter().chain(self.cargo_flags.iter().map(OsString::from)).collect()
    }

    pub(crate) fn settings(&self) -> impl Iterator<Item = &String> {
        self.cargo_flags.iter().filter(|it| is_setting(it))
    }
}

/// Every Cargo command takes such a flag.
fn is_setting(flag: &str) -> bool {
    flag.starts_with("--config=") || flag.starts_with("-Z")
}

fn read_metadata(selection: &Selection, flags: &[String]) -> Result<(Metadata, blake3::Hash), Error> {
    let mut command = cargo();
    command.args(["metadata", "--no-deps", "--format-version=1", "--color=never"]).args(selection.common_flags());
    command.args(flags.iter().filter(|it| is_setting(it)));
    let Output { status, stdout, stderr } = command.output().map_err(|error| cannot_run(&command, &error))?;
    if !status.success() {
        let message = String::from_utf8_lossy(&stderr);
        let message = message.trim().trim_start_matches("error: ");
        let is_absent = message.starts_with("could not find `Cargo.toml`") || message.starts_with("manifest path");
        let remedy = match is_absent {
            true => "run inside a Cargo package, or name its Cargo.toml with `--manifest-path`",
            false => "correct the manifest, so that `cargo metadata --no-deps` succeeds",
        };
        return Err(Error::new(message, remedy));
    }
    let describe = |metadata: Metadata| {
        let root = serde_json::to_string(&metadata.workspace_root).unwrap_or_default();
        let text = String::from_utf8_lossy(&stdout).replace(root.trim_matches('"'), "");
        // A package's ID leaves out its name if that is the folder's.
        let text = metadata.packages.iter().fold(text, |text, it| text.replace(&format!("#{}@", it.name), "#"));
        (metadata, blake3::hash(text.as_bytes()))
    };
    serde_json::from_slice(&stdout).map(describe).map_err(|error| {
        Error::new(format!("cannot read the output of `cargo metadata`: {error}"), "use a current release of Cargo")
    })
}

fn describe(package: &Package, metadata: &Metadata, selection: &Selection) -> Member {
    let selected = if selection.workspace {
        !selection.exclude.iter().any(|spec| names(spec, package))
    } else if selection.packages.is_empty() {
        metadata.workspace_default_members.is_missing() || metadata.workspace_default_members.contains(&package.id)
    } else {
        selection.packages.iter().any(|spec| names(spec, package))
    };
    let others = metadata.packages.iter().filter(|other| other.id != package.id);
    let depended_on = others.flat_map(|other| &other.dependencies).any(|dependency| {
        dependency.kind != DependencyKind::Unknown && dependency.path.as_deref() == package.manifest_path.parent()
    });
    Member {
        name: package.name.to_string(),
        manifest_path: package.manifest_path.clone().into(),
        metadata: package.metadata.clone(),
        publishable: package.publish.as_ref().is_none_or(|registries| !registries.is_empty()),
        selected,
        depended_on,
    }
}

/// Whether a package specification (a name, a glob, `name@version` or a package ID) means this one.
fn names(spec: &str, package: &Package) -> bool {
    if spec.contains("://") {
        let place = |id: &str| id.trim_start_matches("path+").split('#').next().map(str::to_owned);
        return place(spec) == place(&package.id.repr);
    }
    let (name, version) = spec.split_once(['@', ':']).unwrap_or((spec, ""));
    globset::Glob::new(name).is_ok_and(|glob| glob.compile_matcher().is_match(package.name.as_str()))
        && package.version.to_string().starts_with(version)
}
