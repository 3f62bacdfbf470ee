//! `--fix`, `--diff` and `--add-allow`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use det_check_fix::{Allowed, Compiler, Mirror, State, Tree};
use det_check_frontend::{Selection, Workspace};
use det_check_report::{Baseline, counted, printable};

use crate::analysis;
use crate::arguments::{CheckArguments, FormatName};
use crate::commands;
use crate::failure::Failure;
use crate::run::Run;
use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Fixing")]
#[command(group(ArgGroup::new("editing").args(["fix", "diff", "add_allow"]).multiple(true).conflicts_with("watch")))]
pub(crate) struct FixArguments {
    /// Repair order leaks, and keep each edit only if the code compiles, the finding is gone and no new one appears
    #[arg(long)]
    fix: bool,
    /// Print the edits of `--fix` or `--add-allow` as a patch, and change no file
    #[arg(long, conflicts_with_all = ["format", "output", "statistics"])]
    diff: bool,
    /// Write a suppression comment with this reason for each finding
    #[arg(long, value_name = "REASON", value_parser = reason)]
    add_allow: Option<String>,
    /// Edit even if files have changes that are not committed
    #[arg(long, requires = "editing")]
    allow_dirty: bool,
    /// Edit even if files have staged changes
    #[arg(long, requires = "editing")]
    allow_staged: bool,
    /// Edit even without version control
    #[arg(long, requires = "editing")]
    allow_no_vcs: bool,
}

impl FixArguments {
    pub(crate) fn is_wanted(&self) -> bool {
        self.fix || self.diff || self.add_allow.is_some()
    }

    fn repairs(&self) -> bool {
        self.fix || self.add_allow.is_none()
    }
}

fn reason(text: &str) -> Result<String, String> {
    if text.contains(char::is_control) || printable(&text.replace('[', "")) != text.replace('[', "") {
        return Err("give the reason as one line of plain text".to_owned());
    }
    let has_words = text.contains(char::is_alphanumeric);
    has_words.then(|| text.trim().to_owned()).ok_or_else(|| "say why the findings are accepted".to_owned())
}

/// Checks one tree again and again.
struct Checker<'a> {
    run: Run<'a>,
    baseline: Option<Baseline>,
    workspace: Option<Workspace>,
}

impl Checker<'_> {
    fn check(&mut self) -> Result<State, Failure> {
        let analysis = self.run.analyze_in(&mut self.workspace)?;
        let (plans, files) = (analysis.plans.clone(), analysis::editable(&self.run.project, &analysis.files));
        Ok(State { report: self.run.report(analysis, self.baseline.as_ref()), plans, files })
    }
}

pub(crate) fn run(arguments: &CheckArguments) -> Result<ExitCode, Failure> {
    let (run, flags) = (Run::start(&arguments.common)?, &arguments.fixing);
    if !flags.diff {
        let allowed = Allowed { dirty: flags.allow_dirty, staged: flags.allow_staged, no_vcs: flags.allow_no_vcs };
        det_check_fix::check_version_control(&run.project.workspace_root, allowed).map_err(Failure::of)?;
    }
    let mut checker = Checker { baseline: run.baseline(arguments)?, run, workspace: None };
    let state = checker.check()?;
    if !flags.diff {
        let state = edit(arguments, &mut checker, state, &mut Tree::new(None))?;
        commands::show(&state.report, arguments)?;
        checker.run.finish();
        return Ok(commands::status(&state.report, arguments));
    }

    let status = commands::status(&state.report, arguments);
    let is_tried = flags.repairs() && !state.plans.is_empty() || flags.add_allow.is_some();
    if is_tried {
        let (mirror, selection) = mirror(&checker.run, &state)?;
        let mut tree = Tree::new(Some(&mirror));
        checker = Checker {
            run: Run::select(&arguments.common, selection, None)?.without_cache(),
            workspace: None,
            ..checker
        };
        let state = checker.check()?;
        edit(arguments, &mut checker, state, &mut tree)?;
        terminal::print(&tree.diff(&checker.run.project.workspace_root))?;
    }
    checker.run.finish();
    Ok(status)
}

/// Returns what the tree is like afterwards.
fn edit(
    arguments: &CheckArguments,
    checker: &mut Checker<'_>,
    mut state: State,
    tree: &mut Tree,
) -> Result<State, Failure> {
    let flags = &arguments.fixing;
    let say = |line: &str| {
        if !arguments.common.quiet {
            terminal::note(&format!("{}\n", printable(line)));
        }
    };
    let [fixed, suppressed] = if flags.diff { ["would fix", "would suppress"] } else { ["fixed", "suppressed"] };
    if flags.repairs() {
        let Run { project, selection, .. } = &checker.run;
        let compiler = Compiler {
            flags: project.build_flags(selection),
            workspace_root: project.workspace_root.clone(),
            target_dir: project.target_dir.join("det-check/fix"),
        };
        let check = &mut || checker.check().map_err(Failure::into_text);
        let done = det_check_fix::repair(state, tree, &compiler, check, &|it| say(&format!("det-check: {it}")))
            .map_err(Failure::of)?;
        done.fixed.iter().for_each(|(place, title)| say(&format!("{fixed} {place}: {title}")));
        // The human report has the reason under the finding.
        let left = done.left.iter().filter(|_| flags.diff || !matches!(arguments.format, FormatName::Human));
        left.for_each(|(place, reason)| say(&format!("not fixed {place}: {reason}")));
        say(&format!(
            "det-check: {fixed} {} in {}",
            counted(done.fixed.len(), "finding"),
            counted(tree.edited_files(), "file")
        ));
        state = done.state;
    }
    if let Some(reason) = &flags.add_allow {
        let count = tree.add_allow(&state.report, &state.files, reason).map_err(Failure::of)?;
        say(&format!("det-check: {suppressed} {}", counted(count, "finding")));
        if count > 0 && !flags.diff {
            state = checker.check()?;
        }
    }
    Ok(state)
}

/// A mirror of the workspace, and the flags that select the same code in it.
fn mirror(run: &Run<'_>, state: &State) -> Result<(Mirror, Selection), Failure> {
    let project = &run.project;
    let sources = state.files.iter().filter(|it| it.is_own).map(|it| it.path.clone());
    let manifests = project.members.iter().map(|it| it.manifest_path.clone());
    let others = [project.manifest_path.clone(), project.workspace_root.join("Cargo.lock")];
    let mirror =
        Mirror::of(&sources.chain(manifests).chain(others).collect::<BTreeSet<PathBuf>>()).map_err(Failure::of)?;
    let packages = project.members.iter().filter(|it| it.selected).map(|it| it.name.clone());
    let selection = Selection {
        manifest_path: Some(mirror.path(&project.manifest_path)),
        packages: if run.selection.workspace { Vec::new() } else { packages.collect() },
        target_dir: Some(project.target_dir.join("det-check/trial")),
        ..run.selection.clone()
    };
    Ok((mirror, selection))
}
