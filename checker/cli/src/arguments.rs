//! The command line.

mod selection;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgMatches, Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, ValueHint};
use det_check_ir::{Rule, Sink};
use det_check_report::{Format, Level};

use crate::explore::ExploreArguments;
use crate::fix::FixArguments;
use crate::rerun::RerunArguments;
use selection::SelectionArguments;
pub(crate) use values::Topic;
use values::{NameParser, TopicParser};

const EXAMPLES: &str = "\
Examples:
  cargo det-check                               Check what `cargo check` would
  cargo det-check --workspace --strict          Check every member, and fail on any source
  cargo det-check -D time -A fs-order           Change the level of a rule
  cargo det-check --entry ledger::State::apply  Check only a deterministic core
  cargo det-check --fix                         Repair order leaks, and keep the edits that work
  cargo det-check baseline                      Accept today's findings, and fail on new ones
  cargo det-check --format sarif -o out.sarif   Also write a file for code scanning
  cargo det-check explain hash-order            Describe a rule
  cargo det-check explain src/lib.rs:41         Show the finding at a line, or why there is none
  cargo det-check deps                          List the dependencies that bring nondeterminism
  cargo det-check rerun --bin app               Run a program 20 times, and show how it varies
  cargo det-check explore                       Find calls of a library that vary, as small programs

To accept one finding, write above its origin or its sink:
  // det-check: allow(RULE) REASON

Exit status: 0 if there are no errors, 1 if there are, 2 if the code could not be checked.";

/// Finds the places where a Rust program can behave differently on the same input.
#[derive(Parser)]
#[command(name = "cargo-det-check", bin_name = "cargo det-check", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, args_override_self = true, max_term_width = 110)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    check: CheckArguments,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check the code, as happens when no command is given
    Check(CheckArguments),
    /// Record today's findings, so that later runs report only new ones
    Baseline(BaselineArguments),
    /// Print the inferred qualifiers of functions, as attributes
    Infer(InferArguments),
    /// List the dependencies through which nondeterminism enters, and those that are only assumed
    Deps(DepsArguments),
    /// Run a command, a target or the tests many times, and show how the tries differ
    Rerun(RerunArguments),
    /// Call a library in generated sequences, and print a small program for each fault
    Explore(ExploreArguments),
    /// Describe a rule, show the finding at a line or why there is none, or list the rules
    Explain(ExplainArguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(crate) struct CheckArguments {
    /// How to print the findings
    #[arg(long, value_enum, default_value = "human", alias = "message-format")]
    pub(crate) format: FormatName,
    /// Write that format to a file, and print the human report
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) output: Option<PathBuf>,
    /// Show warnings in full, a path to each kind of sink, and the calls that are assumed
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub(crate) verbose: u8,
    /// Count the findings by rule, by file and by cause, in place of the human report
    #[arg(long)]
    pub(crate) statistics: bool,
    /// Exit with 0 even if there are errors
    #[arg(long)]
    pub(crate) exit_zero: bool,
    /// The file of known findings [default: det-check-baseline.toml in the workspace's root]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) baseline: Option<PathBuf>,
    /// Report the findings in the baseline too
    #[arg(long, conflicts_with = "baseline")]
    pub(crate) no_baseline: bool,
    /// Keep running, and check again after each save
    #[arg(long)]
    pub(crate) watch: bool,
    #[command(flatten)]
    pub(crate) common: CommonArguments,
    #[command(flatten)]
    pub(crate) fixing: FixArguments,
}

#[derive(Args)]
pub(crate) struct BaselineArguments {
    /// The file to update [default: det-check-baseline.toml in the workspace's root]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) baseline: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) common: CommonArguments,
}

#[derive(Args)]
pub(crate) struct DepsArguments {
    #[command(flatten)]
    pub(crate) common: CommonArguments,
}

#[derive(Args)]
pub(crate) struct ExplainArguments {
    /// A rule, or a place such as `src/lib.rs:41`
    #[arg(value_name = "RULE|FILE:LINE", value_parser = TopicParser, hide_possible_values = true)]
    pub(crate) topic: Option<Topic>,
    #[command(flatten)]
    pub(crate) common: CommonArguments,
}

#[derive(Args)]
pub(crate) struct InferArguments {
    /// Only the functions whose path contains this
    pub(crate) filter: Option<String>,
    #[command(flatten)]
    pub(crate) common: CommonArguments,
}

/// The flags of every command that analyses a workspace.
#[derive(Args)]
pub(crate) struct CommonArguments {
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub(crate) color: ColorChoice,
    /// Show no progress
    #[arg(short, long)]
    pub(crate) quiet: bool,
    /// Show how long each phase took
    #[arg(long)]
    pub(crate) timings: bool,
    /// Neither use nor store the result of an earlier run
    #[arg(long)]
    pub(crate) no_cache: bool,
    /// The engine's steps for each expression. The tests lower it to try the coarse summaries.
    #[arg(long, hide = true, requires = "no_cache", value_name = "STEPS")]
    pub(crate) step_budget: Option<u64>,
    #[command(flatten)]
    pub(crate) rules: RuleArguments,
    #[command(flatten)]
    pub(crate) selection: SelectionArguments,
}

#[derive(Args, Default)]
#[command(next_help_heading = "What to report")]
pub(crate) struct RuleArguments {
    /// Make every rule an error, except `platform` and those given a level of their own
    #[arg(long)]
    pub(crate) strict: bool,
    /// Do not report a rule
    #[arg(short = 'A', long, value_name = "RULE", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = NameParser::<Rule>::new())]
    allow: Vec<Rule>,
    /// Report a rule as a warning
    #[arg(short = 'W', long, value_name = "RULE", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = NameParser::<Rule>::new())]
    warn: Vec<Rule>,
    /// Report a rule as an error
    #[arg(short = 'D', long, value_name = "RULE", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = NameParser::<Rule>::new())]
    deny: Vec<Rule>,
    /// Report what reaches a sink
    #[arg(long, value_name = "SINK", value_delimiter = ',', value_parser = NameParser::<Sink>::new())]
    sink: Vec<Sink>,
    /// Do not report what reaches a sink
    #[arg(long, value_name = "SINK", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = NameParser::<Sink>::new())]
    no_sink: Vec<Sink>,
    /// Take an environment variable as an input; `*` matches any characters
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(crate) input_env: Vec<String>,
    /// Check only this function's results and effects, with every rule as an error
    #[arg(long, value_name = "PATH")]
    pub(crate) entry: Vec<String>,
    /// Do not look inside dependencies: assume that those without a spec add no nondeterminism
    #[arg(long)]
    pub(crate) no_deps: bool,
    /// `allow`, `warn` and `deny` in the order given, so that the last one wins.
    #[arg(skip)]
    pub(crate) levels: Vec<(Rule, Level)>,
    /// `sink` and `no_sink` likewise.
    #[arg(skip)]
    pub(crate) sinks: Vec<(Sink, bool)>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum FormatName {
    Human,
    Short,
    Sarif,
    Github,
    #[value(aliases = ["json-diagnostic-short", "json-diagnostic-rendered-ansi", "json-render-diagnostics"])]
    Json,
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Format {
        match name {
            FormatName::Human => Format::Human,
            FormatName::Short => Format::Short,
            FormatName::Sarif => Format::Sarif,
            FormatName::Github => Format::Github,
            FormatName::Json => Format::Json,
        }
    }
}

/// Exits after `--help`, `--version` or a mistake.
pub(crate) fn parse() -> Command {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    // Cargo passes a subcommand its own name.
    if words.get(1).is_some_and(|word| word == "det-check") {
        words.remove(1);
    }
    parse_words(&words)
        .or_else(|error| parse_with_command_first(words).ok_or(error))
        .unwrap_or_else(|error| error.exit())
}

pub(crate) fn definition() -> clap::Command {
    CommandLine::command()
}

fn parse_words(words: &[OsString]) -> Result<Command, clap::Error> {
    let matches = definition().try_get_matches_from(words)?;
    let CommandLine { command, check } = CommandLine::from_arg_matches(&matches)?;
    let mut command = command.unwrap_or(Command::Check(check));
    if let Command::Check(CheckArguments { common, .. })
    | Command::Baseline(BaselineArguments { common, .. })
    | Command::Deps(DepsArguments { common })
    | Command::Explain(ExplainArguments { common, .. })
    | Command::Explore(ExploreArguments { common, .. })
    | Command::Infer(InferArguments { common, .. }) = &mut command
    {
        let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
        let RuleArguments { allow, warn, deny, sink, no_sink, levels, sinks, .. } = &mut common.rules;
        *levels = in_order(
            matches,
            &[("allow", allow, Level::Allow), ("warn", warn, Level::Warn), ("deny", deny, Level::Deny)],
        );
        *sinks = in_order(matches, &[("sink", sink, true), ("no_sink", no_sink, false)]);
    }
    Ok(command)
}

/// Lets flags stand before the command, as in `cargo det-check --workspace baseline`.
fn parse_with_command_first(mut words: Vec<OsString>) -> Option<Command> {
    let definition = definition();
    let position = words.iter().skip(1).position(|word| definition.find_subcommand(word).is_some())? + 1;
    words[1..=position].rotate_right(1);
    parse_words(&words).ok()
}

fn in_order<T: Copy, V: Copy>(matches: &ArgMatches, flags: &[(&str, &Vec<T>, V)]) -> Vec<(T, V)> {
    let mut all = Vec::new();
    for &(flag, names, value) in flags {
        all.extend(matches.indices_of(flag).into_iter().flatten().zip(names).map(|(at, name)| (at, (*name, value))));
    }
    all.sort_by_key(|(at, _)| *at);
    all.into_iter().map(|(_, setting)| setting).collect()
}
