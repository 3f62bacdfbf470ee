//! Gets the source of the version that `--against` names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Metadata;
use cargo_metadata::semver::Version;
use det_check_rerun::shared::{Context, Result, fail};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::compiler::{cargo, succeed};

const HELP: &str = "help: give `--against` a folder, a published version such as `1.2.0`, or a git revision";

pub struct OtherVersion {
    /// Of the package, or of a workspace that has it.
    pub manifest_path: PathBuf,
    _copy: Option<TempDir>,
}

impl OtherVersion {
    /// `name` is taken for a path if there is one, then for a version, and then for a revision.
    pub fn get(name: &str, package: &str, workspace_root: &Path, is_offline: bool) -> Result<OtherVersion> {
        let path = std::path::absolute(name).unwrap_or_default();
        if path.exists() {
            let manifest_path = if path.is_dir() { path.join("Cargo.toml") } else { path };
            if !manifest_path.ends_with("Cargo.toml") || !manifest_path.is_file() {
                return fail(format!("there is no Cargo.toml at `{name}`\n{HELP}"));
            }
            return Ok(OtherVersion { manifest_path, _copy: None });
        }
        // Inside the target folder, Cargo would take the copy for a stray member of the workspace.
        // det-check: allow(random) only Cargo and git are given the name
        let copy = tempfile::Builder::new().prefix("det-check-").tempdir().could_not("create a temporary folder")?;
        let folder = match Version::parse(name) {
            Ok(version) => download(package, &version, copy.path(), is_offline),
            Err(_) => check_out(name, workspace_root, copy.path()),
        };
        let manifest_path = folder.or_else(|error| fail(format!("{error}\n{HELP}")))?.join("Cargo.toml");
        Ok(OtherVersion { manifest_path, _copy: Some(copy) })
    }
}

fn download(package: &str, version: &Version, folder: &Path, is_offline: bool) -> Result<PathBuf> {
    let (user, copy) = (folder.join("user"), folder.join("copy"));
    let manifest = format!(
        "[package]\nname = \"det-check-download\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
         [dependencies]\n{package:?} = {{ version = \"={version}\", default-features = false }}\n"
    );
    fs::create_dir(&user)
        .and_then(|()| fs::write(user.join("Cargo.toml"), manifest))
        .could_not("write a temporary file")?;
    let mut command = cargo();
    command.args(["metadata", "--format-version=1", "--manifest-path"]).arg(user.join("Cargo.toml"));
    command.args(is_offline.then_some("--offline"));
    let metadata = succeed(command, &format!("download {package} {version}"))?;
    let metadata: Metadata = serde_json::from_slice(&metadata).could_not("understand `cargo metadata`")?;
    let found = metadata.packages.iter().find(|it| it.name == package && it.version.cmp_precedence(version).is_eq());
    let Some(source) = found.and_then(|it| it.manifest_path.parent()) else {
        return fail(format!("Cargo did not download {package} {version}"));
    };
    // Building it in place would write a lock file into Cargo's cache.
    for entry in WalkDir::new(source).sort_by_file_name() {
        let entry = entry.could_not(format_args!("read {source}"))?;
        let target = copy.join(entry.path().strip_prefix(source).unwrap_or(Path::new("")));
        let copied = if entry.file_type().is_dir() {
            fs::create_dir_all(&target)
        } else {
            fs::copy(entry.path(), &target).map(drop)
        };
        copied.could_not(format_args!("copy {}", entry.path().display()))?;
    }
    Ok(copy)
}

/// It uses an index of its own, so the repository stays as it is.
fn check_out(revision: &str, workspace_root: &Path, folder: &Path) -> Result<PathBuf> {
    let (copy, action) = (folder.join("copy"), format!("check out `{revision}`"));
    fs::create_dir(&copy).could_not("create a temporary folder")?;
    let git = |inside: &Path, arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(inside).env("GIT_INDEX_FILE", folder.join("index")).args(arguments);
        succeed(git, &action).map(|it| String::from_utf8_lossy(&it).trim_end_matches('\n').to_owned())
    };
    let tree = git(workspace_root, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")])?;
    let root = PathBuf::from(git(workspace_root, &["rev-parse", "--show-toplevel"])?);
    git(&root, &["read-tree", &tree])?;
    git(&root, &["checkout-index", "--all", &format!("--prefix={}/", copy.display())])?;
    Ok(copy.join(git(workspace_root, &["rev-parse", "--show-prefix"])?))
}
