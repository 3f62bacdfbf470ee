//! The flags that `cargo check` has too.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use det_check_frontend::{Project, Selection};

use crate::failure::Failure;

const PACKAGES: &str = "Package selection";
const TARGETS: &str = "Target selection";
const FEATURES: &str = "Feature selection";

#[derive(Args)]
#[command(next_help_heading = "Cargo options")]
pub(crate) struct SelectionArguments {
    /// Check this package
    #[arg(short, long, value_name = "SPEC", help_heading = PACKAGES)]
    package: Vec<String>,
    /// Check every member of the workspace
    #[arg(long, alias = "all", help_heading = PACKAGES)]
    workspace: bool,
    /// Leave a package out of `--workspace`
    #[arg(long, value_name = "SPEC", requires = "workspace", help_heading = PACKAGES)]
    exclude: Vec<String>,

    /// Check the library
    #[arg(long, help_heading = TARGETS)]
    lib: bool,
    /// Check every binary
    #[arg(long, help_heading = TARGETS)]
    bins: bool,
    /// Check this binary
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    bin: Vec<String>,
    /// Check the unit tests and the integration tests
    #[arg(long, help_heading = TARGETS)]
    tests: bool,
    /// Check this integration test
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    test: Vec<String>,
    /// Check every example
    #[arg(long, help_heading = TARGETS)]
    examples: bool,
    /// Check this example
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    example: Vec<String>,
    /// Check every benchmark
    #[arg(long, help_heading = TARGETS)]
    benches: bool,
    /// Check this benchmark
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    bench: Vec<String>,
    /// Check every target
    #[arg(long, help_heading = TARGETS)]
    all_targets: bool,

    /// Turn on these features, separated by commas or spaces
    #[arg(short = 'F', long, help_heading = FEATURES)]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long, help_heading = FEATURES)]
    all_features: bool,
    /// Leave the `default` feature off
    #[arg(long, help_heading = FEATURES)]
    no_default_features: bool,

    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    manifest_path: Option<PathBuf>,
    /// Check the code as it is compiled for this target
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The folder for build products
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    target_dir: Option<PathBuf>,
    /// Check the code as the release profile compiles it
    #[arg(short, long, conflicts_with = "profile")]
    release: bool,
    /// Check the code as this profile compiles it
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// How many threads and processes to use, or if negative how many cores to spare [default: one for each core]
    #[arg(short, long, value_name = "N", allow_negative_numbers = true, value_parser = jobs)]
    jobs: Option<NonZeroUsize>,
    /// Override a setting of Cargo's configuration
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    config: Vec<String>,
    /// Pass an unstable flag to Cargo
    #[arg(short = 'Z', value_name = "FLAG")]
    unstable: Vec<String>,
    /// Ignore the `rust-version` of packages
    #[arg(long)]
    ignore_rust_version: bool,
    /// Do not stop at the first build script that fails
    #[arg(long)]
    keep_going: bool,
    /// Accepted as by `cargo check`, and without effect
    #[arg(long, hide = true)]
    future_incompat_report: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    locked: bool,
    /// Both `--locked` and `--offline`
    #[arg(long)]
    frozen: bool,
}

fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = match text.parse::<isize>() {
        _ if text == "default" => Some(cores),
        Ok(spared @ ..0) => Some(cores.saturating_add_signed(spared).max(1)),
        number => number.ok().map(isize::unsigned_abs),
    };
    count.and_then(NonZeroUsize::new).ok_or_else(|| "give a number other than 0, or `default`".to_owned())
}

impl SelectionArguments {
    pub(crate) fn project(&self) -> Result<Project, Failure> {
        self.project_of(&self.selection())
    }

    pub(crate) fn project_of(&self, selection: &Selection) -> Result<Project, Failure> {
        let switches = [("--ignore-rust-version", self.ignore_rust_version), ("--keep-going", self.keep_going)];
        let settings = self
            .config
            .iter()
            .map(|it| format!("--config={it}"))
            .chain(self.unstable.iter().map(|it| format!("-Z{it}")));
        let flags =
            settings.chain(switches.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| (*name).to_owned()));
        Project::discover_with(selection, flags.collect()).map_err(Failure::of)
    }

    /// The selected packages' libraries, and no other target.
    pub(crate) fn libraries(&self) -> Result<Selection, Failure> {
        let names_others = [&self.bin, &self.test, &self.example, &self.bench].iter().any(|it| !it.is_empty());
        if names_others || self.bins || self.tests || self.examples || self.benches || self.all_targets {
            return Err(Failure::new(
                "only a library can be explored",
                "try other targets with `cargo det-check rerun`",
            ));
        }
        Ok(Selection { lib: true, ..self.selection() })
    }

    pub(crate) fn selection(&self) -> Selection {
        Selection {
            manifest_path: self.manifest_path.clone(),
            packages: self.package.clone(),
            workspace: self.workspace,
            exclude: self.exclude.clone(),
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
            lib: self.lib,
            bins: self.bins,
            bin: self.bin.clone(),
            tests: self.tests,
            test: self.test.clone(),
            examples: self.examples,
            example: self.example.clone(),
            benches: self.benches,
            bench: self.bench.clone(),
            all_targets: self.all_targets,
            target: self.target.clone(),
            target_dir: self.target_dir.clone(),
            release: self.release,
            profile: self.profile.clone(),
            offline: self.offline,
            locked: self.locked,
            frozen: self.frozen,
            jobs: self.jobs.map(NonZeroUsize::get),
        }
    }
}
