//! `cargo det-check rerun`: its flags, and their way to the dynamic check.

mod causes;
mod command;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, ColorChoice, ValueEnum, ValueHint};

pub(crate) use command::{end_with, run};

const EXAMPLES: &str = "\
Examples:
  cargo det-check rerun -- ./tool input.txt            Run a command 20 times, and compare
  cargo det-check rerun --bin tool -- input.txt        Build it first, and show likely causes
  cargo det-check rerun --artifact 'out/**' -- make    Also compare the files that it writes
  cargo det-check rerun --tests                        List the tests that vary
  cargo det-check rerun --reduce big.txt -- ./tool {}  Shrink an input for which it varies

Exit status: 0 if the tries agree, 1 if they differ, 2 if they could not be run or compared.";

const SUBJECT: &str = "What to run";
const TRIES: &str = "Tries";
const COMPARISON: &str = "Comparison";
const REDUCTION: &str = "Reduction";

#[derive(Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("cargo_target").args(["bin", "example", "tests"]))]
pub(crate) struct RerunArguments {
    /// The program and its arguments, or the arguments for `--bin` or `--example`
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "cargo_target", conflicts_with = "tests")]
    command: Vec<OsString>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "human")]
    format: FormatName,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,

    /// Build this binary once, and run it
    #[arg(long, value_name = "NAME", help_heading = SUBJECT)]
    bin: Option<String>,
    /// Build this example once, and run it
    #[arg(long, value_name = "NAME", help_heading = SUBJECT)]
    example: Option<String>,
    /// Build the tests once, and run each alone; only those whose name contains FILTER
    #[arg(long, value_name = "FILTER", help_heading = SUBJECT)]
    tests: Option<Option<String>>,

    /// How often to run it [default: 20]
    #[arg(long, value_name = "N", help_heading = TRIES)]
    tries: Option<u32>,
    /// Wait between tries, as in `1.5`, `200ms` or `2m`
    #[arg(long, value_name = "SECONDS", value_parser = duration, help_heading = TRIES)]
    delay: Option<Duration>,
    /// Stop a try after this long, and count that as its outcome [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = duration, help_heading = TRIES)]
    timeout: Option<Duration>,
    /// Give an environment variable another value in each try, or the listed ones in turn
    #[arg(long, value_name = "NAME[=A,B]", help_heading = TRIES)]
    vary_env: Vec<String>,
    /// Start each try in a new copy of this folder
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath, help_heading = TRIES)]
    in_copy: Option<PathBuf>,

    /// Also compare the matching files that a try writes
    #[arg(long, value_name = "GLOB", help_heading = COMPARISON)]
    artifact: Vec<String>,
    /// Mask the parts of a line that match, as expected to vary
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = COMPARISON)]
    opaque: Vec<String>,
    /// Compare the thread id in a panic, and libtest's timings and order, too
    #[arg(long, help_heading = COMPARISON)]
    no_default_masks: bool,

    /// Shrink this input while the tries differ. It replaces `{}` or its own path in the arguments, or else is stdin
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "tests", help_heading = REDUCTION)]
    reduce: Option<PathBuf>,
    /// The new file for the result [default: a free name beside the input, such as input.reduced.txt]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "reduce", help_heading = REDUCTION)]
    reduce_to: Option<PathBuf>,
    /// Keep a smaller input only if this share of pairs of runs differ [0.5 with either of the next two]
    #[arg(long, value_name = "P", requires = "reduce", help_heading = REDUCTION)]
    probability: Option<f64>,
    /// How many pairs of runs to estimate that share from [default: 10]
    #[arg(long, value_name = "N", requires = "reduce", help_heading = REDUCTION)]
    samples: Option<u32>,
    /// How many estimates in a row must reach it [default: 10]
    #[arg(long, value_name = "N", requires = "reduce", help_heading = REDUCTION)]
    replications: Option<u32>,

    #[command(flatten)]
    build: BuildArguments,
}

// These would do nothing for a plain command, so they are refused there.
#[derive(Args)]
#[command(next_help_heading = "Cargo options")]
#[group(requires = "cargo_target")]
struct BuildArguments {
    /// The package that has the target
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Every member of the workspace
    #[arg(long)]
    workspace: bool,
    /// Leave a package out of `--workspace`
    #[arg(long, value_name = "SPEC", requires = "workspace")]
    exclude: Vec<String>,
    /// Turn on these features, separated by commas or spaces
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Leave the `default` feature off
    #[arg(long)]
    no_default_features: bool,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    manifest_path: Option<PathBuf>,
    /// Build for this target, which this machine must be able to run
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The folder for build products
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    target_dir: Option<PathBuf>,
    /// Build with the release profile
    #[arg(short, long, conflicts_with = "profile")]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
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

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Human,
    Json,
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let with_unit = units.into_iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
    let (number, seconds) = with_unit.unwrap_or((text, 1.0));
    let duration = number.parse::<f64>().ok().and_then(|number| Duration::try_from_secs_f64(number * seconds).ok());
    duration.ok_or_else(|| "write a number of seconds, or one with a unit, as in `200ms`, `5s` or `2m`".to_owned())
}
