//! The environment variables that can change a result. A shell, a hook and an editor differ in many others.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// Cargo and the compiler take their settings from variables that start so.
const SETTINGS: [&str; 4] = ["CARGO_", "RUSTC", "RUSTFLAGS", "RUST_SRC_PATH"];
/// These say where Cargo keeps things, how it reports, and what started it.
const IDLE_SETTINGS: [&str; 14] = [
    "CARGO_BIN_",
    "CARGO_BUILD_JOBS",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_CACHE_",
    "CARGO_HOME",
    "CARGO_HTTP_",
    "CARGO_INCREMENTAL",
    "CARGO_LOG",
    "CARGO_MAKEFLAGS",
    "CARGO_MANIFEST_",
    "CARGO_NET_",
    "CARGO_PKG_",
    "CARGO_TARGET_DIR",
    "CARGO_TERM_",
];
/// A shell changes these from one command to the next.
const SHELL_VARIABLES: [&str; 3] = ["_", "OLDPWD", "SHLVL"];

/// The variables that some code reads while it is compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Variables {
    pub(crate) names: BTreeSet<String>,
    /// A name is computed, so it may be any.
    has_unknown: bool,
}

impl Variables {
    /// A hash of their values now. The values themselves may be secret.
    pub(crate) fn fingerprint(&self) -> [u8; 32] {
        let is_read = |name: &str| self.names.contains(name) || self.has_unknown && !SHELL_VARIABLES.contains(&name);
        blake3::hash(format!("{:?}", matching(is_read)).as_bytes()).into()
    }

    pub(crate) fn with(self, more: Variables) -> Variables {
        Variables { names: &self.names | &more.names, has_unknown: self.has_unknown || more.has_unknown }
    }

    /// Adds what `env!` and `option_env!` read. A dependency that computes a name only passes on the user's, or one of Cargo's.
    pub(crate) fn add_macro_calls(&mut self, text: &str, is_own: bool) {
        for rest in text.split("env!").skip(1) {
            let Some(argument) = rest.trim_start().strip_prefix(['(', '[', '{']).map(str::trim_start) else { continue };
            match argument.strip_prefix('"').and_then(|it| it.split_once('"')) {
                Some((name, _)) => _ = self.names.insert(name.to_owned()),
                None => self.has_unknown |= is_own && !argument.starts_with([')', '.']),
            }
        }
    }

    /// Adds each string that could be a name, as for the source of a proc macro.
    pub(crate) fn add_strings(&mut self, text: &str) {
        let is_name = |it: &&str| !it.is_empty() && it.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        self.names.extend(text.split('"').filter(is_name).map(str::to_owned));
    }
}

pub(crate) fn settings() -> BTreeMap<OsString, OsString> {
    let starts_with = |name: &str, all: &[&str]| all.iter().any(|it| name.starts_with(it));
    matching(|name| starts_with(name, &SETTINGS) && !starts_with(name, &IDLE_SETTINGS) && !name.ends_with("_TOKEN"))
}

pub(crate) fn matching(is_wanted: impl Fn(&str) -> bool) -> BTreeMap<OsString, OsString> {
    env::vars_os().filter(|(name, _)| is_wanted(&name.to_string_lossy())).collect()
}
