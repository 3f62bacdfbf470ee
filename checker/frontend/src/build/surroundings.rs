//! What decides how Cargo calls the compiler, although Cargo does not build again when it changes.

use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use crate::commands::cargo;
use crate::stamp::Stamp;
use crate::{Project, variables};

pub(crate) struct Surroundings {
    /// Of Cargo's variables, the whole configuration and the user's wrappers.
    pub(super) hash: String,
    /// The user's `RUSTC_WRAPPER`, wherever it is set.
    pub(super) wrapper: Option<PathBuf>,
    /// The files of that and of the wrapper for the workspace.
    pub(crate) programs: Vec<PathBuf>,
    pub(super) has_build_folder: bool,
}

impl Surroundings {
    pub(crate) fn of(project: &Project) -> Surroundings {
        let mut command = cargo();
        command.args(["-Zunstable-options", "config", "get", "--format=json"]).args(project.settings());
        let answer = command.env("RUSTC_BOOTSTRAP", "1").output().ok();
        let configuration: Option<Value> = answer.and_then(|it| serde_json::from_slice(&it.stdout).ok());
        let setting = |key: &str| {
            let name = key.to_uppercase().replace('-', "_");
            let variable = env::var_os(format!("CARGO_BUILD_{name}")).map(PathBuf::from);
            variable.or_else(|| Some(configuration.as_ref()?["build"][key].as_str()?.into()))
        };
        let program = |name, key| {
            let given = env::var_os(name).map(PathBuf::from).or_else(|| setting(key));
            given.filter(|it| !it.as_os_str().is_empty()).map(|it| located(&it))
        };
        let wrapper = program("RUSTC_WRAPPER", "rustc-wrapper");
        let for_workspace = program("RUSTC_WORKSPACE_WRAPPER", "rustc-workspace-wrapper");
        let programs: Vec<_> = wrapper.iter().cloned().chain(for_workspace).collect();
        let stamps: Vec<_> = programs.iter().map(|it| Stamp::of(it)).collect();
        // det-check: allow(time) without Cargo's answer, no earlier record can be trusted
        let doubt = configuration.is_none().then(SystemTime::now);
        // The configuration sets a variable only if the user has not.
        let overridden =
            variables::matching(|name| configuration.as_ref().is_some_and(|it| it["env"].get(name).is_some()));
        let hash = blake3::hash(
            format!("{:?}", (variables::settings(), overridden, &configuration, stamps, doubt)).as_bytes(),
        )
        .to_string();
        Surroundings { hash, wrapper, programs, has_build_folder: setting("build-dir").is_some() }
    }
}

/// A bare name is on the `PATH`. Any other is relative to this folder, or to one above with a configuration.
fn located(program: &Path) -> PathBuf {
    let folders: Vec<PathBuf> = match program.components().count() {
        1 => env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
        _ => env::current_dir().unwrap_or_default().ancestors().map(Path::to_owned).collect(),
    };
    folders.iter().map(|it| it.join(program)).find(|it| it.is_file()).unwrap_or_else(|| program.to_owned())
}
