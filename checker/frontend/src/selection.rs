//! Cargo's own flags for choosing what to check.

use std::ffi::OsString;
use std::path::PathBuf;

/// Each field is the `cargo check` flag of the same name. The default selects what a bare
/// `cargo check` would.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub manifest_path: Option<PathBuf>,
    pub packages: Vec<String>,
    pub workspace: bool,
    pub exclude: Vec<String>,

    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,

    pub lib: bool,
    pub bins: bool,
    pub bin: Vec<String>,
    pub tests: bool,
    pub test: Vec<String>,
    pub examples: bool,
    pub example: Vec<String>,
    pub benches: bool,
    pub bench: Vec<String>,
    pub all_targets: bool,

    pub target: Option<String>,
    pub target_dir: Option<PathBuf>,
    pub release: bool,
    pub profile: Option<String>,

    pub offline: bool,
    pub locked: bool,
    pub frozen: bool,
    /// Limits both Cargo and the checker's own threads. The default is one for each core.
    pub jobs: Option<usize>,
}

impl Selection {
    pub(crate) fn threads(&self) -> usize {
        self.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)).max(1)
    }

    /// The flags that every Cargo command takes.
    pub(crate) fn common_flags(&self) -> Vec<OsString> {
        let mut flags = switches(&[("--offline", self.offline), ("--locked", self.locked), ("--frozen", self.frozen)]);
        if let Some(path) = &self.manifest_path {
            flags.extend(["--manifest-path".into(), path.into()]);
        }
        flags
    }

    /// The flags for `cargo check`, apart from the target folder.
    pub(crate) fn check_flags(&self) -> Vec<OsString> {
        let mut flags = self.common_flags();
        flags.extend(switches(&[
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--lib", self.lib),
            ("--bins", self.bins),
            ("--tests", self.tests),
            ("--examples", self.examples),
            ("--benches", self.benches),
            ("--all-targets", self.all_targets),
            ("--release", self.release),
        ]));
        let jobs = self.jobs.map(|jobs| jobs.to_string());
        let options: [(&str, &[String]); 10] = [
            ("--package", &self.packages),
            ("--exclude", &self.exclude),
            ("--features", &self.features),
            ("--bin", &self.bin),
            ("--test", &self.test),
            ("--example", &self.example),
            ("--bench", &self.bench),
            ("--target", self.target.as_slice()),
            ("--profile", self.profile.as_slice()),
            ("--jobs", jobs.as_slice()),
        ];
        for (name, values) in options {
            flags.extend(values.iter().map(|value| format!("{name}={value}").into()));
        }
        flags
    }
}

fn switches(all: &[(&str, bool)]) -> Vec<OsString> {
    all.iter().filter(|(_, given)| *given).map(|(name, _)| name.into()).collect()
}
