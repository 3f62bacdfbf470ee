//! `--watch`: keeps the workspace in memory, and checks it again after each save.
//!
//! It polls, which works alike on every platform and on network and container file systems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use det_check_frontend::{Project, Stamp, Workspace};
use det_check_report::{Format, Report, Style};
use walkdir::{DirEntry, WalkDir};

use crate::arguments::CheckArguments;
use crate::commands::{self, Run};
use crate::failure::Failure;
use crate::terminal;

const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
/// Keeps polling to a small share of one core, however large the workspace is.
const PAUSE_PER_PATH: Duration = Duration::from_micros(50);
/// An editor may empty a file before it writes it, or save several.
const TIME_TO_SETTLE: Duration = Duration::from_millis(10);

/// Ends only with a signal, or if there is no workspace to watch or nowhere to report to.
pub(crate) fn run(arguments: &CheckArguments) -> Result<ExitCode, Failure> {
    let project = arguments.common.selection.project()?;
    let mut scope = Scope::of(&project);
    let mut workspace = None;
    let mut last_shown = None;
    let mut last_good: Option<(Look, Project)> = None;
    loop {
        let before = scope.look();
        let known = last_good.filter(|(earlier, _)| before.differs_only_in_code(earlier)).map(|(_, project)| project);
        let checked = check(arguments, known, &mut workspace, &mut scope);
        last_good = checked.as_ref().ok().map(|(run, _)| (before.clone(), run.project.clone()));
        let text = match &checked {
            Ok((_, report)) => report.render(Format::Json, Style { color: false, verbose: true }),
            Err(failure) => failure.to_string(),
        };
        // The report may itself be written to a file that a macro could read, and must not cause another.
        let shown = Some((before.sources.clone(), text));
        if shown != last_shown {
            last_shown = shown;
            match checked {
                Ok((run, report)) => commands::show(&report, arguments).map(|()| run.finish())?,
                Err(failure) => terminal::note(&failure.to_string()),
            }
            if !arguments.common.quiet {
                terminal::note("det-check: watching for changes; press Ctrl-C to stop\n");
            }
        }
        if !scope.wait_for_change(before) {
            return Ok(ExitCode::SUCCESS);
        }
    }
}

fn check<'a>(
    arguments: &'a CheckArguments,
    known: Option<Project>,
    workspace: &mut Option<Workspace>,
    scope: &mut Scope,
) -> Result<(Run<'a>, Report), Failure> {
    let mut run = Run::start_with(&arguments.common, known)?;
    *scope = Scope::of(&run.project);
    scope.others.insert(run.baseline_path(arguments.baseline.as_deref()));
    scope.others.extend(run.config.specs.iter().map(|spec| PathBuf::from(&spec.name)));
    let baseline = run.baseline(arguments)?;
    let analysis = run.with_workspace(workspace, |loaded| loaded.check());
    if let Some(inputs) = workspace.as_ref().map(Workspace::inputs) {
        // Cargo rewrites the target folder only for a reason that is watched, and downloads never change.
        let is_watched = |path: &&Path| !path.starts_with(&scope.target_dir) && !is_in_registry(path);
        let watched: Vec<PathBuf> = inputs.paths().filter(is_watched).map(Path::to_owned).collect();
        scope.others.extend(watched);
    }
    let report = run.report(analysis?, baseline.as_ref());
    Ok((run, report))
}

fn is_in_registry(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.ends_with(".cargo/registry"))
}

/// What is watched.
struct Scope {
    /// Searched for source files and manifests, so that new ones are seen, also after a failure to load.
    folders: BTreeSet<PathBuf>,
    target_dir: PathBuf,
    others: BTreeSet<PathBuf>,
}

#[derive(Clone, PartialEq)]
struct Look {
    sources: Stamps,
    others: Stamps,
}

type Stamps = BTreeMap<PathBuf, Stamp>;

impl Look {
    /// Whether Cargo would still find the same members and targets.
    fn differs_only_in_code(&self, earlier: &Look) -> bool {
        let is_alike = |now: &Stamps, then: &Stamps| {
            let is_code = |path: &Path| path.extension().is_some_and(|it| it == "rs");
            // Saving a file by renaming it touches its folder.
            now.keys().eq(then.keys())
                && now.iter().all(|(path, it)| then[path] == *it || is_code(path) || path.is_dir())
        };
        is_alike(&self.sources, &earlier.sources) && is_alike(&self.others, &earlier.others)
    }
}

impl Scope {
    fn of(project: &Project) -> Scope {
        let root = &project.workspace_root;
        let members = project.members.iter().filter_map(|member| member.manifest_path.parent());
        let folders = members.filter(|folder| !folder.starts_with(root)).chain([root.as_path()]);
        Scope {
            folders: folders.map(Path::to_owned).collect(),
            target_dir: project.target_dir.clone(),
            others: BTreeSet::new(),
        }
    }

    /// `before` is from before the last check, so that a save during that check counts. Returns false once
    /// nobody reads the output.
    fn wait_for_change(&self, before: Look) -> bool {
        let mut now = self.look();
        let known =
            |(path, stamp): (&PathBuf, &Stamp)| (path.clone(), before.others.get(path).unwrap_or(stamp).clone());
        let before = Look { others: now.others.iter().map(known).collect(), sources: before.sources };
        while now == before {
            if terminal::is_closed() {
                return false;
            }
            let paths = u32::try_from(now.sources.len() + now.others.len()).unwrap_or(u32::MAX);
            thread::sleep(SHORTEST_PAUSE.max(PAUSE_PER_PATH * paths));
            now = self.look();
        }
        thread::sleep(TIME_TO_SETTLE);
        !terminal::is_closed()
    }

    fn look(&self) -> Look {
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name();
            let is_hidden = name.as_encoded_bytes().starts_with(b".") && name != ".cargo";
            let is_built = || entry.path() == self.target_dir || entry.path().join("CACHEDIR.TAG").exists();
            entry.depth() == 0 || !(is_hidden || name == "node_modules" || entry.file_type().is_dir() && is_built())
        };
        // det-check: allow(fs-order) each path has an entry of its own in a sorted map
        let entries = self.folders.iter().flat_map(|it| WalkDir::new(it).into_iter().filter_entry(is_searched));
        let is_source = |path: &PathBuf| path.extension().is_some_and(|it| it == "rs" || it == "toml");
        let stamp = |path: PathBuf| {
            let stamp = Stamp::of(&path);
            (path, stamp)
        };
        Look {
            sources: entries.flatten().map(DirEntry::into_path).filter(is_source).map(stamp).collect(),
            others: self.others.iter().cloned().map(stamp).collect(),
        }
    }
}
