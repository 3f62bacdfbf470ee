//! `cargo det-check explore`: its flags, and their way to the generated calls.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum, ValueHint};
use det_check_explore::{Budget, Build, Catalog, Checks, OtherVersion, Plan, Report, Subject};
use det_check_frontend::{Project, Selection};
use det_check_report::printable;
use regex::Regex;

use crate::analysis;
use crate::arguments::CommonArguments;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::run::Run;
use crate::{rerun, terminal};

const EXAMPLES: &str = "\
Examples:
  cargo det-check explore                         Look for calls that vary from run to run
  cargo det-check explore --failures --panics     Look for errors that leave damage, and for panics
  cargo det-check explore --against v1.2.0        Look for calls that behave differently in that revision
  cargo det-check explore --write-tests tests     Save each program as a test

Exit status: 0 if nothing was found, 1 if something was, 2 if the library could not be called.";

const CHECKS: &str = "What to look for";
const SEARCH: &str = "Search";
const DEFAULT_TIME: Duration = Duration::from_secs(10);

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ExploreArguments {
    /// How to print the report
    #[arg(long, value_enum, default_value = "human")]
    format: FormatName,
    /// Save each program in this folder, as a test that fails while the fault is there
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    write_tests: Option<PathBuf>,
    /// List every function that was not called
    #[arg(short, long)]
    verbose: bool,

    /// The same calls show different values. This is the default if none of the next three is given
    #[arg(long, help_heading = CHECKS)]
    varies: bool,
    /// A call that returns `Err` changes what a caller sees, or gives another answer when tried again
    #[arg(long, help_heading = CHECKS)]
    failures: bool,
    /// A call panics without documenting it, or a `prop_*` function returns `false`
    #[arg(long, help_heading = CHECKS)]
    panics: bool,
    /// The same calls behave differently in another folder, published version or git revision
    #[arg(long, value_name = "PATH|VERSION|REV", help_heading = CHECKS)]
    against: Option<String>,
    /// Mask the parts of a value that match, as expected to vary
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = CHECKS)]
    opaque: Vec<Regex>,

    /// How long to search each library, as in `60` or `2m` [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = rerun::duration, help_heading = SEARCH)]
    seconds: Option<Duration>,
    /// Stop after this many sequences, however long they take
    #[arg(long, value_name = "N", conflicts_with = "seconds", value_parser = clap::value_parser!(u64).range(1..), help_heading = SEARCH)]
    sequences: Option<u64>,
    /// The same seed gives the same sequences
    #[arg(long, value_name = "N", default_value = "0", help_heading = SEARCH)]
    seed: u64,
    /// Also call the functions whose paths match, although they are `unsafe` or reach files, sockets or processes
    #[arg(long, value_name = "REGEX", help_heading = SEARCH)]
    include: Vec<Regex>,

    #[command(flatten)]
    pub(crate) common: CommonArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Human,
    Json,
}

pub(crate) fn run(arguments: &ExploreArguments) -> Result<ExitCode, Failure> {
    let (plan, common) = (arguments.plan(), &arguments.common);
    if common.rules.no_deps {
        return Err(Failure::new("`explore` reads dependencies to see which calls are safe", "leave out `--no-deps`"));
    }
    let mut run = Run::select(common, common.selection.libraries()?, None)?;
    run.config.reads_dependencies = true;
    let (files, catalogs) = run.with_workspace(&mut None, |loaded| {
        let analysis = loaded.check()?;
        Ok((analysis.files, loaded.survey(&plan, &analysis.outcome.findings)))
    })?;
    let folder = run.project.target_dir.join("det-check/explore");
    let subjects = subjects(&run, catalogs, &folder)?;

    let mut source = None;
    let other = match (&arguments.against, &subjects[..]) {
        (None, _) => None,
        (Some(name), [only]) => {
            let is_offline = run.selection.offline || run.selection.frozen;
            match OtherVersion::get(name, &only.catalog.package, &run.project.workspace_root, is_offline) {
                Ok(got) => Some(other_subject(&run, common, &plan, source.insert(got), only)?),
                Err(error) => return rerun::end_with(error),
            }
        }
        _ => return Err(Failure::new("`--against` compares one library", "choose it with `--package`")),
    };

    let (sources, progress) = (analysis::sources(&run.project, &files), Progress::new(common.quiet));
    let result =
        det_check_explore::run(&plan, subjects, other.as_ref(), &|it| sources.place(it), &|it| progress.show(it));
    drop((progress, source));
    run.finish();
    match result {
        Ok(report) => show(&report, arguments),
        Err(error) => rerun::end_with(error),
    }
}

impl ExploreArguments {
    fn plan(&self) -> Plan {
        let (failures, panics, changes) = (self.failures, self.panics, self.against.is_some());
        Plan {
            checks: Checks { varies: self.varies || !(failures || panics || changes), failures, panics, changes },
            budget: self.sequences.map_or(Budget::Time(self.seconds.unwrap_or(DEFAULT_TIME)), Budget::Sequences),
            seed: self.seed,
            opaque: self.opaque.clone(),
            include: self.include.clone(),
        }
    }
}

/// Never empty.
fn subjects(run: &Run<'_>, catalogs: Vec<Catalog>, folder: &Path) -> Result<Vec<Subject>, Failure> {
    let (Run { project, selection, .. }, mut all) = (run, Vec::new());
    let profile =
        selection.profile.clone().unwrap_or_else(|| if selection.release { "release" } else { "dev" }.to_owned());
    for catalog in catalogs {
        let Some(member) = project.members.iter().find(|it| it.name == catalog.package) else { continue };
        let (manifest_path, flags) = (member.manifest_path.clone(), project.build_flags(selection));
        let (profile, target, folder) = (profile.clone(), selection.target.clone(), folder.to_owned());
        all.push(Subject { catalog, build: Build { manifest_path, flags, profile, target, folder } });
    }
    if all.is_empty() {
        let remedy = "select one with `--package`, or try a program with `cargo det-check rerun`";
        return Err(Failure::new("no selected package has a library that can be called", remedy));
    }
    Ok(all)
}

/// The other version is read too, since what is safe to call here may not be there.
fn other_subject(
    run: &Run<'_>,
    common: &CommonArguments,
    plan: &Plan,
    source: &OtherVersion,
    this: &Subject,
) -> Result<Subject, Failure> {
    let folder = this.build.folder.join("other");
    let mut selection = Selection {
        manifest_path: Some(source.manifest_path.clone()),
        target_dir: Some(folder.clone()),
        packages: Vec::new(),
        exclude: Vec::new(),
        workspace: false,
        offline: run.selection.offline || run.selection.frozen,
        locked: false,
        frozen: false,
        ..run.selection.clone()
    };
    let members = Project::discover(&selection).map_err(Failure::of)?.members;
    selection.packages.extend(members.into_iter().map(|it| it.name).find(|it| *it == this.catalog.package));
    let mut other = Run::select(common, selection, None)?;
    other.config.reads_dependencies = true;
    let catalogs = other.with_workspace(&mut None, |loaded| Ok(loaded.survey(plan, &[])))?;
    Ok(subjects(&other, catalogs, &folder)?.swap_remove(0))
}

fn show(report: &Report, arguments: &ExploreArguments) -> Result<ExitCode, Failure> {
    terminal::print(&match arguments.format {
        FormatName::Json => report.to_json(),
        FormatName::Human => {
            let lines = report.to_lines(terminal::has_color(arguments.common.color, &io::stdout()), arguments.verbose);
            lines.into_iter().map(|(start, rest)| format!("{start}{}\n", printable(&rest))).collect()
        }
    })?;
    if let Some(folder) = &arguments.write_tests {
        for path in report.write_tests(folder).map_err(Failure::of)? {
            terminal::note(&format!("det-check: wrote {}\n", printable(&path.to_string_lossy())));
        }
    }
    if !report.has_calls() {
        let remedy = "the report says why for each; `--include REGEX` calls those that may not be safe";
        return Err(Failure::new("no exported function could be called, so nothing was checked", remedy));
    }
    Ok(ExitCode::from(u8::from(report.has_findings())))
}
