//! Asks the static check what could explain a difference in one Cargo target.
//!
//! Levels, suppressions, the baseline and declared inputs do not apply. They record what a team
//! expects not to matter, and a run has just shown that something does.

use std::collections::{BTreeMap, BTreeSet};

use det_check_frontend::{Project, Selection, SourceFile, Workspace};
use det_check_infer::Settings;
use det_check_ir::{CrateKind, Detail, Entry, Finding, Program, Rule, Sink, Span};
use det_check_report::printable;
use det_check_rerun::{CargoTarget, Cause, TargetKind};

use super::{BuildArguments, RerunArguments};
use crate::arguments::RuleArguments;
use crate::config::Config;
use crate::failure::Failure;
use crate::progress::Progress;

/// A longer expression is named by what it calls.
const LONGEST_QUOTE: usize = 40;

/// `tests` are those of the target's tests that varied.
pub(super) fn find(arguments: &RerunArguments, target: &CargoTarget, tests: &[&str]) -> Result<Vec<Cause>, Failure> {
    let selection = selection(&arguments.build, target);
    let project = Project::discover(&selection).map_err(Failure::of)?;
    let specs =
        det_check_specs::load(&Config::read(&project, &RuleArguments::default())?.specs).map_err(Failure::of)?;
    let progress = Progress::new(arguments.quiet);
    let workspace = Workspace::load(&project, &selection, &|line| progress.show(line)).map_err(Failure::of)?;
    progress.show("Looking for causes");
    let outcome = workspace.with_program(|program| {
        let sinks = Sink::ALL.iter().copied().filter(|sink| *sink != Sink::Macro).collect();
        let settings = Settings { sinks, entry_points: entry_points(program, target, tests)?, ..Settings::default() };
        det_check_infer::check(program, &specs, &settings).map_err(Failure::of)
    })?;

    // The order of the rules is that of their default levels, and code that is compiled twice is one origin.
    let mut causes = BTreeMap::new();
    for finding in &outcome.findings {
        if let Some(cause) = cause(finding, &project, &workspace) {
            causes.entry((finding.rule, cause.file.clone(), cause.line, cause.column)).or_insert(cause);
        }
    }
    Ok(causes.into_values().collect())
}

fn selection(build: &BuildArguments, target: &CargoTarget) -> Selection {
    let mut selection = Selection {
        manifest_path: build.manifest_path.clone(),
        // The build's own choice of packages decides which features are on.
        packages: build.package.clone(),
        workspace: build.workspace,
        exclude: build.exclude.clone(),
        features: build.features.clone(),
        all_features: build.all_features,
        no_default_features: build.no_default_features,
        target: build.target.clone(),
        target_dir: build.target_dir.clone(),
        release: build.release,
        profile: build.profile.clone(),
        offline: build.offline,
        locked: build.locked,
        frozen: build.frozen,
        ..Selection::default()
    };
    let name = target.name.clone();
    match (target.kind, target.as_test) {
        (TargetKind::Bin, false) => selection.bin.push(name),
        (TargetKind::Example, false) => selection.example.push(name),
        (TargetKind::Test, _) => selection.test.push(name),
        _ => selection.tests = true,
    }
    selection
}

/// The varying tests, or else all that the target starts from. A selection alone would also bring in
/// the build script and the library's exported functions, which the target may never call.
fn entry_points(program: &dyn Program, target: &CargoTarget, tests: &[&str]) -> Result<Vec<String>, Failure> {
    let crate_name = target.name.replace('-', "_");
    let mut all = Vec::new();
    for function in program.functions().iter().map(|id| program.function(*id)) {
        let krate = program.krate(function.krate);
        let is_started = match (krate.kind, function.entry) {
            (CrateKind::Binary, Some(Entry::Main)) => true,
            (CrateKind::Test, Some(Entry::Test)) => target.as_test,
            _ => false,
        };
        if is_started && krate.name == crate_name && krate.package == target.package {
            all.push(function.path.clone());
        }
    }
    let has_varied = |path: &&String| path.split_once("::").is_some_and(|(_, name)| tests.contains(&name));
    let varying: Vec<String> = all.iter().filter(has_varied).cloned().collect();
    match varying.len() {
        _ if all.is_empty() => Err(Failure::of("neither a `main` nor a test was found in it")),
        found if found > 0 && found >= tests.len() => Ok(varying),
        _ => Ok(all),
    }
}

fn cause(finding: &Finding, project: &Project, workspace: &Workspace) -> Option<Cause> {
    let place = |span: Span| Some(Place::new(&workspace.file(span.file)?, span, project));
    let (message, sinks): (_, BTreeSet<Sink>) = match &finding.detail {
        Detail::Leak { source, flows } => {
            let subject = source.subject.unwrap_or(finding.span);
            let file = workspace.file(subject.file)?;
            let code =
                file.text.get(subject.start as usize..subject.end as usize).map(|code| code.trim_start_matches('&'));
            let code = code.filter(|code| code.len() <= LONGEST_QUOTE && !code.contains('\n')).unwrap_or(&source.name);
            let order = if source.order_only { "the order of " } else { "" };
            let first = flows.first()?;
            let Place { file, line, .. } = place(first.sink_span)?;
            let message = format!("{order}`{code}` reaches {} at {file}:{line}", describe(first.sink));
            (message, flows.iter().map(|flow| observed(flow.sink)).collect())
        }
        // What the checker could not read may hide the cause.
        Detail::Problem { reason } if finding.rule == Rule::Unanalyzed => (reason.clone(), BTreeSet::new()),
        Detail::Problem { .. } | Detail::Violation { .. } => return None,
    };
    let sinks = sinks.into_iter().map(|sink| sink.name().to_owned()).collect();
    let Place { file, line, column } = place(finding.span)?;
    Some(Cause { rule: finding.rule.name().to_owned(), file, line, column, message: printable(&message), sinks })
}

/// What `main` or a test returns is its exit status.
fn observed(sink: Sink) -> Sink {
    if sink == Sink::Api { Sink::ExitStatus } else { sink }
}

fn describe(sink: Sink) -> &'static str {
    match sink {
        Sink::Stdout | Sink::Stderr => sink.name(),
        Sink::ExitStatus | Sink::Api => "the exit status",
        Sink::Panic => "a panic",
        Sink::File => "a file",
        Sink::Socket => "a socket",
        Sink::Command => "a child process",
        Sink::Macro => "a macro's output",
        Sink::Log => "the log",
    }
}

struct Place {
    file: String,
    line: u32,
    column: u32,
}

impl Place {
    fn new(file: &SourceFile, span: Span, project: &Project) -> Place {
        let before = file.text[..file.text.floor_char_boundary(span.start as usize)].trim_start_matches('\u{feff}');
        let path = file.path.strip_prefix(&project.workspace_root).unwrap_or(&file.path);
        Place {
            file: printable(&path.to_string_lossy()),
            line: before.matches('\n').count() as u32 + 1,
            column: before.chars().rev().take_while(|&character| character != '\n').count() as u32 + 1,
        }
    }
}
