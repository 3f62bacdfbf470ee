//! One run on a workspace: its settings, its analysis from the cache or the engine, and its report.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use det_check_frontend::{Inputs, Outputs, Project, Selection, Shortcut, Workspace};
use det_check_infer::Options;
use det_check_report::{Baseline, Report, printable};

use crate::analysis::{self, Analysis, Groundwork, Loaded};
use crate::arguments::{CheckArguments, CommonArguments};
use crate::cache::{Cache, Entry};
use crate::carry::Carried;
use crate::config::Config;
use crate::coverage;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::terminal::{self, Timings};

pub(crate) const BASELINE_FILE: &str = "det-check-baseline.toml";

/// What the commands that analyse a workspace have in common.
pub(crate) struct Run<'a> {
    arguments: &'a CommonArguments,
    pub(crate) selection: Selection,
    pub(crate) project: Project,
    pub(crate) config: Config,
    /// What the last analysis depends on.
    pub(crate) inputs: Option<Inputs>,
    uses_cache: bool,
    has_warned: bool,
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
        Ok(Run {
            arguments,
            selection,
            project,
            config,
            inputs: None,
            uses_cache: !arguments.no_cache,
            has_warned: false,
            timings,
        })
    }

    pub(crate) fn without_cache(self) -> Run<'a> {
        Run { uses_cache: false, ..self }
    }

    /// Tells the cache that a file is the checker's own, so that writing it causes no new analysis.
    pub(crate) fn note_output(&self, path: &Path) {
        let folder = std::path::absolute(path).ok().and_then(|it| dunce::canonicalize(it.parent()?).ok());
        let root = analysis::real_root(&self.project);
        let inside =
            folder.zip(path.file_name()).and_then(|(folder, name)| Some(folder.strip_prefix(root).ok()?.join(name)));
        inside.iter().for_each(|it| Outputs::add(&self.project.target_dir, &self.project.workspace_root.join(it)));
    }

    pub(crate) fn baseline(&self, arguments: &CheckArguments) -> Result<Option<Baseline>, Failure> {
        let redirected = ["/dev/stdout", "/dev/stderr"].into_iter().filter_map(|it| dunce::canonicalize(it).ok());
        redirected
            .chain(arguments.output.clone())
            .chain(arguments.baseline.clone())
            .for_each(|it| self.note_output(&it));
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

    pub(crate) fn analyze(&mut self) -> Result<Analysis, Failure> {
        self.analyze_in(&mut None)
    }

    /// A workspace that had to be loaded is left in `workspace`, and one that is there is refreshed.
    pub(crate) fn analyze_in(&mut self, workspace: &mut Option<Workspace>) -> Result<Analysis, Failure> {
        let (cache, entry, is_current) = self.timings.measure("look in the cache", || {
            let cache = self.uses_cache.then(|| Cache::find(&self.project, &self.selection, &self.config)).flatten();
            let entry = cache.as_ref().and_then(Cache::read);
            let is_current = entry.as_ref().is_some_and(|it| it.inputs.are_unchanged());
            (cache, entry, is_current)
        });
        let (inputs, analysis, groundwork) = match entry {
            Some(Entry { inputs, analysis, .. }) if is_current => (inputs, analysis, None),
            entry => self.analyze_after(entry, cache.as_ref(), workspace)?,
        };
        if let Some((cache, groundwork)) = cache.zip(groundwork) {
            self.timings.measure("write the cache", || cache.write(&inputs, &analysis, groundwork));
        }
        self.inputs = Some(inputs);
        Ok(analysis)
    }

    /// Carries the entry's result over if only bodies were edited, and otherwise analyses everything.
    fn analyze_after(
        &mut self,
        entry: Option<Entry>,
        cache: Option<&Cache>,
        workspace: &mut Option<Workspace>,
    ) -> Result<(Inputs, Analysis, Option<Groundwork>), Failure> {
        let (project, config) = (self.project.clone(), self.config.clone());
        let specs = LazyLock::new(|| analysis::specs_of(&config).ok());
        let is_name = |text: &str| specs.as_ref().is_none_or(|it| analysis::names_an_input(&it.0, &config, text));
        let compare = |entry| {
            let progress = Progress::new(self.arguments.quiet);
            let _lock = project.lock(&|line| progress.show(line));
            let mut carried = Carried::new(entry, &project, &self.selection, &is_name, &|line| progress.show(line))?;
            Some((carried.by_text(), carried))
        };
        let finish = |analysis, carried: Carried<'_>| (carried.inputs, analysis, Some(carried.groundwork));
        let carried = match entry.and_then(|it| self.timings.measure("compare the edit", || compare(it))) {
            Some((Some(analysis), carried)) => return Ok(finish(analysis, carried)),
            compared => compared.map(|(_, carried)| carried),
        };
        if let Some((mut carried, cache)) = carried.zip(cache) {
            let shortcut = carried.groundwork.shortcut.clone();
            if let Some(analysis) =
                self.load(workspace, Some(&shortcut), |loaded| carried.by_code(loaded, cache, &is_name))?
            {
                return Ok(finish(analysis, carried));
            }
        }
        self.with_workspace(workspace, |loaded| {
            let (analysis, groundwork) = loaded.check_with(cache.is_some())?;
            Ok((loaded.inputs(), analysis, groundwork))
        })
    }

    pub(crate) fn with_workspace<T>(
        &mut self,
        kept: &mut Option<Workspace>,
        work: impl FnOnce(&Loaded<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.load(kept, None, work)
    }

    fn load<T>(
        &mut self,
        kept: &mut Option<Workspace>,
        shortcut: Option<&Shortcut>,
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
        let loaded = Loaded::new(
            kept,
            &self.project,
            (&self.selection, shortcut),
            &self.config,
            options,
            &progress,
            &mut self.timings,
        )?;
        let warning = loaded.warning().filter(|_| !std::mem::replace(&mut self.has_warned, true));
        warning.iter().for_each(|it| terminal::note(&format!("warning: {it}\n")));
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
