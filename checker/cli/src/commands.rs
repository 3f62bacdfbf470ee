//! What each command does.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use det_check_frontend::{Project, Selection, Workspace};
use det_check_infer::Options;

use det_check_report::{Baseline, Format, Report, RuleDoc, Style, printable};

use crate::analysis::{self, Analysis, Loaded};
use crate::arguments::{
    self, BaselineArguments, CheckArguments, CommonArguments, DepsArguments, ExplainArguments, InferArguments, Topic,
};
use crate::cache::Cache;
use crate::config::Config;
use crate::coverage;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::terminal::{self, Timings};

const BASELINE_FILE: &str = "det-check-baseline.toml";

pub(crate) fn check(arguments: &CheckArguments) -> Result<ExitCode, Failure> {
    let mut run = Run::start(&arguments.common)?;
    let baseline = run.baseline(arguments)?;
    let analysis = run.analyze()?;
    let report = run.report(analysis, baseline.as_ref());
    show(&report, arguments)?;
    run.finish();
    Ok(status(&report, arguments))
}

pub(crate) fn status(report: &Report, arguments: &CheckArguments) -> ExitCode {
    ExitCode::from(u8::from(report.has_errors() && !arguments.exit_zero))
}

pub(crate) fn baseline(arguments: &BaselineArguments) -> Result<(), Failure> {
    let mut run = Run::start(&arguments.common)?;
    let path = run.baseline_path(arguments.baseline.as_deref());
    let old = Baseline::read(&path).map_err(Failure::of)?;
    let analysis = run.analyze()?;
    let change = run.report(analysis, old.as_ref()).write_baseline(&path).map_err(Failure::of)?;
    let name = arguments.baseline.as_deref().unwrap_or(Path::new(BASELINE_FILE));
    terminal::print(&format!("det-check: {} now has {change}\n", printable(&name.to_string_lossy())))?;
    run.finish();
    Ok(())
}

pub(crate) fn infer(arguments: &InferArguments) -> Result<(), Failure> {
    let mut run = Run::start(&arguments.common)?;
    let filter = arguments.filter.as_deref().unwrap_or_default();
    let (signatures, files) = run.with_workspace(&mut None, |loaded| loaded.signatures(filter))?;
    if signatures.is_empty() && !filter.is_empty() {
        let problem = format!("no function in the selected packages has `{filter}` in its path");
        return Err(Failure::new(problem, "give part of a path, such as `Node::write_to`, or no filter at all"));
    }
    terminal::print(&det_check_report::render_signatures(&signatures, &analysis::sources(&run.project, &files)))?;
    run.finish();
    Ok(())
}

pub(crate) fn deps(arguments: &DepsArguments) -> Result<(), Failure> {
    let mut run = Run::start(&arguments.common)?;
    let analysis = run.analyze()?;
    terminal::print(&run.report(analysis, None).dependencies())?;
    run.finish();
    Ok(())
}

pub(crate) fn explain(arguments: &ExplainArguments) -> Result<(), Failure> {
    match &arguments.topic {
        None => terminal::print(&RuleDoc::index()),
        Some(Topic::Rule(rule)) => terminal::print(&RuleDoc::of(*rule).plain_text()),
        Some(Topic::Line(path, line)) => explain_line(&arguments.common, path, *line),
    }
}

/// The path is as the shell sees it, or else as a report shows it.
fn explain_line(arguments: &CommonArguments, given: &Path, line: usize) -> Result<(), Failure> {
    let mut run = Run::start(arguments)?;
    let name = printable(&given.to_string_lossy());
    let unreadable = |error| Failure::new(format!("cannot read {name}: {error}"), "give a place as a report shows it");
    let path = dunce::canonicalize(given)
        .or_else(|_| dunce::canonicalize(run.project.workspace_root.join(given)))
        .map_err(unreadable)?;
    let lines = std::fs::read_to_string(&path).map_err(unreadable)?.lines().count();
    if line > lines {
        return Err(Failure::new(format!("{name} ends at line {lines}"), "give a place as a report shows it"));
    }
    let baseline = Baseline::read(&run.baseline_path(None)).map_err(Failure::of)?;
    let analysis = run.analyze()?;
    let style = Style { color: terminal::has_color(arguments.color, &io::stdout()), verbose: true };
    let text = run.report(analysis, baseline.as_ref()).explain(&path, line, style).ok_or_else(|| {
        let remedy = "select its package and target as for a check, such as with `--workspace` or `--all-targets`";
        Failure::new(format!("{name} is not in the code that was checked"), remedy)
    })?;
    terminal::print(&text)?;
    run.finish();
    Ok(())
}

pub(crate) fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut arguments::definition(), "cargo-det-check", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}

/// What the commands that analyse a workspace have in common.
pub(crate) struct Run<'a> {
    arguments: &'a CommonArguments,
    pub(crate) selection: Selection,
    pub(crate) project: Project,
    pub(crate) config: Config,
    uses_cache: bool,
    timings: Timings,
}

impl<'a> Run<'a> {
    pub(crate) fn start(arguments: &'a CommonArguments) -> Result<Run<'a>, Failure> {
        Run::start_with(arguments, None)
    }

    /// `known` saves asking Cargo for the project.
    pub(crate) fn start_with(arguments: &'a CommonArguments, known: Option<Project>) -> Result<Run<'a>, Failure> {
        Run::select(arguments, arguments.selection.selection(), known)
    }

    pub(crate) fn select(
        arguments: &'a CommonArguments,
        selection: Selection,
        known: Option<Project>,
    ) -> Result<Run<'a>, Failure> {
        let mut timings = Timings::start();
        let discover = || known.map_or_else(|| arguments.selection.project_of(&selection), Ok);
        let project = timings.measure("read the manifests", discover)?;
        let config = Config::read(&project, &arguments.rules)?;
        Ok(Run { arguments, selection, project, config, uses_cache: !arguments.no_cache, timings })
    }

    pub(crate) fn without_cache(self) -> Run<'a> {
        Run { uses_cache: false, ..self }
    }

    pub(crate) fn baseline(&self, arguments: &CheckArguments) -> Result<Option<Baseline>, Failure> {
        let path = self.baseline_path(arguments.baseline.as_deref());
        let baseline = if arguments.no_baseline { None } else { Baseline::read(&path).map_err(Failure::of)? };
        if arguments.baseline.is_some() && baseline.is_none() {
            let problem = format!("the baseline {} does not exist", path.display());
            return Err(Failure::new(problem, "create it with `cargo det-check baseline --baseline FILE`"));
        }
        Ok(baseline)
    }

    pub(crate) fn baseline_path(&self, given: Option<&Path>) -> PathBuf {
        match given {
            Some(path) => {
                dunce::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
            }
            None => analysis::real_root(&self.project).join(BASELINE_FILE),
        }
    }

    fn analyze(&mut self) -> Result<Analysis, Failure> {
        self.analyze_in(&mut None)
    }

    /// A workspace that had to be loaded is left in `workspace`, and one that is there is refreshed.
    pub(crate) fn analyze_in(&mut self, workspace: &mut Option<Workspace>) -> Result<Analysis, Failure> {
        let (cache, cached) = self.timings.measure("look in the cache", || {
            let cache = self.uses_cache.then(|| Cache::find(&self.project, &self.selection, &self.config)).flatten();
            let cached = cache.as_ref().and_then(Cache::read);
            (cache, cached)
        });
        if let Some(analysis) = cached {
            return Ok(analysis);
        }
        let analysis = self.with_workspace(workspace, |loaded| loaded.check())?;
        if let Some((cache, workspace)) = cache.zip(workspace.as_ref()) {
            self.timings.measure("write the cache", || cache.write(&workspace.inputs(), &analysis));
        }
        Ok(analysis)
    }

    pub(crate) fn with_workspace<T>(
        &mut self,
        kept: &mut Option<Workspace>,
        work: impl FnOnce(&Loaded<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let progress = Progress::new(self.arguments.quiet);
        let _lock = self.project.lock(&|line| progress.show(line));
        let usual = Options::default();
        let options = Options {
            jobs: self.selection.jobs.unwrap_or(usual.jobs),
            steps_per_expression: self.arguments.step_budget.unwrap_or(usual.steps_per_expression),
            progress: &|activity, done, total| progress.step(activity, done, total),
            ..usual
        };
        let loaded =
            Loaded::new(kept, &self.project, &self.selection, &self.config, options, &progress, &mut self.timings)?;
        loaded.warning().iter().for_each(|it| terminal::note(&format!("warning: {it}\n")));
        self.timings.measure("infer", || work(&loaded))
    }

    pub(crate) fn report(&mut self, analysis: Analysis, baseline: Option<&Baseline>) -> Report {
        self.timings.counts.clone_from(&analysis.counts);
        self.config
            .idle_exclusions(&analysis.files)
            .for_each(|it| terminal::note(&format!("warning: {}\n", printable(&it))));
        self.timings.measure("report", || {
            let policy = self.config.policy(&analysis.files);
            let coverage = coverage::of(&self.project, &self.selection, &self.arguments.rules, &analysis);
            let sources = analysis::sources(&self.project, &analysis.files);
            let mut report =
                Report::with_remarks(analysis.outcome, &analysis.remarks, sources, &policy, &coverage, baseline);
            det_check_fix::suggest(&mut report, &analysis.plans, &analysis::editable(&self.project, &analysis.files));
            report
        })
    }

    pub(crate) fn finish(self) {
        if self.arguments.timings {
            self.timings.show();
        }
    }
}

pub(crate) fn show(report: &Report, arguments: &CheckArguments) -> Result<(), Failure> {
    let format = Format::from(arguments.format);
    let plain = Style { color: false, verbose: arguments.verbose > 0 };
    let for_stdout = Style { color: terminal::has_color(arguments.common.color, &io::stdout()), ..plain };
    let for_people =
        |format, style| if arguments.statistics { report.statistics(style) } else { report.render(format, style) };
    if let Some(path) = &arguments.output {
        // The findings are shown even if the file cannot be written.
        let written = write_file(path, &report.render(format, plain));
        return terminal::print(&for_people(Format::Human, for_stdout)).and(written);
    }
    if matches!(format, Format::Human | Format::Short) {
        return terminal::print(&for_people(format, for_stdout));
    }
    terminal::print(&report.render(format, for_stdout))?;
    let for_stderr = Style { color: terminal::has_color(arguments.common.color, &io::stderr()), ..plain };
    if arguments.statistics {
        terminal::note(&report.statistics(for_stderr));
    } else if !arguments.common.quiet {
        terminal::note(&report.summary(for_stderr));
    }
    Ok(())
}

fn write_file(path: &Path, text: &str) -> Result<(), Failure> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    // A device or a pipe cannot be replaced.
    let write = |()| match path.metadata() {
        Ok(old) if !old.is_file() => std::fs::write(path, text),
        _ => det_check_report::replace_file(path, text),
    };
    folder.and_then(write).map_err(|error| {
        Failure::new(format!("cannot write {}: {error}", path.display()), "give `--output` a file that can be written")
    })
}
