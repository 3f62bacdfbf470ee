//! Loads a workspace and runs the engine on it. Nothing here depends on how the result is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use det_check_explore::{Catalog, Context, Plan};
use det_check_fix::Atlas;
use det_check_frontend::{Inputs, Project, Reading, Selection, Shortcut, SourceFile, Workspace};
use det_check_infer::{Earlier, Options, Segment, Settings};
use det_check_ir::remark::Remark;
use det_check_ir::spec::{Annex, Specs};
use det_check_ir::{Detail, FileId, Finding, FnId, Outcome, Program, Signature, Span};
use det_check_report::Sources;
use det_check_reuse::Index;
use det_check_specs::SpecFile;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Pass};
use crate::failure::Failure;
use crate::progress::Progress;
use crate::terminal::Timings;

type SpecsWithAnnex = (Specs, Annex);

static BUILT_IN_SPECS: LazyLock<Result<Arc<SpecsWithAnnex>, String>> = LazyLock::new(|| read_specs(&[]));

/// Everything that a report is made from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Analysis {
    pub(crate) outcome: Outcome,
    pub(crate) remarks: Vec<Remark>,
    pub(crate) plans: Vec<det_check_fix::Plan>,
    /// How much work the engine did, if it did any.
    #[serde(skip)]
    pub(crate) counts: Vec<(&'static str, u64)>,
    /// The workspace's files, and any other that `outcome` points into.
    pub(crate) files: Vec<SourceFile>,
    /// The names of the functions that were compiled.
    pub(crate) functions: BTreeSet<Span>,
}

/// What it takes to carry an analysis over an edit.
#[derive(Serialize, Deserialize)]
pub(crate) struct Groundwork {
    pub(crate) index: Index,
    pub(crate) atlas: Atlas,
    pub(crate) shortcut: Shortcut,
    /// Those of the files whose edits can be followed.
    pub(crate) editions: BTreeMap<FileId, String>,
    /// For each pass, the checksums of the segments that the engine has kept so far.
    pub(crate) archives: Vec<Vec<[u8; 32]>>,
    /// The segment that each pass has just added.
    #[serde(skip)]
    pub(crate) added: Vec<Segment>,
    /// The files that have been edited since the engine last ran, as they were then.
    pub(crate) analysed_texts: BTreeMap<FileId, Arc<str>>,
}

/// What the engine has found in all passes.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) outcome: Outcome,
    pub(crate) remarks: Vec<Remark>,
    pub(crate) counts: Vec<(&'static str, u64)>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) edited: Vec<FnId>,
}

/// A loaded workspace with its specs.
pub(crate) struct Loaded<'a> {
    project: &'a Project,
    config: &'a Config,
    workspace: &'a Workspace,
    specs: Arc<SpecsWithAnnex>,
    options: Options<'a>,
}

impl<'a> Loaded<'a> {
    /// Refreshes the workspace in `kept`, or loads one into it.
    pub(crate) fn new(
        kept: &'a mut Option<Workspace>,
        project: &'a Project,
        (selection, shortcut): (&Selection, Option<&Shortcut>),
        config: &'a Config,
        options: Options<'a>,
        progress: &Progress,
        timings: &mut Timings,
    ) -> Result<Loaded<'a>, Failure> {
        let specs = timings.measure("read the specs", || specs_of(config))?;
        let recipe = config.specs.iter().map(|file| file.text.as_str()).collect();
        let reading = config.reads_dependencies.then(|| Reading { closed: specs.0.crates.clone(), recipe });
        let show = |line: &str| progress.show(line);
        let workspace = match kept {
            Some(workspace) => {
                workspace.refresh_with(project, selection, reading, shortcut, &show).map(|()| &*workspace)
            }
            None => Workspace::load_with(project, selection, reading, shortcut, &show)
                .map(|workspace| &*kept.insert(workspace)),
        };
        let workspace = workspace.map_err(Failure::of)?;
        workspace.confirm(project, &show).map_err(Failure::of)?;
        for timing in workspace.timings() {
            timings.add(timing.phase, timing.duration);
        }

        progress.show("Checking");
        Ok(Loaded { project, config, workspace, specs, options })
    }

    pub(crate) fn warning(&self) -> Option<String> {
        self.workspace.warning()
    }

    pub(crate) fn shortcut(&self) -> Shortcut {
        self.workspace.shortcut()
    }

    pub(crate) fn inputs(&self) -> Inputs {
        self.workspace.inputs()
    }

    pub(crate) fn with_program<R: Send>(&self, work: impl FnOnce(&dyn Program, &[SourceFile]) -> R + Send) -> R {
        self.workspace.with_few_bodies(|program| work(program, self.workspace.sources()))
    }

    pub(crate) fn check(&self) -> Result<Analysis, Failure> {
        Ok(self.check_with(false)?.0)
    }

    /// With the groundwork if the result is to be stored.
    pub(crate) fn check_with(&self, is_stored: bool) -> Result<(Analysis, Option<Groundwork>), Failure> {
        let Loaded { project, config, workspace, specs, .. } = self;
        workspace.with_program(|program| {
            let Found { outcome, remarks, counts, segments, .. } =
                self.infer(program, is_stored, Vec::new())?.expect("a first run has no edit to refuse");
            let functions = program.functions().iter().filter_map(|id| program.function(*id).span).collect();
            let (plans, atlas) = det_check_fix::plan(
                program,
                &editable(project, workspace.sources()),
                &outcome.findings,
                &remarks,
                None,
            );
            let groundwork = is_stored.then(|| Groundwork {
                index: Index::new(program, &|it| names_an_input(&specs.0, config, it)),
                atlas,
                shortcut: workspace.shortcut(),
                editions: workspace.editions(),
                archives: vec![Vec::new(); segments.len()],
                added: segments,
                analysed_texts: BTreeMap::new(),
            });
            let files = self.files(files_of(&outcome), &[]);
            Ok((Analysis { files, outcome, remarks, plans, counts, functions }, groundwork))
        })
    }

    /// Goes on from the `earlier` runs of each pass, if there are any. Absent if the edit does not allow that.
    pub(crate) fn infer(
        &self,
        program: &dyn Program,
        keeps: bool,
        earlier: Vec<Earlier<'_>>,
    ) -> Result<Option<Found>, Failure> {
        let Loaded { project, config, specs, options, .. } = self;
        let (input_spans, options) = (self.input_spans(), Options { annex: &specs.1, keeps, ..*options });
        if !earlier.is_empty() && earlier.len() != config.passes.len() {
            return Ok(None);
        }
        let (mut total, mut earlier) = (Found::default(), earlier.into_iter());
        for pass in &config.passes {
            let settings = settings(pass, &input_spans, project, program)?;
            let found = match earlier.next() {
                Some(earlier) => det_check_infer::analyze_again(program, &specs.0, &settings, options, earlier),
                None => det_check_infer::analyze(program, &specs.0, &settings, options).map(Some),
            };
            let Some(found) = found.map_err(Failure::of)? else { return Ok(None) };
            total.remarks.extend(found.remarks);
            total.counts.extend(found.counts);
            total.segments.extend(found.segment);
            total.edited.extend(found.edited);
            add_pass(&mut total.outcome, found.outcome, pass, &config.passes);
        }
        Ok(Some(total))
    }

    pub(crate) fn signatures(&self, filter: &str) -> Result<(Vec<Signature>, Vec<SourceFile>), Failure> {
        let Loaded { project, config, workspace, specs, options } = self;
        let input_spans = self.input_spans();
        let mut signatures = Vec::new();
        for pass in &config.passes {
            let found = workspace.with_program(|program| {
                let settings = Settings { entry_points: Vec::new(), ..settings(pass, &input_spans, project, program)? };
                det_check_infer::infer_signatures(
                    program,
                    &specs.0,
                    &settings,
                    filter,
                    Options { annex: &specs.1, ..*options },
                )
                .map_err(Failure::of)
            })?;
            let package = |signature: &Signature| workspace.file(signature.span.file).and_then(|file| file.package);
            signatures
                .extend(found.into_iter().filter(|it| decides(pass, &package(it).unwrap_or_default(), &config.passes)));
        }
        let files = self.files(signatures.iter().map(|signature| signature.span.file).collect(), &[]);
        Ok((signatures, files))
    }

    pub(crate) fn survey(&self, plan: &Plan, findings: &[Finding]) -> Vec<Catalog> {
        let context = Context { plan, specs: &self.specs.0, findings };
        self.workspace.with_api(|api| det_check_explore::survey(api, &context))
    }

    fn input_spans(&self) -> Vec<Span> {
        det_check_report::input_spans(&sources(self.project, self.workspace.sources()))
    }

    /// The workspace's files and those that are `needed`, of which an `earlier` run may have read some.
    pub(crate) fn files(&self, mut needed: BTreeSet<FileId>, earlier: &[SourceFile]) -> Vec<SourceFile> {
        let mut files = self.workspace.sources().to_vec();
        for file in &files {
            needed.remove(&file.id);
        }
        files.extend(
            needed
                .into_iter()
                .filter_map(|id| self.workspace.file(id).or_else(|| earlier.iter().find(|it| it.id == id).cloned())),
        );
        files
    }
}

/// The files as the reporter takes them. A link to the workspace is resolved, so that its place in
/// the git repository is the real one.
pub(crate) fn sources(project: &Project, files: &[SourceFile]) -> Sources {
    let root = real_root(project);
    let repository = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&root);
    let mut sources = Sources::new(root.clone(), repository.to_owned());
    for file in files {
        let path = file.path.strip_prefix(&project.workspace_root).map_or(file.path.clone(), |rest| root.join(rest));
        sources.insert(file.id, det_check_report::SourceFile::new(path, file.text.clone(), file.package.clone()));
    }
    sources
}

/// The workspace's files as the fixer takes them.
pub(crate) fn editable(project: &Project, files: &[SourceFile]) -> Vec<det_check_fix::File> {
    let convert = |file: &SourceFile| {
        let is_built = file.path.starts_with(&project.target_dir);
        let is_own = file.selected && !is_built && !det_check_frontend::is_download(&file.path);
        let (path, text) = (file.path.clone(), file.text.clone());
        Some(det_check_fix::File { id: file.id, path, text, package: file.package.clone()?, is_own })
    };
    files.iter().filter_map(convert).collect()
}

pub(crate) fn real_root(project: &Project) -> PathBuf {
    dunce::canonicalize(&project.workspace_root).unwrap_or_else(|_| project.workspace_root.clone())
}

pub(crate) fn specs_of(config: &Config) -> Result<Arc<SpecsWithAnnex>, Failure> {
    match config.specs.as_slice() {
        [] => BUILT_IN_SPECS.clone(),
        files => read_specs(files),
    }
    .map_err(Failure::of)
}

pub(crate) fn names_an_input(specs: &Specs, config: &Config, text: &str) -> bool {
    config.passes.iter().any(|pass| det_check_infer::names_an_input(specs, &pass.settings, text))
}

fn read_specs(users: &[SpecFile]) -> Result<Arc<SpecsWithAnnex>, String> {
    det_check_specs::load_with_annex(users).map(Arc::new).map_err(|error| error.to_string())
}

fn settings(pass: &Pass, input_spans: &[Span], project: &Project, program: &dyn Program) -> Result<Settings, Failure> {
    // The workspace's table can name a member that this run has no need to load.
    let is_absent = |path: &String| {
        let krate = path.split("::").next().unwrap_or_default();
        let is_left_out = project.members.iter().any(|it| !it.selected && it.name.replace('-', "_") == krate);
        is_left_out && program.crates_named(krate).is_empty()
    };
    let mut settings = Settings { input_spans: input_spans.to_vec(), ..pass.settings.clone() };
    settings.input_functions.retain(|path| !is_absent(path));
    settings.entry_points.retain(|path| !is_absent(path));
    match pass.settings.entry_points.first() {
        Some(first) if settings.entry_points.is_empty() => Err(Failure::new(
            format!("the entry point `{first}` is not in the selected packages"),
            "select its package with `--package`, or use `--workspace`",
        )),
        _ => Ok(settings),
    }
}

fn add_pass(total: &mut Outcome, outcome: Outcome, pass: &Pass, passes: &[Pass]) {
    total.functions_checked = total.functions_checked.max(outcome.functions_checked);
    total.functions_unanalyzed = total.functions_unanalyzed.max(outcome.functions_unanalyzed);
    total.assumed.extend(outcome.assumed);
    for mut finding in outcome.findings {
        if let Some(owner) = adopter(pass, &finding, passes) {
            // Passes without entry points come first, and their view of it has a milder level.
            total.findings.retain(|other| (other.rule, other.span) != (finding.rule, finding.span));
            finding.package = owner.clone();
        } else if !decides(pass, &finding.package, passes) {
            continue;
        }
        total.findings.push(finding);
    }
}

/// What reaches a package's entry points is that package's finding, and so an error, even if it
/// originates in a package that does not have those entry points.
fn adopter<'a>(pass: &'a Pass, finding: &Finding, passes: &[Pass]) -> Option<&'a String> {
    let entry_points = &pass.settings.entry_points;
    let shares_them = |it: &Pass| it.packages.contains(&finding.package) && it.settings.entry_points == *entry_points;
    let is_leak = matches!(finding.detail, Detail::Leak { .. });
    pass.packages.first().filter(|_| is_leak && !entry_points.is_empty() && !passes.iter().any(shares_them))
}

/// A package that is in no pass takes its findings from all of them.
fn decides(pass: &Pass, package: &str, passes: &[Pass]) -> bool {
    pass.packages.contains(package) || !passes.iter().any(|other| other.packages.contains(package))
}

pub(crate) fn files_of(outcome: &Outcome) -> BTreeSet<FileId> {
    let mut spans: Vec<Span> = outcome.assumed.iter().map(|call| call.span).collect();
    for finding in &outcome.findings {
        spans.push(finding.span);
        match &finding.detail {
            Detail::Leak { source, flows } => {
                spans.extend(source.subject);
                spans.extend(flows.iter().map(|flow| flow.sink_span));
                spans.extend(flows.iter().flat_map(|flow| &flow.steps).map(|step| step.span));
            }
            Detail::Violation { declared, cause, .. } => {
                spans.push(*declared);
                spans.extend(cause.iter().filter_map(|(source, _)| source.subject));
                spans.extend(cause.iter().flat_map(|(_, steps)| steps).map(|step| step.span));
            }
            Detail::Problem { .. } => {}
        }
    }
    spans.into_iter().map(|span| span.file).collect()
}
