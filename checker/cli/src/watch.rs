//! `--watch`: keeps the workspace in memory, and checks it again after each save.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use det_check_frontend::{Outputs, Project, Workspace, is_download};
use det_check_report::{Format, Report, Style};
use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use walkdir::{DirEntry, WalkDir};

use crate::arguments::CheckArguments;
use crate::commands;
use crate::failure::Failure;
use crate::run::Run;
use crate::terminal;

/// How often to see whether anybody still reads the output.
const PATIENCE: Duration = Duration::from_millis(200);
/// An editor may empty a file before it writes it, or save several.
const TIME_TO_SETTLE: Duration = Duration::from_millis(15);

/// Ends only with a signal, or if there is no workspace to watch or nowhere to report to.
pub(crate) fn run(arguments: &CheckArguments) -> Result<ExitCode, Failure> {
    let project = arguments.common.selection.project()?;
    let mut scope = Scope::new(&project)?;
    let (mut workspace, mut last_shown, mut known) = (None, None, Some(project));
    let mut saved = Saved::Project;
    loop {
        scope.subscribe(saved == Saved::Project)?;
        let checked = check(
            arguments,
            known.take().filter(|_| saved == Saved::Sources || last_shown.is_none()),
            &mut workspace,
            &mut scope,
        );
        scope.subscribe(saved == Saved::Project)?;
        known = checked.as_ref().ok().map(|(run, _)| run.project.clone());
        let text = match &checked {
            Ok((_, report)) => report.render(Format::Json, Style { color: false, verbose: true }),
            Err(failure) => failure.to_string(),
        };
        // The output may itself go to a file that a macro could read, and must not cause more.
        if last_shown.replace(text.clone()) != Some(text) || saved != Saved::Data {
            match checked {
                Ok((run, report)) => commands::show(&report, arguments).map(|()| run.finish())?,
                Err(failure) => terminal::note(&failure.to_string()),
            }
            if !arguments.common.quiet {
                terminal::note("det-check: watching for changes; press Ctrl-C to stop\n");
            }
        }
        let Some(next) = scope.wait() else { return Ok(ExitCode::SUCCESS) };
        saved = next;
    }
}

fn check<'a>(
    arguments: &'a CheckArguments,
    known: Option<Project>,
    workspace: &mut Option<Workspace>,
    scope: &mut Scope,
) -> Result<(Run<'a>, Report), Failure> {
    let mut run = Run::start_with(&arguments.common, known)?;
    scope.set_project(&run.project);
    scope.inputs.insert(run.baseline_path(arguments.baseline.as_deref()));
    scope.inputs.extend(run.config.specs.iter().map(|spec| PathBuf::from(&spec.name)));
    let baseline = run.baseline(arguments)?;
    let analysis = run.analyze_in(workspace)?;
    // Cargo rewrites the target folder only for a reason that is watched, and downloads never change.
    let is_watched = |path: &&Path| !path.starts_with(&run.project.target_dir) && !is_download(path);
    scope.inputs.extend(run.inputs.iter().flat_map(|it| it.paths()).filter(is_watched).map(Path::to_owned));
    let report = run.report(analysis, baseline.as_ref());
    Ok((run, report))
}

/// What a burst of events has touched. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Saved {
    /// Files that a build script or a macro may read.
    Data,
    /// Source files that the last check has read.
    Sources,
    /// Something that may make Cargo find other members or targets.
    Project,
}

/// What is watched. Each folder is subscribed to by itself, which leaves out the build products.
struct Scope {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    subscribed: BTreeSet<PathBuf>,
    /// Searched for source files and manifests, so that new ones are seen, also after a failure to load.
    roots: BTreeSet<PathBuf>,
    target_dir: PathBuf,
    inputs: BTreeSet<PathBuf>,
}

impl Scope {
    fn new(project: &Project) -> Result<Scope, Failure> {
        let (sender, events) = mpsc::channel();
        let watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
        let (subscribed, roots, target_dir, inputs) = Default::default();
        let mut scope = Scope { watcher, events, subscribed, roots, target_dir, inputs };
        scope.set_project(project);
        Ok(scope)
    }

    fn set_project(&mut self, project: &Project) {
        let members = project.members.iter().filter_map(|member| member.manifest_path.parent());
        let root = &project.workspace_root;
        self.roots =
            members.filter(|folder| !folder.starts_with(root)).chain([root.as_path()]).map(Path::to_owned).collect();
        self.target_dir.clone_from(&project.target_dir);
    }

    /// The roots are only searched again if they `may_have_new_folders`.
    fn subscribe(&mut self, may_have_new_folders: bool) -> Result<(), Failure> {
        let is_searched =
            |entry: &DirEntry| entry.depth() == 0 || entry.file_type().is_dir() && self.is_searched(entry.path());
        let inside = self.roots.iter().flat_map(|it| WalkDir::new(it).into_iter().filter_entry(is_searched)).flatten();
        let mut folders: BTreeSet<PathBuf> =
            if may_have_new_folders { inside.map(DirEntry::into_path).collect() } else { self.subscribed.clone() };
        // A file that is a link changes where it leads.
        let linked = self.inputs.iter().filter(|it| it.is_symlink()).filter_map(|it| dunce::canonicalize(it).ok());
        self.inputs.extend(linked.collect::<Vec<_>>());
        let homes = self.inputs.iter().flat_map(|it| it.ancestors().take(2));
        folders.extend(homes.collect::<BTreeSet<_>>().into_iter().filter(|it| it.is_dir()).map(Path::to_owned));
        for folder in folders.difference(&self.subscribed) {
            match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                    return Err(cannot_watch(error));
                }
                // The folder is gone again, or closed to this user.
                _ => {}
            }
        }
        self.subscribed = folders;
        Ok(())
    }

    fn is_searched(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default();
        let is_hidden = name.as_encoded_bytes().starts_with(b".") && name != ".cargo";
        !(is_hidden || name == "node_modules" || folder == self.target_dir || folder.join("CACHEDIR.TAG").exists())
    }

    /// A save during the last check is waiting here already. Absent once nobody reads the output.
    // det-check: allow(time) it only decides how long to wait
    fn wait(&mut self) -> Option<Saved> {
        let (mut saved, outputs) = (None, Outputs::of(&self.target_dir));
        let mut deadline = Instant::now() + PATIENCE;
        while !terminal::is_closed() {
            let touched = match self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Ok(event)) if !event.need_rescan() => {
                    let is_read =
                        matches!(event.kind, EventKind::Access(it) if it != AccessKind::Close(AccessMode::Write));
                    event.paths.iter().filter(|_| !is_read).filter_map(|path| self.classify(path, &outputs)).max()
                }
                Ok(_) => Some(Saved::Project),
                Err(_) if saved.is_some() => return saved,
                Err(_) => {
                    deadline = Instant::now() + PATIENCE;
                    None
                }
            };
            if touched.is_some() {
                (saved, deadline) = (saved.max(touched), Instant::now() + TIME_TO_SETTLE);
            }
        }
        None
    }

    fn classify(&mut self, path: &Path, outputs: &Outputs) -> Option<Saved> {
        let (is_input, has) = (self.inputs.contains(path), |kind| path.extension().is_some_and(|it| it == kind));
        let is_inside = self.roots.iter().any(|it| path.starts_with(it)) && !path.starts_with(&self.target_dir);
        // A folder that was removed and made again must be subscribed to again.
        let is_folder = self.subscribed.remove(path) || path.is_dir() && self.is_searched(path);
        let is_in_listed_folder = || path.parent().is_some_and(|it| self.inputs.contains(it)) && path.exists();
        match () {
            () if has("rs") && is_input && path.is_file() => Some(Saved::Sources),
            () if !is_input && outputs.ignores(path) || path.starts_with(&self.target_dir) => None,
            () if (has("rs") || has("toml") || is_folder) && (is_input || is_inside) => Some(Saved::Project),
            () => (is_input || is_in_listed_folder()).then_some(Saved::Data),
        }
    }
}

fn cannot_watch(error: notify::Error) -> Failure {
    Failure::new(
        format!("cannot watch the workspace: {error}"),
        "raise the system's limit on watches, or run without `--watch`",
    )
}
